//! Making a worktree, and turning its files into a commit.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use super::leftovers::{is_replaceable, stamp};
use super::record::{Ready, Record};
use super::repository::{Repository, clear_stale_lock, reference};
use crate::error::{Error, Result};
use crate::workspace::by_products;
use crate::workspace::git::{Git, entries, git, nested_repository, paths};

#[derive(Clone, Debug)]
pub struct Worktree {
    pub root: PathBuf,
    pub branch: String,
    pub repository: Repository,
}

impl Worktree {
    /// The counterpart of the project's folder, which may lie below its repository's top.
    pub fn folder(&self) -> PathBuf {
        let below = self.repository.project.strip_prefix(self.repository.top());
        self.root.iter().chain(below.into_iter().flatten()).collect()
    }

    /// Whether it was begun, and has not been removed to the end.
    pub fn has_traces(&self) -> bool {
        Record::file(&self.root).exists()
    }

    /// Whether it is there to work in.
    pub fn exists(&self) -> Result<bool> {
        match Record::read(&self.root)? {
            _ if !self.root.exists() => Ok(false),
            Some(Record::Disposable) => Ok(false),
            Some(Record::Ready(_)) if self.root.join(".git").exists() => Ok(true),
            _ => Err(Error::failure(format!(
                "{} is no longer a worktree that `goal` can use",
                self.root.display()
            ))
            .hint("move it away, with any work that it holds, and a new one is made")),
        }
    }

    /// Makes it at the commit `base`, on no branch, and has `setup` prepare it. It must not
    /// [exist](Self::exists).
    pub fn create(&self, base: &str, setup: Option<impl FnOnce() -> Result>) -> Result {
        self.delete()?;
        Record::Disposable.write(&self.root)?;
        let make = || {
            // Forced, in case git still lists one here whose folder the user has deleted.
            let add = ["worktree", "add", "--force", "--no-checkout", "--detach"];
            let add = self.repository.git(&add).arg(&self.root).arg(base);
            self.repository.lock().and_then(|_lock| add.run())?;
            self.check_out(base)?;
            let folder = self.folder();
            fs::create_dir_all(&folder).map_err(Error::io("create", &folder))?;
            let mut ready = Ready { base: base.to_owned(), ..Ready::default() };
            if let Some(setup) = setup {
                setup()?;
                let stamped = |path: String| (path.clone(), stamp(&self.root.join(path)));
                ready.setup_paths = self.leftovers()?.into_iter().map(stamped).collect();
                self.stage_all()?;
                ready.from_setup = self.added_since(base)?.into_iter().collect();
                self.write_index(&["read-tree", "--reset", base])?;
            }
            Record::from(ready).write(&self.root)
        };
        make().inspect_err(|_| _ = self.delete())
    }

    /// Puts a new worktree on its branch, which must be at the same commit.
    pub fn attach(&self) -> Result {
        self.git(&["symbolic-ref", "HEAD", &reference(&self.branch)]).run()
    }

    /// Its files as a git tree. New caches are left out, and so is a file that the setup made,
    /// unless it has changed since: it may be a copy of the user's secrets.
    pub fn snapshot(&self) -> Result<String> {
        let Ready { base, from_setup, .. } = self.ready()?;
        self.stage_all()?;
        let added = self.added_since(&base)?;
        let path_of =
            |entry: &'_ String| entry.split_once('\t').map(|(_, path)| PathBuf::from(path));
        let tags =
            added.iter().filter_map(path_of).filter(|it| it.ends_with(by_products::CACHE_TAG));
        let tagged: BTreeSet<PathBuf> =
            tags.filter_map(|tag| Some(tag.parent()?.to_owned())).collect();
        let is_cache = |path: &Path| {
            let mut within = path.ancestors().filter(|it| !it.as_os_str().is_empty());
            path.iter().any(by_products::is_cache) || within.any(|it| tagged.contains(it))
        };
        let left_out: String = (added.iter())
            .filter_map(|entry| {
                path_of(entry).filter(|it| from_setup.contains(entry) || is_cache(it))
            })
            .map(|path| format!("{}\0", path.display()))
            .collect();
        if !left_out.is_empty() {
            let remove = self.git(&["update-index", "--force-remove", "-z", "--stdin"]);
            remove.input(left_out.as_bytes()).run()?;
        }
        self.git(&["write-tree"]).text()
    }

    /// The tree that it held at the last snapshot or merge, with its files as they are now. `None`
    /// if none of those has changed.
    pub fn refreshed(&self) -> Result<Option<String>> {
        if self.modified()?.is_empty() {
            return Ok(None);
        }
        self.write_index(&["add", "--update"])?;
        self.git(&["write-tree"]).text().map(Some)
    }

