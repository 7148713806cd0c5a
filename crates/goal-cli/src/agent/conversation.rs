//! Keeps one conversation going across turns and processes, and replaces it when it is beyond use.

use super::attempt::{Agent, Attempt, Outcome};
use super::bookmark::Bookmark;
use super::control::Control;
use super::driver::{Abilities, Conversation, Driver, Ending, Observer, Signal, TurnInput};
use super::relay::Relay;
use super::role::Role;
use crate::process::Cancel;

pub struct Continuing {
    abilities: Abilities,
    role: Role,
    agent: Box<dyn Agent>,
    /// As the last turn left it.
    bookmark: Bookmark,
}

impl Continuing {
    pub fn new(abilities: Abilities, role: Role, agent: Box<dyn Agent>) -> Self {
        Self { abilities, role, agent, bookmark: Bookmark::default() }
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
        control: &Control,
    ) -> Outcome {
        if control.cancel.is_cancelled() {
            return Outcome::Ended(Ending::Cancelled);
        }
        let id = saved.as_ref().map(|saved| saved.id.clone());
        let prompt = if id.is_some() { &turn.prompt } else { &turn.fresh_prompt };
        let attempt = Attempt { prompt, resume: id.as_deref(), turn, control };
        let mut relay = Relay::new(observer, self.role, saved.unwrap_or_default());
        let outcome = self.agent.attempt(&attempt, &mut relay);
        self.bookmark = relay.into_bookmark();
        outcome
    }

    fn between_turns(
        &mut self,
        observer: &dyn Observer,
        read: impl FnOnce(&mut dyn Agent, &mut Relay),
    ) {
        let id = self.bookmark.id.clone();
        let mut relay = Relay::new(observer, self.role, std::mem::take(&mut self.bookmark));
        relay.begin(&id);
        read(&mut *self.agent, &mut relay);
        self.bookmark = relay.into_bookmark();
    }
}

impl Driver for Continuing {
    fn abilities(&self) -> Abilities {
        self.abilities
    }

    fn run_turn(&mut self, turn: &TurnInput, observer: &dyn Observer, control: &Control) -> Ending {
        let start_over = |why: &str| {
            let why = why.lines().next().unwrap_or_default();
            let notice = format!("Starting a new conversation, as the last cannot go on: {why}");
            observer.signal(Signal::Notice(notice));
        };
        let saved = turn.conversation.as_ref();
        let saved = saved.and_then(|saved| self.usable(saved).map_err(start_over).ok());
        match self.attempt(saved, turn, observer, control) {
            Outcome::Ended(ending) => return ending,
            Outcome::Lost(why) | Outcome::Overflowed(why) => start_over(&why),
        }
        match self.attempt(None, turn, observer, control) {
            Outcome::Ended(ending) => ending,
            Outcome::Lost(why) | Outcome::Overflowed(why) => {
                Ending::Failed { message: format!("a new conversation did not help: {why}") }
            }
        }
    }

    fn watch_between_turns(&mut self, observer: &dyn Observer, over: &Cancel) {
        self.between_turns(observer, |agent, relay| agent.watch_between_turns(relay, over));
    }

    fn settle(&mut self, observer: &dyn Observer) {
        self.between_turns(observer, |agent, relay| agent.settle(relay));
    }
}
