//! What each of Claude Code's frames means.

use serde_json::{Value, json};

use super::Protocol;
use crate::agent::claude::calls::Seen;
use crate::agent::claude::wire::{self, Request};
use crate::agent::driver::Signal;
use crate::agent::json::Lenient;
use crate::agent::relay::Relay;

impl Protocol {
    pub fn read(&mut self, frame: &Value, relay: &mut Relay) {
        if matches!(frame["type"].text(), "stream_event" | "assistant")
            && !is_subagents(frame)
            && let Some(turn) = &mut self.turn
        {
            turn.awaits_model = false;
        }
        match frame["type"].text() {
            "system" => self.system(frame, relay),
            "command_lifecycle" => self.lifecycle(frame, relay),
            "stream_event" => {
                let seen = self.calls.stream_event(frame, relay);
                self.called(seen, relay);
                self.totals_are_stale |= frame["event"]["type"] == "message_stop";
            }
            "assistant" => self.reply(frame, relay),
            "user" => {
                if self.is_stopping() {
                    self.tools.forget_aborted(frame);
                }
                self.tools.results(frame, relay);
                self.totals_are_stale |= is_subagents(frame);
            }
            "control_request" => self.request(frame, relay),
            "control_cancel_request" => {
                self.held.retain(|held| held["request_id"] != frame["request_id"]);
            }
            "control_response" => self.response(&frame["response"], relay),
            "rate_limit_event" => {
                if let Some(turn) = &mut self.turn {
                    turn.faults.read_limit(&frame["rate_limit_info"]);
                }
            }
            "result" => self.result(frame, relay),
            kind => tracing::debug!(kind, "passed over a frame of Claude Code"),
        }
        self.watch_cost();
    }

    fn system(&mut self, frame: &Value, relay: &mut Relay) {
        match (frame["subtype"].text(), &mut self.turn) {
            ("init", _) => self.opened(frame["session_id"].text(), relay),
            ("session_state_changed", _) => self.busy = frame["state"] != "idle",
            ("background_tasks_changed", _) => {
                self.totals_are_stale |= self.tasks.has_subagents();
                self.tasks.replace(&frame["tasks"]);
            }
            ("status", Some(turn)) if frame["status"] == "requesting" => {
                turn.outcome = None;
                turn.awaits_model = true;
            }
            ("status", None) if frame["status"] == "requesting" => _ = self.ask(Request::Interrupt),
            ("compact_boundary", _) => {
                relay.signal(Signal::ModelCalled);
                self.totals_are_stale = true;
            }
            ("api_retry", Some(turn)) => {
                turn.awaits_model = false;
                if let Some(outcome) = turn.faults.read_retry(frame, relay) {
                    self.stop(outcome);
                }
            }
            ("permission_denied", _) => self.tools.denied(&frame["tool_use_id"], relay),
            ("task_started", _) => self.tools.task_started(frame),
            ("task_notification", _) => self.task_ended(frame, relay),
            (subtype, _) => tracing::debug!(subtype, "passed over a system frame of Claude Code"),
        }
    }

    fn task_ended(&mut self, frame: &Value, relay: &Relay) {
        match self.turn {
            Some(_) => self.tools.task_ended(frame, relay),
            None => self.held.push(frame.clone()),
        }
    }

    fn opened(&mut self, id: &str, relay: &mut Relay) {
        relay.begin(id);
        self.id = Some(id.to_owned());
    }

    fn lifecycle(&mut self, frame: &Value, relay: &Relay) {
        let uuid = frame["command_uuid"].text();
        let state = frame["state"].text();
        if state == "queued" {
            return;
        }
        let Some(turn) = &mut self.turn else { return };
        turn.queued_prompt.take_if(|queued| queued == uuid);
        let message = turn.queued_messages.remove(uuid);
        if state == "started" {
            self.busy = true;
            turn.outcome = None;
            message.into_iter().for_each(|id| relay.signal(Signal::Delivered(id)));
        }
    }

    fn called(&mut self, seen: Seen, relay: &mut Relay) {
        self.meter.call(seen, relay);
        // With hooks, a subagent that woke between turns waits at its first tool.
        if seen.is_new_call && self.turn.is_none() && !self.calls_hooks {
            self.ask(Request::Interrupt);
        }
    }

    fn reply(&mut self, frame: &Value, relay: &mut Relay) {
        let message = &frame["message"];
        let is_own = !is_subagents(frame);
        if is_own && let Some(turn) = &mut self.turn {
            turn.faults.read_reply(frame);
        }
        if frame["error"].is_string() {
            return;
        }
        if message["model"] != "<synthetic>" {
            let seen = self.calls.reply(message, relay);
            self.called(seen, relay);
            self.totals_are_stale |= seen.is_new_call;
        }
        for block in message["content"].items() {
            match block["type"].text() {
                "text" if is_own => relay.said(block["text"].text()),
                "tool_use" => self.tools.start(block, relay),
                _ => {}
            }
        }
    }

    fn request(&mut self, frame: &Value, relay: &Relay) {
        let request = &frame["request"];
        let is_hook = request["subtype"] == "hook_callback";
        self.calls_hooks |= is_hook;
        let answer = if !is_hook && request["subtype"] != "can_use_tool" {
            tracing::debug!(
                subtype = request["subtype"].text(),
                "refused a request of Claude Code"
            );
            return self.outbox.push(wire::unsupported(frame));
        } else if request["callback_id"] == wire::BEFORE_PROMPT && !self.is_working() {
            // The conversation keeps the prompt, so the model reads it with the next turn's.
            json!({"continue": false, "stopReason": "This was kept for your next turn."})
        } else if self.turn.is_none() || self.is_stopping() {
            return self.held.push(frame.clone());
        } else if is_hook {
            json!({})
        } else {
            self.tools.decide(request, relay)
        };
        self.outbox.push(wire::answer(frame, answer));
    }

    fn response(&mut self, response: &Value, relay: &mut Relay) {
        let request = Request::answered_by(response);
        self.unanswered.retain(|&asked| Some(asked) != request);
        if request == Some(Request::Usage) {
            self.meter.read_totals(&response["response"], relay);
        }
    }

    fn result(&mut self, frame: &Value, relay: &mut Relay) {
        self.meter.read_result(frame, relay);
        // An empty result is not the turn's outcome. An example is the news, on a resume, that a
        // job was killed with the last process.
        let is_empty = frame["origin"].is_object() && frame["num_turns"] == 0;
        if !is_empty && let Some(turn) = &mut self.turn {
            turn.outcome = Some(turn.faults.verdict(frame));
        }
    }
}

fn is_subagents(frame: &Value) -> bool {
    frame["parent_tool_use_id"].is_string()
}
