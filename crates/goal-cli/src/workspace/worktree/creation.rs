//! Making a worktree, and deleting one.

use std::fs;
use std::path::PathBuf;

use goal_core::CommitId;
use goal_core::delivery::Candidate;

use super::checkout::{Pin, Worktree};
use super::state::{self, Ready, State};
use crate::error::{Error, OrLog, Result};
use crate::workspace::create_private_folder;
use crate::workspace::ignores::GIT;
use crate::workspace::writing::remove;

impl Worktree {
    /// Makes it at the commit `base`, and has `setup` prepare it. It must not [exist](Self::exists).
    /// `verified` is work that an earlier worktree here has left to land. Returns the folder that
    /// took what else that one had left, if anything.
    pub fn create(
        &self,
        base: &CommitId,
        verified: Option<&Candidate>,
        setup: Option<impl FnOnce() -> Result>,
    ) -> Result<Option<PathBuf>> {
        let aside = self.recover()?;
        self.delete_files()?;
        State::Disposable.write(&self.root)?;
        match verified {
            Some(candidate) => self.pin(Pin::Work, candidate).map(drop)?,
            None => self.repository.set_reference(&self.reference(Pin::Work), base, None)?,
        }
        self.fill(base, setup).inspect_err(|_| {
            let deleted = if verified.is_some() { self.delete_files() } else { self.delete() };
            deleted.or_log("delete the half-made worktree");
        })?;
        Ok(aside)
    }

    fn fill(&self, base: &CommitId, setup: Option<impl FnOnce() -> Result>) -> Result {
        create_private_folder(&self.private_folder())?;
        self.spare.iter().try_for_each(|spare| self.take_files(spare, base))?;
        fs::create_dir_all(&self.root).map_err(Error::io("create", &self.root))?;
        self.git(&["read-tree", "-u", "--reset", "--no-recurse-submodules", base.as_str()])
            .run()?;
        if self.spare.is_some() {
            self.note_checkout(base)?;
        }
        let folder = self.folder();
        fs::create_dir_all(&folder).map_err(Error::io("create", &folder))?;
        self.make_own_repository(base)?;

        let mut ready = Ready::at(base.clone());
        let has_local_files = self.bring_along()?;
        let has_setup = setup.map(|setup| setup()).transpose()?.is_some();
        let mut folders = Vec::new();
        if has_local_files || has_setup {
            let inventory = self.inventory(&ready)?;
            self.note_setup(&inventory, &mut ready)?;
            folders = inventory.folders;
        }
        self.note_outset(&folders)?;
        ready.write(&self.root)
    }

    /// Deletes it, whatever it holds, if `goal` made it.
    pub fn delete(&self) -> Result {
        if !self.has_traces() {
            return Ok(());
        }
        self.delete_files()?;
        let pins = [Pin::Work, Pin::Merge].map(|pin| self.reference(pin));
        self.repository.delete_references(&pins).or_log("unpin the worktree's commits");
        remove(&State::file(&self.root))?;
        fs::remove_dir(self.root.with_file_name("")).or_log("remove the folder around a worktree");
        Ok(())
    }

    fn delete_files(&self) -> Result {
        // Release 0.1 made linked worktrees, which the user's repository lists.
        if self.has_traces() && !self.root.join(GIT).is_dir() {
            self.repository.forget_linked_worktree(&self.root)?;
        }
        remove(&self.root)?;
        remove(&self.private_folder())
    }

    /// Clears away the other worktrees of the same `--name` that a killed run left half made, or
    /// whose folders the user has deleted. Each is given to `tear_down` first. Returns the folders that
    /// took what those had left.
    pub fn sweep_neighbours(&self, tear_down: impl Fn(&Self)) -> Result<Vec<PathBuf>> {
        let mut asides = Vec::new();
        let files = fs::read_dir(self.root.with_file_name("")).into_iter().flatten().flatten();
        for file in files.map(|file| file.path()) {
            let neighbour = Self { root: file.with_extension(""), ..self.clone() };
            let is_state = file.extension().is_some_and(|it| it == state::EXTENSION);
            if is_state && matches!(neighbour.exists(), Ok(false)) {
                tear_down(&neighbour);
                asides.extend(neighbour.remove(None)?);
            }
        }
        Ok(asides)
    }
}
