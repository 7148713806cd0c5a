//! Reads the tool results of those subagents of Qwen Code that send no frames.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use goal_core::Timestamp;
use serde_json::Value;

use crate::agent::files::{self, Tail};
use crate::agent::json::Lenient;
use crate::agent::relay::Relay;
use crate::agent::transcript::{Happening, Transcript};
use crate::error::OrLog;
use crate::process::clock::now;

pub struct Transcripts {
    /// Older records are from another process.
    since: Timestamp,
    /// It holds the transcript of each of the session's subagents, at any depth.
    folder: Option<PathBuf>,
    files: HashMap<PathBuf, Transcript>,
    /// The calls that began a subagent whose tools do show in frames.
    in_frames: Vec<String>,
}

impl Transcripts {
    pub fn new() -> Self {
        Self { since: now(), folder: None, files: HashMap::new(), in_frames: Vec::new() }
    }

    pub fn are_found(&self) -> bool {
        self.folder.is_some()
    }

    /// Reads the list of the session's tasks.
    pub fn find(&mut self, list: &Value) {
        let subagents = list["tasks"].items().iter().filter(|task| task["kind"] == "agent");
        let mut folders =
            subagents.filter_map(|task| Path::new(task["outputFile"].as_str()?).parent());
        self.folder = self.folder.take().or_else(|| folders.next().map(Path::to_owned));
    }

    /// Reads the `_meta` of a tool call.
    pub fn note_call(&mut self, meta: &Value) {
        if let Some(parent) = meta["parentToolCallId"].as_str() {
            let ending = format!("-{parent}.jsonl");
            if !self.in_frames.contains(&ending) {
                self.in_frames.push(ending);
            }
        }
    }

    pub fn read(&mut self, relay: &Relay) {
        for path in self.folder.iter().flat_map(|folder| files::entries(folder)) {
            let name = path.to_string_lossy();
            if !name.ends_with(".jsonl") || self.in_frames.iter().any(|end| name.ends_with(end)) {
                continue;
            }
            let new = |path: &PathBuf| Transcript::new(Tail::from_start(path.clone()));
            let file = self.files.entry(path).or_insert_with_key(new);
            let Some(happenings) = file.read().or_log("read a subagent's transcript") else {
                continue;
            };
            for (at, happening) in happenings {
                match happening {
                    Happening::ToolFinished(call) if at.is_none_or(|at| at >= self.since) => {
                        relay.tool_finished(call);
                    }
                    _ => {}
                }
            }
        }
    }
}
