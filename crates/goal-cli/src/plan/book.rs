//! A running plan's log, as its threads share it.

use std::time::Duration;

use goal_core::plan::{Command, Event, Plan, TaskName};
use parking_lot::{Condvar, Mutex};

use super::log::Log;
use crate::error::Result;
use crate::home::PlanPlace;
use crate::process::Cancel;

pub struct Book {
    pub place: PlanPlace,
    pages: Mutex<Pages>,
    changed: Condvar,
}

struct Pages {
    log: Log,
    /// The tasks that have started, and that no thread has taken yet.
    started: Vec<TaskName>,
    /// What ends each trial that is at work, by its task and its number.
    trials: Vec<(TaskName, u64, Cancel)>,
}

impl Book {
    pub fn new(place: PlanPlace, log: Log) -> Self {
        Self {
            place,
            pages: Mutex::new(Pages { log, started: Vec::new(), trials: Vec::new() }),
            changed: Condvar::new(),
        }
    }

    /// `read` must send nothing.
    pub fn read<T>(&self, read: impl FnOnce(&Plan) -> T) -> T {
        read(self.pages.lock().log.plan())
    }

    pub fn send(&self, commands: impl IntoIterator<Item = Command>) -> Result {
        self.send_unless(|_| false, commands).map(drop)
    }

    /// Sends nothing if `is_so` holds, and says whether it did.
    pub fn send_unless(
        &self,
        is_so: impl FnOnce(&Plan) -> bool,
        commands: impl IntoIterator<Item = Command>,
    ) -> Result<bool> {
        let mut pages = self.pages.lock();
        if is_so(pages.log.plan()) {
            return Ok(true);
        }
        for event in pages.log.send(commands)? {
            if let Event::Started { task, .. } = event {
                pages.started.push(task);
            }
            self.changed.notify_all();
        }
        pages.end_outdated_trials();
        Ok(false)
    }

    /// Fires once the trial of this number no longer counts.
    pub fn when_outdated(&self, task: &TaskName, trial: u64) -> Cancel {
        let cancel = Cancel::new();
        let mut pages = self.pages.lock();
        pages.trials.push((task.clone(), trial, cancel.clone()));
        pages.end_outdated_trials();
        cancel
    }

    /// Waits up to `limit` for a change, unless `is_so` holds already. Says whether it does.
    pub fn wait(&self, limit: Duration, is_so: impl Fn(&Plan) -> bool) -> bool {
        let mut pages = self.pages.lock();
        if !is_so(pages.log.plan()) {
            self.changed.wait_for(&mut pages, limit);
        }
        is_so(pages.log.plan())
    }

    /// The tasks that have started since the last call. With none, it waits up to `limit`.
    pub fn take_started(&self, limit: Duration) -> Vec<TaskName> {
        let mut pages = self.pages.lock();
        if pages.started.is_empty() && !pages.log.plan().is_over() {
            self.changed.wait_for(&mut pages, limit);
        }
        std::mem::take(&mut pages.started)
    }
}

impl Pages {
    fn end_outdated_trials(&mut self) {
        let plan = self.log.plan();
        let is_outdated = |(task, number, _): &mut (TaskName, u64, Cancel)| {
            plan.trial(task).is_none_or(|trial| trial.number != *number)
        };
        self.trials.extract_if(.., is_outdated).for_each(|(.., cancel)| cancel.cancel());
    }
}
