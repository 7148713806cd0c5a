//! What a confined command may touch, as data that every mechanism reads.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::path::{Component, Path, PathBuf};
use std::process::Command;

use super::ports::OwnPorts;
use crate::error::OrLog;

/// Names the user's own folder, wherever a command is to find that.
pub const PROJECT_VARIABLE: &str = "GOAL_WORKSPACE";

/// What may be done with a path and all below it. Each includes those before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Access {
    Hidden,
    Read,
    /// Unix sockets there may be connected to.
    Connect,
    Write,
}

/// Commands of one side cannot see or signal those of the other.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Side {
    Agent,
    #[default]
    Verifier,
}

/// Shows a task's checkout at the path of the project that it was made from.
#[derive(Clone, Debug)]
pub struct Relocation {
    pub checkout: PathBuf,
    pub project: PathBuf,
    /// Where the project itself is to be seen instead. It must lie in a hidden folder.
    pub view: PathBuf,
    /// The project's folders that stay where they are, unless the checkout has files there.
    pub carried: Vec<PathBuf>,
    /// A file of the checkout that names the project's path, and the file to show in its place.
    pub stand_in: Option<(PathBuf, PathBuf)>,
}

/// Paths are those outside the sandbox, with no link in them.
#[derive(Clone, Debug, Default)]
pub struct Policy {
    /// The rule for the longest path holds. With none, a path can be read.
    rules: BTreeMap<PathBuf, Access>,
    /// The variables of this process that a command does not inherit.
    pub withheld: BTreeSet<OsString>,
    /// The variables that a command gets, unless it sets them itself.
    pub variables: BTreeMap<OsString, OsString>,
    pub side: Side,
    /// Nothing in the command's output may reach an agent, not even a path that it was refused.
    pub has_secret_output: bool,
    /// The temporary folder for a command with secret output. No other command can read it.
    pub secret_temporary_folder: PathBuf,

    pub relocation: Option<Relocation>,
    /// For a worktree: the project that it was made from.
    pub users_copy: Option<PathBuf>,
    /// For a task that runs beside others, whose servers it is not to reach.
    pub ports: Option<OwnPorts>,
}

impl Policy {
    /// Makes the rule for exactly this path, in place of any earlier one.
    pub fn set(&mut self, path: impl Into<PathBuf>, access: Access) {
        self.rules.insert(path.into(), access);
    }

    /// Allows at least `access` to whatever `path` leads to.
    pub fn allow(&mut self, path: impl AsRef<Path>, access: Access) {
        let path = real_path(path.as_ref());
        if self.access(&path) < access {
            self.set(path, access);
        }
    }

    /// Allows at most `access` to whatever `path` leads to.
    pub fn limit(&mut self, path: impl AsRef<Path>, access: Access) {
        let path = real_path(path.as_ref());
        if self.access(&path) > access {
            self.set(path, access);
        }
    }

    pub fn set_variable(&mut self, name: impl Into<OsString>, value: impl Into<OsString>) {
        self.variables.insert(name.into(), value.into());
    }

    pub fn keep_output_secret(&mut self) {
        self.has_secret_output = true;
        let folder = self.secret_temporary_folder.clone();
        self.set(&folder, Access::Write);
        self.set_variable("TMPDIR", folder.join("tmp"));
    }

    pub fn access(&self, path: &Path) -> Access {
        self.rule_for(path).map_or(Access::Read, |(_, access)| access)
    }

    /// The rule that holds for `path`.
    pub fn rule_for(&self, path: &Path) -> Option<(&Path, Access)> {
        let found = path.ancestors().find_map(|above| self.rules.get_key_value(above));
        found.map(|(path, access)| (path.as_path(), *access))
    }

    /// Every rule, each after those for the folders above it.
    pub fn rules(&self) -> impl Iterator<Item = (&Path, Access)> {
        self.rules.iter().map(|(path, access)| (path.as_path(), *access))
    }

    /// The rules whose paths are there now. A path that has become a link is left out, since
    /// whoever made the link would otherwise choose what the rule is about.
    #[cfg(any(test, target_os = "linux"))]
    pub fn present_rules(&self) -> impl Iterator<Item = (&Path, Access)> {
        self.rules().filter(|(path, _)| is_real(path))
    }

