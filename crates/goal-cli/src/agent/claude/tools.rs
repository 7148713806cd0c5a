//! Follows tool calls, subagents' included, from the request to the result.

use std::collections::HashMap;

use serde_json::{Value, json};

use crate::agent::driver::ToolCall;
use crate::agent::goal_tools;
use crate::agent::json::{Lenient, tool_input};
use crate::agent::relay::Relay;
use crate::agent::role::Need;

#[derive(Clone)]
struct Call {
    tool: String,
    input: String,
}

#[derive(Default)]
pub struct Tools {
    /// Calls that have no result yet, by id. A refused one is `None`, so that it gives no evidence.
    running: HashMap<String, Option<Call>>,
    /// Commands that may outlive their call, by its id.
    jobs: HashMap<String, Call>,
}

impl Tools {
    pub fn start(&mut self, block: &Value, relay: &Relay) {
        let tool = block["name"].text().to_owned();
        let input = tool_input(&block["input"]);
        relay.tool_started(&tool, &input);
        // A subagent's request for permission can overtake its call.
        self.running.entry(block["id"].text().to_owned()).or_insert(Some(Call { tool, input }));
    }

    /// Answers a request for permission.
    pub fn decide(&mut self, request: &Value, relay: &Relay) -> Value {
        let tool = request["tool_name"].text();
        // What the mode leaves open, such as an edit of a settings file, is not a plain edit.
        let need = match request["decision_reason_type"].text() {
            _ if goal_tools::is_tool(tool) => Need::GoalTool,
            "rule" | "hook" | "subcommandResults" => Need::UsersWord,
            _ if request["matched_ask_rule"].is_object() => Need::UsersWord,
            _ => Need::Other,
        };
        if relay.permits(need, tool, &tool_input(&request["input"])) {
            return json!({"behavior": "allow", "updatedInput": request["input"]});
        }
        self.running.insert(request["tool_use_id"].text().to_owned(), None);
        json!({"behavior": "deny", "message": "Permission was not given."})
    }

    /// Claude Code has refused the call `id` by itself.
    pub fn denied(&mut self, id: &Value, relay: &Relay) {
        if let Some(call) = self.running.get_mut(id.text()).and_then(Option::take) {
            relay.refused(&call.tool, &call.input);
        }
    }

    /// Drops the calls in `frame` that an interruption ended: it reports them as refused.
    pub fn forget_aborted(&mut self, frame: &Value) {
        for block in frame["message"]["content"].items() {
            if block["is_error"] == true {
                self.running.remove(block["tool_use_id"].text());
            }
        }
    }

    pub fn results(&mut self, frame: &Value, relay: &Relay) {
        for meta in frame["tool_result_meta"].items() {
            if meta["permission_decision"]["decision"] == "reject" {
                self.denied(&meta["id"], relay);
            }
        }
        for block in frame["message"]["content"].items() {
            let call = self.running.remove(block["tool_use_id"].text()).flatten();
            if let Some(Call { tool, input }) = call {
                let output = block["content"].prose();
                let failed = block["is_error"] == true;
                relay.tool_finished(ToolCall { tool, input, output, failed });
            }
        }
    }

    pub fn task_started(&mut self, task: &Value) {
        let id = task["tool_use_id"].text();
        if let Some(Some(call)) = self.running.get(id)
            && task["task_type"] == "local_bash"
        {
            self.jobs.insert(id.to_owned(), call.clone());
        }
    }

    /// A background command's call only said that it began. How it ended is its real result.
    pub fn task_ended(&mut self, task: &Value, relay: &Relay) {
        let id = task["tool_use_id"].text();
        if let Some(Call { tool, input }) = self.jobs.remove(id)
            && !self.running.contains_key(id)
            && task["status"] != "stopped"
        {
            let output = task["summary"].text().to_owned();
            let failed = task["status"] == "failed";
            relay.tool_finished(ToolCall { tool, input, output, failed });
        }
    }
}
