//! The products that are known by name, each with its dialect.

mod claude;
mod codex;
pub mod gemini;
mod plain;
pub mod qwen;

use std::path::{Path, PathBuf};

use goal_settings::AgentName;
use serde_json::Value;

use super::dialect::Dialect;
use crate::agent::json::Lenient;

/// For the time until the agent has said what it is.
pub fn unknown() -> Box<dyn Dialect> {
    Box::new(plain::Plain::new(false))
}

/// The `_meta` of the first request, which goes out before the product is known.
pub fn greeting() -> Value {
    qwen::greeting()
}

/// `agent` is the result of the first request, and `own_folder` says where each keeps its files.
pub fn of(
    agent: &Value,
    scratch: &Path,
    own_folder: impl Fn(AgentName) -> Option<PathBuf>,
) -> Box<dyn Dialect> {
    let plain = plain::Plain::new(announces_steering(agent));
    match agent["agentInfo"]["name"].text().rsplit('/').next().unwrap_or_default() {
        "qwen-code" => Box::new(qwen::Qwen::new()),
        "gemini-cli" => Box::new(gemini::Gemini::new(own_folder(AgentName::Gemini), scratch)),
        "claude-agent-acp" => Box::new(claude::Claude::new(plain)),
        "codex-acp" => Box::new(codex::Codex::new(own_folder(AgentName::Codex))),
        _ => Box::new(plain),
    }
}

pub fn announces_steering(agent: &Value) -> bool {
    agent["_meta"]["steering"]["supported"] == true
}

/// Responses to polls and reports on a timer also come from an agent that is stuck.
pub fn shows_work(frame: &Value) -> bool {
    frame["method"].as_str().is_some_and(|method| method != qwen::WORK_REPORT)
}
