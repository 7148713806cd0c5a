//! Finds model calls and their tokens in Claude Code's frames.

use std::collections::HashMap;

use goal_core::Tokens;
use serde::Deserialize;
use serde_json::Value;

use crate::agent::json::Lenient;
use crate::agent::relay::{Relay, shortfall};

/// The `usage` of a message, as the provider sent it. One without a cache omits those counts.
#[derive(Deserialize)]
pub struct MessageUsage<Input = u64> {
    input_tokens: Input,
    cache_creation_input_tokens: Option<u64>,
    cache_read_input_tokens: Option<u64>,
    output_tokens: u64,
}

/// The `usage` at the end of a stream, which need not repeat the input.
type ClosingUsage = MessageUsage<Option<u64>>;

impl<Input: Into<Option<u64>>> MessageUsage<Input> {
    pub fn tokens(self) -> Tokens {
        let uncached = self.input_tokens.into().unwrap_or(0);
        let input = uncached.saturating_add(self.cache_creation_input_tokens.unwrap_or(0));
        Tokens::new(input, self.cache_read_input_tokens.unwrap_or(0), self.output_tokens)
    }
}

/// What one frame adds.
#[derive(Clone, Copy, Default)]
pub struct Seen {
    pub is_new_call: bool,
    pub tokens: Tokens,
}

#[derive(Default)]
pub struct Calls {
    /// What each call has shown so far, by the id of its message.
    shown: HashMap<String, Tokens>,
    /// The call that is being streamed, by the subagent that it belongs to.
    streaming: HashMap<String, String>,
}

impl Calls {
    pub fn stream_event(&mut self, frame: &Value, relay: &Relay) -> Seen {
        let event = &frame["event"];
        let stream = frame["parent_tool_use_id"].text();
        match event["type"].text() {
            "message_start" => {
                let id = event["message"]["id"].text();
                let usage = relay.read_usage::<MessageUsage>(&event["message"]["usage"]);
                self.streaming.insert(stream.to_owned(), id.to_owned());
                self.shown.remove(id);
                Seen { is_new_call: true, tokens: self.grow(id, usage.map(MessageUsage::tokens)) }
            }
            "message_delta" => {
                let id = self.streaming.get(stream).cloned().unwrap_or_default();
                let usage = relay.read_usage::<ClosingUsage>(&event["usage"]);
                Seen { is_new_call: false, tokens: self.grow(&id, usage.map(ClosingUsage::tokens)) }
            }
            _ => Seen::default(),
        }
    }

    /// Reads a block of a reply, which is all that shows of a subagent's call. Its output count is
    /// the one from the call's start.
    pub fn reply(&mut self, message: &Value, relay: &Relay) -> Seen {
        let id = message["id"].text();
        let is_new_call = !self.shown.contains_key(id);
        let usage = relay.read_usage::<MessageUsage>(&message["usage"]);
        Seen { is_new_call, tokens: self.grow(id, usage.map(MessageUsage::tokens)) }
    }

    /// What `stated` adds to the call `id`. It holds the call's totals, and may leave out the input.
    fn grow(&mut self, id: &str, stated: Option<Tokens>) -> Tokens {
        let shown = self.shown.entry(id.to_owned()).or_default();
        let Some(stated) = stated else { return Tokens::default() };
        let total = if stated.total() > stated.output() {
            stated
        } else {
            Tokens::new(shown.input(), shown.cached_input(), stated.output())
        };
        let more = shortfall(total, *shown);
        *shown = *shown + more;
        more
    }
}
