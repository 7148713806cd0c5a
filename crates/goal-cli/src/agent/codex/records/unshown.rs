//! Finds the tool calls that fail without becoming an item: those that Codex rejects, scripts that
//! throw, and commands that it takes for stopped by the sandbox in their first moments.

use serde_json::Value;

use crate::agent::codex::item;
use crate::agent::driver::ToolCall;
use crate::agent::json::{self, Lenient};
use crate::agent::relay::Relay;

/// In Codex's answer to a call that lacked permission.
const REFUSALS: [&str; 3] = ["patch rejected", "approval policy", "approval request failed"];
/// How its answer begins to a call that it could not make.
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
    /// Older rollouts hold no items, so there a failed command may well have been shown.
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
                if self.take(id).is_none() && id.starts_with("exec-") {
                    self.open.last_mut().into_iter().for_each(|script| script.partly_shown = true);
                }
            }
            "function_call_output" | "custom_tool_call_output" => {
                let Some(call) = self.take(payload["call_id"].text()) else { return };
                let failure = call.failure(&payload["output"].prose(), relay);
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
        let input = payload["arguments"].as_str().unwrap_or(payload["input"].text());
        let arguments: Value = json::parse(input).unwrap_or_default();
        let (tool, input) = match arguments["cmd"].as_str() {
            Some(command) => ("shell", command),
            None => (payload["name"].text(), input),
        };
        let id = payload["call_id"].text().into();
        Self { id, tool: tool.into(), input: input.into(), partly_shown: false }
    }

    /// `answer` is what the model was told.
    fn failure(&self, answer: &str, relay: &Relay) -> Option<Failure> {
        let is_refusal = |text: &str| REFUSALS.iter().any(|words| text.contains(words));
        let Some((head, output)) = answer.split_once("\nOutput:\n") else {
            let is_rejection = REJECTIONS.iter().any(|start| answer.starts_with(start));
            let rejection = is_rejection.then(|| Failure::Failed(answer.to_owned()));
            return if is_refusal(answer) { Some(Failure::Refused) } else { rejection };
        };
        let threw = head.starts_with("Script failed");
        // A command that runs on has an item, which will tell how it ended.
        let runs_on = head.contains("\nProcess running") || self.looks_at_running_command();
        if !threw && (runs_on || self.partly_shown) {
            return None;
        }
        if item::hit_the_sandbox(output, relay) || threw && is_refusal(output) {
            return (!self.partly_shown).then_some(Failure::Refused);
        }
        let output = match head.lines().find_map(|l| l.strip_prefix("Process exited with code ")) {
            Some(code) => (code != "0").then(|| output.to_owned()),
            None if threw => Some(output.trim().to_owned()),
            None if head.starts_with("Script ") => failed_in_script(output),
            None => None,
        };
        output.map(Failure::Failed)
    }

    /// `wait` goes on with a script that has yielded.
    fn looks_at_running_command(&self) -> bool {
        matches!(self.tool.as_str(), "write_stdin" | "wait")
            || self.input.contains("tools.write_stdin")
    }
}

/// The output of a command that failed. A script is given each result as JSON, and may print it.
fn failed_in_script(printed: &str) -> Option<String> {
    let mut results = printed.lines().filter_map(|line| json::parse::<Value>(line).ok());
    let failed =
        results.find(|result| result["exit_code"].as_i64().is_some_and(|code| code != 0))?;
    Some(failed["output"].text().to_owned())
}
