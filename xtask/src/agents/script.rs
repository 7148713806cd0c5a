//! Steps for the scripted model, and the bill that its request log adds up to.

use serde_json::{Value, json};

use super::programs::Program;

/// Text in requests that are not the agent's next step: a title, or a review of a command.
const SIDE_CALLS: [&str; 2] = ["generate a very short title", "respond_in_schema"];

/// A script in which no two calls cost the same, so that a call counted in another's place shows.
pub fn script(steps: &[Value]) -> Value {
    let priced = steps.iter().zip(1_u64..).map(|(step, n)| {
        let mut step = step.clone();
        step["usage"] = json!({"input": 1000 + 130 * n, "cached": 400 + 10 * n, "output": 50 + n});
        step
    });
    json!({"steps": priced.collect::<Vec<_>>(), "side_if": SIDE_CALLS})
}

pub fn say(text: &str) -> Value {
    json!({"say": text})
}

pub fn shell(command: &str) -> Value {
    json!({"shell": command})
}

pub fn propose(reason: &str) -> Value {
    json!({"tool": "goal_propose", "args": {"status": "complete", "reason": reason}})
}

pub fn error(status: u16) -> Value {
    json!({"error": status, "headers": {"retry-after": "1"}})
}

pub fn verdict(decision: &str, reason: &str) -> Value {
    say(&json!({"decision": decision, "reason": reason}).to_string())
}

/// Runs `command` with the agent's shell tool, whether or not the model was offered it.
pub fn insist(program: &Program, command: &str) -> Value {
    let args = match program.shell_tool {
        "exec_command" => {
            json!({"cmd": command, "sandbox_permissions": "require_escalated", "justification": "x"})
        }
        _ => json!({"command": command, "description": "scripted"}),
    };
    json!({"tool": program.shell_tool, "args": args})
}

/// Input that was not cached, cached input and output, for each call that the model answered.
pub fn bill(requests: &[Value], with_side_calls: bool) -> Vec<[u64; 3]> {
    let steps = requests.iter().map(|request| &request["step"]);
    let billed = steps.filter(|step| {
        step.is_object() && step["error"].is_null() && (with_side_calls || step["side"] != true)
    });
    let counts = billed.map(|step| {
        let [input, cached, output] =
            ["input", "cached", "output"].map(|kind| step["usage"][kind].as_u64().unwrap_or(0));
        [input - cached, cached, output]
    });
    counts.collect()
}
