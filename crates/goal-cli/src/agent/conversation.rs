//! Keeps one conversation going across turns and processes, and replaces it when it is beyond use.

use std::io;

use goal_core::Tokens;
use serde::{Deserialize, Serialize};

use super::driver::{Conversation, Driver, Ending, Observer, Reports, Signal, TurnInput};
use super::relay::Relay;
use super::role::{Role, Widening};
use crate::process::Cancel;

/// What a [`Conversation`] holds. Journals keep it, so a new field needs a default.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Bookmark {
    pub id: String,
    /// What it last ran with.
    pub widening: Widening,
    /// Charged so far, for agents that report running totals.
    pub tokens: Tokens,
    pub cost_micros: u64,
}

impl From<&Bookmark> for Conversation {
    fn from(bookmark: &Bookmark) -> Self {
        Self(serde_json::json!(bookmark).to_string())
    }
}

/// One prompt, put to one conversation.
pub struct Attempt<'a> {
    pub prompt: &'a str,
    /// The id of the conversation to go on with.
    pub resume: Option<&'a str>,
    pub turn: &'a TurnInput,
    pub cancel: &'a Cancel,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Outcome {
    Ended(Ending),
    /// The conversation could not be restored, for this reason.
    Lost(String),
    /// The conversation no longer fits the model's context.
    Overflowed(String),
}

impl Outcome {
    pub fn finished(closing: impl Into<String>) -> Self {
        Self::Ended(Ending::Finished { closing: closing.into() })
    }

    pub fn failed(message: impl Into<String>) -> Self {
        Self::Ended(Ending::Failed { message: message.into() })
    }
}

impl From<io::Error> for Outcome {
    fn from(error: io::Error) -> Self {
        Self::failed(format!("the agent could not start: {error}"))
    }
}

pub trait Agent: Send {
    fn attempt(&mut self, attempt: &Attempt, relay: &mut Relay) -> Outcome;
}

pub struct Continuing {
    reports: Reports,
    role: Role,
    agent: Box<dyn Agent>,
}

impl Continuing {
    pub fn new(reports: Reports, role: Role, agent: Box<dyn Agent>) -> Self {
        Self { reports, role, agent }
    }

    /// The bookmark to go on from, or why there is none.
    fn usable(&self, conversation: &Conversation) -> Result<Bookmark, &'static str> {
        match serde_json::from_str::<Bookmark>(&conversation.0) {
            // Some agents store their mode with the conversation, and offer no way back to the
            // configured one.
            Ok(saved) if saved.widening > self.role.widening() => Err("it had wider permissions"),
            Ok(saved) => Ok(saved),
            Err(_) => Err("its record is unreadable"),
        }
    }

    fn attempt(
        &mut self,
        saved: Option<Bookmark>,
        turn: &TurnInput,
        observer: &dyn Observer,
        cancel: &Cancel,
    ) -> Outcome {
        if cancel.is_cancelled() {
            return Outcome::Ended(Ending::Cancelled);
        }
        let id = saved.as_ref().map(|saved| saved.id.clone());
        let prompt = if id.is_some() { &turn.prompt } else { &turn.fresh_prompt };
        let bookmark = saved.unwrap_or_default();
        let attempt = Attempt { prompt, resume: id.as_deref(), turn, cancel };
        self.agent.attempt(&attempt, &mut Relay::new(observer, self.role, bookmark))
    }
}

impl Driver for Continuing {
    fn reports(&self) -> Reports {
        self.reports
    }

    fn run_turn(&mut self, turn: &TurnInput, observer: &dyn Observer, cancel: &Cancel) -> Ending {
        let start_over = |why: &str| {
            let why = why.lines().next().unwrap_or_default();
            let notice = format!("Starting a new conversation, as the last cannot go on: {why}");
            observer.signal(Signal::Notice(notice));
        };
        let saved = turn.conversation.as_ref();
        let saved = saved.and_then(|saved| self.usable(saved).map_err(start_over).ok());
        match self.attempt(saved, turn, observer, cancel) {
            Outcome::Ended(ending) => return ending,
            Outcome::Lost(why) | Outcome::Overflowed(why) => start_over(&why),
        }
        match self.attempt(None, turn, observer, cancel) {
            Outcome::Ended(ending) => ending,
            Outcome::Lost(why) | Outcome::Overflowed(why) => {
                Ending::Failed { message: format!("a new conversation did not help: {why}") }
            }
        }
    }
}
