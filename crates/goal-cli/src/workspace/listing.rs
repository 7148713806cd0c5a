//! The files of one of git's trees.

use std::collections::BTreeSet;
use std::sync::Arc;

use bstr::{BString, ByteSlice};

/// A file, a link or a submodule, as a tree names it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Entry {
    pub mode: u32,
    /// Of its content, or of a submodule's commit.
    pub id: String,
}

impl Entry {
    pub const SUBMODULE: u32 = 0o160_000;

    fn parse(mode: &str, id: &str) -> Option<Self> {
        Some(Self { mode: u32::from_str_radix(mode, 8).ok()?, id: id.to_owned() })
    }

    pub const fn is_submodule(&self) -> bool {
        self.mode == Self::SUBMODULE
    }
}

/// A path that differs between two trees.
pub struct Difference<'a> {
    pub path: &'a BString,
    pub old: Option<&'a Entry>,
    pub new: Option<&'a Entry>,
}

/// Each path runs from the tree's top, with `/` between its parts.
///
/// The trees of one project are nearly the same, so their listings share what they have in common.
#[derive(Debug, Default)]
pub struct Listing {
    /// The files of some tree, sorted.
    shared: Arc<[(BString, Entry)]>,
    /// What this tree has instead, sorted. `None` takes a path out.
    changes: Vec<(BString, Option<Entry>)>,
}

impl Listing {
    /// Reads the output of `git ls-tree -r -z`.
    pub fn parse(output: &[u8]) -> Self {
        let entry = |line: &[u8]| {
            let (about, path) = line.split_once_str("\t")?;
            let (mode, rest) = about.to_str().ok()?.split_once(' ')?;
            let (_kind, id) = rest.split_once(' ')?;
            Some((path.into(), Entry::parse(mode, id)?))
        };
        let mut files: Vec<(BString, Entry)> = output.split_str("\0").filter_map(entry).collect();
        files.sort_by(|(one, _), (other, _)| one.cmp(other));
        Self { shared: files.into(), changes: Vec::new() }
    }

    /// The listing of another tree, from the output of `git diff-tree -r -z --no-renames` for the
    /// tree that was [parsed](Self::parse) and that one.
    pub fn changed(&self, output: &[u8]) -> Self {
        let change = |[about, path]: &[&[u8]; 2]| {
            let fields: Vec<&str> = about.to_str().ok()?.split(' ').collect();
            let [_old_mode, mode, _old_id, id, status] = fields[..] else { return None };
            let entry = if status == "D" { None } else { Some(Entry::parse(mode, id)?) };
            Some((BString::from(*path), entry))
        };
        let parts: Vec<&[u8]> = output.split_str("\0").collect();
        let mut changes: Vec<_> = parts.as_chunks().0.iter().filter_map(change).collect();
        changes.sort_by(|(one, _), (other, _)| one.cmp(other));
        Self { shared: Arc::clone(&self.shared), changes }
    }

    pub fn get(&self, path: &[u8]) -> Option<&Entry> {
        find(&self.changes, path).map_or_else(|| find(&self.shared, path), Option::as_ref)
    }

    /// Its files, in order.
    pub fn iter(&self) -> impl Iterator<Item = (&BString, &Entry)> {
        self.starting_with(b"")
    }

    fn starting_with(&self, prefix: &[u8]) -> impl Iterator<Item = (&BString, &Entry)> + use<'_> {
        let mut shared = starting_with(&self.shared, prefix).iter().peekable();
        let mut changes = starting_with(&self.changes, prefix).iter().peekable();
        let next_path = move || {
            let Some((changed, _)) = changes.peek() else {
                return shared.next().map(|(path, entry)| (path, Some(entry)));
            };
            if let Some((path, entry)) = shared.next_if(|(path, _)| path < changed) {
                return Some((path, Some(entry)));
            }
            shared.next_if(|(path, _)| path == changed);
            changes.next().map(|(path, entry)| (path, entry.as_ref()))
        };
        std::iter::from_fn(next_path).filter_map(|(path, entry)| Some((path, entry?)))
    }

    /// Whether it has `path`, or something beneath it.
    pub fn reaches(&self, path: &[u8]) -> bool {
        self.get(path).is_some() || self.starting_with(&[path, b"/"].concat()).next().is_some()
    }

    /// Those of `paths`, which are in order, that it does not have.
    pub fn lacking<'a>(
        &'a self,
        paths: impl Iterator<Item = &'a BString>,
    ) -> impl Iterator<Item = &'a BString> {
        let mut own = self.iter().map(|(path, _)| path).peekable();
        paths.filter(move |path| {
            while own.next_if(|other| other < path).is_some() {}
            own.next_if_eq(path).is_none()
        })
    }

    /// What `newer` has changed or deleted, and then what it has added.
    pub fn differences<'a>(&'a self, newer: &'a Self) -> impl Iterator<Item = Difference<'a>> {
        let mut paths = BTreeSet::new();
        for listing in [self, newer] {
            paths.extend(listing.changes.iter().map(|(path, _)| path));
            if !Arc::ptr_eq(&self.shared, &newer.shared) {
                paths.extend(listing.shared.iter().map(|(path, _)| path));
            }
        }
        let compare =
            |path: &'a BString| Difference { path, old: self.get(path), new: newer.get(path) };
        let differing = paths.into_iter().map(compare).filter(|it| it.old != it.new);
        let (known, added): (Vec<_>, Vec<_>) = differing.partition(|it| it.old.is_some());
        known.into_iter().chain(added)
    }
}

fn find<'a, T>(sorted: &'a [(BString, T)], path: &[u8]) -> Option<&'a T> {
    let place = sorted.binary_search_by(|(other, _)| other.as_bytes().cmp(path)).ok()?;
    Some(&sorted[place].1)
}

fn starting_with<'a, T>(sorted: &'a [(BString, T)], prefix: &[u8]) -> &'a [(BString, T)] {
    let rest = &sorted[sorted.partition_point(|(path, _)| path.as_bytes() < prefix)..];
    &rest[..rest.partition_point(|(path, _)| path.starts_with(prefix))]
}
