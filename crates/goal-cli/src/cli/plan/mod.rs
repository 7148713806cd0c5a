//! `goal plan`: a list of tasks, each a Goal in a worktree of its own.

mod draft;
mod drive;
#[cfg(feature = "fleet")]
mod fleet;
mod preview;
mod queue;
mod reading;
mod review;
mod site;

use std::num::NonZeroUsize;
use std::path::PathBuf;

use clap::builder::RangedU64ValueParser;
use goal_core::Grant;
use goal_settings::{Key, Layer};

pub use self::drive::go_on;
pub use self::queue::{Queue, require_feature};
use self::site::Site;
pub use self::site::{give_up, say};
use super::detach::{self, Detach};
use super::exit::Exit;
use super::options::Flags;
use crate::error::Result;
use crate::ops::context::{Context, is_in_turn};
use crate::ops::plan::{Options, PlanPreview, Request};
use crate::ui::{self, Format};

pub const MAX_JOBS: u64 = 256;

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
    queue: Queue,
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
    #[command(flatten)]
    queue: Queue,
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
            Self::Run(Run { plan, queue, detach, json }) => {
                let site = Site::of(context, &queue)?;
                let (file, options) = plan.read(context)?;
                return site.run((&file, options), (Format { json }, detach));
            }
            Self::Check(Check { plan, format }) => {
                let (file, options) = plan.read(context)?;
                let request = Request::read(context, &context.here()?.workspace, &file, options)?;
                if format.json {
                    ui::print_json(&PlanPreview::of(&request))
                } else {
                    ui::print(ui::plan::preview(&request, !is_in_turn()))
                }
            }
            Self::Status(Status { which, follow, format }) => {
                Site::of(context, &which.queue)?.status(which.plan.as_deref(), (follow, format))
            }
            Self::Draft(draft) => draft.run(context),
            Self::Diff(diff) => diff.run(context),
            Self::Summary(summary) => summary.run(context),
            Self::Revise(revise) => return revise.run(context),
            Self::Reject(reject) => return reject.run(context),
            Self::Update(update) => return update.run(context),
            Self::Pause(which) => Site::of(context, &which.queue)?.pause(which.plan.as_deref()),
        }?;
        Ok(Exit::Success)
    }
}

impl Arguments {
    fn read(self, context: &Context) -> Result<(PathBuf, Options)> {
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
        // With -C, the plan's file is looked for in that folder first.
        let in_workspace = workspace.join(&self.file);
        let file =
            if context.is_elsewhere() && in_workspace.exists() { in_workspace } else { self.file };
        Ok((file, options))
    }
}
