//! The `--on-stop` command. A note on the Goal says that it is owed, so it runs once for each stop.

use std::io::{self, Seek};
use std::time::{Duration, Instant};

use goal_core::view::StatusView;
use goal_core::{Command, Goal};
use goal_settings::Settings;

use super::Journal;
use crate::context::Context;
use crate::display::warn;
use crate::error::Result;
use crate::home::Place;
use crate::process::shell;
use crate::turn_env::Surroundings;

const OWED_NOTE: &str = "on-stop";

pub struct OnStop {
    command: String,
    place: Place,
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
    pub fn claim(journal: &Journal, place: &Place, settings: &Settings) -> Result<Option<Self>> {
        let Some(command) = settings.on_stop() else { return Ok(None) };
        journal
            .report(journal.state().goal().map(|goal| Command::note(goal.id(), OWED_NOTE, None)))?;
        Ok(Some(Self {
            command: command.to_owned(),
            place: place.clone(),
            limit: settings.check_timeout(),
        }))
    }

    /// Its failure is only a warning: the exit code tells of the Goal.
    pub fn run(&self, context: &Context, status: &StatusView) {
        if let Err(error) = self.try_run(context, status) {
            warn(format!("the --on-stop command failed: {error}"));
        }
    }

    /// Unsupervised, because it is the user's own, and what it starts may outlive the run.
    fn try_run(&self, context: &Context, status: &StatusView) -> io::Result<()> {
        // A file, unlike a pipe, need not be read.
        let mut input = tempfile::tempfile()?;
        io::Write::write_all(
            &mut input,
            format!("{}\n", serde_json::to_string(status)?).as_bytes(),
        )?;
        input.rewind()?;
        let mut child = shell(&self.command)
            .current_dir(&self.place.workspace)
            .envs(Surroundings::new(&context.home, &self.place).outside_turn())
            .stdin(input)
            .stdout(io::stderr())
            .spawn()?;
        let began = Instant::now();
        while self.limit.is_none_or(|limit| began.elapsed() < limit) {
            match child.try_wait()? {
                Some(exit) if exit.success() => return Ok(()),
                Some(exit) => return Err(io::Error::other(exit.to_string())),
                None => std::thread::sleep(Duration::from_millis(10)),
            }
        }
        child.kill()?;
        Err(io::Error::other("it ran past --check-timeout"))
    }
}
