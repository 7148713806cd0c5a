//! The small file beside a worktree that says how far it has been made, merged into or removed.
//! Each step is written there first, so after a crash it can be finished or taken back.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};

pub const EXTENSION: &str = "json";

#[derive(Serialize, Deserialize)]
pub enum Record {
    /// It holds no work, and may be deleted: it is not ready yet, or all of it is on the branch.
    Disposable,
    Ready(Box<Ready>),
}

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Ready {
    /// The commit that its work is a change to.
    pub base: String,
    /// The index entries of the new files that its setup made.
    pub from_setup: BTreeSet<String>,
    /// The files and folders that its setup made, ignored ones too, each with its stamp.
    pub setup_paths: BTreeMap<String, u64>,
    /// A merge that may be only partly in its files.
    pub merging: Option<Merged>,
    /// Of the last merge that had any.
    pub conflict: Option<Conflict>,
}

/// A worktree's work and the branch's, as one tree.
#[derive(Clone, Serialize, Deserialize)]
pub struct Merged {
    /// The commit that both are a change to.
    pub from: String,
    /// The branch's commit.
    pub onto: String,
    /// The worktree's files before.
    pub own: String,
    pub tree: String,
    pub conflict: Option<Conflict>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Conflict {
    /// How many turns the agent had finished.
    pub after_turn: u64,
    /// From the worktree's top.
    pub files: Vec<String>,
    /// What git says of them.
    pub messages: Vec<String>,
}

pub fn create_private_folder(folder: &Path) -> io::Result<()> {
    let mut builder = fs::DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(folder)
}

impl From<Ready> for Record {
    fn from(ready: Ready) -> Self {
        Self::Ready(Box::new(ready))
    }
}

impl Record {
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
        let (file, folder) = (Self::file(root), root.with_file_name(""));
        let write = || {
            create_private_folder(&folder)?;
            let mut staged = tempfile::NamedTempFile::new_in(&folder)?;
            staged.write_all(&serde_json::to_vec(self)?)?;
            staged.as_file().sync_all()?;
            staged.persist(&file)?;
            #[cfg(unix)]
            fs::File::open(&folder)?.sync_all()?;
            Ok(())
        };
        write().map_err(Error::io("write", &file))
    }
}
