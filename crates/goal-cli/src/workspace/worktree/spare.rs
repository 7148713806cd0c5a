//! Passes the unchanged files of a worktree that is removed on to the next one, since writing and
//! deleting a large checkout is most of what a task costs.
//!
//! Nothing of the earlier task comes along. Only the files that nothing has touched since their
//! checkout stay, and git writes the others again.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, UNIX_EPOCH};

use goal_core::CommitId;

use super::checkout::{Spare, Worktree};
use crate::error::{Error, OrLog, Result};
use crate::workspace::cache::last_change;
use crate::workspace::create_private_folder;
use crate::workspace::listing::Listing;
use crate::workspace::writing::remove;

const FILES: &str = "files";
/// The index as the checkout left it.
const FIRST_INDEX: &str = "first-index";
const FIRST_COMMIT: &str = "first-commit";
const FINGERPRINTS: &str = "fingerprints";

impl Worktree {
    /// The cache of its fingerprints, which is passed on with its files.
    pub fn fingerprint_cache(&self) -> PathBuf {
        self.private(FINGERPRINTS)
    }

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
        fs::rename(self.fingerprint_cache(), spare.join(FINGERPRINTS)).or_log("keep fingerprints");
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
            fs::rename(spare.join(FINGERPRINTS), self.fingerprint_cache())
                .or_log("take fingerprints");
            fs::rename(&files, &self.root)?;
        }
        remove(spare)
    }

    /// Leaves only what is as the first checkout left it. Says whether the rest can be used for `base`.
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
        let checkout = Checkout {
            files: checked_out,
            ended: spare.join(FIRST_COMMIT).metadata()?.modified()?.duration_since(UNIX_EPOCH).ok(),
            folder_permissions: sample.metadata()?.permissions(),
        };
        checkout.restore(&spare.join(FILES), b"").map(|()| true)
    }
}

struct Checkout {
    files: Arc<Listing>,
    /// Since 1970.
    ended: Option<Duration>,
    folder_permissions: fs::Permissions,
}

impl Checkout {
    /// Deletes all in `folder` that is not as the checkout left it. `prefix` is its path from the top,
    /// with a closing slash.
    fn restore(&self, folder: &Path, prefix: &[u8]) -> Result {
        if folder.metadata()?.permissions() != self.folder_permissions {
            fs::set_permissions(folder, self.folder_permissions.clone())?;
        }
        for entry in fs::read_dir(folder)? {
            let entry = entry?;
            let path = [prefix, entry.file_name().as_encoded_bytes()].concat();
            let metadata = entry.metadata()?;
            match (metadata.is_dir(), self.files.get(&path)) {
                (true, None) if self.files.reaches(&path) => {
                    self.restore(&entry.path(), &[&path[..], b"/"].concat())?;
                }
                // Git would miss a new mode that came within a second of the checkout.
                (false, Some(file))
                    if !file.is_submodule() && last_change(&metadata) <= self.ended => {}
                _ => remove(&entry.path())?,
            }
        }
        Ok(())
    }
}
