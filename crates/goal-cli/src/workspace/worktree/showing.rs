//! Makes a worktree look like a fresh checkout of a candidate after its setup, for the last checks.
//!
//! It is done in place, since installed packages and the setup's files name the worktree's path.

use std::collections::{BTreeSet, HashSet};
use std::fs;
use std::path::PathBuf;

use bstr::{BString, ByteSlice};
use goal_core::CommitId;
use goal_core::delivery::{Candidate, LeftOut, Obstacle};

use super::candidate::Offer;
use super::checkout::{Pin, Worktree};
use super::inventory::{CheckOutput, Inventory};
use super::leaks::Screen;
use super::state::Ready;
use super::submodule::Confined;
use super::unkept::{FolderMode, Outset};
use crate::error::{Error, OrLog, Result};
use crate::workspace::classifier::Class;
use crate::workspace::files::{is_hard_linked, is_same_entry, relative, way_to};
use crate::workspace::git::nul_ended;
use crate::workspace::ignores::GIT;
use crate::workspace::listing::Listing;
use crate::workspace::record::display_path;
use crate::workspace::writing::{copy_entry, move_entry, remove};

/// While it lives, the worktree holds the candidate, what the setup made and installed packages.
/// The files that appear meanwhile count as a check's output.
pub struct Showing {
    worktree: Worktree,
    pin: Pin,
    candidate: Candidate,
    /// What the worktree otherwise holds, by its path from the top.
    left_out: Vec<(BString, LeftOut)>,
    needs_setup: bool,
    /// The tracked files that the setup changed when it ran again.
    changed_by_setup: Vec<BString>,
    /// Why a change of a check's was not taken into the candidate.
    obstacles: Vec<Obstacle>,
    /// It is dropped once the worktree's own files are back.
    _output: CheckOutput,
}

/// What the worktree holds before a showing.
struct Present {
    inventory: Inventory,
    /// The candidate's files that git finds changed or gone.
    modified: BTreeSet<BString>,
}

/// How the worktree differs from what is to be shown.
#[derive(Default)]
struct Differences {
    left_out: Vec<(BString, LeftOut)>,
    /// Others that must go.
    superseded: Vec<BString>,
    /// What is taken from a checkout of the candidate.
    from_commit: Vec<BString>,
    /// What is taken from the setup's copies.
    from_setup: Vec<BString>,
    /// The folders that stay, but with another mode.
    modes: Vec<FolderMode>,
}

impl Worktree {
    /// Nothing else may be at work in it, and it must not be recorded, until the showing ends.
    ///
    /// `commit` is one of the candidate that `pin` keeps.
    /// `setup` is the setup's command. If the candidate changes what that reads, all that it made is
    /// taken out too, and the caller must run it again.
    pub fn show(
        &self,
        (candidate, commit): (Candidate, CommitId),
        pin: Pin,
        setup: Option<&str>,
        confined: Confined,
    ) -> Result<Showing> {
        let inventory = self.inventory(&self.ready()?)?;
        self.reset_index(candidate.tree.as_str())?;
        let present = Present { inventory, modified: self.modified()?.into_iter().collect() };
        self.show_instead_of(&present, (candidate, commit), pin, setup, confined)
    }

    /// As [`show`](Self::show), for an offer that was made just now, and so has looked at the files.
    pub fn show_offer(
        &self,
        offer: Offer,
        setup: Option<&str>,
        confined: Confined,
    ) -> Result<Showing> {
        let Offer { candidate, inventory, is_from_files, .. } = offer;
        let commit = self.pin(Pin::Work, &candidate)?;
        let modified = if is_from_files { Vec::new() } else { self.modified()? };
        let present = Present { inventory, modified: modified.into_iter().collect() };
        self.show_instead_of(&present, (candidate, commit), Pin::Work, setup, confined)
    }

