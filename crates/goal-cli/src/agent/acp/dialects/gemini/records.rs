//! Reads the files in which Gemini CLI records a conversation and its subagents.
//!
//! Each line is a message, and a message is written again whenever it changes.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use goal_core::Tokens;
use serde::Deserialize;
use serde_json::Value;

use crate::agent::driver::ToolCall;
use crate::agent::files::{Tail, entries};
use crate::agent::json::{Lenient, tool_input};
use crate::agent::relay::Relay;

const SHELL: &str = "run_shell_command";

#[derive(Debug, PartialEq)]
pub enum Entry {
    Call(Tokens),
    Command { id: String, failed: bool },
    SubagentCall(Tokens),
    SubagentResult(ToolCall),
}

pub struct Records {
    own: Vec<Record>,
    /// Subagents cannot have subagents, so this folder holds them all.
    subagent_folder: PathBuf,
    /// A subagent ends within its turn, and is `None` from then on.
    subagents: HashMap<PathBuf, Option<Record>>,
}

impl Records {
    /// Finds the records of `session`, to be read from now on.
    pub fn find(own_folder: &Path, session: &str) -> Option<Self> {
        let ending = format!("-{}.jsonl", session.get(..8)?);
        // The second is where it keeps them inside its sandbox on macOS.
        let roots = [own_folder.join("tmp"), own_folder.with_file_name(".cache/.gemini/tmp")];
        let mut chats = roots.iter().flat_map(|root| entries(root)).map(|it| it.join("chats"));
        chats.find_map(|chats| {
            let files = entries(&chats).filter(|file| file.to_string_lossy().ends_with(&ending));
            let own: Vec<_> = files.map(|file| Record::new(Tail::from_end(file))).collect();
            let subagent_folder = chats.join(session);
            let subagents = entries(&subagent_folder).map(|file| (file, None)).collect();
            (!own.is_empty()).then_some(Self { own, subagent_folder, subagents })
        })
    }

    /// What was recorded since the last call.
    pub fn read(&mut self, relay: &Relay) -> Vec<Entry> {
        let mut found = Vec::new();
        for record in &mut self.own {
            record.read(&mut found, relay, Entry::Call, |id, call| {
                (call.tool == SHELL).then(|| Entry::Command { id: id.into(), failed: call.failed })
            });
        }
        for file in entries(&self.subagent_folder) {
            let new = |file: &PathBuf| Some(Record::new(Tail::from_start(file.clone())));
            if let Some(record) = self.subagents.entry(file).or_insert_with_key(new) {
                record.read(&mut found, relay, Entry::SubagentCall, |_, call| {
                    // `complete_task` only hands in the subagent's own words.
                    (call.tool != "complete_task").then_some(Entry::SubagentResult(call))
                });
            }
        }
        found
    }

    pub fn end_turn(&mut self) {
        self.subagents.values_mut().for_each(|record| *record = None);
    }
}

struct Record {
    tail: Tail,
    /// The ids of the messages whose tokens were read, and of the calls whose results were.
    seen: HashSet<String>,
}

impl Record {
    fn new(tail: Tail) -> Self {
        Self { tail, seen: HashSet::new() }
    }

    fn read(
        &mut self,
        found: &mut Vec<Entry>,
        relay: &Relay,
        of_call: fn(Tokens) -> Entry,
        of_result: fn(&str, ToolCall) -> Option<Entry>,
    ) {
        for message in self.tail.records() {
            if message["tokens"].is_object() && self.seen.insert(message["id"].text().into()) {
                let usage = relay.read_usage::<CallUsage>(&message["tokens"]);
                found.extend(usage.map(|usage| of_call(usage.tokens())));
            }
            for call in message["toolCalls"].items() {
                let id = call["id"].text();
                let has_ended = call["result"].is_array();
                if has_ended && call["status"] != "cancelled" && self.seen.insert(id.into()) {
                    found.extend(of_result(id, result(call)));
                }
            }
        }
    }
}

/// The tokens of one call: in a record, or under longer names in telemetry. The input includes
/// what was cached. The others stand apart.
#[derive(Deserialize)]
pub struct CallUsage {
    #[serde(alias = "input_token_count")]
    input: u64,
    #[serde(alias = "cached_content_token_count")]
    cached: u64,
    #[serde(alias = "output_token_count")]
    output: u64,
    #[serde(alias = "thoughts_token_count")]
    thoughts: u64,
    #[serde(alias = "tool_token_count")]
    tool: u64,
}

impl CallUsage {
    pub fn tokens(self) -> Tokens {
        let input = self.input.saturating_sub(self.cached).saturating_add(self.tool);
        Tokens::new(input, self.cached, self.output.saturating_add(self.thoughts))
    }
}

fn result(call: &Value) -> ToolCall {
    let tool = call["name"].text();
    let response = &call["result"][0]["functionResponse"]["response"];
    let text = response["output"].as_str().unwrap_or(response["error"].text());
    let text = text.strip_prefix("<untrusted_context>\n").unwrap_or(text);
    let mut output = text.strip_suffix("\n</untrusted_context>").unwrap_or(text);
    let mut failed = call["status"] != "success";
    if tool == SHELL {
        // These lines follow the output, each if it applies. The last ones differ from run to run.
        for label in ["Process Group PGID: ", "Background PIDs: ", "Signal: ", "Exit Code: "] {
            if let Some((rest, _)) =
                output.rsplit_once('\n').filter(|(_, it)| it.starts_with(label))
            {
                failed |= matches!(label, "Signal: " | "Exit Code: ");
                output = rest;
            }
        }
        output = output.strip_prefix("Output: ").unwrap_or(output);
    }
    ToolCall { tool: tool.into(), input: tool_input(&call["args"]), output: output.into(), failed }
}
