//! What one of opencode's sessions is doing: the conversation's own, or a subagent's.

use std::collections::HashMap;

use serde_json::Value;

use crate::agent::driver::Signal;
use crate::agent::json::{Lenient, tool_input};
use crate::agent::opencode::parts::{self, CUT_SHORT, REJECTED, TASK};
use crate::agent::relay::Relay;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Status {
    #[default]
    Idle,
    /// It has been given a message, and an abort would come too early to stop it.
    Starting,
    Busy,
    /// It is busy, and has been told to stop.
    Aborting,
}

/// How far a model call has got. Its tokens come last, after the tools that it asked for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
enum Call {
    #[default]
    None,
    Unsent,
    Sent,
    Answering,
    /// The model has asked for a tool, which is the last that it does in a call.
    UsingTools,
}

/// A tool call that has not ended.
struct Tool {
    name: String,
    call_id: String,
    /// `None` while the model is still writing it.
    input: Option<String>,
}

#[derive(Default)]
pub struct Worker {
    pub status: Status,
    /// Overflows of the context since the last tool call.
    pub overflows: u32,
    /// The message that the latest model call writes.
    message: String,
    is_compacting: bool,
    call: Call,
    /// By the id of their part.
    tools: HashMap<String, Tool>,
    /// A request of this model call was refused, at which opencode drops its other requests.
    pub was_refused: bool,
}

impl Worker {
    /// Reads a message of the model, and says whether it begins a call.
    pub fn begins_call(&mut self, info: &Value) -> bool {
        let is_over = !info["finish"].is_null() || !info["time"]["completed"].is_null();
        let is_new = !is_over && info["id"] != self.message;
        if is_new {
            info["id"].text().clone_into(&mut self.message);
            self.is_compacting = info["summary"] == true;
            self.call = Call::Unsent;
            self.was_refused = false;
        }
        is_new
    }

    /// It reports this before each step, and again as the request goes out.
    pub fn busy(&mut self) {
        if self.status != Status::Aborting {
            self.status = Status::Busy;
        }
        if self.call == Call::Unsent {
            self.call = Call::Sent;
        }
    }

    pub fn idle(&mut self, relay: &Relay) {
        if std::mem::take(&mut self.call) >= Call::Sent {
            relay.signal(Signal::Uncounted(CUT_SHORT.into()));
        }
        self.status = Status::Idle;
    }

    /// The provider bills a failed call only if it had begun to answer.
    pub fn call_failed(&mut self, will_retry: bool, relay: &Relay) {
        if self.call >= Call::Answering {
            relay.signal(Signal::Uncounted(CUT_SHORT.into()));
        }
        self.call = if will_retry { Call::Unsent } else { Call::None };
    }

    pub fn call_answered(&mut self) {
        self.call = Call::Answering;
    }

    pub fn call_finished(&mut self) {
        self.call = Call::None;
    }

    /// Whether `part` is the end of something that the model said, other than a summary.
    pub fn has_said(&self, part: &Value) -> bool {
        part["messageID"] == self.message && !self.is_compacting && !part["time"]["end"].is_null()
    }

    /// Whether its call is about to be reported, as no tool runs but subagents, which can be stopped.
    pub fn is_about_to_report(&self) -> bool {
        self.call == Call::UsingTools && self.tools.values().all(|tool| tool.name == TASK)
    }

    pub fn input_of(&self, call_id: &str) -> Option<&str> {
        self.tools.values().find(|tool| tool.call_id == call_id)?.input.as_deref()
    }

    /// Reads a `tool` part. While `stopping`, a failure is the abort's doing, and no evidence.
    pub fn read_tool(&mut self, part: &Value, stopping: bool, relay: &Relay) {
        let id = part["id"].text();
        let state = &part["state"];
        if let status @ ("pending" | "running") = state["status"].text() {
            let tool = self.tools.entry(id.to_owned()).or_insert_with(|| Tool {
                name: part["tool"].text().to_owned(),
                call_id: part["callID"].text().to_owned(),
                input: None,
            });
            if status == "running" && tool.input.is_none() {
                self.call = Call::UsingTools;
                relay.tool_started(
                    part["tool"].text(),
                    tool.input.insert(tool_input(&state["input"])),
                );
            }
            return;
        }
        // It sends an old part again when it prunes the part's output.
        if self.tools.remove(id).is_none() {
            return;
        }
        self.overflows = 0;
        let call = parts::tool_call(part);
        let error = state["error"].text();
        let was_cut = state["metadata"]["interrupted"] == true || stopping && call.failed;
        // A rejection was reported when it was made.
        if was_cut || error.starts_with(REJECTED) {
            return;
        }
        if parts::is_refusal(error) {
            relay.refused(&call.tool, &call.input);
        } else {
            relay.tool_finished(call);
        }
    }
}
