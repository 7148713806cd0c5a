//! Says what each path of a workspace is. The fingerprint, the record, the diff and the commit all
//! take their files from a walk that asks here, so they agree on what a change is.

use std::ffi::{OsStr, OsString};
use std::fs::{DirEntry, Metadata};
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use ignore::Match;
use parking_lot::Mutex;

use super::ignores::{GIT, Rulebook, Rules};
use super::listing::Listing;
use super::names::{self, CACHE_TAG, CONDA_MARK, PYTHON_MARK};
use super::own_output::OwnOutput;
use super::tracked::Tracked;

/// What a path is. Only work is progress, and only work is committed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    /// Whatever git tracks, and whatever is nothing else.
    Work,
    /// An ignore rule names it. It may be the only copy of something of the user's.
    Ignored,
    /// What an installer has fetched.
    Packages,
    /// What a tool makes again when it is missing.
    Cache,
    /// The own state of git, `goal`, an agent or another tool; or a special file.
    ToolState,
    /// It appeared while a check ran. Only a worktree keeps track of that.
    CheckOutput,
    /// The setup made it. Only a worktree has a setup.
    Setup,
}

/// What a commit of a worktree goes by, in place of the repository that its agent can change.
pub struct CommitRules {
    /// The worktree's top.
    pub top: PathBuf,
    /// The user's ignore files that lie outside the tree, the weakest first.
    pub excludes: Vec<PathBuf>,
    /// The files of the commit that the work began from.
    pub base: Arc<Listing>,
}

pub struct Classifier {
    root: PathBuf,
    rulebook: Rulebook,
    tracked: Mutex<Tracked>,
    is_for_commit: bool,
    own_files: Vec<PathBuf>,
    own_output: OnceLock<OwnOutput>,
}

/// What holds for the entries of one folder.
#[derive(Clone)]
pub struct Scope {
    /// The class that each has unless git tracks it.
    pub inherited: Class,
    /// The top of the nearest repository, or else the workspace.
    repository: Arc<Path>,
    rules: Rules,
    is_agent_folder: bool,
    is_python_environment: bool,
}

impl Scope {
    /// What a folder among its entries inherits, if that has the class `inherited` when untracked.
    pub fn passing_on(&self, inherited: Class) -> Self {
        Self { inherited, ..self.clone() }
    }
}

impl Classifier {
    /// For a Goal that works in the user's own folder. `root` must be canonical.
    pub fn in_place(root: PathBuf) -> Self {
        Self {
            root,
            rulebook: Rulebook::new(),
            tracked: Mutex::default(),
            is_for_commit: false,
            own_files: Vec::new(),
            own_output: OnceLock::new(),
        }
    }

    /// For a folder of a worktree.
    pub fn for_commit(root: PathBuf, rules: CommitRules) -> Self {
        Self {
            rulebook: Rulebook::of_git(rules.top.clone(), rules.excludes),
            tracked: Mutex::new(Tracked::with_base(rules.top, rules.base)),
            is_for_commit: true,
            ..Self::in_place(root)
        }
    }

    pub fn root(&self) -> &Path {
        &self.root
    }

    /// Counts a file or folder, which need not exist yet, as `goal`'s own.
    pub fn exclude(&mut self, path: PathBuf) {
        if path.starts_with(&self.root) {
            self.own_files.push(path);
        }
    }

    pub fn excluded(&self) -> &[PathBuf] {
        &self.own_files
    }

    /// What the workspace's own folder inherits. A walk begins with it.
    pub fn outermost(&self) -> Scope {
        self.tracked.lock().forget_changed();
        Scope {
            inherited: Class::Work,
            repository: self.root.as_path().into(),
            rules: self.rulebook.above(&self.root, &self.root),
            is_agent_folder: false,
            is_python_environment: false,
        }
    }

