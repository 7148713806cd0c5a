//! The repository that a worktree's agent and checks find there. It borrows the user's objects and
//! begins with a copy of their branches and tags, and nothing that is done in it leads back.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use bstr::ByteSlice;
use goal_core::CommitId;
use goal_core::delivery::Candidate;

use super::checkout::Worktree;
use super::repository::reference;
use crate::error::{Error, Result};
use crate::workspace::files::all_within;
use crate::workspace::git::clear_stale_lock;
use crate::workspace::ignores::{GIT, own_git_folder};
use crate::workspace::writing::remove;

/// The user's configuration that comes along: who they are, and how files are stored and found.
/// Their own file is read for it, since a condition there may name their repository's path.
const COPIED_SECTIONS: [&str; 11] = [
    "author",
    "commit",
    "committer",
    "diff",
    "filter",
    "gpg",
    "lfs",
    "merge",
    "submodule",
    "url",
    "user",
];
const COPIED_KEYS: [(&str, &str); 11] = [
    ("core", "attributesfile"),
    ("core", "autocrlf"),
    ("core", "eol"),
    ("core", "excludesfile"),
    ("core", "ignorecase"),
    ("core", "precomposeunicode"),
    ("core", "sshcommand"),
    ("remote", "fetch"),
    ("remote", "partialclonefilter"),
    ("remote", "promisor"),
    ("remote", "url"),
];
const COPIED_FILES: [&str; 3] = ["shallow", "info/exclude", "info/attributes"];
const ALTERNATES: &str = "objects/info/alternates";
const SHA256_DIGITS: usize = 64;
/// The newest commits are listed first, and only those can be what was merged.
const MAX_MERGED_COMMITS: &str = "--max-count=10000";

impl Worktree {
    /// Makes it with the Goal's branch checked out at `base`, which `goal`'s index must hold.
    ///
    /// Its files are written here, in git's documented layout. `git clone` would make the user's
    /// repository a remote, which a push could reach.
    pub(super) fn make_own_repository(&self, base: &CommitId) -> Result {
        let own = self.root.join(GIT);
        let users = self.repository.common_folder();
        let objects = users.join("objects").into_os_string().into_encoded_bytes();
        let branch = reference(&self.branch);
        let files = [
            ("HEAD", format!("ref: {branch}\n").into_bytes()),
            ("config", self.configuration(base)?.into_bytes()),
            (ALTERNATES, [&objects[..], b"\n"].concat()),
            ("packed-refs", self.repository.references()?),
            (&branch, format!("{base}\n").into_bytes()),
        ];
        for (name, content) in files {
            write(&own.join(name), &content)?;
        }
        for name in COPIED_FILES {
            match fs::read(users.join(name)) {
                Err(error) if error.kind() == io::ErrorKind::NotFound => {}
                read => write(&own.join(name), &read?)?,
            }
        }
        self.copy_index(&own.join("index"))
    }

    /// Release 0.1 made linked worktrees of the user's repository instead.
    pub fn has_own_repository(&self) -> bool {
        self.root.join(GIT).symlink_metadata().is_ok_and(|found| found.is_dir())
    }

    /// The file that says whose objects it borrows.
    pub fn alternates_file(&self) -> PathBuf {
        self.root.join(GIT).join(ALTERNATES)
    }

    /// Moves its branch and its index to `base`, and leaves the files as they are.
    pub(super) fn move_own_repository(&self, base: &CommitId) -> Result {
        self.reset_index(base.as_str())?;
        if !self.root.join(GIT).exists() {
            return self.make_own_repository(base);
        }
        let own = own_git_folder(&self.root);
        // Through a link of the agent's, git would write to a file or a branch of the user's.
        let written = ["HEAD", "logs", "refs"].into_iter().flat_map(|it| all_within(&own.join(it)));
        written.filter(|path| path.is_symlink()).try_for_each(|link| remove(&link))?;
        clear_stale_lock(&own.join("HEAD"))?;
        clear_stale_lock(&own.join(reference(&self.branch)))?;
        self.git_in(b"", &["update-ref", "HEAD", base.as_str()]).run()?;
        self.copy_index(&own.join("index"))
    }

