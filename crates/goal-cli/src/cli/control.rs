//! The user's controls. They work from any terminal; a runner follows the journal and reacts.

use std::path::PathBuf;

use goal_core::view::StatusView;
use goal_journal::{Entry, Store};

use super::options::{Budgets, Flags, Objective, read_text};
use crate::error::{Error, Result};
use crate::ops::context::{Context, status_of};
use crate::ops::control::{Control, Effect, Revision, Warning, dropped_messages};
use crate::ops::say::{Delivery, Timing};
use crate::ui::{self, Format, meters, summary};

fn carry_out(context: &Context, control: &Control, format: Format) -> Result {
    let mut current = context.controlled()?;
    let outcome = control.apply(context, &mut current, Revision::Any)?;
    warn_of(&outcome.warnings);
    let status = status_of(&current.store);
    if format.json
        && let Effect::Said(delivery) = outcome.effect
    {
        return ui::print_json(&Said { status, delivery });
    }
    let done = match (control, &status.goal) {
        // `goal budget` is also the way to see the ceilings.
        (Control::Budget { .. }, Some(goal)) => format!("{}.", meters::line(goal)),
        _ => ui::control::effect(outcome.effect).to_owned(),
    };
    show(context, &status, format, &done)
}

/// Says that a command took effect, which messages it left unanswered, and what to type next.
pub fn confirm(
    context: &Context,
    store: &Store,
    entries: &[Entry],
    format: Format,
    done: &str,
) -> Result {
    warn_of(&dropped_messages(entries));
    show(context, &status_of(store), format, done)
}

fn warn_of(warnings: &[Warning]) {
    warnings.iter().map(ui::control::warning).for_each(ui::warn);
}

fn show(context: &Context, status: &StatusView, format: Format, done: &str) -> Result {
    if format.json {
        return ui::print_json(status);
    }
    match summary::next_step(context, status) {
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
        carry_out(context, &Control::Edit { objective }, self.format)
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
        carry_out(context, &Control::Pause { reason: self.reason }, self.format)
    }
}

#[derive(Debug, clap::Args)]
pub struct Clear {
    #[command(flatten)]
    queue: super::plan::Queue,
    #[command(flatten)]
    format: Format,
}

impl Clear {
    pub fn run(self, context: &Context) -> Result {
        match self.queue.fleet()? {
            Some(fleet) => super::plan::give_up(context, fleet, self.format),
            None => carry_out(context, &Control::Clear, self.format),
        }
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
        carry_out(context, &Control::Budget { ceilings }, self.format)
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
    queue: super::plan::Queue,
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
        let text = self.file.as_deref().map_or_else(|| Ok(self.text.join(" ")), read_text)?;
        let timing = match self {
            Self { next_turn: true, .. } => Timing::NextTurn,
            Self { interrupt: true, .. } => Timing::Interrupt,
            _ => Timing::Now,
        };
        if let Some(fleet) = self.queue.fleet()? {
            return super::plan::say(
                context,
                fleet,
                crate::ops::say::Message { text, timing },
                self.format,
            );
        }
        carry_out(context, &Control::Say { text, timing }, self.format)
    }
}
