//! The one walk of a workspace, which serves its fingerprint and its record.

use std::ffi::OsString;
use std::fs::{self, DirEntry, Metadata};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{SystemTime, UNIX_EPOCH};

use super::by_products::{self, CACHE_TAG};
use super::cache::{Cache, Digest, Stamp};
use super::files::{WorkspaceError, if_accessible, list, reading, within_limit};
use super::ignores::{GIT, Rulebook, Rules};
use super::own_output::OwnOutput;
use super::parallel::map_in_parallel;

/// A file's type and permissions, in the bits that Unix and git use.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Mode(pub u32);

impl Mode {
    pub const FILE: Self = Self(0o100_644);
    pub const EXECUTABLE: Self = Self(0o100_755);
    pub const LINK: Self = Self(0o120_000);
    pub const FOLDER: Self = Self(0o40_755);

    fn of_folder(entry: &DirEntry) -> Self {
        match entry.metadata() {
            #[cfg(unix)]
            Ok(it) => Self(std::os::unix::fs::MetadataExt::mode(&it) & 0o777 | 0o40_000),
            _ => Self::FOLDER,
        }
    }

    pub const fn is_folder(self) -> bool {
        self.0 & !0o777 == 0o40_000
    }

    /// `None` for a folder or a special file.
    fn of(metadata: &Metadata) -> Option<Self> {
        match metadata.file_type() {
            kind if kind.is_symlink() => Some(Self::LINK),
            kind if !kind.is_file() => None,
            #[cfg(unix)]
            _ => Some(Self(std::os::unix::fs::MetadataExt::mode(metadata) & 0o100_777)),
            #[cfg(not(unix))]
            _ => Some(Self::FILE),
        }
    }

    /// Which of the constants a file or a link counts as.
    pub const fn kind(self) -> Self {
        match self {
            Self::LINK => self,
            Self(bits) if bits & 0o100 != 0 => Self::EXECUTABLE,
            _ => Self::FILE,
        }
    }
}

pub struct Folder {
    pub path: PathBuf,
    pub entries: Result<Vec<(OsString, Found)>, Skipped>,
}

pub enum Found {
    /// Its place among the folders, which is after its parent's.
    Folder(usize, Mode),
    File(FoundFile),
    Skipped(Skipped),
}

#[derive(Clone, Copy)]
pub enum Skipped {
    /// By an ignore file or as a by-product; or it is a special file, or ours.
    Ignored,
    Unreadable,
}

#[derive(Clone, Copy)]
pub struct FoundFile {
    pub mode: Mode,
    pub bytes: u64,
    pub modified_nanos: u128,
    pub stamp: Option<Stamp>,
    /// `None` until it has been read, and if it cannot be.
    pub digest: Option<Digest>,
    /// It is listed only because it is kept, and is no part of the fingerprint.
    pub is_ignored: bool,
}

/// Tells whether an ignored path, or something beneath it, is to be listed all the same. It is also
/// given the top of the path's repository, or else the workspace.
pub type Keeps<'a> = &'a (dyn Fn(&Path, &Path) -> bool + Sync);

pub struct Walk<'a> {
    pub root: &'a Path,
    pub excluded: &'a [PathBuf],
    pub own_output: &'a OwnOutput,
    pub rulebook: &'a Rulebook,
    pub cache: &'a Cache,
    pub keeps: Keeps<'a>,
}

/// A folder that is yet to be listed.
struct Pending {
    path: PathBuf,
    repository: Arc<Path>,
    /// `None` within an ignored folder.
    rules: Option<Rules>,
}

