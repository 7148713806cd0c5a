//! Reads the JSON Lines file in which Claude Code, Codex or Qwen Code records a conversation.
//!
//! No agent promises to keep its format, so a record that is not understood is passed over.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::Path;

use goal_core::{Timestamp, Tokens};
use serde_json::Value;

use super::driver::ToolCall;
use super::json::{self, Lenient, tool_input};
use super::{claude, codex, goal_tools};
use crate::process::{Line, Lines};

/// A longer record is passed over.
const RECORD_LIMIT: usize = 4 << 20;

#[derive(Debug, PartialEq)]
pub enum Happening {
    /// The person typed this.
    Prompt(String),
    Said(String),
    ToolStarted,
    ToolFinished(ToolCall),
    Spent(Tokens),
}

/// The length of a transcript's finished records; the last may still be being written.
fn finished_length(path: &Path) -> io::Result<u64> {
    if !path.metadata()?.is_file() {
        return Err(io::Error::other("it is not a regular file"));
    }
    let mut file = File::open(path)?;
    let mut end = file.metadata()?.len();
    let mut buffer = [0; 8192];
    while end > 0 {
        let start = end.saturating_sub(buffer.len() as u64);
        let chunk = &mut buffer[..(end - start) as usize];
        file.seek(SeekFrom::Start(start))?;
        file.read_exact(chunk)?;
        match memchr::memrchr(b'\n', chunk) {
            Some(at) => return Ok(start + at as u64 + 1),
            None => end = start,
        }
    }
    Ok(0)
}

/// Follows one transcript from an offset.
pub struct Transcript {
    offset: u64,
    /// The tool and input of each call that has no result yet.
    running: HashMap<String, (String, String)>,
    /// Claude Code repeats a reply's usage, so far, with each of its blocks.
    last_reply: (String, Tokens),
}

impl Transcript {
    pub fn from_offset(offset: u64) -> Self {
        Self { offset, running: HashMap::new(), last_reply: Default::default() }
    }

    pub fn offset(&self) -> u64 {
        self.offset
    }

    /// What has been recorded since the last read, each with its time if it has one.
    pub fn read(
        &mut self,
        path: &Path,
    ) -> io::Result<impl Iterator<Item = (Option<Timestamp>, Happening)>> {
        let end = finished_length(path)?;
        let start = std::mem::replace(&mut self.offset, end).min(end);
        let mut file = File::open(path)?;
        file.seek(SeekFrom::Start(start))?;
        let lines = Lines::new(file.take(end - start), RECORD_LIMIT).map_while(Result::ok);
        let records = lines.filter_map(|line| match line {
            Line::Whole(text) => json::parse::<Value>(&text).ok(),
            Line::TooLong { .. } => None,
        });
        Ok(records.flat_map(|record| {
            let at = record["timestamp"].text().parse::<jiff::Timestamp>().ok();
            let at =
                at.and_then(|at| at.as_millisecond().try_into().ok()).map(Timestamp::from_millis);
            let happenings = if record["payload"].is_object() {
                Vec::from_iter(self.codex(&record))
            } else if record["message"]["parts"].is_array() {
                self.qwen(&record)
            } else {
                self.claude(&record)
            };
            happenings.into_iter().map(move |happening| (at, happening))
        }))
    }

    fn claude(&mut self, record: &Value) -> Vec<Happening> {
        let message = &record["message"];
        let mut happenings = Vec::new();
        for block in message["content"].items() {
            happenings.extend(match block["type"].text() {
                "tool_use" => self.start(&block["id"], &block["name"], tool_input(&block["input"])),
                "tool_result" => self.finish(
                    &block["tool_use_id"],
                    block["content"].prose(),
                    block["is_error"] == true,
                ),
                _ => None,
            });
        }
        let words = Some(message["content"].prose()).filter(|words| !words.is_empty());
        let by_the_agent = ["isMeta", "isSidechain", "isCompactSummary"];
        match record["type"].text() {
            "assistant" => happenings.extend(words.map(Happening::Said)),
            "user" if !by_the_agent.iter().any(|flag| record[flag] == true) => {
                // Tags wrap what the program inserts, such as the output of a background job.
                let typed = words.filter(|words| !words.starts_with('<'));
                happenings.extend(typed.map(Happening::Prompt));
            }
            _ => {}
        }
        if message["usage"].is_object() {
            let (id, now) = (message["id"].text(), claude::api_tokens(&message["usage"]));
            let (last_id, last) = std::mem::replace(&mut self.last_reply, (id.to_owned(), now));
            let more_output = Tokens::new(0, 0, now.output().saturating_sub(last.output()));
            let is_repeat = !id.is_empty() && id == last_id;
            happenings.push(Happening::Spent(if is_repeat { more_output } else { now }));
        }
        happenings
    }

