//! How much room `goal` takes, and freeing what belongs to Goals that are over.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use goal_core::{Goal, GoalId, Status};
use goal_journal::Store;
use schemars::JsonSchema;
use serde::Serialize;

use super::leftovers::{self, Leftover};
use crate::error::Result;
use crate::home::disk::size_of;
use crate::home::{Home, Place};
use crate::ops::context::Context;
use crate::workspace::record::Archive;

/// What `goal prune` freed, or would free.
#[derive(Clone, Debug, Default, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct PruneView {
    /// Nothing was in fact freed.
    pub dry_run: bool,
    /// Each workspace that had something to free.
    pub workspaces: Vec<PrunedWorkspace>,
    /// All else that was freed.
    pub leftovers: Vec<Leftover>,
    /// Why something was passed over.
    pub problems: Vec<String>,
}

/// What was freed of one workspace's record.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct PrunedWorkspace {
    /// Its path.
    pub workspace: String,
    /// How many Goals lost their states.
    pub goals: usize,
    /// The size of what only they needed.
    pub bytes: u64,
}

/// The bytes that `goal` keeps on disk, for all workspaces.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct DiskView {
    /// With journals, logs and caches.
    pub total_bytes: u64,
    /// Of those, the records.
    pub record_bytes: u64,
    /// The worktrees.
    pub worktree_bytes: u64,
    /// The files that were set aside.
    pub set_aside_bytes: u64,
}

impl DiskView {
    pub fn of(home: &Home) -> Result<Self> {
        let sum = |paths: Vec<PathBuf>| paths.iter().map(|path| size_of(path)).sum();
        Ok(Self {
            total_bytes: home.size(),
            record_bytes: archives(home)?.keys().map(|folder| Archive::size(folder)).sum(),
            worktree_bytes: sum(home.worktree_roots()?),
            set_aside_bytes: sum(leftovers::set_aside(home)?),
        })
    }
}

/// A pruning that has freed nothing yet.
pub struct Pruning<'a> {
    home: &'a Home,
    age: Duration,
    pub leftovers: Vec<Leftover>,
}

impl<'a> Pruning<'a> {
    /// Of what is over, and has not been written for `age`.
    pub fn find(home: &'a Home, age: Duration, with_histories: bool) -> Result<Self> {
        Ok(Self { home, age, leftovers: leftovers::find(home, age, with_histories)? })
    }

    pub fn carry_out(self, context: &Context, dry_run: bool) -> Result<PruneView> {
        let Self { home, age, leftovers } = self;
        let mut view = PruneView { dry_run, ..PruneView::default() };
        for leftover in leftovers {
            match if dry_run { Ok(()) } else { leftover.free(context) } {
                Ok(()) => view.leftovers.push(leftover),
                Err(error) => {
                    view.problems.push(format!("{} is left as it is: {error}", leftover.path))
                }
            }
        }
        for (folder, place) in archives(home)? {
            if view.leftovers.iter().any(|freed| folder.starts_with(&freed.path)) {
                continue;
            }
            let workspace = place.workspace.display().to_string();
            let prune =
                |archive: Archive| archive.prune(age, || current_goals(home, &place), dry_run);
            match Archive::open_existing(&folder).and_then(|archive| archive.map(prune).transpose())
            {
                Ok(Some(freed)) if freed.goals() > 0 => {
                    let goals = freed.goals();
                    let bytes = freed.bytes;
                    view.workspaces.push(PrunedWorkspace { workspace, goals, bytes });
                }
                Ok(_) => {}
                Err(error) => view.problems.push(format!("{workspace} is left as it is: {error}")),
            }
        }
        Ok(view)
    }
}

/// The folder of each workspace's record, with one of its places.
fn archives(home: &Home) -> Result<BTreeMap<PathBuf, Place>> {
    Ok(home.places()?.into_iter().map(|place| (Archive::folder(&place.journal), place)).collect())
}

/// The Goals of `place`'s workspace that a command can still reach. A complete one counts too, as
/// long as there is a folder to undo it in.
fn current_goals(home: &Home, place: &Place) -> Result<Vec<GoalId>> {
    // A path that is not UTF-8 is not kept exactly, so nothing is known of its folder.
    let is_gone = home.place(&place.workspace, &place.name) == *place
        && matches!(place.workspace.try_exists(), Ok(false));
    let is_current = |goal: &&Goal| goal.status() != Status::Complete || !is_gone;
    let mut goals = Vec::new();
    for place in place.siblings()? {
        let store = Store::open_existing(&place.journal)?;
        goals.extend(store.and_then(|it| it.state().goal().filter(is_current).map(Goal::id)));
    }
    Ok(goals)
}
