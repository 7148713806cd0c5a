//! `goal approve`: the user's answer to a Goal that the agent suggested.

use goal_core::{Command, Goal, Status, text};
use goal_settings::Key;

use super::control::confirm;
use super::options::Flags;
use crate::engine::channel::require_offers_enabled;
use crate::engine::setup;
use crate::engine::ticket::Ticket;
use crate::error::{Error, Result};
use crate::ops::context::{Context, Found, refuse_inside_turn, status_of};
use crate::ops::{configure, worktree};
use crate::process::Cancel;
use crate::ui::Format;
use crate::ui::{self, question::Questioner, summary, warn};

#[derive(Debug, clap::Args)]
pub struct Approve {
    /// Do not ask, even at a terminal
    #[arg(short, long)]
    yes: bool,
    /// Discard the offer instead
    #[arg(long, conflicts_with = "yes")]
    decline: bool,
    #[command(flatten)]
    flags: Flags,
}

impl Approve {
    pub fn run(self, context: &Context) -> Result {
        let Found { place, store } = context.find()?;
        let Some((offer, mut store)) =
            store.and_then(|store| Some((store.state().offer()?.clone(), store)))
        else {
            return Err(Error::refused("no agent has suggested a Goal here")
                .hint("to set one yourself, use `goal set` or `goal run`"));
        };
        refuse_inside_turn(store.state())?;
        if Ticket::from_env()?.is_some() {
            return Err(Error::refused(
                "only the user may approve a Goal, and this is an agent's turn",
            ));
        }
        let format = Format { json: false };
        if self.decline {
            let entries = store.dispatch(Command::decline())?;
            return confirm(context, &store, &entries, format, "The offer is discarded.");
        }

        let old = store.state().goal();
        let mut flags = self.flags.layer()?;
        // The agent carries over. Checks and permissions were chosen for another objective.
        if ![Key::Agent, Key::Acp, Key::Exec].into_iter().any(|key| flags.contains(key)) {
            let earlier = context.settings(&place, old, goal_settings::Layer::new())?;
            if let Some(agent) = earlier.agent() {
                configure::name_agent(&mut flags, &agent)?;
            }
            if let Some(model) = earlier.model()
                && !flags.contains(Key::Model)
            {
                flags.set_text(Key::Model, model)?;
            }
            if !flags.contains(Key::AgentArgs) {
                earlier
                    .agent_args()
                    .iter()
                    .try_for_each(|arg| flags.set_text(Key::AgentArgs, arg))?;
            }
        }
        let settings = context.settings(&place, None, flags)?;
        settings.warnings().iter().for_each(warn);
        require_offers_enabled(settings.model_proposed())?;

        ui::print(format!(
            "The agent suggests this Goal:\n\n{}\n",
            text::plain(offer.objective())
        ))?;
        if let Some(old) = old.filter(|old: &&Goal| old.status() != Status::Complete) {
            let objective = text::one_line(old.objective(), 80);
            ui::print(format!("It would replace a Goal that is {}: {objective}", old.status()))?;
        }
        if let Some(questioner) = Questioner::at_terminal()
            && !self.yes
            && !questioner.ask("Accept it?", None, &Cancel::new())
        {
            return Err(Error::refused("the offer was not accepted")
                .hint("`goal approve --decline` discards it"));
        }
        let objective = offer.objective().to_owned();
        let config = context.config(&place, None, settings);
        let config = worktree::for_new_goal(context, &place, &mut store, config, &objective)?;
        let commands = setup::waiting_goal(
            (&config, &place.journal),
            &objective,
            |new| Command::approve(offer, new),
            warn,
        )?;
        let entries = store.dispatch_all(commands)?;
        store.release_lease();
        confirm(context, &store, &entries, format, &summary::goal_is_set(&status_of(&store)))
    }
}
