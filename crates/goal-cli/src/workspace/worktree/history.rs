//! The commits of the user's repository: how they are related, and making a new one.

use std::collections::HashSet;

use goal_core::CommitId;
use goal_core::delivery::Candidate;

use super::repository::{Repository, Tip, reference};
use crate::error::Result;
use crate::workspace::git::git;

impl Repository {
    /// Whether the history of `commit` holds `earlier`.
    pub fn descends(&self, commit: &CommitId, earlier: &CommitId) -> Result<bool> {
        self.git(&["merge-base", "--is-ancestor", earlier.as_str(), commit.as_str()]).succeeds()
    }

    /// Those of `commits` whose work `tip` lacks. One that was rebased or amended keeps its author's
    /// time and its subject, and so still counts.
    pub fn missing_from<'a>(
        &self,
        tip: &CommitId,
        commits: &[&'a CommitId],
    ) -> Result<Vec<&'a CommitId>> {
        let describe = |range: &[&str]| {
            let log = ["rev-list", "--ignore-missing", "--no-commit-header", "--format=%H %at %s"];
            self.git(&[&log[..], range, &["--"]].concat()).text()
        };
        let ids: Vec<&str> = commits.iter().map(|commit| commit.as_str()).collect();
        let excluded = format!("^{tip}");
        let unreached = describe(&[&ids[..], &[excluded.as_str()]].concat())?;
        let on_tip = describe(&[&[tip.as_str(), "--not"], &ids[..]].concat())?;
        // Each line is an id, and after it the author's time and the subject.
        let lookalikes: HashSet<&str> =
            on_tip.lines().filter_map(|it| Some(it.split_once(' ')?.1)).collect();
        let unreached = unreached.lines().filter_map(|line| line.split_once(' '));
        let missing: HashSet<&str> =
            unreached.filter(|(_, look)| !lookalikes.contains(look)).map(|(id, _)| id).collect();

