//! Follows what the user had, and no commit did, through a Goal's changes: what is gone, and through whom.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::path::Path;

use bstr::{BString, ByteSlice};
use goal_core::{Author, RestoreKind, Transition};

use crate::error::Result;
use crate::workspace::record::{Archive, Blob, Committed, Comparison, FileChange, Gap, Origin};

/// How a commit stands in for a file that Git LFS keeps.
const LFS_POINTER: &[u8] = b"version https://git-lfs.";

/// The record's side of a summary.
pub(super) struct Work<'a> {
    pub archive: Archive,
    /// Where the agent worked.
    pub folder: &'a Path,
    /// From the first state to the latest.
    pub whole: Comparison,
}

/// A file of the user's that is no longer as they had it.
pub(super) struct Loss {
    pub path: BString,
    /// Their version, which the record has.
    pub version: Blob,
    pub is_ignored: bool,
    pub by: Author,
}

#[derive(Default)]
pub(super) struct Losses {
    pub recorded: Vec<Loss>,
    /// What the record only names.
    pub unrecorded: BTreeSet<BString>,
}

/// One version of a file that was the user's.
struct Claim {
    version: Blob,
    stake: Stake,
    is_lost: bool,
    /// Who last took it away.
    taken_by: Option<Author>,
}

/// What about a file is the user's.
enum Stake {
    /// That it is there.
    Existence,
    /// Every byte.
    Ignored,
    /// The lines in which it differs from this text. With none, it was a new file.
    Lines(Option<Vec<u8>>),
    /// That no check deletes it. Otherwise a commit has it, and the agent is free to change it.
    Committed,
}

struct Follower<'a> {
    work: &'a Work<'a>,
    /// `None` for a worktree, which begins with nothing that is uncommitted.
    origin: Option<&'a Origin>,
    /// Asked of git when it is first needed. The inner `None` means that git cannot tell.
    committed: Option<Option<HashMap<BString, Committed<'a>>>>,
    claims: BTreeMap<BString, Vec<Claim>>,
    /// Those whose log a turn has written.
    databases: HashMap<BString, Author>,
    /// By path, the first loss of what the record only names; `None` for what the Goal has made.
    unrecorded: BTreeMap<BString, Option<Gap>>,
}

pub(super) fn find(
    work: &Work,
    origin: Option<&Origin>,
    transitions: &[Transition],
) -> Result<Losses> {
    let mut follower = Follower {
        work,
        origin,
        committed: None,
        claims: BTreeMap::new(),
        databases: HashMap::new(),
        unrecorded: BTreeMap::new(),
    };
    for Transition { from, to, author } in transitions {
        let Comparison { files, ignored, gaps, databases, .. } = work.archive.compare(from, to)?;
        if matches!(author, Author::Agent(_)) {
            follower.databases.extend(databases.into_iter().map(|(path, _)| (path, *author)));
        }
        files.iter().try_for_each(|change| follower.follow(change, *author, false))?;
        ignored.iter().try_for_each(|change| follower.follow(change, *author, true))?;
        gaps.into_iter().for_each(|gap| follower.follow_unrecorded(gap, *author));
    }
    Ok(follower.losses())
}

