//! The record of the work: states of the workspace that a host has kept, and returns to them.
//!
//! The host keeps the content. The history names each state, and says whose work it was.

mod provenance;
mod timeline;
mod undoing;

use std::fmt;

use serde::{Deserialize, Serialize};

pub use self::provenance::{Author, Provenance, Transition};
pub use self::timeline::{Attempt, Timeline};
pub use self::undoing::Undoing;
use crate::command::{RecordStep, Request, Step};
use crate::{Command, GoalId, Permit};

/// The host's name for a state of the workspace. Equal content has the same name.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct TreeId(String);

impl TreeId {
    /// The state that the host calls `name`.
    pub fn new(name: impl Into<String>) -> Self {
        Self(name.into())
    }

    /// That name.
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

/// How much two states of the workspace differ.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct Changes {
    /// Files that were added, changed or deleted.
    pub files: u64,
    /// Lines added to text files.
    pub insertions: u64,
    /// Lines removed from them.
    pub deletions: u64,
}

impl Changes {
    /// So many files and lines.
    pub const fn new(files: u64, insertions: u64, deletions: u64) -> Self {
        Self { files, insertions, deletions }
    }
}

impl std::iter::Sum for Changes {
    fn sum<I: Iterator<Item = Self>>(all: I) -> Self {
        all.fold(Self::default(), |sum, more| Self {
            files: sum.files.saturating_add(more.files),
            insertions: sum.insertions.saturating_add(more.insertions),
            deletions: sum.deletions.saturating_add(more.deletions),
        })
    }
}

/// As in `2 files, +10 -3`.
impl fmt::Display for Changes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { files, insertions, deletions } = *self;
        write!(f, "{files} {}", if files == 1 { "file" } else { "files" })?;
        match (insertions, deletions) {
            (0, 0) => Ok(()),
            _ => write!(f, ", +{insertions} -{deletions}"),
        }
    }
}

/// How two states differ in the ignored files that they keep. Those are no work, but can be undone.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct IgnoredChanges {
    /// Files that are new.
    pub added: u64,
    /// Files that were changed or removed.
    pub replaced: u64,
}

/// A state of the workspace that the host has made durable.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Recording {
    pub(crate) tree: TreeId,
    pub(crate) since_last: Changes,
    pub(crate) since_start: Changes,
    /// Only a command has it. The history has it as an event of its own.
    #[serde(skip)]
    pub(crate) ignored: IgnoredChanges,
}

impl Recording {
    /// `tree`, and how it differs from the Goal's latest state and from its first.
    pub const fn new(tree: TreeId, since_last: Changes, since_start: Changes) -> Self {
        let ignored = IgnoredChanges { added: 0, replaced: 0 };
        Self { tree, since_last, since_start, ignored }
    }

    /// The same, with how its ignored files differ from those of the Goal's latest state.
    #[must_use]
    pub fn with_ignored(self, ignored: IgnoredChanges) -> Self {
        Self { ignored, ..self }
    }

    /// Which state.
    pub const fn tree(&self) -> &TreeId {
        &self.tree
    }
}

/// Why the workspace returns to an earlier state.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum RestoreKind {
    /// The user takes back this turn, or with `None`, the last redo.
    Undo(Option<u64>),
    /// The user returns to the end of this turn; 0 is the start.
    UndoTo(u64),
    /// The user returns to where the last undo began.
    Redo,
    /// This turn did not beat the best score.
    Discard(u64),
}

impl RestoreKind {
    pub(crate) const fn is_by_user(self) -> bool {
        !matches!(self, Self::Discard(_))
    }
}

/// What happened, as a clause.
impl fmt::Display for RestoreKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Undo(Some(turn)) | Self::Discard(turn) => write!(f, "undid turn {turn}"),
            Self::Undo(None) => f.write_str("undid the last redo"),
            Self::UndoTo(0) => f.write_str("returned to the start"),
            Self::UndoTo(turn) => write!(f, "returned to the end of turn {turn}"),
            Self::Redo => f.write_str("returned to where the last undo began"),
        }
    }
}

/// A return to a recorded state.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Restore {
    pub(crate) kind: RestoreKind,
    pub(crate) to: TreeId,
}

impl Restore {
    /// Why.
    pub const fn kind(&self) -> RestoreKind {
        self.kind
    }

    /// The state to return to.
    pub const fn to(&self) -> &TreeId {
        &self.to
    }
}

/// Where a Goal's record stands.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Recorded {
    pub(crate) start: Option<TreeId>,
    pub(crate) latest: Option<TreeId>,
    pub(crate) changes: Changes,
    /// The turn that was given the latest state, until what it left is recorded.
    pub(crate) open_turn: Option<u64>,
    pub(crate) restoring: Option<Restore>,
    /// The user's last restore, until a turn that was told of it finishes.
    pub(crate) untold: Option<RestoreKind>,
}

impl Recorded {
    /// The first state.
    pub const fn start(&self) -> Option<&TreeId> {
        self.start.as_ref()
    }

    /// The newest state.
    pub const fn latest(&self) -> Option<&TreeId> {
        self.latest.as_ref()
    }

    /// How the newest state differs from the first.
    pub const fn changes(&self) -> Changes {
        self.changes
    }

    /// The turn whose work is not recorded yet.
    pub const fn open_turn(&self) -> Option<u64> {
        self.open_turn
    }

    /// A restore that began and has not finished, as after a crash.
    pub const fn restoring(&self) -> Option<&Restore> {
        self.restoring.as_ref()
    }

    pub(crate) fn add(&mut self, recording: &Recording) {
        self.start.get_or_insert_with(|| recording.tree.clone());
        self.latest = Some(recording.tree.clone());
        self.changes = recording.since_start;
        self.open_turn = None;
    }

    pub(crate) fn hand_over(&mut self, turn: u64) {
        self.open_turn = Some(turn);
        self.restoring = None;
    }

    pub(crate) fn start_restore(&mut self, restore: &Restore) {
        self.restoring = Some(restore.clone());
        if restore.kind.is_by_user() {
            self.untold = Some(restore.kind);
        }
    }

    pub(crate) fn finish_restore(&mut self, recording: &Recording) {
        self.restoring = None;
        self.add(recording);
    }

    /// What the next prompt says of the user's undo or redo.
    pub(crate) fn notice(&self) -> Option<String> {
        Some(format!(
            "Since your last turn the user has put back earlier files: they {}. Do not rely on \
             what you remember of them, and do not simply repeat work that was taken back.",
            self.untold?
        ))
    }
}

/// What a host that records the workspace reports.
#[doc(hidden)]
impl Command {
    /// Names the workspace as it is now. It is the work of the turn that was last handed it, even
    /// one that was cancelled, unless that turn's work has been recorded already.
    pub fn record_workspace(goal: GoalId, recording: Recording) -> Self {
        Self(Request::Record(goal, RecordStep::Add(recording)))
    }

    /// The turn is about to be given the workspace, which has just been recorded.
    pub fn hand_over_workspace(permit: Permit) -> Self {
        Self(Request::Work(permit, Step::HandOverWorkspace))
    }

    /// Commit this after recording the present state, and before changing any file. The user's
    /// restore is refused during a turn.
    pub fn start_restore(goal: GoalId, restore: Restore) -> Self {
        Self(Request::Record(goal, RecordStep::StartRestore(restore)))
    }

    /// The restore is done, and left the workspace as `recording`.
    pub fn finish_restore(goal: GoalId, recording: Recording) -> Self {
        Self(Request::Record(goal, RecordStep::FinishRestore(recording)))
    }
}
