//! `goal trust`: lets the workspace's settings name commands and allowances.

use std::fs;
use std::io::ErrorKind;

use goal_core::text;
use goal_settings::Wishes;

use crate::error::{Error, Result};
use crate::home::Place;
use crate::ops::context::{Context, is_in_turn, may_reach_agent};
use crate::process::Cancel;
use crate::ui::question::Questioner;
use crate::ui::{print, warn};
use crate::workspace::write_durably;

#[derive(Debug, clap::Args)]
pub struct Trust {
    /// Do not ask, even at a terminal
    #[arg(short, long)]
    yes: bool,
    /// End the trust instead
    #[arg(long, conflicts_with = "yes")]
    revoke: bool,
}

impl Trust {
    pub fn run(self, context: &Context) -> Result {
        let place = context.here()?;
        refuse_agent(context, &place)?;
        let record = context.home.trust_file(&place.workspace);
        if self.revoke {
            return match fs::remove_file(&record) {
                Ok(()) => print(
                    "The workspace's settings are trusted no more. A Goal that has begun keeps the \
                     options that it took from them, until you clear it.",
                ),
                Err(error) if error.kind() == ErrorKind::NotFound => {
                    print("The workspace's settings were not trusted.")
                }
                Err(error) => Err(Error::io("remove", &record)(error)),
            };
        }
        let wishes =
            context.home.settings(&place.workspace).workspace_wishes()?.ok_or_else(|| {
                Error::usage(format!("{} has no .goal/settings.json", place.workspace.display()))
                    .hint(r#"write one, such as {"run": {"checks": ["cargo test"]}}"#)
            })?;
        show(&wishes)?;
        if wishes.is_trusted {
            return print("It is trusted already.");
        }
        if let Some(questioner) = Questioner::at_terminal()
            && !self.yes
            && !questioner.ask("Trust it?", None, &Cancel::new())
        {
            return Err(Error::refused("the file is not trusted"));
        }
        write_durably(&record, wishes.text.as_bytes()).map_err(Error::io("write", &record))?;
        print("It is trusted, until it changes.")
    }
}

/// Every character of a value is spelled out, so that none can hide a part of a command.
fn show(wishes: &Wishes) -> Result {
    wishes.warnings.iter().for_each(warn);
    let heading = format!("{} sets:", text::plain(&wishes.path.to_string_lossy()));
    let lines =
        wishes.values.iter().map(|(key, value)| format!("  {key} = {}", text::visible(value)));
    print([heading].into_iter().chain(lines).collect::<Vec<_>>().join("\n"))
}

/// An agent under a Stop hook has no ticket, so any turn of one counts, here or in a folder above.
fn refuse_agent(context: &Context, place: &Place) -> Result {
    let is_hooked = |other: &Place| {
        place.workspace.starts_with(&other.workspace)
            && other.open().ok().flatten().is_some_and(|store| may_reach_agent(store.state()))
    };
    if is_in_turn() || context.home.places()?.iter().any(is_hooked) {
        return Err(Error::refused(
            "only the user may trust settings, and an agent's turn is running",
        )
        .hint("run this at your own terminal, and pause a Goal that a Stop hook drives first"));
    }
    Ok(())
}
