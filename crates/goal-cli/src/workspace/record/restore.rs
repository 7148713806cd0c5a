//! What it takes to return the workspace to a recorded state, and what has to stay as it is.

use std::collections::{HashMap, HashSet};
use std::path::Path;

use bstr::{BString, ByteSlice};

use super::archive::Archive;
use super::care::{Circumstances, MoveBack, Spared, Vanished, moves_back};
use super::compare::{Comparison, FileChange, Folders};
use super::database::database_of;
use super::gap::Gap;
use super::tree::Omission;
use crate::error::Result;
use crate::workspace::changed_after;
use crate::workspace::files::way_to;
use crate::workspace::names::HALF_RESTORED;

/// The way from the present state to another.
#[derive(Debug)]
pub struct Restoration {
    /// Ignored ones too.
    pub files: Vec<FileChange>,
    pub moves: Vec<MoveBack>,
    pub left_alone: Vec<(BString, Spared)>,
    /// What a restore that crashed was writing.
    pub(super) leftovers: Vec<BString>,
    pub(super) folders: Folders,
}

impl Restoration {
    /// Changes every file of the work, and neither an ignored one nor a folder's mode.
    pub fn of_work(mut way: Comparison) -> Self {
        way.folders.modes.clear();
        Self::sparing(way, HashMap::new())
    }

    /// For an undo in the workspace at `root`. It never removes what may be a file's only copy.
    pub fn careful(
        archive: &Archive,
        root: &Path,
        mut way: Comparison,
        circumstances: &Circumstances,
    ) -> Result<Self> {
        let moves = moves_back(root, &mut way);
        let ignored = circumstances.ignored_to_restore(&mut way);
        let ignored_paths: HashSet<BString> = ignored.iter().map(|it| it.path.clone()).collect();
        way.files.extend(ignored);
        way.files.sort_by(|one, other| one.path.split_str("/").cmp(other.path.split_str("/")));

        let vanished = Vanished::among(&way.gaps, circumstances.recorded_at);
        let returning: HashSet<_> = way.files.iter().filter_map(|it| Some(it.new?.id)).collect();
        // What is about to be replaced must be whole in the record, and may mend what is to return.
        let mut beyond_mending = HashSet::new();
        for (path, old) in way.files.iter().filter_map(|it| Some((&it.path, it.old?))) {
            if !archive.is_whole(old.id)? && !archive.mend(old, &root.join(path.to_path_lossy()))? {
                beyond_mending.insert(path);
            }
        }
        let mut spared = HashMap::new();
        for change in &way.files {
            let path = &change.path;
            let file = root.join(change.path.to_path_lossy());
            let is_edited =
                || circumstances.spare_edits_after.is_some_and(|at| changed_after(&file, at));
            let why = match (change.old, change.new) {
                _ if !ignored_paths.contains(path)
                    && let Some(ignored) = circumstances.is_kept_from_deleting(change) =>
                {
                    (ignored.into(), Spared::LeftOut(Omission::Ignored))
                }
                (Some(_), _) if is_edited() => (path.clone(), Spared::Edited),
                (Some(old), _)
                    if !returning.contains(&old.id)
                        && vanished
                            .may_be(root, path, || matches!(archive.text(Some(old)), Ok(None))) =>
                {
                    (path.clone(), Spared::OnlyCopy)
                }
                (_, Some(new)) if !archive.is_whole(new.id)? => (path.clone(), Spared::Damaged),
                _ if beyond_mending.contains(path) => (path.clone(), Spared::Damaged),
                _ => continue,
            };
            spared.insert(path.clone(), why);
        }
        spare_whole_databases(&way, &mut spared);
        Ok(Self { moves, ..Self::sparing(way, spared) })
    }

    /// `spared` has the files that must stay, each with the path to name for it and the reason.
    fn sparing(way: Comparison, mut spared: HashMap<BString, (BString, Spared)>) -> Self {
        let Comparison { files, ignored, mut gaps, mut folders, .. } = way;
        let is_leftover =
            |gap: &mut Gap| gap.path.rsplit_str("/").next() == Some(HALF_RESTORED.as_bytes());
        let leftovers = gaps.extract_if(.., is_leftover).map(|gap| gap.path).collect();
        gaps.retain(Gap::lacks_content);
        let named = |gap: &Gap| Some((gap.path.clone(), Spared::LeftOut(gap.hindrance()?)));
        let mut left_alone: Vec<_> = gaps.iter().filter_map(named).collect();
        let present = gaps.into_iter().filter(|gap| gap.old.is_some()).map(|gap| gap.path);
        let untouched = ignored.into_iter().filter(|it| it.old.is_some()).map(|it| it.path);
        let mut staying: HashSet<BString> = present.chain(untouched).collect();

        let mut free = Vec::new();
        for change in files {
            match spared.remove(&change.path) {
                Some(named) => {
                    left_alone.push(named);
                    staying.insert(change.path);
                }
                None => free.push(change),
            }
        }

        // A file cannot take the place of a folder that has to stay, nor a folder that of a file.
        let holding: HashSet<&[u8]> = staying.iter().flat_map(|path| way_to(path)).collect();
        let is_reachable = |path: &[u8]| {
            staying.is_empty() || !way_to(path).any(|it| staying.contains(it.as_bstr()))
        };
        let (files, blocked): (Vec<_>, Vec<_>) = free.into_iter().partition(|change| {
            !holding.contains(change.path.as_bytes()) && is_reachable(&change.path)
        });

        folders.added.retain(|(path, _)| is_reachable(path));
        folders.modes.retain(|(path, _)| is_reachable(path));
        let blocked = blocked.into_iter().map(|it| (it.path, Spared::LeftOut(Omission::Ignored)));
        left_alone.extend(blocked);
        left_alone.dedup();
        Self { files, moves: Vec::new(), left_alone, leftovers, folders }
    }
}

/// If one part of a database must stay as it is, all must.
fn spare_whole_databases(way: &Comparison, spared: &mut HashMap<BString, (BString, Spared)>) {
    let gaps = way.gaps.iter().filter(|gap| gap.lacks_content());
    let unrecorded = gaps.filter_map(|gap| Some((&gap.path, Spared::LeftOut(gap.cause()?))));
    let stuck = spared.iter().map(|(path, (_, why))| (path, *why)).chain(unrecorded);
    let stuck: HashMap<BString, Spared> =
        stuck.map(|(path, why)| (database_of(path).into(), why)).collect();
    for FileChange { path, .. } in &way.files {
        if let Some(why) = stuck.get(database_of(path).as_bstr()) {
            spared.entry(path.clone()).or_insert((path.clone(), *why));
        }
    }
}
