//! The files of one of git's trees.

use std::collections::BTreeMap;
use std::ops::Bound;

use bstr::{BStr, BString, ByteSlice};

/// A file, a link or a submodule, as a tree names it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Entry {
    pub mode: u32,
    /// Of its content, or of a submodule's commit.
    pub id: String,
}

impl Entry {
    pub const SUBMODULE: u32 = 0o160_000;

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
#[derive(Debug, Default)]
pub struct Listing(BTreeMap<BString, Entry>);

impl Listing {
    /// Reads the output of `git ls-tree -r -z`.
    pub fn parse(output: &[u8]) -> Self {
        let entry = |line: &[u8]| {
            let (about, path) = line.split_once_str("\t")?;
            let (mode, rest) = about.to_str().ok()?.split_once(' ')?;
            let (_kind, id) = rest.split_once(' ')?;
            let mode = u32::from_str_radix(mode, 8).ok()?;
            Some((path.into(), Entry { mode, id: id.to_owned() }))
        };
        Self(output.split_str("\0").filter_map(entry).collect())
    }

    pub fn get(&self, path: &[u8]) -> Option<&Entry> {
        self.0.get(path.as_bstr())
    }

    pub fn iter(&self) -> impl Iterator<Item = (&BString, &Entry)> {
        self.0.iter()
    }

    /// Whether it has `path`, or something beneath it.
    pub fn reaches(&self, path: &[u8]) -> bool {
        let folder = [path, b"/"].concat();
        let mut after =
            self.0.range::<BStr, _>((Bound::Included(folder.as_bstr()), Bound::Unbounded));
        self.get(path).is_some()
            || after.next().is_some_and(|(first, _)| first.starts_with(&folder))
    }

    /// What `newer` has changed or deleted, and then what it has added.
    pub fn differences<'a>(&'a self, newer: &'a Self) -> impl Iterator<Item = Difference<'a>> {
        let known = self.iter().map(|(path, old)| Difference {
            path,
            old: Some(old),
            new: newer.get(path),
        });
        let added = newer.iter().filter(|(path, _)| self.get(path).is_none());
        let added = added.map(|(path, new)| Difference { path, old: None, new: Some(new) });
        known.filter(|it| it.old != it.new).chain(added)
    }
}
