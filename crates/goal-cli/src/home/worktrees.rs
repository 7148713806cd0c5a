//! Where worktrees are kept. A worktree's path follows from its Goal's place and branch, so no
//! journal can name a folder for `goal` to work in or remove.

use std::fs;
use std::path::{Path, PathBuf};

use super::{Home, Name, Place, WORKSPACE_FILE};
use crate::workspace::worktree::{Repository, Worktree};

impl Home {
    /// The worktree of a Goal with this branch, whether or not it exists.
    pub fn worktree(&self, place: &Place, branch: &str) -> Worktree {
        let leaf = Name::after(branch.strip_prefix("goal/").unwrap_or(branch)).unwrap_or_default();
        let root = self.shelf(&place.workspace).join(place.name.to_string()).join(leaf.to_string());
        Worktree { root, branch: branch.to_owned(), repository: self.repository(&place.workspace) }
    }

    pub fn repository(&self, workspace: &Path) -> Repository {
        Repository::of(workspace, self.shelf(workspace).join(".lock"))
    }

    /// The folder for all worktrees of one workspace.
    fn shelf(&self, workspace: &Path) -> PathBuf {
        let journal = self.place(workspace, &Name::default()).journal;
        self.worktrees().join(journal.parent().and_then(Path::file_name).unwrap_or_default())
    }

    /// Where the agent and the checks of a Goal run.
    pub fn working_folder(&self, place: &Place, branch: Option<&str>) -> PathBuf {
        branch.map_or_else(|| place.workspace.clone(), |it| self.worktree(place, it).folder())
    }

    /// The place of the Goal whose worktree holds `folder`.
    pub fn owner_of_worktree(&self, folder: &Path) -> Option<Place> {
        let mut below = folder.strip_prefix(self.worktrees()).ok()?.iter();
        let record = self.workspaces().join(below.next()?).join(WORKSPACE_FILE);
        let name = below.next()?.to_str()?.parse().ok()?;
        Some(self.place(Path::new(&fs::read_to_string(record).ok()?), &name))
    }

    fn worktrees(&self) -> PathBuf {
        self.state.canonicalize().as_ref().unwrap_or(&self.state).join("worktrees")
    }
}
