//! Runs a plan: settles what a crash left, then gives each task that starts a thread.

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;
use std::sync::Arc;
use std::thread::{self, ScopedJoinHandle};
use std::time::Duration;

use goal_core::limits::HEARTBEAT;
use goal_core::plan::{Command, Plan, Stage, StopCause, Task};
use goal_core::{Budget, Goal};
use goal_journal::Store;

use super::landing::Landing;
use super::log::{self, Log};
use super::oversight::spend;
use super::request::{Request, TaskSpec};
use super::shared::{Shared, Watcher};
use super::task::TaskRun;
use super::{branch, goal};
use crate::engine::ticket::Ticket;
use crate::engine::{Cause, Config, Shutdown, UserCommand, counts};
use crate::error::{Error, Result};
use crate::home::{Name, PlanPlace};
use crate::ops::configure::naming_agent_on_path;
use crate::ops::context::Context;
use crate::ops::worktree;
use crate::process::Cancel;
use crate::process::clock::Stopwatch;

/// How often the Goals of stopped tasks are looked at, for a resume.
const RESUME_POLL: Duration = Duration::from_millis(500);

/// Holds a plan's lease.
pub struct Runner {
    shared: Arc<Shared>,
    request: Request,
    config: Config,
}

/// The log has one writer, so a pause is asked for beside it.
fn pause_file(place: &PlanPlace) -> PathBuf {
    place.log.with_added_extension("pause")
}