    /// The scope within `folder`, which holds `entries` and inherits `outer`.
    pub fn within(&self, folder: &Path, outer: &Scope, entries: &[(OsString, DirEntry)]) -> Scope {
        let holds = |wanted: &str| entries.iter().any(|(name, _)| name == wanted);
        let is_root = folder == self.root;
        let is_python_environment = holds(PYTHON_MARK);
        let marked = match outer.inherited {
            Class::Work if is_root || is_python_environment => None,
            Class::Work if holds(CONDA_MARK) => Some(Class::Packages),
            Class::Work if holds(CACHE_TAG) => Some(Class::Cache),
            _ => None,
        };
        let inherited = match marked {
            // Among tracked files, a new one may be work. So it is not for deleting, or for the checks.
            Some(_) if self.is_tracked(outer, folder) => Class::ToolState,
            Some(class) => class,
            None => outer.inherited,
        };
        Scope {
            inherited,
            repository: if holds(GIT) { folder.into() } else { Arc::clone(&outer.repository) },
            rules: match inherited {
                Class::Work => self.rulebook.within(folder, outer.rules.clone(), entries),
                _ => Rules::default(),
            },
            is_agent_folder: !is_root && names::is_agent_folder(folder),
            is_python_environment,
        }
    }

    /// Whether `path` belongs to version control or to `goal`, so that nothing can make it work.
    pub fn is_reserved(&self, path: &Path, name: &OsStr) -> bool {
        names::is_history(name)
            || self.own_files.iter().any(|own| own.as_os_str() == path.as_os_str())
    }

    /// Whether this process's own output lands in the file.
    pub fn is_own_output(&self, file: &Metadata) -> bool {
        // A worktree is made after this process was given its output.
        !self.is_for_commit && self.own_output.get_or_init(OwnOutput::find).contains(file)
    }

    /// Whether git tracks `path`, or something beneath it. That makes it work, whatever its name.
    pub fn is_tracked(&self, scope: &Scope, path: &Path) -> bool {
        self.tracked.lock().contains(&scope.repository, path)
    }

    /// The class of an entry that git does not track.
    pub fn if_untracked(
        &self,
        scope: &Scope,
        path: &Path,
        name: &OsStr,
        entry: &DirEntry,
    ) -> Class {
        if scope.inherited != Class::Work {
            return scope.inherited;
        }
        if scope.is_python_environment
            && names::is_part_of_python(name)
            && !self.is_tracked(scope, path)
        {
            return Class::Packages;
        }
        let is_dir = entry.file_type().is_ok_and(|kind| kind.is_dir());
        // Git takes a link for a file. Committed, one that stands in for an ignored folder would
        // replace the user's own folder of that name.
        let stands_for_dir = self.is_for_commit
            && entry.file_type().is_ok_and(|kind| kind.is_symlink())
            && path.is_dir();
        let is_ignored = match scope.rules.verdict(path, is_dir || stands_for_dir) {
            Match::Whitelist(line) if line.original().contains(&*name.to_string_lossy()) => {
                return Class::Work;
            }
            verdict => verdict.is_ignore(),
        };

        if names::is_cache(name) {
            Class::Cache
        } else if names::is_tool_state(name) || scope.is_agent_folder && names::is_agent_state(name)
        {
            Class::ToolState
        } else if is_ignored {
            self.of_ignored(path, name, is_dir)
        } else if names::is_unignored_packages(path, name) && !self.is_tracked(scope, path) {
            Class::Packages
        } else {
            Class::Work
        }
    }

    /// Whether an ignored entry may be the user's own, since no tool would make it again.
    pub fn is_worth_keeping(path: &Path, name: &OsStr, is_dir: bool) -> bool {
        let is_remade = || names::is_ignored_packages(path, name) || path.join(CACHE_TAG).exists();
        !(names::is_cache(name) || names::is_tool_state(name) || is_dir && is_remade())
    }

    fn of_ignored(&self, path: &Path, name: &OsStr, is_dir: bool) -> Class {
        if names::is_ignored_packages(path, name) {
            Class::Packages
        } else if is_dir && path.join(CACHE_TAG).exists() {
            Class::Cache
        } else if is_dir && !self.is_for_commit && path.join(GIT).exists() {
            // A project ignores the clones inside it because they are sources of their own.
            Class::Work
        } else {
            Class::Ignored
        }
    }
}
