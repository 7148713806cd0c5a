//! Turns a worktree's files into the tree that a commit would hold.

use std::collections::{BTreeMap, BTreeSet};

use bstr::BString;
use goal_core::delivery::{Candidate, Obstacle};

use super::checkout::Worktree;
use super::inventory::Inventory;
use super::leaks::Screen;
use super::setup::Separated;
use super::state::Ready;
use crate::error::Result;
use crate::workspace::files::{open_regular, way_to};
use crate::workspace::git::nul_ended;
use crate::workspace::listing::Entry;
use crate::workspace::record::display_path;

/// What a worktree's files come to.
pub struct Offer {
    /// Where there is an obstacle, it has that path as the base does.
    pub candidate: Candidate,
    pub obstacles: Vec<Obstacle>,
    pub(super) inventory: Inventory,
    /// Whether git has taken each path of the candidate straight from its file.
    pub(super) is_from_files: bool,
}

/// The entries of a tree that are not simply read from files. `None` takes a path out.
type Entries = BTreeMap<BString, Option<Entry>>;

impl Worktree {
    pub fn offer(&self, screen: &dyn Screen) -> Result<Offer> {
        let ready = &self.ready()?;
        let inventory = self.inventory(ready)?;
        self.reset_index(ready.base.as_str())?;
        let mut obstacles = Vec::new();
        let mut files: Vec<&BString> = inventory.work.iter().collect();
        files.retain(|path| !inventory.local_links.contains(*path));
        let mut unreadable = inventory.unreadable.clone();

        let mut entries = self.entries_beside_files(ready, &inventory, &mut obstacles)?;
        if screen.has_secrets() {
            let leaks = self.leaks(screen, (ready, &inventory), &files, &entries)?;
            files.retain(|path| !leaks.contains_key(*path));
            entries.retain(|path, _| !leaks.contains_key(path));
            obstacles.extend(leaks.into_values());
        }

        // Git takes no file at all if it cannot read one, and only then is it worth finding which.
        if let Err(error) = self.fill_index(ready, &entries, &files) {
            let cannot_open = |path: &mut &BString| {
                let file = self.path(path);
                !file.is_symlink() && open_regular(&file).is_err()
            };
            let failed: Vec<BString> = files.extract_if(.., cannot_open).cloned().collect();
            if failed.is_empty() {
                return Err(error);
            }

            unreadable.extend(failed);
            self.fill_index(ready, &entries, &files)?;
        }
        obstacles.extend(unreadable.iter().map(|path| Obstacle::Unreadable(display_path(path))));

        let candidate = Candidate { base: ready.base.clone(), tree: self.write_tree()? };
        obstacles.extend(self.conflicts(ready, &candidate)?);
        let listing = self.repository.files_in(&candidate.tree)?;
        let is_from_files = listing.iter().map(|(path, _)| path).eq(files);
        Ok(Offer { candidate, obstacles, inventory, is_from_files })
    }

    /// Those of `files` and `entries` that add a secret. The index must hold the base.
    fn leaks(
        &self,
        screen: &dyn Screen,
        (ready, inventory): (&Ready, &Inventory),
        files: &[&BString],
        entries: &Entries,
    ) -> Result<BTreeMap<BString, Obstacle>> {
        let modified = BTreeSet::from_iter(self.modified()?);
        let mut leaks = BTreeMap::new();
        for &path in files {
            if modified.contains(path) || inventory.base.get(path).is_none() {
                let leak = self.leak_in_file(screen, &ready.base, path)?;
                leaks.extend(leak.map(|leak| (path.clone(), leak)));
            }
        }
        for (path, entry) in entries {
            if let Some(entry) = entry.as_ref().filter(|entry| !entry.is_submodule()) {
                let content = self.repository.content(&entry.id)?;
                let leak = self.leak_in(screen, &ready.base, path, content.as_slice())?;
                leaks.extend(leak.map(|leak| (path.clone(), leak)));
            }
        }
        Ok(leaks)
    }

    /// Deletions, submodules, and the tracked files that the setup has changed.
    fn entries_beside_files(
        &self,
        ready: &Ready,
        inventory: &Inventory,
        obstacles: &mut Vec<Obstacle>,
    ) -> Result<Entries> {
        let mut entries = Entries::new();
        for (path, entry) in inventory.base.iter() {
            if inventory.work.contains(path) || inventory.repository_around(path).is_some() {
                continue;
            }
            if ready.is_from_setup(path) {
                match self.separate(ready, path, entry)? {
                    Separated::AsInBase => {}
                    Separated::Deleted => entries.extend([(path.clone(), None)]),
                    Separated::Edited(edited) => entries.extend([(path.clone(), Some(edited))]),
                    Separated::Inseparable => {
                        obstacles.push(Obstacle::MixedWithSetup(display_path(path)));
                    }
                }
                continue;
            }
            // A file that cannot be seen, or whose folder the setup has replaced, is not deleted.
            let is_out_of_sight = way_to(path).any(|above| {
                let is_replaced = ready.is_from_setup(above) && !self.setup_copy(above).is_dir();
                is_replaced || inventory.unreadable.iter().any(|it| it == above)
            });
            if !is_out_of_sight {
                entries.insert(path.clone(), None);
            }
        }
        for path in inventory.repositories.keys() {
            match self.pointer_to(path, ready, inventory)? {
                Ok(pointer) => entries.extend([(path.clone(), Some(pointer))]),
                Err(obstacle) => obstacles.push(obstacle),
            }
        }
        Ok(entries)
    }

    fn fill_index(&self, ready: &Ready, entries: &Entries, files: &[&BString]) -> Result {
        if !entries.is_empty() {
            let no_id = "0".repeat(ready.base.as_str().len());
            let line = |(path, entry): (&BString, &Option<Entry>)| {
                let (mode, id) = entry.as_ref().map_or((0, &no_id), |it| (it.mode, &it.id));
                [format!("{mode:o} {id}\t").as_bytes(), path].concat()
            };
            let lines = nul_ended(entries.iter().map(line));
            self.git(&["update-index", "--replace", "-z", "--index-info"]).input(&lines).run()?;
        }
        let update = self.git(&["update-index", "--add", "--remove", "--replace", "-z", "--stdin"]);
        update.input(&nul_ended(files)).run()
    }
}
