//! Gemini CLI, whose frames leave out much that its files hold.
//!
//! Frames give a bare total for each of the agent's own calls. Its record of the conversation adds
//! the kinds of tokens, exit codes and subagents. Only its telemetry shows the calls that it makes
//! on the side, such as those of compaction.

mod records;
mod telemetry;

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use goal_core::Tokens;
use serde_json::{Value, json};

use self::records::{Entry, Records};
pub use self::telemetry::keep_telemetry;
use self::telemetry::{SIDE_CALLS, Telemetry};
use crate::agent::acp::dialect::{Charged, Context, Dialect, Next, Stage};
use crate::agent::acp::reply::{self, ContextUsage};
use crate::agent::attempt::Outcome;
use crate::agent::driver::{Abilities, Signal, Support};
use crate::agent::json::Lenient;
use crate::agent::relay::Relay;

const LOOPING_CALLS: &str = "model calls that Gemini CLI's own loop detector cut short";

pub const ABILITIES: Abilities = Abilities {
    tokens: Support::Yes,
    cost: Support::No,
    each_call: Support::Yes,
    steering: Support::No,
};

/// A subagent makes no more than a call in this time, even with the quickest model.
const POLL_CLOSELY: Duration = Duration::from_millis(10);
const POLL: Duration = Duration::from_millis(250);
/// A command's result is recorded just after its frame is sent.
const RECORD_PATIENCE: Duration = Duration::from_secs(2);

pub struct Gemini {
    own_folder: Option<PathBuf>,
    records: Option<Records>,
    telemetry: Option<Telemetry>,
    prompt: Prompt,
    /// The last result that was waited for never came, so the next is not waited for.
    missed_a_result: bool,
}

/// The agent's own calls for the prompt that is running.
#[derive(Default)]
struct Prompt {
    by_frames: u64,
    by_records: Tokens,
    charged: Charged,
    /// The calls that are running a subagent.
    delegations: Vec<Value>,
    /// The commands that the record shows to have ended, and whether each failed.
    results: Vec<(String, bool)>,
}

impl Gemini {
    pub fn new(own_folder: Option<PathBuf>, scratch: &Path) -> Self {
        let telemetry = Telemetry::within(scratch);
        let prompt = Prompt::default();
        Self { own_folder, records: None, telemetry, prompt, missed_a_result: false }
    }

    fn read_records(&mut self, relay: &mut Relay) {
        let Some(records) = &mut self.records else { return };
        for entry in records.read(relay) {
            match entry {
                Entry::Call(tokens) => {
                    self.prompt.by_records = self.prompt.by_records + tokens;
                    self.prompt.charged.raise_to(self.prompt.by_records, relay);
                }
                Entry::Command { id, failed } => self.prompt.results.push((id, failed)),
                Entry::SubagentCall(tokens) => {
                    relay.signal(Signal::ModelCalled);
                    relay.charge(tokens, 0);
                }
                Entry::SubagentResult(call) => {
                    relay.tool_started(&call.tool, &call.input);
                    relay.tool_finished(call);
                }
            }
        }
    }

    /// Charges the calls that frames have shown, by kind if the record has them.
    fn charge_calls(&mut self, relay: &mut Relay) {
        self.read_records(relay);
        self.prompt.charged.raise_to(Tokens::from_total(self.prompt.by_frames), relay);
    }

    fn has_failed(&mut self, call: &Value, relay: &mut Relay) -> bool {
        let start = Instant::now();
        loop {
            self.read_records(relay);
            if let Some(at) = self.prompt.results.iter().position(|(id, _)| call == id) {
                self.missed_a_result = false;
                return self.prompt.results.swap_remove(at).1;
            }
            if self.records.is_none() || self.missed_a_result || start.elapsed() > RECORD_PATIENCE {
                self.missed_a_result = true;
                return false;
            }
            std::thread::sleep(Duration::from_millis(1));
        }
    }

