//! Reads what an ACP agent sends during a turn.

use std::collections::VecDeque;
use std::path::PathBuf;

use goal_core::Tokens;
use serde_json::Value;

use super::reply;
use super::tool::Call;
use crate::agent::attempt::Outcome;
use crate::agent::claude::Calls;
use crate::agent::driver::Ending;
use crate::agent::fault;
use crate::agent::json::Lenient;
use crate::agent::relay::{Relay, micros};
use crate::agent::role::{Need, Role, Widening};
use crate::process::Clipped;

/// The most that is kept of one message, in bytes.
const MESSAGE_LIMIT: usize = 512 << 10;
/// A longer line is shown before it ends.
const LINE_LIMIT: usize = 2_000;
/// Past this many calls that never end, the oldest is forgotten.
const OPEN_CALLS_LIMIT: usize = 128;

/// The agents whose frames cannot be understood without knowing who sent them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Product {
    Gemini,
    ClaudeAdapter,
    #[default]
    Other,
}

impl Product {
    pub fn named(name: &str) -> Self {
        match name {
            "gemini-cli" => Self::Gemini,
            _ if name.ends_with("/claude-agent-acp") => Self::ClaudeAdapter,
            _ => Self::Other,
        }
    }
}

#[derive(Default)]
pub struct Updates {
    pub product: Product,
    /// The agent is in the mode that the role asks for.
    pub mode_is_set: bool,
    /// The agent has said nothing since a request of this turn was refused.
    pub silent_since_refusal: bool,
    workspace: PathBuf,
    turn: Turn,
}

#[derive(Default)]
struct Turn {
    /// The agent's last message, and the id that it gave it.
    message: Option<(Clipped, String)>,
    /// The next text begins another message.
    message_ended: bool,
    /// The part of the current line that has not been shown.
    line: String,
    /// Calls by id. A call that was refused is `None`, so that its failure is no result.
    calls: VecDeque<(String, Option<Call>)>,
    used_tools: bool,
    changed_files: bool,
    /// Codex's adapter flags a failed turn, and then sends the error as ordinary text.
    failing: bool,
    claude_calls: Calls,
}

impl Updates {
    pub fn new(workspace: PathBuf) -> Self {
        Self { workspace, ..Self::default() }
    }

    pub fn begin_turn(&mut self) {
        self.turn = Turn::default();
        self.silent_since_refusal = false;
    }

    pub fn runs_a_tool(&self) -> bool {
        self.turn.calls.iter().any(|(_, call)| call.is_some())
    }

    /// Reads a notification.
    pub fn read(&mut self, frame: &Value, relay: &mut Relay) {
        if frame["method"] == "_claude/sdkMessage" {
            return self.turn.claude_calls.read(&frame["params"]["message"], relay);
        }
        let update = &frame["params"]["update"];
        let (meta, text) = (&update["_meta"], update["content"]["text"].text());
        match update["sessionUpdate"].text() {
            _ if meta.get("qwenTranscript").is_some() => {}
            // Qwen Code reports each model call on an empty chunk.
            "agent_message_chunk" if meta["usage"].is_object() => {
                self.turn.hear(text, update["messageId"].text(), relay);
                self.turn.end_message(relay);
                relay.charge(reply::tokens(&meta["usage"]), 0);
            }
            "agent_message_chunk" if meta["claudeCode"]["kind"] == "informational" => {
                relay.notice(text);
            }
            // A subagent's words are not the agent's.
            "agent_message_chunk"
                if meta["parentToolCallId"].is_string()
                    || meta["claudeCode"]["parentToolUseId"].is_string() => {}
            "agent_message_chunk" => {
                self.silent_since_refusal = false;
                self.turn.hear(text, update["messageId"].text(), relay);
            }
            "agent_thought_chunk"
                if self.product == Product::Gemini && text.starts_with("[Retry ") =>
            {
                relay.notice(&format!("The agent is retrying: {text}"));
            }
            "tool_call" | "tool_call_update" => self.turn.tool(update, relay),
            "usage_update" => {
                // `used` is the size of the context. Gemini alone sends it exactly once a call,
                // where it equals the call's tokens, and reports no others for a turn cut short.
                if self.product == Product::Gemini {
                    relay.charge(Tokens::from_total(update["used"].count()), 0);
                }
                if update["cost"]["currency"] == "USD" {
                    relay.settle_cost(micros(&update["cost"]["amount"]));
                }
            }
            "session_info_update" => self.turn.codex_status(&meta["codex"], relay),
            _ => {}
        }
    }

