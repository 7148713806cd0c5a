//! The user's repository. Only objects, worktrees and `goal`'s own branches are written to it.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::thread;
use std::time::{Duration, Instant};

use super::record::create_private_folder;
use crate::error::{Error, Result};
use crate::workspace::git::{Git, git, paths};

/// The first with `git merge-tree --write-tree`.
const OLDEST_GIT_THAT_MERGES: (u32, u32) = (2, 38);
/// How long a lock may belong to a `git` that has outlived a killed runner.
const LOCK_PATIENCE: Duration = Duration::from_secs(2);

#[derive(Clone, Debug)]
pub struct Repository {
    pub(super) project: PathBuf,
    pub(super) lock: PathBuf,
}

/// Where a branch is.
pub struct Tip {
    pub commit: String,
    pub tree: String,
    pub checked_out_in: Option<PathBuf>,
}

impl Tip {
    /// A branch is not moved under someone who has it checked out.
    pub fn require_free(&self, branch: &str) -> Result {
        let Some(folder) = &self.checked_out_in else { return Ok(()) };
        Err(Error::refused(format!("{branch} is checked out in {}", folder.display()))
            .hint(format!("switch to another branch there; `git switch --detach {branch}` shows the same files")))
    }
}

pub(super) fn reference(branch: &str) -> String {
    format!("refs/heads/{branch}")
}

impl Repository {
    /// `lock` is a file that all worktrees of the project share.
    pub fn of(project: &Path, lock: PathBuf) -> Self {
        Self { project: project.to_owned(), lock }
    }

