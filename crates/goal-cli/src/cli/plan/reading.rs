//! `goal plan diff` and `goal plan summary`.

use std::path::{Path, PathBuf};

use crate::cli::diff_options::DiffOptions;
use crate::error::{OrLog, Result};
use crate::home::PlanPlace;
use crate::ops::context::Context;
use crate::ops::plan::{self, Follower, PlanSummaryView, whole_diff};
use crate::ui::{self, Format};

#[derive(Debug, clap::Args)]
pub struct Diff {
    /// Show only these files, folders or globs. The first may name the plan [default: the latest in this folder]
    #[arg(value_name = "PATH")]
    paths: Vec<PathBuf>,
    #[command(flatten)]
    options: DiffOptions,
}

impl Diff {
    pub fn run(self, context: &Context) -> Result {
        let diff_of = |place: &PlanPlace| whole_diff(place, Follower::caught_up(place)?.plan());
        let first = self.paths.first();
        if let Some(place) =
            first.and_then(|it| plan::find(context, Some(it)).or_log("take a path for a plan"))
        {
            let diff = diff_of(&place)?;
            // A plan may well be named after the folder that it changes.
            if !diff.paths().any(|path| first.is_some_and(|it| Path::new(&path).starts_with(it))) {
                return self.options.show(context, diff, &self.paths[1..], &place.workspace);
            }
        }
        let place = plan::find(context, None)?;
        self.options.show(context, diff_of(&place)?, &self.paths, &place.workspace)
    }
}

#[derive(Debug, clap::Args)]
pub struct Summary {
    /// The plan's name or file [default: the latest in this folder]
    plan: Option<PathBuf>,
    #[command(flatten)]
    format: Format,
}

impl Summary {
    pub fn run(self, context: &Context) -> Result {
        let summary = PlanSummaryView::of(context, &plan::find(context, self.plan.as_deref())?)?;
        if self.format.json { ui::print_json(&summary) } else { ui::print(summary.markdown()) }
    }
}
