//! How a command line names a Goal.

use std::path::PathBuf;

use goal_core::text;

use crate::error::Error;
use crate::home::{Name, Place};

pub const NAME_VARIABLE: &str = "GOAL_NAME";

/// `word` as a shell would need it typed.
pub fn shell_word(word: &str) -> String {
    let word = text::plain(word);
    shlex::try_quote(&word).unwrap_or_default().into_owned()
}

#[derive(Clone, Debug, Default, clap::Args)]
#[command(next_help_heading = "Which Goal")]
pub struct Target {
    /// Act as if started in DIR
    #[arg(short = 'C', value_name = "DIR", global = true)]
    pub directory: Option<PathBuf>,
    /// Tell apart several Goals in one workspace
    #[arg(long, global = true, env = NAME_VARIABLE, hide_env_values = true)]
    pub name: Option<Name>,
}

impl Target {
    /// Reaches `place` from any folder.
    pub fn of(place: &Place) -> Self {
        Self { directory: Some(place.workspace.clone()), name: Some(place.name.clone()) }
    }

    pub fn command(&self, words: &str) -> String {
        let Self { directory, name } = self;
        let directory =
            directory.iter().map(|dir| format!(" -C {}", shell_word(&dir.to_string_lossy())));
        let name =
            name.iter().filter(|name| !name.is_default()).map(|name| format!(" --name {name}"));
        format!("goal{} {words}", directory.chain(name).collect::<String>())
    }

    /// Makes the commands in a hint reach this Goal, if its author could not know which that is.
    pub fn aim(&self, error: Error) -> Error {
        let aimed = format!("`{}", self.command(""));
        let aim = |hint: String| {
            if hint.contains(&aimed) { hint } else { hint.replace("`goal ", &aimed) }
        };
        Error { hint: error.hint.map(aim), ..error }
    }
}