/// Asks the plan's runner to end as at Ctrl-C, and waits until it has.
pub fn pause(place: &PlanPlace) -> Result {
    let turn = Ticket::from_env()?.map(|ticket| ticket.permit().goal().id());
    if turn.is_some() && log::read(place)?.tasks().iter().any(|task| task.goal == turn) {
        return Err(Error::refused("only the user may pause a plan, and this is one of its turns"));
    }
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

impl Runner {
    /// Fails, or leaves the plan ready to be [opened](Self::open). No task starts yet.
    pub fn take_over(context: &Context, request: Request) -> Result<Self> {
        let place = request.place.clone();
        let config = context.config(
            &context.home.place(&place.workspace, &Name::default()),
            None,
            request.settings.clone(),
        );
        let mut unlanded = request.tasks.iter().filter(|task| !request.has_landed(task)).peekable();
        let has_work = unlanded.peek().is_some();
        if has_work {
            if request.settings.agent().is_none() {
                naming_agent_on_path(&goal_settings::Layer::new())?;
            }
            config.require_agent()?;
            context.home.repository(&place.workspace).head()?;
        }
        for task in unlanded {
            let own = context.home.place(&place.workspace, &task.name);
            let store = Store::open_existing(&own.journal)?;
            store
                .map(|store| goal::require_own_name(&context.home, &place, &own, &store))
                .transpose()?;
        }
        let lease = log::take_lease(&place)?;
        _ = fs::remove_file(pause_file(&place));
        if has_work {
            let plan = if request.replace { Plan::default() } else { log::read(&place)? };
            branch::prepare(context, &request, &plan)?;
        }
        // Last, so that a run which is refused forgets nothing.
        if request.replace {
            Log::forget(&place, &lease)?;
        }
        let log = Log::open(&place, lease)?;
        let runner =
            Self { shared: Arc::new(Shared::new(context.clone(), place, log)), request, config };
        runner.recover()?;
        Ok(runner)
    }

    fn recover(&self) -> Result {
        let Shared { context, .. } = &*self.shared;
        self.shared.send([Command::Close])?;
        for task in self.shared.read(|plan| plan.tasks().to_vec()) {
            let Ok(name) = task.outline.name.parse::<Name>() else { continue };
            let landing = Landing::of(&self.shared, &name);
            if task.stage.has_landed() && !landing.worktree.has_traces() {
                continue;
            }
            // A Goal's own journal may know of spend that the plan's log never got.
            let goal = self.goal_of(&task);
            self.shared.send(goal.as_ref().map(|goal| spend(&name, goal)))?;
            if let Err(error) = landing.settle() {
                (context.warn)(format!("{name}: {error}"));
            }
            let is_listed = self.request.tasks.iter().any(|it| it.name == name);
            match self.shared.read(|plan| Some(plan.task(&task.outline.name)?.stage.clone())) {
                Some(Stage::Landed(commit)) if goal.is_some() => {
                    worktree::remove_if_in(&landing.worktree, &commit)
                        .into_iter()
                        .for_each(context.warn);
                }
                _ if !is_listed && landing.worktree.has_traces() => (context.warn)(format!(
                    "{name} is no longer in the plan; its work stays in {}",
                    landing.worktree.root.display()
                )),
                _ => {}
            }
        }
        self.shared.send([Command::Close])
    }

    fn goal_of(&self, task: &Task) -> Option<Goal> {
        let (id, place) = (task.goal?, self.shared.place_of(&task.outline.name.parse().ok()?));
        let store = Store::open_existing(place.journal).ok()??;
        store.state().goal().filter(|goal| goal.id() == id).cloned()
    }

    /// What the user should know before the first task.
    pub fn warnings(&self) -> Vec<String> {
        let totals =
            [(Budget::Tokens, "--total-tokens"), (Budget::Cost, "--total-cost")].into_iter();
        let blind = totals.filter(|(budget, _)| {
            self.request.terms.totals.contains_key(budget)
                && !counts(&self.config.settings, *budget)
        });
        blind
            .map(|(budget, flag)| format!("the agent may not report {budget}, so {flag} may never stop it; --total-minutes always works"))
            .collect()
    }

    /// Begins the run. From here on, the same command goes on with it.
    pub fn open(&self) -> Result {
        let tasks = self.request.tasks.iter().map(|task| task.outline.clone()).collect();
        self.shared.send([Command::Open { terms: self.request.terms.clone(), tasks }])
    }

    /// Returns once no task is at work and none can start.
    pub fn run(&self, shutdown: &Shutdown, watcher: &dyn Watcher) -> Result {
        let cancel = &Cancel::new();
        let outcome = thread::scope(|scope| {
            let start = |task| {
                let run = TaskRun {
                    shared: &self.shared,
                    request: &self.request,
                    task,
                    watcher,
                    shutdown,
                    cancel,
                };
                Ok(thread::Builder::new().spawn_scoped(scope, move || run.run())?)
            };
            self.direct(shutdown, cancel, start).inspect_err(|_| {
                shutdown.request();
                cancel.cancel();
            })
        });
        outcome.and(self.shared.send([Command::Close]))
    }

    fn direct<'a, 'scope>(
        &'a self,
        shutdown: &Shutdown,
        cancel: &Cancel,
        start: impl Fn(&'a TaskSpec) -> Result<ScopedJoinHandle<'scope, Result>>,
    ) -> Result {
        let specs: BTreeMap<&str, &TaskSpec> =
            self.request.tasks.iter().map(|it| (&*it.outline.name, it)).collect();
        let join = |thread: ScopedJoinHandle<Result>| {
            thread.join().unwrap_or_else(|_| Err(Error::failure("a task's thread panicked")))
        };
        let (mut threads, mut watch) = (Vec::new(), Stopwatch::start());
        let (mut charged, mut polled) = (Duration::ZERO, Duration::ZERO);
        loop {
            if pause_file(&self.shared.place).exists() {
                shutdown.interrupt(Cause::User);
            }
            if shutdown.cause().is_some() && !cancel.is_cancelled() {
                self.shared.send([Command::Halt])?;
                cancel.cancel();
            }
            for name in self.shared.take_started(Stopwatch::INTERVAL) {
                threads.extend(specs.get(&*name).copied().map(&start).transpose()?);
            }
            threads.extract_if(.., |thread| thread.is_finished()).try_for_each(join)?;

            let (elapsed, is_over) = (watch.elapsed(), self.shared.read(Plan::is_over));
            let left = self.shared.read(|plan| plan.left(Budget::Time)).filter(|left| *left > 0);
            if is_over
                || elapsed - charged
                    >= left.map_or(HEARTBEAT, |it| HEARTBEAT.min(Duration::from_millis(it)))
            {
                self.shared
                    .send([Command::Tick(elapsed - std::mem::replace(&mut charged, elapsed))])?;
            }
            if is_over {
                // A task's `--on-stop` command may still resume it.
                threads.drain(..).try_for_each(join)?;
            }
            if is_over || elapsed - polled >= RESUME_POLL {
                polled = elapsed;
                self.release_resumed()?;
            }
            if is_over && self.shared.read(Plan::is_over) {
                return Ok(());
            }
        }
    }

    fn release_resumed(&self) -> Result {
        let by_goal = |task: &&Task| {
            task.stage == Stage::Stopped
                && task.stop.as_ref().is_some_and(|it| matches!(it.cause, StopCause::Goal(_)))
        };
        let mut stopped: Vec<Task> =
            self.shared.read(|plan| plan.tasks().iter().filter(by_goal).cloned().collect());
        stopped.retain(|task| self.goal_of(task).is_some_and(|goal| goal.stop().is_none()));
        self.shared
            .send(stopped.into_iter().map(|task| Command::Release { task: task.outline.name }))
    }

    /// Gives up the lease. Returns the plan, and the `--notify` command if it has news.
    pub fn finish(self) -> (Plan, Option<UserCommand>) {
        let has_news = self.shared.read(Plan::has_news);
        // If the log has failed, the user needs the notice all the more.
        _ = self.shared.send([Command::Announce]);
        (self.shared.read(Plan::clone), UserCommand::notify(&self.config).filter(|_| has_news))
    }
}
