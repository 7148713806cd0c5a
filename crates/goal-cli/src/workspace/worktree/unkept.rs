//! The changes that git does not see, and that a fresh checkout would therefore lack.
//!
//! Of a file, git keeps only one bit of its mode, and its bytes as the filters leave them. It keeps
//! no hard link, and nothing of a folder.

use std::collections::BTreeMap;
use std::fs;
use std::time::{Duration, UNIX_EPOCH};

use bstr::{BString, ByteSlice};
use serde::{Deserialize, Serialize};

use super::checkout::Worktree;
use crate::error::{Error, OrLog, Result};
use crate::workspace::cache::last_change;
use crate::workspace::files::{mode_of, set_mode, way_to};
use crate::workspace::writing::{remove, write_durably};

const OUTSET: &str = "outset.json";
const OWN_MODES: &str = "own-modes.json";

/// How the checkout and the setup left a worktree. If that is not known, every file counts as touched.
#[derive(Default, Serialize, Deserialize)]
pub(super) struct Outset {
    /// Since 1970. It is the time of this note's file, so that one clock gives all times.
    #[serde(skip)]
    at: Option<Duration>,
    /// What a new folder gets.
    folder_mode: Option<u32>,
    /// The folders that the setup gave another.
    modes_from_setup: BTreeMap<String, u32>,
}

/// A folder, by its path from the worktree's top, with a mode for it. Later releases read this.
#[derive(Serialize, Deserialize)]
pub(super) struct FolderMode {
    pub path: Vec<u8>,
    mode: u32,
}

impl Worktree {
    /// Call it once the worktree is made. `folders` are those that the setup may have changed.
    pub(super) fn note_outset(&self, folders: &[BString]) -> Result {
        let sample = self.private("sample");
        fs::create_dir_all(&sample).map_err(Error::io("create", &sample))?;
        let folder_mode = mode_of(&sample);
        remove(&sample)?;

        let with_other_mode = |path: &BString| {
            let mode = mode_of(&self.path(path)).filter(|mode| Some(*mode) != folder_mode)?;
            Some((path.to_string(), mode))
        };
        let modes_from_setup = folders.iter().filter_map(with_other_mode).collect();
        let outset = Outset { at: None, folder_mode, modes_from_setup };
        let file = self.private(OUTSET);
        fs::write(&file, serde_json::to_vec(&outset)?).map_err(Error::io("write", &file))
    }

    pub(super) fn outset(&self) -> Outset {
        let file = self.private(OUTSET);
        let read = || -> Result<Outset> {
            let at = file.metadata()?.modified()?.duration_since(UNIX_EPOCH).ok();
            Ok(Outset { at, ..serde_json::from_slice(&fs::read(&file)?)? })
        };
        read().or_log("read how the worktree began").unwrap_or_default()
    }

    /// Whether anything about the file at `path` has changed since the `outset`.
    pub(super) fn is_touched(&self, outset: &Outset, path: &[u8]) -> bool {
        self.path(path).symlink_metadata().map_or(true, |found| last_change(&found) > outset.at)
    }

    /// The mode that a fresh checkout and the setup would give the folder at `path`, if it has another.
    pub(super) fn fresh_mode(&self, outset: &Outset, path: &BString) -> Option<FolderMode> {
        let from_setup = outset.modes_from_setup.get(&*path.to_str_lossy()).copied();
        let mode = from_setup.or(outset.folder_mode)?;
        (mode_of(&self.path(path))? != mode).then(|| FolderMode { path: path.to_vec(), mode })
    }

    /// Gives folders the modes `fresh` until [`restore_modes`](Self::restore_modes).
    pub(super) fn lend_modes(&self, fresh: &[FolderMode]) -> Result {
        if fresh.is_empty() {
            return Ok(());
        }
        let own_mode = |FolderMode { path, .. }: &FolderMode| {
            Some(FolderMode { path: path.clone(), mode: mode_of(&self.path(path))? })
        };
        let own: Vec<FolderMode> = fresh.iter().filter_map(own_mode).collect();
        let file = self.private(OWN_MODES);
        write_durably(&file, &serde_json::to_vec(&own)?).map_err(Error::io("write", &file))?;
        self.set_modes(fresh);
        Ok(())
    }

    pub(super) fn restore_modes(&self) -> Result {
        let file = self.private(OWN_MODES);
        if !file.exists() {
            return Ok(());
        }
        let json = fs::read(&file).map_err(Error::io("read", &file))?;
        self.set_modes(&serde_json::from_slice::<Vec<FolderMode>>(&json)?);
        remove(&file)
    }

    fn set_modes(&self, folders: &[FolderMode]) {
        let is_folder = |path| self.path(path).symlink_metadata().is_ok_and(|it| it.is_dir());
        // A check may have put a link in the place of a folder on the way.
        for folder in folders.iter().filter(|folder| way_to(&folder.path).all(is_folder)) {
            set_mode(&self.path(&folder.path), folder.mode);
        }
    }
}
