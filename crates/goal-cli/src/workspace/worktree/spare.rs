//! Passes the unchanged files of a worktree that is removed on to the next one, since writing and
//! deleting a large checkout is most of what a task costs.
//!
//! Nothing of the earlier task comes along. What its first checkout did not hold is deleted, and git
//! writes again each file that was touched since, as the index of that checkout tells.

use std::fs;
use std::path::Path;

use goal_core::CommitId;

use super::checkout::{Spare, Worktree};
use crate::error::{Error, OrLog, Result};
use crate::workspace::create_private_folder;
use crate::workspace::listing::Listing;
use crate::workspace::writing::remove;

const FILES: &str = "files";
/// The index as the checkout left it.
const FIRST_INDEX: &str = "first-index";
const FIRST_COMMIT: &str = "first-commit";

impl Worktree {
    /// Notes what the files were made from. Call it right after the checkout of `base`.
    pub(super) fn note_checkout(&self, base: &CommitId) -> Result {
        self.copy_index(&self.private(FIRST_INDEX))?;
        let file = self.private(FIRST_COMMIT);
        fs::write(&file, base.as_str()).map_err(Error::io("write", &file))
    }

    /// Moves its files to `spare`. They must be disposable.
    pub(super) fn leave_files(&self, Spare(spare): &Spare) -> Result {
        remove(spare)?;
        create_private_folder(spare)?;
        // The files come last, so that they are never there without the rest.
        for name in [FIRST_INDEX, FIRST_COMMIT] {
            fs::rename(self.private(name), spare.join(name))?;
        }
        Ok(fs::rename(&self.root, spare.join(FILES))?)
    }

    /// Takes the files in `spare`, if they can serve a checkout of `base`. That must follow.
    pub(super) fn take_files(&self, Spare(spare): &Spare, base: &CommitId) -> Result {
        let files = spare.join(FILES);
        if files.exists()
            && self.clean(spare, base).or_log("clean an earlier worktree's files") == Some(true)
        {
            fs::rename(spare.join(FIRST_INDEX), self.index())?;
            fs::rename(&files, &self.root)?;
        }
        remove(spare)
    }

    /// Deletes what the first checkout did not hold. Says whether the rest can be used for `base`.
    fn clean(&self, spare: &Path, base: &CommitId) -> Result<bool> {
        let first = fs::read_to_string(spare.join(FIRST_COMMIT))?;
        let checked_out = self.repository.files_of(&first.as_str().into())?;
        let wanted = self.repository.files_of(base)?;
        // Attributes change how other files are checked out.
        if checked_out.differences(&wanted).any(|it| it.path.ends_with(b".gitattributes")) {
            return Ok(false);
        }
        let sample = spare.join("sample");
        fs::create_dir(&sample)?;
        let usual = sample.metadata()?.permissions();
        keep_only(&spare.join(FILES), b"", (&checked_out, &usual)).map(|()| true)
    }
}

/// `prefix` is the path of `folder` from the top, with its closing slash.
fn keep_only(folder: &Path, prefix: &[u8], (files, usual): (&Listing, &fs::Permissions)) -> Result {
    if folder.metadata()?.permissions() != *usual {
        fs::set_permissions(folder, usual.clone())?;
    }
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        let path = [prefix, entry.file_name().as_encoded_bytes()].concat();
        match (entry.file_type()?.is_dir(), files.get(&path)) {
            (true, None) if files.reaches(&path) => {
                keep_only(&entry.path(), &[&path[..], b"/"].concat(), (files, usual))?;
            }
            (false, Some(file)) if !file.is_submodule() => {}
            _ => remove(&entry.path())?,
        }
    }
    Ok(())
}
