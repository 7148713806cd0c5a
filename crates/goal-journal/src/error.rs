//! Everything that can go wrong, each with its way out.

use std::io;
use std::path::{Path, PathBuf};

use goal_core::Refusal;

use crate::Position;

pub(crate) type Result<T, E = Error> = std::result::Result<T, E>;

/// Why an operation on a journal did not happen.
///
/// Each message is complete in itself: it includes the text of the error underneath.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The rules do not allow the command. Nothing was written.
    #[error(transparent)]
    Refused(#[from] Refusal),

    /// Another host is attached to the journal.
    #[error("another process is running this Goal; pause it or wait until it ends")]
    LeaseHeld,

    /// There was no room to write. Every earlier commit is intact.
    #[error(
        "the disk that holds {} is full; earlier commits are safe, so free some space and try again",
        .path.display()
    )]
    #[non_exhaustive]
    DiskFull {
        /// The file that could not be written.
        path: PathBuf,
    },

    /// Bytes that were once committed have changed or gone. The file is left as it is.
    #[error(
        "the journal {} is damaged at byte {offset}; repairing it keeps the original and salvages \
         what is readable",
        .path.display()
    )]
    #[non_exhaustive]
    Damaged {
        /// The journal.
        path: PathBuf,
        /// Where the unreadable bytes begin.
        offset: u64,
    },

    /// A later release wrote something that this one cannot read. The file is left as it is.
    #[error("{} was written by a newer version; upgrade to read it", .path.display())]
    #[non_exhaustive]
    NewerVersion {
        /// The journal.
        path: PathBuf,
    },

    /// An earlier write through this store failed in a way that leaves the disk's contents unknown.
    #[error(
        "an earlier write to the journal could not be made durable; check the disk, then open the \
         journal again"
    )]
    Poisoned,

    /// The journal has no record at this position.
    #[error("the journal has no record {0}; read it again from the start")]
    UnknownPosition(Position),

    /// The records of one commit do not fit in a frame. Nothing was written.
    #[error("a commit may hold at most {limit} bytes; send less at once")]
    #[non_exhaustive]
    TooLarge {
        /// The most that one commit holds.
        limit: u64,
    },

    /// An import would take the place of a journal that has a history.
    #[error("the journal {} already has a history; import elsewhere, or ask to replace it", .path.display())]
    #[non_exhaustive]
    NotEmpty {
        /// The journal.
        path: PathBuf,
    },

    /// What was given to an import is not a whole export. Nothing was changed.
    #[error("line {line} of the export: {problem}; nothing was imported")]
    #[non_exhaustive]
    BadExport {
        /// Counted from 1.
        line: u64,
        /// What is wrong there.
        problem: String,
    },

    /// The operating system refused.
    #[error("cannot {action} {}: {cause}", .path.display())]
    #[non_exhaustive]
    Io {
        /// What was being done, as a verb.
        action: &'static str,
        /// What it was being done to.
        path: PathBuf,
        /// What the system said.
        cause: io::Error,
    },
}

impl Error {
    /// For `map_err`: names what was being done to which file.
    pub(crate) fn io(action: &'static str, path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |cause| match cause.kind() {
            io::ErrorKind::StorageFull | io::ErrorKind::QuotaExceeded => {
                Self::DiskFull { path: path.to_owned() }
            }
            _ => Self::Io { action, path: path.to_owned(), cause },
        }
    }

    pub(crate) fn damaged(path: &Path, offset: u64) -> Self {
        Self::Damaged { path: path.to_owned(), offset }
    }

    pub(crate) fn newer_version(path: &Path) -> Self {
        Self::NewerVersion { path: path.to_owned() }
    }
}
