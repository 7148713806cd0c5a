//! What a worktree's setup has made. It is never committed, since it may be a copy of the user's
//! secrets, and the last checks see it as the setup left it, since a fresh checkout would.

use std::fs;
use std::path::{Path, PathBuf};

use bstr::{BString, ByteSlice};

use super::checkout::Worktree;
use super::inventory::Inventory;
use super::state::Ready;
use crate::error::{Error, Result};
use crate::workspace::classifier::Class;
use crate::workspace::files::{UNWATCHED, all_within, is_same_entry, relative, stamp};
use crate::workspace::ignores::GIT;
use crate::workspace::listing::{Entry, Listing};
use crate::workspace::names::{is_lock_file, names_packages};
use crate::workspace::writing::copy_entry;

/// What is copied at most. The rest is known only by its name, and is seen as it is by then.
const MAX_COPIED_BYTES: u64 = 64 << 20;
const MAX_COPIED_FILES: usize = 10_000;

/// What a commit holds of a tracked file that the setup has changed.
pub(super) enum Separated {
    AsInBase,
    Deleted,
    /// The base's file, with the agent's edits.
    Edited(Entry),
    Inseparable,
}

impl Worktree {
    /// Call it right after the setup, while `goal`'s index holds the base.
    pub(super) fn note_setup(&self, inventory: &Inventory, ready: &mut Ready) -> Result {
        let base = &inventory.base;
        ready.setup_base = Some(ready.base.clone());
        let mut made = self.modified()?;
        made.retain(|path| base.get(path).is_none_or(|entry| !entry.is_submodule()));
        made.extend(inventory.work.iter().filter(|path| base.get(path).is_none()).cloned());
        for (path, files) in &inventory.repositories {
            match (base.reaches(path), self.path(path).join(GIT).exists()) {
                (true, true) => made.extend(self.changes_in_submodule(path)?),
                (true, false) => made.extend(files.iter().cloned()),
                (false, _) => made.push(path.clone()),
            }
        }
        for (path, class) in &inventory.left_out {
            match class {
                Class::Packages => ready.setup_packages.extend([path.to_string()]),
                Class::Cache => {
                    ready.setup_paths.insert(path.to_string(), UNWATCHED);
                }
                _ => made.push(path.clone()),
            }
        }

        let new_folders = inventory.folders.iter().filter(|path| !base.reaches(path));
        for path in new_folders.filter_map(|path| path.to_str().ok()) {
            let copy = self.setup_copy(path.as_bytes());
            fs::create_dir_all(&copy).map_err(Error::io("create", &copy))?;
            ready.setup_copies.insert(path.to_owned());
        }
        let mut room = MAX_COPIED_BYTES;
        made.iter().try_for_each(|path| self.keep_from_setup(path, ready, &mut room))
    }

    /// Copies `path` if it fits the bytes of `room`, and otherwise notes its stamp.
    fn keep_from_setup(&self, path: &BString, ready: &mut Ready, room: &mut u64) -> Result {
        let top = self.path(path);
        if top.symlink_metadata().is_err() {
            ready.setup_deletions.insert(path.to_string());
            return Ok(());
        }
        let files_left = MAX_COPIED_FILES.saturating_sub(ready.setup_copies.len());
        let entries: Vec<PathBuf> = all_within(&top).take(files_left + 1).collect();
        let sizes: Option<Vec<u64>> = entries.iter().map(|entry| size_to_copy(entry)).collect();
        let bytes_left = sizes.and_then(|sizes| room.checked_sub(sizes.iter().sum()));
        let Some(bytes_left) = bytes_left.filter(|_| entries.len() <= files_left) else {
            ready.setup_paths.insert(path.to_string(), stamp(&top));
            return Ok(());
        };
        *room = bytes_left;
        for entry in entries {
            let path = relative(&self.root, &entry);
            copy_entry(&entry, &self.setup_copy(&path))?;
            ready.setup_copies.insert(path.to_string());
        }
        Ok(())
    }

    /// Whether the setup, whose command is `line`, may make something else of `files` than it made of
    /// the commit that it ran on. That is so if they differ in a file that it names or has changed,
    /// or, if it has installed packages, in one that names packages.
    pub(super) fn is_setup_stale(
        &self,
        ready: &Ready,
        line: &str,
        files: &Listing,
    ) -> Result<bool> {
        let Some(ran_on) = &ready.setup_base else { return Ok(false) };
        let words = line.split(|c: char| c.is_whitespace() || "'\"=;&|<>()".contains(c));
        let named: Vec<&[u8]> =
            words.map(|word| word.trim_start_matches("./").as_bytes()).collect();
        let is_input = |path: &BString| {
            self.repository.in_project(path).is_some_and(|path| named.contains(&path))
                || ready.is_from_setup(path)
                || !ready.setup_packages.is_empty() && names_packages(&path.to_path_lossy())
        };
        Ok(self.repository.files_of(ran_on)?.differences(files).any(|it| is_input(it.path)))
    }

    pub(super) fn setup_copy(&self, path: &[u8]) -> PathBuf {
        self.private("setup").join(path.to_path_lossy())
    }

    /// Whether `path`, which is from the setup, is no longer as that left it.
    pub(super) fn has_changed_since_setup(&self, ready: &Ready, path: &[u8]) -> bool {
        let now = self.path(path);
        match ready.setup_stamp(path) {
            Some(UNWATCHED) => false,
            Some(then) => then != stamp(&now),
            None if ready.has_copy(path) => !is_same_entry(&self.setup_copy(path), &now),
            None => now.symlink_metadata().is_ok(),
        }
    }

    /// Takes the setup's changes out of a tracked file. `goal`'s index must hold `base`.
    pub(super) fn separate(
        &self,
        ready: &Ready,
        path: &BString,
        base: &Entry,
    ) -> Result<Separated> {
        let now = self.path(path);
        if !self.has_changed_since_setup(ready, path) {
            return Ok(Separated::AsInBase);
        }
        if now.symlink_metadata().is_err() {
            return Ok(Separated::Deleted);
        }
        let committed = self.check_out_aside("committed", [path])?.join(path.to_path_lossy());
        if is_same_entry(&committed, &now) {
            return Ok(Separated::AsInBase);
        }
        // A lock file holds nothing local, and its parts do not make sense apart.
        if is_lock_file(&now) && now.is_file() {
            let store = self.git(&["hash-object", "-w", "--"]).arg(&now);
            return Ok(Separated::Edited(Entry { mode: base.mode, id: store.text()? }));
        }
        let sides = [committed, self.setup_copy(path), now];
        if sides.iter().any(|side| side.is_symlink() || !side.is_file()) {
            return Ok(Separated::Inseparable);
        }
        let merge = sides.iter().fold(self.git(&["merge-file", "--stdout"]), |git, it| git.arg(it));
        let merged = merge.output()?;
        if !merged.status.success() {
            return Ok(Separated::Inseparable);
        }
        let store = self
            .git(&["hash-object", "-w", "--stdin", "--path"])
            .arg(path.to_path_lossy().as_os_str());
        Ok(Separated::Edited(Entry { mode: base.mode, id: store.input(&merged.stdout).text()? }))
    }
}

/// `None` for what cannot be copied and named: a special file, a repository, or a path that is not
/// Unicode.
fn size_to_copy(entry: &Path) -> Option<u64> {
    let found = entry.symlink_metadata().ok()?;
    let is_plain = found.is_file() || found.is_dir() || found.is_symlink();
    let can_copy = is_plain && entry.to_str().is_some() && !entry.ends_with(GIT);
    can_copy.then(|| if found.is_file() { found.len() } else { 0 })
}