        // One that `git gc` has taken was on no branch.
        let existing = describe(&[&["--no-walk"], &ids[..]].concat())?;
        let is_missing = |id: &str| missing.contains(id) || !existing.contains(id);
        Ok(commits.iter().copied().filter(|commit| is_missing(commit.as_str())).collect())
    }

    /// Whether merging `other` into `commit` would change nothing, as after a squashed merge.
    pub fn has_absorbed(&self, commit: &CommitId, other: &CommitId) -> Result<bool> {
        let merge =
            self.git(&["merge-tree", "--write-tree", commit.as_str(), other.as_str()]).output()?;
        Ok(merge.status.success()
            && merge.stdout.trim_ascii() == self.tree_of(commit)?.as_str().as_bytes())
    }

    /// The commit on `branch` that has exactly the first parent and the files of `candidate`.
    pub fn find_commit(&self, branch: &str, candidate: &Candidate) -> Result<Option<CommitId>> {
        let range = format!("{}..{}", candidate.base, reference(branch));
        let listed = self.git(&["rev-list", "--format=%T %P %H", &range, "--"]).text()?;
        let wanted = format!("{} {} ", candidate.tree.as_str(), candidate.base);
        let found = listed.lines().find_map(|line| line.strip_prefix(&wanted));
        Ok(found.and_then(|rest| rest.rsplit(' ').next()).map(CommitId::from))
    }

    /// Makes a commit that no branch holds yet. It runs no hook and asks for no key.
    pub fn commit(&self, candidate: &Candidate, message: &str) -> Result<CommitId> {
        self.commit_merging(candidate, &[], message)
    }

    /// As [`commit`](Self::commit), with those of `merged` that the base lacks as further parents.
    pub fn commit_merging(
        &self,
        Candidate { base, tree }: &Candidate,
        merged: &[CommitId],
        message: &str,
    ) -> Result<CommitId> {
        let mut arguments =
            vec!["commit-tree", "--no-gpg-sign", tree.as_str(), "-p", base.as_str()];
        for parent in merged {
            if !self.descends(base, parent)? {
                arguments.extend(["-p", parent.as_str()]);
            }
        }
        let commit = || self.git(&arguments).input(message.as_bytes());
        // A night's work is not to fail because git does not know the user's name.
        let id = commit().text().or_else(|_| {
            let identity = ["AUTHOR", "COMMITTER"].into_iter().fold(commit(), |commit, role| {
                let commit = commit.env(&format!("GIT_{role}_NAME"), "goal");
                commit.env(&format!("GIT_{role}_EMAIL"), "goal@localhost")
            });
            identity.text()
        })?;
        Ok(id.as_str().into())
    }

    /// Whether what the user has checked out holds the work of `branch`, or that is gone.
    pub fn is_merged(&self, branch: &str) -> Result<bool> {
        let head = self.head()?;
        let Some(tip) = self.tip(branch)? else { return Ok(true) };
        Ok(self.descends(&head, &tip.commit)? || self.has_absorbed(&head, &tip.commit)?)
    }

    /// `commit`, as if a branch that nobody has checked out were there.
    pub fn as_tip(&self, commit: &CommitId) -> Result<Tip> {
        Ok(Tip { commit: commit.clone(), tree: self.tree_of(commit)?, checked_out_in: None })
    }

    /// The change that `commit` makes to its first parent.
    pub fn change_of(&self, commit: &CommitId) -> Result<Candidate> {
        let parent = self.git(&["rev-parse", "--verify", &format!("{commit}^")]).text()?;
        Ok(Candidate { base: parent.as_str().into(), tree: self.tree_of(commit)? })
    }

    /// The newest commit that both have, if they have any.
    pub fn fork_point(&self, one: &CommitId, other: &CommitId) -> Result<Option<CommitId>> {
        let output = self.git(&["merge-base", one.as_str(), other.as_str()]).output()?;
        Ok(output.status.success().then(|| String::from_utf8_lossy(&output.stdout).trim().into()))
    }

    pub fn message_of(&self, commit: &CommitId) -> Result<String> {
        self.git(&[
            "rev-list",
            "--no-walk",
            "--no-commit-header",
            "--format=%B",
            commit.as_str(),
            "--",
        ])
        .text()
    }

    /// Each commit that `tip` has and `earlier` lacks, with its message, the newest first.
    pub fn messages_since(
        &self,
        earlier: &CommitId,
        tip: &CommitId,
    ) -> Result<Vec<(CommitId, String)>> {
        let range = format!("{earlier}..{tip}");
        let listed = self
            .git(&["rev-list", "--no-commit-header", "--format=%x00%H %B", &range, "--"])
            .text()?;
        let commits = listed.split('\0').filter_map(|commit| commit.split_once(' '));
        Ok(commits.map(|(id, message)| (id.into(), message.to_owned())).collect())
    }

    /// What `commits` change, for a model to read.
    pub fn patch_of(&self, commits: &[CommitId]) -> Result<String> {
        let show = [
            "show",
            "--format=",
            "--no-color",
            "--no-ext-diff",
            "--no-textconv",
            "--no-show-signature",
            "--first-parent",
            "--ignore-missing",
        ];
        commits.iter().fold(git(self.top(), &show), |show, commit| show.arg(commit.as_str())).text()
    }

    /// The commits that `tip` has, that `earlier` lacks, and that change one of `files`.
    pub fn touching_since(
        &self,
        earlier: &CommitId,
        tip: &CommitId,
        files: &[String],
    ) -> Result<Vec<CommitId>> {
        self.touching("--first-parent", &format!("{earlier}..{tip}\n"), files)
    }

    /// Those of `commits` that change one of `files`.
    pub fn touching_among(&self, commits: &[&CommitId], files: &[String]) -> Result<Vec<CommitId>> {
        self.touching(
            "--no-walk",
            &commits.iter().map(|it| format!("{it}\n")).collect::<String>(),
            files,
        )
    }

    fn touching(&self, option: &str, revisions: &str, files: &[String]) -> Result<Vec<CommitId>> {
        let paths: Vec<&str> = files.iter().filter_map(|file| file.lines().next()).collect();
        let input = format!("{revisions}--\n{}\n", paths.join("\n"));
        let list = git(self.top(), &["rev-list", "--ignore-missing", option, "--stdin"]);
        let listed = list.env("GIT_LITERAL_PATHSPECS", "1").input(input.as_bytes()).text()?;
        Ok(listed.lines().map(CommitId::from).collect())
    }

    /// Those of the commits `ids` that a branch, a tag or a remote's branch of the user's holds.
    pub(super) fn on_any_branch<'a>(&self, ids: &[&'a str]) -> Result<HashSet<&'a str>> {
        let input = ids.join("\n") + "\n";
        let list = |options: &[&'static str]| {
            self.git(&[&["rev-list", "--ignore-missing", "--stdin"], options].concat())
                .input(input.as_bytes())
                .text()
        };
        let existing = list(&["--no-walk"])?;
        let unreached = list(&["--not", "--branches", "--tags", "--remotes"])?;
        let existing: HashSet<&str> = existing.lines().collect();
        let unreached: HashSet<&str> = unreached.lines().collect();
        let is_held = |id: &&str| existing.contains(id) && !unreached.contains(id);
        Ok(ids.iter().copied().filter(is_held).collect())
    }
}
