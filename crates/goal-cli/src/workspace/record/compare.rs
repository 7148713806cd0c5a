//! How two states differ. Folders that are the same in both are not read.

use std::collections::{BTreeMap, HashSet};

use bstr::{BStr, BString, ByteSlice};
use goal_core::TreeId;

use super::archive::Archive;
use super::database::logged_by;
use super::gap::Gap;
use super::tree::{Blob, Item, Omission, Tree};
use crate::error::Result;
use crate::workspace::files::way_to;
use crate::workspace::mode::Mode;
use crate::workspace::object_id::{ObjectId, ObjectKind};

/// Paths are relative to the workspace, with `/` between their parts.
#[derive(Debug, Default)]
pub struct Comparison {
    /// The work.
    pub files: Vec<FileChange>,
    /// The files that either state keeps as ignored ones. No diff shows them.
    pub ignored: Vec<FileChange>,
    /// The files whose bytes are the same, but which are databases with another log.
    pub databases: Vec<(BString, Blob)>,
    pub gaps: Vec<Gap>,

    pub(super) folders: Folders,
}

#[derive(Debug, Default)]
pub(super) struct Folders {
    /// Each before its parent.
    pub removed: Vec<BString>,
    /// Each after its parent.
    pub added: Vec<(BString, Mode)>,
    /// The second state's mode of each that is new or has another. Each comes before its parent.
    pub modes: Vec<(BString, Mode)>,
}

/// A file or link that was added, changed or deleted.
#[derive(Clone, Debug)]
pub struct FileChange {
    pub path: BString,
    pub old: Option<Blob>,
    pub new: Option<Blob>,
}

impl Comparison {
    /// With its files' paths from the folder `prefix`, which ends in `/`, in place of from the top.
    pub fn seen_from(mut self, prefix: &str) -> Self {
        let paths = self
            .files
            .iter_mut()
            .map(|it| &mut it.path)
            .chain(self.gaps.iter_mut().map(|it| &mut it.path));
        for path in paths {
            let mut folder = prefix;
            let mut way_up = BString::default();
            while !path.starts_with(folder.as_bytes()) {
                let parent_ends =
                    folder.trim_end_matches('/').rfind('/').map_or(0, |slash| slash + 1);
                folder = &folder[..parent_ends];
                way_up.extend(b"../");
            }
            way_up.extend(&path[folder.len()..]);
            *path = way_up;
        }
        self
    }
}

impl Archive {
    pub fn compare(&self, from: &TreeId, to: &TreeId) -> Result<Comparison> {
        let (from, to) = (self.require(from)?, self.require(to)?);
        let mut comparison = Comparison::default();
        self.compare_folders(b"".as_bstr(), [Some(from), Some(to)], false, &mut comparison)?;
        Ok(comparison)
    }

    /// The way from an empty folder to `tree`.
    pub fn all_of(&self, tree: &TreeId) -> Result<Comparison> {
        let mut comparison = Comparison::default();
        self.compare_folders(
            b"".as_bstr(),
            [None, Some(self.require(tree)?)],
            false,
            &mut comparison,
        )?;
        Ok(comparison)
    }

    /// The files that `tree` leaves out for their size.
    pub fn oversized(&self, tree: &TreeId) -> Result<Vec<BString>> {
        self.paths(tree, |item| matches!(item, Item::LeftOut(Omission::TooLarge { .. })))
    }

    /// The files that `tree` holds.
    pub fn files(&self, tree: &TreeId) -> Result<Vec<BString>> {
        self.paths(tree, |item| matches!(item, Item::File(_)))
    }

    fn paths(&self, tree: &TreeId, is_wanted: fn(Item) -> bool) -> Result<Vec<BString>> {
        let mut found = Vec::new();
        let mut folders = vec![(BString::default(), self.require(tree)?)];
        while let Some((path, id)) = folders.pop() {
            for (name, item) in self.tree(id)?.0 {
                match item {
                    Item::Folder(id, _) => folders.push((join(&path, &name), id)),
                    item if is_wanted(item) => found.push(join(&path, &name)),
                    _ => {}
                }
            }
        }
        found.sort();
        Ok(found)
    }

