//! Removing a worktree, and losing nothing that is on no branch.

use std::fs;
use std::path::PathBuf;

use super::checkout::Worktree;
use super::leftovers::stamp;
use super::record::{self, Record};
use crate::error::{Error, Result};
use crate::process::clock::now;
use crate::workspace::git::entries;

impl Worktree {
    /// Removes it, once its [`snapshot`](Self::snapshot) is on a branch. What git ignores, and
    /// what has changed since, may be work too, so it is moved to a folder, which is returned.
    pub fn remove(&self) -> Result<Option<PathBuf>> {
        let mut aside = None;
        if self.exists()? {
            self.refuse_nested_work()?;
            aside = self.set_aside_unstaged()?;
            Record::Disposable.write(&self.root)?;
        }
        self.delete().map(|()| aside)
    }

    /// Deletes the half-made worktrees that killed runs of the same `--name` have left.
    pub fn sweep_neighbours(&self) -> Result {
        let files = fs::read_dir(self.root.with_file_name("")).into_iter().flatten().flatten();
        for file in files.map(|file| file.path()) {
            let root = file.with_extension("");
            if file.extension().is_some_and(|extension| extension == record::EXTENSION)
                && matches!(Record::read(&root), Ok(Some(Record::Disposable)))
            {
                Self { root, ..self.clone() }.delete()?;
            }
        }
        Ok(())
    }

    /// A nested repository's files are in no snapshot.
    fn refuse_nested_work(&self) -> Result {
        let base = self.ready()?.base;
        let compare = ["diff-index", "-z", "--no-renames", "--ignore-submodules=none", &base];
        let changed = entries(&self.git(&compare).bytes()?);
        let nested = changed.iter().find_map(|entry| self.checked_out_repository(entry));
        nested.map_or(Ok(()), |path| {
            Err(Error::refused(format!(
                "{path} is a repository of its own, whose work is not on {}",
                self.branch
            )))
        })
    }

    fn set_aside_unstaged(&self) -> Result<Option<PathBuf>> {
        let from_setup = self.ready()?.setup_paths;
        let mut paths = self.leftovers()?;
        paths.retain(|path| {
            from_setup.get(path).is_none_or(|it| *it != stamp(&self.root.join(path)))
        });
        paths.extend(self.modified()?.into_iter().filter(|it| self.root.join(it).is_file()));
        let aside = self.root.with_added_extension("ignored").join(now().as_millis().to_string());
        for path in paths.iter().map(|path| path.trim_end_matches('/')) {
            let (from, to) = (self.root.join(path), aside.join(path));
            let moved =
                to.parent().map_or(Ok(()), fs::create_dir_all).and_then(|()| fs::rename(&from, to));
            moved.map_err(Error::io("set aside", &from))?;
        }
        Ok((!paths.is_empty()).then_some(aside))
    }
}
