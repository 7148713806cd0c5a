//! The tool calls that have begun and not ended, and the agent's requests to make them.

use std::collections::VecDeque;
use std::path::PathBuf;

use serde_json::Value;

use super::tool::Call;
use crate::agent::json::Lenient;
use crate::agent::relay::Relay;
use crate::agent::role::{Need, Widening};

/// Past this many calls that never end, the oldest is forgotten.
const OPEN_CALLS_LIMIT: usize = 128;

/// Which of the agent's requests come from a rule of the user's that says to ask.
#[derive(Clone, Copy, Default)]
pub enum Ruled {
    #[default]
    Unknown,
    /// Every request does, since the agent is in a mode that asks about nothing else.
    All,
    /// The requests that offer no lasting approval do.
    ThoseWithoutAlways,
}

#[derive(Default)]
pub struct Calls {
    /// The agent is in the mode that the role asks for.
    pub mode_is_set: bool,
    pub ruled: Ruled,
    /// The agent has said nothing since a request of this turn was refused.
    pub silent_since_refusal: bool,
    pub used_tools: bool,
    pub changed_files: bool,
    workspace: PathBuf,
    /// By id. A call that was refused is `None`, so that its failure is no result.
    open: VecDeque<(String, Option<Call>)>,
}

impl Calls {
    pub fn new(workspace: PathBuf) -> Self {
        Self { workspace, ..Self::default() }
    }

    pub fn begin_turn(&mut self) {
        self.silent_since_refusal = false;
        self.used_tools = false;
        self.changed_files = false;
        // Codex's adapter reports the end of a command in whichever turn that comes.
        self.open.retain(|(_, call)| call.as_ref().is_some_and(Call::is_command));
    }

    pub fn any_is_running(&self) -> bool {
        self.open.iter().any(|(_, call)| call.is_some())
    }

    pub fn any_command_is_running(&self) -> bool {
        self.open.iter().any(|(_, call)| call.as_ref().is_some_and(Call::is_command))
    }

    /// Whether `update` is the first that is heard of a call.
    pub fn is_new(&self, update: &Value) -> bool {
        // Details may trail behind a call that has ended.
        !self.knows(update) && (update["sessionUpdate"] == "tool_call" || has_ended(update))
    }

    pub fn read(&mut self, update: &Value, relay: &Relay) {
        if !self.knows(update) && !self.is_new(update) {
            return;
        }
        self.used_tools = true;
        let status = update["status"].text();
        let ended = has_ended(update);
        let slot = self.slot(update);
        if let Some(call) = slot {
            call.update(update);
            if !call.announced && (call.has_input() || ended || status == "in_progress") {
                call.announced = true;
                relay.tool_started(call.tool(), call.input());
            }
        }
        if !ended {
            return;
        }
        match slot.take() {
            Some(call) if call.denied => relay.refused(call.tool(), call.input()),
            Some(call) => {
                self.changed_files |= call.changes_files() && status == "completed";
                relay.tool_finished(call.into_result());
            }
            None => {}
        }
        self.open.retain(|(id, _)| update["toolCallId"] != **id);
    }

    /// Answers a permission request with the id of an option, if a fitting one is offered.
    pub fn choose(&mut self, request: &Value, relay: &Relay) -> Option<Value> {
        let mut call = self.slot(&request["toolCall"]).take().unwrap_or_default();
        call.update(&request["toolCall"]);
        let is_ruled = match self.ruled {
            Ruled::Unknown => false,
            Ruled::All => true,
            Ruled::ThoseWithoutAlways => {
                request["options"].items().iter().all(|option| option["kind"] != "allow_always")
            }
        };
        let need = match call.need(&self.workspace) {
            Need::GoalTool => Need::GoalTool,
            _ if is_ruled => Need::UsersWord,
            // What the agent's own mode for edits leaves open is not a plain edit.
            Need::EditWorkspace if self.mode_is_set => Need::Other,
            need => need,
        };
        let allowed = relay.permits(need, call.tool(), call.input());
        *self.slot(&request["toolCall"]) = allowed.then_some(call);
        self.silent_since_refusal = !allowed;
        // The agent may write an "always" into the user's settings, so it is a last resort.
        let kinds: &[&str] = match (allowed, relay.role().widening()) {
            (true, Widening::All) => &["allow_once", "allow_always"],
            (true, _) => &["allow_once"],
            (false, _) => &["reject_once"],
        };
        let offered = |&kind: &&str| request["options"].items().iter().find(|o| o["kind"] == kind);
        kinds.iter().find_map(offered).map(|option| option["optionId"].clone())
    }

    /// The call that `update` is about will have no result.
    pub fn withdraw(&mut self, update: &Value) {
        *self.slot(update) = None;
    }

    fn knows(&self, update: &Value) -> bool {
        self.open.iter().any(|(id, _)| update["toolCallId"] == **id)
    }

    /// The entry for the call that `update` is about, made if need be.
    fn slot(&mut self, update: &Value) -> &mut Option<Call> {
        let id = update["toolCallId"].text();
        let at = self.open.iter().position(|(known, _)| known == id).unwrap_or_else(|| {
            if self.open.len() == OPEN_CALLS_LIMIT {
                self.open.pop_front();
            }
            self.open.push_back((id.to_owned(), Some(Call::default())));
            self.open.len() - 1
        });
        &mut self.open[at].1
    }
}

fn has_ended(update: &Value) -> bool {
    matches!(update["status"].text(), "completed" | "failed")
}
