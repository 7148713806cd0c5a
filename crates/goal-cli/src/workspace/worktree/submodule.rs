//! Submodules and nested repositories. A commit holds only a pointer to one, so all that it
//! points to must be on that repository's remote.

use std::process::Command;

use bstr::{BString, ByteSlice};
use goal_core::delivery::Obstacle;

use super::checkout::Worktree;
use super::inventory::Inventory;
use super::own_repository::make_borrowing_repository;
use super::state::Ready;
use crate::error::Result;
use crate::workspace::files::way_to;
use crate::workspace::git::paths;
use crate::workspace::ignores::{GIT, common_git_folder};
use crate::workspace::listing::{Entry, Listing};
use crate::workspace::record::display_path;
use crate::workspace::writing::remove;

/// Runs a command to its end in the Goal's sandbox. It is for a git that heeds the agent's settings.
pub type Confined<'a> = &'a dyn Fn(Command) -> Result;

impl Worktree {
    /// What a commit holds of the repository at `path`, or why it can hold nothing new.
    pub(super) fn pointer_to(
        &self,
        path: &BString,
        ready: &Ready,
        inventory: &Inventory,
    ) -> Result<Result<Entry, Obstacle>> {
        let pointer = inventory.base.get(path).filter(|entry| entry.is_submodule());
        let holds_work = Obstacle::SubmoduleWork(display_path(path));
        if !self.path(path).join(GIT).exists() {
            let is_empty = inventory.repositories.get(path).is_none_or(Vec::is_empty);
            return Ok(pointer.filter(|_| is_empty).cloned().ok_or(holds_work));
        }
        if pointer.is_none() && !self.is_declared(path)? {
            return Ok(Err(Obstacle::NestedRepository(display_path(path))));
        }
        let Some(id) = self.head_of(path)? else { return Ok(Err(holds_work)) };

        let is_left_out = |changed: &BString| {
            let is_this = |above: &[u8]| inventory.left_out.iter().any(|(other, _)| other == above);
            if ready.is_from_setup(changed) {
                return !self.has_changed_since_setup(ready, changed);
            }
            way_to(changed).any(is_this)
        };
        let is_clean = self.changes_in_submodule(path)?.iter().all(is_left_out);
        let on_remote = ["for-each-ref", "--count=1", "--contains", &id, "refs/remotes"];
        let is_published = pointer.is_some_and(|entry| entry.id == id)
            || !self.git_in(path, &on_remote).bytes()?.is_empty();
        Ok(if is_clean && is_published {
            Ok(Entry { mode: Entry::SUBMODULE, id })
        } else {
            Err(holds_work)
        })
    }

    /// The paths in a submodule that differ from its commit, from the worktree's top.
    ///
    /// The submodule's settings are the agent's, and could have git run any program. So git is given
    /// a repository of `goal`'s in its place, which borrows only the objects.
    pub(super) fn changes_in_submodule(&self, path: &BString) -> Result<Vec<BString>> {
        let Some(head) = self.head_of(path)? else { return Ok(vec![path.clone()]) };
        let stand_in = self.private("submodule");
        remove(&stand_in)?;
        let objects = common_git_folder(&self.path(path)).join("objects");
        make_borrowing_repository(&stand_in, &objects, &head)?;
        let git = |arguments| {
            let command = self.git_in(path, arguments).env("GIT_DIR", &stand_in);
            let command = command.env("GIT_WORK_TREE", self.path(path));
            command.setting("core.ignoreStat=false").setting("core.sparseCheckout=false")
        };
        git(&["read-tree", "HEAD"]).run()?;
        // To look into an inner submodule, git would run with that one's settings.
        let status = git(&[
            "status",
            "--porcelain",
            "-z",
            "--untracked-files=all",
            "--ignore-submodules=dirty",
        ]);
        let from_top = |line: &BString| {
            let within = line.get("XY ".len()..).unwrap_or_default();
            BString::from(bstr::join("/", [path.as_bytes(), within.trim_end_with(|c| c == '/')]))
        };
        let mut changes: Vec<BString> = paths(&status.bytes()?).iter().map(from_top).collect();
        let files = Listing::parse(&git(&["ls-tree", "-r", "-z", "HEAD"]).bytes()?);
        for (inner, _) in files.iter().filter(|(_, entry)| entry.is_submodule()) {
            let inner = BString::from(bstr::join("/", [path, inner]));
            let is_checked_out =
                !self.path(&inner).is_symlink() && self.path(&inner).join(GIT).exists();
            if is_checked_out && !self.changes_in_submodule(&inner)?.is_empty() {
                changes.push(inner);
            }
        }
        Ok(changes)
    }

    /// Brings each submodule that is checked out to its commit in `files`, which the index of the
    /// worktree's own repository must hold. Left where it was, it would be checked in its old
    /// state, and then take that back to the branch.
    pub(super) fn move_submodules(&self, files: &Listing, confined: Confined) -> Result {
        for (path, entry) in files.iter().filter(|(_, entry)| entry.is_submodule()) {
            if self.path(path).join(GIT).exists() && self.head_of(path)?.as_ref() != Some(&entry.id)
            {
                let mut update = Command::new("git");
                update.args([
                    "-c",
                    "core.hooksPath=/dev/null",
                    "submodule",
                    "update",
                    "--checkout",
                ]);
                update
                    .args(["--recursive", "--"])
                    .arg(&*path.to_path_lossy())
                    .current_dir(&self.root);
                confined(update)?;
            }
        }
        Ok(())
    }

    fn head_of(&self, path: &BString) -> Result<Option<String>> {
        let asked = self.git_in(path, &["rev-parse", "--verify", "--quiet", "HEAD"]).output()?;
        Ok(asked.status.success().then(|| asked.stdout.trim_ascii().to_str_lossy().into_owned()))
    }

    /// Whether `.gitmodules` says where a clone gets the repository at `path`.
    fn is_declared(&self, path: &BString) -> Result<bool> {
        let query =
            ["config", "-z", "--file", ".gitmodules", "--get-regexp", r"^submodule\..*\.path$"];
        let declared = paths(&self.git(&query).output()?.stdout);
        Ok(declared.iter().any(|line| line.split_once_str("\n").is_some_and(|(_, it)| it == path)))
    }
}
