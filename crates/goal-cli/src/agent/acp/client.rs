//! Reads an ACP agent's frames, and decides what to send. It touches no process.

use std::path::PathBuf;
use std::time::Duration;

use serde_json::{Value, json};

use super::calls::Calls;
use super::dialect::{Context, Dialect, Next, Progress, Stage};
use super::mail::{Mail, Place, STEER};
use super::peer::{PROMPT, text_blocks};
use super::reply;
use super::words::Words;
use crate::agent::attempt::{INTERRUPTED, Outcome};
use crate::agent::control::Message;
use crate::agent::driver::{Ending, Support};
use crate::agent::json::Lenient;
use crate::agent::relay::Relay;
use crate::agent::role::Role;

pub struct Client {
    pub context: Context,
    pub calls: Calls,
    pub dialect: Box<dyn Dialect>,
    /// The agent has announced the steering extension.
    pub takes_steering: bool,
    /// The agent ended its last prompt by itself, and no other work had to be cut short.
    is_whole: bool,
    /// When the agent was told to stop, it or a subagent may have been in a model call.
    may_be_in_a_call: bool,
}

impl Client {
    pub fn new(dialect: Box<dyn Dialect>, workspace: PathBuf) -> Self {
        let context = Context::default();
        let calls = Calls::new(workspace);
        Self {
            context,
            calls,
            dialect,
            takes_steering: false,
            is_whole: false,
            may_be_in_a_call: false,
        }
    }

    pub fn begin_turn(&mut self, prompt: &str) {
        let context = &mut self.context;
        context.stage = Stage::Turn;
        context.words = Words::default();
        context.fault = None;
        context.gives_up = false;
        self.calls.begin_turn();
        self.prompt(prompt);
    }

    /// Takes in new messages for the running turn, and sends those that can go now.
    pub fn steer(&mut self, messages: Vec<Message>) {
        self.context.mail.add(messages);
        let can_steer = self.takes_steering || self.dialect.abilities().steering == Support::Yes;
        if !can_steer || self.context.stage != Stage::Turn {
            return;
        }
        if self.is_prompted() {
            if self.takes_steering {
                self.context.mail.offer(&mut self.context.peer);
            }
        } else if self.progress() == Progress::Working
            && !self.dialect.prompted_itself()
            && self.context.fault.is_none()
        {
            // Only subagents are at work, and the agent would not hear of it before they end.
            self.context.mail.advance(Place::Declined, Place::Waiting);
            let texts = self.context.mail.advance(Place::Waiting, Place::Prompted);
            if !texts.is_empty() {
                self.prompt(&texts.join("\n\n"));
            }
        }
    }

    /// Tells the agent and its subagents to end their work. It may be repeated.
    pub fn stop(&mut self) {
        self.is_whole &= self.progress() != Progress::Working;
        if self.context.stage == Stage::Turn {
            self.context.stage = Stage::Stopping;
            self.may_be_in_a_call = !self.calls.any_command_is_running() && !self.context.gives_up;
        }
        self.context.peer.cancel(None);
        self.context.subagents.cancel(&mut self.context.peer);
        self.dialect.stop(&mut self.context);
    }

    pub fn progress(&self) -> Progress {
        let own = if self.is_prompted() || self.context.subagents.any_is_working() {
            Progress::Working
        } else if self.context.peer.awaits_any() || self.context.subagents.any_is_starting() {
            Progress::Closing
        } else {
            Progress::Over
        };
        own.max(self.dialect.progress(&self.context))
    }

    pub fn awaits_the_model(&self) -> bool {
        self.is_prompted() && !self.calls.any_is_running()
    }

    /// Leaves the wait to the engine, if the agent is known to be waiting after a failed call.
    pub fn give_up_on_a_retry(&mut self) {
        if self.dialect.last_call_failed() {
            let message = "a model call failed, and the agent does not say when it tries again";
            let fault = Ending::PassingFault { message: message.into(), retry: None };
            self.context.fault = Some(Outcome::Ended(fault));
            self.context.gives_up = true;
        }
    }

    pub fn poll_interval(&self) -> Option<Duration> {
        self.dialect.poll_interval(&self.context).filter(|_| self.context.stage != Stage::Opening)
    }

    pub fn end_turn(&mut self, relay: &mut Relay) -> Outcome {
        self.dialect.end_turn(&mut self.context, relay);
        let context = &mut self.context;
        context.subagents.end_turn();
        context.words.end_message(relay);
        context.peer.forget_requests();
        context.mail = Mail::default();
        let closing = context.words.last_message();
        // The last words may come in the same moment as the request to stop.
        let was_cut = context.stage == Stage::Stopping && (!self.is_whole || closing.is_empty());
        context.stage = Stage::BetweenTurns;
        if was_cut && self.may_be_in_a_call {
            relay.cut_off_a_call();
        }
        match context.fault.take() {
            Some(fault) if context.gives_up || !was_cut => fault,
            _ if self.calls.changed_files && relay.role() == Role::ReadOnly => {
                Outcome::failed("the agent changed a file in a conversation that may only read")
            }
            _ if was_cut => INTERRUPTED,
            _ => Outcome::finished(closing),
        }
    }

