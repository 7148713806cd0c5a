//! What a worktree has from the user's own copy of the project, beside its commit.

use std::path::{Path, PathBuf};

use bstr::ByteSlice;

use super::checkout::Worktree;
use crate::error::{OrLog, Result};
use crate::workspace::files::way_to;
use crate::workspace::local_files::to_bring_along;
use crate::workspace::writing::{copy_entry, create_link, create_private_folder, remove};

impl Worktree {
    /// Copies in the user's local files that it lacks, and says whether there were any. They count
    /// as the setup's, and so are never committed.
    pub(super) fn bring_along(&self) -> Result<bool> {
        let top = self.repository.top();
        let mut has_brought = false;
        for path in to_bring_along(top, self.repository.below_top())? {
            let is_behind_link = way_to(&path).any(|above| self.path(above).is_symlink());
            if is_behind_link || self.path(&path).exists() {
                continue;
            }
            // A link would lead nowhere from here, so the file behind it is taken.
            let file = top.join(path.to_path_lossy()).canonicalize().or_log("find a local file");
            if let Some(file) = file.filter(|file| file.is_file()) {
                copy_entry(&file, &self.path(&path))?;
                has_brought = true;
            }
        }
        Ok(has_brought)
    }

    /// A path that leads to the top of the user's copy, also where the worktree is shown in its place.
    pub fn link_to_project(&self) -> Result<PathBuf> {
        create_private_folder(&self.private_folder())?;
        let link = self.private("project");
        if link.read_link().ok().as_deref() != Some(self.repository.top()) {
            remove(&link)?;
            create_link(self.repository.top(), &link)?;
        }
        Ok(crate::sandbox::real_path(&self.private_folder()).join("project"))
    }

    /// Where the links that its setup made lead.
    pub fn linked_by_setup(&self) -> Vec<PathBuf> {
        let Ok(ready) = self.ready() else { return Vec::new() };
        // The copies, since the agent may have pointed the links themselves elsewhere.
        let links = ready.setup_copies.iter().map(|path| self.setup_copy(path.as_bytes()));
        links.filter_map(|link| link.read_link().ok()).filter(|it| Path::is_absolute(it)).collect()
    }
}
