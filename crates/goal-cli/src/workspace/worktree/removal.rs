//! Removing a worktree, and losing nothing that is on no branch.

use std::path::{Path, PathBuf};

use bstr::{BString, ByteSlice};
use goal_core::TreeId;

use super::checkout::Worktree;
use super::state::State;
use crate::error::{OrLog, Result};
use crate::workspace::classifier::Class;
use crate::workspace::ignores::{GIT, own_git_folder};
use crate::workspace::names::is_conflict_note;
use crate::workspace::writing::move_entry;

impl Worktree {
    /// Removes it, once a branch has its work as the tree `committed`. Whatever that lacks and no
    /// tool makes again is moved to a folder, which is returned.
    pub fn remove(&self, committed: Option<&TreeId>) -> Result<Option<PathBuf>> {
        let aside = self.new_aside_folder();
        // What a killed run took out for the last checks is there even if the folder is gone.
        if self.has_traces() {
            self.bring_back(&aside)?;
        }
        if self.exists()? {
            self.set_aside(committed, &aside)?;
            State::Disposable.write(&self.root)?;
            if let Some(spare) = &self.spare {
                self.leave_files(spare).or_log("keep a worktree's files for the next");
            }
        }
        self.delete()?;
        Ok(aside.exists().then_some(aside))
    }

    fn set_aside(&self, committed: Option<&TreeId>, aside: &Path) -> Result {
        let ready = self.ready()?;
        let inventory = self.inventory(&ready)?;
        let files = match committed {
            Some(tree) => self.repository.files_in(tree)?,
            None => self.repository.files_of(&ready.base)?,
        };
        self.reset_index(committed.map_or(ready.base.as_str(), TreeId::as_str))?;

        let mut kept: Vec<BString> = Vec::new();
        for path in inventory.repositories.keys() {
            if self.pointer_to(path, &ready, &inventory)?.is_err() {
                kept.push(path.clone());
            }
        }
        let keeps_git = !kept.is_empty() || self.has_own_references();
        kept.extend(self.modified()?.into_iter().filter(|path| inventory.work.contains(path)));
        kept.extend(files.lacking(inventory.work.iter()).cloned());
        kept.extend(inventory.unreadable.iter().cloned());
        for (path, class) in &inventory.left_out {
            let is_kept = match class {
                Class::Packages | Class::Cache => false,
                Class::Setup => self.has_changed_since_setup(&ready, path),
                Class::Ignored => !self.is_check_output(&ready, &inventory.base, path),
                _ => !is_conflict_note(path),
            };
            kept.extend(is_kept.then(|| path.clone()));
        }

        // One may have left already, with the repository that it lay in.
        for path in kept.iter().filter(|path| self.path(path).symlink_metadata().is_ok()) {
            move_entry(&self.path(path), &aside.join(path.to_path_lossy()))?;
        }
        let own_repository = own_git_folder(&self.root);
        if keeps_git && own_repository.exists() {
            move_entry(&own_repository, &aside.join(GIT))?;
        }
        Ok(())
    }
}
