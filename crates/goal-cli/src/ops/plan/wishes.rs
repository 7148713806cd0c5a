//! Turns what a reviewer types into a wish that the plan can take, or says why it cannot.

use goal_core::limits::MAX_MESSAGE_BYTES;
use goal_core::plan::{Chore, Denial, Plan, TaskName, Wish};
use goal_core::{CommitId, text};

use super::branch;
use super::request::Request;
use crate::error::{Error, Result};
use crate::home::Name;
use crate::ops::context::Context;
use crate::workspace::worktree::Repository;

/// The rest of an objective's room is for the task and its diff.
const MAX_COMMENT_BYTES: usize = MAX_MESSAGE_BYTES / 4;

/// The task whose name is `typed`, or is the only one that begins so.
pub fn task_named(plan: &Plan, typed: &str) -> Result<TaskName> {
    let tasks = plan.tasks().iter().filter(|task| task.chore.is_none());
    let names: Vec<&TaskName> = tasks.map(|task| &task.outline.name).collect();
    let exact = names.iter().find(|name| name.as_str().eq_ignore_ascii_case(typed));
    let begun: Vec<_> =
        names.iter().filter(|name| name.as_str().starts_with(&format!("{typed}-"))).collect();
    match (exact, &begun[..]) {
        (Some(name), _) | (None, &[name]) => Ok((*name).clone()),
        _ => {
            let all: Vec<&str> = names.iter().map(|name| name.as_str()).collect();
            Err(Error::usage(format!("the plan has no task {}", text::one_line(typed, 80)))
                .hint(format!("choose among: {}", text::one_line(&all.join(", "), 600))))
        }
    }
}

/// As [`task_named`], but a rejection or an update may be meant too.
#[cfg(feature = "fleet")]
pub fn task_or_chore_named(plan: &Plan, typed: &str) -> Result<TaskName> {
    let mut names = plan.tasks().iter().map(|task| &task.outline.name);
    names.find(|name| name.as_str() == typed).cloned().map_or_else(|| task_named(plan, typed), Ok)
}

pub fn revision(context: &Context, request: &Request, typed: &str, comments: &str) -> Result<Wish> {
    let task = task_named(&request.earlier, typed)?;
    let project = context.home.place(&request.place.workspace, &Name::default());
    let comments = context.secrets(&project).masked(text::plain(comments).trim()).into_owned();
    if comments.is_empty() || comments.len() > MAX_COMMENT_BYTES {
        return Err(Error::usage(format!(
            "the comments must have from 1 to {MAX_COMMENT_BYTES} bytes"
        ))
        .hint("say in a few sentences what is to change"));
    }
    let spec = request.task(&task).ok_or_else(|| {
        Error::refused(format!("{task} cannot be read from {}", request.file.display()))
            .hint("put it back there; `goal plan check` says what is wrong")
    })?;
    if request.place.remote.is_none() {
        context.config(&project, None, spec.settings.clone()).require_agent()?;
    }
    Ok(Wish::Revise { task, comments })
}

pub fn rejection(request: &Request, typed: &[&str]) -> Result<Wish> {
    let plan = &request.earlier;
    let mut tasks = typed.iter().map(|it| task_named(plan, it)).collect::<Result<Vec<_>>>()?;
    tasks.sort();
    tasks.dedup();
    Ok(Wish::Chore(Chore::Reject { shared: request.checks_that_stay(plan, &tasks), tasks }))
}

/// The branch that `plan` began from, with its commit. Failing that, it is what the user has checked out.
pub fn origin(repository: &Repository, plan: &Plan) -> Result<(String, CommitId)> {
    if let Some(name) = plan.terms().and_then(|terms| terms.origin.clone())
        && let Some(tip) = repository.tip(&name)?
    {
        return Ok((name, tip.commit));
    }
    let head = repository.head()?;
    Ok((repository.current_branch()?.unwrap_or_else(|| head.to_string()), head))
}

/// The inner error is the name of the branch, which the plan's has already.
pub fn update(request: &Request) -> Result<Result<Wish, String>> {
    let repository = request.place.repository();
    let tip = branch::tip(&repository, &request.place.branch(), request.earlier.last_commit())?;
    let (branch, commit) = origin(&repository, &request.earlier)?;
    if repository.descends(&tip.commit, &commit)? {
        return Ok(Err(branch));
    }
    Ok(Ok(Wish::Chore(Chore::Update { branch, commit })))
}

/// The task that is to carry out `wish`. `more_budget` is the command that raises a spent total.
pub fn task_for(
    context: &Context,
    plan: &Plan,
    wish: &Wish,
    more_budget: impl FnOnce() -> String,
) -> Result<TaskName> {
    plan.task_for(wish).map_err(|denial| match denial {
        Denial::Unknown(task) => Error::usage(format!("the plan has no task {task}")),
        Denial::NotLanded(task) => {
            let say = context.named(Name::after(task.as_str())).command("say \"COMMENTS\"");
            Error::refused(format!("{task} has not landed"))
                .hint(format!("steer it with `{say}`, or change it in the plan's file"))
        }
        Denial::Rejected(task) => Error::refused(format!("{task} is rejected already")),
        Denial::Busy(task) => Error::refused(format!("{task} is being revised or rejected")).hint(
            format!("`{}` shows how far that is", context.named(None).command("plan status")),
        ),
        Denial::Spent(budget) => Error::refused(format!("the plan's total of {budget} is spent"))
            .hint(format!("raise it with `{}`", more_budget())),
    })
}
