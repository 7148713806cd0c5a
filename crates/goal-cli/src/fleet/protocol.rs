//! All that goes through Temporal. Its free text is sealed, but for `goal`'s and git's own messages.

use std::collections::BTreeMap;
use std::time::Duration;

use goal_core::plan::{Command, Event, TaskName};
use goal_core::{CommitId, Timestamp};
use serde::{Deserialize, Serialize};

use super::names::PlanId;

/// A worker that has had no answer for this long ends its agents.
pub const CUT_OFF: Duration = Duration::from_secs(15);
/// The server gives a task to another worker after this long without a sign of life.
pub const LOST_AFTER: Duration = Duration::from_secs(20);
/// A piece of anything long stays well below Temporal's limit of 2 MB on a payload.
pub const PIECE_BYTES: usize = 400 << 10;

/// One run of a plan.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Run {
    pub plan: PlanId,
    /// The commit of the record with which it began.
    pub start: CommitId,
}

/// The input of a plan's workflow, and what that passes on when it continues as a new one.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Start {
    pub load: Load,
    /// The events that the record lacks.
    pub unsaved: Vec<Event>,
    pub attempts: Attempts,
}

/// What a workflow knows of attempts beside what the plan does.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Attempts {
    /// The highest that has a workflow.
    pub launched: u64,
    /// The serial number of each one's last report.
    pub heard: BTreeMap<u64, u64>,
    /// Those that have ended, and whose tasks cannot be handed back yet.
    pub ended: Vec<(Attempt, Ending)>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Attempt {
    pub run: Run,
    pub task: TaskName,
    pub number: u64,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Ending {
    /// Its task has landed or stopped.
    Done,
    HandedBack,
    Lost,
    /// The worker could not begin, for this reason.
    Declined(String),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Signal {
    /// From an attempt's worker, which sends it again until the server confirms it.
    Report {
        attempt: Attempt,
        serial: u64,
        commands: Vec<Command>,
    },
    Ended(Attempt, Ending),
    User(Command),
}

/// The answer to a reader that has some of a plan's events.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct News {
    pub start: CommitId,
    /// If the workflow no longer has the next events, this commit of the record does.
    pub read_first: Option<CommitId>,
    pub events: Vec<Event>,
    pub has_more: bool,
    /// What keeps the plan from going on.
    pub trouble: Option<String>,
}

/// Asks for the plan as a commit of its record leaves it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Load {
    pub run: Run,
    pub record: CommitId,
    /// For a new run: the record must first move to its start, from this commit or from nothing.
    pub opening: Option<Opening>,
    /// How many bytes of the answer the workflow has.
    pub offset: usize,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Opening {
    pub from: Option<CommitId>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Loaded {
    /// A part of the plan as JSON, and how many events made it.
    Piece {
        json: String,
        is_last: bool,
        events: usize,
    },
    Superseded,
}

/// Adds events to the record. The same one twice makes the same commit.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Save {
    pub plan: PlanId,
    pub from: CommitId,
    pub events: Vec<Event>,
    pub at: Timestamp,
    /// It happens with the save, or neither does.
    pub along: Option<Along>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Along {
    Land {
        task: TaskName,
        attempt: u64,
        parent: CommitId,
        commit: CommitId,
    },
    /// The run is over. All its work in progress goes, but for that of these tasks.
    Sweep {
        unfinished: Vec<TaskName>,
    },
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Saved {
    As(CommitId),
    /// The branch is not where the commit was checked on it.
    BranchMoved,
    /// The remote does not take the landing, in these words.
    Refused(String),
    /// Someone else has moved the record, so this run is no longer the plan's.
    Superseded,
}

/// The error is a reason to try again later.
pub type Tried<T> = Result<T, String>;