    /// `is_in_gap` if a gap that says the same has been noted for a folder above.
    fn compare_folders(
        &self,
        path: &BStr,
        ids: [Option<ObjectId>; 2],
        is_in_gap: bool,
        found: &mut Comparison,
    ) -> Result {
        if ids[0] == ids[1] {
            return Ok(());
        }
        let mut entries: BTreeMap<BString, [Option<Item>; 2]> = BTreeMap::new();
        for (side, id) in ids.into_iter().enumerate() {
            for (name, item) in id.map_or(Ok(Tree::default()), |id| self.tree(id))?.0 {
                entries.entry(name).or_default()[side] = Some(item);
            }
        }
        found.add_databases(path, &entries);
        for (name, items @ [old, new]) in entries {
            if old == new {
                continue;
            }
            let path = join(path, &name);
            if items.iter().flatten().any(|item| item.omission().is_some()) {
                let is_changed = self.is_known_to_differ(items)?;
                let is_of_one_kind =
                    old.zip(new).is_some_and(|(old, new)| match (old.omission(), new.omission()) {
                        (Some(Omission::TooLarge { .. }), Some(Omission::TooLarge { .. })) => true,
                        _ => old.is_ignored() && new.is_ignored(),
                    });
                if is_changed || !is_of_one_kind {
                    found.gaps.push(Gap { path, old, new, is_changed });
                }

                continue;
            }
            let is_gap =
                old.zip(new).is_some_and(|(old, new)| old.is_ignored() != new.is_ignored());
            if is_gap && !is_in_gap {
                found.gaps.push(Gap { path: path.clone(), old, new, is_changed: false });
            }
            found.add_file(&path, items);

            let folders = items.map(|item| item.and_then(Item::folder));
            if let [None, Some((_, mode))] = folders {
                found.folders.added.push((path.clone(), mode));
            }
            let files_before = found.files.len() + found.ignored.len() + found.gaps.len();
            let ids = folders.map(|folder| folder.map(|(id, _)| id));
            self.compare_folders(path.as_bstr(), ids, is_in_gap || is_gap, found)?;
            let holds_files =
                found.files.len() + found.ignored.len() + found.gaps.len() > files_before;
            match folders {
                // An ignored folder that is empty is nobody's work to take back.
                [Some(_), None] if holds_files || !old.is_some_and(Item::is_ignored) => {
                    found.folders.removed.push(path);
                }
                [old, Some((_, mode))] if old.is_none_or(|(_, old)| old != mode) => {
                    found.folders.modes.push((path, mode));
                }
                _ => {}
            }
        }
        Ok(())
    }

    /// For two items of which at least one is only a name.
    fn is_known_to_differ(&self, items: [Option<Item>; 2]) -> Result<bool> {
        use Omission::{TooLarge, Unkept};

        let [Some(old), Some(new)] = items else { return Ok(false) };
        Ok(match (old.omission(), new.omission(), old.blob().or(new.blob())) {
            (Some(TooLarge { share: old, .. }), Some(TooLarge { share: new, .. }), _) => old != new,
            (Some(old), Some(new), _) => {
                old.mark().zip(new.mark()).is_some_and(|(old, new)| old != new)
            }
            (Some(Unkept(trace)), _, Some(blob)) | (_, Some(Unkept(trace)), Some(blob)) => {
                self.size_of(blob.id)? != Some(trace.bytes)
            }
            (Some(TooLarge { .. }), ..) | (_, Some(TooLarge { .. }), _) => true,
            _ => false,
        })
    }
}

impl Comparison {
    /// Puts each of `changes` in the place of whatever change the comparison had at its path.
    pub fn replace(&mut self, changes: Vec<FileChange>) {
        let paths: HashSet<&BString> = changes.iter().map(|change| &change.path).collect();
        self.files.retain(|change| !paths.contains(&change.path));
        self.ignored.retain(|change| !paths.contains(&change.path));
        for change in changes.into_iter().filter(|change| change.old != change.new) {
            let folders = way_to(&change.path).filter(|above| *above != change.path);
            let folders: Vec<BString> = folders.map(BString::from).collect();
            match change.new {
                Some(_) => {
                    self.folders.added.extend(folders.into_iter().map(|it| (it, Mode::FOLDER)))
                }
                None => self.folders.removed.extend(folders.into_iter().rev()),
            }
            self.files.push(change);
        }
    }

    fn add_databases(&mut self, folder: &BStr, entries: &BTreeMap<BString, [Option<Item>; 2]>) {
        for (name, [old, new]) in entries.iter().filter(|(_, [old, new])| old != new) {
            let Some(database) = logged_by(name) else { continue };
            let empty = ObjectId::of(ObjectKind::Blob, b"");
            let has_content =
                old.iter().chain(new).filter_map(|it| it.blob()).any(|it| it.id != empty);
            if let Some([Some(before), after]) = entries.get(database.as_bstr())
                && *after == Some(*before)
                && has_content
            {
                self.databases.extend(before.blob().map(|blob| (join(folder, database), blob)));
            }
        }
    }

    fn add_file(&mut self, path: &BString, items: [Option<Item>; 2]) {
        let [old, new] = items.map(|item| item.and_then(Item::blob));
        if old.or(new).is_some() && !old.zip(new).is_some_and(|(old, new)| old.is_like(new)) {
            let is_ignored = items.iter().any(|item| matches!(item, Some(Item::IgnoredFile(_))));
            let changes = if is_ignored { &mut self.ignored } else { &mut self.files };
            changes.push(FileChange { path: path.clone(), old, new });
        }
    }
}

pub(super) fn join(folder: &[u8], name: &[u8]) -> BString {
    if folder.is_empty() { name.into() } else { [folder, name].join(&b'/').into() }
}
