//! Keeps watch while a host works: follows the journal, ticks the clock, heeds a shutdown, and
//! cancels work that should not go on.

use std::sync::Arc;
use std::thread;
use std::time::Duration;

use goal_core::{Command, Permit, Task};
use goal_settings::Settings;
use parking_lot::Mutex;

use super::events::Sink;
use super::job::Job;
use super::journal::Journal;
use super::shutdown::{Cause, Shutdown};
use super::steering::Steering;
use super::timeouts::Timeouts;
use crate::error::Result;
use crate::process::Cancel;
use crate::process::clock::{Stopwatch, now};

const POLL: Duration = Duration::from_millis(50);

#[derive(Default)]
struct Watched {
    work: Option<(Permit, Cancel)>,
    steering: Option<Arc<Steering>>,
    timer: Option<(Stopwatch, Timeouts)>,
    timed_out: Option<String>,
}

pub struct Monitor<'a> {
    pub journal: &'a Journal,
    pub sink: &'a dyn Sink,
    shutdown: &'a Shutdown,
    watched: Mutex<Watched>,
}

impl<'a> Monitor<'a> {
    /// Runs `work` with a monitor on a thread beside it.
    pub fn over<T>(
        journal: &'a Journal,
        sink: &'a dyn Sink,
        shutdown: &'a Shutdown,
        work: impl FnOnce(&Self) -> Result<T>,
    ) -> Result<T> {
        let monitor = Self { journal, sink, shutdown, watched: Mutex::default() };
        let done = Cancel::new();
        thread::scope(|scope| {
            let _finished = done.on_drop();
            thread::Builder::new().spawn_scoped(scope, || {
                while !done.wait_timeout(POLL) {
                    journal.defer(monitor.catch_up());
                    monitor.cancel_if_due();
                    monitor.steer();
                }
            })?;
            work(&monitor)
        })
    }

    /// What the Goal needs next; `None` once it has stopped.
    pub fn next_task(&self) -> Result<Option<Task>> {
        self.heed_shutdown()?;
        self.journal.check()?;
        Ok(self.journal.state().task())
    }

    /// Returns once the Goal needs something other than a wait, which a tick ends.
    pub fn sit_out_wait(&self) -> Result {
        while let Some(Task::Wait(_)) = self.next_task()? {
            thread::sleep(POLL);
        }
        Ok(())
    }

    /// Begins to watch over the work under `permit`.
    pub fn job(&self, permit: Permit) -> Job<'a> {
        let cancel = Cancel::new();
        *self.watched.lock() =
            Watched { work: Some((permit, cancel.clone())), ..Watched::default() };
        Job { journal: self.journal, sink: self.sink, permit, cancel }
    }

    /// Begins to time the agent's turn, and to pass on what the Goal asks of it.
    pub fn watch_turn(&self, settings: &Settings, steering: Arc<Steering>) {
        let mut watched = self.watched.lock();
        watched.timer = Some((Stopwatch::start(), Timeouts::new(settings)));
        watched.steering = Some(steering);
    }

    pub fn steer(&self) {
        let steering = self.watched.lock().steering.clone();
        if let Some(steering) = steering {
            steering.follow(&self.journal.state());
        }
    }

    pub fn tell_timer(&self, tell: impl FnOnce(&mut Timeouts, Duration)) {
        if let Some((watch, timeouts)) = &mut self.watched.lock().timer {
            tell(timeouts, watch.elapsed());
        }
    }

    /// Says which limit cancelled the work, if one did.
    pub fn end_turn_watch(&self) -> Option<String> {
        let mut watched = self.watched.lock();
        watched.timer = None;
        watched.steering = None;
        watched.timed_out.take()
    }

    /// Records the pause for a shutdown, if one was asked for.
    pub fn heed_shutdown(&self) -> Result {
        let Some(cause) = self.shutdown.cause() else { return Ok(()) };
        if let Some(goal) = self.journal.state().goal().filter(|goal| goal.stop().is_none()) {
            self.journal.report([match cause {
                Cause::User => Command::interrupt(goal.reference()),
                Cause::Host => Command::shut_down(),
            }])?;
            self.shutdown.mark_safe();
        }
        Ok(())
    }

    fn catch_up(&self) -> Result {
        self.journal.store().refresh()?;
        self.heed_shutdown()?;
        self.journal.heed_overseer()?;
        if self.journal.state().next_tick(now()) == Some(Duration::ZERO) {
            self.journal.report([Command::tick()])?;
        }
        Ok(())
    }

    fn cancel_if_due(&self) {
        let mut watched = self.watched.lock();
        let timer = watched.timer.as_mut();
        if let Some(why) = timer.and_then(|(watch, timeouts)| timeouts.passed(watch.elapsed())) {
            watched.timed_out.get_or_insert(why);
        }
        let Some((permit, cancel)) = watched.work.clone() else { return };
        let is_due = watched.timed_out.is_some()
            || self.journal.has_failed()
            || !self.journal.state().holds(permit);
        // A cancellation runs callbacks, which may want the lock.
        drop(watched);
        if is_due {
            cancel.cancel();
        }
    }
}
