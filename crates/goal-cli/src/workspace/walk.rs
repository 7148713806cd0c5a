//! The one walk of a workspace, which serves its fingerprint, its record and its commit.

use std::ffi::OsString;
use std::fs::{self, Metadata};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::SystemTime;

use super::cache::{Cache, Digest, Stamp};
use super::classifier::{Class, Classifier, Scope};
use super::files::{WorkspaceError, if_accessible, list, list_at_most, reading, within_limit};
use super::mode::Mode;
use super::names::is_build_output;
use super::parallel::map_in_parallel;
use super::trace::{LastWrite, Trace};

/// Once it has found so many ignored entries, a walk looks into no further ignored folder.
pub const MAX_IGNORED_ENTRIES: usize = 100_000;
/// How many ignored folders are listed before that limit is looked at again.
const BATCH: usize = 64;

/// Why a walk lists an entry.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// It is work, or is to be compared as if it were.
    Compared,
    /// It is ignored, and only a copy of it is wanted.
    Kept,
}

pub struct Folder {
    pub path: PathBuf,
    pub class: Class,
    pub role: Role,
    pub entries: Result<Vec<(OsString, Found)>, Skipped>,
}

pub enum Found {
    /// Its place among the folders, which is after its parent's.
    Folder(usize, Mode),
    File(FoundFile),
    /// A file or a link, found by a walk that has no cache.
    Named {
        is_link: bool,
    },
    Skipped(Skipped),
}

#[derive(Clone, Copy)]
pub enum Skipped {
    LeftOut(Class),
    Unreadable,
    /// An ignored file for which there is no room, or an ignored folder past the limit.
    Unkept(Trace),
}

#[derive(Clone, Copy)]
pub struct FoundFile {
    pub mode: Mode,
    pub bytes: u64,
    pub written: LastWrite,
    pub stamp: Option<Stamp>,
    /// `None` until it has been read, and if it cannot be.
    pub digest: Option<Digest>,
    /// Any but work is listed only because it is kept, and is no part of the fingerprint.
    pub class: Class,
    pub role: Role,
}

impl FoundFile {
    pub const fn trace(&self) -> Trace {
        self.written.trace(self.bytes)
    }
}

/// Tells whether a path that is not work, or something beneath it, is to be listed all the same.
pub type Keeps<'a> = &'a (dyn Fn(&Path) -> bool + Sync);

pub struct Walk<'a> {
    pub classifier: &'a Classifier,
    /// Without one, only the names and kinds of files are looked up, which takes a third of the time.
    pub cache: Option<&'a Cache>,
    pub keeps: Keeps<'a>,
    /// Whether to list the ignored files that may be the user's own.
    pub lists_ignored: bool,
}

/// A folder that is yet to be listed.
struct Pending {
    path: PathBuf,
    class: Class,
    role: Role,
    outer: Scope,
}

/// A folder, and those within it, by which its entries are numbered.
type Visited = (Folder, Vec<Pending>);

impl Pending {
    fn skipped(&self, why: Skipped) -> Visited {
        let Self { path, class, role, .. } = self;
        (Folder { path: path.clone(), class: *class, role: *role, entries: Err(why) }, Vec::new())
    }

    fn unlisted(&self) -> Visited {
        let trace = self.path.symlink_metadata().map(|found| Trace::of(&found));
        self.skipped(trace.map_or(Skipped::Unreadable, Skipped::Unkept))
    }
}