    /// The index must hold the candidate.
    fn show_instead_of(
        &self,
        present: &Present,
        (candidate, commit): (Candidate, CommitId),
        pin: Pin,
        setup: Option<&str>,
        confined: Confined,
    ) -> Result<Showing> {
        let mut ready = self.ready()?;
        let output = self.watch_output_since(&ready, &present.inventory);
        let files = self.repository.files_in(&candidate.tree)?;

        let mut differences = Differences::default();
        let needs_setup =
            setup.map_or(Ok(false), |line| self.is_setup_stale(&ready, line, &files))?;
        if needs_setup {
            let made = (ready.setup_copies.iter())
                .chain(ready.setup_paths.keys())
                .chain(&ready.setup_packages);
            let made = made.map(|path| BString::from(path.as_str()));
            differences.superseded.extend(made.filter(|path| !files.reaches(path)));
            ready = Ready::at(ready.base);
        }
        let outset = self.outset();
        let checked_out =
            self.compare_with_commit((&ready, &outset), present, &files, &mut differences)?;
        self.compare_folders(&outset, &present.inventory, &files, &mut differences);
        self.compare_with_setup(&ready, &mut differences);
        self.find_extras(&ready, &present.inventory, &files, &mut differences);
        let Differences { mut left_out, superseded, from_commit, from_setup, modes } = differences;

        // A check may ask git which files there are, or what has changed.
        let has_own_repository = self.has_own_repository();
        let git_files = [".git/HEAD", ".git/index"].map(BString::from);
        let vacated = (left_out.iter().map(|(path, _)| path))
            .chain(&superseded)
            .chain(&from_commit)
            .chain(&from_setup)
            .chain(git_files.iter().filter(|_| has_own_repository));
        let vacated: Vec<BString> = vacated.cloned().collect();
        left_out.extend(modes.iter().map(|it| (it.path.as_slice().into(), LeftOut::Converted)));

        let showing = Showing {
            worktree: self.clone(),
            pin,
            candidate,
            left_out,
            needs_setup,
            changed_by_setup: Vec::new(),
            obstacles: Vec::new(),
            _output: output,
        };
        self.lend_modes(&modes)?;
        self.vacate(vacated)?;
        for path in &from_commit {
            move_entry(&checked_out.join(path.to_path_lossy()), &self.path(path))?;
        }
        for path in from_setup.iter().filter(|path| ready.has_copy(path)) {
            copy_entry(&self.setup_copy(path), &self.path(path))?;
        }
        for (path, _) in files.iter().filter(|(_, entry)| entry.is_submodule()) {
            let folder = self.path(path);
            fs::create_dir_all(&folder).map_err(Error::io("create", &folder))?;
        }
        if needs_setup {
            self.bring_along()?;
        }
        if has_own_repository {
            self.show_to_git(&commit)?;
            self.move_submodules(&files, confined)?;
        }
        Ok(showing)
    }

    /// A showing of the files just as they are. `None` if their commit would look any different.
    pub fn show_as_it_is(
        &self,
        screen: &dyn Screen,
        setup: Option<&str>,
        confined: Confined,
    ) -> Result<Option<Showing>> {
        let ready = self.ready()?;
        if !self.has_no_extras(&ready)? {
            return Ok(None);
        }
        let offer = self.offer(screen)?;
        if !offer.obstacles.is_empty() {
            return Ok(None);
        }
        let showing = self.show_offer(offer, setup, confined)?;
        Ok((showing.left_out.is_empty() && !showing.needs_setup).then_some(showing))
    }

    fn show_to_git(&self, commit: &CommitId) -> Result {
        let head = self.root.join(GIT).join("HEAD");
        // A check may have made a link of it.
        remove(&head)?;
        fs::write(&head, format!("{commit}\n")).map_err(Error::io("write", &head))?;
        self.copy_index(&head.with_file_name("index"))
    }

    /// Checks out what may differ, through the user's filters, and returns the folder with that.
    fn compare_with_commit(
        &self,
        (ready, outset): (&Ready, &Outset),
        Present { inventory, modified }: &Present,
        files: &Listing,
        differences: &mut Differences,
    ) -> Result<PathBuf> {
        let changed: BTreeSet<&BString> =
            inventory.base.differences(files).map(|it| it.path).collect();
        // Attributes change how other files are checked out.
        let affects_all = changed.iter().any(|path| path.ends_with(b".gitattributes"));
        let may_differ = |path: &BString| {
            affects_all
                || changed.contains(path)
                || modified.contains(path)
                || self.is_touched(outset, path)
        };
        let suspects: Vec<&BString> = (files.iter())
            .filter(|(path, entry)| may_differ(path) && !entry.is_submodule())
            .map(|(path, _)| path)
            .filter(|path| !ready.is_from_setup(path))
            .collect();

        let checked_out = self.check_out_aside("shown", suspects.iter().copied())?;
        for path in suspects {
            let is_there = inventory.work.contains(path);
            let own = self.path(path);
            let fresh = checked_out.join(path.to_path_lossy());
            if is_there && is_same_entry(&fresh, &own) && !is_hard_linked(&own) {
                continue;
            }
            if inventory.local_links.contains(path) {
                differences.left_out.push((path.clone(), LeftOut::LocalLink));
            } else if is_there && !modified.contains(path) {
                differences.left_out.push((path.clone(), LeftOut::Converted));
            }
            differences.from_commit.push(path.clone());
        }
        Ok(checked_out)
    }

