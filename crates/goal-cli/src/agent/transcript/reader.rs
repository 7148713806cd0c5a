//! Follows one transcript, whichever agent writes it.

use std::io;
use std::path::Path;

use goal_core::Timestamp;
use serde_json::Value;

use super::claude::Claude;
use super::codex::Codex;
use super::happening::{Calls, Happening};
use super::qwen::Qwen;
use crate::agent::files::{self, Tail};
use crate::agent::json::Lenient;
use crate::error::OrLog;

/// How much is read again, to know what the records that follow belong to.
const LOOK_BACK_BYTES: u64 = 1 << 20;

pub struct Transcript {
    tail: Tail,
    calls: Calls,
    claude: Claude,
    codex: Codex,
    qwen: Qwen,
}

impl Transcript {
    pub fn new(tail: Tail) -> Self {
        Self {
            tail,
            calls: Calls::default(),
            claude: Claude::default(),
            codex: Codex::default(),
            qwen: Qwen::default(),
        }
    }

    /// Goes on where another process stopped reading, which may be within a reply or a tool call.
    pub fn resume(path: &Path, offset: u64) -> Self {
        let mut transcript = Self::new(Tail::from_offset(path.to_owned(), offset));
        let before = files::lines(path, offset.saturating_sub(LOOK_BACK_BYTES)..offset);
        for record in before
            .or_log("look back in a transcript")
            .into_iter()
            .flatten()
            .filter_map(files::record)
        {
            transcript.interpret(&record);
        }
        transcript
    }

    /// Whether a message or a job's report waits for the agent to stop. Only Claude Code tells.
    pub fn has_queued(&self) -> bool {
        self.claude.has_queued()
    }

    pub fn offset(&self) -> u64 {
        self.tail.offset()
    }

    /// What has been recorded since the last read, each with its time if it has one.
    pub fn read(&mut self) -> io::Result<impl Iterator<Item = (Option<Timestamp>, Happening)>> {
        Ok(self.tail.lines()?.filter_map(files::record).flat_map(|record| {
            let at = record["timestamp"].text().parse::<jiff::Timestamp>().ok();
            let at =
                at.and_then(|at| at.as_millisecond().try_into().ok()).map(Timestamp::from_millis);
            self.interpret(&record).into_iter().map(move |happening| (at, happening))
        }))
    }

    fn interpret(&mut self, record: &Value) -> Vec<Happening> {
        if record["payload"].is_object() {
            Vec::from_iter(self.codex.read(record, &mut self.calls))
        } else if record["message"]["parts"].is_array() || record["systemPayload"].is_object() {
            self.qwen.read(record, &mut self.calls)
        } else {
            self.claude.read(record, &mut self.calls)
        }
    }
}
