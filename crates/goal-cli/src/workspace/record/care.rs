//! The care that an undo takes with what is not plain work: ignored files, files that the record
//! only names, and the parts of a database.

use std::collections::{HashMap, HashSet};
use std::fs::Metadata;
use std::path::Path;
use std::time::{Duration, UNIX_EPOCH};

use bstr::{BString, ByteSlice};

use super::compare::{Comparison, FileChange};
use super::database::{database_of, logged_by};
use super::gap::Gap;
use super::tree::{Item, Omission};
use crate::workspace::files::way_to;
use crate::workspace::trace::Trace;

/// A new file of this size may be an archive or a piece of one that is missing.
const LARGE_BYTES: u64 = 1_000_000;

/// Why something that differs is not touched.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Spared {
    /// A state has only its name.
    LeftOut(Omission),
    /// Someone has changed it too lately for it to be what is being taken back.
    Edited,
    /// It may be all that is left of a file that the record lacks.
    OnlyCopy,
    /// The record's version cannot be read.
    Damaged,
}

/// What is known of the time since the workspace was in the state that it is to return to.
#[derive(Default)]
pub struct Circumstances {
    /// Nothing at or beneath these paths is deleted.
    pub was_ignored: HashSet<BString>,
    /// The ignored files that the Goal has changed. Others keep what the user has made of them.
    pub changed_by_goal: HashSet<BString>,
    /// The ignored files that a restore has written, of which the record has a copy.
    pub restored: HashSet<BString>,
    /// When that state was recorded, counted from the Unix epoch.
    pub recorded_at: Duration,
    /// What has been edited after this time stays.
    pub spare_edits_after: Option<Duration>,
}

/// A file that the record only names, and that has been found elsewhere.
#[derive(Debug)]
pub struct MoveBack {
    pub from: BString,
    pub to: BString,
}

impl Circumstances {
    /// Takes out of `way` the changes to ignored files that are to be made.
    pub(super) fn ignored_to_restore(&self, way: &mut Comparison) -> Vec<FileChange> {
        let missing = way.files.iter().chain(&way.ignored).filter(|change| change.old.is_none());
        let returning: HashSet<_> = missing.filter_map(|change| Some(change.new?.id)).collect();
        let changed = way.files.iter().chain(&way.ignored).map(|change| &change.path);
        let known: HashSet<BString> =
            changed.chain(way.databases.iter().map(|(path, _)| path)).cloned().collect();
        let made = way.ignored.iter().filter(|change| change.new.is_none());
        let made: HashSet<BString> = made.map(|change| change.path.clone()).collect();
        let is_due = |FileChange { path, old, new }: &FileChange| {
            let is_goals = self.changed_by_goal.contains(path);
            let is_part = database_of(path) != path && known.contains(database_of(path).as_bstr());
            match (old, new) {
                _ if self.restored.contains(path) => true,
                // A log comes and goes as its database is opened and closed.
                _ if is_part => {
                    is_goals
                        && logged_by(path).is_some()
                        && !made.contains(database_of(path).as_bstr())
                }
                (None, _) => true,
                (Some(old), None) => is_goals && returning.contains(&old.id),
                (Some(_), Some(_)) => is_goals,
            }
        };
        let mut due: Vec<FileChange> = way.ignored.extract_if(.., |it| is_due(it)).collect();
        // A database beside a log from another time is malformed.
        let databases: HashSet<BString> =
            way.files.iter().chain(&due).map(|change| database_of(&change.path).into()).collect();
        let is_part =
            |change: &mut FileChange| databases.contains(database_of(&change.path).as_bstr());
        due.extend(way.ignored.extract_if(.., is_part));
        due
    }

    pub(super) fn is_kept_from_deleting<'a>(&self, change: &'a FileChange) -> Option<&'a [u8]> {
        let ignored = way_to(&change.path).find(|path| self.was_ignored.contains(path.as_bstr()));
        if change.new.is_none() { ignored } else { None }
    }
}

/// Takes out of `way` the files that were moved since a state that only names them.
pub(super) fn moves_back(root: &Path, way: &mut Comparison) -> Vec<MoveBack> {
    let mut missing: HashMap<u64, BString> = HashMap::new();
    for gap in &way.gaps {
        if let (None, Some(mark)) = (gap.old, gap.new.and_then(|it| it.omission()?.mark())) {
            missing.insert(mark, gap.path.clone());
        }
    }
    if missing.is_empty() {
        return Vec::new();
    }
    let added = way.files.iter().chain(&way.ignored).filter(|change| change.new.is_none());
    let unrecorded = way.gaps.iter().filter(|gap| gap.new.is_none());
    let newcomers = added.map(|change| &change.path).chain(unrecorded.map(|gap| &gap.path));
    let way_back = |from: &BString| {
        let to = missing.remove(&Trace::of(&metadata(root, from)?).mark)?;
        Some(MoveBack { from: from.clone(), to })
    };
    let moves: Vec<MoveBack> = newcomers.filter_map(way_back).collect();
    let moved: HashSet<&BString> = moves.iter().flat_map(|it| [&it.from, &it.to]).collect();
    way.files.retain(|change| !moved.contains(&change.path));
    way.ignored.retain(|change| !moved.contains(&change.path));
    way.gaps.retain(|gap| !moved.contains(&gap.path));
    moves
}

/// The entries that have gone from the workspace, and of which the state to return to has only names.
pub(super) struct Vanished {
    /// The sizes of the vanished files, where they are known.
    sizes: HashSet<u64>,
    is_any: bool,
    /// Whether any vanished entry may be the user's own, and not a tool's.
    is_any_the_users: bool,

    recorded_at: Duration,
}

impl Vanished {
    pub fn among(gaps: &[Gap], recorded_at: Duration) -> Self {
        let mut vanished =
            Self { sizes: HashSet::new(), is_any: false, is_any_the_users: false, recorded_at };
        for gap in gaps.iter().filter(|gap| gap.reversed().is_loss()) {
            vanished.is_any = true;
            vanished.is_any_the_users |= gap.old.is_none() && gap.may_be_the_users();
            if let Some(Item::LeftOut(Omission::Unkept(trace))) = gap.new {
                vanished.sizes.insert(trace.bytes);
            }
        }
        vanished
    }

    /// Whether the file at `path` may be one of them. A copy has its size, and a file that is older
    /// than that state has been moved here. An archive is binary.
    pub fn may_be(&self, root: &Path, path: &BString, is_binary: impl Fn() -> bool) -> bool {
        let is_alike = |file: Metadata| {
            let is_older = file.modified().is_ok_and(|at| at < UNIX_EPOCH + self.recorded_at);
            let may_hold_one =
                || self.is_any_the_users && (file.len() >= LARGE_BYTES || is_binary());
            is_older || self.sizes.contains(&file.len()) || may_hold_one()
        };
        self.is_any && metadata(root, path).is_some_and(is_alike)
    }
}

fn metadata(root: &Path, path: &BString) -> Option<Metadata> {
    root.join(path.to_path_lossy()).symlink_metadata().ok()
}