    fn compare_folders(
        &self,
        outset: &Outset,
        inventory: &Inventory,
        files: &Listing,
        differences: &mut Differences,
    ) {
        let committed = inventory.folders.iter().filter(|folder| files.reaches(folder));
        differences.modes.extend(committed.filter_map(|folder| self.fresh_mode(outset, folder)));
    }

    fn compare_with_setup(&self, ready: &Ready, differences: &mut Differences) {
        for path in ready.setup_copies.iter().chain(&ready.setup_deletions) {
            if self.has_changed_since_setup(ready, path.as_bytes()) {
                differences.left_out.push((path.as_str().into(), LeftOut::Setup));
                differences.from_setup.push(path.as_str().into());
            }
        }
    }

    /// Finds what a fresh checkout would not have at all.
    fn find_extras(
        &self,
        ready: &Ready,
        inventory: &Inventory,
        files: &Listing,
        differences: &mut Differences,
    ) {
        for path in files.lacking(inventory.work.iter()) {
            if inventory.local_links.contains(path) {
                differences.left_out.push((path.clone(), LeftOut::LocalLink));
            } else {
                differences.superseded.push(path.clone());
            }
        }
        let unlisted = inventory.repositories.keys().filter(|path| !files.reaches(path));
        differences.superseded.extend(unlisted.cloned());

        let project = relative(&self.root, &self.folder());
        let mut staying: HashSet<&[u8]> = way_to(&project).collect();
        for (path, class) in &inventory.left_out {
            let why = match class {
                Class::Work | Class::Packages | Class::Setup => {
                    staying.extend(way_to(path));
                    continue;
                }
                Class::Ignored => LeftOut::Ignored,
                Class::Cache => LeftOut::Cache,
                Class::ToolState => LeftOut::ToolState,
                Class::CheckOutput => LeftOut::CheckOutput,
            };
            differences.left_out.push((path.clone(), why));
        }
        for folder in &inventory.folders {
            if files.reaches(folder)
                || ready.has_copy(folder)
                || staying.contains(folder.as_bytes())
            {
                continue;
            }
            if self.path(folder).read_dir().is_ok_and(|mut entries| entries.next().is_none()) {
                differences.left_out.push((folder.clone(), LeftOut::EmptyFolder));
            } else {
                differences.superseded.push(folder.clone());
            }
        }
    }
}

impl Showing {
    pub fn obstacles(&self) -> &[Obstacle] {
        &self.obstacles
    }

    pub const fn candidate(&self) -> &Candidate {
        &self.candidate
    }

    pub const fn needs_setup(&self) -> bool {
        self.needs_setup
    }

    /// Call it once the setup has run again, so that its changes do not pass for a check's.
    pub fn note_setup(&mut self) -> Result {
        self.changed_by_setup = self.worktree.modified()?;
        Ok(())
    }

    /// What the checks do not see, by its path from the worktree's top.
    pub fn left_out(&self) -> Vec<(String, LeftOut)> {
        self.left_out.iter().map(|(path, why)| (display_path(path), *why)).collect()
    }

    /// Takes into the candidate what a check has changed in its files, such as a lock file.
    pub fn take_in_changes(&mut self, screen: &dyn Screen) -> Result {
        let worktree = &self.worktree;
        let ready = worktree.ready()?;
        let mut changed = worktree.modified()?;
        changed.retain(|path| !self.changed_by_setup.contains(path));
        changed.retain(|path| !ready.is_from_setup(path) && !worktree.is_local_link(path));
        changed.retain(|path| !worktree.path(path).symlink_metadata().is_ok_and(|it| it.is_dir()));
        self.obstacles.clear();
        for path in &changed {
            self.obstacles.extend(worktree.leak_in_file(screen, &self.candidate.base, path)?);
        }
        if changed.is_empty() || !self.obstacles.is_empty() {
            return Ok(());
        }
        let update = worktree.git(&["update-index", "--remove", "-z", "--stdin"]);
        update.input(&nul_ended(&changed)).run()?;
        self.candidate.tree = worktree.write_tree()?;
        let commit = worktree.pin(self.pin, &self.candidate)?;
        if worktree.has_own_repository() {
            worktree.show_to_git(&commit)?;
        }
        Ok(())
    }

    /// Gives the worktree its own files back. Dropping a showing does too, and only logs a failure.
    pub fn end(self) -> Result {
        self.worktree.swap_back()
    }
}

impl Drop for Showing {
    fn drop(&mut self) {
        self.worktree.swap_back().or_log("bring back the worktree's own files");
    }
}
