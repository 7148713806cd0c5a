//! The subagents that an agent announces as sessions of their own.

use std::collections::BTreeSet;

use serde_json::Value;

use super::peer::Peer;
use crate::agent::json::Lenient;

#[derive(Default)]
pub struct Subagents {
    announced: BTreeSet<String>,
    /// Announced, but with no state yet. That may come only after the agent's last word.
    starting: BTreeSet<String>,
    working: BTreeSet<String>,
}

impl Subagents {
    /// Reads a `subagent_update`, which names only what has changed.
    pub fn read(&mut self, update: &Value) {
        let id = update["sessionId"].text();
        if self.announced.insert(id.to_owned()) {
            self.starting.insert(id.to_owned());
        }
        let Some(state) = update["state"]["state"].as_str() else { return };
        self.starting.remove(id);
        if matches!(state, "running" | "requires_action") {
            self.working.insert(id.to_owned());
        } else {
            self.working.remove(id);
        }
    }

    /// Whether a notification with these parameters is a subagent's.
    pub fn sent(&self, params: &Value, peer: &Peer) -> bool {
        !self.announced.is_empty()
            && params["sessionId"].as_str().is_some_and(|id| id != peer.session)
    }

    pub fn any_is_working(&self) -> bool {
        !self.working.is_empty()
    }

    pub fn any_is_starting(&self) -> bool {
        !self.starting.is_empty()
    }

    /// One that has not started by now holds up no later turn.
    pub fn end_turn(&mut self) {
        self.starting.clear();
    }

    /// Cancels each working subagent, since cancelling the parent leaves background ones running.
    pub fn cancel(&self, peer: &mut Peer) {
        self.working.iter().for_each(|id| peer.cancel(Some(id)));
    }
}
