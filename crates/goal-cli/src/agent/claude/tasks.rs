//! The commands and subagents that Claude Code runs in the background.

use serde_json::Value;

use crate::agent::json::Lenient;

/// The kinds of task that call a model.
const SUBAGENTS: [&str; 2] = ["local_agent", "local_workflow"];

#[derive(Default)]
pub struct Tasks {
    running: Vec<Value>,
}

impl Tasks {
    pub fn is_empty(&self) -> bool {
        self.running.is_empty()
    }

    pub fn has_subagents(&self) -> bool {
        self.running.iter().any(is_subagent)
    }

    pub fn replace(&mut self, all: &Value) {
        self.running = all.items().to_vec();
    }
}

fn is_subagent(task: &Value) -> bool {
    // An ambient one is Claude Code's own housekeeping, which reports to nobody.
    SUBAGENTS.contains(&task["task_type"].text()) && task["ambient"] != true
}