    fn codex(&mut self, record: &Value) -> Option<Happening> {
        let payload = &record["payload"];
        if record["type"] == "token_usage_record" {
            return Some(Happening::Spent(codex::tokens(&payload["usage"])));
        }
        match (payload["type"].text(), payload["item"]["type"].text()) {
            (_, "UserMessage") => Some(Happening::Prompt(payload["item"]["content"].prose())),
            (_, "AgentMessage") => Some(Happening::Said(payload["item"]["content"].prose())),
            ("function_call" | "custom_tool_call", _) => {
                let input = payload["arguments"].as_str().unwrap_or(payload["input"].text());
                let arguments: Value = json::parse(input).unwrap_or_default();
                let input = arguments["cmd"].as_str().unwrap_or(input).to_owned();
                self.start(&payload["call_id"], &payload["name"], input)
            }
            ("function_call_output" | "custom_tool_call_output", _) => {
                // The header of a command's output holds an id that is new each time.
                let text = payload["output"].prose();
                let (header, output) = text.split_once("\nOutput:\n").unwrap_or(("", &text));
                let code = header.lines().find_map(|line| line.split("exited with code ").nth(1));
                self.finish(&payload["call_id"], output.to_owned(), code.is_some_and(|c| c != "0"))
            }
            _ => None,
        }
    }

    fn qwen(&mut self, record: &Value) -> Vec<Happening> {
        let parts = &record["message"]["parts"];
        let mut happenings = Vec::new();
        for part in parts.items() {
            let (call, result) = (&part["functionCall"], &part["functionResponse"]);
            if call.is_object() {
                happenings.extend(self.start(
                    &call["id"],
                    &call["name"],
                    tool_input(&call["args"]),
                ));
            } else if result.is_object() {
                let (response, shown) = (&result["response"], &record["toolCallResult"]);
                let for_the_model = response["output"].as_str().or(response["error"].as_str());
                let output = shown["resultDisplay"]["output"].as_str();
                let output = output.or(for_the_model.map(qwen_output)).unwrap_or_default();
                // A subagent's records have no status.
                let failed = shown["status"] == "error" || response["error"].is_string();
                happenings.extend(self.finish(&result["id"], output.into(), failed));
            }
        }
        let words = Some(parts.prose()).filter(|words| !words.is_empty());
        match record["provenance"].text() {
            "real_user" => happenings.extend(words.map(Happening::Prompt)),
            "assistant_output" => happenings.extend(words.map(Happening::Said)),
            _ => {}
        }
        if let usage @ Value::Object(_) = &record["usageMetadata"] {
            let [prompt, cached, total] =
                ["promptTokenCount", "cachedContentTokenCount", "totalTokenCount"]
                    .map(|field| usage[field].count());
            // Providers differ on whether thoughts are within the candidates; the total settles it.
            let output = total.saturating_sub(prompt).max(usage["candidatesTokenCount"].count());
            happenings.push(Happening::Spent(Tokens::new(
                prompt.saturating_sub(cached),
                cached,
                output,
            )));
        }
        happenings
    }

    fn start(&mut self, id: &Value, tool: &Value, input: String) -> Option<Happening> {
        if !goal_tools::is_tool(tool.text()) && !goal_tools::is_command(&input) {
            self.running.insert(id.text().to_owned(), (tool.text().to_owned(), input));
        }
        Some(Happening::ToolStarted)
    }

    fn finish(&mut self, id: &Value, output: String, failed: bool) -> Option<Happening> {
        let (tool, input) = self.running.remove(id.text())?;
        Some(Happening::ToolFinished(ToolCall { tool, input, output, failed }))
    }
}

/// Takes a command's output from Qwen Code's report of it, whose process id is new each time.
fn qwen_output(report: &str) -> &str {
    let output = report
        .strip_prefix("Command: ")
        .and_then(|rest| Some(rest.split_once("\nOutput: ")?.1.rsplit_once("\nError: ")?.0));
    output.map_or(report, |output| if output == "(empty)" { "" } else { output })
}