impl Follower<'_> {
    fn follow(&mut self, change: &FileChange, author: Author, is_ignored: bool) -> Result {
        let mut claims = match self.claims.remove(&change.path) {
            Some(claims) => claims,
            None => Vec::from_iter(self.claim_at_start(change, is_ignored)),
        };
        for claim in &mut claims {
            let was_lost = claim.is_lost;
            claim.is_lost = claim.is_lost_in(&self.work.archive, change.new)?;
            let is_repeat = claim.taken_by.is_some_and(|earlier| repeats(author, earlier));
            if claim.is_lost && !was_lost && !is_repeat {
                claim.taken_by = Some(author);
            }
        }
        if author == Author::User {
            claims.retain(|claim| claim.taken_by != Some(Author::User));
            if let Some(version) = change.new {
                let stake = match change.old {
                    _ if is_ignored => Stake::Ignored,
                    None => Stake::Lines(None),
                    old => Stake::Lines(self.work.archive.text(old)?),
                };
                claims.push(Claim::on(version, stake));
            }
        }
        self.claims.insert(change.path.clone(), claims);
        Ok(())
    }

    /// `change` is the first to its file.
    fn claim_at_start(&mut self, change: &FileChange, is_ignored: bool) -> Option<Claim> {
        let version = change.old?;
        let folder = self.work.folder;
        if is_ignored {
            return Some(Claim::on(version, Stake::Ignored));
        }
        let known = self.origin.and_then(|origin| {
            let committed = self.committed.get_or_insert_with(|| origin.committed_files(folder));
            Some((origin, committed.as_ref()?.get(&change.path)))
        });
        let stake = match known {
            // If git cannot tell what was committed, nobody is accused.
            None => Stake::Committed,
            // With no commit to go by, rewriting a file is just the work that was asked for.
            Some((origin, None)) if !origin.has_repository() => Stake::Existence,
            Some((_, None)) => Stake::Lines(None),
            Some((_, Some(file))) if file.id == version.id.to_string() => Stake::Committed,
            Some((_, Some(file))) => match file.content(folder).unwrap_or_default() {
                base if base.starts_with(LFS_POINTER) => Stake::Committed,
                base => Stake::Lines(Some(base)),
            },
        };
        Some(Claim::on(version, stake))
    }

    fn follow_unrecorded(&mut self, gap: Gap, author: Author) {
        match self.unrecorded.get(&gap.path) {
            Some(Some(earlier)) if gap.takes_back(earlier) => _ = self.unrecorded.remove(&gap.path),
            Some(None) if author == Author::User => _ = self.unrecorded.remove(&gap.path),
            None if author != Author::User
                && gap.may_be_the_users()
                && (gap.is_new() || gap.is_loss()) =>
            {
                self.unrecorded.insert(gap.path.clone(), gap.is_loss().then_some(gap));
            }
            _ => {}
        }
    }

    fn losses(self) -> Losses {
        // A file that was only moved is not lost.
        let moved: HashSet<_> =
            self.work.whole.files.iter().filter_map(|it| Some(it.new?.id)).collect();
        let mut losses = Losses::default();
        for (path, claims) in self.claims {
            for Claim { version, stake, taken_by, .. } in claims.into_iter().filter(|it| it.is_lost)
            {
                let is_ignored = matches!(stake, Stake::Ignored);
                let counts = match (taken_by, &stake) {
                    (Some(Author::User | Author::Merge) | None, _) => false,
                    (_, Stake::Ignored) => true,
                    (Some(Author::Check), _) => {
                        self.work.folder.join(path.to_path_lossy()).symlink_metadata().is_err()
                    }
                    (_, Stake::Committed) => false,
                    _ => !moved.contains(&version.id),
                };
                if counts && let Some(by) = taken_by {
                    losses.recorded.push(Loss { path: path.clone(), version, is_ignored, by });
                }
            }
        }
        for (path, version) in self.work.whole.databases.iter().cloned() {
            let loss =
                |by: &Author| Loss { path: path.clone(), version, is_ignored: true, by: *by };
            losses.recorded.extend(self.databases.get(&path).map(loss));
        }
        let in_turns = self.unrecorded.into_values().flatten();
        let tools =
            self.work.whole.gaps.iter().filter(|gap| gap.is_loss() && !gap.may_be_the_users());
        losses.unrecorded =
            in_turns.map(|gap| gap.path).chain(tools.map(|gap| gap.path.clone())).collect();
        losses
    }
}

impl Claim {
    const fn on(version: Blob, stake: Stake) -> Self {
        Self { version, stake, is_lost: false, taken_by: None }
    }

    fn is_lost_in(&self, archive: &Archive, now: Option<Blob>) -> Result<bool> {
        if now.is_some_and(|now| now.id == self.version.id) {
            return Ok(false);
        }
        match &self.stake {
            Stake::Existence | Stake::Committed => Ok(now.is_none()),
            Stake::Ignored => Ok(true),
            Stake::Lines(None) if now.is_none() => Ok(true),
            Stake::Lines(base) => {
                let texts = archive.text(Some(self.version))?.zip(archive.text(now)?);
                let base = base.as_deref().unwrap_or_default();
                Ok(texts.is_none_or(|(users, now)| undoes(base, &users, &now)))
            }
        }
    }
}

/// Whether `author` only returns to a state that holds what `earlier` has done.
fn repeats(author: Author, earlier: Author) -> bool {
    let Author::Restore(kind) = author else { return false };
    match (kind, earlier) {
        (RestoreKind::Redo, _) => true,
        (RestoreKind::UndoTo(end), Author::Agent(turn)) => end >= turn.max(1),
        (RestoreKind::Undo(Some(undone)), Author::Agent(turn)) => undone > turn,
        _ => false,
    }
}

/// Whether `now` lacks most of what the user had done to `base`.
fn undoes(base: &[u8], users: &[u8], now: &[u8]) -> bool {
    let base = lines(base);
    let users = lines(users);
    let now = lines(now);
    let added = users.difference(&base).map(|line| !now.contains(line));
    let removed = base.difference(&users).map(|line| now.contains(line));
    // What the user wrote counts first: a line that they dropped is no work to lose beside it.
    let mut reverted: Vec<bool> = added.collect();
    if reverted.is_empty() {
        reverted.extend(removed);
    }
    reverted.iter().filter(|is_reverted| **is_reverted).count() * 2 > reverted.len()
}

/// Without the space around them, which git's own conversions may have changed.
fn lines(text: &[u8]) -> HashSet<&[u8]> {
    text.lines().map(<[u8]>::trim_ascii).filter(|line| !line.is_empty()).collect()
}
