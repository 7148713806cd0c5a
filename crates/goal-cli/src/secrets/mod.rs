//! Keeps the user's secrets out of all that `goal` stores, shows or commits.
//!
//! A secret is a value of the user's, from the environment or a `.env` file, or anything in the
//! shape of a well-known key. In a text, a label such as `[secret:GITHUB_TOKEN]` takes its place.

mod env_file;
mod masker;
mod shapes;
mod values;
mod vault;

use std::borrow::Cow;
use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use goal_settings::Settings;

use self::masker::Masker;
use self::vault::Vault;
use crate::error::{Error, Result};
use crate::workspace::worktree::{Screen, Secret};

/// The secrets of one project. Nothing is read until they are first needed.
pub struct Secrets {
    project: PathBuf,
    vault: Vault,
    masker: OnceLock<Masker>,
}

impl Secrets {
    /// `journal` is that of any of the project's Goals.
    pub fn of(project: &Path, journal: &Path) -> Arc<Self> {
        let masker = OnceLock::new();
        Arc::new(Self { project: project.to_owned(), vault: Vault::beside(journal), masker })
    }

    /// Where the secrets that commands need are kept.
    pub fn folder(&self) -> &Path {
        self.vault.folder()
    }

    /// Reads them now, so that nothing which an agent writes later passes for the user's.
    pub fn load(&self) {
        self.masker();
    }

    fn masker(&self) -> &Masker {
        // Those of the vault come first, so that a value always gets the same label.
        let all = || self.vault.all().into_iter().chain(values::of_user(&self.project)).collect();
        self.masker.get_or_init(|| Masker::new(all()))
    }

    pub fn masked<'a>(&self, text: &'a str) -> Cow<'a, str> {
        self.masker().masked(text)
    }

    /// Masks the commands in `settings`, and keeps what [`reveal`](Self::reveal) needs to undo that.
    pub fn take_out_of(&self, settings: &mut Settings) -> Result {
        for command in settings.new_commands_mut() {
            for found in self.masker().find(command).into_iter().rev() {
                let name = self.vault.keep(found.name, &command[found.range.clone()])?;
                command.replace_range(found.range, &masker::label(Some(&name)));
            }
        }
        Ok(())
    }

    /// A command of the user's as it was typed. It is for no other text, or an agent could have a
    /// secret filled in.
    pub fn reveal(&self, command: &str) -> String {
        if !command.contains(masker::LABEL_START) {
            return command.to_owned();
        }
        let fill_in = |command: String, secret: Secret| {
            command.replace(&masker::label(Some(&secret.name)), &secret.value)
        };
        self.vault.all().into_iter().fold(command.to_owned(), fill_in)
    }

    /// Fails if a command in `settings` would run with a label in a secret's place, as after an
    /// import. A variable of the label's name makes up for that.
    pub fn require_for(&self, settings: &Settings) -> Result {
        let commands = settings.commands().filter(|it| it.contains(masker::LABEL_START));
        for command in commands.map(|command| self.reveal(command)) {
            for name in masker::names_in(&command) {
                let known = self.masker().secrets().iter().find(|secret| secret.name == name);
                let Some(secret) = known else {
                    let label = masker::label(Some(name));
                    return Err(Error::usage(format!(
                        "a command needs {label}, which is not here"
                    ))
                    .hint(format!("set the variable {name}, or give the command again")));
                };
                self.vault.keep(Some(name), &secret.value)?;
            }
        }
        Ok(())
    }
}

impl Screen for Secrets {
    fn has_secrets(&self) -> bool {
        !self.masker().secrets().is_empty()
    }

    fn secrets_in(&self, content: &mut dyn std::io::Read) -> std::io::Result<Vec<&Secret>> {
        self.masker().secrets_in(content)
    }
}

impl goal_journal::Mask for Secrets {
    fn mask(&self, text: &mut String) {
        if let Cow::Owned(masked) = self.masked(text) {
            *text = masked;
        }
    }
}

impl fmt::Debug for Secrets {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Secrets").field("project", &self.project).finish_non_exhaustive()
    }
}
