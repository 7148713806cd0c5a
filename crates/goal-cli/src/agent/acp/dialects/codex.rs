//! `codex-acp`, the adapter for Codex.
//!
//! Its frames give a bare total for each call, and the response to a prompt tells the kinds of tokens
//! apart too late for a ceiling. So calls are charged from Codex's rollouts, where those are in reach.

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;
use std::time::Duration;

use goal_core::{Timestamp, Tokens};
use serde_json::Value;

use crate::agent::acp::dialect::{Charged, Context, Dialect, Next, Stage};
use crate::agent::acp::mail::Place;
use crate::agent::acp::reply::{self, ContextUsage};
use crate::agent::acp::words::MESSAGE_LIMIT;
use crate::agent::attempt::Outcome;
use crate::agent::codex::find_rollout;
use crate::agent::driver::{Abilities, Signal, Support};
use crate::agent::fault;
use crate::agent::files::Tail;
use crate::agent::json::Lenient;
use crate::agent::relay::Relay;
use crate::agent::transcript::{Happening, Transcript};
use crate::error::OrLog;
use crate::process::Clipped;
use crate::process::clock::now;

/// A frame tells of a call only when its commands have ended, and a rollout at once.
const POLL: Duration = Duration::from_millis(200);

pub struct Codex {
    own_folder: PathBuf,
    /// Older records are from another process.
    since: Timestamp,
    /// The error of a failed turn. The adapter flags the failure, then sends this as ordinary text.
    error: Option<Clipped>,
    /// The sessions that have shown a model's output since their last `usage_update`. That is
    /// also sent with old figures, on a resume and with news of a rate limit.
    answered: HashSet<String>,
    /// By session: the agent's own, and its subagents'.
    accounts: HashMap<String, Account>,
    /// The tokens that the responses to prompts report. They leave subagents out, and a cancelled
    /// call shows only in a later response.
    by_responses: Tokens,
}

/// What one session has spent in this process.
#[derive(Default)]
struct Account {
    rollout: Option<Transcript>,
    by_rollout: Tokens,
    by_frames: Tokens,
    charged: Charged,
}

impl Account {
    fn read_rollout(&mut self, since: Timestamp, relay: &mut Relay) {
        let new = self.rollout.as_mut().and_then(|rollout| rollout.read().or_log("read a rollout"));
        for (at, happening) in new.into_iter().flatten() {
            match happening {
                _ if at < Some(since) => {}
                Happening::Spent(tokens) => self.by_rollout = self.by_rollout + tokens,
                Happening::Uncounted(what) => relay.signal(Signal::Uncounted(what.into())),
                _ => {}
            }
        }
        self.charged.raise_to(self.by_rollout, relay);
    }

    fn charge_frames(&mut self, relay: &mut Relay) {
        self.charged.raise_to(self.by_frames, relay);
    }
}

impl Codex {
    pub fn new(own_folder: Option<PathBuf>) -> Self {
        Self {
            own_folder: own_folder.unwrap_or_default(),
            since: now(),
            error: None,
            answered: HashSet::new(),
            accounts: HashMap::new(),
            by_responses: Tokens::default(),
        }
    }

    /// `tail` says where in the session's rollout to begin, if that has not been found before.
    fn account(&mut self, session: &str, tail: fn(PathBuf) -> Tail) -> &mut Account {
        let account = self.accounts.entry(session.to_owned()).or_default();
        let find = || find_rollout(&self.own_folder, session).map(tail).map(Transcript::new);
        account.rollout = account.rollout.take().or_else(find);
        account
    }

    fn charge_call(&mut self, session: &str, total: u64, relay: &mut Relay) {
        let since = self.since;
        let account = self.account(session, Tail::from_start);
        account.read_rollout(since, relay);
        // A rollout may be behind by this call, but not by the ones before.
        account.charge_frames(relay);
        account.by_frames = account.by_frames + Tokens::from_total(total);
        if account.rollout.is_none() {
            account.charge_frames(relay);
        }
    }

    fn read_status(&mut self, status: &Value, relay: &Relay) {
        if let Some(cause) = status["error"]["additionalDetails"].as_str() {
            relay.retrying(cause);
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

    fn open(&mut self, context: &mut Context, relay: &Relay) {
        self.account(&context.peer.session, Tail::from_end);
        relay.signal(Signal::Uncounted("the model call that titles a conversation".into()));
    }

    fn read(&mut self, frame: &mut Value, context: &mut Context, relay: &mut Relay) -> Next {
        let params = &frame["params"];
        let update = &frame["params"]["update"];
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
                if let Some(ContextUsage { used, size }) = relay.read_usage(update) {
                    // After an overflow it gives the size of the context.
                    let spent = if size == Some(used) { 0 } else { used };
                    let session = if is_own { &context.peer.session } else { session };
                    self.charge_call(session, spent, relay);
                }
                if is_own {
                    // It comes when a call's tools have ended, as Codex takes in what it was sent.
                    context.mail.deliver(Place::Accepted, relay);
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
        context: &mut Context,
        relay: &mut Relay,
    ) -> Option<Outcome> {
        if let Some(usage) = reply::usage(response, relay) {
            self.by_responses = self.by_responses + usage.tokens();
        }
        let own = self.accounts.entry(context.peer.session.clone()).or_default();
        own.charged.raise_to(self.by_responses, relay);
        if own.by_frames.total() < self.by_responses.total() {
            own.by_frames = self.by_responses;
        }
        let error = self.error.take()?;
        if response.get("error").is_some() {
            return None;
        }
        Some(fault::classify(None, &error.text(), None))
    }

    fn poll_interval(&self, context: &Context) -> Option<Duration> {
        (context.stage == Stage::Turn).then_some(POLL)
    }

    fn poll(&mut self, context: &mut Context, relay: &mut Relay) {
        self.account(&context.peer.session, Tail::from_start);
        self.accounts.values_mut().for_each(|account| account.read_rollout(self.since, relay));
    }

    fn end_turn(&mut self, context: &mut Context, relay: &mut Relay) {
        self.poll(context, relay);
        self.accounts.values_mut().for_each(|account| account.charge_frames(relay));
        let own = &context.peer.session;
        let is_recorded = self.accounts.get(own).is_some_and(|account| account.rollout.is_some());
        if context.stage == Stage::Stopping && self.answered.contains(own) && !is_recorded {
            let what = "a model call that was cut short, unless another turn followed";
            relay.signal(Signal::Uncounted(what.into()));
        }
    }
}
