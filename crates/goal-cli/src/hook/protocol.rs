//! The JSON of a Stop hook, which Claude Code, Codex and Qwen Code share.

use std::io::{self, IsTerminal, Read};
use std::path::PathBuf;

use goal_core::text;
use serde::{Deserialize, Serialize};

use crate::agent::json;
use crate::error::{Error, OrLog, Result};
use crate::ui;

const MAX_REQUEST_BYTES: u64 = 64 << 20;

#[derive(Debug, Deserialize)]
pub struct Request {
    pub session_id: String,
    pub hook_event_name: Option<String>,
    pub cwd: Option<PathBuf>,
    pub transcript_path: Option<PathBuf>,
    /// `false` if a person, and not a hook, started the turn that has ended.
    pub stop_hook_active: Option<bool>,
    pub last_assistant_message: Option<String>,
    /// Its shape differs from agent to agent.
    #[serde(default)]
    pub background_tasks: serde_json::Value,
}

impl Request {
    pub fn read() -> Result<Self> {
        let misused = |cause: String| {
            Error::usage(cause).hint("an agent runs this command; see `goal hook install`")
        };
        if io::stdin().is_terminal() {
            return Err(misused("stdin is a terminal".into()));
        }
        let mut bytes = Vec::new();
        io::stdin().take(MAX_REQUEST_BYTES).read_to_end(&mut bytes)?;
        json::parse(String::from_utf8_lossy(&bytes).trim_start_matches('\u{feff}'))
            .map_err(|error| misused(format!("stdin holds no Stop event: {error}")))
    }

    pub fn begins_a_chain(&self) -> bool {
        self.stop_hook_active == Some(false)
    }
}

/// By default the agent stops and nothing is said.
#[derive(Debug, Default)]
pub struct Reply {
    /// Keeps the agent from stopping, and is what it reads next.
    pub prompt: Option<String>,
    /// For the person.
    pub messages: Vec<String>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Wire {
    #[serde(skip_serializing_if = "Option::is_none")]
    decision: Option<&'static str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    reason: Option<String>,
    system_message: String,
}

impl Reply {
    pub fn failure(error: &Error) -> Self {
        ui::report(error);
        Self { prompt: None, messages: vec![format!("The Stop hook of goal failed: {error}")] }
    }

    pub fn send(self) {
        if self.prompt.is_none() && self.messages.is_empty() {
            return;
        }
        let wire = Wire {
            decision: self.prompt.as_ref().map(|_| "block"),
            reason: self.prompt,
            system_message: text::plain(&self.messages.join("\n")),
        };
        // An agent that no longer listens has stopped already.
        ui::print_json(&wire).or_log("answer the agent");
    }
}
