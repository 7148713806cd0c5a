//! Runs the `git` program, which alone knows all of a user's filters and settings.

use std::ffi::OsStr;
use std::io::{self, Write};
use std::path::Path;
use std::process::{Command, Output, Stdio};
use std::thread;

use crate::error::{Error, Result};
use crate::process::detach;

/// Inside a git hook these name the user's own index and files.
const REPOSITORY_VARIABLES: [&str; 4] =
    ["GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR"];

const NESTED_REPOSITORY_MODE: &str = "160000";

#[must_use]
pub struct Git<'a> {
    command: Command,
    verb: &'a str,
    input: &'a [u8],
}

pub fn git<'a>(folder: &Path, arguments: &[&'a str]) -> Git<'a> {
    let mut command = Command::new("git");
    // Files are removed once they are in a commit, so that must outlast a power cut.
    command.arg("-C").arg(folder).args(["-c", "core.fsync=committed,reference"]);
    command.args(["-c", "core.fsyncMethod=batch"]).args(arguments);
    command.env("GIT_OPTIONAL_LOCKS", "0").env("GIT_TERMINAL_PROMPT", "0");
    REPOSITORY_VARIABLES.iter().for_each(|name| _ = command.env_remove(name));
    // Ctrl-C must not leave a step half done.
    detach(&mut command);
    Git { command, verb: arguments.first().copied().unwrap_or_default(), input: &[] }
}

impl<'a> Git<'a> {
    pub fn arg(mut self, argument: impl AsRef<OsStr>) -> Self {
        self.command.arg(argument);
        self
    }

    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.command.env(name, value);
        self
    }

    pub fn input(self, input: &'a [u8]) -> Self {
        Self { input, ..self }
    }

    /// What it printed, whatever its exit status.
    pub fn output(mut self) -> Result<Output> {
        self.command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let mut child = self.command.spawn().map_err(|cause| match cause.kind() {
            io::ErrorKind::NotFound => Error::usage("a worktree needs git, which is not on PATH"),
            _ => Error::failure(format!("cannot start git: {cause}")),
        })?;
        let stdin = child.stdin.take().filter(|_| !self.input.is_empty());
        thread::scope(|scope| {
            if let Some(mut stdin) = stdin {
                thread::Builder::new().spawn_scoped(scope, move || stdin.write_all(self.input))?;
            }
            Ok(child.wait_with_output()?)
        })
    }

    pub fn bytes(self) -> Result<Vec<u8>> {
        let verb = self.verb;
        let output = self.output()?;
        if output.status.success() { Ok(output.stdout) } else { Err(failure(verb, &output)) }
    }

    /// Its output without the last line end.
    pub fn text(self) -> Result<String> {
        Ok(String::from_utf8_lossy(&self.bytes()?).trim_end_matches('\n').to_owned())
    }

    pub fn run(self) -> Result {
        self.bytes().map(drop)
    }

    pub fn succeeds(self) -> Result<bool> {
        Ok(self.output()?.status.success())
    }
}

pub fn failure(verb: &str, output: &Output) -> Error {
    let said = String::from_utf8_lossy(&output.stderr);
    Error::failure(format!("`git {verb}` failed: {}", said.trim()))
}

/// The items of output that `-z` has ended with NUL.
pub fn paths(output: &[u8]) -> Vec<String> {
    String::from_utf8_lossy(output).split_terminator('\0').map(str::to_owned).collect()
}

/// Git's raw list of changes, each as `NEW-MODE OLD-ID NEW-ID KIND`, a tab and the path.
pub fn entries(raw: &[u8]) -> Vec<String> {
    let items = paths(raw);
    let pairs = items.as_chunks::<2>().0.iter();
    pairs
        .filter_map(|[change, path]| Some(format!("{}\t{path}", change.split_once(' ')?.1)))
        .collect()
}

/// The path of one of those, or of an entry of the index, if that is a repository of its own.
pub fn nested_repository(entry: &str) -> Option<&str> {
    Some(entry.strip_prefix(NESTED_REPOSITORY_MODE)?.split_once('\t')?.1)
}
