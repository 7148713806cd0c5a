//! Finds work of the user's that was in no commit, and that a turn removed.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::path::Path;

use bstr::{BString, ByteSlice};
use goal_core::TreeId;

use super::story::Story;
use crate::error::Result;
use crate::workspace::record::{Archive, Comparison, FileChange, Origin};

/// How a commit stands in for a file that Git LFS keeps.
const LFS_POINTER: &[u8] = b"version https://git-lfs.";

/// The record's side of a summary.
pub(super) struct Work<'a> {
    pub archive: Archive,
    /// Where the agent worked.
    pub folder: &'a Path,
    /// All that the Goal has changed.
    pub whole: Comparison,
}

/// `origin` is `None` for a worktree, which begins with nothing that is uncommitted.
pub(super) fn find(
    work: &Work,
    origin: Option<&Origin>,
    latest: &TreeId,
    story: &Story,
) -> Result<BTreeSet<BString>> {
    let (archive, undone) = (&work.archive, story.timeline.undone_turns());
    let turns = story.timeline.turns().iter().filter(|(turn, _)| !undone.contains(turn));
    let runs = turns.flat_map(|(_, runs)| runs).map(|run| (&run.from, &run.to));
    let mut by_turns = HashSet::new();
    for (from, to) in runs.chain(story.head_start.iter().map(|(from, to)| (from, to))) {
        by_turns.extend(archive.compare(from, to)?.files.into_iter().map(|it| it.path));
    }
    // A file that was only moved is not lost.
    let moved: HashSet<_> = work.whole.files.iter().filter_map(|it| Some(it.new?.id)).collect();
    let is_suspect = |change: &&FileChange| {
        by_turns.contains(&change.path) && change.old.is_some_and(|old| !moved.contains(&old.id))
    };

    let mut lost = BTreeSet::new();
    // If git cannot tell what was committed, nobody is accused.
    let known = origin.and_then(|origin| Some((origin, origin.committed_files(work.folder)?)));
    for change in work.whole.files.iter().filter(is_suspect) {
        let Some((origin, committed)) = &known else { break };
        let is_lost = match committed.get(&change.path) {
            // With no commit to go by, rewriting a file is just the work that was asked for.
            None if !origin.has_repository() => change.new.is_none(),
            None => undoes(work, change, None)?,
            Some(file) if change.old.is_some_and(|old| old.id.to_string() == file.id) => false,
            Some(file) => {
                let base = file.content(work.folder).unwrap_or_default();
                !base.starts_with(LFS_POINTER) && undoes(work, change, Some(&base))?
            }
        };
        lost.extend(is_lost.then(|| change.path.clone()));
    }
    for (before, edited) in &story.users_edits {
        let since = archive.compare(edited, latest)?.files;
        let since: HashMap<_, _> = since.iter().map(|change| (&change.path, change)).collect();
        for edit in archive.compare(before, edited)?.files {
            let Some(change) = since.get(&edit.path).copied().filter(is_suspect) else {
                continue;
            };
            let base = edit.old.map(|old| archive.text(Some(old))).transpose()?.flatten();
            lost.extend(undoes(work, change, base.as_deref())?.then_some(edit.path));
        }
    }
    Ok(lost)
}

/// The files that were there at the start, and are gone because a check deleted them.
pub(super) fn deleted_by_checks(work: &Work, story: &Story) -> Result<BTreeSet<BString>> {
    let is_deleted = |change: &&FileChange| change.new.is_none();
    let gone: HashSet<_> = work.whole.files.iter().filter(is_deleted).map(|it| &it.path).collect();
    let mut deleted = BTreeSet::new();
    for (before, after) in &story.by_products {
        let files = work.archive.compare(before, after)?.files;
        let paths = files.iter().filter(is_deleted).map(|change| &change.path);
        deleted.extend(paths.filter(|path| gone.contains(path)).cloned());
    }
    Ok(deleted)
}

/// Whether `change` takes away most of what the user had done to `base`.
fn undoes(work: &Work, change: &FileChange, base: Option<&[u8]>) -> Result<bool> {
    let Some((users, now)) = work.archive.text(change.old)?.zip(work.archive.text(change.new)?)
    else {
        return Ok(true);
    };
    if base.is_none() && change.new.is_none() {
        return Ok(true);
    }
    let (base, users, now) = (lines(base.unwrap_or_default()), lines(&users), lines(&now));
    let added = users.difference(&base).map(|line| !now.contains(line));
    let removed = base.difference(&users).map(|line| now.contains(line));
    // What the user wrote counts first: a line that they dropped is no work to lose beside it.
    let mut reverted: Vec<bool> = added.collect();
    if reverted.is_empty() {
        reverted.extend(removed);
    }
    Ok(reverted.iter().filter(|is_reverted| **is_reverted).count() * 2 > reverted.len())
}

/// Without the space around them, which git's own conversions may have changed.
fn lines(text: &[u8]) -> HashSet<&[u8]> {
    text.lines().map(<[u8]>::trim_ascii).filter(|line| !line.is_empty()).collect()
}
