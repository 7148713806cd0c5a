//! Qwen Code's transcripts.

use std::path::{Path, PathBuf};

use goal_core::Tokens;
use serde_json::Value;

use super::happening::{Calls, Happening};
use crate::agent::json::{Lenient, tool_input};

/// The folder of the subagents' transcripts.
pub fn subagent_folder(main: &Path) -> Option<PathBuf> {
    Some(main.parent()?.with_file_name("subagents").join(main.file_stem()?))
}

#[derive(Default)]
pub struct Qwen {
    /// The main transcript has a record for each model call, also of subagents and compaction.
    /// Replies only repeat some of that.
    records_calls: bool,
}

impl Qwen {
    pub fn read(&mut self, record: &Value, calls: &mut Calls) -> Vec<Happening> {
        let event = &record["systemPayload"]["uiEvent"];
        if event["event.name"] == "qwen-code.api_response" {
            self.records_calls = true;
            let fields = ["input", "cached_content", "output", "total"];
            let counts = fields.map(|kind| event[format!("{kind}_token_count")].count());
            return vec![Happening::Spent(tokens(counts))];
        }
        let parts = &record["message"]["parts"];
        let mut happenings: Vec<_> =
            parts.items().iter().filter_map(|part| tool(part, record, calls)).collect();
        let words = Some(parts.prose()).filter(|words| !words.is_empty());
        match record["provenance"].text() {
            "real_user" => happenings.extend(words.map(Happening::Prompt)),
            "assistant_output" => happenings.extend(words.map(Happening::Said)),
            _ => {}
        }
        let usage = &record["usageMetadata"];
        if usage.is_object() && !self.records_calls && record["isSidechain"] != true {
            let fields = ["prompt", "cachedContent", "candidates", "total"];
            let counts = fields.map(|kind| usage[format!("{kind}TokenCount")].count());
            happenings.push(Happening::Spent(tokens(counts)));
        }
        happenings
    }
}

fn tool(part: &Value, record: &Value, calls: &mut Calls) -> Option<Happening> {
    if let Some(call) = part.get("functionCall") {
        return calls.start(&call["id"], call["name"].text(), tool_input(&call["args"]));
    }
    let result = part.get("functionResponse")?;
    let (response, shown) = (&result["response"], &record["toolCallResult"]);
    let for_the_model = response["output"].as_str().or(response["error"].as_str());
    let output = shown["resultDisplay"]["output"].as_str();
    let output = output.or(for_the_model.map(command_output)).unwrap_or_default();
    // A subagent's result has no status.
    let failed = shown["status"] == "error" || response["error"].is_string();
    calls.finish(&result["id"], output.into(), failed)
}

/// Takes a command's output from Qwen Code's report of it, whose process id is new each time.
fn command_output(report: &str) -> &str {
    let output = report
        .strip_prefix("Command: ")
        .and_then(|rest| Some(rest.split_once("\nOutput: ")?.1.rsplit_once("\nError: ")?.0));
    output.map_or(report, |output| if output == "(empty)" { "" } else { output })
}

pub fn tokens([prompt, cached, reply, total]: [u64; 4]) -> Tokens {
    // Providers differ on whether thoughts are within the reply; the total settles it.
    let output = total.saturating_sub(prompt).max(reply);
    Tokens::new(prompt.saturating_sub(cached), cached, output)
}
