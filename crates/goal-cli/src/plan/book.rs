//! A running plan, as the threads of its tasks read it and write to it.

use std::sync::Arc;
use std::time::Duration;

use goal_core::plan::{Command, Event, Plan, TaskName};
use parking_lot::{Condvar, Mutex};

use super::log::Log;
use crate::error::Result;
use crate::home::PlanPlace;
use crate::process::Cancel;

pub struct Book {
    pub place: PlanPlace,
    pages: Arc<Pages>,
    scribe: Arc<dyn Scribe>,
}

/// Takes commands to whoever decides on them, and brings the events to a book's pages.
pub trait Scribe: Send + Sync {
    /// Returns once the pages show what came of `commands`. It may hold back spend and notes.
    fn send(&self, commands: Vec<Command>) -> Result;

    /// Sends what was held back, and returns once the pages show all that had happened by then.
    fn catch_up(&self) -> Result {
        Ok(())
    }

    /// Hears that a thread is waiting for a change.
    fn hurry(&self) {}
}

/// A plan as far as its events have come to this process.
pub struct Pages {
    content: Mutex<Content>,
    changed: Condvar,
}

struct Content {
    plan: Plan,
    /// The tasks that have started, and that no thread has taken yet.
    started: Vec<TaskName>,
    /// What ends each trial that is at work, by its task and its number.
    trials: Vec<(TaskName, u64, Cancel)>,
}

struct LocalScribe {
    log: Mutex<Log>,
    pages: Arc<Pages>,
}

impl Scribe for LocalScribe {
    fn send(&self, commands: Vec<Command>) -> Result {
        // The log stays locked, so that the pages get the events in the order of the log.
        let mut log = self.log.lock();
        self.pages.apply(&log.send(commands)?);
        Ok(())
    }
}

impl Pages {
    pub fn new(plan: Plan) -> Self {
        let content = Content { plan, started: Vec::new(), trials: Vec::new() };
        Self { content: Mutex::new(content), changed: Condvar::new() }
    }

    /// `read` must send nothing.
    pub fn read<T>(&self, read: impl FnOnce(&Plan) -> T) -> T {
        read(&self.content.lock().plan)
    }

    pub fn apply(&self, events: &[Event]) {
        if events.is_empty() {
            return;
        }
        let mut content = self.content.lock();
        for event in events {
            content.plan.apply(event);
            if let Event::Started { task, .. } = event {
                content.started.push(task.clone());
            }
        }
        content.end_outdated_trials();
        self.changed.notify_all();
    }
}

impl Book {
    /// For the one process that runs the plan.
    pub fn of_log(place: PlanPlace, log: Log) -> Self {
        let pages = Arc::new(Pages::new(log.plan().clone()));
        let scribe = LocalScribe { log: Mutex::new(log), pages: Arc::clone(&pages) };
        Self::new(place, pages, Arc::new(scribe))
    }

    pub fn new(place: PlanPlace, pages: Arc<Pages>, scribe: Arc<dyn Scribe>) -> Self {
        Self { place, pages, scribe }
    }

    /// `read` must send nothing.
    pub fn read<T>(&self, read: impl FnOnce(&Plan) -> T) -> T {
        self.pages.read(read)
    }

    pub fn send(&self, commands: impl IntoIterator<Item = Command>) -> Result {
        self.scribe.send(commands.into_iter().collect())
    }

    pub fn catch_up(&self) -> Result {
        self.scribe.catch_up()
    }

    /// Fires once the trial of this number no longer counts.
    pub fn when_outdated(&self, task: &TaskName, trial: u64) -> Cancel {
        let cancel = Cancel::new();
        let mut content = self.pages.content.lock();
        content.trials.push((task.clone(), trial, cancel.clone()));
        content.end_outdated_trials();
        cancel
    }

    /// Waits up to `limit` for a change, unless `is_so` holds already. Says whether it does.
    pub fn wait(&self, limit: Duration, is_so: impl Fn(&Plan) -> bool) -> bool {
        self.scribe.hurry();
        let mut content = self.pages.content.lock();
        if !is_so(&content.plan) {
            self.pages.changed.wait_for(&mut content, limit);
        }
        is_so(&content.plan)
    }

    /// The tasks that have started since the last call. With none, it waits up to `limit`.
    pub fn take_started(&self, limit: Duration) -> Vec<TaskName> {
        let mut content = self.pages.content.lock();
        if content.started.is_empty() && !content.plan.is_over() {
            self.pages.changed.wait_for(&mut content, limit);
        }
        std::mem::take(&mut content.started)
    }
}

impl Content {
    fn end_outdated_trials(&mut self) {
        let plan = &self.plan;
        let is_outdated = |(task, number, _): &mut (TaskName, u64, Cancel)| {
            plan.trial(task).is_none_or(|trial| trial.number != *number)
        };
        self.trials.extract_if(.., is_outdated).for_each(|(.., cancel)| cancel.cancel());
    }
}
