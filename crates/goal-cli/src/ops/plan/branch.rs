//! The branch that a plan's tasks land on.

use goal_core::plan::Plan;

use super::request::Request;
use crate::error::{Error, Result};
use crate::ops::context::Context;
use crate::ops::worktree::look_over;
use crate::workspace::worktree::{Repository, Tip};

/// Makes the branch ready for a run. `plan` is as its last run left it.
pub fn prepare(context: &Context, request: &Request, plan: &Plan) -> Result {
    let (repository, branch) =
        (context.home.repository(&request.place.workspace), request.place.branch());
    let head = repository.head()?;
    repository.require_merging()?;
    let start_at_head = |from: Option<&str>| {
        look_over(
            context,
            &repository,
            request.tasks.iter().any(|it| it.settings.setup().is_some()),
        )?;
        repository.move_branch(&branch, from, &head)
    };
    let Some(tip) = repository.tip(&branch)? else {
        if let Some(last) = plan.last_commit()
            && !repository.descends(&head, last)?
        {
            return Err(Error::refused(format!("{branch} is gone, and tasks had landed on it"))
                .hint(format!(
                    "bring it back with `git branch {branch} {last}`, or begin anew with --replace"
                )));
        }
        return start_at_head(None);
    };
    tip.require_free(&branch)?;
    // Until a task lands, a commit that mends what stopped the plan counts.
    let is_empty = plan.last_commit().is_none() && plan.approved().is_none();
    if is_empty && repository.descends(&head, &tip.commit)? {
        return start_at_head(Some(&tip.commit));
    }
    if plan.terms().is_none() && !request.replace {
        return Err(Error::refused(format!(
            "{branch} holds commits that no plan of this folder made"
        ))
        .hint("rename the file or the branch, or add to that branch with --replace"));
    }
    if !repository.descends(&tip.commit, &head)? {
        (context.warn)(format!(
            "tasks start from {branch}, which lacks your latest commits until you merge them into it"
        ));
    }
    Ok(())
}

pub fn tip(repository: &Repository, branch: &str) -> Result<Tip> {
    repository.tip(branch)?.ok_or_else(|| Error::failure(format!("the branch {branch} is gone")))
}
