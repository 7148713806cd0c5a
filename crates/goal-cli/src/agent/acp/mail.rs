//! Follows the messages for a running turn until the conversation holds them.
//!
//! One that never gets that far is dropped here, and the engine gives it the next turn.

use serde_json::{Value, json};

use super::peer::{Peer, text_blocks};
use crate::agent::control::Message;
use crate::agent::driver::Signal;
use crate::agent::relay::Relay;

/// The request of the protocol's steering extension.
pub const STEER: &str = "_session/steering";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Place {
    Waiting,
    /// In the steering request with this id.
    Offered(u64),
    /// The agent had no turn to put it in.
    Declined,
    /// The agent has it, but would lose it if the turn ended now.
    Accepted,
    /// In a prompt of its own, to which the agent has not yet reacted.
    Prompted,
}

#[derive(Default)]
pub struct Mail(Vec<(Place, Message)>);

impl Mail {
    pub fn add(&mut self, messages: Vec<Message>) {
        self.0.extend(messages.into_iter().map(|message| (Place::Waiting, message)));
    }

    /// Moves the messages that are at `from`, and returns their texts.
    pub fn advance(&mut self, from: Place, to: Place) -> Vec<String> {
        let moving = self.0.iter_mut().filter(|(place, _)| *place == from);
        let texts = moving.map(|(place, message)| {
            *place = to;
            message.text.clone()
        });
        texts.collect()
    }

    /// The conversation now holds the messages that are at `place`.
    pub fn deliver(&mut self, place: Place, relay: &Relay) {
        for (_, message) in self.0.extract_if(.., |(at, _)| *at == place) {
            relay.signal(Signal::Delivered(message.id));
        }
    }

    /// Sends a steering request for each message that waits.
    pub fn offer(&mut self, peer: &mut Peer) {
        for (place, message) in self.0.iter_mut().filter(|(place, _)| *place == Place::Waiting) {
            // Otherwise an idle agent starts a turn whose end no response marks.
            let meta = json!({"steering": {"idleBehavior": "promptRequired"}});
            let params = json!({"prompt": text_blocks(&message.text), "_meta": meta});
            *place = Place::Offered(peer.request(STEER, params));
        }
    }

    /// Reads the response to the steering request `id`.
    pub fn read_response(&mut self, id: u64, response: &Value) {
        let place = match response["result"]["outcome"].as_str() {
            Some("injected") => Place::Accepted,
            Some("promptRequired") => Place::Declined,
            _ => return,
        };
        self.advance(Place::Offered(id), place);
    }
}
