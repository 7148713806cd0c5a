//! What a plan's log stores about landings. Fields are only ever added, each with a default.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::ids::TaskName;
use crate::{Assurance, CommitId, GoalId, TestCounts, TreeId};

/// A command that must pass on the branch from now on.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Check {
    /// Its command line.
    pub command: String,
    /// No agent may learn what it is.
    pub hidden: bool,
    /// How long it may take.
    pub timeout: Option<Duration>,
    /// How many times in a row it must pass. 0 counts as 1.
    pub passes: u32,
    /// Its exit status is all that counts.
    pub trust_exit_status: bool,
    /// Its tests when it last passed, which a later run must not fall short of.
    pub tests: Option<TestCounts>,
}

/// The files that no later task may touch once a task has landed.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Protection {
    /// Globs for the files that the task's commit holds.
    pub protect: Vec<String>,
    /// Globs that no new file may match either.
    pub freeze: Vec<String>,
}

/// A task's work merged with the branch, which has passed every check.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Merge {
    /// The Goal that verified the work. A chore that git could do alone has none.
    pub goal: Option<GoalId>,
    /// The commit that the branch was at.
    pub parent: CommitId,
    /// The files that passed.
    pub tree: TreeId,
    /// The checks that are new to the branch, or whose terms or tests have changed.
    pub checks: Vec<Check>,
    /// What the task protects.
    #[serde(default)]
    pub protection: Protection,
    /// The commands of the task's own checks.
    #[serde(default)]
    pub own: Vec<String>,
}

/// What the queue knows of work that waits to land.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Submission {
    /// What the completion of the task's Goal rests on.
    pub assurance: Option<Assurance>,
    /// The task's own checks.
    pub checks: Vec<Check>,
    /// What the task protects.
    pub protection: Protection,
    /// The files that it changes, up to [`MAX_LISTED_FILES`](crate::limits::MAX_LISTED_FILES).
    pub files: Vec<String>,
}

/// Where a task's work could not be merged with others'.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Conflict {
    /// The files, up to [`MAX_LISTED_FILES`](crate::limits::MAX_LISTED_FILES).
    pub files: Vec<String>,
    /// The tasks that had changed them.
    pub with: Vec<TaskName>,
}

/// What came of checking a task's work on top of what is ahead of it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum TrialResult {
    /// Every check has passed.
    Passed(Merge),
    /// The checks pass, and their tests are in doubt. That may be the doing of a task ahead.
    InDoubt,
    /// It could not be merged.
    Conflict(Conflict),
    /// It may not land as it is.
    Failed,
}
