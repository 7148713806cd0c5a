//! Steps for the scripted model.

use serde_json::{Value, json};

use super::programs::Program;

pub const OBJECTIVE: &str = "create the file named done";
/// The prompts of a subagent and of one that it starts.
pub const TASK: &str = "Dig-a-hole.";
pub const INNER_TASK: &str = "Dig-deeper.";

/// Text in requests that offer tools and are not the agent's next step: a title, a review of a
/// command, or a summary.
const SIDE_CALLS: [&str; 3] =
    ["generate a very short title", "respond_in_schema", "task is to create a detailed summary"];

/// A script in which no two calls cost the same, so that a call counted in another's place shows.
pub fn script(steps: &[Value]) -> Value {
    let priced = steps.iter().zip(1_u64..).map(|(step, n)| {
        let usage = json!({"input": 1000 + 130 * n, "cached": 400 + 10 * n, "output": 50 + n});
        with(json!({"usage": usage}), step.clone())
    });
    json!({
        "steps": priced.collect::<Vec<_>>(),
        "side_if": SIDE_CALLS,
        "conversations": [OBJECTIVE, TASK, INNER_TASK],
    })
}

/// `object` with more `fields`.
pub fn with(mut object: Value, fields: Value) -> Value {
    if let (Some(object), Value::Object(fields)) = (object.as_object_mut(), fields) {
        object.extend(fields);
    }
    object
}

pub fn by_subagent(steps: impl IntoIterator<Item = Value>) -> Vec<Value> {
    steps.into_iter().map(|step| with(step, json!({"by": TASK}))).collect()
}

/// Makes `step` the answer to every request that holds `text`.
pub fn whenever(text: &str, step: Value) -> Value {
    with(step, json!({"if": text}))
}

/// Makes `step` the answer to requests for titles and summaries.
pub fn aside(step: Value) -> Value {
    with(step, json!({"side": true}))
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
