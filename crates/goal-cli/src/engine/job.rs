//! One piece of work under one permit.

use goal_core::{Command, Failure, Permit};

use super::events::Sink;
use super::journal::Journal;
use crate::error::Result;
use crate::process::Cancel;

pub struct Job<'a> {
    pub journal: &'a Journal,
    pub sink: &'a dyn Sink,
    pub permit: Permit,
    /// Fires when the work must end.
    pub cancel: Cancel,
}

impl Job<'_> {
    /// Pauses the Goal, if this is its running turn.
    pub fn fail(&self, why: String) -> Result {
        self.journal.report([Command::fail_turn(self.permit, Failure::Agent(why))])
    }

    /// What cancelled work has found is not to be trusted, so it is dropped.
    pub fn conclude(&self, commands: impl IntoIterator<Item = Command>) -> Result {
        self.journal.consult_overseer()?;
        if self.cancel.is_cancelled() { Ok(()) } else { self.journal.report(commands) }
    }
}
