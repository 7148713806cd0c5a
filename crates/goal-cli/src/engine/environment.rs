//! The variables of a child process, so that its `goal` is the host's and finds this Goal.

use std::io;
use std::path::{Path, PathBuf};

use goal_core::Turn;
use goal_settings::Key;

use super::channel::{self, CHANNEL};
use super::config::Config;
use super::folders::scratch_folder;
use super::ticket::{TURN, Ticket};
use crate::agent::driver::Variables;
use crate::bounds::Bounds;
use crate::error::{OrLog, Result};
use crate::workspace::Fingerprinter;
use crate::workspace::record::Archive;

pub const JOURNAL: &str = "GOAL_JOURNAL";
pub const TURN_KIND: &str = "GOAL_TURN_KIND";
const TURN_NUMBER: &str = "GOAL_TURN_NUMBER";

/// A fingerprinter that starts from the saved cache. It leaves out the own files of `journal`,
/// which may lie in the workspace.
pub fn fingerprinter(config: &Config, journal: &Path) -> Result<Fingerprinter> {
    let mut fingerprinter = config.fingerprinter()?;
    fingerprinter
        .exclude(journal)
        .exclude(scratch_folder(journal))
        .exclude(Archive::folder(journal));
    fingerprinter.load(config.fingerprint_cache(journal));
    Ok(fingerprinter)
}

#[derive(Clone, Debug)]
pub struct Environment {
    shared: Variables,
    journal: Option<String>,
}

impl Environment {
    pub fn new(config: &Config, bounds: Option<&Bounds>) -> Self {
        let path = config.goal_program.as_deref().and_then(|program| {
            let program = program.canonicalize().or_log("find the goal program")?;
            let inside = bounds.and_then(|bounds| bounds.place_for_link_to(&program));
            let outside = || (scratch_folder(&config.journal).join("bin"), program.clone());
            let (folder, target) = inside.unwrap_or_else(outside);
            path_with(&target, &folder)
        });
        let mut shared = config.variables.clone();
        shared.extend(path.map(|path| ("PATH".to_owned(), path)));
        let socket = bounds.and_then(Bounds::channel_socket);
        // An empty one keeps a child from the channel of a runner that this one runs under.
        let socket = socket.or_else(|| channel::socket_of_runner().map(|_| PathBuf::new()));
        shared.extend(socket.map(|path| (CHANNEL.to_owned(), path.to_string_lossy().into_owned())));
        Self { shared, journal: config.journal.to_str().map(str::to_owned) }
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
/// name, and its own folder may hold tools that would shadow the user's, so it gets a link in `folder`.
fn path_with(program: &Path, folder: &Path) -> Option<String> {
    let is_program = |found: &Path| found.canonicalize().is_ok_and(|found| found == program);
    if which::which("goal").is_ok_and(|found| is_program(&found)) {
        return None;
    }
    let goal = folder.join("goal").with_extension(std::env::consts::EXE_EXTENSION);
    if !is_program(&goal) {
        std::fs::create_dir_all(folder).or_log("make a folder for the link to goal")?;
        let staged = tempfile::Builder::new()
            .make_in(folder, |path| link(program, path))
            .or_log("link to goal")?;
        staged.persist(&goal).or_log("name the link to goal")?;
    }
    let path = std::env::var_os("PATH").unwrap_or_default();
    let folders = [folder.to_owned()].into_iter().chain(std::env::split_paths(&path));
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
