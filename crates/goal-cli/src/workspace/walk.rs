//! The one walk of a workspace, which serves its fingerprint, its record and its commit.

use std::ffi::OsString;
use std::fs::{self, Metadata};
use std::path::{Path, PathBuf};

use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{SystemTime, UNIX_EPOCH};

use super::cache::{Cache, Digest, Stamp};
use super::classifier::{Class, Classifier, Scope};
use super::files::{WorkspaceError, if_accessible, list, reading, within_limit};

use super::parallel::map_in_parallel;

/// A file's type and permissions, in the bits that Unix and git use.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Mode(pub u32);

impl Mode {
    pub const FILE: Self = Self(0o100_644);
    pub const EXECUTABLE: Self = Self(0o100_755);
    pub const LINK: Self = Self(0o120_000);
    pub const FOLDER: Self = Self(0o40_755);
    /// A submodule's commit. Git's own mode for it marks what a recorded state leaves out.
    pub const SUBMODULE: Self = Self(0o160_644);

    #[cfg(unix)]
    pub fn of_folder(metadata: &Metadata) -> Self {
        Self(std::os::unix::fs::MetadataExt::mode(metadata) & 0o777 | 0o40_000)
    }

    #[cfg(not(unix))]
    pub const fn of_folder(_: &Metadata) -> Self {
        Self::FOLDER
    }

    pub const fn is_folder(self) -> bool {
        self.0 & !0o777 == 0o40_000
    }

    /// `None` for a folder or a special file.
    pub fn of(metadata: &Metadata) -> Option<Self> {
        match metadata.file_type() {
            kind if kind.is_symlink() => Some(Self::LINK),
            kind if !kind.is_file() => None,
            #[cfg(unix)]
            _ => Some(Self(std::os::unix::fs::MetadataExt::mode(metadata) & 0o100_777)),
            #[cfg(not(unix))]
            _ => Some(Self::FILE),
        }
    }

    /// The mode that git gives a file, a link or a submodule.
    pub const fn in_git(self) -> u32 {
        match self.kind() {
            Self::SUBMODULE => 0o160_000,
            Self(bits) => bits,
        }
    }

    /// Which of the constants a file or a link counts as.
    pub const fn kind(self) -> Self {
        match self {
            Self::LINK | Self::SUBMODULE => self,
            Self(bits) if bits & 0o100 != 0 => Self::EXECUTABLE,
            _ => Self::FILE,
        }
    }
}

pub struct Folder {
    pub path: PathBuf,
    pub class: Class,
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
    LeftOut(Class),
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
    /// Any but work is listed only because it is kept, and is no part of the fingerprint.
    pub class: Class,
}

/// Tells whether a path that is not work, or something beneath it, is to be listed all the same.
pub type Keeps<'a> = &'a (dyn Fn(&Path) -> bool + Sync);

pub struct Walk<'a> {
    pub classifier: &'a Classifier,
    pub cache: &'a Cache,
    pub keeps: Keeps<'a>,
}

/// A folder that is yet to be listed.
struct Pending {
    path: PathBuf,
    class: Class,
    outer: Scope,
}

impl Walk<'_> {
    /// Lists the workspace one depth at a time. No file is opened but ignore files.
    pub fn run(&self) -> Result<Vec<Folder>, WorkspaceError> {
        let root = self.classifier.root();
        fs::read_dir(root).map_err(reading(root))?;
        let now = SystemTime::now();
        let entries_seen = AtomicUsize::new(0);
        let outer = self.classifier.outermost();
        let mut level = vec![Pending { path: root.into(), class: Class::Work, outer }];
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
        Pending { path: folder, class, outer }: &Pending,
        now: SystemTime,
        entries_seen: &AtomicUsize,
    ) -> Result<(Folder, Vec<Pending>), WorkspaceError> {
        let skip = |why| {
            Ok((Folder { path: folder.clone(), class: *class, entries: Err(why) }, Vec::new()))
        };
        let listed = list(folder)?;
        within_limit(entries_seen.fetch_add(listed.len(), Ordering::Relaxed) + listed.len())?;
        if listed.is_empty() && fs::read_dir(folder).is_err() {
            return skip(Skipped::Unreadable);
        }
        let scope = self.classifier.within(folder, outer, &listed);
        // Some folders tell only by their entries what they are.
        let is_found_out = scope.inherited != outer.inherited;
        if is_found_out && !self.classifier.is_tracked(outer, folder) && !(self.keeps)(folder) {
            return skip(Skipped::LeftOut(scope.inherited));
        }

        let mut entries = Vec::with_capacity(listed.len());
        let mut inner = Vec::new();
        let mut path = PathBuf::new();
        for (name, entry) in listed {
            path.clear();
            path.extend([folder.as_os_str(), &name]);
            if self.classifier.is_reserved(&path, &name) {
                entries.push((name, Found::Skipped(Skipped::LeftOut(Class::ToolState))));
                continue;
            }
            let inherited = self.classifier.if_untracked(&scope, &path, &name, &entry);
            let is_work = inherited == Class::Work || self.classifier.is_tracked(&scope, &path);
            let class = if is_work { Class::Work } else { inherited };
            let found = if !is_work && !(self.keeps)(&path) {
                Found::Skipped(Skipped::LeftOut(class))
            } else if entry.file_type().is_ok_and(|kind| kind.is_dir()) {
                inner.push(Pending {
                    path: path.clone(),
                    class,
                    outer: scope.passing_on(inherited),
                });
                Found::Folder(
                    inner.len() - 1,
                    entry.metadata().map_or(Mode::FOLDER, |it| Mode::of_folder(&it)),
                )
            } else {
                match if_accessible(entry.metadata()).map_err(reading(&path))? {
                    Some(metadata) => self.file(&path, &metadata, now, class),
                    None => Found::Skipped(Skipped::Unreadable),
                }
            };
            entries.push((name, found));
        }
        Ok((Folder { path: folder.clone(), class: *class, entries: Ok(entries) }, inner))
    }

    fn file(&self, path: &Path, metadata: &Metadata, now: SystemTime, class: Class) -> Found {
        let Some(mode) = Mode::of(metadata).filter(|_| !self.classifier.is_own_output(metadata))
        else {
            return Found::Skipped(Skipped::LeftOut(Class::ToolState));
        };
        let stamp = Stamp::settled(path, metadata, now);
        let modified = metadata.modified().ok().and_then(|at| at.duration_since(UNIX_EPOCH).ok());
        Found::File(FoundFile {
            mode,
            bytes: metadata.len(),
            modified_nanos: modified.unwrap_or_default().as_nanos(),
            stamp,
            digest: stamp.and_then(|stamp| self.cache.get(&stamp).copied()),
            class,
        })
    }
}
