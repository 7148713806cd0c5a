//! The exchange with one Claude Code process: frames come in, and signals and frames go out.

mod frames;

use std::mem;

use serde_json::Value;

use super::calls::Calls;
use super::meter::Meter;
use super::tasks::Tasks;
use super::tools::Tools;
use super::turn::{Stop, Turn};
use super::wire::{self, Request};
use crate::agent::attempt::{INTERRUPTED, Outcome};
use crate::agent::control::Message;
use crate::agent::driver::{Abilities, Signal, Support};
use crate::agent::relay::Relay;

pub const ABILITIES: Abilities = Abilities {
    tokens: Support::Yes,
    cost: Support::Yes,
    each_call: Support::Yes,
    steering: Support::Yes,
};

const CUT_CALLS: &str = "the cost and output of Claude Code's model calls that were cut short";
const UNANSWERED_CALLS: &str = "model calls that were cut short before Claude Code had any answer";

#[derive(Default)]
pub struct Protocol {
    /// The conversation, once Claude Code has opened it.
    pub id: Option<String>,
    /// Frames to send.
    pub outbox: Vec<Value>,
    unanswered: Vec<Request>,
    /// Claude Code has called a hook of ours, which it never does under `--bare`.
    calls_hooks: bool,
    /// Claude Code is at work on a prompt, or waits for a subagent's report.
    busy: bool,
    tasks: Tasks,
    /// Frames that wait for the next turn.
    held: Vec<Value>,
    turn: Option<Turn>,
    tools: Tools,
    calls: Calls,
    meter: Meter,
    /// More was spent since the totals were last asked for.
    totals_are_stale: bool,
}

impl Protocol {
    pub fn new(is_resumed: bool) -> Self {
        let meter = if is_resumed { Meter::default() } else { Meter::from_zero() };
        let mut protocol = Self { meter, ..Self::default() };
        protocol.ask(Request::Initialize);
        protocol.ask(Request::Usage);
        protocol
    }

    pub fn has_tasks(&self) -> bool {
        !self.tasks.is_empty()
    }

    pub fn begin(
        &mut self,
        uuid: String,
        prompt: &str,
        cost_limit: Option<u64>,
        relay: &mut Relay,
    ) {
        relay.begin(self.id.as_deref().unwrap_or_default());
        self.outbox.push(wire::prompt(&uuid, prompt));
        self.turn = Some(Turn { queued_prompt: Some(uuid), cost_limit, ..Turn::default() });
        self.busy = true;
        self.meter.begin_turn();
        for frame in mem::take(&mut self.held) {
            self.read(&frame, relay);
        }
    }

    pub fn steer(&mut self, uuid: String, message: &Message) {
        if let Some(turn) = &mut self.turn {
            self.outbox.push(wire::message(&uuid, &message.text));
            turn.queued_messages.insert(uuid, message.id);
        }
    }

    /// Cuts the turn short, with `reason` as its outcome.
    pub fn stop(&mut self, reason: Outcome) {
        if let Some(turn) = self.turn.as_mut().filter(|turn| turn.stop.is_none()) {
            let drops_work = self.tasks.has_subagents() || turn.has_queued();
            turn.stop = Some(Stop { reason, drops_work });
            // An unanswered interruption went out before this turn's prompt, and does not stop it.
            self.unanswered.retain(|&request| request != Request::Interrupt);
            self.ask(Request::Interrupt);
        }
    }

    pub fn is_stopping(&self) -> bool {
        self.turn.as_ref().is_some_and(|turn| turn.stop.is_some())
    }

    /// Whether nothing that calls a model runs or is about to.
    pub fn is_at_rest(&self) -> bool {
        let has_queued = self.turn.as_ref().is_some_and(Turn::has_queued);
        !self.busy && !self.tasks.has_subagents() && !has_queued
    }

    pub fn is_over(&self) -> bool {
        // No result covers what a subagent had spent when it was ended.
        self.is_at_rest() && (!self.is_stopping() || self.unanswered.is_empty())
    }

    /// Ends the turn, and says how it ended if Claude Code did.
    pub fn finish(&mut self, relay: &Relay) -> Option<Outcome> {
        if self.is_over() {
            self.meter.square_accounts();
            self.calls = Calls::default();
        }
        if self.meter.has_unpriced_calls() {
            relay.signal(Signal::Uncounted(CUT_CALLS.into()));
        }
        let turn = self.turn.take()?;
        if turn.stop.is_some() && turn.awaits_model {
            relay.signal(Signal::Uncounted(UNANSWERED_CALLS.into()));
        }
        turn.into_outcome()
    }

    fn watch_cost(&mut self) {
        let limit = self.turn.as_ref().and_then(|turn| turn.cost_limit);
        let is_due = self.is_stopping() || self.meter.totals_are_due(limit);
        if self.totals_are_stale && is_due && self.meter.states_totals {
            self.totals_are_stale = !self.ask(Request::Usage);
        }
        if limit.is_some_and(|limit| self.meter.turn_cost() >= limit.max(1)) {
            self.stop(INTERRUPTED);
        }
    }

    /// Whether the turn's own prompt has been taken up, and the turn is to go on.
    pub fn is_working(&self) -> bool {
        !self.is_stopping() && self.turn.as_ref().is_some_and(|turn| turn.queued_prompt.is_none())
    }

    /// Sends `request` unless one like it is unanswered, and says whether it did.
    fn ask(&mut self, request: Request) -> bool {
        let is_new = !self.unanswered.contains(&request);
        if is_new {
            self.unanswered.push(request);
            self.outbox.push(request.frame());
        }
        is_new
    }
}
