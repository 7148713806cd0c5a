//! How two states differ. Folders that are the same in both are not read.

use std::collections::BTreeMap;

use bstr::{BStr, BString, ByteSlice};
use goal_core::TreeId;

use super::archive::Archive;
use super::tree::{Blob, Item, Omission, Tree};
use crate::error::Result;
use crate::workspace::object_id::ObjectId;
use crate::workspace::walk::Mode;

/// Paths are relative to the workspace, with `/` between their parts.
#[derive(Debug, Default)]
pub struct Comparison {
    pub files: Vec<FileChange>,
    pub gaps: Vec<Gap>,
    /// Each before its parent.
    pub removed_folders: Vec<BString>,
    /// Each after its parent.
    pub added_folders: Vec<(BString, Mode)>,
}

/// A file or link that was added, changed or deleted.
#[derive(Clone, Debug)]
pub struct FileChange {
    pub path: BString,
    pub old: Option<Blob>,
    pub new: Option<Blob>,
}

/// A path that differs, and that at least one of the states leaves out.
#[derive(Clone, Debug)]
pub struct Gap {
    pub path: BString,
    pub(super) old: Option<Item>,
    pub(super) new: Option<Item>,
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

impl Gap {
    /// Why it cannot be compared. `None` if it is merely something ignored that came or went.
    pub fn omission(&self) -> Option<Omission> {
        match (self.old, self.new) {
            (None, Some(Item::LeftOut(Omission::Ignored)))
            | (Some(Item::LeftOut(Omission::Ignored)), None) => None,
            (Some(Item::LeftOut(why)), _) | (_, Some(Item::LeftOut(why))) => Some(why),
            _ => None,
        }
    }

    pub const fn is_gone(&self) -> bool {
        self.new.is_none()
    }

    pub const fn was_ignored(&self) -> bool {
        matches!(self.old, Some(Item::LeftOut(Omission::Ignored)))
    }

    /// Whether the second state has the content of what the first only names.
    pub const fn has_come_to_light(&self) -> bool {
        matches!(self.new, Some(Item::File(_) | Item::Folder(..)))
    }

    /// Whether the second state is the first to find it too large.
    pub const fn has_outgrown_limit(&self) -> bool {
        matches!(self.new, Some(Item::LeftOut(Omission::TooLarge(_))))
            && !matches!(self.old, Some(Item::LeftOut(Omission::TooLarge(_))))
    }
}

impl Archive {
    pub fn compare(&self, from: &TreeId, to: &TreeId) -> Result<Comparison> {
        let (from, to) = (self.require(from)?, self.require(to)?);
        let mut comparison = Comparison::default();
        self.compare_folders(b"".as_bstr(), [Some(from), Some(to)], &mut comparison)?;
        Ok(comparison)
    }

    /// The files that `tree` leaves out for their size.
    pub fn oversized(&self, tree: &TreeId) -> Result<Vec<BString>> {
        self.paths(tree, |item| matches!(item, Item::LeftOut(Omission::TooLarge(_))))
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

    fn compare_folders(
        &self,
        path: &BStr,
        ids: [Option<ObjectId>; 2],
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
        for (name, items @ [old, new]) in entries.into_iter().filter(|(_, [old, new])| old != new) {
            let path = join(path, &name);
            if items.iter().any(|item| matches!(item, Some(Item::LeftOut(_)))) {
                found.gaps.push(Gap { path, old, new });
                continue;
            }
            let [old, new] =
                items.map(|it| if let Some(Item::File(blob)) = it { Some(blob) } else { None });
            if old.or(new).is_some() && !old.zip(new).is_some_and(|(old, new)| old.is_like(new)) {
                found.files.push(FileChange { path: path.clone(), old, new });
            }
            let folders =
                items.map(|it| if let Some(Item::Folder(id, _)) = it { Some(id) } else { None });
            if let ([None, _], Some(Item::Folder(_, mode))) = (folders, items[1]) {
                found.added_folders.push((path.clone(), mode));
            }
            self.compare_folders(path.as_bstr(), folders, found)?;
        }
        found.removed_folders.extend(ids[1].is_none().then(|| path.to_owned()));
        Ok(())
    }
}

fn join(folder: &[u8], name: &[u8]) -> BString {
    if folder.is_empty() { name.into() } else { [folder, name].join(&b'/').into() }
}