    /// Answers a permission request with the id of an option, if a fitting one is offered.
    pub fn choose(&mut self, request: &Value, relay: &Relay) -> Option<Value> {
        let slot = self.turn.slot(&request["toolCall"]);
        let mut call = slot.take().unwrap_or_default();
        call.update(&request["toolCall"]);
        let need = match call.need(&self.workspace) {
            // What the agent's own mode for edits leaves open is not a plain edit.
            Need::EditWorkspace if self.mode_is_set => Need::Other,
            need => need,
        };
        let allowed = relay.permits(need, call.tool(), call.input());
        *slot = allowed.then_some(call);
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

    /// Reads the response to the prompt.
    pub fn end_turn(&mut self, response: &Value, relay: &mut Relay) -> Outcome {
        let mut turn = std::mem::take(&mut self.turn);
        turn.end_message(relay);
        let result = &response["result"];
        let mut total = reply::tokens(&result["usage"]);
        if self.product == Product::Gemini && result["usage"]["outputTokens"] == total.output() {
            // Its total leaves thoughts out.
            total = total + Tokens::new(0, 0, result["usage"]["thoughtTokens"].count());
        }
        relay.settle_prompt(total, 0);

        let closing = turn.message.map(|(text, _)| text.text()).unwrap_or_default();
        match response.get("error") {
            Some(error) if error["data"]["errorKind"] == "loop_detected" => {
                relay.notice("The agent's own loop detector ended the turn.");
                Outcome::finished(closing)
            }
            // Claude's adapter sends the provider's own words ahead, as a message.
            Some(error)
                if error["code"] == reply::AUTHENTICATION_REQUIRED
                    && self.product == Product::ClaudeAdapter
                    && !closing.is_empty() =>
            {
                Outcome::Ended(Ending::ProviderRefused { message: closing })
            }
            Some(error) => reply::failure(error),
            None if turn.failing => fault::classify(None, &closing, None),
            None if turn.changed_files && relay.role() == Role::ReadOnly => {
                Outcome::failed("the agent changed a file in a conversation that may only read")
            }
            // With nothing said or done, it was the prompt that did not fit.
            None if result["stopReason"] == "max_tokens"
                && closing.is_empty()
                && !turn.used_tools =>
            {
                Outcome::Overflowed("the context is full".into())
            }
            // That includes "cancelled", which is how Codex's adapter stops after a refusal.
            None => Outcome::finished(closing),
        }
    }
}

impl Turn {
    fn hear(&mut self, text: &str, id: &str, relay: &Relay) {
        if text.is_empty() {
            return;
        }
        if self.message.as_ref().is_some_and(|(_, current)| current != id) {
            self.end_message(relay);
        }
        if std::mem::take(&mut self.message_ended) {
            self.message = None;
        }
        let new = || (Clipped::new(MESSAGE_LIMIT), id.to_owned());
        self.message.get_or_insert_with(new).0.push(text.as_bytes());
        if self.failing {
            return;
        }
        self.line.push_str(text);
        let overlong = (self.line.len() > LINE_LIMIT).then_some(self.line.len());
        if let Some(end) = self.line.rfind('\n').map(|at| at + 1).or(overlong) {
            relay.said(self.line.drain(..end).as_str());
        }
    }

    fn end_message(&mut self, relay: &Relay) {
        relay.said(&std::mem::take(&mut self.line));
        self.message_ended = true;
    }

    fn codex_status(&mut self, codex: &Value, relay: &Relay) {
        if let Some(cause) = codex["error"]["additionalDetails"].as_str() {
            relay.notice(&format!("The agent is retrying: {cause}"));
        }
        match codex["threadStatus"]["type"].text() {
            "systemError" => {
                self.end_message(relay);
                self.message = None;
                self.failing = true;
            }
            "active" => self.failing = false,
            _ => {}
        }
    }

    fn tool(&mut self, update: &Value, relay: &Relay) {
        let is_known = self.calls.iter().any(|(id, _)| update["toolCallId"] == **id);
        let status = update["status"].text();
        let ended = matches!(status, "completed" | "failed");
        // Details may trail behind a call that has ended.
        if !is_known && update["sessionUpdate"] != "tool_call" && !ended {
            return;
        }
        if !is_known {
            self.end_message(relay);
        }
        self.used_tools = true;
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
        self.calls.retain(|(id, _)| update["toolCallId"] != **id);
    }

    /// The entry for the call that `update` is about, made if need be.
    fn slot(&mut self, update: &Value) -> &mut Option<Call> {
        let id = update["toolCallId"].text();
        let at = self.calls.iter().position(|(known, _)| known == id).unwrap_or_else(|| {
            if self.calls.len() == OPEN_CALLS_LIMIT {
                self.calls.pop_front();
            }
            self.calls.push_back((id.to_owned(), Some(Call::default())));
            self.calls.len() - 1
        });
        &mut self.calls[at].1
    }
}