    fn read_tool(&mut self, update: &mut Value, stage: Stage, relay: &mut Relay) {
        let id = update["toolCallId"].clone();
        self.charge_calls(relay);
        self.prompt.delegations.retain(|running| *running != id);
        match (update["kind"].text(), update["status"].text()) {
            // Gemini CLI calls every command completed, even one that failed or was cut short.
            ("execute", "completed") if stage == Stage::Stopping || self.has_failed(&id, relay) => {
                update["status"] = json!("failed");
            }
            ("think", "pending" | "in_progress") if self.records.is_none() => {
                relay.signal(Signal::Uncounted("subagents, whose records were not found".into()));
            }
            ("think", "pending" | "in_progress") => self.prompt.delegations.push(id),
            _ => {}
        }
    }
}

impl Dialect for Gemini {
    fn abilities(&self) -> Abilities {
        ABILITIES
    }

    fn open(&mut self, context: &mut Context, relay: &Relay) {
        let session = &context.peer.session;
        self.records = self.own_folder.as_deref().and_then(|folder| Records::find(folder, session));
        match &mut self.telemetry {
            Some(telemetry) => telemetry.session.clone_from(session),
            None => relay.signal(Signal::Uncounted(SIDE_CALLS.into())),
        }
    }

    fn shows_ruled_requests(&self) -> bool {
        true
    }

    fn read(&mut self, frame: &mut Value, context: &mut Context, relay: &mut Relay) -> Next {
        let Some(update) = frame.pointer_mut("/params/update") else { return Next::Nobody };
        let text = update["content"]["text"].text();
        match update["sessionUpdate"].text() {
            // It comes once for each call, and `used` is that call's tokens but for thoughts.
            "usage_update" => {
                relay.signal(Signal::ModelCalled);
                if let Some(ContextUsage { used, .. }) = relay.read_usage(update) {
                    self.prompt.by_frames = self.prompt.by_frames.saturating_add(used);
                }
                self.telemetry.iter_mut().for_each(Telemetry::expect_call);
                if self.records.is_none() {
                    self.charge_calls(relay);
                }
            }
            "agent_thought_chunk" if text.starts_with("[Retry ") => {
                relay.retrying(text);
            }
            "tool_call" | "tool_call_update" => self.read_tool(update, context.stage, relay),
            _ => {}
        }
        Next::Client
    }

    fn end_prompt(
        &mut self,
        response: &Value,
        _: &mut Context,
        relay: &mut Relay,
    ) -> Option<Outcome> {
        self.read_records(relay);
        if let Some(usage) = reply::usage(response, relay) {
            // Its total leaves thoughts out.
            let thoughts = Tokens::new(0, 0, usage.thoughts_beyond_total());
            self.prompt.charged.raise_to(usage.tokens() + thoughts, relay);
        }
        if response["result"]["stopReason"] == "max_turn_requests" {
            relay.signal(Signal::Uncounted(LOOPING_CALLS.into()));
        }
        None
    }

    fn poll_interval(&self, context: &Context) -> Option<Duration> {
        if !self.prompt.delegations.is_empty() {
            return Some(POLL_CLOSELY);
        }
        let is_expected = self.telemetry.as_ref().is_some_and(Telemetry::is_behind);
        // Telemetry is also written on a timer, and has to be cleared away.
        Some(if context.stage == Stage::Turn || is_expected { POLL } else { POLL * 40 })
    }

    fn poll(&mut self, _context: &mut Context, relay: &mut Relay) {
        self.read_records(relay);
        self.telemetry.iter_mut().for_each(|telemetry| telemetry.read(relay));
        if self.telemetry.take_if(|telemetry| telemetry.is_mute()).is_some() {
            relay.signal(Signal::Uncounted(SIDE_CALLS.into()));
        }
    }

    fn end_turn(&mut self, _context: &mut Context, relay: &mut Relay) {
        self.charge_calls(relay);
        self.prompt = Prompt::default();
        self.records.iter_mut().for_each(Records::end_turn);
        self.telemetry.iter_mut().for_each(|telemetry| telemetry.read(relay));
    }

    fn settle(&mut self, relay: &mut Relay) {
        let Some(telemetry) = &mut self.telemetry else { return };
        telemetry.read(relay);
        while telemetry.is_behind() {
            std::thread::sleep(POLL_CLOSELY);
            telemetry.read(relay);
        }
    }
}
