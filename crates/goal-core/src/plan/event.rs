//! What a plan's log stores. Variants and fields are only ever added, and a new field has a default.

use std::collections::BTreeMap;
use std::num::NonZeroUsize;

use serde::{Deserialize, Serialize};

use super::ids::TaskName;
use super::landing::{Conflict, Merge, Submission, TrialResult};
use crate::{Assurance, Budget, CommitId, GoalId, StopKind, Timestamp, Usage};

/// What the rules know of a task.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Outline {
    /// Also the name of its Goal.
    pub name: TaskName,
    /// What it is about, in one line.
    pub title: String,
    /// The tasks that must land before it starts.
    pub after: Vec<TaskName>,
    /// It has a setup, which may build on the task's slot. So it keeps that slot until it lands.
    #[serde(default)]
    pub has_setup: bool,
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
    /// The title at the top of its file.
    #[serde(default)]
    pub title: Option<String>,
    /// The branch that it began from.
    #[serde(default)]
    pub origin: Option<String>,
}

/// Which tasks a run may start.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Scope {
    /// Any.
    #[default]
    All,
    /// Only those that the user asks for during the run.
    Asked,
}

/// What the user asks of a plan on reviewing it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Wish {
    /// A task that has landed is to be changed as the comments say.
    Revise {
        /// Which task.
        task: TaskName,
        /// In the user's words.
        comments: String,
    },
    /// A change to the branch that is no task of the file's.
    Chore(Chore),
}

/// Work that git does alone if it can, and an agent otherwise. It lands as a task does.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Chore {
    /// Takes the work and the checks of tasks off the branch.
    Reject {
        /// Which tasks.
        tasks: Vec<TaskName>,
        /// The commands that the file gives to other landed tasks too. Older logs do not tell.
        shared: Vec<String>,
    },
    /// Merges another branch into the plan's.
    Update {
        /// Its name.
        branch: String,
        /// Where it is.
        commit: CommitId,
    },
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
    Opened {
        terms: Terms,
        #[serde(default)]
        scope: Scope,
    },
    /// No further task starts in this run.
    Halted,
    /// The run is over, or its host died.
    Closed,
    /// The host is to work on the task. No other task has its slot, which is counted from 1.
    Started {
        task: TaskName,
        #[serde(default)]
        slot: usize,
    },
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
    /// The task is verified by itself, and joins the queue.
    Queued {
        task: TaskName,
        #[serde(default)]
        submission: Submission,
    },
    /// A trial begins: the task is to be checked on the commit of one ahead, or else on the branch.
    Merging {
        task: TaskName,
        #[serde(default)]
        onto: Option<CommitId>,
    },
    /// The task is first in the queue, and has passed.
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
    /// The task's trial has made this commit, on which those behind it can be checked.
    Built { task: TaskName, commit: CommitId },
    /// The task's trial has ended.
    Tried { task: TaskName, result: TrialResult },
    /// What the task's trial rests on is not going to be the branch.
    Outdated { task: TaskName },
    /// The task's commit is to be checked once more, now that all ahead of it have landed.
    Retried { task: TaskName },
    /// The task is back at work to resolve a conflict, and claims those files meanwhile.
    Conflicted { task: TaskName, conflict: Conflict },
    /// The task steps out of the queue, since it changes a file that another has claimed.
    Held { task: TaskName },
    /// The task that was held joins the end of the queue.
    Rejoined { task: TaskName },
    /// The task has held its claim for too long.
    ClaimLapsed { task: TaskName },
    /// The task is to carry out this wish.
    Asked { task: TaskName, wish: Wish },
    /// The task's revision or chore is given up.
    Dropped { task: TaskName },
    /// The work of these tasks is off the branch. Their checks go too, but for those `shared`.
    Rejected { tasks: Vec<TaskName>, shared: Vec<String> },
    /// The user has put the work of a rejected task back on the branch.
    Reinstated { task: TaskName },
    /// This worker has the task's latest attempt.
    Taken { task: TaskName, worker: String },
    /// The task's attempt has ended, or its worker was lost. It leaves the queue, and gets a new one.
    HandedBack { task: TaskName, is_lost: bool },
    /// The Goal goes on from when it had spent only `usage`. What it spent beyond that stays spent.
    Rewound { task: TaskName, goal: GoalId, usage: Usage },
    /// The user has a message for the task's agent, in the host's own form.
    Said { task: TaskName, message: String },
    /// What deserves a look in the task's work, in the host's own form.
    Noted { task: TaskName, note: String },
}
