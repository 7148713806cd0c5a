//! Runs the `git` program, which alone knows all of a user's filters and settings.

use std::ffi::{OsStr, OsString};
use std::io::{self, Write};
use std::path::Path;
use std::process::{Command, Output, Stdio};
use std::thread;
use std::time::{Duration, Instant};

use bstr::{BString, ByteSlice};

use super::writing::remove;
use crate::error::{Error, OrLog, Result};
use crate::process::detach;

/// Inside a git hook these name the user's own repository, index and files.
pub const REPOSITORY_VARIABLES: [&str; 9] = [
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_COMMON_DIR",
    "GIT_CONFIG",
    "GIT_DIR",
    "GIT_INDEX_FILE",
    "GIT_OBJECT_DIRECTORY",
    "GIT_PREFIX",
    "GIT_QUARANTINE_PATH",
    "GIT_WORK_TREE",
];
/// How long a lock may belong to a `git` that has outlived a killed runner.
const LOCK_PATIENCE: Duration = Duration::from_secs(2);
const LOCK_POLL: Duration = Duration::from_millis(20);

#[must_use]
pub struct Git<'a> {
    /// With the options that go before the verb.
    command: Command,
    /// From the verb on.
    arguments: Vec<OsString>,
    verb: &'a str,
    input: &'a [u8],
}

pub fn git<'a>(folder: &Path, arguments: &[&'a str]) -> Git<'a> {
    let mut command = Command::new("git");
    command.arg("-C").arg(folder);
    command.env("GIT_OPTIONAL_LOCKS", "0").env("GIT_TERMINAL_PROMPT", "0");
    for name in REPOSITORY_VARIABLES {
        command.env_remove(name);
    }
    // Ctrl-C must not leave a step half done.
    detach(&mut command);
    let verb = arguments.first().copied().unwrap_or_default();
    let arguments = arguments.iter().map(OsString::from).collect();
    // Files are removed once they are in a commit, so that must outlast a power cut.
    Git { command, arguments, verb, input: &[] }
        .setting("core.fsync=committed,reference")
        .setting("core.fsyncMethod=batch")
}

/// Asks a question that writes nothing and runs no filter. `None` if git cannot answer.
pub fn ask(folder: &Path, arguments: &[&str]) -> Option<Vec<u8>> {
    let question = git(folder, arguments).setting("core.fsmonitor=false");
    question.env("GIT_NO_LAZY_FETCH", "1").bytes().or_log("ask git")
}

impl<'a> Git<'a> {
    /// `setting` is `KEY=VALUE`, and overrules any configuration.
    pub fn setting(mut self, setting: impl AsRef<OsStr>) -> Self {
        self.command.arg("-c").arg(setting);
        self
    }

    pub fn arg(mut self, argument: impl AsRef<OsStr>) -> Self {
        self.arguments.push(argument.as_ref().to_owned());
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
        tracing::debug!(arguments = ?self.arguments, "running git");
        self.command.args(&self.arguments);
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
pub fn paths(output: &[u8]) -> Vec<BString> {
    output.split_str("\0").filter(|item| !item.is_empty()).map(BString::from).collect()
}

/// Items as input for `-z`.
pub fn nul_ended(items: impl IntoIterator<Item = impl AsRef<[u8]>>) -> Vec<u8> {
    let mut input = Vec::new();
    for item in items {
        input.extend_from_slice(item.as_ref());
        input.push(0);
    }
    input
}

/// Removes the lock that a killed `git` left on `file`, which nobody else is writing.
pub fn clear_stale_lock(file: &Path) -> Result {
    let lock = file.with_added_extension("lock");
    let began = Instant::now();
    while lock.exists() {
        if began.elapsed() > LOCK_PATIENCE {
            return remove(&lock);
        }
        thread::sleep(LOCK_POLL);
    }
    Ok(())
}
