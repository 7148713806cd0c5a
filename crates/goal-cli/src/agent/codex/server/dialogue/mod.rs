//! One conversation with the server: frames come in, and signals and frames go out.

mod notifications;
#[cfg(test)]
mod tests;

use std::collections::{BTreeSet, VecDeque};
use std::time::Instant;

use serde_json::{Value, json};

use super::approvals::{self, Approvals};
use super::input::Way;
use super::requests::{Method, Requests};
use super::threads::Threads;
use super::turn::Turn;
use crate::agent::attempt::Outcome;
use crate::agent::codex::item;
use crate::agent::codex::records::Records;
use crate::agent::control::Message;
use crate::agent::json::Lenient;
use crate::agent::relay::Relay;

/// Goes with a process's first prompt. Codex ends a command's process group when the command exits.
const ON_BACKGROUND_JOBS: &str = "A job started with `&` or `nohup` is killed as soon as its \
    command returns. To keep a job running, also after your turn, run it in the foreground with a \
    short yield_time_ms and leave its session open.";

/// What every prompt of a conversation is sent with.
#[derive(Default)]
pub struct Prompting {
    pub thread: String,
    pub images: Vec<Value>,
    pub output_schema: Value,
}

#[derive(Default)]
pub struct Dialogue {
    prompting: Prompting,
    records: Records,
    threads: Threads,
    requests: Requests,
    approvals: Approvals,
    /// `None` between turns.
    turn: Option<Turn>,
    /// Those of [`Prompting::images`] that this turn has yet to send.
    images: Vec<Value>,
    /// The commands that have ended since the last turn did.
    held: VecDeque<Value>,
    /// The items of commands that an interruption ends. Their failure shows nothing about the work.
    ended_commands: BTreeSet<String>,
    knows_of_background_jobs: bool,
}

impl Dialogue {
    pub fn new(prompting: Prompting, records: Records) -> Self {
        Self { prompting, records, ..Self::default() }
    }

    pub fn thread(&self) -> &str {
        &self.prompting.thread
    }

    pub fn begin(&mut self, prompt: &str, relay: &Relay) {
        let turn = self.turn.insert(Turn::default());
        if !std::mem::replace(&mut self.knows_of_background_jobs, true) {
            turn.input.add_prompt(ON_BACKGROUND_JOBS);
        }
        turn.input.add_prompt(prompt);
        self.approvals = Approvals::default();
        self.images.clone_from(&self.prompting.images);
        self.held.drain(..).for_each(|item| item::completed(&item, relay));
    }

    pub fn post(&mut self, message: Message) {
        if let Some(turn) = &mut self.turn {
            turn.input.add_message(message);
        }
    }

    pub fn interrupt(&mut self) {
        if let Some(turn) = &mut self.turn {
            turn.interrupted = true;
        }
    }

    /// Whether no thread may work: the turn is to end, or there is none.
    pub fn is_stopping(&self) -> bool {
        self.turn.as_ref().is_none_or(Turn::must_end)
    }

    /// The frames to send now.
    pub fn advance(&mut self, now: Instant) -> Vec<Value> {
        if let Some(turn) = &mut self.turn {
            turn.check_retries(now);
        }
        if self.is_stopping() {
            self.stop_threads();
        } else if !self.requests.input_is_open() {
            self.send_input();
        }
        self.requests.take_unsent()
    }

    /// Call [`Self::advance`] first, which sends whatever keeps the turn going.
    pub fn is_over(&self, now: Instant) -> bool {
        !self.requests.input_is_open() && self.threads.all_idle(now)
    }

    /// Ends the turn, also one that is not over.
    pub fn end(&mut self, now: Instant, relay: &mut Relay) -> Outcome {
        self.read_rollouts(relay);
        let mut turn = self.turn.take().unwrap_or_default();
        turn.cut |= !self.is_over(now);
        turn.outcome()
    }

    /// Catches up with the threads that work and send nothing.
    pub fn read_rollouts(&mut self, relay: &mut Relay) {
        for (thread, _) in self.threads.all_running() {
            self.records.read(thread, relay);
        }
    }

    pub fn read(&mut self, frame: &Value, now: Instant, relay: &mut Relay) {
        match (frame["method"].as_str(), frame.get("id")) {
            (None, _) => self.response(frame),
            (Some(_), Some(_)) if self.is_stopping() => {
                self.requests.reply(approvals::dismissal(frame))
            }
            (Some(_), Some(_)) => self.requests.reply(self.approvals.answer(frame, relay)),
            (Some(method), None) => self.notification(method, &frame["params"], now, relay),
        }
    }

    fn stop_threads(&mut self) {
        for (thread, running) in self.threads.all_running() {
            if !std::mem::replace(&mut running.told_to_stop, true) {
                let params = json!({"threadId": thread, "turnId": running.turn});
                self.requests.ask(Method::Interrupt, &params);
            }
        }
    }

    fn send_input(&mut self) {
        let Prompting { thread, output_schema, .. } = &self.prompting;
        let Some(turn) = &mut self.turn else { return };
        if self.threads.is_idle(thread) {
            turn.input.thread_is_idle();
            let texts = turn.input.send(Way::Start);
            if !texts.is_empty() {
                let input = [std::mem::take(&mut self.images), texts].concat();
                let params =
                    json!({"threadId": thread, "input": input, "outputSchema": output_schema});
                self.requests.ask(Method::Start, &params);
            }
        } else if let Some(running) = self.threads.running(thread)
            && !running.told_to_stop
        {
            let input = turn.input.send(Way::Steer);
            if !input.is_empty() {
                let params =
                    json!({"threadId": thread, "expectedTurnId": running.turn, "input": input});
                self.requests.ask(Method::Steer, &params);
            }
        }
    }

    /// A refused steering or interruption needs nothing: it came as the thread's turn was ending.
    fn response(&mut self, frame: &Value) {
        let method = self.requests.answered(frame);
        if let Some(why) = frame["error"]["message"].as_str() {
            tracing::debug!(?method, why, "Codex refused a request");
        }
        if method != Some(Method::Start) {
            return;
        }
        match (frame["error"]["message"].as_str(), &mut self.turn) {
            (None, _) => {
                self.threads.prompted(&self.prompting.thread, frame["result"]["turn"]["id"].text())
            }
            (Some(why), Some(turn)) => {
                turn.fail(Outcome::failed(format!("Codex refused the prompt: {why}")))
            }
            (Some(_), None) => {}
        }
    }
}
