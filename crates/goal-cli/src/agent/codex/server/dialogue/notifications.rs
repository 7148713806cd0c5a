//! What the server tells of its threads.

use std::time::Instant;

use serde_json::{Value, json};

use super::Dialogue;
use crate::agent::codex::records::{self, Reading};
use crate::agent::codex::server::requests::Method;
use crate::agent::codex::server::threads::Running;
use crate::agent::codex::server::turn::Turn;
use crate::agent::codex::{failure, item};
use crate::agent::driver::Signal;
use crate::agent::json::Lenient;
use crate::agent::relay::Relay;

/// Of the commands that end between two turns, this many are evidence in the next.
const HELD_LIMIT: usize = 64;

impl Dialogue {
    pub(super) fn notification(
        &mut self,
        method: &str,
        params: &Value,
        now: Instant,
        relay: &mut Relay,
    ) {
        let thread = params["threadId"].text();
        // Until its first prompt is in, a new thread is no conversation to go on with.
        if method == "item/started" && thread == self.prompting.thread {
            relay.begin(thread);
        }
        if matches!(method, "item/started" | "thread/tokenUsage/updated" | "turn/completed") {
            self.records.read(thread, relay);
        }
        match method {
            "turn/started" => self.threads.started(thread, params["turn"]["id"].text()),
            "turn/completed" | "thread/closed" => self.turn_ended(thread, &params["turn"], relay),
            "item/started" => self.item_started(thread, &params["item"], relay),
            "item/completed" => self.item_completed(thread, &params["item"], now, relay),
            "thread/tokenUsage/updated" => self.usage(thread, params, relay),
            "account/rateLimits/updated" => {
                if let Some(turn) = &mut self.turn {
                    turn.reset = failure::reset(&params["rateLimits"]);
                }
            }
            // An error that is not retried comes again with the turn's end.
            "error" if params["willRetry"] == true => {
                self.retry(thread, &params["error"], now, relay)
            }
            "item/autoApprovalReview/started" => {
                relay.signal(Signal::Uncounted(records::REVIEWS.into()))
            }
            _ => tracing::debug!(method, "passed over a notification of Codex"),
        }
    }

    fn usage(&mut self, thread: &str, params: &Value, relay: &mut Relay) {
        let Some(reading) = relay.read_usage::<Reading>(&params["tokenUsage"]) else { return };
        let meter = self.records.meter(thread);
        match self.threads.running(thread).filter(|running| params["turnId"] == running.turn) {
            Some(running) => {
                meter.reported(reading, relay);
                // A command that still runs has been left to the background.
                if !running.told_to_stop {
                    running.awaited.clear();
                }
            }
            None => meter.restated(reading.total, relay),
        }
    }

    fn retry(&mut self, thread: &str, error: &Value, now: Instant, relay: &Relay) {
        let cause = error["additionalDetails"].as_str().map(|cause| format!(" ({cause})"));
        let message = error["message"].text();
        let cause = cause.unwrap_or_default();
        relay.retrying(&format!("{message}{cause}"));
        if let Some(turn) = self.turn_of(thread) {
            turn.retries(error, now);
        }
    }

    fn turn_ended(&mut self, thread: &str, ended: &Value, relay: &Relay) {
        let running = self.threads.ended(thread, ended["id"].text());
        if let Some(running) = running
            && ended["status"] == "interrupted"
        {
            self.stopped(thread, running, relay);
        }
        let error = if ended["status"] == "failed" { Some(&ended["error"]) } else { None };
        match (self.turn_of(thread), error) {
            (Some(turn), Some(error)) => turn.failed(error),
            (Some(turn), None) => turn.stop_retrying(),
            (None, Some(error)) => {
                relay.notice(&format!("A subagent failed: {}", error["message"].text()))
            }
            (None, None) => {}
        }
    }

    fn stopped(&mut self, thread: &str, running: Running, relay: &Relay) {
        let was_retrying = self.turn_of(thread).is_some_and(|turn| turn.is_retrying());
        // Even a call that has come as far as its tools may be in the rollout only.
        let is_charged = !running.awaited.is_empty() && self.records.meter(thread).has_records();
        if !is_charged && !was_retrying {
            relay.cut_off_a_call();
        }
        if !running.told_to_stop {
            return;
        }
        // Codex would let the command that it was waiting for run on.
        for (item, process) in running.awaited {
            let Some(process) = process else { continue };
            self.ended_commands.insert(item);
            let params = json!({"threadId": thread, "processId": process});
            self.requests.ask(Method::EndCommand, &params);
        }
        if let Some(turn) = &mut self.turn {
            turn.cut = true;
        }
    }

    fn item_started(&mut self, thread: &str, item: &Value, relay: &Relay) {
        match (item["type"].text(), self.threads.running(thread)) {
            // These are not the model's doing.
            ("userMessage" | "hookPrompt" | "subAgentActivity", _) => return,
            ("contextCompaction", Some(running)) => {
                running.calls_at_compaction = self.records.meter(thread).reported_calls();
            }
            ("commandExecution" | "mcpToolCall" | "collabAgentToolCall", Some(running)) => {
                let process = item["processId"].as_str().map(str::to_owned);
                running.awaited.insert(item["id"].text().to_owned(), process);
            }
            _ => {}
        }
        if let Some(turn) = self.turn_of(thread) {
            turn.input.answered();
            turn.stop_retrying();
        }
        self.approvals.item_started(item);
        item::started(item, relay);
    }

    fn item_completed(&mut self, thread: &str, item: &Value, now: Instant, relay: &Relay) {
        if let Some(running) = self.threads.running(thread) {
            running.awaited.remove(item["id"].text());
        }
        match item["type"].text() {
            "userMessage" => {
                let ids = self.turn_of(thread).map(|turn| turn.input.echoed(&item["content"]));
                ids.into_iter().flatten().for_each(|id| relay.signal(Signal::Delivered(id)));
            }
            "agentMessage" => {
                if let Some(turn) = self.turn_of(thread) {
                    item["text"].text().clone_into(&mut turn.closing);
                    relay.said(&turn.closing);
                }
            }
            "collabAgentToolCall" if item["tool"] == "spawnAgent" => {
                for subagent in item["receiverThreadIds"].items() {
                    self.threads.spawned(subagent.text(), now);
                }
            }
            "subAgentActivity" if item["kind"] == "started" => {
                self.threads.spawned(item["agentThreadId"].text(), now);
            }
            "contextCompaction" => self.compacted(thread, relay),
            _ if self.approvals.item_completed(item) => {}
            _ if self.ended_commands.remove(item["id"].text()) && item["status"] == "failed" => {}
            _ if self.turn.is_some() => item::completed(item, relay),
            "commandExecution" => {
                if self.held.len() == HELD_LIMIT {
                    self.held.pop_front();
                }
                self.held.push_back(item.clone());
            }
            _ => {}
        }
    }

    fn compacted(&mut self, thread: &str, relay: &Relay) {
        let before = self.threads.running(thread).map(|running| running.calls_at_compaction);
        let meter = self.records.meter(thread);
        if before == Some(meter.reported_calls()) && !meter.has_records() {
            relay.signal(Signal::Uncounted("a compaction that Codex did not report".into()));
        }
    }

    /// The running turn, if `thread` is the main one.
    fn turn_of(&mut self, thread: &str) -> Option<&mut Turn> {
        if thread == self.prompting.thread { self.turn.as_mut() } else { None }
    }
}
