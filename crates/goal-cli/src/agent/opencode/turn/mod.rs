//! One turn, without I/O: frames and the time go in, and requests and an outcome come out.
//!
//! The server is ours alone, so every session but the conversation's own is a subagent's.

mod events;
mod inbox;
mod worker;

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use goal_core::Timestamp;
use serde_json::{Value, json};

use self::inbox::{Inbox, Item};
use self::worker::{Status, Worker};
use super::options::Options;
use crate::agent::attempt::{CANCELLED, INTERRUPTED, Outcome};
use crate::agent::control::Message;
use crate::agent::relay::Relay;

/// How long an idle server may take to store a message or a subagent's result.
const STORING_LIMIT: Duration = Duration::from_secs(10);
/// How long a stop spares a session whose call is about to be reported. An abort would lose that.
const REPORTING_GRACE: Duration = Duration::from_secs(3);
const INTERRUPTION_LIMIT: Duration = Duration::from_secs(15);
const CANCELLATION_LIMIT: Duration = Duration::from_millis(1500);

/// A path, and the body to post to it.
pub type Request = (String, Value);

pub struct Turn {
    /// The id of the conversation's own session.
    main: String,
    options: Options,
    workers: BTreeMap<String, Worker>,
    inbox: Inbox,
    /// Subagents in the background whose result has not reached their parent.
    awaited: BTreeSet<String>,
    closing: String,
    /// The last error of the main session, until it shows that it got over it.
    error: Option<Outcome>,
    idle_since: Option<Timestamp>,
    stop: Option<Stop>,
    unanswered_aborts: usize,
    requests: Vec<Request>,
}

struct Stop {
    outcome: Outcome,
    since: Timestamp,
}

impl Turn {
    pub fn new(main: &str, options: &Options, prompt: &str) -> Self {
        Self { inbox: Inbox::new(prompt), ..Self::empty(main, options) }
    }

    /// The time between two turns, in which whatever begins is stopped.
    pub fn between(main: &str, options: &Options, since: Timestamp) -> Self {
        Self { stop: Some(Stop { outcome: INTERRUPTED, since }), ..Self::empty(main, options) }
    }

    fn empty(main: &str, options: &Options) -> Self {
        Self {
            main: main.to_owned(),
            options: options.clone(),
            workers: BTreeMap::new(),
            inbox: Inbox::default(),
            awaited: BTreeSet::new(),
            closing: String::new(),
            error: None,
            idle_since: None,
            stop: None,
            unanswered_aborts: 0,
            requests: Vec::new(),
        }
    }

    pub fn queue(&mut self, messages: Vec<Message>) {
        messages.into_iter().for_each(|message| self.inbox.queue(message));
    }

    /// Ends the turn with `outcome`. The first reason holds, unless a cancellation follows.
    pub fn stop(&mut self, outcome: Outcome, now: Timestamp) {
        let overrules = |stop: &Stop| outcome == CANCELLED && stop.outcome != CANCELLED;
        if self.stop.as_ref().is_none_or(overrules) {
            self.stop = Some(Stop { outcome, since: now });
        }
    }

    pub fn take_requests(&mut self) -> Vec<Request> {
        std::mem::take(&mut self.requests)
    }

    /// Decides what to do next, and returns the outcome once the turn is over.
    pub fn advance(&mut self, now: Timestamp) -> Option<Outcome> {
        if let Some(stop) = &self.stop {
            let outcome = stop.outcome.clone();
            return self.wind_down(now.since(stop.since), outcome);
        }
        if self.error.is_none()
            && let Some(part) = self.inbox.next_part()
        {
            self.prompt(json!({"parts": [part]}));
        }
        if self.error.is_none()
            && self.worker(&self.main.clone()).status == Status::Idle
            && self.inbox.in_transit().is_none()
            && let Some(message) = self.inbox.take_unread()
        {
            // It came as the loop was ending. Storing it again starts the loop and adds nothing.
            self.prompt(json!({"messageID": message, "parts": []}));
            self.worker(&self.main.clone()).status = Status::Starting;
        }
        if self.is_at_work() {
            self.idle_since = None;
            return None;
        }
        let waited_enough = now.since(*self.idle_since.get_or_insert(now)) >= STORING_LIMIT;
        let is_over = match self.inbox.in_transit() {
            // The first prompt waits for plugins and MCP servers to start.
            Some(Item::Prompt) => self.error.is_some(),
            Some(Item::Message(_)) => waited_enough,
            None => self.awaited.is_empty() || waited_enough,
        };
        is_over.then(|| self.error.take().unwrap_or_else(|| Outcome::finished(&self.closing)))
    }

    /// Reports the calls that will never be, and says whether the server has yet to stop.
    pub fn close(mut self, relay: &Relay) -> bool {
        let is_at_work = self.is_at_work() || self.inbox.in_transit().is_some();
        self.workers.values_mut().for_each(|worker| worker.idle(relay));
        is_at_work
    }

    fn wind_down(&mut self, elapsed: Duration, outcome: Outcome) -> Option<Outcome> {
        let is_due = |worker: &Worker| {
            worker.status == Status::Busy
                && (!worker.is_about_to_report() || elapsed >= REPORTING_GRACE)
        };
        let due = self.workers.iter().filter(|(_, worker)| is_due(worker));
        for id in due.map(|(id, _)| id.clone()).collect::<Vec<_>>() {
            self.abort(&id);
        }
        let limit = if outcome == CANCELLED { CANCELLATION_LIMIT } else { INTERRUPTION_LIMIT };
        let has_stopped =
            !self.is_at_work() && self.unanswered_aborts == 0 && self.inbox.in_transit().is_none();
        (has_stopped || elapsed >= limit).then_some(outcome)
    }

    fn is_at_work(&self) -> bool {
        self.workers.values().any(|worker| worker.status != Status::Idle)
    }

    fn worker(&mut self, id: &str) -> &mut Worker {
        self.workers.entry(id.to_owned()).or_default()
    }

    fn prompt(&mut self, mut body: Value) {
        for (field, value) in &self.options.prompt {
            body[field] = value.clone();
        }
        self.requests.push((format!("/session/{}/prompt_async", self.main), body));
    }

    fn abort(&mut self, id: &str) {
        self.worker(id).status = Status::Aborting;
        self.unanswered_aborts += 1;
        self.requests.push((format!("/session/{id}/abort"), json!({})));
    }
}