impl Walk<'_> {
    /// Lists the workspace one depth at a time. No file is opened but ignore files.
    pub fn run(&self) -> Result<Vec<Folder>, WorkspaceError> {
        let root = self.classifier.root();
        fs::read_dir(root).map_err(reading(root))?;
        let now = SystemTime::now();
        let entries_seen = AtomicUsize::new(0);
        let outer = self.classifier.outermost();
        let mut level =
            vec![Pending { path: root.into(), class: Class::Work, role: Role::Compared, outer }];
        let mut ignored_seen = 0;
        let mut folders = Vec::new();
        while !level.is_empty() {
            let is_compared = |it: &Pending| it.role == Role::Compared;
            let visit = |it: &Pending| {
                is_compared(it).then(|| self.visit(it, now, &entries_seen)).transpose()
            };
            let mut visited = map_in_parallel(&level, visit)?;
            self.visit_ignored(&level, &mut visited, now, &mut ignored_seen)?;
            let next_level_begins = folders.len() + level.len();
            level.clear();
            for (mut folder, inner) in visited.into_iter().flatten() {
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

    /// Fills in the ignored folders of one depth. They go by name, so that the same ones are past
    /// the limit each time.
    fn visit_ignored(
        &self,
        level: &[Pending],
        visited: &mut [Option<Visited>],
        now: SystemTime,
        seen: &mut usize,
    ) -> Result<(), WorkspaceError> {
        let mut places =
            Vec::from_iter((0..level.len()).filter(|it| level[*it].role == Role::Kept));
        places.sort_by_key(|place| &level[*place].path);
        for batch in places.chunks(BATCH) {
            let has_room = *seen < MAX_IGNORED_ENTRIES;
            let found = map_in_parallel(batch, |place| {
                let pending = &level[*place];
                // Whatever is wrong with ignored files must not keep the work from being listed.
                let listed = has_room.then(|| self.visit(pending, now, &AtomicUsize::new(0)).ok());
                Ok(listed.flatten().unwrap_or_else(|| pending.unlisted()))
            })?;
            for (place, found) in batch.iter().zip(found) {
                *seen += found.0.entries.as_ref().map_or(0, Vec::len);
                visited[*place] = Some(found);
            }
        }
        Ok(())
    }

    fn visit(
        &self,
        pending: &Pending,
        now: SystemTime,
        entries_seen: &AtomicUsize,
    ) -> Result<Visited, WorkspaceError> {
        let Pending { path: folder, class, role, outer } = pending;
        let skip = |why| Ok(pending.skipped(why));
        let listed = match role {
            Role::Compared => list(folder)?,
            Role::Kept => list_at_most(folder, MAX_IGNORED_ENTRIES / 2)?,
        };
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

        // A folder may let its names be listed and still refuse all else.
        let can_look_up =
            self.cache.is_none() && listed.first().is_some_and(|(_, it)| it.metadata().is_ok());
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
            let may_be_compared = *role == Role::Compared;
            let is_work = inherited == Class::Work
                || may_be_compared && self.classifier.is_tracked(&scope, &path);
            let class = if is_work { Class::Work } else { inherited };
            let kind = entry.file_type().ok();
            let is_dir = kind.is_some_and(|kind| kind.is_dir());
            let role = if is_work || may_be_compared && (self.keeps)(&path) {
                Role::Compared
            } else if self.lists_ignored
                && class == Class::Ignored
                && Classifier::is_worth_keeping(&path, &name, is_dir)
                // Within a folder of results, `build` is one of those.
                && !(may_be_compared && is_build_output(&path, is_dir))
            {
                Role::Kept
            } else {
                entries.push((name, Found::Skipped(Skipped::LeftOut(class))));
                continue;
            };
            let found = if is_dir {
                let outer = scope.passing_on(inherited);
                inner.push(Pending { path: path.clone(), class, role, outer });
                let mode = entry.metadata().map_or(Mode::FOLDER, |it| Mode::of_folder(&it));
                Found::Folder(inner.len() - 1, mode)
            } else if let Some(kind) = kind
                && can_look_up
                && (kind.is_file() || kind.is_symlink())
            {
                Found::Named { is_link: kind.is_symlink() }
            } else {
                match if_accessible(entry.metadata()).map_err(reading(&path))? {
                    Some(metadata) => self.file(&path, &metadata, now, (class, role)),
                    None => Found::Skipped(Skipped::Unreadable),
                }
            };
            entries.push((name, found));
        }
        Ok((
            Folder { path: folder.clone(), class: *class, role: *role, entries: Ok(entries) },
            inner,
        ))
    }

    fn file(
        &self,
        path: &Path,
        metadata: &Metadata,
        now: SystemTime,
        (class, role): (Class, Role),
    ) -> Found {
        let mode = match Mode::of(metadata) {
            Some(mode) if !self.classifier.is_own_output(metadata) => mode,
            _ => return Found::Skipped(Skipped::LeftOut(Class::ToolState)),
        };
        let below_root =
            &path.as_os_str().as_encoded_bytes()[self.classifier.root().as_os_str().len()..];
        let stamp = Stamp::settled(below_root, metadata, now);
        Found::File(FoundFile {
            mode,
            bytes: metadata.len(),
            written: LastWrite::of(metadata),
            stamp,
            digest: stamp.and_then(|stamp| self.cache?.get(&stamp).copied()),
            class,
            role,
        })
    }
}
