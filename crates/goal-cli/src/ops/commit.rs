//! Puts a Goal's verified work on its branch.

use goal_core::delivery::Candidate;
use goal_core::{Command, CommitId, text};
use goal_journal::Store;

use super::context::Context;
use super::record::summary::SummaryView;
use crate::engine::RecordKeeper;
use crate::error::{Error, OrLog, Result};
use crate::home::Place;
use crate::workspace::worktree::Worktree;

const SUBJECT_CHARS: usize = 72;

/// Makes `candidate` the next commit of the branch, which must be at its base or not exist. If a
/// killed run has done that already, it only tells the Goal.
pub fn commit_work(
    context: &Context,
    (place, store): (&Place, &mut Store),
    worktree: &Worktree,
    candidate: &Candidate,
    subject: &str,
) -> Result<CommitId> {
    let Worktree { repository, branch, root } = worktree;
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

            let config = context.config_of(place, &goal).or_log("read the Goal's options");
            let change = config.and_then(|it| {
                RecordKeeper::new(&place.journal).own_change(&it, goal.id(), candidate)
            });
            store.dispatch_all(change.map(|change| Command::record_change(goal.id(), change)))?;

            let commit = repository.commit(candidate, &message(context, place, store, subject))?;
            repository.move_branch(branch, tip.as_ref().map(|tip| &tip.commit), &commit)?;
            commit
        }
    };
    store.dispatch(Command::deliver(goal.id(), commit.clone()))?;
    Ok(commit)
}

/// The Goal's summary under `subject`, which takes the place of its title.
fn message(context: &Context, place: &Place, store: &Store, subject: &str) -> String {
    let body = store.state().goal().map(|goal| {
        // Work is committed even if its record cannot be read.
        match SummaryView::of(context, place, store, goal).or_log("summarise the Goal") {
            Some(summary) => summary.body(&place.name),
            None => goal.objective().to_owned(),
        }
    });
    format!(
        "{}\n\n{}\n",
        text::one_line(subject, SUBJECT_CHARS),
        text::plain(&body.unwrap_or_default())
    )
}
