//! How a Goal's work gets to its branch: the candidate that was verified, and what became of it.

mod base;
mod note;
mod objection;
mod triggers;

use serde::{Deserialize, Serialize};

pub use self::base::base_after_merges;
pub use self::note::{NOTE_REQUEST, Note, subject_line};
pub use self::objection::{LeftOut, Obstacle, Touch, standing_conflicts};
pub use self::triggers::without_triggers;
use crate::command::{DeliveryStep, Request, Step};
use crate::{Changes, CheckRun, Command, CommitId, Event, Goal, GoalId, Permit, TreeId, Verdict};

/// The files that an agent offers for a branch.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Candidate {
    /// The commit that they are a change to.
    pub base: CommitId,
    /// The files, as git names them.
    pub tree: TreeId,
}

/// A candidate's change to its base, as two states of the record.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct OwnChange {
    /// The changed files as the base has them.
    pub from: TreeId,
    /// The same files as the candidate has them.
    pub to: TreeId,
    /// How the two differ.
    pub changes: Changes,
}

/// How far a Goal's work has come on its way to the branch.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Delivery {
    /// What the Goal's completion is about, with the permit of its verification.
    pub verified: Option<(Candidate, Permit)>,
    /// The commit on the branch that holds the work.
    pub commit: Option<CommitId>,
    /// The Goal's own change, as of its latest recorded state or its commit.
    pub change: Option<OwnChange>,
    /// Whether others' work has been merged into its files.
    pub has_merged: bool,
}

impl Delivery {
    pub(crate) fn apply(&mut self, event: &Event) {
        match event {
            Event::CandidateVerified { candidate, permit } => {
                self.verified = Some((candidate.clone(), *permit));
            }
            Event::SentBack { .. } => self.verified = None,
            Event::Delivered { commit } => self.commit = Some(commit.clone()),
            Event::ChangeRecorded { change } => self.change = Some(change.clone()),
            Event::Merged { .. } => self.has_merged = true,
            Event::WorkspaceRecorded { .. } | Event::RestoreFinished { .. }
                if self.verified.is_none() =>
            {
                self.change = None;
            }
            _ => {}
        }
    }
}

#[doc(hidden)]
impl Goal {
    /// How far its work has come on its way to its [branch](Self::branch).
    pub fn delivery(&self) -> &Delivery {
        &self.delivery
    }

    /// The verified candidate, while no commit on the branch holds it.
    pub fn undelivered(&self) -> Option<&(Candidate, Permit)> {
        if self.delivery.commit.is_some() {
            return None;
        }
        self.delivery.verified.as_ref()
    }

    /// How much the Goal has changed, if that is recorded.
    pub fn changes(&self) -> Option<Changes> {
        match &self.delivery.change {
            Some(own) => Some(own.changes),
            None => self.recorded.latest().map(|_| self.recorded.changes()),
        }
    }
}

/// What a host reports of work that goes to a branch.
#[doc(hidden)]
impl Command {
    /// Names what the verification was about. Commit it with a verdict that completes the Goal.
    pub fn verify_candidate(permit: Permit, candidate: Candidate) -> Self {
        Self(Request::Work(permit, Step::VerifyCandidate(candidate)))
    }

    /// Names the Goal's own change, which from now on is its diff.
    pub fn record_change(goal: GoalId, change: OwnChange) -> Self {
        Self(Request::Deliver(goal, DeliveryStep::RecordChange(change)))
    }

    /// What the branch gained between `from` and `onto` is now in the Goal's files.
    pub fn merge(goal: GoalId, from: CommitId, onto: CommitId, conflicts: Vec<String>) -> Self {
        Self(Request::Deliver(goal, DeliveryStep::Merge { from, onto, conflicts }))
    }

    /// The verified candidate cannot land, so the Goal is active again, with no new budget.
    pub fn send_back(goal: GoalId, rejection: Verdict, failed: Option<CheckRun>) -> Self {
        Self(Request::Deliver(goal, DeliveryStep::SendBack { rejection, failed }))
    }

    /// `commit` holds the Goal's work, and is on the branch.
    pub fn deliver(goal: GoalId, commit: CommitId) -> Self {
        Self(Request::Deliver(goal, DeliveryStep::Finish(commit)))
    }
}