    pub(super) fn git<'a>(&self, arguments: &[&'a str]) -> Git<'a> {
        git(&self.project, arguments)
    }

    /// Held while git lists worktrees, which fails on one that is being added or removed.
    pub(super) fn lock(&self) -> Result<File> {
        let take = || {
            create_private_folder(&self.lock.with_file_name(""))?;
            let file = File::create(&self.lock)?;
            file.lock().map(|()| file)
        };
        take().map_err(Error::io("lock", &self.lock))
    }

    /// The commit that the user has checked out.
    pub fn head(&self) -> Result<String> {
        let output = self.git(&["rev-parse", "--verify", "--quiet", "HEAD^{commit}"]).output()?;
        let (project, said) = (self.project.display(), String::from_utf8_lossy(&output.stderr));
        match output.status.code() {
            Some(0) => Ok(String::from_utf8_lossy(&output.stdout).trim().to_owned()),
            Some(1) => Err(Error::usage(format!("{project} has no commit to start a branch from"))
                .hint("commit your files first")),
            _ => Err(Error::usage(format!("a worktree needs a git repository: {}", said.trim()))
                .hint(format!("run `git init` in {project}, and commit your files"))),
        }
    }

    pub fn require_merging(&self) -> Result {
        let said = self.git(&["version"]).text()?;
        let mut numbers = said.split([' ', '.']).filter_map(|word| word.parse::<u32>().ok());
        let (major, minor) = OLDEST_GIT_THAT_MERGES;
        match numbers.next().zip(numbers.next()) {
            Some(version) if version < OLDEST_GIT_THAT_MERGES => {
                Err(Error::usage(format!("a plan needs git {major}.{minor}, and this is {said}")))
            }
            _ => Ok(()),
        }
    }

    /// No commit could hold the work in a folder that git ignores.
    pub fn require_unignored(&self) -> Result {
        if self.project == self.top() || !self.git(&["check-ignore", "--quiet", "."]).succeeds()? {
            return Ok(());
        }
        let (project, top) = (self.project.display(), self.top().display());
        Err(Error::usage(format!("the repository in {top} ignores {project}"))
            .hint("run `git init` there, and commit your files"))
    }

    pub fn has_submodules(&self) -> bool {
        self.top().join(".gitmodules").exists()
    }

    pub(super) fn top(&self) -> &Path {
        let top = self.project.ancestors().find(|folder| folder.join(".git").exists());
        top.unwrap_or(&self.project)
    }

    /// The files that differ from the last commit, from the repository's top.
    pub fn uncommitted(&self) -> Result<Vec<String>> {
        let options = ["status", "--porcelain", "-z", "--no-renames", "--untracked-files=normal"];
        let listed = paths(&self.git(&options).bytes()?);
        Ok(listed.iter().filter_map(|entry| entry.get("XY ".len()..)).map(str::to_owned).collect())
    }

    pub fn tip(&self, branch: &str) -> Result<Option<Tip>> {
        let (_lock, name) = (self.lock()?, reference(branch));
        let format = "--format=%(refname) %(objectname) %(tree) %(worktreepath)";
        let listed = self.git(&["for-each-ref", format, &name]).text()?;
        Ok(listed.lines().find_map(|line| match line.splitn(4, ' ').collect::<Vec<_>>()[..] {
            [found, commit, tree, folder] if found == name => Some(Tip {
                commit: commit.to_owned(),
                tree: tree.to_owned(),
                checked_out_in: (!folder.is_empty()).then(|| folder.into()),
            }),
            _ => None,
        }))
    }

    /// Moves `branch` to `commit`, provided that it is still at `from`, or else does not exist.
    pub fn move_branch(&self, branch: &str, from: Option<&str>, commit: &str) -> Result {
        let name = reference(branch);
        let update = ["update-ref", "-m", "goal", &name, commit, from.unwrap_or_default()];
        self.git(&update).run().or_else(|error| {
            let was_stale = clear_stale_lock(&self.project, &name)?;
            if was_stale { self.git(&update).run() } else { Err(error) }
        })
    }

    /// `wanted`, with a number if a branch has that name.
    pub fn unused_branch(&self, wanted: &str) -> Result<String> {
        let pattern = format!("{}*", reference(wanted));
        let taken = self.git(&["for-each-ref", "--format=%(refname:strip=2)", &pattern]).text()?;
        let mut names =
            [wanted.to_owned()].into_iter().chain((2..).map(|n: u64| format!("{wanted}-{n}")));
        Ok(names.find(|name| taken.lines().all(|it| it != name)).unwrap_or_default())
    }

    /// Whether the history of `commit` holds `earlier`.
    pub fn descends(&self, commit: &str, earlier: &str) -> Result<bool> {
        self.git(&["merge-base", "--is-ancestor", earlier, commit]).succeeds()
    }

    /// The commit on `branch` that has exactly this parent and these files.
    pub fn find_commit(&self, branch: &str, parent: &str, tree: &str) -> Result<Option<String>> {
        let range = format!("{parent}..{}", reference(branch));
        let listed = self.git(&["rev-list", "--format=%T %P %H", &range, "--"]).text()?;
        let wanted = format!("{tree} {parent} ");
        Ok(listed.lines().find_map(|line| line.strip_prefix(&wanted)).map(str::to_owned))
    }

    /// Makes a commit that no branch holds yet. It runs no hook and asks for no key.
    pub fn commit(&self, tree: &str, parent: &str, message: &str) -> Result<String> {
        let commit = || {
            self.git(&["commit-tree", "--no-gpg-sign", "-p", parent, tree])
                .input(message.as_bytes())
        };
        // A night's work is not to fail because git does not know the user's name.
        commit().text().or_else(|_| {
            let identity = ["AUTHOR", "COMMITTER"].into_iter().fold(commit(), |commit, role| {
                let commit = commit.env(&format!("GIT_{role}_NAME"), "goal");
                commit.env(&format!("GIT_{role}_EMAIL"), "goal@localhost")
            });
            identity.text()
        })
    }
}

/// Removes the lock that a killed `git` left on a file that only `goal` writes, and says whether
/// there was one.
pub(super) fn clear_stale_lock(folder: &Path, file: &str) -> Result<bool> {
    let lock = git(folder, &["rev-parse", "--git-path", &format!("{file}.lock")]).text()?;
    let (lock, began) = (folder.join(lock), Instant::now());
    let was_locked = lock.exists();
    while lock.exists() && began.elapsed() < LOCK_PATIENCE {
        thread::sleep(Duration::from_millis(20));
    }
    if lock.exists() {
        fs::remove_file(&lock).map_err(Error::io("remove", &lock))?;
    }
    Ok(was_locked)
}
