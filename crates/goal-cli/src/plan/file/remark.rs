//! What `goal` says of a plan's file: how it was read, and what is wrong with it.

use std::path::Path;

use schemars::JsonSchema;
use serde::Serialize;

/// Something to say about a plan's file.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, JsonSchema)]
pub struct Remark {
    /// The line that it is about, counted from 1.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub line: Option<usize>,
    /// For people.
    pub text: String,
}

/// How a plan's file was read.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum Shape {
    /// Each section is a task.
    Sections,
    /// Each numbered heading is a task, in order.
    NumberedHeadings,
    /// Each item of a numbered list is a task, in order.
    NumberedList,
    /// Each open box is a task.
    Checklist,
    /// Ralph's `prd.json`.
    Ralph,
    /// Task Master's `tasks.json`.
    TaskMaster,
    /// The issues of beads.
    Beads,
    /// The output of `gh issue list --json`.
    GithubIssues,
}

impl Remark {
    pub fn at(line: usize, text: impl Into<String>) -> Self {
        Self { line: Some(line), text: text.into() }
    }

    pub fn general(text: impl Into<String>) -> Self {
        Self { line: None, text: text.into() }
    }

    pub fn in_file(&self, file: &Path) -> String {
        let line = self.line.map(|line| format!(", line {line}")).unwrap_or_default();
        format!("{}{line}: {}", file.display(), self.text)
    }
}

impl Shape {
    /// To follow "read as".
    pub const fn words(self) -> &'static str {
        match self {
            Self::Sections => "a task for each section",
            Self::NumberedHeadings => "a task for each numbered heading, in order",
            Self::NumberedList => "a task for each item of its numbered list, in order",
            Self::Checklist => "a checklist, with a task for each open box",
            Self::Ralph => "Ralph's stories, in the order of their priority",
            Self::TaskMaster => "Task Master's tasks",
            Self::Beads => "the issues of beads",
            Self::GithubIssues => "a list of GitHub issues",
        }
    }
}