    /// The path by which a confined command finds `path`.
    pub fn inside(&self, path: &Path) -> PathBuf {
        let Some(Relocation { checkout, project, view, .. }) = &self.relocation else {
            return path.to_owned();
        };
        moved(path, checkout, project).or_else(|| moved(path, project, view)).unwrap_or(path.into())
    }

    /// What a confined command means by `path`.
    pub fn outside(&self, path: &Path) -> PathBuf {
        let Some(Relocation { checkout, project, view, carried, .. }) = &self.relocation else {
            return path.to_owned();
        };
        if carried.iter().any(|folder| path.starts_with(folder)) {
            return path.to_owned();
        }
        moved(path, view, project).or_else(|| moved(path, project, checkout)).unwrap_or(path.into())
    }

    /// Gives `confined` the arguments, the folder and the variables of `wanted`, as far as allowed.
    pub(super) fn configure(&self, confined: &mut Command, wanted: &Command) {
        confined.args(wanted.get_args());
        for name in &self.withheld {
            confined.env_remove(name);
        }
        confined.envs(&self.variables);
        for (name, value) in wanted.get_envs() {
            match value {
                Some(path) if name == PROJECT_VARIABLE => {
                    confined.env(name, self.inside(path.as_ref()))
                }
                Some(value) => confined.env(name, value),
                None => confined.env_remove(name),
            };
        }
        if let Some(folder) = wanted.get_current_dir() {
            confined.current_dir(folder).env("PWD", self.inside(folder));
        }
        if let Some(path) = self.search_path(wanted) {
            confined.env("PATH", path);
        }
    }

    /// A PATH that still finds the programs which only the user's copy of the project has.
    fn search_path(&self, wanted: &Command) -> Option<OsString> {
        let Relocation { project, view, .. } = self.relocation.as_ref()?;
        let own = wanted.get_envs().find(|(name, _)| *name == "PATH");
        let path = match own {
            Some((_, path)) => path?.to_owned(),
            None => std::env::var_os("PATH")?,
        };
        let with_view = |folder: PathBuf| [Some(folder.clone()), moved(&folder, project, view)];
        let folders = std::env::split_paths(&path).flat_map(with_view).flatten();
        std::env::join_paths(folders).or_log("put the project's programs on PATH")
    }
}

fn moved(path: &Path, from: &Path, to: &Path) -> Option<PathBuf> {
    Some(to.iter().chain(path.strip_prefix(from).ok()?).collect())
}

/// Whether `path` is there, with no link on the way to it.
pub(super) fn is_real(path: &Path) -> bool {
    path.canonicalize().is_ok_and(|real| real == path)
}

/// An absolute `path` with its links resolved, as far as it exists.
pub fn real_path(path: &Path) -> PathBuf {
    let resolve = |above: &Path| {
        let mut real = above.canonicalize().ok()?;
        for part in path.strip_prefix(above).ok()?.components() {
            match part {
                Component::ParentDir => _ = real.pop(),
                part => real.push(part),
            }
        }
        Some(real)
    };
    path.ancestors().find_map(resolve).unwrap_or_else(|| path.to_owned())
}

#[cfg(test)]
#[cfg(unix)]
mod tests {
    use super::*;

    #[test]
    fn the_longest_path_decides() {
        let mut policy = Policy::default();
        policy.set("/made-up/work", Access::Write);
        policy.limit("/made-up/work/.git/hooks", Access::Read);
        policy.limit("/made-up/keys", Access::Hidden);
        policy.allow("/made-up/keys/public", Access::Read);
        // Neither of these has anything to change.
        policy.allow("/made-up/work/src", Access::Read);
        policy.limit("/made-up/keys/private", Access::Read);
        for (path, access) in [
            ("/made-up/workshop", Access::Read),
            ("/made-up/work/src/main.rs", Access::Write),
            ("/made-up/work/.git/hooks/pre-commit", Access::Read),
            ("/made-up/keys/private", Access::Hidden),
            ("/made-up/keys/public/id", Access::Read),
        ] {
            assert_eq!(policy.access(Path::new(path)), access, "{path}");
        }
    }

    #[test]
    fn a_rule_does_not_follow_a_link_that_was_made_later() {
        let folder = tempfile::tempdir().unwrap();
        let cache = folder.path().canonicalize().unwrap().join("cache");
        let mut policy = Policy::default();
        policy.allow(&cache, Access::Write);
        std::os::unix::fs::symlink("/", &cache).unwrap();
        assert_eq!(policy.present_rules().count(), 0);
    }
}
