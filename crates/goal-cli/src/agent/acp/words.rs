//! The agent's own words in one turn: shown line by line, and its last message kept.

use crate::agent::relay::Relay;
use crate::process::Clipped;

/// The most that is kept of one message, in bytes.
pub const MESSAGE_LIMIT: usize = 512 << 10;
/// A longer line is shown before it ends.
const LINE_LIMIT: usize = 2_000;

#[derive(Default)]
pub struct Words {
    /// The last message, and the id that the agent gave it.
    message: Option<(Clipped, String)>,
    /// The next text begins another message.
    message_ended: bool,
    /// The part of the current line that has not been shown.
    line: String,
}

impl Words {
    pub fn hear(&mut self, text: &str, id: &str, relay: &Relay) {
        if text.is_empty() {
            return;
        }
        if self.message.as_ref().is_some_and(|(_, current)| current != id) {
            self.end_message(relay);
        }
        if std::mem::take(&mut self.message_ended) {
            self.message = None;
        }
        let new = || (Clipped::new(MESSAGE_LIMIT), id.to_owned());
        self.message.get_or_insert_with(new).0.push(text.as_bytes());
        self.line.push_str(text);
        let overlong = (self.line.len() > LINE_LIMIT).then_some(self.line.len());
        if let Some(end) = self.line.rfind('\n').map(|at| at + 1).or(overlong) {
            relay.said(self.line.drain(..end).as_str());
        }
    }

    pub fn end_message(&mut self, relay: &Relay) {
        relay.said(&std::mem::take(&mut self.line));
        self.message_ended = true;
    }

    pub fn last_message(&self) -> String {
        self.message.as_ref().map(|(text, _)| text.text()).unwrap_or_default()
    }
}
