//! `codex-acp`, the adapter for Codex.

use std::collections::HashSet;

use goal_core::Tokens;
use serde_json::Value;

use crate::agent::acp::dialect::{Context, Dialect, Next};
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
            each_call: Support::No,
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
                if is_own {
                    // It comes when a call's tools have ended, as Codex takes in what it was sent.
                    context.mail.deliver(Place::Accepted, relay);
                } else if update["used"] != update["size"] {
                    // The call's tokens. The prompt's total leaves subagents out.
                    relay.charge(Tokens::from_total(update["used"].count()), 0);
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
        relay.charge(reply::tokens(&response["result"]["usage"]), 0);
        let error = self.error.take().filter(|_| response.get("error").is_none())?;
        Some(fault::classify(None, &error.text(), None))
    }
}
