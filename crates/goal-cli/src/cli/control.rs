//! The user's controls. They work from any terminal; a runner follows the journal and reacts.

use std::path::PathBuf;

use goal_core::view::StatusView;
use goal_core::{Command, Event, Goal};
use goal_journal::{Entry, Store};

use super::options::{Budgets, Flags, Objective, read_text};
use crate::error::{Error, Result};
use crate::ops::context::{Context, status_of};
use crate::ops::say::{Delivery, Timing};
use crate::ops::worktree;
use crate::ui::Format;
use crate::ui::{self, meters, summary, warn};

fn control<C: IntoIterator<Item = Command>>(
    context: &Context,
    format: Format,
    done: &str,
    commands: impl Fn(&Goal) -> C,
) -> Result {
    let mut current = context.controlled()?;
    let entries = current.control(commands)?;
    confirm(context, &current.store, &entries, format, done)
}

/// Says that a control took effect, which messages it left unanswered, and what to type next.
pub fn confirm(
    context: &Context,
    store: &Store,
    entries: &[Entry],
    format: Format,
    done: &str,
) -> Result {
    for entry in entries {
        if let Event::MessageDropped { text } = &entry.record().event {
            warn(format!("this message never ran: {text}"));
        }
    }
    let status = status_of(store);
    if format.json {
        return ui::print_json(&status);
    }
    match summary::next_step(context, &status) {
        Some(next) => ui::print(format!("{done} Next: {next}")),
        None => ui::print(done),
    }
}

#[derive(Debug, clap::Args)]
pub struct Edit {
    #[command(flatten)]
    objective: Objective,
    #[command(flatten)]
    format: Format,
}

impl Edit {
    pub fn run(self, context: &Context) -> Result {
        let objective = self.objective.read()?.ok_or_else(|| {
            Error::usage("no new objective was given").hint("give it in quotes, or with -f FILE")
        })?;
        control(context, self.format, "The objective is changed.", |goal| {
            [Command::edit(goal.reference(), objective.clone())]
        })
    }
}

#[derive(Debug, clap::Args)]
pub struct Pause {
    /// Why, for whoever looks at the Goal later
    #[arg(long, value_name = "TEXT")]
    reason: Option<String>,
    #[command(flatten)]
    format: Format,
}

impl Pause {
    pub fn run(self, context: &Context) -> Result {
        control(context, self.format, "Paused.", |goal| {
            [Command::pause(goal.reference(), self.reason.as_deref())]
        })
    }
}

#[derive(Debug, clap::Args)]
pub struct Clear {
    #[command(flatten)]
    format: Format,
}

impl Clear {
    pub fn run(self, context: &Context) -> Result {
        let mut current = context.controlled()?;
        let entries = current.control(|goal| [Command::clear(goal.reference())])?;
        worktree::warn_of_abandoned(context, &current.place, Some(&current.goal));
        confirm(context, &current.store, &entries, self.format, "Cleared.")
    }
}

#[derive(Debug, clap::Args)]
pub struct Budget {
    #[command(flatten)]
    ceilings: Flags<Budgets>,
    #[command(flatten)]
    format: Format,
}

impl Budget {
    pub fn run(self, context: &Context) -> Result {
        let ceilings = self.ceilings.layer()?.grants();
        let mut current = context.controlled()?;
        let entries = current.control(|goal| {
            let expected = goal.reference();
            ceilings
                .iter()
                .map(move |new| Command::set_ceiling(expected, new.budget(), new.amount()))
        })?;
        if let Some(goal) = current.store.state().goal() {
            ceilings
                .iter()
                .filter_map(|new| meters::spent_ceiling(goal, new.budget()))
                .for_each(warn);
        }
        let used = status_of(&current.store).goal.as_ref().map(meters::line);
        let done = format!("{}.", used.unwrap_or_default());
        confirm(context, &current.store, &entries, self.format, &done)
    }
}

#[derive(Debug, clap::Args)]
pub struct Say {
    /// What to tell the agent
    #[arg(required_unless_present = "file")]
    text: Vec<String>,
    /// Read the message from FILE; `-` is stdin
    #[arg(short, long, conflicts_with = "text")]
    file: Option<PathBuf>,
    /// Give it a turn of its own, after the running one
    #[arg(long)]
    next_turn: bool,
    /// End the running turn first
    #[arg(long, conflicts_with = "next_turn")]
    interrupt: bool,
    #[command(flatten)]
    format: Format,
}

/// What `goal say --json` prints.
#[derive(serde::Serialize, schemars::JsonSchema)]
pub struct Said {
    #[serde(flatten)]
    status: StatusView,
    /// How the message is getting to the agent.
    delivery: Delivery,
}

impl Say {
    pub fn run(self, context: &Context) -> Result {
        let message = self.file.as_deref().map_or_else(|| Ok(self.text.join(" ")), read_text)?;
        let timing = match self {
            Self { next_turn: true, .. } => Timing::NextTurn,
            Self { interrupt: true, .. } => Timing::Interrupt,
            _ => Timing::Now,
        };
        let mut current = context.controlled()?;
        let entries = current.control(|goal| [timing.command(goal.reference(), &message)])?;
        let delivery = Delivery::of(&entries);
        if self.format.json {
            return ui::print_json(&Said { status: status_of(&current.store), delivery });
        }
        confirm(context, &current.store, &entries, self.format, delivery.sentence())
    }
}
