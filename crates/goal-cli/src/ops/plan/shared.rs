//! What the threads of a running plan share.

use std::time::Duration;

use goal_core::State;
use goal_core::plan::{Command, Event, Plan};
use parking_lot::{Condvar, Mutex};

use super::log::Log;
use crate::engine::{Config, OnStop, Sink};
use crate::error::Result;
use crate::home::{Name, Place, PlanPlace};
use crate::ops::context::Context;

/// Hears what a run has to say beside the plan's log.
pub trait Watcher: Sync {
    fn notice(&self, message: String);

    fn sink(&self, task: &Name, config: &Config) -> Box<dyn Sink + '_>;

    /// A task's Goal has stopped, and the user's commands for that are due.
    fn stopped(&self, task: &Name, state: &State, on_stop: OnStop);
}

pub struct Shared {
    pub context: Context,
    pub place: PlanPlace,
    book: Mutex<Book>,
    changed: Condvar,
}

struct Book {
    log: Log,
    /// The tasks that have started, and that no thread has taken yet.
    started: Vec<String>,
}

impl Shared {
    pub fn new(context: Context, place: PlanPlace, log: Log) -> Self {
        Self {
            context,
            place,
            book: Mutex::new(Book { log, started: Vec::new() }),
            changed: Condvar::new(),
        }
    }

    /// `read` must send nothing.
    pub fn read<T>(&self, read: impl FnOnce(&Plan) -> T) -> T {
        read(self.book.lock().log.plan())
    }

    pub fn send(&self, commands: impl IntoIterator<Item = Command>) -> Result {
        let mut book = self.book.lock();
        for event in book.log.send(commands)? {
            if let Event::Started { task } = event {
                book.started.push(task);
            }
            self.changed.notify_all();
        }
        Ok(())
    }

    /// Waits up to `limit` for a change, unless `is_so` holds already. Says whether it does.
    pub fn wait(&self, limit: Duration, is_so: impl Fn(&Plan) -> bool) -> bool {
        let mut book = self.book.lock();
        if !is_so(book.log.plan()) {
            self.changed.wait_for(&mut book, limit);
        }
        is_so(book.log.plan())
    }

    /// The tasks that have started since the last call. With none, it waits up to `limit`.
    pub fn take_started(&self, limit: Duration) -> Vec<String> {
        let mut book = self.book.lock();
        if book.started.is_empty() && !book.log.plan().is_over() {
            self.changed.wait_for(&mut book, limit);
        }
        std::mem::take(&mut book.started)
    }

    pub fn place_of(&self, task: &Name) -> Place {
        self.context.home.place(&self.place.workspace, task)
    }
}
