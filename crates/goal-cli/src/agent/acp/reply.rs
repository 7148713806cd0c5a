//! Reads errors and token counts, on which agents differ most.

use goal_core::Tokens;
use serde::Deserialize;
use serde_json::Value;

use super::dialect::Next;
use super::words::Words;
use crate::agent::attempt::Outcome;
use crate::agent::claude;
use crate::agent::json::Lenient;
use crate::agent::relay::Relay;

pub const AUTHENTICATION_REQUIRED: i64 = -32000;

/// Sorts a JSON-RPC error.
pub fn failure(error: &Value) -> Outcome {
    let status = match error["code"].as_i64() {
        Some(AUTHENTICATION_REQUIRED) => Some(401),
        // Gemini and Qwen put the HTTP status here.
        Some(status @ 400..600) => Some(status.unsigned_abs()),
        _ => error["data"]["statusCode"].as_u64().or(error["data"]["status"].as_u64()),
    };
    claude::error(error["data"]["errorKind"].text(), status, message(error), None)
}

/// The most telling text in a JSON-RPC error.
pub fn message(error: &Value) -> String {
    let data = &error["data"];
    let texts = [&data["details"], &data["message"], data, &error["message"]];
    let text = texts.into_iter().find_map(Value::as_str).unwrap_or("the agent gave no reason");
    // Gemini passes on the provider's whole response.
    let response: Value = serde_json::from_str(text).unwrap_or_default();
    let text = response["error"]["message"].as_str().unwrap_or(text);
    text.trim_start_matches("Internal error: ").to_owned()
}

/// Reads a piece of a message as Qwen Code marks it, and hands `charge` the call that it reports.
pub fn read_chunk(
    update: &Value,
    words: &mut Words,
    relay: &mut Relay,
    charge: impl FnOnce(Tokens, &mut Relay),
) -> Next {
    let meta = &update["_meta"];
    let is_subagent_s = meta["parentToolCallId"].is_string();
    if meta.get("qwenTranscript").is_some() {
        return Next::Nobody;
    }
    if !meta["usage"].is_object() {
        return if is_subagent_s { Next::Nobody } else { Next::Client };
    }
    if !is_subagent_s {
        words.hear(update["content"]["text"].text(), update["messageId"].text(), relay);
        words.end_message(relay);
    }
    if let Some(usage) = relay.read_usage::<Usage>(&meta["usage"]) {
        charge(usage.tokens(), relay);
    }
    Next::Nobody
}

/// The usage in the response to a prompt. The protocol lets an agent leave it out.
pub fn usage(response: &Value, relay: &Relay) -> Option<Usage> {
    relay.read_usage::<Option<Usage>>(&response["result"]["usage"])?
}

#[derive(Clone, Copy, Deserialize)]
#[serde(untagged, expecting = "inputTokens and outputTokens, or totalTokens")]
pub enum Usage {
    ByKind(Kinds),
    Bare {
        #[serde(rename = "totalTokens")]
        total: u64,
    },
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Kinds {
    input_tokens: u64,
    output_tokens: u64,
    cached_read_tokens: Option<u64>,
    cached_write_tokens: Option<u64>,
    thought_tokens: Option<u64>,
    total_tokens: Option<u64>,
}

impl Usage {
    pub fn tokens(self) -> Tokens {
        match self {
            Self::ByKind(kinds) => kinds.tokens(),
            Self::Bare { total } => Tokens::from_total(total),
        }
    }

    /// The thoughts that the total has no room for, and that [`Self::tokens`] therefore leaves out.
    pub fn thoughts_beyond_total(self) -> u64 {
        match self {
            Self::ByKind(kinds) if kinds.output_tokens == kinds.tokens().output() => {
                kinds.thought_tokens.unwrap_or(0)
            }
            _ => 0,
        }
    }
}

impl Kinds {
    /// Agents differ in whether the input includes cached tokens, and the output thoughts. The total
    /// tells which.
    fn tokens(self) -> Tokens {
        let Self { input_tokens: input, output_tokens: output, .. } = self;
        let read = self.cached_read_tokens.unwrap_or(0);
        let written = self.cached_write_tokens.unwrap_or(0);
        let cache_apart = |output| Tokens::new(input.saturating_add(written), read, output);
        let cache_within = |output| Tokens::new(input.saturating_sub(read), read, output);
        // After an overflow Codex's adapter gives the size of the context as a total of nothing.
        let is_empty = input == 0 && output == 0;
        let Some(total) = self.total_tokens.filter(|&total| total > 0 && !is_empty) else {
            return cache_apart(output);
        };
        let mut readings = [output, output.saturating_add(self.thought_tokens.unwrap_or(0))]
            .into_iter()
            .flat_map(|output| [cache_within(output), cache_apart(output)]);
        readings.find(|tokens| tokens.total() == total).unwrap_or(Tokens::from_total(total))
    }
}

/// What a `usage_update` says of the context. Some agents give their last call's tokens as `used`.
#[derive(Deserialize)]
pub struct ContextUsage {
    pub used: u64,
    pub size: Option<u64>,
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn tokens(usage: &Value) -> Tokens {
        Usage::deserialize(usage).unwrap().tokens()
    }

    #[test]
    fn every_convention_counts_each_token_once() {
        for (input, output, thoughts) in
            [(1000, 50, 20), (600, 50, 20), (1000, 30, 20), (600, 30, 20)]
        {
            let usage = json!({"inputTokens": input, "outputTokens": output, "totalTokens": 1050,
                "cachedReadTokens": 400, "thoughtTokens": thoughts});
            assert_eq!(tokens(&usage), Tokens::new(600, 400, 50), "{usage}");
        }
        assert_eq!(tokens(&json!({"inputTokens": 1, "totalTokens": 9})), Tokens::from_total(9));
        assert_eq!(tokens(&json!({"inputTokens": 4, "outputTokens": 2})), Tokens::new(4, 0, 2));
    }
}
