//! What the index is asked, and what it answers.

use std::fmt;
use std::path::{Path, PathBuf};

use goal_core::{GoalId, Status, Timestamp};

use super::goal::IndexedGoal;

/// Which Goals to list. The default passes all, and each condition narrows it.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Filter {
    pub(super) id: Option<GoalId>,
    pub(super) statuses: Vec<Status>,
    pub(super) since: Option<Timestamp>,
    pub(super) before: Option<Timestamp>,
    pub(super) text: Option<String>,
    pub(super) limit: Option<u32>,
}

impl Filter {
    /// The Goal with this id. An import can put one Goal in several journals.
    pub const fn id(mut self, id: GoalId) -> Self {
        self.id = Some(id);
        self
    }

    /// Goals with this status, or with any other that was given. A past Goal keeps the status
    /// that it had when it was replaced or cleared, but is never found as active.
    pub fn status(mut self, status: Status) -> Self {
        self.statuses.push(status);
        self
    }

    /// Goals whose last record is from `time` or later.
    pub const fn active_since(mut self, time: Timestamp) -> Self {
        self.since = Some(time);
        self
    }

    /// Goals that were created before `time`.
    pub const fn created_before(mut self, time: Timestamp) -> Self {
        self.before = Some(time);
        self
    }

    /// Goals whose objective contains `text`, in any case.
    pub fn containing(mut self, text: &str) -> Self {
        self.text = Some(text.to_lowercase());
        self
    }

    /// No more than `count` Goals.
    pub const fn limit(mut self, count: u32) -> Self {
        self.limit = Some(count);
        self
    }
}

/// The answer to [`Index::list`](super::Index::list).
#[derive(Clone, Debug, Default)]
pub struct Listing {
    pub(super) goals: Vec<IndexedGoal>,
    pub(super) copies: Vec<IndexedGoal>,
    pub(super) problems: Vec<Problem>,
    pub(super) journals_read: usize,
}

impl Listing {
    /// The Goals.
    pub fn goals(&self) -> &[IndexedGoal] {
        &self.goals
    }

    /// The Goals, by value.
    pub fn into_goals(self) -> Vec<IndexedGoal> {
        self.goals
    }

    /// Every copy of each Goal that an import has put in several journals, whatever the filter.
    /// The copies of one Goal are next to each other.
    pub fn copies(&self) -> &[IndexedGoal] {
        &self.copies
    }

    /// The journals whose Goals may be missing or out of date. Show them to the user.
    pub fn problems(&self) -> &[Problem] {
        &self.problems
    }

    /// How many journals had changed and were opened.
    pub const fn journals_read(&self) -> usize {
        self.journals_read
    }
}

/// A journal that could not be read to its end. It displays as the reason.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Problem {
    pub(super) journal: PathBuf,
    pub(super) reason: String,
}

impl Problem {
    /// The journal, as it was named to the index.
    pub fn journal(&self) -> &Path {
        &self.journal
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.reason)
    }
}
