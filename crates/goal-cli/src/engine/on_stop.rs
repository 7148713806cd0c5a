//! The `--on-stop` command. A note on the Goal says that it is owed, so it runs once for each stop.

use std::io::{self, Seek, Write};
use std::process::{self, Stdio};
use std::time::Duration;

use goal_core::view::StatusView;
use goal_core::{Command, Goal};
use goal_settings::Settings;

use super::config::Config;
use super::environment::Environment;
use super::journal::Journal;
use crate::error::Result;
use crate::process::clock::Stopwatch;
use crate::process::shell;

const OWED_NOTE: &str = "on-stop";
const POLL: Duration = Duration::from_millis(10);

pub struct OnStop {
    command: process::Command,
    limit: Option<Duration>,
}

impl OnStop {
    /// Records that the Goal's next stop calls for the command, if there is one.
    pub fn arm(journal: &Journal, settings: &Settings) -> Result {
        let owed = settings.on_stop().map(|_| "owed".to_owned());
        journal.report(journal.state().goal().map(|goal| Command::note(goal.id(), OWED_NOTE, owed)))
    }

    pub fn is_armed(goal: &Goal) -> bool {
        goal.note(OWED_NOTE).is_some()
    }

    /// Takes on the duty of running the command for a Goal that has stopped or is gone.
    pub fn claim(journal: &Journal, config: &Config) -> Result<Option<Self>> {
        let Some(line) = config.settings.on_stop() else { return Ok(None) };
        journal
            .report(journal.state().goal().map(|goal| Command::note(goal.id(), OWED_NOTE, None)))?;
        let environment = Environment::new(config, journal.store().path());
        let mut command = shell(line);
        command.current_dir(&config.folder).envs(environment.outside_turn());
        Ok(Some(Self { command, limit: config.settings.check_timeout() }))
    }

    /// `output` takes both of its streams. Its failure is only a warning, which is returned.
    pub fn run(self, status: &StatusView, output: impl Fn() -> Stdio) -> Option<String> {
        let error = self.try_run(status, output).err()?;
        Some(format!("the --on-stop command failed: {error}"))
    }

    /// Unsupervised, because it is the user's own, and what it starts may outlive the run.
    fn try_run(mut self, status: &StatusView, output: impl Fn() -> Stdio) -> io::Result<()> {
        // A file, unlike a pipe, need not be read.
        let mut input = tempfile::tempfile()?;
        input.write_all(format!("{}\n", serde_json::to_string(status)?).as_bytes())?;
        input.rewind()?;
        let mut child = self.command.stdin(input).stdout(output()).stderr(output()).spawn()?;
        let mut watch = Stopwatch::start();
        while self.limit.is_none_or(|limit| watch.elapsed() < limit) {
            match child.try_wait()? {
                Some(exit) if exit.success() => return Ok(()),
                Some(exit) => return Err(io::Error::other(exit.to_string())),
                None => std::thread::sleep(POLL),
            }
        }
        child.kill()?;
        child.wait()?;
        Err(io::Error::other("it ran past --check-timeout"))
    }
}
