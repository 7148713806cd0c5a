//! Takes the commands of one attempt to its plan's workflow.

use std::mem::discriminant;
use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use goal_core::plan::{Command, Plan, Task};
use parking_lot::Mutex;

use super::replica::Replica;
use crate::engine::Shutdown;
use crate::error::{Error, Result};
use crate::fleet::protocol::{Attempt, CUT_OFF, Signal};
use crate::fleet::server::Server;
use crate::plan::Scribe;
use crate::process::Cancel;
use crate::process::clock::now;

const RETRY: Duration = Duration::from_millis(200);

pub struct Reporter {
    pub attempt: Attempt,
    pub replica: Arc<Replica>,
    server: Arc<Server>,
    /// That of the whole worker.
    shutdown: Shutdown,
    /// Fires once the attempt is given up, for good.
    pub abandoned: Cancel,
    /// The number of the last report. Reports take turns.
    serial: Mutex<u64>,
    /// The latest of each kind of command that nothing waits for. They go with the next report.
    held_back: Mutex<Vec<Command>>,
}

impl Reporter {
    pub fn new(
        attempt: &Attempt,
        replica: Arc<Replica>,
        server: Arc<Server>,
        shutdown: &Shutdown,
    ) -> Self {
        Self {
            attempt: attempt.clone(),
            replica,
            server,
            shutdown: shutdown.clone(),
            abandoned: Cancel::new(),
            serial: Mutex::new(0),
            held_back: Mutex::default(),
        }
    }

    pub fn task(&self) -> Option<Task> {
        self.replica.pages.read(|plan| plan.task(&self.attempt.task).cloned())
    }

    /// Whether the task is still this attempt's, as the server has confirmed lately.
    pub fn holds(&self) -> bool {
        let holds = |plan: &Plan| plan.holds(&self.attempt.task, self.attempt.number);
        !self.abandoned.is_cancelled() && self.replica.is_live() && self.replica.pages.read(holds)
    }

    /// Whether the task has landed or stopped under this attempt.
    pub fn is_done(&self) -> bool {
        self.task().is_none_or(|task| task.attempt == self.attempt.number && !task.stage.is_busy())
    }

    pub fn require_hold(&self) -> Result {
        if self.holds() {
            Ok(())
        } else {
            Err(Error::failure("the task is no longer this worker's"))
        }
    }

    fn is_news(&self, command: &Command) -> bool {
        self.replica.pages.read(|plan| plan.is_changed_by(command.clone(), now()))
    }

    /// Reports what was held back, and `commands`.
    pub fn report(&self, commands: Vec<Command>) -> Result {
        let mut serial = self.serial.lock();
        let held_back = std::mem::take(&mut *self.held_back.lock());
        let news = held_back.into_iter().filter(|command| self.is_news(command));
        let commands = news.chain(commands).map(|command| self.replica.seal.close(command));
        let commands: Vec<Command> = commands.collect();
        if commands.is_empty() {
            return Ok(());
        }
        *serial += 1;
        let report = Signal::Report { attempt: self.attempt.clone(), serial: *serial, commands };
        let began = Instant::now();
        while let Err(error) = self.server.tell(&self.attempt.run.plan, report.clone()) {
            if began.elapsed() > CUT_OFF || self.abandoned.is_cancelled() {
                self.abandoned.cancel();
                return Err(error);
            }
            thread::sleep(RETRY);
        }
        Ok(())
    }
}

impl Scribe for Reporter {
    fn send(&self, mut commands: Vec<Command>) -> Result {
        let can_wait =
            |it: &mut Command| matches!(it, Command::Spend { .. } | Command::Note { .. });
        for command in commands.extract_if(.., can_wait) {
            let mut held_back = self.held_back.lock();
            held_back.retain(|older| discriminant(older) != discriminant(&command));
            held_back.push(command);
        }
        if !commands.iter().any(|command| self.is_news(command)) {
            return Ok(());
        }
        let is_stop = commands.iter().any(|command| matches!(command, Command::Stop { .. }));
        if is_stop && self.shutdown.cause().is_some() {
            return Err(Error::failure("the worker is shutting down"));
        }
        self.require_hold()?;
        self.report(commands)?;
        self.catch_up()
    }

    fn catch_up(&self) -> Result {
        self.report(Vec::new())?;
        self.replica.catch_up().inspect_err(|_| self.abandoned.cancel())
    }

    fn hurry(&self) {
        self.replica.hurry();
    }
}
