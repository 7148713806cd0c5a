//! Sorts a worktree's paths into what a commit takes and what it leaves out.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Component, Path};
use std::sync::Arc;

use bstr::{BString, ByteSlice};

use super::checkout::Worktree;
use super::state::Ready;
use crate::error::{OrLog, Result};
use crate::workspace::classifier::Class;
use crate::workspace::files::{relative, stamp, way_to};
use crate::workspace::ignores::GIT;
use crate::workspace::listing::Listing;
use crate::workspace::names::is_build_output;
use crate::workspace::walk::{Found, Skipped, Walk};

/// Paths run from the worktree's top.
#[derive(Default)]
pub(super) struct Inventory {
    /// The files of the commit that the work began from.
    pub base: Arc<Listing>,
    /// The files and links that are work, outside other repositories.
    pub work: BTreeSet<BString>,
    /// The links among them that no other checkout could follow, which no commit takes.
    pub local_links: BTreeSet<BString>,
    /// Each submodule and nested repository, with the files in it that would otherwise be work.
    pub repositories: BTreeMap<BString, Vec<BString>>,
    /// All else, each with all that it holds.
    pub left_out: Vec<(BString, Class)>,
    /// The folders that were looked into, outside other repositories.
    pub folders: Vec<BString>,
    pub unreadable: Vec<BString>,
}

/// Keeps the files that appear while it lives out of the commit, until someone writes them again.
#[must_use]
pub struct CheckOutput {
    worktree: Worktree,
    /// The new files that were work before.
    known: BTreeSet<BString>,
    /// The build output that someone else than a check has had a hand in.
    others_builds: BTreeSet<BString>,
}

impl Drop for CheckOutput {
    fn drop(&mut self) {
        self.worktree.note_check_output(self).or_log("note what the checks wrote");
    }
}

impl Worktree {
    pub(super) fn inventory(&self, ready: &Ready) -> Result<Inventory> {
        let classifier = self.classifier_at(self.root.clone(), &ready.base)?;
        // What the agent has added to a folder of the setup's must be told from what was there.
        let keeps = |path: &Path| path.is_dir() && ready.has_copy(&relative(&self.root, path));
        let folders =
            Walk { classifier: &classifier, cache: None, keeps: &keeps, lists_ignored: false }
                .run()?;

        let base = self.repository.files_of(&ready.base)?;
        let mut inventory = Inventory { base, ..Inventory::default() };
        let mut work = Vec::new();
        for folder in &folders {
            let path = relative(&self.root, &folder.path);
            // A folder that the setup has as a whole is left out with the entry for its top.
            if let Some(top) = ready.whole_from_setup(&path) {
                inventory.left_out.extend((top == path).then(|| (path.clone(), Class::Setup)));
                continue;
            }
            let entries = match &folder.entries {
                Ok(entries) => entries,
                Err(skipped) => {
                    inventory.skip(path, *skipped);
                    continue;
                }
            };
            let own_git = relative(&self.root, &folder.path.join(GIT));
            let is_repository = folder.class == Class::Work
                && entries.iter().any(|(name, _)| name == GIT)
                && !ready.is_from_setup(&own_git);
            let prefix =
                if path.is_empty() { path.clone() } else { [&path[..], b"/"].concat().into() };
            if !path.is_empty() {
                inventory.add_folder(path, is_repository);
            }
            for (name, found) in entries {
                let path = BString::from([&prefix[..], name.as_encoded_bytes()].concat());
                match found {
                    Found::Folder(..) => {}
                    _ if name == GIT && is_repository => {}
                    _ if ready.is_from_setup(&path) => {
                        inventory.left_out.push((path, Class::Setup))
                    }
                    Found::Skipped(skipped) => inventory.skip(path, *skipped),
                    _ if self.is_check_output(ready, &inventory.base, &path) => {
                        inventory.left_out.push((path, Class::CheckOutput));
                    }
                    Found::Named { is_link: false } => work.push(path),
                    Found::Named { .. } | Found::File(_) => {
                        if self.is_local_link(&path) {
                            inventory.local_links.insert(path.clone());
                        }
                        work.push(path);
                    }
                }
            }
        }
        inventory.set_work(work);
        Ok(inventory)
    }

    /// Whether `path` is a link that leads out of the repository by its words, or into the project
    /// or this worktree by an absolute path. No other checkout could follow it.
    pub(super) fn is_local_link(&self, path: &BString) -> bool {
        let Ok(target) = self.path(path).read_link() else { return false };
        if target.is_absolute() {
            let real = target.canonicalize().unwrap_or_else(|_| target.clone());
            let is_within = |folder: &Path| target.starts_with(folder) || real.starts_with(folder);
            return is_within(self.repository.top()) || is_within(&self.root);
        }
        let mut depth = path.find_iter("/").count();
        for part in target.components() {
            match part {
                Component::ParentDir if depth == 0 => return true,
                Component::ParentDir => depth -= 1,
                Component::Normal(_) => depth += 1,
                _ => {}
            }
        }
        false
    }

