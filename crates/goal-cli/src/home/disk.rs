//! What the home keeps on disk, by kind.

use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use super::{Home, entries};
use crate::error::Result;
use crate::workspace::all_within;
use crate::workspace::worktree::{ASIDE_EXTENSION, STATE_EXTENSION};

/// The bytes of the files at or beneath `path`.
pub fn size_of(path: &Path) -> u64 {
    let found = all_within(path).filter_map(|entry| entry.symlink_metadata().ok());
    found.filter(|entry| !entry.is_dir()).map(|file| file.len()).sum()
}

/// Whether nothing at or beneath `path` has been written for `age`.
pub fn is_older_than(path: &Path, age: Duration) -> bool {
    let written =
        all_within(path).filter_map(|entry| entry.symlink_metadata().ok()?.modified().ok());
    age.is_zero()
        || written
            .max()
            .is_none_or(|at| SystemTime::now().duration_since(at).is_ok_and(|it| it >= age))
}

impl Home {
    /// The bytes of all that `goal` keeps.
    pub fn size(&self) -> u64 {
        let [usual, plain] = self.worktree_folders();
        size_of(&self.state) + if plain == usual { 0 } else { size_of(&plain) }
    }

    /// The folder of each workspace, which holds its journals.
    pub fn workspace_folders(&self) -> Result<Vec<PathBuf>> {
        entries(&self.workspaces())
    }

    pub fn detached_logs(&self) -> Result<Vec<PathBuf>> {
        entries(&self.detached_output())
    }

    /// The top of each worktree that was begun and has not been removed.
    pub fn worktree_roots(&self) -> Result<Vec<PathBuf>> {
        let states = self.beside_worktrees(STATE_EXTENSION)?;
        Ok(states.iter().map(|state| state.with_extension("")).collect())
    }

    /// Each folder that took the files which a removed worktree held and no commit did.
    pub fn set_aside_from_worktrees(&self) -> Result<Vec<PathBuf>> {
        within_each(self.beside_worktrees(ASIDE_EXTENSION)?)
    }

    fn beside_worktrees(&self, extension: &str) -> Result<Vec<PathBuf>> {
        let mut tops = self.worktree_folders().to_vec();
        tops.dedup();
        let workspaces = within_each(tops)?;
        let goals = within_each(workspaces)?;
        let mut found = within_each(goals)?;
        found.retain(|path| path.extension().is_some_and(|it| it == extension));
        Ok(found)
    }
}

pub fn within_each(folders: Vec<PathBuf>) -> Result<Vec<PathBuf>> {
    Ok(folders.iter().map(|folder| entries(folder)).collect::<Result<Vec<_>>>()?.concat())
}
