//! The commands that read the record of the work, and return to it.

use std::path::PathBuf;

use goal_core::Goal;

use super::diff_options::DiffOptions;
use crate::error::{Error, OrLog, Result};
use crate::ops::context::{Context, Current, Found};
use crate::ops::plan;
use crate::ops::record::diff::{self, Part};
use crate::ops::record::summary::SummaryView;
use crate::ops::record::undo::{Move, UndoView, restore};
use crate::ops::record::view::ChangedFile;
use crate::ops::record::view::LeftOutReason;
use crate::ops::record::{self, START_IS_MISSING, chain, previous_goal};
use crate::ui::{self, Format, changes, warn};

/// The Goal for `goal VERB`. Where there is only a plan, the error points to `goal plan VERB`.
fn current(context: &Context, verb: &str) -> Result<Current> {
    context.find()?.into_current().map_err(|place| {
        let plan = context
            .name()
            .is_default()
            .then(|| plan::find(context, None).or_log("find a plan here"));
        match plan.flatten() {
            Some(plan) => Error::refused(format!(
                "there is no Goal in {}, only the plan {}",
                place.workspace.display(),
                plan.name
            ))
            .hint(format!(
                "use `{}`, or choose a task with --name",
                context.command(&format!("plan {verb}"))
            )),
            None => context.no_goal(&place),
        }
    })
}

fn mention_chain(goal: &Goal) {
    if goal.follows_up().is_some() {
        ui::print_aside("This Goal follows up another; --chain covers them all.");
    }
}

fn previous(context: &Context) -> Result<Current> {
    let Found { place, store } = context.find()?;
    let goal = store.as_ref().map(previous_goal).transpose()?.flatten();
    let current = store.zip(goal).map(|(store, goal)| Current { place, store, goal });
    current.ok_or_else(|| Error::refused("no Goal has been cleared or replaced here"))
}

#[derive(Debug, clap::Args)]
pub struct Diff {
    /// Show only these files, folders or globs
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// Show what this turn changed
    #[arg(long, value_name = "N")]
    turn: Option<u64>,
    /// Of a turn that was cut short and run again, show only this attempt
    #[arg(long, value_name = "N", requires = "turn")]
    attempt: Option<usize>,

    /// Show the last Goal that was cleared or replaced
    #[arg(long)]
    previous: bool,
    /// Cover the Goals that this one follows up too
    #[arg(long, conflicts_with = "turn")]
    chain: bool,
    #[command(flatten)]
    options: DiffOptions,
}

impl Diff {
    pub fn run(self, context: &Context) -> Result {
        let Current { place, store, goal } =
            if self.previous { previous(context)? } else { current(context, "diff")? };
        let part = match (self.turn, self.attempt) {
            (None, _) => Part::Whole,
            (Some(turn), None) => Part::Turn(turn),
            (Some(turn), Some(number)) => Part::Attempt(turn, number),
        };
        let earlier = if self.chain { chain::before(&store, &goal)? } else { Vec::new() };
        let diff = if earlier.is_empty() {
            diff::Diff::of(&store, &goal, part)?
        } else {
            chain::diff(&place, &store, &earlier, &goal)?
        };
        if !self.chain && self.turn.is_none() {
            mention_chain(&goal);
        }
        self.options.show(context, diff, &self.paths, &place.workspace)
    }
}

#[derive(Debug, clap::Args)]
pub struct Undo {
    /// Return to the end of this turn; 0 is the start
    #[arg(long, value_name = "N", conflicts_with = "previous")]
    to: Option<u64>,
    /// Of a turn that was cut short and run again, return to the end of this attempt
    #[arg(long, value_name = "N", requires = "to")]
    attempt: Option<usize>,

    #[command(flatten)]
    how: Redo,
}

impl Undo {
    pub fn run(self, context: &Context) -> Result {
        let to = match (self.to, self.attempt) {
            (None, _) => Move::Undo,
            (Some(turn), None) => Move::UndoTo(turn),
            (Some(turn), Some(number)) => Move::UndoToAttempt(turn, number),
        };
        self.how.go(context, to)
    }
}

#[derive(Debug, clap::Args)]
pub struct Redo {
    /// Act on all of the last Goal that was cleared or replaced
    #[arg(long)]
    previous: bool,

    /// Only say what would change
    #[arg(long)]
    dry_run: bool,
    #[command(flatten)]
    format: Format,
}

impl Redo {
    pub fn run(self, context: &Context) -> Result {
        self.go(context, Move::Redo)
    }

    fn go(self, context: &Context, to: Move) -> Result {
        let view = if self.previous {
            record::previous::restore(context, previous(context)?, to, self.dry_run)?
        } else {
            restore(context, context.controlled()?, to, self.dry_run)?
        };
        if self.format.json {
            ui::print_json(&view)?
        } else {
            self.tell(context, to, &view)?
        }
        if view.start_is_missing {
            warn(START_IS_MISSING);
        }
        if view.left_alone.iter().any(|file| file.reason == LeftOutReason::Damaged) {
            return Err(Error::failure("the record is damaged, so some files were left alone")
                .hint(
                    "other states may have them whole; `goal doctor` names all that are damaged",
                ));
        }
        Ok(())
    }

    fn tell(&self, context: &Context, to: Move, view: &UndoView) -> Result {
        let mark = |(line, file): (String, &ChangedFile)| {
            if view.users_files.contains(&file.path) {
                format!("{line}  (takes back your own edit)")
            } else {
                line
            }
        };
        let mut lines: Vec<String> =
            changes::list(&view.files).zip(&view.files).map(mark).collect();
        lines.extend(
            view.left_alone.iter().map(|it| format!("left alone: {}", changes::left_out(it))),
        );
        lines.push(match (self.dry_run, to) {
            (true, _) if let Some(moment) = view.moment() => format!(
                "Nothing was changed. Without --dry-run, the files go back to how they were {moment} ({}).",
                view.changes
            ),
            (true, _) => {
                format!("Nothing was changed. Without --dry-run: {} ({}).", view.what, view.changes)
            }
            (false, Move::Redo) => format!("Done: {} ({}).", view.what, view.changes),
            (false, _) => {
                format!(
                    "Done: {} ({}). `{}` takes this back.",
                    view.what,
                    view.changes,
                    context.command(if self.previous { "redo --previous" } else { "redo" })
                )
            }
        });
        if view.commits > 0 {
            lines.push(format!(
                "Git's history is left alone, with the commits made since the Goal began ({}).",
                view.commits
            ));
        }
        ui::print(lines.join("\n"))
    }
}

#[derive(Debug, clap::Args)]
pub struct Summary {
    /// Tell of the last Goal that was cleared or replaced
    #[arg(long)]
    previous: bool,
    /// Cover the Goals that this one follows up too
    #[arg(long)]
    chain: bool,

    #[command(flatten)]
    format: Format,
}

impl Summary {
    pub fn run(self, context: &Context) -> Result {
        let Current { place, store, goal } =
            if self.previous { previous(context)? } else { current(context, "summary")? };
        let summary = if self.chain {
            SummaryView::of_chain(context, &place, &store, &goal)?
        } else {
            mention_chain(&goal);
            SummaryView::of(context, &place, &store, &goal)?
        };
        if self.format.json { ui::print_json(&summary) } else { ui::print(summary.markdown()) }
    }
}
