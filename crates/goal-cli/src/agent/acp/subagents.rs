//! The subagents that an agent announces as sessions of their own.

use std::collections::BTreeSet;

use serde_json::Value;

use super::peer::Peer;
use crate::agent::json::Lenient;

#[derive(Default)]
pub struct Subagents {
    any_announced: bool,
    working: BTreeSet<String>,
}

impl Subagents {
    /// Reads a `subagent_update`, which names only what has changed.
    pub fn read(&mut self, update: &Value) {
        self.any_announced = true;
        let id = update["sessionId"].text();
        match update["state"]["state"].as_str() {
            Some("running" | "requires_action") => drop(self.working.insert(id.to_owned())),
            Some(_) => drop(self.working.remove(id)),
            None => {}
        }
    }

    /// Whether a notification with these parameters is a subagent's.
    pub fn sent(&self, params: &Value, peer: &Peer) -> bool {
        self.any_announced && params["sessionId"].as_str().is_some_and(|id| id != peer.session)
    }

    pub fn any_is_working(&self) -> bool {
        !self.working.is_empty()
    }

    /// Cancels each working subagent, since cancelling the parent leaves background ones running.
    pub fn cancel(&self, peer: &mut Peer) {
        self.working.iter().for_each(|id| peer.cancel(Some(id)));
    }
}