impl Walk<'_> {
    /// Lists the workspace one depth at a time. No file is opened but ignore files.
    pub fn run(&self) -> Result<Vec<Folder>, WorkspaceError> {
        fs::read_dir(self.root).map_err(reading(self.root))?;
        let (now, entries_seen) = (SystemTime::now(), AtomicUsize::new(0));
        let rules = Some(self.rulebook.above(self.root, self.root));
        let mut level =
            vec![Pending { path: self.root.into(), repository: self.root.into(), rules }];
        let mut folders = Vec::new();
        while !level.is_empty() {
            let visited = map_in_parallel(&level, |it| self.visit(it, now, &entries_seen))?;
            let next_level_begins = folders.len() + level.len();
            level.clear();
            for (mut folder, inner) in visited {
                for (_, found) in folder.entries.iter_mut().flatten() {
                    if let Found::Folder(place, _) = found {
                        *place += next_level_begins + level.len();
                    }
                }
                folders.push(folder);
                level.extend(inner);
            }
        }
        Ok(folders)
    }

    /// The folder, and those within it, by which its entries are numbered.
    fn visit(
        &self,
        Pending { path: folder, repository, rules }: &Pending,
        now: SystemTime,
        entries_seen: &AtomicUsize,
    ) -> Result<(Folder, Vec<Pending>), WorkspaceError> {
        let skip = |why| Ok((Folder { path: folder.clone(), entries: Err(why) }, Vec::new()));
        let listed = list(folder)?;
        within_limit(entries_seen.fetch_add(listed.len(), Ordering::Relaxed) + listed.len())?;
        if listed.is_empty() && fs::read_dir(folder).is_err() {
            return skip(Skipped::Unreadable);
        }
        let holds = |wanted: &str| listed.iter().any(|(name, _)| name == wanted);
        let is_cache = folder != self.root && holds(CACHE_TAG);
        if is_cache && !(self.keeps)(folder, repository) {
            return skip(Skipped::Ignored);
        }
        let repository = if holds(GIT) { &Arc::from(&**folder) } else { repository };
        let rules = rules.clone().filter(|_| !is_cache);
        let rules = rules.map(|inherited| self.rulebook.within(folder, inherited, &listed));
        let is_by_product =
            by_products::in_folder(folder.strip_prefix(self.root).unwrap_or(folder));
        let (mut entries, mut inner) = (Vec::with_capacity(listed.len()), Vec::new());
        let mut path = PathBuf::new();
        for (name, entry) in listed {
            path.clear();
            path.extend([folder.as_os_str(), &name]);
            let is_ours = self.excluded.iter().any(|ours| ours.as_os_str() == path.as_os_str());
            let is_dir = entry.file_type().is_ok_and(|kind| kind.is_dir());
            let rules = rules.as_ref().filter(|rules| {
                let ignored = is_by_product(&name) || rules.ignoring(&path, is_dir).is_some();
                // A project ignores the clones inside it because they are sources of their own.
                !ignored || is_dir && path.join(GIT).exists()
            });
            let is_ignored = rules.is_none();
            let found = if name == GIT || is_ours || is_ignored && !(self.keeps)(&path, repository)
            {
                Found::Skipped(Skipped::Ignored)
            } else if is_dir {
                let (repository, rules) = (Arc::clone(repository), rules.cloned());
                inner.push(Pending { path: path.clone(), repository, rules });
                Found::Folder(inner.len() - 1, Mode::of_folder(&entry))
            } else {
                match if_accessible(entry.metadata()).map_err(reading(&path))? {
                    Some(metadata) => self.file(&path, &metadata, now, is_ignored),
                    None => Found::Skipped(Skipped::Unreadable),
                }
            };
            entries.push((name, found));
        }
        Ok((Folder { path: folder.clone(), entries: Ok(entries) }, inner))
    }

    fn file(&self, path: &Path, metadata: &Metadata, now: SystemTime, is_ignored: bool) -> Found {
        let Some(mode) = Mode::of(metadata).filter(|_| !self.own_output.contains(metadata)) else {
            return Found::Skipped(Skipped::Ignored);
        };
        let stamp = Stamp::settled(path, metadata, now);
        let modified = metadata.modified().ok().and_then(|at| at.duration_since(UNIX_EPOCH).ok());
        Found::File(FoundFile {
            mode,
            bytes: metadata.len(),
            modified_nanos: modified.unwrap_or_default().as_nanos(),
            stamp,
            digest: stamp.and_then(|stamp| self.cache.get(&stamp).copied()),
            is_ignored,
        })
    }
}
