//! What each of the server's frames means for a turn.

use std::time::Duration;

use goal_core::Timestamp;
use serde_json::{Value, json};

use super::Turn;
use super::inbox::Item;
use super::worker::Status;
use crate::agent::attempt::Outcome;
use crate::agent::driver::Signal;
use crate::agent::json::Lenient;
use crate::agent::opencode::parts::{self, OVERFLOW_LIMIT, TASK};
use crate::agent::opencode::server::{self, REPLY};
use crate::agent::relay::Relay;
use crate::agent::role::{Answer, Need};

/// The longest wait that is left to opencode. Its own back-off reaches 40 seconds.
const RETRY_PATIENCE: Duration = Duration::from_secs(60);

impl Turn {
    /// The error is a request that the server refused.
    pub fn read(
        &mut self,
        frame: &Value,
        now: Timestamp,
        relay: &mut Relay,
    ) -> Result<(), Outcome> {
        let event = &frame["properties"];
        match frame["type"].text() {
            REPLY => return self.read_reply(frame),
            "session.status" => self.read_status(event, now, relay),
            "session.error" => self.read_error(event, now, relay),
            "message.updated" => self.read_message(&event["info"], relay),
            "message.part.updated" => self.read_part(&event["part"], relay),
            "permission.asked" => self.answer(event, relay),
            kind => tracing::debug!(kind, "passed over an event of opencode"),
        }
        Ok(())
    }

    fn read_reply(&mut self, reply: &Value) -> Result<(), Outcome> {
        let path = reply["path"].text();
        if path.ends_with("/abort") {
            self.unanswered_aborts = self.unanswered_aborts.saturating_sub(1);
        }
        let was_withdrawn = path.starts_with("/permission/") && reply["status"] == 404;
        if server::is_success(reply) || was_withdrawn {
            Ok(())
        } else {
            Err(server::complaint(reply))
        }
    }

    fn read_status(&mut self, event: &Value, now: Timestamp, relay: &Relay) {
        let worker = self.worker(event["sessionID"].text());
        let status = &event["status"];
        match status["type"].text() {
            "idle" => worker.idle(relay),
            "retry" => {
                worker.call_failed(true, relay);
                match parts::lasting_fault(status, now, RETRY_PATIENCE) {
                    Some(fault) => self.stop(fault, now),
                    None => relay.retrying(status["message"].text()),
                }
            }
            _ => worker.busy(),
        }
    }

    fn read_error(&mut self, event: &Value, now: Timestamp, relay: &Relay) {
        let id = event["sessionID"].text();
        let error = &event["error"];
        if id.is_empty() {
            // A plugin or a skill that did not load.
            return relay.notice(&format!("opencode: {}", error["data"]["message"].text()));
        } else if error["name"] == "MessageAbortedError" {
            return;
        }
        let failure = parts::failure(error);
        let is_main = id == self.main;
        let worker = self.worker(id);
        worker.call_failed(false, relay);
        worker.overflows += u32::from(matches!(failure, Outcome::Overflowed(_)));
        match (worker.overflows >= OVERFLOW_LIMIT, is_main) {
            (true, true) => self.stop(failure, now),
            (false, true) => self.error = Some(failure),
            // A subagent's failure reaches its parent as that of a tool.
            (true, false) => self.abort(id),
            (false, false) => {}
        }
    }

    fn read_message(&mut self, info: &Value, relay: &Relay) {
        let id = info["sessionID"].text();
        if info["role"] == "user" {
            if id == self.main {
                self.inbox.user_wrote(info);
            }
        } else if self.worker(id).begins_call(info) {
            relay.signal(Signal::ModelCalled);
            if self.inbox.is_read_by(info) {
                self.closing.clear();
            }
        }
    }

    fn read_part(&mut self, part: &Value, relay: &mut Relay) {
        let id = part["sessionID"].text();
        let stopping = self.stop.is_some();
        match part["type"].text() {
            "step-start" => self.worker(id).call_answered(),
            "step-finish" => {
                self.worker(id).call_finished();
                if id == self.main {
                    self.error = None;
                }
                parts::charge(part, relay);
            }
            "tool" => {
                let task = &part["state"]["metadata"];
                let is_starting = part["tool"] == TASK && part["state"]["status"] == "running";
                if is_starting && task["background"] == true {
                    self.awaited.insert(task["sessionId"].text().to_owned());
                }
                self.worker(id).read_tool(part, stopping, relay);
            }
            "text" => self.read_text(id, part, relay),
            _ => {}
        }
    }

    fn read_text(&mut self, id: &str, part: &Value, relay: &mut Relay) {
        let text = part["text"].text();
        let is_main = id == self.main;
        let stored = if is_main { self.inbox.stored(part) } else { None };
        match stored {
            // The conversation begins only once its prompt is stored, since a conversation that
            // exists is taken to have had its first prompt.
            Some(Item::Prompt) => relay.begin(id),
            Some(Item::Message(message)) => relay.signal(Signal::Delivered(message)),
            None => {}
        }
        let is_result = finished_task(part).is_some_and(|task| self.awaited.remove(task));
        if stored.is_some() || is_result {
            if is_main {
                self.inbox.await_answer(part);
            }
            let status = &mut self.worker(id).status;
            if *status == Status::Idle {
                *status = Status::Starting;
            }
        } else if is_main && self.worker(id).has_said(part) {
            text.clone_into(&mut self.closing);
            relay.said(text);
        }
    }

    fn answer(&mut self, request: &Value, relay: &Relay) {
        let permission = request["permission"].text();
        let stopping = self.stop.is_some();
        let patterns: Vec<&str> = request["patterns"].items().iter().map(Value::text).collect();
        let is_ruled = self.options.ask_rules.cover(permission, &patterns);
        let need = if is_ruled { Need::UsersWord } else { Need::Other };
        let approves_all = self.options.approves_all || relay.role().answer(need) == Answer::Allow;
        let worker = self.worker(request["sessionID"].text());

        let subject = match request["metadata"]["command"].as_str() {
            Some(command) => command.to_owned(),
            None if patterns != ["*"] => patterns.join(", "),
            None => {
                worker.input_of(request["tool"]["callID"].text()).unwrap_or_default().to_owned()
            }
        };
        let allowed = if stopping || worker.was_refused {
            false
        } else if approves_all || permission == "doom_loop" {
            // Its loop detector asks whether to go on, which is no matter of permissions.
            approves_all
        } else {
            // As under `opencode run`. Its defaults ask for much, such as any path outside the
            // workspace, and a question would hold up a run that nobody watches.
            relay.refused(permission, &subject);
            false
        };
        worker.was_refused = !allowed;
        let path = format!("/permission/{}/reply", request["id"].text());
        self.requests.push((path, json!({"reply": if allowed { "once" } else { "reject" }})));
    }
}

/// The subagent whose result `part` brings to its parent.
fn finished_task(part: &Value) -> Option<&str> {
    let rest = part["text"].text().strip_prefix("<task id=\"")?;
    if part["synthetic"] == true { rest.split('"').next() } else { None }
}
