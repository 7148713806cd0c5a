//! Lenient reading of agents' frames: a field that is missing or of another type reads as empty.

use serde_json::Value;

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

/// A tool's input as evidence shows it: the command line if there is one, else compact JSON.
pub fn tool_input(arguments: &Value) -> String {
    arguments["command"].as_str().map_or_else(|| arguments.to_string(), str::to_owned)
}
