//! The branch that a plan's tasks land on.

use goal_core::plan::Plan;

use crate::error::{Error, Result};
use crate::home::PlanPlace;
use crate::ops::context::Context;
use crate::ops::worktree::warn_of_uncommitted;
use crate::workspace::worktree::{Repository, Tip};

/// Makes the branch ready for a run. `plan` is as its last run left it, and `replace` says that
/// the user has asked to begin anew.
pub fn prepare(context: &Context, place: &PlanPlace, plan: &Plan, replace: bool) -> Result {
    let (repository, branch) = (context.home.repository(&place.workspace), place.branch());
    let head = repository.head()?;
    repository.require_merging()?;
    let Some(tip) = repository.tip(&branch)? else {
        if let Some(last) = plan.last_commit()
            && !repository.descends(&head, last)?
        {
            return Err(Error::refused(format!("{branch} is gone, and tasks had landed on it"))
                .hint(format!(
                    "bring it back with `git branch {branch} {last}`, or begin anew with --replace"
                )));
        }
        warn_of_uncommitted(context, &repository)?;
        return repository.move_branch(&branch, None, &head);
    };
    tip.require_free(&branch)?;
    if plan.terms().is_none() && repository.descends(&head, &tip.commit)? {
        warn_of_uncommitted(context, &repository)?;
        return repository.move_branch(&branch, Some(&tip.commit), &head);
    }
    if plan.terms().is_none() && !replace {
        return Err(Error::refused(format!(
            "{branch} holds commits that no plan of this folder made"
        ))
        .hint("rename the file or the branch, or add to that branch with --replace"));
    }
    if !repository.descends(&tip.commit, &head)? && !repository.descends(&head, &tip.commit)? {
        (context.warn)(format!("tasks start from {branch}, which lacks your latest commits"));
    }
    Ok(())
}

pub fn tip(repository: &Repository, branch: &str) -> Result<Tip> {
    repository.tip(branch)?.ok_or_else(|| Error::failure(format!("the branch {branch} is gone")))
}