    /// Reads any frame. It hands back a response while the session is being opened.
    pub fn read(&mut self, mut frame: Value, relay: &mut Relay) -> Option<Value> {
        if frame.get("method").is_none() {
            let Some((id, method)) = self.context.peer.answered(&frame) else {
                tracing::debug!(id = %frame["id"], "passed over a response that nothing awaits");
                return None;
            };
            if let Some(error) = frame.get("error") {
                tracing::debug!(method, why = reply::message(error), "the agent refused a request");
            }
            match method {
                PROMPT => self.end_prompt(&frame, relay),
                STEER => self.steered(id, &frame, relay),
                _ => self.dialect.read_response(method, &frame, &mut self.context, relay),
            }
            return if self.context.stage == Stage::Opening { Some(frame) } else { None };
        }
        if frame.get("id").is_some() {
            let result = self.answer(&frame, relay);
            if result.is_none() {
                tracing::debug!(method = frame["method"].text(), "refused an unknown request");
            }
            self.context.peer.respond(&frame["id"], result);
        } else if self.context.stage != Stage::Opening
            && self.dialect.read(&mut frame, &mut self.context, relay) == Next::Client
        {
            self.update(&frame["params"], relay);
        }
        None
    }

    fn is_prompted(&self) -> bool {
        self.context.peer.awaited(PROMPT).is_some()
    }

    fn prompt(&mut self, text: &str) {
        self.is_whole = false;
        self.context.peer.request(PROMPT, json!({"prompt": text_blocks(text)}));
    }

    fn update(&mut self, params: &Value, relay: &Relay) {
        let context = &mut self.context;
        let update = &params["update"];
        let kind = update["sessionUpdate"].text();
        let is_own = !context.subagents.sent(params, &context.peer);
        if is_own && matches!(kind, "agent_message_chunk" | "agent_thought_chunk" | "tool_call") {
            context.mail.deliver(Place::Prompted, relay);
        }
        match kind {
            "agent_message_chunk" if is_own => {
                self.calls.silent_since_refusal = false;
                context.words.hear(
                    update["content"]["text"].text(),
                    update["messageId"].text(),
                    relay,
                );
            }
            "tool_call" | "tool_call_update" => {
                if is_own && self.calls.is_new(update) {
                    context.words.end_message(relay);
                    // A message that came before the turn had begun can go in now.
                    context.mail.advance(Place::Declined, Place::Waiting);
                }
                // A call that was cut short has not failed, whatever the agent calls it.
                if context.stage == Stage::Stopping && update["status"] == "failed" {
                    self.calls.withdraw(update);
                }
                // The result of a tool call that ended in time has gone on to the model.
                self.may_be_in_a_call |= update["status"] == "completed";
                self.calls.read(update, relay);
                // The end of a background job can set an agent to work again.
                if kind == "tool_call" && context.stage == Stage::BetweenTurns {
                    self.stop();
                }
            }
            "subagent_update" => context.subagents.read(update),
            // Only a dialect reads these.
            "agent_thought_chunk" | "usage_update" => {}
            _ => tracing::debug!(kind, "passed over an update of the agent"),
        }
    }

    fn answer(&mut self, request: &Value, relay: &Relay) -> Option<Value> {
        if request["method"] != "session/request_permission" {
            return self.dialect.answer(request, &mut self.context);
        }
        let choice = if matches!(self.context.stage, Stage::Opening | Stage::Turn) {
            self.calls.choose(&request["params"], relay)
        } else {
            self.calls.withdraw(&request["params"]["toolCall"]);
            None
        };
        Some(match choice {
            Some(option) => json!({"outcome": {"outcome": "selected", "optionId": option}}),
            None => json!({"outcome": {"outcome": "cancelled"}}),
        })
    }

    fn steered(&mut self, id: u64, response: &Value, relay: &Relay) {
        self.context.mail.read_response(id, response);
        if self.is_whole || self.dialect.keeps_what_it_accepts() {
            self.context.mail.deliver(Place::Accepted, relay);
        }
        // An older adapter starts a turn although it was asked not to. That turn is cancelled,
        // since nobody would see it end.
        if response["result"]["outcome"] == "startedNewTurn" && !self.is_prompted() {
            self.context.peer.cancel(None);
        }
    }

    fn end_prompt(&mut self, response: &Value, relay: &mut Relay) {
        self.context.words.end_message(relay);
        let reason = response["result"]["stopReason"].text();
        let fault = self.dialect.end_prompt(response, &mut self.context, relay);
        let fault = fault.or_else(|| match response.get("error") {
            Some(error) if error["data"]["errorKind"] == "loop_detected" => {
                relay.notice("The agent's own loop detector ended the turn.");
                None
            }
            Some(error) => Some(reply::failure(error)),
            // What was refused stays in the conversation, and would be refused again.
            None if reason == "refusal" => Some(Outcome::Lost("the model refused".into())),
            // With nothing said or done, it was the prompt that did not fit.
            None if reason == "max_tokens"
                && self.context.words.last_message().is_empty()
                && !self.calls.used_tools =>
            {
                Some(Outcome::Overflowed("the context is full".into()))
            }
            // No other stop reason is a fault. That includes "cancelled", which is how Codex's
            // adapter stops after a refusal.
            None => None,
        });
        self.is_whole = reason == "end_turn" && fault.is_none();
        self.is_whole &= self.context.stage == Stage::Turn || self.progress() != Progress::Working;
        if self.is_whole {
            self.context.mail.deliver(Place::Accepted, relay);
            self.context.mail.deliver(Place::Prompted, relay);
        }
        if let Some(fault) = fault
            && !self.context.gives_up
        {
            // Only a passing fault leaves the process running, so only then do subagents go on.
            self.context.gives_up = self.context.stage == Stage::Turn
                && !matches!(fault, Outcome::Ended(Ending::PassingFault { .. }));
            self.context.fault = Some(fault);
        }
    }
}
