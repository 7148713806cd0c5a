//! The steps that differ with an agent's tools and with its provider.

use std::time::Duration;

use jiff::Timestamp;
use serde_json::{Value, json};

use super::script::{TASK, say, shell, with};

/// An agent, whether it is driven directly or through an adapter.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Family {
    Claude,
    Codex,
    Qwen,
    Gemini,
    Opencode,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Place {
    Foreground,
    Background,
}

impl Family {
    /// Starts a subagent, which takes the steps that are [`by_subagent`](super::script::by_subagent).
    pub fn delegate(self, place: Place) -> Vec<Value> {
        self.delegate_as(TASK, place)
    }

    pub fn delegate_as(self, prompt: &str, place: Place) -> Vec<Value> {
        let task = json!({"description": "dig", "prompt": prompt});
        let background = place == Place::Background;
        let (tool, args) = match self {
            Self::Claude => ("Agent", with(task, json!({"run_in_background": background}))),
            Self::Qwen => ("agent", with(task, json!({"run_in_background": background}))),
            Self::Codex => ("spawn_agent", json!({"message": prompt})),
            Self::Gemini => ("invoke_agent", json!({"agent_name": "generalist", "prompt": prompt})),
            Self::Opencode => {
                ("task", with(task, json!({"subagent_type": "general", "background": background})))
            }
        };
        let wait = (self == Self::Codex && !background).then(|| json!({"tool": "wait_agent"}));
        [json!({"tool": tool, "args": args})].into_iter().chain(wait).collect()
    }

    /// A subagent's last step.
    pub fn hand_in(self) -> Value {
        match self {
            Self::Gemini => json!({"tool": "complete_task", "args": {"result": "I dug."}}),
            _ => say("I dug."),
        }
    }

    /// Leaves `command`, which has no single quote, running.
    pub fn job(self, command: &str) -> Value {
        let args = match self {
            Self::Claude => json!({"run_in_background": true}),
            Self::Codex => json!({"yield_time_ms": 300}),
            Self::Qwen | Self::Gemini => json!({"is_background": true}),
            Self::Opencode => return shell(&format!("nohup sh -c '{command}' >/dev/null 2>&1 &")),
        };
        with(shell(command), json!({"args": args}))
    }

    /// What its provider answers when a plan is used up for the next `wait`.
    pub fn plan_limit(self, wait: Duration) -> Value {
        let reset = Timestamp::now() + wait;
        let seconds = wait.as_secs();
        let form = match self {
            Self::Claude => json!({"headers": {
                "anthropic-ratelimit-unified-status": "rejected",
                "anthropic-ratelimit-unified-representative-claim": "five_hour",
                "anthropic-ratelimit-unified-reset": reset.as_second(),
                "retry-after": seconds,
            }}),
            Self::Codex => json!({
                "headers": {"X-Codex-Active-Limit": "premium"},
                "body": {"error": {
                    "type": "usage_limit_reached",
                    "plan_type": "plus",
                    "resets_at": reset.as_second(),
                }},
            }),
            Self::Qwen => {
                let time = reset.strftime("%m-%d %H:%M:%S UTC");
                let message =
                    format!("Your quota has been exhausted. The quota will reset at {time}.");
                json!({"body": {"error": {"code": "insufficient_quota", "message": message}}})
            }
            Self::Gemini => json!({"body": {"error": {
                "code": 429,
                "status": "RESOURCE_EXHAUSTED",
                "message": format!("You have exhausted your capacity. Your quota will reset after {seconds}s."),
                "details": [
                    {
                        "@type": "type.googleapis.com/google.rpc.ErrorInfo",
                        "reason": "QUOTA_EXHAUSTED",
                        "domain": "cloudcode-pa.googleapis.com",
                    },
                    {
                        "@type": "type.googleapis.com/google.rpc.RetryInfo",
                        "retryDelay": format!("{seconds}s"),
                    },
                ],
            }}}),
            Self::Opencode => json!({"headers": {"retry-after": seconds}}),
        };
        with(form, json!({"error": 429}))
    }
}
