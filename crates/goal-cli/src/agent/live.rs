//! Keeps one process running for a conversation, from turn to turn.

use super::attempt::{Attempt, CANCELLED, Outcome, Transport};
use super::driver::{Ending, Variables};
use super::relay::Relay;
use super::role::Role;
use super::setup::Setup;
use crate::process::Cancel;

/// How to start one agent.
pub trait Vendor: Send {
    type Session: Session;

    /// Starts the agent with `attempt.turn.session_env`, and opens or restores the conversation.
    fn open(
        &self,
        setup: &Setup,
        attempt: &Attempt,
        relay: &mut Relay,
    ) -> Result<Self::Session, Outcome>;
}

/// One process and the one conversation that it serves. Dropping it ends all that it started.
pub trait Session: Send {
    /// Whether it still runs, and holds the conversation that `attempt` goes on with.
    fn can_serve(&self, attempt: &Attempt) -> bool;

    /// Runs one turn, as [`Driver::run_turn`](super::driver::Driver::run_turn) describes.
    fn prompt(&mut self, attempt: &Attempt, relay: &mut Relay) -> Outcome;

    /// See [`Driver::watch_between_turns`](super::driver::Driver::watch_between_turns).
    fn watch_between_turns(&mut self, relay: &mut Relay, over: &Cancel);

    /// See [`Driver::settle`](super::driver::Driver::settle).
    fn settle(&mut self, _relay: &mut Relay) {}

    /// Has the agent exit by itself, so that it saves its conversation.
    fn retire(self);
}

pub struct Live<V: Vendor> {
    vendor: V,
    setup: Setup,
    /// The process that served the last turn, with the variables that it was given.
    idle: Option<(V::Session, Variables)>,
}

impl<V: Vendor> Live<V> {
    pub fn new(vendor: V, setup: Setup) -> Self {
        Self { vendor, setup, idle: None }
    }
}

impl<V: Vendor> Transport for Live<V> {
    fn attempt(&mut self, attempt: &Attempt, relay: &mut Relay) -> Outcome {
        let env = &attempt.turn.session_env;
        let unfit =
            |(session, given): &mut (V::Session, _)| given != env || !session.can_serve(attempt);
        if let Some((mut session, _)) = self.idle.take_if(unfit) {
            session.settle(relay);
            session.retire();
        }
        let idle = self.idle.take().map(|(session, _)| session);
        let mut session =
            match idle.map_or_else(|| self.vendor.open(&self.setup, attempt, relay), Ok) {
                Ok(session) => session,
                Err(outcome) => return outcome,
            };
        let outcome = session.prompt(attempt, relay);
        let outcome = if attempt.control.cancel.is_cancelled() { CANCELLED } else { outcome };
        let goes_on = matches!(
            outcome,
            Outcome::Ended(
                Ending::Finished { .. } | Ending::Interrupted | Ending::PassingFault { .. }
            )
        );
        if goes_on && self.setup.role != Role::ReadOnly {
            self.idle = Some((session, env.clone()));
        } else {
            session.settle(relay);
        }
        outcome
    }

    fn watch_between_turns(&mut self, relay: &mut Relay, over: &Cancel) {
        if let Some((session, _)) = &mut self.idle {
            session.watch_between_turns(relay, over);
        }
    }

    fn settle(&mut self, relay: &mut Relay) {
        if let Some((session, _)) = &mut self.idle {
            session.settle(relay);
        }
    }
}
