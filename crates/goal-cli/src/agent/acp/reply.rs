//! Reads errors and token counts, on which agents differ most.

use goal_core::Tokens;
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
    charge(tokens(&meta["usage"]), relay);
    Next::Nobody
}

/// Agents differ in whether the input includes cached tokens, and the output thoughts. The total
/// tells which.
pub fn tokens(usage: &Value) -> Tokens {
    let [input, output, read, written, thoughts] =
        ["inputTokens", "outputTokens", "cachedReadTokens", "cachedWriteTokens", "thoughtTokens"]
            .map(|field| usage[field].count());
    let cache_apart = |output| Tokens::new(input.saturating_add(written), read, output);
    let cache_within = |output| Tokens::new(input.saturating_sub(read), read, output);
    // After an overflow Codex's adapter gives the size of the context as a total of nothing.
    let is_empty = usage["inputTokens"] == 0 && usage["outputTokens"] == 0;
    let Some(total) = usage["totalTokens"].as_u64().filter(|&total| total > 0 && !is_empty) else {
        return cache_apart(output);
    };
    let readings = [output, output.saturating_add(thoughts)]
        .into_iter()
        .flat_map(|output| [cache_within(output), cache_apart(output)]);
    readings.into_iter().find(|tokens| tokens.total() == total).unwrap_or(Tokens::from_total(total))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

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
