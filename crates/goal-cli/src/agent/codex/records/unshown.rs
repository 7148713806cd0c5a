//! Finds the tool calls that fail without becoming an item: those that Codex rejects, scripts that
//! throw, and commands that it takes for stopped by the sandbox in their first moments.

use serde_json::Value;

use super::call::{Answer, call_input};
use crate::agent::codex::item;
use crate::agent::driver::ToolCall;
use crate::agent::json::Lenient;
use crate::agent::relay::Relay;

/// In Codex's answer to a call that lacked permission.
const REFUSALS: [&str; 3] = ["patch rejected", "approval policy", "approval request failed"];
/// How Codex's answer begins when it could not make a call.
const REJECTIONS: [&str; 5] = [
    "apply_patch verification failed",
    "exec_command failed",
    "failed to parse function arguments",
    "unsupported ",
    "write_stdin failed",
];

#[derive(Default)]
pub struct Unshown {
    /// The calls of a turn that have neither an item nor an output yet.
    open: Vec<Call>,
    /// A thread that an old Codex began never records items, so there a failed command may well
    /// have been shown.
    holds_items: bool,
}

struct Call {
    id: String,
    tool: String,
    input: String,
    /// It is a script, and a call that it made has become an item.
    partly_shown: bool,
}

enum Failure {
    Refused,
    /// With this output.
    Failed(String),
}

impl Unshown {
    pub fn read(&mut self, payload: &Value, relay: &Relay) {
        match payload["type"].text() {
            "task_started" => self.open.clear(),
            "function_call" | "custom_tool_call" => self.open.push(Call::of(payload)),
            "item_completed" => {
                self.holds_items = true;
                // A call made from a script has an id of its own.
                let id = payload["item"]["id"].text();
                if self.take(id).is_none()
                    && id.starts_with("exec-")
                    && let Some(script) = self.open.last_mut()
                {
                    script.partly_shown = true;
                }
            }
            "function_call_output" | "custom_tool_call_output" => {
                let Some(call) = self.take(payload["call_id"].text()) else { return };
                let failure = call.failure(&Answer::of(&payload["output"].prose()), relay);
                let Call { tool, input, .. } = call;
                match failure {
                    Some(Failure::Refused) => relay.refused(&tool, &input),
                    Some(Failure::Failed(output)) if self.holds_items => {
                        relay.tool_finished(ToolCall { tool, input, output, failed: true });
                    }
                    _ => {}
                }
            }
            _ => {}
        }
    }

    fn take(&mut self, id: &str) -> Option<Call> {
        self.open.iter().position(|call| call.id == id).map(|at| self.open.remove(at))
    }
}

impl Call {
    fn of(payload: &Value) -> Self {
        let (input, is_command) = call_input(payload);
        let tool = if is_command { "shell" } else { payload["name"].text() };
        Self { id: payload["call_id"].text().into(), tool: tool.into(), input, partly_shown: false }
    }

    fn failure(&self, answer: &Answer, relay: &Relay) -> Option<Failure> {
        let output = answer.output;
        let threw = answer.threw();
        let is_refusal = REFUSALS.iter().any(|words| output.contains(words));
        if answer.header.is_empty() {
            let is_rejection = REJECTIONS.iter().any(|start| output.starts_with(start));
            let rejection = is_rejection.then(|| Failure::Failed(output.to_owned()));
            return if is_refusal { Some(Failure::Refused) } else { rejection };
        }
        // A command that runs on has an item, which will tell how it ended.
        let runs_on =
            answer.header.contains("\nProcess running") || self.looks_at_running_command();
        if !threw && (runs_on || self.partly_shown) {
            None
        } else if item::hit_the_sandbox(output, relay) || threw && is_refusal {
            (!self.partly_shown).then_some(Failure::Refused)
        } else if threw {
            Some(Failure::Failed(output.trim().to_owned()))
        } else if answer.exit_failed() {
            Some(Failure::Failed(output.to_owned()))
        } else {
            let (output, _) = answer.printed_results().find(|&(_, failed)| failed)?;
            Some(Failure::Failed(output))
        }
    }

    /// `wait` goes on with a script that has yielded.
    fn looks_at_running_command(&self) -> bool {
        matches!(self.tool.as_str(), "write_stdin" | "wait")
            || self.input.contains("tools.write_stdin")
    }
}
