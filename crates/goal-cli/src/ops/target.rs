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
    #[arg(long, global = true, env = NAME_VARIABLE, hide_env_values = true, value_parser = Name::parse_with_plan)]
    pub name: Option<Name>,
    /// Where the plan that the command is about runs, if not on this machine.
    #[arg(skip)]
    pub fleet: Option<Fleet>,
}

/// The workers of one queue, and the remote through which code reaches them.
#[derive(Clone, Debug)]
pub struct Fleet {
    pub queue: Name,
    pub remote: String,
}

impl Fleet {
    pub const USUAL_REMOTE: &str = "origin";

    fn flags(&self) -> String {
        let queue = format!(" --queue {}", self.queue);
        if self.remote == Self::USUAL_REMOTE {
            queue
        } else {
            format!("{queue} --remote {}", shell_word(&self.remote))
        }
    }
}

impl Target {
    /// Reaches `place` from any folder.
    pub fn of(place: &Place) -> Self {
        Self {
            directory: Some(place.workspace.clone()),
            name: Some(place.unambiguous_name()),
            fleet: None,
        }
    }

    pub fn command(&self, words: &str) -> String {
        let name = self.name.as_ref().filter(|name| !name.is_default());
        let name = name.map(|name| format!(" --name {name}")).unwrap_or_default();
        let fleet = self.fleet.as_ref().map(Fleet::flags).unwrap_or_default();
        format!("goal{}{name} {words}{fleet}", self.folder_flag())
    }

    /// A command line for git in the same folder.
    pub fn git(&self, words: &str) -> String {
        format!("git{} {words}", self.folder_flag())
    }

    fn folder_flag(&self) -> String {
        let folder = self.directory.as_ref().map(|dir| shell_word(&dir.to_string_lossy()));
        folder.map(|folder| format!(" -C {folder}")).unwrap_or_default()
    }

    /// Makes the commands in a hint reach this Goal, if its author could not know which that is.
    pub fn aim(&self, error: Error) -> Error {
        let aimed = format!("`{}", self.command(""));
        let aim = |hint: String| {
            if hint.contains(&aimed) || hint.contains("`goal -C ") {
                hint
            } else {
                hint.replace("`goal ", &aimed)
            }
        };
        Error { hint: error.hint.map(aim), ..error }
    }
}
