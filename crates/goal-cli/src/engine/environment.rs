//! The variables of a child process, so that its `goal` is the host's and finds this Goal.

use std::io;
use std::path::{Path, PathBuf};

use goal_core::Turn;
use goal_settings::Key;

use super::config::Config;
use super::ticket::{TURN, Ticket};
use crate::agent::driver::Variables;
use crate::error::{OrLog, Result};
use crate::workspace::Fingerprinter;
use crate::workspace::record::Archive;

pub const JOURNAL: &str = "GOAL_JOURNAL";
pub const TURN_KIND: &str = "GOAL_TURN_KIND";
const TURN_NUMBER: &str = "GOAL_TURN_NUMBER";

/// The folder beside a journal for what an engine can do without: caches, a link, process ids.
pub fn scratch_folder(journal: &Path) -> PathBuf {
    journal.with_added_extension("scratch")
}

/// Where what was written during a Goal's comparisons is kept.
pub fn aside_folder(scratch: &Path, goal: goal_core::GoalId) -> PathBuf {
    scratch.join("set-aside").join(goal.to_string())
}

/// What spares the next process from reading every file of the workspace again.
pub fn fingerprint_cache(journal: &Path) -> PathBuf {
    scratch_folder(journal).join("fingerprints")
}

/// It starts from that cache, and leaves out what belongs to `journal`, which may lie in the workspace.
pub fn fingerprinter(config: &Config, journal: &Path) -> Result<Fingerprinter> {
    let mut fingerprinter = config.fingerprinter()?;
    fingerprinter
        .exclude(journal)
        .exclude(scratch_folder(journal))
        .exclude(Archive::folder(journal));
    fingerprinter.load(fingerprint_cache(journal));
    Ok(fingerprinter)
}

#[derive(Clone, Debug)]
pub struct Environment {
    shared: Variables,
    journal: Option<String>,
}

impl Environment {
    pub fn new(config: &Config, journal: &Path) -> Self {
        let path = config.goal_program.as_deref().and_then(|program| path_with(program, journal));
        let path = path.map(|path| ("PATH".to_owned(), path));
        let shared = config.variables.iter().cloned().chain(path).collect();
        Self { shared, journal: journal.to_str().map(str::to_owned) }
    }

    /// For what is no part of any turn.
    pub fn outside_turn(&self) -> Variables {
        self.shared.clone()
    }

    pub fn with_ticket(&self, ticket: Ticket) -> Variables {
        let mut variables = self.outside_turn();
        variables.push((TURN.to_owned(), ticket.to_string()));
        // An empty one counts as not set.
        let hidden = Key::HiddenChecks.env();
        variables.extend(std::env::var_os(hidden).map(|_| (hidden.to_owned(), String::new())));
        variables.extend(self.journal.clone().map(|path| (JOURNAL.to_owned(), path)));
        variables
    }

    pub fn for_turn(&self, turn: &Turn) -> Variables {
        let mut variables = self.with_ticket(Ticket::Once(turn.permit()));
        variables.push((TURN_KIND.to_owned(), turn.kind().to_string()));
        variables.push((TURN_NUMBER.to_owned(), turn.number().to_string()));
        variables
    }
}

/// A PATH on which `goal` is `program`, unless the present one is such. The program may have any
/// name, and its own folder may hold tools that would shadow the user's, so it gets a link.
fn path_with(program: &Path, journal: &Path) -> Option<String> {
    let program = program.canonicalize().or_log("find the goal program")?;
    let is_program = |found: &Path| found.canonicalize().is_ok_and(|found| found == program);
    if which::which("goal").is_ok_and(|found| is_program(&found)) {
        return None;
    }
    let folder = scratch_folder(journal).join("bin");
    let goal = folder.join("goal").with_extension(std::env::consts::EXE_EXTENSION);
    if !is_program(&goal) {
        std::fs::create_dir_all(&folder).or_log("make a folder for the link to goal")?;
        let staged = tempfile::Builder::new()
            .make_in(&folder, |path| link(&program, path))
            .or_log("link to goal")?;
        staged.persist(&goal).or_log("name the link to goal")?;
    }
    let path = std::env::var_os("PATH").unwrap_or_default();
    let folders = [folder].into_iter().chain(std::env::split_paths(&path));
    std::env::join_paths(folders).or_log("put goal on PATH")?.into_string().ok()
}

#[cfg(unix)]
fn link(program: &Path, path: &Path) -> io::Result<()> {
    std::os::unix::fs::symlink(program, path)
}

/// A symbolic link takes a privilege here.
#[cfg(not(unix))]
fn link(program: &Path, path: &Path) -> io::Result<()> {
    std::fs::copy(program, path).map(drop)
}
