//! What one product adds to the protocol, or does its own way.

use std::path::Path;
use std::time::Duration;

use goal_core::Tokens;
use serde_json::Value;

use super::mail::Mail;
use super::peer::Peer;
use super::subagents::Subagents;
use super::words::Words;
use crate::agent::attempt::Outcome;
use crate::agent::driver::Abilities;
use crate::agent::relay::{Relay, shortfall};
use crate::agent::role::Role;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Stage {
    /// No prompt was sent yet. Updates are replayed history.
    #[default]
    Opening,
    Turn,
    /// The agent was told to end its turn.
    Stopping,
    BetweenTurns,
}

/// How far a turn is from its end, nearest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Progress {
    Over,
    /// Only something that takes a moment is awaited, such as a response.
    Closing,
    Working,
}

/// What a dialect shares with the client.
#[derive(Default)]
pub struct Context {
    pub stage: Stage,
    pub peer: Peer,
    pub mail: Mail,
    pub words: Words,
    pub subagents: Subagents,
    /// What went wrong in this turn.
    pub fault: Option<Outcome>,
    /// The turn is to end at once, with that fault.
    pub gives_up: bool,
}

/// Who reads a notification, once the dialect has.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Next {
    Client,
    Nobody,
}

pub trait Dialect: Send {
    /// An announcement of the steering extension overrides what this says of steering.
    fn abilities(&self) -> Abilities;

    /// The `_meta` of the request that opens the session.
    fn session_options(&self, _role: Role) -> Option<Value> {
        None
    }

    /// Whether the session options leave a read-only conversation no means of changing things.
    fn confines(&self) -> bool {
        false
    }

    /// Whether a request that a rule of the user's has caused can be told from others: it comes even
    /// with full access, and offers no lasting approval.
    fn shows_ruled_requests(&self) -> bool {
        false
    }

    /// Whether its mode for full access would pass over rules that the user has for `workspace`.
    fn full_access_overrules(&self, _workspace: &Path) -> bool {
        false
    }

    /// The session is open. Requests made here are answered before the first prompt.
    fn open(&mut self, _context: &mut Context, _relay: &Relay) {}

    /// Reads a notification, and may correct it.
    fn read(&mut self, frame: &mut Value, context: &mut Context, relay: &mut Relay) -> Next;

    /// Answers a request other than one for permission, if it knows the method.
    fn answer(&mut self, _request: &Value, _context: &mut Context) -> Option<Value> {
        None
    }

    /// Reads the response to a request of its own.
    fn read_response(&mut self, _method: &str, _frame: &Value, _: &mut Context, _: &mut Relay) {}

    /// Reads the response to a prompt, and returns a fault that only it can tell.
    fn end_prompt(
        &mut self,
        response: &Value,
        context: &mut Context,
        relay: &mut Relay,
    ) -> Option<Outcome>;

    /// Whether a message counts as delivered once the agent accepts it. If not, the dialect reports
    /// the delivery itself.
    fn keeps_what_it_accepts(&self) -> bool {
        false
    }

    /// How often [`Self::poll`] is to be called, as things stand.
    fn poll_interval(&self, _context: &Context) -> Option<Duration> {
        None
    }

    /// Looks for what the agent does not send by itself.
    fn poll(&mut self, _context: &mut Context, _relay: &mut Relay) {}

    /// The progress of any work that goes on after the response to the prompt.
    fn progress(&self, _context: &Context) -> Progress {
        Progress::Over
    }

    /// Whether the agent is in a turn that it began itself, which a prompt would cut short.
    fn prompted_itself(&self) -> bool {
        false
    }

    /// Whether a model call is known to have failed, with no other work under way since.
    fn last_call_failed(&self) -> bool {
        false
    }

    /// Ends the work that a cancellation of the session leaves running.
    fn stop(&mut self, _context: &mut Context) {}

    fn end_turn(&mut self, _context: &mut Context, _relay: &mut Relay) {}

    /// Waits for the spend that the agent is slow to record, and reports it.
    fn settle(&mut self, _relay: &mut Relay) {}
}

/// Charges spend that several accounts report, each late or in part: the highest counts.
#[derive(Default)]
pub struct Charged(Tokens);

impl Charged {
    pub fn raise_to(&mut self, total: Tokens, relay: &mut Relay) {
        self.add(shortfall(total, self.0), relay);
    }

    pub fn add(&mut self, more: Tokens, relay: &mut Relay) {
        self.0 = self.0 + more;
        relay.charge(more, 0);
    }

    pub fn total(&self) -> Tokens {
        self.0
    }
}
