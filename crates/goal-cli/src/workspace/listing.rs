//! The files of one of git's trees.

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

/// Each path runs from the tree's top, with `/` between its parts. They are sorted.
#[derive(Debug, Default)]
pub struct Listing(Vec<(BString, Entry)>);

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
        let mut files: Vec<(BString, Entry)> = output.split_str("\0").filter_map(entry).collect();
        files.sort_by(|(one, _), (other, _)| one.cmp(other));
        files.shrink_to_fit();
        Self(files)
    }

    pub fn get(&self, path: &[u8]) -> Option<&Entry> {
        let (found, entry) = self.first_from(path)?;
        (found == path).then_some(entry)
    }

    /// The file at `path`, or else the next in order.
    fn first_from(&self, path: &[u8]) -> Option<&(BString, Entry)> {
        self.0.get(self.0.partition_point(|(other, _)| other.as_bytes() < path))
    }

    pub fn iter(&self) -> impl Iterator<Item = (&BString, &Entry)> {
        self.0.iter().map(|(path, entry)| (path, entry))
    }

    /// Whether it has `path`, or something beneath it.
    pub fn reaches(&self, path: &[u8]) -> bool {
        let folder = [path, b"/"].concat();
        self.get(path).is_some()
            || self.first_from(&folder).is_some_and(|(first, _)| first.starts_with(&folder))
    }

    /// Those of `paths`, which are in order, that it does not have.
    pub fn lacking<'a>(
        &'a self,
        paths: impl Iterator<Item = &'a BString>,
    ) -> impl Iterator<Item = &'a BString> {
        let mut look_up = self.cursor();
        paths.filter(move |path| look_up(path).is_none())
    }

    /// What `newer` has changed or deleted, and then what it has added.
    pub fn differences<'a>(&'a self, newer: &'a Self) -> impl Iterator<Item = Difference<'a>> {
        let mut in_newer = newer.cursor();
        let mut in_older = self.cursor();
        let known = (self.iter()).map(move |(path, old)| Difference {
            path,
            old: Some(old),
            new: in_newer(path),
        });
        let added = newer.iter().filter(move |(path, _)| in_older(path).is_none());
        let added = added.map(|(path, new)| Difference { path, old: None, new: Some(new) });
        known.filter(|it| it.old != it.new).chain(added)
    }

    /// As [`get`](Self::get), for paths that come in order. All of them take one pass.
    fn cursor<'a>(&'a self) -> impl FnMut(&BString) -> Option<&'a Entry> {
        let mut files = self.iter().peekable();
        move |path| {
            while files.next_if(|(other, _)| *other < path).is_some() {}
            files.next_if(|(other, _)| *other == path).map(|(_, entry)| entry)
        }
    }
}
