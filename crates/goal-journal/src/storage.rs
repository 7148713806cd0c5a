//! What the log needs of a disk, so that tests can put a faulty one under it.

use std::fmt::Debug;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::error::Result;
use crate::frame::Salt;

/// One open journal file.
pub(crate) trait Storage: Debug + Send + Sync {
    /// The name to use in messages.
    fn path(&self) -> &Path;

    fn is_writable(&self) -> bool;

    /// Looks at what now stands under the journal's name.
    fn inspect(&self) -> Result<Found>;

    /// Fills `buffer`. Bytes that are no longer there are damage.
    fn read(&self, offset: u64, buffer: &mut [u8]) -> Result<()>;

    fn write(&self, offset: u64, bytes: &[u8]) -> Result<()>;

    fn truncate(&self, len: u64) -> Result<()>;

    /// Makes the contents and the length durable.
    fn sync(&self) -> Result<()>;

    /// Makes the name of a new file durable, and picks its salt.
    fn establish(&self) -> Result<Salt>;

    /// Durably saves the bytes of a torn write elsewhere, and says where.
    fn set_aside(&self, offset: u64, bytes: &[u8]) -> Result<PathBuf>;

    /// Says whether the lock was taken, which only [`Lock::SharedIfPrompt`] can deny.
    fn lock(&self, lock: Lock) -> Result<bool>;

    fn unlock(&self);
}

pub(crate) enum Found {
    /// The same file, now this long.
    Length(u64),
    /// A repair or an import has put this file in its place.
    Replacement(Arc<dyn Storage>),
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Lock {
    Exclusive,
    Shared,
    /// Gives up on a writer that takes longer than a commit should.
    SharedIfPrompt,
}

/// A held lock, under which the file keeps its length and its place.
pub(crate) struct Locked {
    storage: Arc<dyn Storage>,
    pub(crate) len: u64,
    /// False if the lock was given up on, so that a write may be under way.
    pub(crate) held: bool,
}

impl Locked {
    /// Locks the file that stands under the name of `storage`, which may be a replacement.
    pub(crate) fn acquire(storage: &Arc<dyn Storage>, lock: Lock) -> Result<Self> {
        let mut storage = Arc::clone(storage);
        loop {
            let mut locked = Self { held: storage.lock(lock)?, storage, len: 0 };
            match locked.storage.inspect()? {
                Found::Length(len) => {
                    locked.len = len;
                    return Ok(locked);
                }
                Found::Replacement(replacement) => storage = replacement,
            }
        }
    }

    pub(crate) fn storage(&self) -> &Arc<dyn Storage> {
        &self.storage
    }
}

impl Drop for Locked {
    fn drop(&mut self) {
        if self.held {
            self.storage.unlock();
        }
    }
}
