//! Finds model calls and their tokens in Claude Code's frames.

use std::collections::HashMap;

use goal_core::Tokens;
use serde_json::Value;

use crate::agent::json::Lenient;
use crate::agent::relay::shortfall;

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
    pub fn stream_event(&mut self, frame: &Value) -> Seen {
        let (event, stream) = (&frame["event"], frame["parent_tool_use_id"].text());
        match event["type"].text() {
            "message_start" => {
                let id = event["message"]["id"].text();
                let tokens = api_tokens(&event["message"]["usage"]);
                self.streaming.insert(stream.to_owned(), id.to_owned());
                self.shown.insert(id.to_owned(), tokens);
                Seen { is_new_call: true, tokens }
            }
            "message_delta" => {
                let id = self.streaming.get(stream).cloned().unwrap_or_default();
                Seen { is_new_call: false, tokens: self.grow(id, &event["usage"]) }
            }
            _ => Seen::default(),
        }
    }

    /// Reads a block of a reply, which is all that shows of a subagent's call. Its output count is
    /// the one from the call's start.
    pub fn reply(&mut self, message: &Value) -> Seen {
        let id = message["id"].text();
        let is_new_call = !self.shown.contains_key(id);
        Seen { is_new_call, tokens: self.grow(id.to_owned(), &message["usage"]) }
    }

    /// `usage` holds totals for the call, and may leave out the input.
    fn grow(&mut self, id: String, usage: &Value) -> Tokens {
        let (shown, stated) = (self.shown.entry(id).or_default(), api_tokens(usage));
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

pub fn api_tokens(usage: &Value) -> Tokens {
    let count = |field: &str| usage[field].count();
    let input = count("input_tokens").saturating_add(count("cache_creation_input_tokens"));
    Tokens::new(input, count("cache_read_input_tokens"), count("output_tokens"))
}
