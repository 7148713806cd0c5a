//! Brings what has landed on the branch into a worktree.

use std::fs::File;
use std::io::{BufRead, BufReader};

use super::checkout::Worktree;
use super::record::{Conflict, Merged, Ready, Record};
use super::repository::Tip;
use crate::error::Result;
use crate::workspace::git::{entries, failure, git, paths};

impl Worktree {
    /// Merges without touching a file. `base` is the commit that the files rest on, if they have
    /// gone back to before their last merge.
    pub fn merge(&self, base: Option<String>, tip: &Tip, after_turn: u64) -> Result<Merged> {
        let (base, own) = (base.unwrap_or(self.ready()?.base), self.snapshot()?);
        let onto = tip.commit.clone();
        if base == onto {
            return Ok(Merged { from: base, onto, tree: own.clone(), own, conflict: None });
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
        Ok(Merged { from: base, onto, own, tree, conflict })
    }

    /// Commits the worktree to `merged`. [`finish_merge`](Self::finish_merge) must follow, after a
    /// crash too.
    pub fn begin_merge(&self, merged: &Merged) -> Result {
        let ready = self.ready()?;
        if ready.base == merged.onto && merged.from == merged.onto {
            return Ok(());
        }
        Record::from(Ready { merging: Some(merged.clone()), ..ready }).write(&self.root)
    }

    /// Puts a merge that has begun into the files, then calls `adopt`. Both may be done twice.
    pub fn finish_merge(&self, adopt: impl FnOnce(&Merged) -> Result) -> Result {
        let mut ready = self.ready()?;
        let Some(merged) = ready.merging.take() else { return Ok(()) };
        self.check_out(&merged.tree)?;
        self.move_submodules(&merged)?;
        self.write("HEAD", &["update-ref", "--no-deref", "HEAD", &merged.onto])?;
        adopt(&merged)?;
        let conflict = merged.conflict.or(ready.conflict);
        Record::from(Ready { base: merged.onto, conflict, ..ready }).write(&self.root)
    }

    /// Left where it was, a submodule would be checked in its old state, and then take that back
    /// to the branch.
    fn move_submodules(&self, merged: &Merged) -> Result {
        if !self.root.join(".gitmodules").exists() {
            return Ok(());
        }
        let changes = self.git(&["diff-tree", "-r", "-z", &merged.own, &merged.tree]).bytes()?;
        entries(&changes).iter().filter_map(|it| self.checked_out_repository(it)).try_for_each(
            |path| {
                self.git(&["submodule", "update", "--checkout", "--recursive", "--", path]).run()
            },
        )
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
