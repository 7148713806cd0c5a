//! How far one turn has come.
//!
//! To Claude Code a turn may be several prompts, each with a result: the turn's own, a message that
//! came too late to join it, and the report of a background subagent.

use std::collections::HashMap;

use super::faults::Faults;
use crate::agent::attempt::{INTERRUPTED, Outcome};
use crate::agent::driver::Ending;

#[derive(Default)]
pub struct Turn {
    /// The uuid of the turn's prompt, until Claude Code takes it up.
    pub queued_prompt: Option<String>,
    /// The ids of the messages that it has yet to take up, by their uuids.
    pub queued_messages: HashMap<String, u64>,
    pub cost_limit: Option<u64>,
    pub faults: Faults,
    /// The outcome of the last result, unless a model call has followed it.
    pub outcome: Option<Outcome>,
    pub stop: Option<Stop>,
    /// A request has gone to the model, and nothing has come of it yet.
    pub awaits_model: bool,
}

/// An interruption that was sent.
pub struct Stop {
    pub reason: Outcome,
    /// The interruption also ended a subagent or dropped a queued prompt.
    pub drops_work: bool,
}

impl Turn {
    pub fn has_queued(&self) -> bool {
        self.queued_prompt.is_some() || !self.queued_messages.is_empty()
    }

    pub fn into_outcome(self) -> Option<Outcome> {
        let finished = matches!(self.outcome, Some(Outcome::Ended(Ending::Finished { .. })));
        match self.stop {
            // It came too late to cut anything, so the closing words stand.
            Some(Stop { reason: INTERRUPTED, drops_work: false }) if finished => self.outcome,
            Some(stop) => Some(stop.reason),
            None => self.outcome,
        }
    }
}
