//! The commands for a stop. The Goal keeps that they are owed, so they run once for each.

use std::process::Stdio;

use goal_core::Command;
use goal_core::facts::Fact;
use goal_core::view::StatusView;
use goal_settings::Settings;

use super::config::Config;
use super::environment::Environment;
use super::journal::Journal;
use super::user_command::UserCommand;
use crate::error::Result;

pub struct OnStop {
    command: Option<UserCommand>,
    /// For the host to run, as it takes words for people.
    pub notify: Option<UserCommand>,
}

fn has_commands(settings: &Settings) -> bool {
    settings.on_stop().or(settings.notify()).is_some()
}

fn owe(journal: &Journal, is_owed: bool) -> Result {
    let fact = Fact::StopCommandsOwed(is_owed);
    journal.report(journal.state().goal().map(|goal| Command::set_fact(goal.id(), fact)))
}

impl OnStop {
    /// Records that the Goal's next stop calls for the commands, if there are any.
    pub fn arm(journal: &Journal, settings: &Settings) -> Result {
        owe(journal, has_commands(settings))
    }

    /// Takes on the duty of running the commands for a Goal that has stopped or is gone.
    pub fn claim(journal: &Journal, config: &Config) -> Result<Option<Self>> {
        if !has_commands(&config.settings) {
            return Ok(None);
        }
        owe(journal, false)?;
        let environment = Environment::new(config, None);
        let [command, notify] = [UserCommand::on_stop(config), UserCommand::notify(config)]
            .map(|command| command.map(|it| it.with_variables(environment.outside_turn())));
        Ok(Some(Self { command, notify }))
    }

    /// Runs `--on-stop`, and returns a warning if it fails.
    pub fn run(self, status: &StatusView, output: impl Fn() -> Stdio) -> Option<String> {
        self.command?.run(&serde_json::to_string(status).ok()?, output)
    }
}
