//! The products that are known by name, each with its dialect.

mod claude;
mod codex;
pub mod gemini;
mod plain;
pub mod qwen;

use std::path::Path;

use serde_json::Value;

use super::dialect::Dialect;
use crate::agent::json::Lenient;

/// The `_meta` of the first request, which goes out before the product is known.
pub fn greeting() -> Value {
    qwen::greeting()
}

/// `agent` is the result of the first request.
pub fn of(agent: &Value, scratch: &Path) -> Box<dyn Dialect> {
    let plain = plain::Plain::new(announces_steering(agent));
    match agent["agentInfo"]["name"].text().rsplit('/').next().unwrap_or_default() {
        "qwen-code" => Box::new(qwen::Qwen::new()),
        "gemini-cli" => Box::new(gemini::Gemini::new(gemini::user_folder(), scratch)),
        "claude-agent-acp" => Box::new(claude::Claude::new(plain)),
        "codex-acp" => Box::new(codex::Codex::default()),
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
