//! A chain: a Goal together with those that it follows up.

use goal_core::Goal;
use goal_core::delivery::Candidate;
use goal_journal::Store;

use super::diff::Diff;
use super::goal_as_it_ended;
use crate::error::{Error, Result};
use crate::home::Place;
use crate::workspace::worktree::Repository;

/// The Goals that `last` follows up in the same folder or on the same branch, oldest first.
pub fn before(store: &Store, last: &Goal) -> Result<Vec<Goal>> {
    let mut earlier: Vec<Goal> = Vec::new();
    while let Some(id) = earlier.last().unwrap_or(last).follows_up()
        && earlier.iter().all(|known| known.id() != id)
        && let Some(goal) = goal_as_it_ended(store, id)?
        && goal.branch() == last.branch()
    {
        earlier.push(goal);
    }
    earlier.reverse();
    Ok(earlier)
}

/// All that `earlier` and `last` have changed together.
pub fn diff(place: &Place, store: &Store, earlier: &[Goal], last: &Goal) -> Result<Diff> {
    let first_verified = earlier.iter().find_map(|goal| goal.delivery().verified.as_ref());
    if let Some(((first, _), (candidate, _))) =
        first_verified.zip(last.delivery().verified.as_ref())
    {
        let whole = Candidate { base: first.base.clone(), tree: candidate.tree.clone() };
        return Diff::of_commits(&Repository::of(&place.workspace), &whole);
    }
    let mut recorded =
        earlier.iter().chain([last]).filter(|goal| goal.recorded().start().is_some());
    let first =
        recorded.next().ok_or_else(|| Error::refused("nothing is recorded for these Goals"))?;
    Diff::across(store, first, recorded.next_back().unwrap_or(first))
}