    /// The user's commits that the agent has merged into `candidate`, now or as `earlier` says.
    /// Its repository only gives the hint: each is on a branch of the user's, and has its work there.
    pub fn merged_commits(
        &self,
        candidate: &Candidate,
        earlier: &[CommitId],
    ) -> Result<Vec<CommitId>> {
        let unlike_base = format!("^{}", candidate.base);
        let list = [
            "rev-list",
            "--parents",
            MAX_MERGED_COMMITS,
            "--ignore-missing",
            "HEAD",
            "MERGE_HEAD",
            &unlike_base,
        ];
        let list = earlier.iter().fold(self.git_in(b"", &list), |list, it| list.arg(it.as_str()));
        let listed = list.arg("--").text()?;
        let commits: Vec<Vec<&str>> =
            listed.lines().map(|line| line.split(' ').collect()).collect();
        let ids: Vec<&str> = commits.iter().map(|with_parents| with_parents[0]).collect();
        if ids.is_empty() {
            return Ok(Vec::new());
        }
        let users = self.repository.on_any_branch(&ids)?;
        // A parent of another such commit comes along with that one.
        let implied: HashSet<&&str> =
            commits.iter().filter(|it| users.contains(it[0])).flat_map(|it| &it[1..]).collect();
        let mut merged = Vec::new();
        for id in ids.iter().filter(|id| users.contains(*id) && !implied.contains(id)) {
            let commit = CommitId::from(*id);
            if self.repository.has_merged(candidate, &commit)? {
                merged.push(commit);
            }
        }
        Ok(merged)
    }

    /// Whether the agent has stashed anything there, or made a branch or a tag.
    pub(super) fn has_own_references(&self) -> bool {
        let own = self.root.join(GIT);
        let is_others =
            |file: &PathBuf| file.is_file() && *file != own.join(reference(&self.branch));
        let folders = ["refs/heads", "refs/tags", "logs/refs/stash"].map(|name| own.join(name));
        let mut found = folders.iter().flat_map(|folder| all_within(folder));
        found.any(|file| is_others(&file))
    }

    pub(super) fn copy_index(&self, to: &Path) -> Result {
        // It may be a link of the agent's.
        remove(to)?;
        // By an index's own time git tells which of its entries it may trust.
        let copy = || {
            fs::copy(self.index(), to)?;
            File::options().write(true).open(to)?.set_modified(self.index().metadata()?.modified()?)
        };
        copy().map_err(Error::io("write", to))
    }

    fn configuration(&self, base: &CommitId) -> Result<String> {
        let mut text = bare_configuration(base.as_str());
        for (key, value) in self.repository.configuration()? {
            // A key is `section.name`, or `section.subsection.name`.
            let Some((section, _)) = key.split_once('.') else { continue };
            let Some((scope, name)) = key.rsplit_once('.') else { continue };
            if !COPIED_SECTIONS.contains(&section) && !COPIED_KEYS.contains(&(section, name)) {
                continue;
            }
            // The user's store of large files cannot be written from here. It is found through
            // the borrowed objects.
            if key == "lfs.storage" {
                continue;
            }
            text += &match scope.split_once('.') {
                Some((_, subsection)) => format!("[{section} {}]\n", quoted(subsection)),
                None => format!("[{section}]\n"),
            };
            text += &format!("\t{name} = {}\n", quoted(value));
        }
        Ok(text)
    }
}

/// Makes a repository in `folder` that has nothing but the commit `head`, from `objects`.
pub(super) fn make_borrowing_repository(folder: &Path, objects: &Path, head: &str) -> Result {
    write(&folder.join("HEAD"), format!("{head}\n").as_bytes())?;
    write(&folder.join("config"), bare_configuration(head).as_bytes())?;
    write(&folder.join(ALTERNATES), &[objects.as_os_str().as_encoded_bytes(), b"\n"].concat())?;
    let references = folder.join("refs");
    fs::create_dir_all(&references).map_err(Error::io("create", &references))
}

/// The least that a repository needs whose ids are as long as `commit`.
fn bare_configuration(commit: &str) -> String {
    let format = match commit.len() {
        SHA256_DIGITS => "\trepositoryFormatVersion = 1\n[extensions]\n\tobjectFormat = sha256\n",
        _ => "\trepositoryFormatVersion = 0\n",
    };
    format!("[core]\n\tbare = false\n\tlogAllRefUpdates = true\n{format}")
}

fn quoted(text: &str) -> String {
    format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n"))
}

fn write(file: &Path, content: &[u8]) -> Result {
    let made = fs::create_dir_all(file.with_file_name(""));
    made.and_then(|()| fs::write(file, content.as_bytes())).map_err(Error::io("write", file))
}
