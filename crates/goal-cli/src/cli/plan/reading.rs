//! `goal plan diff` and `goal plan summary`.

use std::path::{Path, PathBuf};

use super::queue::Queue;
use super::site::Site;
use crate::cli::diff_options::DiffOptions;
use crate::error::{OrLog, Result};
use crate::ops::context::Context;
use crate::ops::plan::{Follower, PlanSummaryView, whole_diff};
use crate::ui::{self, Format};

#[derive(Debug, clap::Args)]
pub struct Diff {
    /// Show only these files, folders or globs. The first may name the plan [default: the latest in this folder]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    #[command(flatten)]
    options: DiffOptions,
    #[command(flatten)]
    queue: Queue,
}

impl Diff {
    pub fn run(self, context: &Context) -> Result {
        let site = Site::of(context, &self.queue)?;
        let diff_of = |plan| {
            site.read(plan, |_, place| {
                Ok((
                    whole_diff(place, Follower::caught_up(place)?.plan())?,
                    place.workspace.clone(),
                ))
            })
        };
        if let Some(first) = self.paths.first()
    && let Some((diff, workspace)) = diff_of(Some(first)).or_log("take a path for a plan")
    // A plan may well be named after the folder that it changes.
    && !diff.paths().any(|path| Path::new(&path).starts_with(first))
        {
            return self.options.show(context, diff, &self.paths[1..], &workspace);
        }
        let (diff, workspace) = diff_of(None)?;
        self.options.show(context, diff, &self.paths, &workspace)
    }
}

#[derive(Debug, clap::Args)]
pub struct Summary {
    /// The plan's name or file [default: the latest in this folder]
    plan: Option<PathBuf>,
    #[command(flatten)]
    queue: Queue,
    #[command(flatten)]
    format: Format,
}

impl Summary {
    pub fn run(self, context: &Context) -> Result {
        let summary =
            Site::of(context, &self.queue)?.read(self.plan.as_deref(), PlanSummaryView::of)?;
        if self.format.json { ui::print_json(&summary) } else { ui::print(summary.markdown()) }
    }
}
