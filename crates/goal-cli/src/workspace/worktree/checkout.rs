//! Where a worktree's parts lie, and how `goal` runs git on its files.

use std::ffi::OsString;
use std::path::PathBuf;

use bstr::{BString, ByteSlice};
use goal_core::delivery::Candidate;
use goal_core::{CommitId, TreeId};

use super::repository::Repository;
use super::state::{Ready, State};
use crate::error::{Error, Result};
use crate::workspace::classifier::{Classifier, CommitRules};
use crate::workspace::git::{Git, clear_stale_lock, git, nul_ended, paths};

/// What the user's configuration may say that would hide a change, or refuse a file. It is about
/// their own checkout, or their own file system.
const OVERRULED: [&str; 10] = [
    "core.checkStat=default",
    if cfg!(unix) { "core.fileMode=true" } else { "core.fileMode=false" },
    "core.fsmonitor=false",
    "core.ignoreStat=false",
    "core.safecrlf=false",
    "core.sparseCheckout=false",
    "core.splitIndex=false",
    "core.trustctime=true",
    "core.untrackedCache=false",
    "index.sparse=false",
];

#[derive(Clone, Debug)]
pub struct Worktree {
    pub root: PathBuf,
    pub branch: String,
    pub repository: Repository,
    /// Where its files may come from, and go to, for a task that has others before or after it.
    pub spare: Option<Spare>,
}

/// A place for the files of one worktree.
#[derive(Clone, Debug)]
pub struct Spare(pub PathBuf);

/// A reference in the user's repository that keeps `git gc` from what a worktree needs.
#[derive(Clone, Copy)]
pub enum Pin {
    /// The base, and the candidate that was last verified.
    Work,
    /// That candidate, merged with the branch.
    Merge,
}

impl Worktree {
    /// The counterpart of the project's folder, which may lie below its repository's top.
    pub fn folder(&self) -> PathBuf {
        self.root.iter().chain(self.repository.below_top()).collect()
    }

    /// Whether it was begun, and has not been removed to the end.
    pub fn has_traces(&self) -> bool {
        State::file(&self.root).exists()
    }

    /// Whether it is there to work in.
    pub fn exists(&self) -> Result<bool> {
        match State::read(&self.root)? {
            _ if !self.root.exists() => Ok(false),
            Some(State::Disposable) => Ok(false),
            Some(State::Ready(_)) => Ok(true),
            None => Err(Error::failure(format!(
                "{} is no longer a worktree that `goal` can use",
                self.root.display()
            ))
            .hint("move it away, with any work that it holds, and a new one is made")),
        }
    }

    /// The commit that its work is a change to.
    pub fn base(&self) -> Result<CommitId> {
        Ok(self.ready()?.base)
    }

    /// Classifies the paths of the project's [folder](Self::folder) as a commit of this worktree would.
    pub fn classifier(&self) -> Result<Classifier> {
        self.classifier_at(self.folder(), &self.base()?)
    }

    pub(super) fn classifier_at(&self, folder: PathBuf, base: &CommitId) -> Result<Classifier> {
        let rules = CommitRules {
            top: self.root.clone(),
            excludes: self.repository.excludes()?,
            base: self.repository.files_of(base)?,
        };
        Ok(Classifier::for_commit(folder, rules))
    }

    /// Makes a commit of `candidate` that `pin` keeps.
    pub fn pin(&self, pin: Pin, candidate: &Candidate) -> Result<CommitId> {
        let commit = self.repository.commit(candidate, "Work that is being verified\n")?;
        self.keep(pin, &commit).map(|()| commit)
    }

    pub fn keep(&self, pin: Pin, commit: &CommitId) -> Result {
        self.repository.set_reference(&self.reference(pin), commit, None)
    }

    pub(super) fn reference(&self, pin: Pin) -> String {
        let place = blake3::hash(self.root.as_os_str().as_encoded_bytes()).to_hex();
        let purpose = match pin {
            Pin::Work => "work",
            Pin::Merge => "merge",
        };
        format!("refs/goal/{}/{purpose}", &place[..16])
    }

    pub(super) fn ready(&self) -> Result<Ready> {
        match State::read(&self.root)? {
            Some(State::Ready(ready)) => Ok(*ready),
            _ => Err(Error::failure(format!("the worktree {} is gone", self.root.display()))),
        }
    }

    /// A file or folder of `goal`'s own, beside the worktree.
    pub(super) fn private(&self, name: &str) -> PathBuf {
        self.private_folder().join(name)
    }

    pub fn private_folder(&self) -> PathBuf {
        self.root.with_added_extension("goal")
    }

    pub(super) fn path(&self, relative: &[u8]) -> PathBuf {
        self.root.join(relative.to_path_lossy())
    }

    pub(super) fn index(&self) -> PathBuf {
        self.private("index")
    }

    /// Git on the worktree's files, with the user's repository and `goal`'s index.
    pub(super) fn git<'a>(&self, arguments: &[&'a str]) -> Git<'a> {
        let command = OVERRULED.into_iter().fold(self.git_in(b"", arguments), Git::setting);
        command
            .env("GIT_NO_LAZY_FETCH", "0")
            .env("GIT_DIR", self.repository.git_folder())
            .env("GIT_WORK_TREE", &self.root)
            .env("GIT_INDEX_FILE", self.index())
    }

    /// Git in the repository that the agent has at `folder`, without its hooks.
    pub(super) fn git_in<'a>(&self, folder: &[u8], arguments: &[&'a str]) -> Git<'a> {
        let folder = self.path(folder);
        let mut no_hooks = OsString::from("core.hooksPath=");
        no_hooks.push(self.private("no-hooks"));
        git(&folder, arguments)
            .setting(no_hooks)
            .setting("core.fsmonitor=false")
            // A fetch would run whatever program the repository's settings name for it.
            .env("GIT_NO_LAZY_FETCH", "1")
            // Without its `.git` it must not be taken for part of a repository around it.
            .env("GIT_CEILING_DIRECTORIES", folder.parent().unwrap_or(&folder))
    }

    /// Makes the index hold a tree or a commit. It keeps what it knows of files that are the same.
    pub(super) fn reset_index(&self, to: &str) -> Result {
        crate::workspace::create_private_folder(&self.private_folder())?;
        clear_stale_lock(&self.index())?;
        self.git(&["read-tree", "--reset", "--no-recurse-submodules", to]).run()
    }

    pub(super) fn write_tree(&self) -> Result<TreeId> {
        self.git(&["write-tree"]).text().map(TreeId::new)
    }

    /// The files that differ from the index, or are gone.
    pub(super) fn modified(&self) -> Result<Vec<BString>> {
        Ok(paths(&self.git(&["ls-files", "-z", "--modified"]).bytes()?))
    }

    /// Writes the index's `files` beneath the private folder `name`, as a checkout would.
    pub(super) fn check_out_aside<'a>(
        &self,
        name: &str,
        files: impl IntoIterator<Item = &'a BString>,
    ) -> Result<PathBuf> {
        let folder = self.private(name);
        crate::workspace::remove(&folder)?;
        let files = nul_ended(files);
        if !files.is_empty() {
            let mut prefix = OsString::from("--prefix=");
            prefix.push(folder.join(""));
            self.git(&["checkout-index", "-z", "--stdin"]).arg(prefix).input(&files).run()?;
        }
        Ok(folder)
    }
}
