//! `codex-acp`, the adapter for Codex.
//!
//! It gives a bare total for each call. Those are charged, so that a ceiling binds inside a turn,
//! although the response to the prompt would tell the kinds of tokens apart.

use std::collections::HashSet;

use goal_core::Tokens;
use serde_json::Value;

use crate::agent::acp::dialect::{Charged, Context, Dialect, Next, Stage};
use crate::agent::acp::mail::Place;
use crate::agent::acp::reply;
use crate::agent::acp::words::MESSAGE_LIMIT;
use crate::agent::attempt::Outcome;
use crate::agent::driver::{Abilities, Signal, Support};
use crate::agent::fault;
use crate::agent::json::Lenient;
use crate::agent::relay::Relay;
use crate::process::Clipped;

#[derive(Default)]
pub struct Codex {
    /// It flags a failed turn, and then sends the error as ordinary text.
    error: Option<Clipped>,
    /// The sessions that have shown a model's output since their last `usage_update`. That is
    /// also sent with old figures, on a resume and with news of a rate limit.
    answered: HashSet<String>,
    /// The agent's own calls since it started. A cancelled one is only in a later response.
    by_frames: Tokens,
    by_responses: Tokens,
    charged: Charged,
}

impl Codex {
    fn read_status(&mut self, status: &Value, relay: &Relay) {
        if let Some(cause) = status["error"]["additionalDetails"].as_str() {
            relay.notice(&format!("The agent is retrying: {cause}"));
        }
        match status["threadStatus"]["type"].text() {
            "systemError" => self.error = Some(Clipped::new(MESSAGE_LIMIT)),
            "active" => self.error = None,
            _ => {}
        }
    }
}

impl Dialect for Codex {
    fn abilities(&self) -> Abilities {
        Abilities {
            tokens: Support::Yes,
            cost: Support::No,
            each_call: Support::Yes,
            steering: Support::No,
        }
    }

    fn open(&mut self, _context: &mut Context, relay: &Relay) {
        relay.signal(Signal::Uncounted("the model call that titles a conversation".into()));
    }

    fn read(&mut self, frame: &mut Value, context: &mut Context, relay: &mut Relay) -> Next {
        let (params, update) = (&frame["params"], &frame["params"]["update"]);
        let session = params["sessionId"].text();
        let is_own = !context.subagents.sent(params, &context.peer);
        match (update["sessionUpdate"].text(), &mut self.error) {
            ("agent_message_chunk", Some(error)) if is_own => {
                error.push(update["content"]["text"].text().as_bytes());
                return Next::Nobody;
            }
            // Its own warnings come as text too, but belong to no message.
            ("agent_message_chunk", _) if update["messageId"].is_null() => {}
            ("agent_message_chunk" | "agent_thought_chunk" | "tool_call" | "plan", _) => {
                self.answered.insert(session.to_owned());
            }
            ("session_message", _) if update["senderSessionId"] == session => {
                self.answered.insert(session.to_owned());
            }
            ("usage_update", _) if self.answered.remove(session) => {
                relay.signal(Signal::ModelCalled);
                // After an overflow it gives the size of the context.
                let used = update["used"].as_u64().filter(|&used| update["size"] != used);
                let tokens = Tokens::from_total(used.unwrap_or(0));
                if is_own {
                    // It comes when a call's tools have ended, as Codex takes in what it was sent.
                    context.mail.deliver(Place::Accepted, relay);
                    self.by_frames = self.by_frames + tokens;
                    self.charged.raise_to(self.by_frames, relay);
                } else {
                    // Responses leave subagents out.
                    relay.charge(tokens, 0);
                }
            }
            ("session_info_update", _) if is_own => {
                self.read_status(&update["_meta"]["codex"], relay)
            }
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
        self.by_responses = self.by_responses + reply::tokens(&response["result"]["usage"]);
        self.charged.raise_to(self.by_responses, relay);
        self.by_frames = self.charged.total();
        let error = self.error.take().filter(|_| response.get("error").is_none())?;
        Some(fault::classify(None, &error.text(), None))
    }

    fn end_turn(&mut self, context: &mut Context, relay: &mut Relay) {
        if context.stage == Stage::Stopping && self.answered.contains(&context.peer.session) {
            let what = "a model call that was cut short, unless another turn followed";
            relay.signal(Signal::Uncounted(what.into()));
        }
    }
}
