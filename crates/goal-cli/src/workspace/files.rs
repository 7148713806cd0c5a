//! Lists, opens and compares files in a tree that changes while it is read.

use std::ffi::OsString;
use std::fs::{self, DirEntry, File};
use std::io::{self, BufReader, ErrorKind, Read};
use std::path::{Path, PathBuf};

use std::time::UNIX_EPOCH;

use bstr::{BString, ByteSlice};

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
pub fn list(folder: &Path) -> Result<Vec<(OsString, DirEntry)>, WorkspaceError> {
    list_at_most(folder, MAX_ENTRIES)
}

pub fn list_at_most(
    folder: &Path,
    most: usize,
) -> Result<Vec<(OsString, DirEntry)>, WorkspaceError> {
    let named = |entry: io::Result<DirEntry>| entry.map(|entry| (entry.file_name(), entry));
    let all = fs::read_dir(folder).and_then(|all| all.take(most + 1).map(named).collect());
    let entries: Vec<_> = if_accessible(all).map_err(reading(folder))?.unwrap_or_default();
    if entries.len() > most { Err(too_many(most)) } else { Ok(entries) }
}

/// The most files and folders that one walk looks at.
const MAX_ENTRIES: usize = 1_000_000;

pub fn within_limit(entries: usize) -> Result<(), WorkspaceError> {
    if entries > MAX_ENTRIES { Err(too_many(MAX_ENTRIES)) } else { Ok(()) }
}

fn too_many(limit: usize) -> WorkspaceError {
    WorkspaceError::TooLarge(format!("{limit} files and folders"))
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

/// `path` from `folder` down, with `/` between its parts.
pub fn relative(folder: &Path, path: &Path) -> BString {
    let parts = path.strip_prefix(folder).unwrap_or(path).iter();
    bstr::join("/", parts.map(|part| part.as_encoded_bytes())).into()
}

/// The folders that lead to a path with `/` between its parts, and then that path.
pub fn way_to(path: &[u8]) -> impl Iterator<Item = &[u8]> {
    path.find_iter("/").map(|end| &path[..end]).chain([path])
}

/// `path`, and all that lies beneath it, each folder before its entries. No link is followed.
pub fn all_within(path: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let is_folder = path.symlink_metadata().is_ok_and(|found| found.is_dir());
    let beneath = is_folder.then(|| ignore::WalkBuilder::new(path).standard_filters(false).build());
    let beneath = beneath.into_iter().flatten().flatten().skip(1);
    [path.to_owned()].into_iter().chain(beneath.map(ignore::DirEntry::into_path))
}

/// The [`stamp`] of a path whose changes are nobody's work, such as a link or a cache.
pub const UNWATCHED: u64 = 0;

/// A number that changes when anything at or below `path` is written. Worktrees store it.
pub fn stamp(path: &Path) -> u64 {
    let written = |entry: PathBuf| {
        let time = entry.symlink_metadata().ok()?.modified().ok()?;
        Some(time.duration_since(UNIX_EPOCH).ok()?.as_nanos() as u64)
    };
    if path.is_symlink() {
        // It may lead to the user's own files, and holds nothing itself.
        return UNWATCHED;
    }
    all_within(path).filter_map(written).fold(0, u64::wrapping_add)
}

/// Whether two paths are both folders, links to one target, or files with the same content and
/// permissions.
pub fn is_same_entry(one: &Path, other: &Path) -> bool {
    let compare = || {
        let first = one.symlink_metadata()?;
        let second = other.symlink_metadata()?;
        if first.file_type() != second.file_type() || first.is_dir() {
            return Ok(first.is_dir() && second.is_dir());
        }
        if first.is_symlink() {
            return Ok(one.read_link()? == other.read_link()?);
        }
        if first.len() != second.len() || first.permissions() != second.permissions() {
            return Ok(false);
        }
        let digest = |path| {
            Ok::<_, io::Error>(
                blake3::Hasher::new()
                    .update_reader(BufReader::new(open_regular(path)?))?
                    .finalize(),
            )
        };
        Ok::<_, io::Error>(digest(one)? == digest(other)?)
    };
    compare().unwrap_or(false)
}

/// `None` for a link, whose mode is its target's.
#[cfg(unix)]
pub fn mode_of(path: &Path) -> Option<u32> {
    let found = path.symlink_metadata().ok().filter(|found| !found.is_symlink())?;
    Some(std::os::unix::fs::MetadataExt::mode(&found) & 0o7777)
}

#[cfg(unix)]
pub fn set_mode(path: &Path, mode: u32) {
    use std::os::unix::fs::PermissionsExt;

    use crate::error::OrLog;
    std::fs::set_permissions(path, PermissionsExt::from_mode(mode)).or_log("set a file's mode");
}

#[cfg(not(unix))]
pub const fn mode_of(_: &Path) -> Option<u32> {
    None
}

#[cfg(not(unix))]
pub const fn set_mode(_: &Path, _: u32) {}

/// Whether the file at `path` has another name too.
pub fn is_hard_linked(path: &Path) -> bool {
    #[cfg(unix)]
    let names = |found: std::fs::Metadata| std::os::unix::fs::MetadataExt::nlink(&found);
    #[cfg(not(unix))]
    let names = |_| 1;
    path.symlink_metadata().is_ok_and(|found| found.is_file() && names(found) > 1)
}

/// Whether the file at `path`, or behind a link there, has its owner's executable bit.
pub fn is_executable(path: &Path) -> bool {
    #[cfg(unix)]
    return path.metadata().is_ok_and(|it| std::os::unix::fs::MetadataExt::mode(&it) & 0o100 != 0);
    #[cfg(not(unix))]
    return path.extension().is_some_and(|extension| extension == "exe");
}
