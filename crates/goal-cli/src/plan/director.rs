//! Gives each task that starts a thread, charges the plan's time, and heeds a pause.

use std::fs;
use std::path::PathBuf;
use std::thread::{self, Scope, ScopedJoinHandle};
use std::time::Duration;

use goal_core::Budget;
use goal_core::limits::HEARTBEAT;
use goal_core::plan::{Command, Outline, Plan, Stage, StopCause, Task, TaskName};

use super::book::Book;
use super::{inbox, log};
use crate::engine::ticket::Ticket;
use crate::engine::{Cause, Shutdown};
use crate::error::{Error, Result};
use crate::home::PlanPlace;
use crate::process::Cancel;
use crate::process::clock::Stopwatch;

/// How often it looks for what the user has done: a resume, an edit of the file, or a wish.
const USER_POLL: Duration = Duration::from_millis(500);

/// Whatever runs a plan's tasks.
pub trait Workers: Sync {
    /// Returns once the book has the task as landed or stopped. `cancel` fires with a shutdown.
    fn work(&self, task: &TaskName, cancel: &Cancel) -> Result;

    /// Whether the user has resumed the Goal of a task that had stopped.
    fn is_resumed(&self, task: &Task) -> bool;

    /// The plan's tasks, if its file has changed. A file that is being saved is waited for only if
    /// this `is_last_chance`.
    fn edited_tasks(&self, is_last_chance: bool) -> Option<Vec<Outline>>;
}

/// The log has one writer, so a pause is asked for beside it.
fn pause_file(place: &PlanPlace) -> PathBuf {
    place.log.with_added_extension("pause")
}

/// Keeps an agent from controlling its own plan by accident.
pub fn refuse_inside_turn(plan: &Plan) -> Result {
    let turn = Ticket::from_env()?.map(|ticket| ticket.permit().goal().id());
    if turn.is_some() && plan.tasks().iter().any(|task| task.goal == turn) {
        return Err(Error::refused(
            "only the user may control a plan, and this is one of its turns",
        ));
    }
    Ok(())
}

/// Asks the plan's runner to end as at Ctrl-C, and waits until it has.
pub fn pause(place: &PlanPlace) -> Result {
    refuse_inside_turn(&log::read(place)?)?;
    if !log::is_running(place) {
        return Err(Error::refused(format!("the plan {} is not running", place.name)));
    }
    let file = pause_file(place);
    fs::write(&file, "").map_err(Error::io("write", &file))?;
    while log::is_running(place) && file.exists() {
        thread::sleep(Stopwatch::INTERVAL);
    }
    Ok(())
}

/// For a new run, which an earlier pause was not meant for.
pub fn forget_pause(place: &PlanPlace) -> Result {
    crate::workspace::remove(&pause_file(place))
}

/// Runs an open plan until no task is at work and none can start.
pub fn direct(book: &Book, workers: &dyn Workers, shutdown: &Shutdown) -> Result {
    let director = Director { book, workers, shutdown, cancel: Cancel::new() };
    let outcome = thread::scope(|scope| {
        director.run(scope).inspect_err(|_| {
            shutdown.request();
            director.cancel.cancel();
        })
    });
    outcome.and(book.send([Command::Close]))
}

struct Director<'a> {
    book: &'a Book,
    workers: &'a dyn Workers,
    shutdown: &'a Shutdown,
    cancel: Cancel,
}

impl Director<'_> {
    fn run<'scope>(&'scope self, scope: &'scope Scope<'scope, '_>) -> Result {
        let mut threads = Vec::new();
        let mut watch = Stopwatch::start();
        let mut charged = Duration::ZERO;
        let mut polled = Duration::ZERO;
        loop {
            self.heed_shutdown()?;
            for task in self.book.take_started(Stopwatch::INTERVAL) {
                let work = move || self.workers.work(&task, &self.cancel);
                threads.push(thread::Builder::new().spawn_scoped(scope, work)?);
            }
            threads.extract_if(.., |thread| thread.is_finished()).try_for_each(join)?;

            let elapsed = watch.elapsed();
            let is_over = self.book.read(Plan::is_over);
            if is_over || elapsed - charged >= self.time_between_ticks() {
                self.book.send([Command::Tick(elapsed - charged)])?;
                charged = elapsed;
            }
            if is_over {
                // A task's `--on-stop` command may still resume it.
                threads.drain(..).try_for_each(join)?;
            }
            if is_over || elapsed - polled >= USER_POLL {
                polled = elapsed;
                self.release_resumed()?;
                if !self.cancel.is_cancelled() {
                    self.book.send(self.workers.edited_tasks(is_over).map(Command::Outline))?;
                    inbox::take_in(self.book)?;
                }
            }
            if is_over && self.book.read(Plan::is_over) {
                return Ok(());
            }
        }
    }

    fn heed_shutdown(&self) -> Result {
        if pause_file(&self.book.place).exists() {
            self.shutdown.interrupt(Cause::User);
        }
        if self.shutdown.cause().is_some() && !self.cancel.is_cancelled() {
            self.book.send([Command::Halt])?;
            self.cancel.cancel();
        }
        Ok(())
    }

    fn time_between_ticks(&self) -> Duration {
        match self.book.read(|plan| plan.left(Budget::Time)) {
            Some(left @ 1..) => HEARTBEAT.min(Duration::from_millis(left)),
            _ => HEARTBEAT,
        }
    }

    fn release_resumed(&self) -> Result {
        let by_goal = |task: &&Task| {
            task.stage == Stage::Stopped
                && task.stop.as_ref().is_some_and(|it| matches!(it.cause, StopCause::Goal(_)))
        };
        let stopped: Vec<Task> =
            self.book.read(|plan| plan.tasks().iter().filter(by_goal).cloned().collect());
        let resumed = stopped.into_iter().filter(|task| self.workers.is_resumed(task));
        let releases: Vec<_> =
            resumed.map(|task| Command::Release { task: task.outline.name }).collect();
        self.book.send(releases)
    }
}

fn join(thread: ScopedJoinHandle<Result>) -> Result {
    thread.join().unwrap_or_else(|_| Err(Error::failure("a task's thread panicked")))
}
