//! Runs `--teardown`, once for each worktree whose setup has begun.
//!
//! What is owed is written beside the worktree before its setup starts, and is deleted once the
//! command has ended. So after a crash, whoever next removes that worktree runs it.

use std::path::PathBuf;
use std::{fs, io};

use goal_settings::Layer;
use serde::{Deserialize, Serialize};

use super::config::Config;
use crate::agent::driver::Variables;
use crate::error::{Error, Result};
use crate::workspace::worktree::Worktree;
use crate::workspace::{remove, write_durably};

const EXTENSION: &str = "teardown";

/// A teardown that has yet to run, as its file holds it. Later releases must be able to read this.
#[derive(Serialize, Deserialize)]
struct Owed {
    /// The settings, as a Goal remembers them.
    options: String,
    /// The environment variables that the setup had.
    variables: Variables,
}

fn file_of(worktree: &Worktree) -> PathBuf {
    worktree.root.with_added_extension(EXTENSION)
}

impl Config {
    /// Notes that `worktree` is to be torn down as these settings say.
    pub(crate) fn owe_teardown(&self, worktree: &Worktree) -> Result {
        if self.settings.teardown().is_none() {
            return Ok(());
        }
        let owed = Owed { options: self.settings.remember(), variables: self.variables.clone() };
        let file = file_of(worktree);
        write_durably(&file, &serde_json::to_vec(&owed)?).map_err(Error::io("write", &file))
    }

    /// Takes up a teardown that was given after `worktree` was made.
    pub(crate) fn renew_teardown(&self, worktree: &Worktree) -> Result {
        if self.settings.teardown().is_none() && file_of(worktree).exists() {
            return remove(&file_of(worktree));
        }
        self.owe_teardown(worktree)
    }

    /// Runs the teardown that `worktree` is owed, if any. Returns what the user should know.
    pub(crate) fn tear_down(&self, worktree: &Worktree) -> Option<String> {
        let file = file_of(worktree);
        let owed = match fs::read(&file) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return None,
            read => read.map_err(Error::io("read", &file)),
        };
        let ran = owed.and_then(|owed| self.run_owed(worktree, serde_json::from_slice(&owed)?));
        ran.and(remove(&file)).err().map(|error| error.to_string())
    }

    fn run_owed(&self, worktree: &Worktree, Owed { options, variables }: Owed) -> Result {
        let settings = self.sources.clone().remembered(Layer::from_remembered(&options)?).load()?;
        let Some(line) = settings.teardown().map(str::to_owned) else { return Ok(()) };
        let folder = worktree.folder();
        let was_gone = !worktree.root.exists();
        fs::create_dir_all(&folder).map_err(Error::io("create", &folder))?;
        let config =
            Self { settings, variables, folder, worktree: Some(worktree.clone()), ..self.clone() };
        let ran = config.run_teardown(&line);
        if was_gone { ran.and(remove(&worktree.root)) } else { ran }
    }
}
