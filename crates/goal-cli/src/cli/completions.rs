//! `goal completions`: a script that completes commands, flags and the names of settings.

use clap::Command;
use clap::builder::PossibleValuesParser;
use clap_complete::Shell;
use goal_settings::Key;

use super::config::KEY_ARGUMENT;
use crate::error::Result;
use crate::ui::print;

const INSTALLING: &str = "\
Examples:
  goal completions bash > ~/.local/share/bash-completion/completions/goal
  goal completions zsh > \"${fpath[1]}/_goal\"
  goal completions fish > ~/.config/fish/completions/goal.fish";

#[derive(Debug, clap::Args)]
#[command(after_help = INSTALLING)]
pub struct Completions {
    /// The shell to write it for
    shell: Shell,
}

impl Completions {
    pub fn run(self, cli: Command) -> Result {
        // The generator panics if it cannot write, so it is not given stdout.
        let mut script = Vec::new();
        clap_complete::generate(self.shell, &mut offered(cli), "goal", &mut script);
        print(String::from_utf8_lossy(&script).trim_end())?;
        if self.shell == Shell::Fish {
            print(keys_for_fish())?;
        }
        Ok(())
    }
}

/// The command line without its hidden commands, which the generators would offer too.
fn offered(cli: Command) -> Command {
    let cli = cli.mut_subcommand("config", |config| config.mut_subcommands(offer_keys));
    Command::new("goal")
        .version(env!("CARGO_PKG_VERSION"))
        .args(cli.get_arguments().cloned())
        .subcommands(cli.get_subcommands().filter(|command| !command.is_hide_set()).cloned())
}

/// The real argument takes any name, so that a wrong one gets our suggestion or can be removed.
fn offer_keys(command: Command) -> Command {
    let keys = || Key::ALL.iter().map(|key| key.name());
    command.mut_args(|arg| {
        if arg.get_id() == KEY_ARGUMENT {
            arg.value_parser(PossibleValuesParser::new(keys()))
        } else {
            arg
        }
    })
}

/// The generator for fish passes over positional arguments.
fn keys_for_fish() -> String {
    let keys: Vec<&str> = Key::ALL.iter().map(|key| key.name()).collect();
    format!(
        "complete -c goal -n '__fish_seen_subcommand_from config; and __fish_seen_subcommand_from \
         get set unset; and not __fish_seen_subcommand_from {keys}' -f -a '{keys}'",
        keys = keys.join(" ")
    )
}
