//! Follows the file in which Codex records a thread, for what `codex exec` does not print: each
//! call's tokens, the kind of an error, and commands that the sandbox stopped.
//!
//! The file is not a stable interface, so nothing depends on it. Without it tokens are charged at
//! the end of the next finished turn, and errors are sorted by their message.

use std::fs::{self, File};
use std::io::{BufRead, BufReader, Read, Seek, SeekFrom};
use std::path::PathBuf;

use goal_core::Timestamp;
use jiff::SignedDuration;
use serde_json::Value;

use crate::agent::attempt::Outcome;
use crate::agent::driver::{Ending, Retry};
use crate::agent::fault;
use crate::agent::json::{self, Lenient};
use crate::agent::relay::Relay;

/// A longer record is skipped.
const RECORD_LIMIT: usize = 1 << 20;
const REFUSALS: [&str; 3] = ["patch rejected", "approval policy", "approval request failed"];

pub struct Rollout {
    id: String,
    file: Option<BufReader<File>>,
    /// The start of a record that is still being written.
    partial: Vec<u8>,
}

impl Rollout {
    pub fn from_start(id: &str) -> Self {
        Self { id: id.to_owned(), file: None, partial: Vec::new() }
    }

    /// Skips the records of earlier turns, which were charged then.
    pub fn from_end(id: &str) -> Self {
        let file = open(id).and_then(|mut file| file.seek(SeekFrom::End(0)).ok().map(|_| file));
        // With no id it is not looked for again: a file found later would be read from its start.
        Self { id: String::new(), file, partial: Vec::new() }
    }

    pub fn next_record(&mut self) -> Option<Value> {
        if self.file.is_none() {
            self.file = open(&self.id);
        }
        let file = self.file.as_mut()?;
        while file.take(RECORD_LIMIT as u64).read_until(b'\n', &mut self.partial).ok()? > 0 {
            if self.partial.ends_with(b"\n") {
                let record =
                    json::parse(&String::from_utf8_lossy(&self.partial)).unwrap_or_default();
                self.partial.clear();
                return Some(record);
            }
            self.partial.truncate(RECORD_LIMIT);
        }
        None
    }
}

/// Threads are filed by the local day of their creation, and an id is a version 7 UUID.
fn open(id: &str) -> Option<BufReader<File>> {
    let millis = i64::from_str_radix(&id.get(..13)?.replace('-', ""), 16).ok()?;
    let created = jiff::Timestamp::from_millisecond(millis).ok()?;
    let home = std::env::var_os("CODEX_HOME").map(PathBuf::from);
    let sessions = home.or_else(|| Some(std::env::home_dir()?.join(".codex")))?.join("sessions");
    let suffix = format!("{id}.jsonl");
    let found = [0, -24, 24].into_iter().find_map(|hours| {
        let day = created.checked_add(SignedDuration::from_hours(hours)).ok()?;
        let folder = sessions.join(day.strftime("%Y/%m/%d").to_string());
        let mut entries = fs::read_dir(folder).ok()?.flatten();
        entries.find(|entry| entry.file_name().to_string_lossy().ends_with(&suffix))
    })?;
    File::open(found.path()).ok().map(BufReader::new)
}

/// What the records of one turn have shown.
#[derive(Default)]
pub struct Records {
    /// Calls that `codex exec` has shown nothing for: id, tool and input.
    unshown: Vec<(String, String, String)>,
    error: Value,
    reset: Option<Timestamp>,
}

impl Records {
    pub fn read(&mut self, record: &Value, relay: &mut Relay) {
        let payload = &record["payload"];
        if record["type"] == "token_usage_record" {
            return relay.charge(super::tokens(&payload["usage"]), 0);
        }
        match payload["type"].text() {
            "function_call" | "custom_tool_call" => {
                let input = payload["arguments"].as_str().unwrap_or(payload["input"].text());
                let arguments: Value = json::parse(input).unwrap_or_default();
                let (tool, input) = match arguments["cmd"].as_str() {
                    Some(command) => ("shell", command),
                    None => (payload["name"].text(), input),
                };
                self.unshown.push((payload["call_id"].text().into(), tool.into(), input.into()));
            }
            "item_completed" => {
                // A call made from a script has an id of its own, and stands for the script.
                let id = payload["item"]["id"].text();
                if !matches!(payload["item"]["type"].text(), "AgentMessage" | "Reasoning") {
                    let shown = self.unshown.iter().position(|call| call.0 == id);
                    shown.map(|at| self.unshown.remove(at)).or_else(|| self.unshown.pop());
                }
            }
            "function_call_output" | "custom_tool_call_output" => {
                let id = payload["call_id"].text();
                if let Some(at) = self.unshown.iter().position(|call| call.0 == id) {
                    let (_, tool, input) = self.unshown.remove(at);
                    let output = payload["output"].prose();
                    if super::hit_the_sandbox(&output)
                        || REFUSALS.iter().any(|refusal| output.contains(refusal))
                    {
                        relay.refused(&tool, &input);
                    }
                }
            }
            "token_count" => {
                let windows = ["primary", "secondary"].map(|name| &payload["rate_limits"][name]);
                let spent = windows.iter().filter(|w| w["used_percent"].as_f64() >= Some(100.0));
                let reset = spent.filter_map(|window| window["resets_at"].as_u64()).max();
                self.reset = reset.map(|at| Timestamp::from_millis(at.saturating_mul(1000)));
            }
            "task_complete" => self.error = payload["error"]["codex_error_info"].clone(),
            _ => {}
        }
    }

    /// Sorts the error that ended the turn.
    pub fn failure(&self, message: String) -> Outcome {
        let retry = self.reset.map(Retry::At);
        let detail = self.error.as_object().and_then(|kind| kind.values().next());
        let status = match self.error.text() {
            "context_window_exceeded" => return Outcome::Overflowed(message),
            "usage_limit_exceeded" if retry.is_none() => {
                return Outcome::Ended(Ending::ProviderRefused { message });
            }
            "usage_limit_exceeded" => Some(429),
            "unauthorized" => Some(401),
            "internal_server_error" | "server_overloaded" => Some(503),
            _ => detail.and_then(|detail| detail["http_status_code"].as_u64()),
        };
        fault::classify(status, &message, retry)
    }
}
