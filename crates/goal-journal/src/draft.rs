//! A new journal written beside the old one, and the swap that puts it in place.

use std::fs::{self, File};
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};

use goal_core::{Record, State};

use crate::error::{Error, Result};
use crate::file::{self, FileStorage, sibling};
use crate::fold::{Encoded, Fold};
use crate::frame::{FileHeader, Kind, LAYOUT_VERSION, Salt};
use crate::lease::Lease;
use crate::platform;
use crate::storage::{Lock, Locked};

/// Nobody reads a draft before it is whole, so it is synced once, at the end.
pub(crate) struct Draft {
    path: PathBuf,
    file: BufWriter<File>,
    salt: Salt,
    fold: Fold,
}

impl Draft {
    pub(crate) fn beside(journal: &Path) -> Result<Self> {
        file::create_folders(file::folder_of(journal))?;
        let salt = file::new_salt()?;
        let path = sibling(journal, &format!(".draft-{:08x}", u32::from_le_bytes(file::random()?)));
        let file = platform::private_file().create_new(true).open(&path);
        let file = BufWriter::new(file.map_err(Error::io("create", &path))?);
        let mut draft = Self { path, file, salt, fold: Fold::default() };
        draft.write(&FileHeader::encode(LAYOUT_VERSION, salt))?;
        Ok(draft)
    }

    pub(crate) fn state(&self) -> &State {
        &self.fold.state
    }

    pub(crate) fn records(&self) -> u64 {
        self.fold.end.sequence
    }

    pub(crate) fn commit(&mut self, records: &[Record]) -> Result<()> {
        let Encoded { head, bytes } = self.fold.commit_frame(self.salt, records)?;
        self.write(&bytes)?;
        self.fold.pass_commit(&head, records);
        self.fold.due_snapshot(self.salt).map_or(Ok(()), |snapshot| self.write_state(&snapshot))
    }

    /// Makes `state` the state from here on, whatever the records so far fold to.
    pub(crate) fn anchor(&mut self, state: State) -> Result<()> {
        self.fold.state = state;
        self.write_state(&self.fold.state_frame(self.salt, Kind::Anchor)?)
    }

    fn write_state(&mut self, frame: &Encoded) -> Result<()> {
        self.fold.pass(&frame.head);
        self.write(&frame.bytes)
    }

    fn write(&mut self, bytes: &[u8]) -> Result<()> {
        self.file.write_all(bytes).map_err(Error::io("write", &self.path))
    }

    /// Takes the place of the `old` journal. At every instant its name leads to one of the two,
    /// whole. The new file stays locked until its name is durable.
    pub(crate) fn replace(mut self, old: &Locked) -> Result<()> {
        let journal = old.storage().path();
        let synced = self.file.flush().and_then(|()| self.file.get_ref().sync_all());
        synced.map_err(Error::io("write", &self.path))?;
        let _new = Locked::acquire(&FileStorage::require(&self.path)?, Lock::Exclusive)?;
        fs::rename(&self.path, journal).map_err(Error::io("replace", journal))?;
        file::sync_name(journal)
    }
}

impl Drop for Draft {
    fn drop(&mut self) {
        // After a swap there is nothing under this name.
        let _ = fs::remove_file(&self.path);
    }
}

/// Refuses while a host is attached. The lease is only ever taken under the journal's lock, so the
/// answer holds for as long as that does.
pub(crate) fn require_no_host(journal: &Locked) -> Result<()> {
    if Lease::is_held(journal.storage().path())? {
        return Err(Error::LeaseHeld);
    }
    Ok(())
}

/// Gives the journal's present file a second name, `JOURNAL.original-N`, that outlasts a swap.
pub(crate) fn keep_original(journal: &Locked) -> Result<PathBuf> {
    let journal = journal.storage().path();
    let mut number = 1;
    while sibling(journal, &format!(".original-{number}")).exists() {
        number += 1;
    }
    let kept = sibling(journal, &format!(".original-{number}"));
    fs::hard_link(journal, &kept).map_err(Error::io("keep the original as", &kept))?;
    file::sync_name(&kept)?;
    Ok(kept)
}