    /// Adds what is not yet committed to the branch, as one commit.
    pub fn commit(&self, message: &str) -> Result {
        let (tree, repository) = (self.snapshot()?, &self.repository);
        let Some(tip) = repository.tip(&self.branch)? else {
            let commit = repository.commit(&tree, &self.ready()?.base, message)?;
            return repository.move_branch(&self.branch, None, &commit);
        };
        if tip.tree == tree {
            return Ok(());
        }
        // Otherwise the agent has left the branch, and the user may have taken it.
        if self.git(&["symbolic-ref", "HEAD"]).text().ok() != Some(reference(&self.branch)) {
            tip.require_free(&self.branch)?;
        }
        let commit = repository.commit(&tree, &tip.commit, message)?;
        repository.move_branch(&self.branch, Some(&tip.commit), &commit)
    }

    /// Whether its files differ from those of `commit`, or else of the one that it began from.
    pub fn differs_from(&self, commit: Option<&str>) -> Result<bool> {
        let tree = format!("{}^{{tree}}", commit.unwrap_or(&self.ready()?.base));
        Ok(self.git(&["rev-parse", "--verify", &tree]).text()? != self.snapshot()?)
    }

    /// Deletes it, whatever it holds, if `goal` made it.
    pub(super) fn delete(&self) -> Result {
        if Record::read(&self.root)?.is_none() {
            return Ok(());
        }
        if self.root.exists() {
            fs::remove_dir_all(&self.root).map_err(Error::io("remove", &self.root))?;
        }
        // It fails if git had not heard of it yet. Twice forced, as a half-added one is locked.
        let forget = self.repository.git(&["worktree", "remove", "--force", "--force"]);
        self.repository.lock().and_then(|_lock| forget.arg(&self.root).succeeds())?;
        let file = Record::file(&self.root);
        fs::remove_file(&file).map_err(Error::io("remove", &file))?;
        _ = fs::remove_dir(self.root.with_file_name(""));
        Ok(())
    }

    pub(super) fn git<'a>(&self, arguments: &[&'a str]) -> Git<'a> {
        // Without its `.git` it must not be taken for part of a repository around it.
        git(&self.root, arguments).env("GIT_CEILING_DIRECTORIES", self.root.with_file_name(""))
    }

    pub(super) fn check_out(&self, tree: &str) -> Result {
        self.write_index(&["read-tree", "-u", "--reset", "--no-recurse-submodules", tree])
    }

    /// What its index lacks, and no tool makes again. A folder with nothing in the index is one path.
    pub(super) fn leftovers(&self) -> Result<Vec<String>> {
        let list = ["ls-files", "-z", "--others", "--directory", "--no-empty-directory"];
        let mut found = paths(&self.git(&list).bytes()?);
        // Git does not look into the folder of a submodule that is not checked out.
        found.extend(self.submodules()?.into_iter().filter(|path| {
            let folder = self.root.join(path);
            !folder.join(".git").exists()
                && folder.read_dir().is_ok_and(|mut it| it.next().is_some())
        }));
        found.retain(|path| !is_replaceable(&self.root.join(path)));
        Ok(found)
    }

    /// The files that differ from its index, or are gone.
    pub(super) fn modified(&self) -> Result<Vec<String>> {
        Ok(paths(&self.git(&["ls-files", "-z", "--modified"]).bytes()?))
    }

    fn submodules(&self) -> Result<Vec<String>> {
        let index = paths(&self.git(&["ls-files", "-z", "--stage"]).bytes()?);
        Ok(index.iter().filter_map(|entry| nested_repository(entry)).map(str::to_owned).collect())
    }

    /// The path of an entry that is a repository of its own, if its files are there.
    pub(super) fn checked_out_repository<'a>(&self, entry: &'a str) -> Option<&'a str> {
        nested_repository(entry).filter(|path| self.root.join(path).join(".git").exists())
    }

    pub(super) fn ready(&self) -> Result<Ready> {
        match Record::read(&self.root)? {
            Some(Record::Ready(ready)) => Ok(*ready),
            _ => Err(Error::failure(format!("the worktree {} is gone", self.root.display()))),
        }
    }

    /// Runs a command that locks `file`, once more if a killed `git` had left that locked.
    pub(super) fn write(&self, file: &str, arguments: &[&str]) -> Result {
        self.git(arguments).run().or_else(|error| {
            let was_stale = clear_stale_lock(&self.root, file)?;
            if was_stale { self.git(arguments).run() } else { Err(error) }
        })
    }

    fn write_index(&self, arguments: &[&str]) -> Result {
        self.write("index", arguments)
    }

    fn stage_all(&self) -> Result {
        self.write_index(&["add", "--all"])
    }

    fn added_since(&self, base: &str) -> Result<Vec<String>> {
        let compare = ["diff-index", "--cached", "-z", "--no-renames", "--diff-filter=A", base];
        Ok(entries(&self.git(&compare).bytes()?))
    }
}
