//! `claude-agent-acp`, the adapter for Claude Code.
//!
//! The adapter's own figures leave out subagents, come at the end of a turn, and not at all after
//! an error. So it is asked to pass on Claude Code's frames, which are read as its driver does.

use serde_json::{Value, json};

use super::plain::Plain;
use crate::agent::acp::dialect::{Context, Dialect, Next, Stage};
use crate::agent::acp::mail::Place;
use crate::agent::acp::reply;
use crate::agent::attempt::Outcome;
use crate::agent::claude::{Calls, Faults, Meter, READING_TOOLS};
use crate::agent::driver::{Abilities, Ending, Support};
use crate::agent::json::Lenient;
use crate::agent::relay::Relay;
use crate::agent::role::{Role, Widening};

pub struct Claude {
    /// Counts the spend until a frame of Claude Code's is passed on, which old adapters never do.
    plain: Option<Plain>,
    calls: Calls,
    meter: Meter,
    faults: Faults,
    /// What the last result says, if it tells of a fault.
    verdict: Option<Outcome>,
    /// A request has gone to the model, and its answer has not ended.
    is_in_call: bool,
}

impl Claude {
    pub fn new(plain: Plain) -> Self {
        Self {
            plain: Some(plain),
            calls: Calls::default(),
            meter: Meter::default(),
            faults: Faults::default(),
            verdict: None,
            is_in_call: false,
        }
    }

    fn read_passed_on(&mut self, frame: &Value, context: &mut Context, relay: &mut Relay) {
        let is_own = frame["parent_tool_use_id"].is_null();
        match frame["type"].text() {
            "stream_event" => {
                let seen = self.calls.stream_event(frame, relay);
                if seen.is_new_call && is_own {
                    context.mail.deliver(Place::Accepted, relay);
                }
                self.is_in_call &= !is_own || frame["event"]["type"] != "message_delta";
                self.meter.call(seen, relay);
            }
            "assistant" if is_own => self.faults.read_reply(frame),
            "assistant" if frame["error"].is_null() => {
                let seen = self.calls.reply(&frame["message"], relay);
                self.meter.call(seen, relay);
            }
            "rate_limit_event" => self.faults.read_limit(&frame["rate_limit_info"]),
            "system" if frame["status"] == "requesting" => self.is_in_call = true,
            "system" if frame["subtype"] == "api_retry" => {
                self.is_in_call = false;
                let too_long = self.faults.read_retry(frame, relay);
                if too_long.is_some() && context.stage == Stage::Turn {
                    context.fault = too_long;
                    context.gives_up = true;
                }
            }
            "result" => {
                self.meter.read_result(frame, relay);
                // A message or a cancellation cuts a reply short, and that is marked as an error.
                let was_cut = frame["terminal_reason"].text().starts_with("aborted");
                if std::mem::take(&mut self.is_in_call) && was_cut {
                    relay.cut_off_a_call();
                }
                let verdict = self.faults.verdict(frame);
                let is_finished = matches!(verdict, Outcome::Ended(Ending::Finished { .. }));
                self.verdict = if was_cut || is_finished { None } else { Some(verdict) };
            }
            _ => {}
        }
    }
}

impl Dialect for Claude {
    fn abilities(&self) -> Abilities {
        Abilities {
            tokens: Support::Yes,
            cost: Support::Yes,
            each_call: Support::Yes,
            steering: Support::No,
        }
    }

    fn session_options(&self, role: Role) -> Option<Value> {
        let kinds = ["stream_event", "assistant", "rate_limit_event", "result"];
        let mut passed_on = Vec::from(kinds.map(|kind| json!({"type": kind})));
        passed_on
            .extend(["api_retry", "status"].map(|it| json!({"type": "system", "subtype": it})));
        // Without a title Claude Code has a model write one, and may report that call too late.
        let mut options = json!({"title": "goal"});
        if role.widening() == Widening::All {
            // The adapter does not let root bypass permissions. With Bash allowed, it asks about a
            // command only when it has a particular reason to.
            options["allowedTools"] = json!(["Bash"]);
        }
        if role == Role::ReadOnly {
            options["tools"] = json!(READING_TOOLS);
            options["strictMcpConfig"] = true.into();
            options["extraArgs"] = json!({"safe-mode": null});
        }
        Some(json!({"claudeCode": {"emitRawSDKMessages": passed_on, "options": options}}))
    }

    fn shows_ruled_requests(&self) -> bool {
        true
    }

    fn confines(&self) -> bool {
        true
    }

    fn read(&mut self, frame: &mut Value, context: &mut Context, relay: &mut Relay) -> Next {
        if frame["method"] == "_claude/sdkMessage" {
            self.plain = None;
            self.read_passed_on(&frame["params"]["message"], context, relay);
            return Next::Nobody;
        }
        let update = &frame["params"]["update"];
        let meta = &update["_meta"]["claudeCode"];
        match (update["sessionUpdate"].text(), &mut self.plain) {
            ("agent_message_chunk", _) if meta["kind"] == "informational" => {
                relay.notice(update["content"]["text"].text());
                Next::Nobody
            }
            // A subagent's words are not the agent's.
            ("agent_message_chunk", _) if meta["parentToolUseId"].is_string() => Next::Nobody,
            (_, Some(plain)) => plain.read(frame, context, relay),
            (_, None) => Next::Client,
        }
    }

    fn end_prompt(
        &mut self,
        response: &Value,
        context: &mut Context,
        relay: &mut Relay,
    ) -> Option<Outcome> {
        if let Some(plain) = &mut self.plain {
            plain.end_prompt(response, context, relay);
        }
        // The provider's own words were sent ahead, as a message.
        let message = context.words.last_message();
        let needs_key = response["error"]["code"] == reply::AUTHENTICATION_REQUIRED;
        let verdict = self.verdict.take();
        if needs_key && !message.is_empty() {
            Some(Outcome::Ended(Ending::ProviderRefused { message }))
        } else if response["result"]["stopReason"] == "cancelled" {
            None
        } else {
            verdict
        }
    }

    fn end_turn(&mut self, _context: &mut Context, _relay: &mut Relay) {
        self.meter.carry_over();
        self.calls = Calls::default();
        self.faults = Faults::default();
        self.verdict = None;
    }
}
