//! How much a record may grow.

use std::cell::Cell;
use std::path::Path;

use crate::error::{Error, Result};

#[derive(Clone, Copy, Debug)]
pub struct Limits {
    pub file_bytes: u64,
    pub store_bytes: u64,
    /// For the ignored files of one state.
    pub ignored_bytes: u64,

    /// What must stay free on the disk, so that the journal and the agent can go on writing.
    pub spare_disk_bytes: u64,
}

/// What one transaction may still add.
#[derive(Default)]
pub(super) struct Room {
    in_store: Cell<u64>,
    on_disk: Cell<u64>,
}

impl Room {
    /// For a database in `folder` that holds `used` bytes.
    pub fn reset(&self, limits: Limits, folder: &Path, used: u64) {
        self.in_store.set(limits.store_bytes.saturating_sub(used));
        // What is added is on the disk twice for a while: in the database's log, and in its place.
        self.on_disk.set(free_bytes(folder).saturating_sub(limits.spare_disk_bytes) / 2);
    }

    pub fn left(&self) -> u64 {
        self.in_store.get().min(self.on_disk.get())
    }

    pub fn take(&self, bytes: u64) -> Result {
        let take = |room: &Cell<u64>| room.get().checked_sub(bytes).map(|rest| room.set(rest));
        take(&self.in_store).ok_or_else(|| {
            Error::failure("the record has reached its size limit")
                .hint("run `goal prune`, or raise the setting record.maxStoreMegabytes")
        })?;
        take(&self.on_disk).ok_or_else(disk_is_full)
    }
}

pub(super) fn disk_is_full() -> Error {
    Error::failure("the disk that holds the record is too full")
        .hint("free some space there; `goal doctor` names the folder")
}

/// As much as can be, where the file system does not tell.
fn free_bytes(folder: &Path) -> u64 {
    #[cfg(unix)]
    if let Some(disk) = rustix::fs::statvfs(folder).ok().filter(|disk| disk.f_blocks > 0) {
        return disk.f_bavail.saturating_mul(disk.f_frsize);
    }
    _ = folder;
    u64::MAX
}

impl Limits {
    /// For what must be stored so that no file is lost.
    pub const NONE: Self = Self {
        file_bytes: u64::MAX,
        store_bytes: u64::MAX,
        ignored_bytes: u64::MAX,
        spare_disk_bytes: 0,
    };
}
