//! Merges that make a tree in the user's repository, and touch no file.

use std::collections::HashSet;
use std::sync::Arc;

use bstr::ByteSlice;
use goal_core::delivery::Candidate;
use goal_core::{CommitId, TreeId};

use super::repository::{Repository, Tip};
use super::state::{Conflict, Merged};
use crate::error::Result;
use crate::workspace::git::{failure, git};
use crate::workspace::listing::Listing;

impl Repository {
    /// Merges `candidate` with a branch's `tip`.
    pub fn merge(&self, candidate: &Candidate, tip: &Tip) -> Result<Merged> {
        let (tree, conflict) = if candidate.base == tip.commit {
            (candidate.tree.clone(), None)
        } else {
            self.merge_on_base(candidate, &tip.tree)?
        };
        Ok(Merged {
            from: candidate.base.clone(),
            onto: tip.commit.clone(),
            own: candidate.tree.clone(),
            tree,
            conflict,
        })
    }

    /// Both sides are put on the candidate's base, so a commit that the user has since taken off the
    /// branch does not come back.
    fn merge_on_base(
        &self,
        candidate: &Candidate,
        other: &TreeId,
    ) -> Result<(TreeId, Option<Conflict>)> {
        let theirs = Candidate { base: candidate.base.clone(), tree: other.clone() };
        let ours = self.commit(candidate, "The work of a task")?;
        let theirs = self.commit(&theirs, "What has landed")?;
        self.merge_tree([(&ours, "your work"), (&theirs, "what has landed")])
    }

    /// The files of `tip` once the commit `other`, of the branch `name`, is merged into it.
    pub fn merge_branch(&self, tip: &Tip, (other, name): (&CommitId, &str)) -> Result<Merged> {
        let (tree, conflict) = self.merge_tree([(&tip.commit, "your work"), (other, name)])?;
        Ok(Merged::within(tip, tree, conflict))
    }

    /// The files of `tip` once each of `changes` has been made to them.
    pub fn replay(&self, tip: &Tip, changes: &[Candidate]) -> Result<Merged> {
        let mut merged = Merged::within(tip, tip.tree.clone(), None);
        for change in changes {
            let (tree, conflict) = self.merge_on_base(change, &merged.tree)?;
            merged.tree = tree;
            if let Some(Conflict { mut files, messages, .. }) = conflict {
                let all = merged.conflict.get_or_insert_default();
                files.retain(|file| !all.files.contains(file));
                all.files.extend(files);
                all.messages.extend(messages);
            }
        }
        Ok(merged)
    }

    /// The changes that take `commits` back, which are given oldest first.
    pub fn reversal_of(&self, commits: &[CommitId]) -> Result<Vec<Candidate>> {
        let reverse = |commit: &CommitId| {
            Ok(Candidate {
                base: commit.clone(),
                tree: self.tree_of(&self.change_of(commit)?.base)?,
            })
        };
        commits.iter().rev().map(reverse).collect()
    }

    /// Whether `candidate` has any of what merging `other` into its base brings. One that has none
    /// must not name `other` as a parent, or git would take that work for merged.
    pub fn has_merged(&self, candidate: &Candidate, other: &CommitId) -> Result<bool> {
        let (tree, conflict) = self.merge_tree([(&candidate.base, ""), (other, "")])?;
        let conflicted = conflict.map(|it| it.files).unwrap_or_default();
        let base = self.files_of(&candidate.base)?;
        let merged = self.files_in(&tree)?;
        let work = self.files_in(&candidate.tree)?;
        let mut brought = base
            .differences(&merged)
            .filter(|it| !conflicted.iter().any(|file| it.path == file))
            .peekable();
        Ok(brought.peek().is_none() || brought.any(|it| work.get(it.path) != it.old))
    }

    /// Whether `change` gives `file` lines that it had not had, and `tree` has every one of those.
    pub fn keeps_additions(&self, tree: &TreeId, change: &Candidate, file: &str) -> Result<bool> {
        let lines_in = |files: Arc<Listing>| -> Result<HashSet<Vec<u8>>> {
            let entry = files.get(file.as_bytes()).filter(|entry| !entry.is_submodule());
            let content =
                entry.map(|entry| self.content(&entry.id)).transpose()?.unwrap_or_default();
            Ok(content
                .lines()
                .filter(|line| !line.trim_ascii().is_empty())
                .map(Vec::from)
                .collect())
        };
        let before = lines_in(self.files_of(&change.base)?)?;
        let after = lines_in(self.files_in(&change.tree)?)?;
        let added = &after - &before;
        Ok(!added.is_empty() && added.is_subset(&lines_in(self.files_in(tree)?)?))
    }

    /// Each side is a commit, with what git's messages are to call it.
    fn merge_tree(&self, sides: [(&CommitId, &str); 2]) -> Result<(TreeId, Option<Conflict>)> {
        let [ours, theirs] = sides.map(|(commit, _)| commit.as_str());
        // Git names the files from the folder that it runs in.
        let output =
            git(self.top(), &["merge-tree", "--write-tree", "--name-only", "-z", ours, theirs])
                .output()?;
        let said = String::from_utf8_lossy(&output.stdout);
        let mut parts = said.split('\0');
        let tree = parts.next().filter(|tree| !tree.is_empty());
        let tree = TreeId::new(tree.ok_or_else(|| failure("merge-tree", &output))?);
        if output.status.success() {
            return Ok((tree, None));
        }
        let files = parts.by_ref().take_while(|file| !file.is_empty()).map(str::to_owned).collect();
        // Among the paths and kinds that follow, only a message ends its line.
        let messages = parts.filter_map(|part| part.strip_suffix('\n'));
        let messages = messages.filter(|it| !it.starts_with("Auto-merging"));
        let name_sides = |message: &str| {
            let rename = |message: String, (commit, name): &(&CommitId, &str)| {
                message.replace(&format!(" {commit}"), &format!(" {name}"))
            };
            sides.iter().fold(message.to_owned(), rename)
        };
        let messages = messages.map(name_sides).collect();
        Ok((tree, Some(Conflict { files, messages, ..Conflict::default() })))
    }
}

impl Merged {
    /// A change to the files of `tip` itself.
    fn within(tip: &Tip, tree: TreeId, conflict: Option<Conflict>) -> Self {
        Self {
            from: tip.commit.clone(),
            onto: tip.commit.clone(),
            own: tip.tree.clone(),
            tree,
            conflict,
        }
    }
}
