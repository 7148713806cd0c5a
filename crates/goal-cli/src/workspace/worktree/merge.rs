//! Brings what has landed on the branch into a worktree.

use std::fs::File;
use std::io::{BufRead, BufReader};

use super::checkout::Worktree;
use super::git::{failure, git, paths};
use super::record::{Conflict, Merged, Ready, Record};
use super::repository::Tip;
use crate::error::Result;

impl Worktree {
    /// Merges without touching a file. If its files were ever restored, as by an undo, an earlier
    /// merge may be gone from them, which must not pass for work that takes landed changes back.
    pub fn merge(
        &self,
        tip: &Tip,
        after_turn: u64,
        was_restored: impl FnOnce() -> Result<bool>,
    ) -> Result<Merged> {
        let (Ready { base, mut earlier_bases, .. }, own) = (self.ready()?, self.snapshot()?);
        let base = match !earlier_bases.is_empty() && was_restored()? {
            true => {
                earlier_bases.push(base);
                self.nearest(&own, earlier_bases)?
            }
            false => base,
        };
        let onto = tip.commit.clone();
        if base == onto {
            return Ok(Merged { onto, tree: own.clone(), own, conflict: None });
        }
        // Both sides are put on the worktree's base, so a commit that the user has since taken off
        // the branch does not come back.
        let side = |tree| self.repository.commit(tree, &base, "One side of a merge");
        let sides = [side(&own)?, side(&tip.tree)?];
        let merge = ["merge-tree", "--write-tree", "--name-only", "-z", &sides[0], &sides[1]];
        let output = self.git(&merge).output()?;
        let text = String::from_utf8_lossy(&output.stdout);
        let mut parts = text.split('\0');
        let tree = parts.next().filter(|tree| !tree.is_empty());
        let tree = tree.ok_or_else(|| failure("merge-tree", &output))?.to_owned();
        let conflict = (!output.status.success()).then(|| Conflict {
            after_turn,
            files: parts.by_ref().take_while(|file| !file.is_empty()).map(str::to_owned).collect(),
            // Among the paths and kinds, only a message ends its line.
            messages: (parts.filter_map(|part| part.strip_suffix('\n')))
                .map(|it| it.replace(&sides[0], "your work").replace(&sides[1], &self.branch))
                .collect(),
        });
        Ok(Merged { onto, own, tree, conflict })
    }

    /// The first of `commits` from which `tree` differs in the fewest lines.
    fn nearest(&self, tree: &str, commits: Vec<String>) -> Result<String> {
        let mut distances = Vec::new();
        for commit in commits {
            let patch = self.git(&["diff-tree", "-r", "-p", "-U0", &commit, tree]).bytes()?;
            distances.push((patch.split(|byte| *byte == b'\n').count(), commit));
        }
        Ok(distances.into_iter().min_by_key(|(lines, _)| *lines).unwrap_or_default().1)
    }

    /// Commits the worktree to `merged`. [`finish_merge`](Self::finish_merge) must follow, after a
    /// crash too.
    pub fn begin_merge(&self, merged: &Merged) -> Result {
        let ready = self.ready()?;
        if ready.base == merged.onto && merged.tree == merged.own && merged.conflict.is_none() {
            return Ok(());
        }
        Record::from(Ready { merging: Some(merged.clone()), ..ready }).write(&self.root)
    }

    /// Puts a merge that has begun into the files, then calls `adopt`. Both may be done twice.
    pub fn finish_merge(&self, adopt: impl FnOnce(&Merged) -> Result) -> Result {
        let mut ready = self.ready()?;
        let Some(merged) = ready.merging.take() else { return Ok(()) };
        self.check_out(&merged.tree)?;
        self.write("HEAD", &["update-ref", "--no-deref", "HEAD", &merged.onto])?;
        adopt(&merged)?;
        ready.earlier_bases.push(ready.base.clone());
        let conflict = merged.conflict.or(ready.conflict);
        Record::from(Ready { base: merged.onto, conflict, ..ready }).write(&self.root)
    }

    /// The paths that a merge changed, from the project's folder.
    pub fn changed_by(&self, merged: &Merged) -> Result<Vec<String>> {
        let compare =
            ["diff-tree", "-r", "-z", "--name-only", "--relative", &merged.own, &merged.tree];
        Ok(paths(&git(&self.folder(), &compare).bytes()?))
    }

    /// The last merge that had conflicts.
    pub fn conflict(&self) -> Result<Option<Conflict>> {
        Ok(self.ready()?.conflict)
    }

    /// Whether `file` still has a marker that a merge here left in it. Those name a commit, which
    /// tells them from a document's own examples.
    pub fn has_markers(&self, file: &str) -> bool {
        let is_marker = |line: Vec<u8>| {
            let label = line.strip_prefix(b"<<<<<<< ").or_else(|| line.strip_prefix(b">>>>>>> "));
            label
                .and_then(|label| label.get(..40))
                .is_some_and(|id| id.iter().all(u8::is_ascii_hexdigit))
        };
        File::open(self.root.join(file)).is_ok_and(|file| {
            BufReader::new(file).split(b'\n').map_while(Result::ok).any(is_marker)
        })
    }
}
