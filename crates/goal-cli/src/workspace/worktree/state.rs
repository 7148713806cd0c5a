//! The small file beside a worktree that says how far it has been made, merged into or removed.
//! Each step is written there first, so after a crash it can be finished or taken back.
//!
//! Later releases read it, so a new field needs a default.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::{fs, io};

use goal_core::{CommitId, TreeId};
use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};
use crate::workspace::writing::write_durably;

pub const EXTENSION: &str = "json";

#[derive(Serialize, Deserialize)]
pub enum State {
    /// It holds no work, and may be deleted: it is not ready yet, or all of it is on the branch.
    Disposable,
    Ready(Box<Ready>),
}

/// Paths run from the worktree's top.
#[derive(Serialize, Deserialize)]
pub struct Ready {
    /// The commit that its work is a change to.
    pub base: CommitId,
    /// The files, links and folders that its setup made or changed, and of which there is a copy.
    #[serde(default)]
    pub setup_copies: BTreeSet<String>,
    /// Those of which there is none, each with all that it holds and with its stamp.
    #[serde(default)]
    pub setup_paths: BTreeMap<String, u64>,
    /// The folders of packages that its setup installed.
    #[serde(default)]
    pub setup_packages: BTreeSet<String>,
    /// The commit that its setup ran on.
    pub setup_base: Option<CommitId>,
    /// The tracked files that its setup deleted.
    #[serde(default)]
    pub setup_deletions: BTreeSet<String>,
    /// The files that appeared while a check ran, each with its stamp.
    #[serde(default)]
    pub check_output: BTreeMap<String, u64>,
    /// A merge that may be only partly in its files.
    pub merging: Option<Merged>,
    /// Of the last merge that had any.
    pub conflict: Option<Conflict>,
}

/// A worktree's work and the branch's, as one tree.
#[derive(Clone, Serialize, Deserialize)]
pub struct Merged {
    /// The commit that both are a change to.
    pub from: CommitId,
    /// The branch's commit.
    pub onto: CommitId,
    /// The worktree's files before.
    pub own: TreeId,
    pub tree: TreeId,
    pub conflict: Option<Conflict>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Conflict {
    pub files: Vec<String>,
    /// What git says of them.
    pub messages: Vec<String>,
    /// Those of them in which no marker shows it, each with the id of what the merge left there.
    pub unmarked: BTreeMap<String, Option<String>>,
    /// The commit that was merged in.
    pub onto: Option<CommitId>,
}

impl Ready {
    pub fn at(base: CommitId) -> Self {
        Self {
            base,
            setup_copies: BTreeSet::new(),
            setup_paths: BTreeMap::new(),
            setup_packages: BTreeSet::new(),
            setup_base: None,
            setup_deletions: BTreeSet::new(),
            check_output: BTreeMap::new(),
            merging: None,
            conflict: None,
        }
    }

    pub fn write(self, root: &Path) -> Result {
        State::Ready(Box::new(self)).write(root)
    }
}

impl State {
    pub fn file(root: &Path) -> PathBuf {
        root.with_added_extension(EXTENSION)
    }

    pub fn read(root: &Path) -> Result<Option<Self>> {
        let file = Self::file(root);
        match fs::read(&file) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
            read => read
                .and_then(|bytes| Ok(serde_json::from_slice(&bytes)?))
                .map_err(Error::io("read", &file)),
        }
    }

    pub fn write(&self, root: &Path) -> Result {
        let file = Self::file(root);
        write_durably(&file, &serde_json::to_vec(self)?).map_err(Error::io("write", &file))
    }
}
