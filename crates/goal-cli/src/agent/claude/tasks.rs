//! The commands and subagents that Claude Code runs in the background.

use std::collections::HashMap;

use serde_json::Value;

use crate::agent::json::Lenient;

/// The kinds of task that call a model.
const SUBAGENTS: [&str; 2] = ["local_agent", "local_workflow"];

#[derive(Default)]
pub struct Tasks {
    /// Whether each is a subagent, by its id.
    running: HashMap<String, bool>,
}

impl Tasks {
    pub fn is_empty(&self) -> bool {
        self.running.is_empty()
    }

    pub fn has_subagents(&self) -> bool {
        self.running.values().any(|&is_subagent| is_subagent)
    }

    pub fn replace(&mut self, all: &Value) {
        self.running.clear();
        all.items().iter().for_each(|task| self.start(task));
    }

    pub fn start(&mut self, task: &Value) {
        // An ambient one is Claude Code's own housekeeping, which reports to nobody.
        let is_subagent = SUBAGENTS.contains(&task["task_type"].text()) && task["ambient"] != true;
        self.running.insert(task["task_id"].text().to_owned(), is_subagent);
    }

    pub fn end(&mut self, task: &Value) {
        self.running.remove(task["task_id"].text());
    }
}
