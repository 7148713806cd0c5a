//! What tells a file or a folder from others without reading it.

use std::fs::Metadata;
use std::time::UNIX_EPOCH;

/// It stays the same when the file is moved, and changes when that is written. States store it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Trace {
    pub bytes: u64,
    /// Made of its inode and the time of its last write.
    pub mark: u64,
}

/// What a [`Trace`] is made of, beside the size.
#[derive(Clone, Copy)]
pub struct LastWrite {
    /// Since the Unix epoch.
    pub nanos: u64,
    inode: u64,
}

impl LastWrite {
    pub fn of(metadata: &Metadata) -> Self {
        let at = metadata.modified().ok().and_then(|at| at.duration_since(UNIX_EPOCH).ok());
        #[cfg(unix)]
        let inode = std::os::unix::fs::MetadataExt::ino(metadata);
        #[cfg(not(unix))]
        let inode = 0;
        Self { nanos: at.unwrap_or_default().as_nanos() as u64, inode }
    }

    pub const fn trace(self, bytes: u64) -> Trace {
        Trace { bytes, mark: self.nanos ^ self.inode.reverse_bits() }
    }
}

impl Trace {
    pub fn of(metadata: &Metadata) -> Self {
        LastWrite::of(metadata).trace(metadata.len())
    }
}
