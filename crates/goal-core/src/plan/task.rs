//! One task of a plan, as its events leave it.

use super::event::{Chore, Outline, Stop};
use super::landing::{Conflict, Merge};
use crate::{Assurance, CommitId, GoalId};

/// How far a task has come.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub enum Stage {
    /// It has yet to start in this run.
    Pending,
    /// Its Goal is at work.
    Running,
    /// It is in the queue, and has no trial.
    Queued,
    /// It is in the queue, and has a trial.
    Merging,
    /// It has passed, and the branch is about to move.
    Approved(Merge),
    /// It is on the branch, as this commit.
    Landed(CommitId),
    /// See [`Task::stop`].
    Stopped,
    /// It had landed, and its work was taken off the branch.
    Rejected,
}

impl Stage {
    /// Whether it takes up one of the plan's jobs.
    pub const fn is_busy(&self) -> bool {
        matches!(self, Self::Running | Self::Queued | Self::Merging | Self::Approved(_))
    }

    /// The task's commit, once it is on the branch.
    pub const fn commit(&self) -> Option<&CommitId> {
        if let Self::Landed(commit) = self { Some(commit) } else { None }
    }

    /// Whether nothing more is to be done about the task.
    pub const fn is_settled(&self) -> bool {
        matches!(self, Self::Landed(_) | Self::Rejected)
    }

    /// Whether the task is on the branch.
    pub const fn has_landed(&self) -> bool {
        matches!(self, Self::Landed(_))
    }
}

/// One task of a plan.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Task {
    /// Its name and its place in the order.
    pub outline: Outline,
    /// How far it has come.
    pub stage: Stage,
    /// Its latest Goal.
    pub goal: Option<GoalId>,
    /// Its last stop, until it is worked on again.
    pub stop: Option<Stop>,
    /// What its Goal's completion rested on, once it has landed.
    pub assurance: Option<Assurance>,
    /// Its commits, oldest first. A revision adds one, and that of a rejected task begins anew.
    pub commits: Vec<CommitId>,
    /// Those that it was sent back for, oldest first.
    pub conflicts: Vec<Conflict>,
    /// The changes that the user has asked for, until they land.
    pub revision: Option<Revision>,
    /// What it does, if it is no task of the file's.
    pub chore: Option<Chore>,
    /// The number of its latest attempt, which no other task has had.
    pub attempt: u64,
    /// The worker that has taken that attempt.
    pub worker: Option<String>,
    /// How many workers it has lost since it started.
    pub lost_workers: u32,
    /// What the user has said to it since it last landed, oldest first.
    pub messages: Vec<String>,
    /// What deserves a look in its work.
    pub note: Option<String>,
}

/// A change to a task that had landed.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Revision {
    /// In the user's words.
    pub comments: String,
    /// How the task stood before.
    pub(super) stage: Stage,
    /// Its Goal of then.
    pub goal: Option<GoalId>,
}

impl Task {
    pub(super) const fn new(outline: Outline) -> Self {
        Self {
            outline,
            stage: Stage::Pending,
            goal: None,
            stop: None,
            assurance: None,
            commits: Vec::new(),
            conflicts: Vec::new(),
            revision: None,
            chore: None,
            attempt: 0,
            worker: None,
            lost_workers: 0,
            messages: Vec::new(),
            note: None,
        }
    }

    /// Whether the branch has work of this task's, be it under revision or not.
    pub fn is_on_branch(&self) -> bool {
        self.revision.as_ref().map_or(&self.stage, |revision| &revision.stage).has_landed()
    }
}
