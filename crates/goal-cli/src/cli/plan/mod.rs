//! `goal plan`: a list of tasks, each a Goal in a worktree of its own.

mod draft;
mod drive;
mod reading;
mod review;

use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::builder::RangedU64ValueParser;
use goal_core::Grant;
use goal_core::plan::Scope;
use goal_settings::{Key, Layer};

pub use self::drive::go_on;
use self::drive::{drive, show};
use super::detach::{self, Detach};
use super::exit::Exit;
use super::options::Flags;
use crate::error::{Error, Result};
use crate::ops::context::{Context, is_in_turn};
use crate::ops::plan::{self, Follower, Options, PlanPreview, Request};
use crate::process::Cancel;
use crate::ui::plan::PlanDisplay;
use crate::ui::plan::status::{as_typed, total_flag};
use crate::ui::{self, Format};

const MAX_JOBS: u64 = 256;

#[derive(Debug, clap::Subcommand)]
#[command(defer = true)]
pub enum Plan {
    /// Run a plan's tasks, and land each on the branch goal/NAME once it is verified there
    #[command(after_help = Exit::help())]
    Run(Run),
    /// Show how a file is read, its order and the commands that would run, changing nothing
    Check(Check),
    /// Show each task of a plan, and what the plan has spent
    Status(Status),
    /// Pause a running plan, as Ctrl-C does
    Pause(Which),
    /// Have the agent read the repository and write a plan with checks, from words or any file
    Draft(draft::Draft),
    /// Show all that a plan's branch changes
    Diff(reading::Diff),
    /// Print a plan's branch as a pull request, in Markdown
    Summary(reading::Summary),
    /// Have a landed task's agent change its work as your comments say, and land that
    Revise(review::Revise),
    /// Take tasks' work and checks off the branch, provided that the rest still passes
    Reject(review::Reject),
    /// Merge in the branch that a plan began from, provided that all checks pass
    Update(review::Update),
}

#[derive(Debug, clap::Args)]
pub struct Check {
    #[command(flatten)]
    plan: Arguments,
    #[command(flatten)]
    format: Format,
}

// What `run` and `check` both take.
#[derive(Debug, clap::Args)]
struct Arguments {
    /// The plan: Markdown with sections, steps or boxes, or the JSON of a tracker
    file: PathBuf,
    /// Run up to N tasks at once [default: 1]
    #[arg(short, long, value_name = "N", value_parser = RangedU64ValueParser::<usize>::new().range(1..=MAX_JOBS))]
    jobs: Option<usize>,
    /// US dollars that all tasks together may cost; -1 for no limit
    #[arg(long, value_name = "USD", allow_negative_numbers = true, value_parser = |text: &str| total(Key::MaxCostUsd, text))]
    total_cost: Option<Grant>,
    /// Tokens that all tasks together may use; -1 for no limit
    #[arg(long, value_name = "N", allow_negative_numbers = true, value_parser = |text: &str| total(Key::TokenBudget, text))]
    total_tokens: Option<Grant>,
    /// Minutes that the plan may run; -1 for no limit
    #[arg(long, value_name = "N", allow_negative_numbers = true, value_parser = |text: &str| total(Key::MaxActiveMinutes, text))]
    total_minutes: Option<Grant>,
    /// Begin anew: forget what this plan has landed, spent and been given
    #[arg(long)]
    replace: bool,
    #[command(flatten)]
    flags: Flags,
}

#[derive(Debug, clap::Args)]
pub struct Run {
    #[command(flatten)]
    plan: Arguments,
    #[command(flatten)]
    detach: Detach,
    /// Print only the plan's status at the end, as JSON
    #[arg(long)]
    json: bool,
}

#[derive(Debug, clap::Args)]
pub struct Which {
    /// The plan's name or file [default: the latest in this folder]
    plan: Option<PathBuf>,
}

