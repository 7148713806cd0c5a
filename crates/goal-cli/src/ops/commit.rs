//! Puts the verified work of a Goal in a worktree on its branch.

use goal_core::delivery::Candidate;
use goal_core::{Command, CommitId, Goal};
use goal_journal::Store;

use super::context::Context;
use super::record::note;
use super::subject::first_paragraph;
use crate::engine::RecordKeeper;
use crate::error::{Error, OrLog, Result};
use crate::home::Place;
use crate::workspace::worktree::Worktree;

/// Makes `candidate` the next commit of the branch, which must be at its base or not exist. If a
/// killed run has done that already, it only tells the Goal.
pub fn commit_work(
    context: &Context,
    (place, store): (&Place, &mut Store),
    worktree: &Worktree,
    candidate: &Candidate,
) -> Result<CommitId> {
    let Worktree { repository, branch, root, .. } = worktree;
    let goal =
        store.state().goal().cloned().ok_or_else(|| Error::refused("the Goal was cleared"))?;
    let tip = repository.tip(branch)?;
    let commit = match &tip {
        Some(tip) if tip.commit != candidate.base => {
            repository.find_commit(branch, candidate)?.ok_or_else(|| {
                Error::refused(format!("{branch} has moved since the work was checked on it"))
            })?
        }
        _ => {
            // Release 0.1 had the branch checked out in the worktree itself.
            let elsewhere = tip.iter().filter(|tip| tip.checked_out_in.as_ref() != Some(root));
            elsewhere.into_iter().try_for_each(|tip| tip.require_free(branch))?;
            record_change(context, (place, store), &goal, candidate)?;
            let message = message(store, &goal, &first_paragraph(goal.objective()));
            let commit = repository.commit_merging(candidate, goal.merged_in(), &message)?;
            repository.move_branch(branch, tip.as_ref().map(|tip| &tip.commit), &commit)?;
            commit
        }
    };
    store.dispatch(Command::deliver(goal.id(), commit.clone()))?;
    Ok(commit)
}

/// Makes the change of `candidate` the Goal's diff, unless it is that already.
pub fn record_change(
    context: &Context,
    (place, store): (&Place, &mut Store),
    goal: &Goal,
    candidate: &Candidate,
) -> Result {
    let delivery = goal.delivery();
    if delivery.change.is_some()
        && delivery.verified.as_ref().is_some_and(|(it, _)| it == candidate)
    {
        return Ok(());
    }
    let config = context.config_of(place, goal).or_log("read the Goal's options");
    let change = config
        .and_then(|it| RecordKeeper::new(&place.journal).own_change(&it, goal.id(), candidate));
    store.dispatch_all(change.map(|change| Command::record_change(goal.id(), change)))?;
    Ok(())
}

/// The message for a complete Goal's commit. `title` is its subject unless the agent wrote one.
pub fn message(store: &Store, goal: &Goal, title: &str) -> String {
    note::of(store, goal).message(title, &goal.evidence_line())
}
