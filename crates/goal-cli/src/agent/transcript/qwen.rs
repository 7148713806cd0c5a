//! Qwen Code's transcripts.

use std::path::{Path, PathBuf};

use goal_core::Tokens;
use serde::Deserialize;
use serde_json::Value;

use super::happening::{Calls, Happening};
use crate::agent::json::{Lenient, tool_input};
use crate::agent::usage;

/// Qwen Code's counts: in the totals of a session, or under longer names in the record of a call.
#[derive(Deserialize)]
pub struct QwenUsage {
    #[serde(alias = "input_token_count")]
    prompt: u64,
    #[serde(alias = "cached_content_token_count")]
    cached: u64,
    #[serde(alias = "output_token_count")]
    candidates: u64,
    #[serde(alias = "total_token_count")]
    total: u64,
}

impl QwenUsage {
    pub fn tokens(self) -> Tokens {
        // Providers differ on whether thoughts are within the reply; the total settles it.
        let output = self.total.saturating_sub(self.prompt).max(self.candidates);
        Tokens::new(self.prompt.saturating_sub(self.cached), self.cached, output)
    }
}

/// The counts of a reply, as the provider sent them. Google's API omits one that is 0.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct ReplyUsage {
    prompt_token_count: u64,
    #[serde(default)]
    cached_content_token_count: u64,
    #[serde(default)]
    candidates_token_count: u64,
    total_token_count: u64,
}

impl ReplyUsage {
    fn tokens(self) -> Tokens {
        let usage = QwenUsage {
            prompt: self.prompt_token_count,
            cached: self.cached_content_token_count,
            candidates: self.candidates_token_count,
            total: self.total_token_count,
        };
        usage.tokens()
    }
}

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
            return vec![Happening::spent(usage::read(event).map(QwenUsage::tokens))];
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
        let counts = &record["usageMetadata"];
        if counts.is_object() && !self.records_calls && record["isSidechain"] != true {
            happenings.push(Happening::spent(usage::read(counts).map(ReplyUsage::tokens)));
        }
        happenings
    }
}

fn tool(part: &Value, record: &Value, calls: &mut Calls) -> Option<Happening> {
    if let Some(call) = part.get("functionCall") {
        return calls.start(&call["id"], call["name"].text(), tool_input(&call["args"]));
    }
    let result = part.get("functionResponse")?;
    let response = &result["response"];
    let shown = &record["toolCallResult"];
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
