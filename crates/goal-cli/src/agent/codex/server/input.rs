//! The words that a turn has yet to get into the main thread: its prompt, and later messages.

use serde_json::{Value, json};

use crate::agent::control::Message;
use crate::agent::json::Lenient;

const REMINDER: &str = "Please act on the message above.";

#[derive(Default)]
pub struct Input {
    pending: Vec<Text>,
    /// The thread took a message in, and the model has done nothing since.
    unanswered: bool,
}

struct Text {
    /// Only a [`Message`] has one.
    id: Option<u64>,
    text: String,
    sent: Option<Way>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Way {
    Start,
    Steer,
}

impl Input {
    pub fn add_prompt(&mut self, text: &str) {
        self.pending.push(Text { id: None, text: text.into(), sent: None });
    }

    pub fn add_message(&mut self, Message { id, text }: Message) {
        self.pending.push(Text { id: Some(id), text, sent: None });
    }

    pub fn is_done(&self) -> bool {
        self.pending.is_empty() && !self.unanswered
    }

    /// The input for a request: all that has not been sent.
    pub fn send(&mut self, way: Way) -> Vec<Value> {
        let unsent = self.pending.iter_mut().filter(|text| text.sent.is_none());
        let input = unsent.map(|Text { text, sent, .. }| {
            *sent = Some(way);
            json!({"type": "text", "text": text})
        });
        input.collect()
    }

    /// The thread has taken in a user's message with this `content`. Gives the messages in it.
    pub fn echoed(&mut self, content: &Value) -> Vec<u64> {
        let ids = content.items().iter().filter_map(|part| {
            let is_part =
                |Text { text, sent, .. }: &Text| sent.is_some() && text == part["text"].text();
            let taken = self.pending.remove(self.pending.iter().position(is_part)?);
            self.unanswered |= taken.sent == Some(Way::Steer);
            taken.id
        });
        ids.collect()
    }

    pub fn answered(&mut self) {
        self.unanswered = false;
    }

    /// The thread's turn is over, and every request has its answer. What came too late for that turn
    /// goes into another. What started it and was not taken in, a hook of the user's has turned away.
    pub fn thread_is_idle(&mut self) {
        self.pending.retain(|text| text.sent != Some(Way::Start));
        self.pending.iter_mut().for_each(|text| text.sent = None);
        if std::mem::take(&mut self.unanswered) && self.pending.is_empty() {
            self.add_prompt(REMINDER);
        }
    }
}
