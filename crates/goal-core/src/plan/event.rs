//! What a plan's log stores. Variants and fields are only ever added, and a new field has a default.

use std::collections::BTreeMap;
use std::num::NonZeroUsize;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::ids::TaskName;
use crate::{Assurance, Budget, CommitId, GoalId, StopKind, TestCounts, Timestamp, TreeId, Usage};

/// What the rules know of a task.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Outline {
    /// Also the name of its Goal.
    pub name: TaskName,
    /// What it is about, in one line.
    pub title: String,
    /// The tasks that must land before it starts.
    pub after: Vec<TaskName>,
}

/// What a plan runs under.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Terms {
    /// Where the tasks come from.
    pub file: String,
    /// The defaults of every task, in the host's own form.
    pub options: String,
    /// How many tasks may run at once.
    pub jobs: NonZeroUsize,
    /// The ceilings on the whole plan, each in its budget's unit.
    pub totals: BTreeMap<Budget, u64>,
}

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
    /// The Goal that verified the work.
    pub goal: GoalId,
    /// The commit that the branch was at.
    pub parent: CommitId,
    /// The files that passed.
    pub tree: TreeId,
    /// The checks that are new to the branch, or whose terms or tests have changed.
    pub checks: Vec<Check>,
    /// What the task protects.
    #[serde(default)]
    pub protection: Protection,
}

/// What a provider told one task, which holds for all.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Limit {
    /// When it is worth another try.
    pub until: Timestamp,
    /// The provider stated that time. Otherwise a plan or a credit is used up.
    pub is_stated: bool,
    /// In the provider's words.
    pub reason: String,
}

/// Why a task ended without landing.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Stop {
    /// For programs.
    pub cause: StopCause,
    /// For people.
    pub reason: String,
}

/// What ended a task.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum StopCause {
    /// Its Goal stopped.
    Goal(StopKind),
    /// The user cleared its Goal.
    Cleared,
    /// The host could not do its part, such as the task's setup.
    Failed,
}

/// A fact about a plan.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[allow(missing_docs, reason = "the fields are named by their types")]
pub enum Event {
    /// These are the tasks now, beside those that have landed or must.
    Outlined { tasks: Vec<Outline> },
    /// A run begins. Each task that stopped is looked at again.
    Opened { terms: Terms },
    /// No further task starts in this run.
    Halted,
    /// The run is over, or its host died.
    Closed,
    /// The host is to work on the task.
    Started { task: TaskName },
    /// The task's Goal is being driven, so any earlier stop is past.
    Working { task: TaskName, goal: GoalId },
    /// All that one of the task's Goals has spent.
    Spent { task: TaskName, goal: GoalId, usage: Usage },
    /// The plan ran for this much longer.
    TimeCharged { millis: u64 },
    /// The agent's provider takes no work from any task for now.
    Limited { agent: String, limit: Limit },
    /// The user has been told how the plan stands.
    Announced,
    /// The task is verified by itself, and waits for its turn to land.
    Queued { task: TaskName },
    /// It is the task's turn to merge.
    Merging { task: TaskName },
    /// The merged work has passed.
    Approved { task: TaskName, merge: Merge },
    /// The task is back at work, and gives up its turn.
    SentBack { task: TaskName },
    /// The branch holds the task's work.
    Landed { task: TaskName, commit: CommitId, assurance: Option<Assurance> },
    /// The task ended without landing.
    Stopped { task: TaskName, stop: Stop },
    /// A task that had stopped may start again.
    Released { task: TaskName },
    /// The task's Goal was verified before its host died, so it starts even if a total is spent.
    FoundVerified { task: TaskName },
}
