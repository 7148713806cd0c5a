//! How much room the records take, and freeing those of Goals that are over.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use goal_core::{Goal, GoalId, Status};
use goal_journal::Store;
use schemars::JsonSchema;
use serde::Serialize;

use crate::error::Result;
use crate::home::{Home, Place};
use crate::workspace::record::Archive;

/// What `goal prune` freed, or would free.
#[derive(Clone, Debug, Default, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct PruneView {
    /// Nothing was in fact freed.
    pub dry_run: bool,
    /// Each workspace that had something to free.
    pub workspaces: Vec<PrunedWorkspace>,
    /// Why a workspace was passed over.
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

/// The bytes that the records of all workspaces take.
pub fn total_size(home: &Home) -> Result<u64> {
    Ok(archives(home)?.keys().map(|folder| Archive::size(folder)).sum())
}

/// Frees the states of every Goal that is over and has recorded nothing for `age`.
pub fn prune(home: &Home, age: Duration, dry_run: bool) -> Result<PruneView> {
    let mut view = PruneView { dry_run, ..PruneView::default() };
    for (folder, place) in archives(home)? {
        let workspace = place.workspace.display().to_string();
        let prune = |archive: Archive| archive.prune(age, || current_goals(home, &place), dry_run);
        match Archive::open_existing(&folder).and_then(|archive| archive.map(prune).transpose()) {
            Ok(Some(freed)) if freed.goals() > 0 => {
                view.workspaces.push(PrunedWorkspace {
                    workspace,
                    goals: freed.goals(),
                    bytes: freed.bytes,
                });
            }
            Ok(_) => {}
            Err(error) => view.problems.push(format!("{workspace} is left as it is: {error}")),
        }
    }
    Ok(view)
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