#[derive(Debug, clap::Args)]
pub struct Status {
    #[command(flatten)]
    which: Which,
    /// Keep showing it until it no longer runs
    #[arg(short, long)]
    follow: bool,
    #[command(flatten)]
    format: Format,
}

/// A total is typed as the same ceiling of one Goal is.
fn total(key: Key, text: &str) -> Result<Grant, String> {
    let grant = Layer::from_words(key, &[text]).ok().and_then(|layer| layer.grants().pop());
    grant.ok_or_else(|| format!("it must be {}", key.accepts()))
}

impl Plan {
    pub fn run(self, context: &Context) -> Result<Exit> {
        match self {
            Self::Run(run) if run.detach.is_wanted() => return detach::launch(context, false),
            Self::Run(Run { plan, detach, json }) => {
                let request = plan.request(context)?;
                if request.reading.is_worth_telling() {
                    ui::print_aside(ui::plan::reading(&request));
                }
                refuse_spent_totals(&request)?;
                if request.tasks.is_empty()
                    && request.earlier.terms().is_none()
                    && !json
                    && !detach.is_done()
                {
                    return ui::print("No task is left to do.").map(|()| Exit::Success);
                }
                return drive(context, request, Scope::All, (Format { json }, detach));
            }
            Self::Check(Check { plan, format }) => {
                let request = plan.request(context)?;
                if format.json {
                    ui::print_json(&PlanPreview::of(&request))
                } else {
                    ui::print(ui::plan::preview(&request, !is_in_turn()))
                }
            }
            Self::Status(status) => status.run(context),
            Self::Draft(draft) => draft.run(context),
            Self::Diff(diff) => diff.run(context),
            Self::Summary(summary) => summary.run(context),
            Self::Revise(revise) => return revise.run(context),
            Self::Reject(reject) => return reject.run(context),
            Self::Update(update) => return update.run(context),
            Self::Pause(which) => {
                let place = plan::find(context, which.plan.as_deref())?;
                plan::pause(&place)?;
                show(context, &place, Format { json: false })
            }
        }?;
        Ok(Exit::Success)
    }
}

/// A new total must leave room. The same one is taken again, since after a crash the same command
/// still lands what was verified.
fn refuse_spent_totals(request: &Request) -> Result {
    let Request { terms, earlier, .. } = request;
    for (&budget, &total) in &terms.totals {
        let used = earlier.used(budget);
        if total <= used && earlier.total(budget) != Some(total) {
            let flag = total_flag(budget);
            let [total_text, used_text] = [total, used].map(|amount| budget.describe(amount));
            return Err(Error::usage(format!("a total of {total_text} is spent already, since it counts all runs and those have used {used_text}"))
                .hint(format!("for that much more, give {flag} {}", as_typed(budget, used.saturating_add(total)))));
        }
    }
    Ok(())
}

impl Arguments {
    fn request(self, context: &Context) -> Result<Request> {
        let options = Options {
            flags: self.flags.layer()?,
            jobs: self.jobs.and_then(NonZeroUsize::new),
            totals: [self.total_cost, self.total_tokens, self.total_minutes]
                .into_iter()
                .flatten()
                .collect(),
            replace: self.replace,
        };
        let workspace = context.here()?.workspace;
        // With -C it is looked for in that folder first.
        let file =
            Some(workspace.join(&self.file)).filter(|it| context.is_elsewhere() && it.exists());
        Request::read(context, &workspace, &file.unwrap_or(self.file), options)
    }
}

impl Status {
    fn run(self, context: &Context) -> Result {
        let place = plan::find(context, self.which.plan.as_deref())?;
        if self.follow {
            let (follower, is_over) = (Follower::caught_up(&place)?, || !plan::is_running(&place));
            PlanDisplay::new(context).follow(
                (&place, follower),
                self.format,
                &Cancel::new(),
                is_over,
            )?;
        }
        show(context, &place, self.format)
    }
}
