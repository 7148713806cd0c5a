//! What `goal` keeps beside the records and no Goal needs any more.

use std::path::{Path, PathBuf};
use std::time::Duration;

use goal_core::plan::Outcome;
use goal_core::{Goal, Status};
use goal_journal::{Lease, Store};
use schemars::JsonSchema;
use serde::Serialize;

use crate::engine::folders::{aside_folders, restored_folder, scratch_folder};
use crate::error::{Error, Result};
use crate::home::disk::{is_older_than, size_of, within_each};
use crate::home::{Home, Place, PlanPlace};
use crate::ops::context::Context;
use crate::ops::worktree::tear_down;
use crate::plan::log;
use crate::workspace::remove;
use crate::workspace::worktree::{Repository, Worktree};

/// A file or folder that `goal prune` frees as a whole.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct Leftover {
    /// Where it is.
    pub path: String,
    /// What it is.
    pub kind: LeftoverKind,
    /// Its size.
    pub bytes: u64,
    /// What it holds may be nowhere else.
    pub only_copy: bool,
    #[serde(skip)]
    location: PathBuf,
}

/// What a leftover is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum LeftoverKind {
    Worktree,
    SetAside,
    Log,
    History,
}

impl LeftoverKind {
    pub const fn words(self) -> &'static str {
        match self {
            Self::Worktree => "the worktree of a Goal that was cleared or replaced",
            Self::SetAside => "files that were set aside",
            Self::Log => "what a detached run printed",
            Self::History => "the history and the record of a workspace's Goals",
        }
    }
}

impl Leftover {
    fn at(location: PathBuf, kind: LeftoverKind) -> Self {
        let path = location.display().to_string();
        let bytes = size_of(&location);
        Self { path, kind, bytes, only_copy: kind != LeftoverKind::Log, location }
    }

    /// Looks again, with the leases held, whether any Goal needs it.
    pub fn free(&self, context: &Context) -> Result {
        let home = &context.home;
        let in_use = || Error::refused("a Goal has come to need it");
        match self.kind {
            LeftoverKind::SetAside | LeftoverKind::Log => remove(&self.location),
            LeftoverKind::Worktree => {
                let place = home.owner_of_worktree(&self.location);
                let _held = lease(place.as_slice())?;
                if !is_abandoned(home, &self.location)? {
                    return Err(in_use());
                }
                let project =
                    place.as_ref().map(|place| place.workspace.clone()).unwrap_or_default();
                let root = self.location.clone();
                let repository = Repository::of(&project);
                let worktree = Worktree { root, branch: String::new(), repository, spare: None };
                place
                    .and_then(|place| tear_down(context, &place, &worktree))
                    .into_iter()
                    .for_each(context.warn);
                worktree.delete()
            }
            LeftoverKind::History => {
                let _held = lease(&places_in(home, &self.location)?)?;
                if !is_over(home, &self.location)? {
                    return Err(in_use());
                }
                remove(&self.location)
            }
        }
    }
}

/// All files that were set aside, for whatever reason.
pub fn set_aside(home: &Home) -> Result<Vec<PathBuf>> {
    let scratch = home.places()?.into_iter().map(|place| scratch_folder(&place.journal));
    let beside_journals = scratch.flat_map(|it| [aside_folders(&it), restored_folder(&it)]);
    let mut found = within_each(beside_journals.collect())?;
    found.extend(home.set_aside_from_worktrees()?);
    found.retain(|path| path.is_dir());
    Ok(found)
}

/// Those that nothing has written for `age`. One that cannot be looked into is passed over.
pub fn find(home: &Home, age: Duration, with_histories: bool) -> Result<Vec<Leftover>> {
    let is_due = |path: &PathBuf| is_older_than(path, age);
    let mut histories = if with_histories { home.workspace_folders()? } else { Vec::new() };
    histories.retain(|folder| matches!(is_over(home, folder), Ok(true)) && is_due(folder));
    let mut worktrees = home.worktree_roots()?;
    worktrees.retain(|root| matches!(is_abandoned(home, root), Ok(true)) && is_due(root));
    let mut aside = set_aside(home)?;
    aside.retain(|path| is_due(path) && !histories.iter().any(|folder| path.starts_with(folder)));
    // Nothing tells which run writes to which log, so all logs stay while anything runs.
    let mut logs = if is_anything_running(home)? { Vec::new() } else { home.detached_logs()? };
    logs.retain(is_due);

    // A worktree comes before the history that tells whose it is.
    let all = [
        (worktrees, LeftoverKind::Worktree),
        (aside, LeftoverKind::SetAside),
        (logs, LeftoverKind::Log),
        (histories, LeftoverKind::History),
    ];
    let each =
        |(paths, kind): (Vec<PathBuf>, _)| paths.into_iter().map(move |it| Leftover::at(it, kind));
    Ok(all.into_iter().flat_map(each).collect())
}

fn is_anything_running(home: &Home) -> Result<bool> {
    let is_driven = |place: &Place| !matches!(Lease::is_held(&place.journal), Ok(false));
    Ok(home.places()?.iter().any(is_driven) || home.plans()?.iter().any(log::is_running))
}

fn has_landed(plan: &PlanPlace) -> Result<bool> {
    Ok(!log::is_running(plan) && matches!(log::read(plan)?.outcome(), Outcome::Landed))
}

fn lease(places: &[Place]) -> Result<Vec<Store>> {
    let mut stores = Vec::new();
    for place in places {
        stores.extend(place.open()?);
    }
    stores.iter_mut().try_for_each(|store| store.take_lease().map(drop))?;
    Ok(stores)
}

fn is_abandoned(home: &Home, root: &Path) -> Result<bool> {
    let Some(place) = home.owner_of_worktree(root) else { return Ok(true) };
    // A plan that goes on puts a cleared task's work on a branch.
    for plan in home.plans_of(&place.workspace)? {
        if home.worktree(&place, &plan.branch()).root == root && !has_landed(&plan)? {
            return Ok(false);
        }
    }
    let store = place.open()?;
    let branch = store.as_ref().and_then(|store| store.state().goal()?.branch());
    Ok(branch.is_none_or(|branch| home.worktree(&place, branch).root != root))
}

fn places_in(home: &Home, folder: &Path) -> Result<Vec<Place>> {
    Ok(home.places()?.into_iter().filter(|place| place.journal.starts_with(folder)).collect())
}

/// Whether every Goal and plan in a workspace's `folder` has come to its end.
fn is_over(home: &Home, folder: &Path) -> Result<bool> {
    for plan in home.plans()?.iter().filter(|plan| plan.log.starts_with(folder)) {
        if !has_landed(plan)? {
            return Ok(false);
        }
    }
    let is_done = |goal: &Goal| goal.status() == Status::Complete && goal.undelivered().is_none();
    for place in places_in(home, folder)? {
        if place.open()?.is_some_and(|store| !store.state().goal().is_none_or(is_done)) {
            return Ok(false);
        }
    }
    Ok(true)
}
