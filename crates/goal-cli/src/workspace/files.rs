//! Lists folders and opens files in a tree that changes while it is read.

use std::fs::{self, DirEntry, File};
use std::io::{self, ErrorKind, Read};
use std::path::{Path, PathBuf};

use crate::error::Error;

#[derive(Debug, thiserror::Error)]
pub enum WorkspaceError {
    #[error("cannot read {}: {source}", path.display())]
    Io { path: PathBuf, source: io::Error },
    #[error("the workspace has more than {0}; list what is not source in .gitignore or .ignore")]
    TooLarge(String),
    #[error("cannot protect `{glob}`: {problem}")]
    BadGlob { glob: String, problem: String },
}

impl From<WorkspaceError> for Error {
    fn from(error: WorkspaceError) -> Self {
        match error {
            WorkspaceError::Io { .. } => Self::failure(error),
            WorkspaceError::TooLarge(_) | WorkspaceError::BadGlob { .. } => Self::usage(error),
        }
    }
}

pub fn reading(path: &Path) -> impl FnOnce(io::Error) -> WorkspaceError {
    move |source| WorkspaceError::Io { path: path.to_owned(), source }
}

/// Gives `None` for what has vanished or may not be read: neither stops a walk.
pub fn if_accessible<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    use ErrorKind::{NotADirectory, NotFound, PermissionDenied};
    match result {
        Err(error) if matches!(error.kind(), NotFound | NotADirectory | PermissionDenied) => {
            Ok(None)
        }
        other => other.map(Some),
    }
}

/// The entries of a folder, with their names. Refuses a folder of more than [`MAX_ENTRIES`].
pub fn list(folder: &Path) -> Result<Vec<(std::ffi::OsString, DirEntry)>, WorkspaceError> {
    let named = |entry: io::Result<DirEntry>| entry.map(|entry| (entry.file_name(), entry));
    let all = fs::read_dir(folder).and_then(|all| all.take(MAX_ENTRIES + 1).map(named).collect());
    let entries: Vec<_> = if_accessible(all).map_err(reading(folder))?.unwrap_or_default();
    within_limit(entries.len()).map(|()| entries)
}

/// The most files and folders that one walk looks at.
const MAX_ENTRIES: usize = 1_000_000;

pub fn within_limit(entries: usize) -> Result<(), WorkspaceError> {
    match entries {
        ..=MAX_ENTRIES => Ok(()),
        _ => Err(WorkspaceError::TooLarge(format!("{MAX_ENTRIES} files and folders"))),
    }
}

/// Reads a file as far as its present length. What is not a regular file counts as not found,
/// and a FIFO put in a file's place since it was listed does not block.
pub fn open_regular(path: &Path) -> io::Result<io::Take<File>> {
    let mut options = File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::custom_flags(
        &mut options,
        rustix::fs::OFlags::NONBLOCK.bits().cast_signed(),
    );
    let file = options.read(true).open(path)?;
    let metadata = file.metadata()?;
    if metadata.is_file() { Ok(file.take(metadata.len())) } else { Err(ErrorKind::NotFound.into()) }
}
