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
mod listing;
mod projection;
mod stamp;

use std::path::{Path, PathBuf};
use std::{fs, io};

use rusqlite::ErrorCode;

use self::database::{Database, Journal, Journals};
pub use self::goal::{IndexedGoal, Tenure};
pub use self::listing::{Filter, Listing, Problem};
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
                // If these files cannot be removed, the next attempt fails too, and an index in
                // memory is used.
                let _ = fs::remove_file(sibling(&self.path, "-journal"));
                let _ = fs::remove_file(&self.path);
                on_disk()
            })
            .or_else(|_| Database::in_memory()?.list(&journals, filter))
            .map_err(|error| Error::io("build", &self.path)(io::Error::other(error)))
    }
}
