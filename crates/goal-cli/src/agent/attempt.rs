//! One prompt, put to one conversation, and what comes of it.

use std::io;

use super::control::Control;
use super::driver::{Ending, TurnInput};
use super::relay::Relay;
use crate::process::Cancel;

pub struct Attempt<'a> {
    pub prompt: &'a str,
    /// The id of the conversation to go on with.
    pub resume: Option<&'a str>,
    pub turn: &'a TurnInput,
    pub control: &'a Control,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Outcome {
    Ended(Ending),
    /// The conversation could not be restored, or the model will not go on with it.
    Lost(String),
    /// The conversation no longer fits the model's context.
    Overflowed(String),
}

pub const CANCELLED: Outcome = Outcome::Ended(Ending::Cancelled);
pub const INTERRUPTED: Outcome = Outcome::Ended(Ending::Interrupted);

impl Outcome {
    pub fn finished(closing: impl Into<String>) -> Self {
        Self::Ended(Ending::Finished { closing: closing.into() })
    }

    pub fn failed(message: impl Into<String>) -> Self {
        Self::Ended(Ending::Failed { message: message.into() })
    }
}

/// The outcome that `control` asks for, as an error.
pub fn heed(control: &Control) -> Result<(), Outcome> {
    match (control.cancel.is_cancelled(), control.interrupt.is_cancelled()) {
        (true, _) => Err(CANCELLED),
        (_, true) => Err(INTERRUPTED),
        _ => Ok(()),
    }
}

impl From<io::Error> for Outcome {
    fn from(error: io::Error) -> Self {
        Self::failed(format!("the agent could not start: {error}"))
    }
}

/// Carries prompts to an agent that keeps conversations: in one process, or in one for each.
pub trait Transport: Send {
    fn attempt(&mut self, attempt: &Attempt, relay: &mut Relay) -> Outcome;

    /// See [`Driver::watch_between_turns`](super::driver::Driver::watch_between_turns).
    fn watch_between_turns(&mut self, _relay: &mut Relay, _over: &Cancel) {}

    /// See [`Driver::settle`](super::driver::Driver::settle).
    fn settle(&mut self, _relay: &mut Relay) {}
}
