//! The branch that a plan's tasks land on.

use goal_core::CommitId;
use goal_core::plan::{Command, Plan, Scope};

use super::request::Request;
use super::reverts::{self, Findings};
use crate::error::{Error, Result};
use crate::ops::context::Context;
use crate::ops::worktree::warn_of_what_stays_behind;
use crate::plan::{Book, Station};
use crate::workspace::worktree::{Repository, Tip};

/// Makes the branch ready for a run. `plan` is as its last run left it. `move_branch` takes the
/// commit that the branch must be at, if it exists, and the one that it is to go to.
pub fn prepare(
    context: &Context,
    request: &Request,
    (plan, scope): (&Plan, Scope),
    move_branch: impl Fn(Option<&CommitId>, &CommitId) -> Result,
) -> Result {
    let repository = request.place.repository();
    let branch = request.place.branch();
    let head = repository.head()?;
    repository.require_merging()?;
    let start_at_head = |from: Option<&CommitId>| {
        let has_setup = request.tasks.iter().any(|task| task.settings.setup().is_some());
        warn_of_what_stays_behind(context, &repository, has_setup)?;
        move_branch(from, &head)
    };

    let Some(tip) = repository.tip(&branch)? else {
        require_landed(&repository, &branch, &head, plan.last_commit())?;

        return start_at_head(None);
    };
    tip.require_free(&branch)?;
    require_landed(&repository, &branch, &tip.commit, plan.last_commit())?;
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
    if scope == Scope::All && !repository.descends(&tip.commit, &head)? {
        (context.warn)(format!(
            "tasks start from {branch}, which lacks your latest commits until `goal plan update` brings them in"
        ));
    }
    Ok(())
}

/// Where the branch is, once the plan knows what the user's own commits there have done to its tasks.
pub fn current_tip(
    repository: &Repository,
    (book, station): (&Book, Option<&dyn Station>),
    request: &Request,
) -> Result<Tip> {
    // The plan first: a task that lands between the two readings is then no loss to the branch.
    let last = book.read(|plan| plan.last_commit().cloned());
    if let Some(station) = station {
        station.fetch_branch()?;
    }
    let tip = tip(repository, &book.place.branch(), last.as_ref())?;
    if last.is_some_and(|last| last != tip.commit) {
        book.catch_up()?;
        heed_reverts(repository, book, request, &tip)?;
    }
    Ok(tip)
}

pub fn heed_reverts(repository: &Repository, book: &Book, request: &Request, tip: &Tip) -> Result {
    let plan = book.read(Plan::clone);
    let Findings { reverted, reinstated } = reverts::find(repository, &plan, tip);
    let shared =
        if reverted.is_empty() { Vec::new() } else { request.checks_that_stay(&plan, &reverted) };
    let reinstated = reinstated.into_iter().map(|task| Command::FindReinstated { task });
    book.send(reinstated.chain([Command::FindReverted { tasks: reverted, shared }]))
}

/// Where the branch is, provided that it still has the `last` commit that landed.
pub fn tip(repository: &Repository, branch: &str, last: Option<&CommitId>) -> Result<Tip> {
    let tip = repository.tip(branch)?;
    let tip = tip.ok_or_else(|| match last {
        Some(last) => off_branch(repository, branch, last),
        None => Error::failure(format!("the branch {branch} is gone")),
    })?;
    require_landed(repository, branch, &tip.commit, last).map(|()| tip)
}

/// The commits that `plan` has landed, and whose work neither its branch nor the user's own has.
pub fn lost_commits<'a>(
    repository: &Repository,
    branch: &str,
    plan: &'a Plan,
) -> Result<Vec<&'a CommitId>> {
    let Some(last) = plan.last_commit() else { return Ok(Vec::new()) };
    let tip = repository.tip(branch)?.map(|tip| tip.commit);
    if let Some(tip) = &tip
        && holds(repository, tip, last)?
    {
        return Ok(Vec::new());
    }
    let head = repository.head()?;
    if holds(repository, &head, last)? {
        return Ok(Vec::new());
    }
    let landed: Vec<&CommitId> = plan.tasks().iter().flat_map(|task| &task.commits).collect();
    repository.missing_from(&tip.unwrap_or(head), &landed)
}

/// Says that the branch has lost landed work, and how to get it back.
pub fn off_branch(repository: &Repository, branch: &str, last: &CommitId) -> Error {
    let cause = match repository.tip(branch) {
        Ok(None) => format!("{branch} is gone, and tasks had landed on it"),
        _ => format!("{branch} has been moved off tasks that had landed on it"),
    };
    let way_back = repository.how_to_move(branch, last.as_str());
    Error::refused(cause)
        .hint(format!("bring them back with `git {way_back}`, or begin anew with --replace"))
}

fn require_landed(
    repository: &Repository,
    branch: &str,
    tip: &CommitId,
    last: Option<&CommitId>,
) -> Result {
    match last {
        Some(last) if !holds(repository, tip, last)? => Err(off_branch(repository, branch, last)),
        _ => Ok(()),
    }
}

/// Whether `tip` has the work of `commit`, be it rebased or squashed.
fn holds(repository: &Repository, tip: &CommitId, commit: &CommitId) -> Result<bool> {
    Ok(tip == commit
        || repository.descends(tip, commit)?
        || repository.missing_from(tip, &[commit])?.is_empty()
        || repository.has_absorbed(tip, commit)?)
}
