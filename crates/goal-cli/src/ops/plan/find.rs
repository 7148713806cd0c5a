//! Which plan a command is about.

use std::path::{Path, PathBuf};

use goal_core::Goal;

use crate::error::{Error, OrLog, Result};
use crate::home::{Home, Name, Place, PlanPlace};
use crate::ops::context::Context;
use crate::plan::log;

/// Kiro, OpenSpec and spec-kit give every feature a folder, with a file of this name in it.
const SHARED_NAME: &str = "tasks";

/// The plan that `goal`, the Goal of `place`, is a task of.
pub fn plan_of(home: &Home, place: &Place, goal: &Goal) -> Option<PlanPlace> {
    Some(home.plan(&place.workspace, &goal.plan()?.as_str().parse().ok()?))
}

/// The plan with this name or file, or else the latest, in the nearest folder that has one.
pub fn find(context: &Context, wanted: Option<&Path>) -> Result<PlanPlace> {
    let here = context.here()?.workspace;
    let here = context.home.owner_of_worktree(&here).map_or(here, |owner| owner.workspace);
    let is_wanted = |plan: &PlanPlace| {
        // A run that was killed at once leaves an empty log.
        plan.log.metadata().is_ok_and(|log| log.len() > 0)
            && wanted.is_none_or(|it| {
                it == Path::new(plan.name.as_str())
                    || place_of_file(&context.home, &plan.workspace, it).map_or_else(
                        |_| name_of(it).as_ref() == Some(&plan.name),
                        |place| place == *plan,
                    )
            })
    };
    for folder in here.ancestors() {
        let plans = context.home.plans_of(folder)?.into_iter().filter(is_wanted);
        let written = |plan: &PlanPlace| plan.log.metadata().and_then(|it| it.modified()).ok();
        if let Some(plan) = plans.max_by_key(|plan| (log::is_running(plan), written(plan))) {
            return Ok(plan);
        }
    }
    let which =
        wanted.map_or_else(|| "no plan".to_owned(), |it| format!("no plan {}", it.display()));
    Err(Error::refused(format!("{which} has run in {}", here.display()))
        .hint("start one with `goal plan run FILE`"))
}

pub fn name_of(file: &Path) -> Option<Name> {
    Some(Name::after(&file.file_stem()?.to_string_lossy())?.for_branch())
}

/// Where the plan of `file` is kept.
pub fn place_of_file(home: &Home, workspace: &Path, file: &Path) -> Result<PlanPlace> {
    let name = name_of(file).ok_or_else(|| {
        Error::usage(format!(
            "a plan is named after its file, and {} gives no name",
            file.display()
        ))
        .hint("rename it, as to plan.md")
    })?;
    let place = home.plan(workspace, &name);
    if name.as_str() != SHARED_NAME {
        return Ok(place);
    }
    let file = file.canonicalize().map_err(Error::io("find", file))?;
    let folder = file.parent().and_then(Path::file_name).unwrap_or_default().to_string_lossy();
    let Some(longer) = Name::after(&format!("{folder}-{name}")) else { return Ok(place) };
    let with_folder = home.plan(workspace, &longer.for_branch());
    let is_taken = other_file(&place, &file).is_some();
    Ok(if is_taken || with_folder.log.exists() { with_folder } else { place })
}

/// The file that the plan at `place` has run from, if that is still there and is not `file`.
pub(super) fn other_file(place: &PlanPlace, file: &Path) -> Option<PathBuf> {
    let plan = log::read(place).or_log("read a plan's log")?;
    Path::new(&plan.terms()?.file).canonicalize().ok().filter(|other| other != file)
}

pub fn never_begun(place: &PlanPlace) -> Error {
    Error::refused(format!("the plan {} has never begun", place.name))
        .hint("start it with `goal plan run FILE`")
}
