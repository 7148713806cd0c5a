//! Takes paths out of a worktree for a while, and brings them back, after a crash too.
//!
//! The paths are written down before the first one moves, and each moves in one rename.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use bstr::{BString, ByteSlice};
use serde::{Deserialize, Serialize};

use super::checkout::Worktree;
use crate::error::{Error, OrLog, Result};
use crate::process::clock::now;
use crate::workspace::files::way_to;
use crate::workspace::ignores::GIT;
use crate::workspace::record::{Delay, put_back};
use crate::workspace::writing::{move_entry, remove, write_durably};

/// Added to a worktree's path, it gives the folder for what is set aside from there.
pub const ASIDE_EXTENSION: &str = "ignored";

/// Later releases read this.
#[derive(Serialize, Deserialize)]
struct Vacated {
    /// From the worktree's top, as bytes. No other lies beneath it.
    path: Vec<u8>,
    /// If not, there is nothing to bring back, and only something to remove.
    was_there: bool,
}

impl Worktree {
    /// Empties the places of `paths` until [`swap_back`](Self::swap_back), which also removes
    /// whatever is put there meanwhile.
    pub(super) fn vacate(&self, paths: impl IntoIterator<Item = BString>) -> Result {
        let tops: BTreeSet<BString> =
            paths.into_iter().map(|it| self.first_non_folder(&it)).collect();
        let is_outermost = |path: &&BString| {
            way_to(path).all(|above| above == path.as_bytes() || !tops.contains(above.as_bstr()))
        };
        let vacated = tops.iter().filter(is_outermost).map(|path| Vacated {
            path: path.to_vec(),
            was_there: self.path(path).symlink_metadata().is_ok(),
        });
        let vacated: Vec<Vacated> = vacated.collect();
        let list = self.swap_list();
        if list.exists() {
            return Err(Error::failure(format!(
                "files are still held in {}",
                self.held(b"").display()
            )));
        }
        remove(&self.private("vacated"))?;
        write_durably(&list, &serde_json::to_vec(&vacated)?).map_err(Error::io("write", &list))?;
        for it in vacated.iter().filter(|it| it.was_there) {
            move_entry(&self.path(&it.path), &self.held(&it.path))?;
        }
        Ok(())
    }

    /// Brings back what was vacated. What has taken its place was made by a check, and is deleted.
    pub(super) fn swap_back(&self) -> Result {
        let discarded = self.private("discarded");
        let discarded = discarded.join(now().as_millis().to_string());
        self.bring_back(&discarded)?;
        remove(&self.private("discarded")).or_log("delete what the checks made");
        Ok(())
    }

    /// Brings back what a killed run had vacated. Anyone may have written in its place since, so
    /// that is set aside, in the folder that is returned.
    pub fn recover(&self) -> Result<Option<PathBuf>> {
        let aside = self.new_aside_folder();
        self.bring_back(&aside)?;
        Ok(aside.exists().then_some(aside))
    }

    pub(super) fn bring_back(&self, for_newcomers: &Path) -> Result {
        // A comparison is made within a showing, and so is undone first. Nobody edits files here.
        put_back(&self.private_folder(), Delay::None)?;
        self.bring_paths_back(for_newcomers)?;
        self.restore_modes()
    }

    fn bring_paths_back(&self, for_newcomers: &Path) -> Result {
        let list = self.swap_list();
        if !list.exists() {
            return Ok(());
        }
        let json = fs::read(&list).map_err(Error::io("read", &list))?;
        let vacated: Vec<Vacated> = serde_json::from_slice(&json)?;
        for Vacated { path, was_there } in &vacated {
            let held = self.held(path);
            if *was_there && held.symlink_metadata().is_err() {
                // It never left, or is back already.
                continue;
            }
            // A check may have put a link in the place of a folder on the way.
            let newcomer = self.first_non_folder(path);
            let is_in_the_way = *was_there || newcomer == *path;
            // What a showing puts into git's folder is `goal`'s own.
            let is_own = newcomer == *path && path.starts_with(format!("{GIT}/").as_bytes());
            if is_own && *was_there {
                remove(&self.path(path))?;
            } else if is_in_the_way && self.path(&newcomer).symlink_metadata().is_ok() {
                move_entry(&self.path(&newcomer), &for_newcomers.join(newcomer.to_path_lossy()))?;
            }
            if *was_there {
                move_entry(&held, &self.path(path))?;
            }
        }
        remove(&list)?;
        // Only the folders that led to them are left.
        remove(&self.private("vacated"))
    }

    /// The first part of `path` that is missing, or is no real folder. That may be all of it.
    fn first_non_folder(&self, path: &[u8]) -> BString {
        let is_folder = |it: &[u8]| self.path(it).symlink_metadata().is_ok_and(|it| it.is_dir());
        way_to(path).find(|above| !is_folder(above)).unwrap_or(path).into()
    }

    /// Where files that are in no commit can be kept for good. It does not exist yet.
    pub(super) fn new_aside_folder(&self) -> PathBuf {
        self.root.with_added_extension(ASIDE_EXTENSION).join(now().as_millis().to_string())
    }

    fn swap_list(&self) -> PathBuf {
        self.private("vacated.json")
    }

    fn held(&self, path: &[u8]) -> PathBuf {
        self.private("vacated").join(path.to_path_lossy())
    }
}
