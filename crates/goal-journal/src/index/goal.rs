//! One Goal as the index knows it.

use std::path::{Path, PathBuf};

use goal_core::view::StatusView;
use goal_core::{Goal, State, Timestamp};
use serde::{Deserialize, Serialize};

use crate::Position;
use crate::lease::Lease;

/// Whether a Goal is still its journal's current one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Tenure {
    /// It is.
    Current,
    /// Another Goal took its place.
    Replaced,
    /// It was cleared.
    Cleared,
}

impl Tenure {
    /// The name used in JSON.
    pub const fn as_str(self) -> &'static str {
        match self {
            Self::Current => "current",
            Self::Replaced => "replaced",
            Self::Cleared => "cleared",
        }
    }
}

/// A Goal's stretch of its journal, and the state at the end of that.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Span {
    pub(super) first: u64,
    pub(super) last: u64,
    pub(super) updated_at: Timestamp,
    pub(super) tenure: Tenure,
    pub(super) state: State,
}

/// A present or past Goal, and where its history is.
#[derive(Clone, Debug)]
pub struct IndexedGoal {
    journal: PathBuf,
    goal: Goal,
    span: Span,
}

impl IndexedGoal {
    pub(super) fn new(journal: &Path, span: Span) -> Option<Self> {
        Some(Self { journal: journal.to_owned(), goal: span.state.goal()?.clone(), span })
    }

    /// Its journal, as that was named to the index.
    pub fn journal(&self) -> &Path {
        &self.journal
    }

    /// The Goal as it is, or as it was at its end, with any spend that was reported later.
    pub const fn goal(&self) -> &Goal {
        &self.goal
    }

    /// Whether it is still its journal's current Goal.
    pub const fn tenure(&self) -> Tenure {
        self.span.tenure
    }

    /// The record that created it. Its history is read after [`Position::previous`] of this.
    pub fn first(&self) -> Position {
        self.span.first.into()
    }

    /// Its last record so far.
    pub fn last(&self) -> Position {
        self.span.last.into()
    }

    /// The time of that record.
    pub const fn updated_at(&self) -> Timestamp {
        self.span.updated_at
    }

    /// Its status at `now`. Where a host should be running, this looks whether it is.
    pub fn status(&self, now: Timestamp) -> StatusView {
        let state = &self.span.state;
        let attached = state.needs_lease() && Lease::is_held(&self.journal).unwrap_or(false);
        StatusView::new(state, now, attached)
    }
}
