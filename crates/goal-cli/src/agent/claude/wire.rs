//! The frames that Claude Code is sent.

use serde_json::{Value, json};

/// The hook that Claude Code calls before it acts on a prompt, its own notifications included.
pub const BEFORE_PROMPT: &str = "before-prompt";
/// The hook that it calls before each tool, in subagents too. Since it waits for the answer, it
/// never runs ahead of what has been charged.
pub const BEFORE_TOOL: &str = "before-tool";
/// How long a hook may go unanswered: just under the longest timer that JavaScript can set.
const HOOK_SECONDS: u64 = 2_000_000;

/// A control request. Its name is also its id, so only one of a kind may be unanswered.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Request {
    Initialize,
    /// Ends the running prompt, queued prompts and subagents, but no background command.
    Interrupt,
    /// Asks for the conversation's running totals.
    Usage,
}

impl Request {
    fn name(self) -> &'static str {
        match self {
            Self::Initialize => "initialize",
            Self::Interrupt => "interrupt",
            Self::Usage => "get_usage",
        }
    }

    /// The request that `response` answers.
    pub fn answered_by(response: &Value) -> Option<Self> {
        let all = [Self::Initialize, Self::Interrupt, Self::Usage];
        all.into_iter().find(|request| response["request_id"] == request.name())
    }

    pub fn frame(self) -> Value {
        let hook = |id: &str| json!([{"hookCallbackIds": [id], "timeout": HOOK_SECONDS}]);
        let mut request = match self {
            Self::Initialize => json!({
                "hooks": {"UserPromptSubmit": hook(BEFORE_PROMPT), "PreToolUse": hook(BEFORE_TOOL)},
                // Otherwise a subagent's call shows only if it uses a tool.
                "forwardSubagentText": true,
            }),
            Self::Interrupt => json!({"cancel_queued": true}),
            Self::Usage => json!({"skip_behaviors": true}),
        };
        request["subtype"] = self.name().into();
        json!({"type": "control_request", "request_id": self.name(), "request": request})
    }
}

/// Claude Code drops a prompt whose `uuid` the conversation already holds.
pub fn prompt(uuid: &str, text: &str) -> Value {
    json!({"type": "user", "uuid": uuid, "message": {"role": "user", "content": text}})
}

/// A message for a running turn. It is read as written, even if it looks like `/clear` or `@file`.
pub fn message(uuid: &str, text: &str) -> Value {
    let mut frame = prompt(uuid, text);
    frame["client_composed"] = true.into();
    frame
}

/// Answers the control request `frame`.
pub fn answer(frame: &Value, answer: Value) -> Value {
    let response =
        json!({"subtype": "success", "request_id": frame["request_id"], "response": answer});
    json!({"type": "control_response", "response": response})
}

pub fn unsupported(frame: &Value) -> Value {
    let response =
        json!({"subtype": "error", "request_id": frame["request_id"], "error": "not supported"});
    json!({"type": "control_response", "response": response})
}
