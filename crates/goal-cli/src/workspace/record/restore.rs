//! What it takes to return the workspace to a recorded state, and what has to stay as it is.

use std::collections::HashSet;

use bstr::{BString, ByteSlice};

use super::compare::{Comparison, FileChange, Gap};
use super::tree::Omission;
use crate::workspace::files::way_to;
use crate::workspace::names::HALF_RESTORED;
use crate::workspace::walk::Mode;

/// Why something that differs is not touched.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Spared {
    /// A state has only its name.
    LeftOut(Omission),
    /// Someone has changed it too lately for it to be what is being taken back.
    Edited,
}

/// The way from the present state to another.
#[derive(Debug)]
pub struct Restoration {
    pub files: Vec<FileChange>,
    pub left_alone: Vec<(BString, Spared)>,
    /// What a restore that crashed was writing.
    pub(super) leftovers: Vec<BString>,
    pub(super) removed_folders: Vec<BString>,
    pub(super) added_folders: Vec<(BString, Mode)>,
}

impl Restoration {
    /// It deletes nothing at or beneath a path that `was_ignored`, and touches no file that
    /// `is_edited`.
    pub fn new(
        Comparison { files, gaps, removed_folders, mut added_folders }: Comparison,
        was_ignored: &HashSet<BString>,
        is_edited: impl Fn(&BString) -> bool,
    ) -> Self {
        let is_leftover =
            |gap: &Gap| gap.path.rsplit_str("/").next() == Some(HALF_RESTORED.as_bytes());
        let (leftovers, gaps): (Vec<Gap>, _) = gaps.into_iter().partition(is_leftover);
        let named = |gap: &Gap| Some((gap.path.clone(), Spared::LeftOut(gap.omission()?)));
        let mut left_alone: Vec<_> = gaps.iter().filter_map(named).collect();
        let mut staying: HashSet<BString> =
            gaps.into_iter().filter(|gap| gap.old.is_some()).map(|gap| gap.path).collect();

        let mut free = Vec::new();
        for change in files {
            let ignored = way_to(&change.path).find(|path| was_ignored.contains(path.as_bstr()));
            let spared = match ignored.filter(|_| change.new.is_none()) {
                Some(path) => Some((path.into(), Spared::LeftOut(Omission::Ignored))),
                None => (change.old.is_some() && is_edited(&change.path))
                    .then(|| (change.path.clone(), Spared::Edited)),
            };
            match spared {
                Some(spared) => {
                    left_alone.push(spared);
                    staying.insert(change.path);
                }
                None => free.push(change),
            }
        }

        // A file cannot take the place of a folder that has to stay, nor a folder that of a file.
        let holding: HashSet<&[u8]> = staying.iter().flat_map(|path| way_to(path)).collect();
        let is_reachable = |path: &[u8]| !way_to(path).any(|it| staying.contains(it.as_bstr()));
        let (blocked, mut files): (Vec<_>, Vec<_>) =
            free.into_iter().partition(|change| holding.contains(change.path.as_bytes()));
        files.retain(|change| is_reachable(&change.path));
        added_folders.retain(|(path, _)| is_reachable(path));
        let blocked = blocked.into_iter().map(|it| (it.path, Spared::LeftOut(Omission::Ignored)));
        left_alone.extend(blocked);
        left_alone.dedup();
        let leftovers = leftovers.into_iter().map(|gap| gap.path).collect();
        Self { files, left_alone, leftovers, removed_folders, added_folders }
    }
}