    pub(super) fn is_check_output(&self, ready: &Ready, base: &Listing, path: &BString) -> bool {
        let written = ready.check_output.get(&*path.to_str_lossy());
        written.is_some_and(|it| *it == stamp(&self.path(path))) && base.get(path).is_none()
    }

    /// Whether it holds nothing but work, installed packages and what the setup made.
    pub(super) fn has_no_extras(&self, ready: &Ready) -> Result<bool> {
        let left_out = self.inventory(ready)?.left_out;
        Ok(left_out.iter().all(|(_, class)| matches!(class, Class::Packages | Class::Setup)))
    }

    /// Call it before checks run. If the files cannot be listed, whatever the checks write is work.
    pub fn watch_check_output(&self) -> Option<CheckOutput> {
        let ready = self.ready().or_log("read the worktree's state")?;
        let inventory = self.inventory(&ready).or_log("list the worktree's files")?;
        Some(self.watch_output_since(&ready, &inventory))
    }

    pub(super) fn watch_output_since(&self, ready: &Ready, inventory: &Inventory) -> CheckOutput {
        let builds = self.builds_in(inventory);
        let others_builds =
            builds.filter(|path| !self.is_check_output(ready, &inventory.base, path));
        let others_builds = others_builds.cloned().collect();

        CheckOutput {
            worktree: self.clone(),
            known: inventory.new_files().cloned().collect(),
            others_builds,
        }
    }

    fn builds_in<'a>(&self, inventory: &'a Inventory) -> impl Iterator<Item = &'a BString> {
        let ignored = inventory.left_out.iter().filter(|(_, class)| *class == Class::Ignored);
        ignored.map(|(path, _)| path).filter(|path| {
            let path = self.path(path);
            is_build_output(&path, path.is_dir())
        })
    }

    fn note_check_output(&self, before: &CheckOutput) -> Result {
        let mut ready = self.ready()?;
        let now = self.inventory(&ready)?;
        let files = now.new_files().filter(|path| !before.known.contains(*path));
        let builds = self.builds_in(&now).filter(|path| !before.others_builds.contains(*path));
        let stamped = |path: &BString| (path.to_string(), stamp(&self.path(path)));
        let new: Vec<_> = files.chain(builds).map(stamped).collect();
        if new.is_empty() {
            return Ok(());
        }
        ready.check_output.retain(|path, _| self.root.join(path).symlink_metadata().is_ok());
        ready.check_output.extend(new);
        ready.write(&self.root)
    }
}

impl Inventory {
    /// The work that the base does not have.
    pub fn new_files(&self) -> impl Iterator<Item = &BString> {
        self.base.lacking(self.work.iter())
    }

    /// The outermost submodule or nested repository that `path` lies in.
    pub fn repository_around<'a>(&self, path: &'a [u8]) -> Option<&'a [u8]> {
        if self.repositories.is_empty() {
            return None;
        }
        way_to(path).find(|above| self.repositories.contains_key(above.as_bstr()))
    }

    fn add_folder(&mut self, path: BString, is_repository: bool) {
        if self.repository_around(&path).is_some() {
            return;
        }
        if is_repository || self.base.get(&path).is_some_and(|entry| entry.is_submodule()) {
            self.repositories.insert(path, Vec::new());
        } else {
            self.folders.push(path);
        }
    }

    /// Call it once all repositories are known.
    fn set_work(&mut self, paths: Vec<BString>) {
        let mut own = Vec::with_capacity(paths.len());
        for path in paths {
            match self.repository_around(&path).map(BString::from) {
                Some(repository) => self.repositories.entry(repository).or_default().push(path),
                None => own.push(path),
            }
        }
        self.work = own.into_iter().collect();
    }

    fn skip(&mut self, path: BString, why: Skipped) {
        match why {
            Skipped::LeftOut(class) => self.left_out.push((path, class)),
            Skipped::Unkept(_) => self.left_out.push((path, Class::Ignored)),
            Skipped::Unreadable => self.unreadable.push(path),
        }
    }
}

impl Ready {
    /// Whether the setup made, changed or deleted `path`.
    pub fn is_from_setup(&self, path: &[u8]) -> bool {
        self.has_copy(path)
            || self.whole_from_setup(path).is_some()
            || self.setup_deletions.contains(&*path.to_str_lossy())
    }

    pub fn has_copy(&self, path: &[u8]) -> bool {
        self.setup_copies.contains(&*path.to_str_lossy())
    }

    /// `path`, or the folder above it, if the setup made that and there is no copy of it.
    fn whole_from_setup<'a>(&self, path: &'a [u8]) -> Option<&'a [u8]> {
        if self.setup_paths.is_empty() {
            return None;
        }
        way_to(path).find(|above| self.setup_stamp(above).is_some())
    }

    pub fn setup_stamp(&self, path: &[u8]) -> Option<u64> {
        let path = path.to_str_lossy();
        // Release 0.1 ended a folder's path with a slash.
        self.setup_paths.get(&*path).or_else(|| self.setup_paths.get(&format!("{path}/"))).copied()
    }
}
