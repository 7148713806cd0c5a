//! What an engine keeps beside a journal.

use std::path::{Path, PathBuf};

use goal_core::GoalId;

/// The folder for what an engine can do without: caches, a link, process ids.
pub fn scratch_folder(journal: &Path) -> PathBuf {
    journal.with_added_extension("scratch")
}

/// Where what was written during a Goal's comparisons is kept.
pub fn aside_folder(scratch: &Path, goal: GoalId) -> PathBuf {
    aside_folders(scratch).join(goal.to_string())
}

/// The folder that holds each Goal's [`aside_folder`].
pub fn aside_folders(scratch: &Path) -> PathBuf {
    scratch.join("set-aside")
}

/// Where the changed versions of restored hooks and settings are kept.
pub fn restored_folder(scratch: &Path) -> PathBuf {
    scratch.join("changed-hooks")
}

/// Where a check's output is kept if it is too long to tell. An agent may read it.
pub fn check_logs_folder(scratch: &Path) -> PathBuf {
    scratch.join("checks")
}

/// Says what is running now.
pub fn board_file(scratch: &Path) -> PathBuf {
    scratch.join("running")
}

/// Holds the prompts that a Goal's agents were sent.
pub fn prompts_file(scratch: &Path, goal: GoalId) -> PathBuf {
    scratch.join(format!("prompts-{goal}.jsonl"))
}

/// Says what the latest prompt has told its conversation.
pub fn told_file(scratch: &Path) -> PathBuf {
    scratch.join("told")
}
