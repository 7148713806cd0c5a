//! Gets a turn's prompt and messages into the conversation, and knows which await an answer.

use std::collections::VecDeque;

use serde_json::{Value, json};

use crate::agent::control::Message;
use crate::agent::json::Lenient;

/// The key in a part's metadata by which its event is recognised. The model does not see it.
const MARK: &str = "goal";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Item {
    Prompt,
    Message(u64),
}

#[derive(Default)]
pub struct Inbox {
    unsent: VecDeque<(Item, String)>,
    /// Sent and not yet stored. One at a time keeps them in order.
    in_transit: Option<Item>,
    sent: u64,
    /// The last message that no model call has read, then the user messages that followed it. A
    /// call names only the latest that it reads.
    unread: Vec<String>,
}

impl Inbox {
    pub fn new(prompt: &str) -> Self {
        Self { unsent: [(Item::Prompt, prompt.to_owned())].into(), ..Self::default() }
    }

    pub fn queue(&mut self, Message { id, text }: Message) {
        self.unsent.push_back((Item::Message(id), text));
    }

    pub fn in_transit(&self) -> Option<Item> {
        self.in_transit
    }

    /// The part to send next, if it is time for one.
    pub fn next_part(&mut self) -> Option<Value> {
        if self.in_transit.is_some() {
            return None;
        }
        let (item, text) = self.unsent.pop_front()?;
        self.in_transit = Some(item);
        self.sent += 1;
        Some(json!({"type": "text", "text": text, "metadata": {MARK: self.sent}}))
    }

    /// What `part` shows to be stored.
    pub fn stored(&mut self, part: &Value) -> Option<Item> {
        if part["metadata"][MARK] == self.sent { self.in_transit.take() } else { None }
    }

    /// The message that `part` belongs to needs an answer.
    pub fn await_answer(&mut self, part: &Value) {
        self.unread = vec![part["messageID"].text().to_owned()];
    }

    pub fn user_wrote(&mut self, info: &Value) {
        // An old message is sent again with a summary of the changes that followed it.
        if !self.unread.is_empty() && info["summary"].is_null() {
            self.unread.push(info["id"].text().to_owned());
        }
    }

    /// Whether the call that `info` begins is the first to read the latest message.
    pub fn is_read_by(&mut self, info: &Value) -> bool {
        let is_read = self.unread.iter().any(|id| info["parentID"] == *id);
        if is_read {
            self.unread.clear();
        }
        is_read
    }

    /// The id of the message that no call has read, once.
    pub fn take_unread(&mut self) -> Option<String> {
        self.unread.drain(..).next()
    }
}
