//! `goal prune`: says what is the only copy of something, and then frees the space.

use std::io::{self, IsTerminal};
use std::time::Duration;

use goal_core::text;

use crate::error::{Error, Result};
use crate::ops::context::Context;
use crate::ops::record::leftovers::Leftover;
use crate::ops::record::prune::{PruneView, Pruning};
use crate::ui::{self, Format, changes, warn};

const USUAL_DAYS: u32 = 14;

#[derive(Debug, clap::Args)]
pub struct Prune {
    /// Spare what has been written within this many days [default: 14, or 0 with --all]
    #[arg(long, value_name = "DAYS")]
    older_than: Option<u32>,
    /// Also free the history and the record of each workspace that has no unfinished Goal
    #[arg(long)]
    all: bool,
    /// Only say what would be freed
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    format: Format,
}

impl Prune {
    pub fn run(self, context: &Context) -> Result {
        let days = self.older_than.unwrap_or(if self.all { 0 } else { USUAL_DAYS });
        let pruning = Pruning::find(&context.home, Duration::from_hours(24) * days, self.all)?;
        self.name_only_copies(&pruning.leftovers)?;
        let view = pruning.carry_out(context, self.dry_run)?;
        if self.format.json { ui::print_json(&view) } else { self.tell(&view, days) }
    }

    fn name_only_copies(&self, leftovers: &[Leftover]) -> Result {
        let mut only_copies = leftovers.iter().filter(|it| it.only_copy).peekable();
        if only_copies.peek().is_none() {
            return Ok(());
        }
        let line = |it: &Leftover| format!("\n  {} ({})", text::plain(&it.path), it.kind.words());
        let lines: String = only_copies.map(line).collect();
        let notice = format!("Each of these may be the only copy of what it holds:{lines}");
        if self.format.json {
            ui::print_aside(notice)
        } else {
            ui::print(notice)?
        }
        if self.dry_run || !io::stdin().is_terminal() {
            return Ok(());
        }
        ui::print_aside("Delete them? [y/N]");
        let answer = io::stdin().lines().next().transpose()?.unwrap_or_default();
        match answer.trim().to_lowercase().as_str() {
            "y" | "yes" => Ok(()),
            _ => Err(Error::refused("nothing was freed").hint("move out what you want to keep")),
        }
    }

    fn tell(&self, view: &PruneView, days: u32) -> Result {
        view.problems.iter().for_each(warn);
        let verb = if self.dry_run { "Would free" } else { "Freed" };
        for it in &view.workspaces {
            let size = changes::size(it.bytes);
            let workspace = text::plain(&it.workspace);
            let goals = if it.goals == 1 { "Goal" } else { "Goals" };
            ui::print(format!("{verb} {size} from {} {goals} of {workspace}", it.goals))?;
        }
        for it in &view.leftovers {
            ui::print(format!("{verb} {} in {}", changes::size(it.bytes), text::plain(&it.path)))?;
        }
        if view.workspaces.is_empty() && view.leftovers.is_empty() && view.problems.is_empty() {
            let until = if self.all {
                "its workspace has no unfinished one"
            } else {
                "it is cleared or replaced (see --all)"
            };
            let age = match days {
                0 => String::new(),
                _ => format!(", and for {days} days after they were written (--older-than)"),
            };
            ui::print(format!("Nothing to free. A Goal keeps its files until {until}{age}."))?;
        }
        Ok(())
    }
}
