//! Every Goal of many journals, past ones included, without reading those that have not changed.
//!
//! ```
//! use goal_core::{Command, NewGoal, Status};
//! use goal_journal::index::{Filter, Index};
//! use goal_journal::{Store, new_goal_id};
//!
//! let folder = tempfile::tempdir()?;
//! let journal = folder.path().join("journal");
//! Store::open(&journal)?.dispatch(Command::create(NewGoal::new(new_goal_id()?, "Fix the build")))?;
//!
//! let index = Index::new(folder.path().join("index.sqlite"));
//! let listing = index.list([&journal], &Filter::default().status(Status::Active).containing("build"))?;
//! assert_eq!(listing.goals()[0].goal().objective(), "Fix the build");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod database;
mod goal;
mod projection;
mod stamp;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::{fmt, fs, io};

use goal_core::{GoalId, Status, Timestamp};
use rusqlite::ErrorCode;

use self::database::Database;
pub use self::goal::{IndexedGoal, Tenure};
use self::stamp::Stamp;
use crate::error::Error;
use crate::file::sibling;

/// A SQLite file that remembers what journals held when they were last read.
///
/// It is only a cache. Writers of journals never touch it; one that is missing, stale or corrupt is
/// rebuilt, and one that cannot be written is done without. Any number of processes may share it.
#[derive(Clone, Debug)]
pub struct Index {
    path: PathBuf,
}

impl Index {
    /// The index that is, or will be, kept at `path`.
    pub fn new(path: impl Into<PathBuf>) -> Self {
        Self { path: path.into() }
    }

    /// The Goals in `journals` that pass `filter`, the most recently active first.
    ///
    /// Of a journal that has changed, only the new part is read. Name the same journals each time:
    /// the index forgets those that are left out.
    pub fn list<P: AsRef<Path>>(
        &self,
        journals: impl IntoIterator<Item = P>,
        filter: &Filter,
    ) -> Result<Listing, Error> {
        let journals: Vec<P> = journals.into_iter().collect();
        let stamped = journals.iter().map(AsRef::as_ref).filter_map(|path| {
            Some((path.as_os_str().as_encoded_bytes(), Journal { path, stamp: Stamp::of(path)? }))
        });
        let journals: Journals<'_> = stamped.collect();
        let on_disk = || Database::open(&self.path)?.list(&journals, filter);
        on_disk()
            .or_else(|error| {
                if error.sqlite_error_code() == Some(ErrorCode::DatabaseBusy) {
                    return Err(error);
                }
                // If these stay, the next attempt fails too, and memory serves.
                let _ = fs::remove_file(sibling(&self.path, "-journal"));
                let _ = fs::remove_file(&self.path);
                on_disk()
            })
            .or_else(|_| Database::in_memory()?.list(&journals, filter))
            .map_err(|error| Error::io("build", &self.path)(io::Error::other(error)))
    }
}

/// Journals by the bytes of their paths, which are their keys in the database.
type Journals<'a> = BTreeMap<&'a [u8], Journal<'a>>;

struct Journal<'a> {
    path: &'a Path,
    stamp: Stamp,
}

/// Which Goals to list. The default passes all, and each condition narrows it.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Filter {
    id: Option<GoalId>,
    statuses: Vec<Status>,
    since: Option<Timestamp>,
    before: Option<Timestamp>,
    text: Option<String>,
    limit: Option<u32>,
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

/// The answer to [`Index::list`].
#[derive(Clone, Debug, Default)]
pub struct Listing {
    goals: Vec<IndexedGoal>,
    copies: Vec<IndexedGoal>,
    problems: Vec<Problem>,
    journals_read: usize,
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
    journal: PathBuf,
    reason: String,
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
