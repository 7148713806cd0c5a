//! Lenient reading of agents' frames: a field that is missing or of another type reads as empty.
//!
//! Tokens and cost are not read this way; see [`usage`](super::usage).

use goal_core::Timestamp;
use serde::de::DeserializeOwned;
use serde_json::Value;

/// Reads JSON that an agent wrote. JavaScript cuts text between the halves of a surrogate pair and
/// escapes what is left, which `serde_json` refuses; here such a half reads as U+FFFD.
pub fn parse<T: DeserializeOwned>(text: &str) -> serde_json::Result<T> {
    serde_json::from_str(text).or_else(|_| serde_json::from_str(&without_lone_surrogates(text)))
}

pub fn without_lone_surrogates(json: &str) -> String {
    let unit = |text: &str| u16::from_str_radix(text.strip_prefix("\\u")?.get(..4)?, 16).ok();
    let mut mended = String::with_capacity(json.len());
    let mut rest = json;
    while let Some(at) = rest.find('\\') {
        let (plain, escape) = rest.split_at(at);
        let (length, replacement) = match (unit(escape), escape.get(6..).and_then(unit)) {
            (Some(0xD800..=0xDBFF), Some(0xDC00..=0xDFFF)) => (12, None),
            (Some(0xD800..=0xDFFF), _) => (6, Some("\\ufffd")),
            _ => (escape.ceil_char_boundary(2), None),
        };
        mended.extend([plain, replacement.unwrap_or(&escape[..length])]);
        rest = &escape[length..];
    }
    mended + rest
}

pub trait Lenient {
    fn text(&self) -> &str;
    fn count(&self) -> u64;
    fn items(&self) -> &[Value];

    /// A string, or the text of a list of content blocks.
    fn prose(&self) -> String;
}

impl Lenient for Value {
    fn text(&self) -> &str {
        self.as_str().unwrap_or_default()
    }

    fn count(&self) -> u64 {
        self.as_u64().unwrap_or_default()
    }

    fn items(&self) -> &[Value] {
        self.as_array().map_or(&[], Vec::as_slice)
    }

    fn prose(&self) -> String {
        let blocks = self.items().iter().filter_map(|block| block["text"].as_str());
        self.as_str().into_iter().chain(blocks).collect::<Vec<_>>().join("\n")
    }
}

/// A moment that is given in seconds since 1970.
pub fn moment(seconds: &Value) -> Option<Timestamp> {
    Some(Timestamp::from_millis(seconds.as_u64()?.saturating_mul(1000)))
}

/// A tool's input as evidence shows it: the command line if there is one, else compact JSON.
pub fn tool_input(arguments: &Value) -> String {
    arguments["command"].as_str().map_or_else(|| arguments.to_string(), str::to_owned)
}

#[cfg(test)]
mod tests {
    #[test]
    fn half_a_surrogate_pair_reads_as_the_replacement_character() {
        for (json, text) in [
            (r#""cut \ud83d""#, "cut \u{fffd}"),
            (r#""\ude00\ud83d\ud83d\ude00 é\n""#, "\u{fffd}\u{fffd}😀 é\n"),
            (r#""\\ud83d \uD83D\u0041""#, "\\ud83d \u{fffd}A"),
        ] {
            assert_eq!(super::parse::<String>(json).unwrap(), text, "{json}");
        }
        for broken in [r#""\"#, r#""\é""#, r#""\ud8"#, r#""\ud83d\udé""#] {
            assert!(super::parse::<String>(broken).is_err(), "{broken}");
        }
    }
}
