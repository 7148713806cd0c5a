//! Keeps one conversation going across turns and processes, and replaces it when it is beyond use.

use super::attempt::{Attempt, CANCELLED, Outcome, Transport};
use super::bookmark::Bookmark;
use super::control::Control;
use super::driver::{Abilities, Conversation, Driver, Ending, Knows, Observer, Signal, TurnInput};
use super::relay::Relay;
use super::role::Role;
use crate::error::OrLog;
use crate::process::Cancel;

pub struct Continuing {
    abilities: Abilities,
    role: Role,
    agent: Box<dyn Transport>,
    /// As the last turn left it.
    bookmark: Bookmark,
}

impl Continuing {
    pub fn new(abilities: Abilities, role: Role, agent: Box<dyn Transport>) -> Self {
        Self { abilities, role, agent, bookmark: Bookmark::default() }
    }

    /// The bookmark to go on from, or why there is none.
    fn usable(&self, conversation: &Conversation) -> Result<Bookmark, &'static str> {
        match serde_json::from_str::<Bookmark>(&conversation.0).or_log("read a bookmark") {
            // Some agents store their mode with the conversation, and offer no way back to the
            // configured one.
            Some(saved) if saved.widening > self.role.widening() => Err("it had wider permissions"),
            Some(saved) => Ok(saved),
            None => Err("its record is unreadable"),
        }
    }

    /// `saved` is the bookmark of the conversation that `attempt` goes on with.
    fn attempt(&mut self, attempt: &Attempt, saved: Bookmark, observer: &dyn Observer) -> Outcome {
        let mut relay = Relay::new(observer, self.role, saved);
        let is_cancelled = attempt.control.cancel.is_cancelled();
        let outcome =
            if is_cancelled { CANCELLED } else { self.agent.attempt(attempt, &mut relay) };
        self.bookmark = relay.into_bookmark();
        outcome
    }

    /// The turn's messages went to the conversation that is lost, and its prompt is older than they.
    fn start_over(
        &mut self,
        turn: &TurnInput,
        observer: &dyn Observer,
        control: &Control,
    ) -> Ending {
        let messages = control.take_all_messages();
        let texts = messages.iter().map(|message| message.text.as_str());
        let prompt = texts.fold((turn.prompt)(Knows::Nothing), |all, text| all + "\n\n" + text);
        let attempt = Attempt { prompt: &prompt, resume: None, turn, control };
        match self.attempt(&attempt, Bookmark::default(), observer) {
            Outcome::Ended(ending) => {
                if !self.bookmark.id.is_empty() {
                    messages.iter().for_each(|it| observer.signal(Signal::Delivered(it.id)));
                }
                ending
            }
            Outcome::Lost(why) | Outcome::Overflowed(why) => {
                Ending::Failed { message: format!("a new conversation did not help: {why}") }
            }
        }
    }

    fn between_turns(
        &mut self,
        observer: &dyn Observer,
        read: impl FnOnce(&mut dyn Transport, &mut Relay),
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
        let explain = |why: &str| {
            let why = why.lines().next().unwrap_or_default();
            let notice = format!("Starting a new conversation, as the last cannot go on: {why}");
            observer.signal(Signal::Notice(notice));
        };
        let saved = turn.conversation.as_ref();
        let saved = saved.and_then(|saved| self.usable(saved).map_err(explain).ok());
        let id = saved.as_ref().map(|saved| saved.id.clone());
        let prompt =
            &(turn.prompt)(if id.is_some() { Knows::EarlierTurns } else { Knows::Nothing });
        let attempt = Attempt { prompt, resume: id.as_deref(), turn, control };
        match self.attempt(&attempt, saved.unwrap_or_default(), observer) {
            Outcome::Ended(ending) => ending,
            Outcome::Lost(why) | Outcome::Overflowed(why) => {
                explain(&why);
                self.start_over(turn, observer, control)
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

#[cfg(test)]
mod tests {
    use goal_settings::Permissions;

    use super::*;
    use crate::agent::control::Message;
    use crate::agent::replay::Recorder;

    /// Overflows once it has taken a message, and otherwise repeats its prompt.
    struct Small;

    impl Transport for Small {
        fn attempt(&mut self, attempt: &Attempt, relay: &mut Relay) -> Outcome {
            relay.begin("id");
            match attempt.control.take_messages()[..] {
                [] => Outcome::finished(attempt.prompt),
                _ => Outcome::Overflowed("it is full".into()),
            }
        }
    }

    #[test]
    fn a_conversation_that_replaces_another_within_a_turn_gets_the_turn_s_messages() {
        let (control, recorder) = (Control::default(), Recorder::default());
        control.send(Message { id: 4, text: "leave the database alone".into() });
        let turn = TurnInput::saying("", "go");
        let role = Role::Worker(Permissions::All);
        let mut driver = Continuing::new(Abilities::UNKNOWN, role, Box::new(Small));
        let closing = "go\n\nleave the database alone".into();
        assert_eq!(driver.run_turn(&turn, &recorder, &control), Ending::Finished { closing });
        assert_eq!(recorder.signals().last(), Some(&Signal::Delivered(4)));
    }
}
