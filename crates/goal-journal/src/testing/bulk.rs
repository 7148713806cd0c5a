//! Journals of given records, made without a store's clock, lease or sync for each commit.

use std::path::Path;

use goal_core::{Record, State};

use crate::draft::Draft;
use crate::error::Error;
use crate::file::FileStorage;
use crate::log::Log;
use crate::storage::{Lock, Locked};

/// Writes a new journal of the commits that `next_commit` yields, with the usual snapshots.
pub fn write_journal(
    path: &Path,
    mut next_commit: impl FnMut(&State) -> Option<Vec<Record>>,
) -> Result<(), Error> {
    let mut draft = Draft::beside(path)?;
    while let Some(records) = next_commit(draft.state()) {
        draft.commit(&records)?;
    }
    draft.replace(&Locked::acquire(&FileStorage::create(path)?, Lock::Exclusive)?)
}

/// Makes one commit in the usual way.
pub fn append(path: &Path, commit: impl FnOnce(&State) -> Vec<Record>) -> Result<(), Error> {
    let mut log = Log::new(FileStorage::create(path)?);
    let transaction = log.begin()?;
    let records = commit(transaction.state());
    transaction.commit(records).map(drop)
}
