//! Pairs a file that has gone with one that has come, where the two are mostly the same.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};
use std::hash::{DefaultHasher, Hash, Hasher};

use bstr::{BString, ByteSlice};

use super::archive::Archive;
use super::compare::FileChange;
use super::tree::Blob;
use crate::error::Result;
use crate::workspace::mode::Mode;
use crate::workspace::object_id::{ObjectId, ObjectKind};

/// Among more files that have gone or come, only equal ones are paired.
const MAX_COMPARED_FILES: usize = 1_000;
/// A line that more of the files hold says nothing about any.
const MAX_HOLDERS: usize = 20;

/// A change as it is shown.
#[derive(Clone, Debug)]
pub struct ShownChange {
    /// For a renamed file, its old side is what `renamed_from` held.
    pub change: FileChange,
    pub renamed_from: Option<BString>,
}

/// A file that has gone or come, by its place among the changes.
type Side = (usize, Blob);

impl Archive {
    /// The changes in the same order, with a renamed file at the place of its new name.
    pub fn with_renames(&self, changes: Vec<FileChange>) -> Result<Vec<ShownChange>> {
        let empty = ObjectId::of(ObjectKind::Blob, b"");
        let sides = |only: fn(&FileChange) -> Option<Blob>| -> Vec<Side> {
            let all = changes.iter().enumerate().filter_map(|(place, it)| Some((place, only(it)?)));
            all.filter(|(_, blob)| blob.id != empty && !blob.is_submodule()).collect()
        };
        let mut gone = sides(|change| change.old.xor(change.new).and(change.old));
        let mut come = sides(|change| change.old.xor(change.new).and(change.new));

        let mut sources = equal_pairs(&changes, &gone, &come);
        let taken: HashSet<usize> = sources.values().copied().collect();
        gone.retain(|(place, blob)| !taken.contains(place) && blob.mode != Mode::LINK);
        come.retain(|(place, blob)| !sources.contains_key(place) && blob.mode != Mode::LINK);
        if [&gone, &come].iter().all(|side| (1..=MAX_COMPARED_FILES).contains(&side.len())) {
            sources.extend(self.similar_pairs(&gone, &come)?);
        }

        let taken: HashSet<usize> = sources.values().copied().collect();
        let shown = |(place, change): (usize, &FileChange)| {
            let source = sources.get(&place).map(|source| &changes[*source]);
            let old = source.unwrap_or(change).old;
            let renamed_from = source.map(|source| source.path.clone());
            ShownChange { change: FileChange { old, ..change.clone() }, renamed_from }
        };
        Ok(changes
            .iter()
            .enumerate()
            .filter(|(place, _)| !taken.contains(place))
            .map(shown)
            .collect())
    }

    /// For each new file, the old one with which it shares the most lines, if that is half of them.
    fn similar_pairs(&self, gone: &[Side], come: &[Side]) -> Result<HashMap<usize, usize>> {
        let mut holders: HashMap<u64, Vec<usize>> = HashMap::new();
        let mut lengths = HashMap::new();
        for (place, blob) in gone {
            let lines = self.line_hashes(*blob)?;
            lengths.insert(*place, lines.len());
            lines.into_iter().for_each(|line| holders.entry(line).or_default().push(*place));
        }
        holders.retain(|_, holders| holders.len() <= MAX_HOLDERS);

        let mut candidates = Vec::new();
        for (place, blob) in come {
            let lines = self.line_hashes(*blob)?;
            let mut shared: HashMap<usize, usize> = HashMap::new();
            for source in lines.iter().filter_map(|line| holders.get(line)).flatten() {
                *shared.entry(*source).or_default() += 1;
            }
            for (source, count) in shared {
                let percent = count * 100 / lines.len().max(lengths[&source]);
                if percent >= 50 {
                    candidates.push((Reverse(percent), *place, source));
                }
            }
        }
        candidates.sort_unstable();
        let mut sources = HashMap::new();
        let mut taken = HashSet::new();
        for (_, place, source) in candidates {
            if !sources.contains_key(&place) && taken.insert(source) {
                sources.insert(place, source);
            }
        }
        Ok(sources)
    }

    /// Of the distinct lines that are not blank. A binary file has none.
    fn line_hashes(&self, blob: Blob) -> Result<HashSet<u64>> {
        let hash = |line: &[u8]| {
            let mut hasher = DefaultHasher::new();
            line.hash(&mut hasher);
            hasher.finish()
        };
        let text = self.text(Some(blob))?.unwrap_or_default();
        Ok(text.lines().filter(|line| !line.trim_ascii().is_empty()).map(hash).collect())
    }
}

/// For each new file, an old one with the same content. One of the same name comes first.
fn equal_pairs(changes: &[FileChange], gone: &[Side], come: &[Side]) -> HashMap<usize, usize> {
    let mut sources = HashMap::new();
    let mut taken = HashSet::new();
    for needs_same_name in [true, false] {
        let key = |(place, blob): &Side| {
            let name = changes[*place].path.rsplit_str("/").next();
            (blob.id, blob.mode == Mode::LINK, if needs_same_name { name } else { None })
        };
        let mut free: HashMap<_, Vec<usize>> = HashMap::new();
        for side in gone.iter().rev().filter(|(place, _)| !taken.contains(place)) {
            free.entry(key(side)).or_default().push(side.0);
        }
        for side in come {
            if !sources.contains_key(&side.0)
                && let Some(source) = free.get_mut(&key(side)).and_then(Vec::pop)
            {
                sources.insert(side.0, source);
                taken.insert(source);
            }
        }
    }
    sources
}
