//! Pausing and resuming a plan, as `goal plan pause` and `goal plan run` do.

use std::path::Path;

use super::forms::Offers;
use super::plans::Plan;
use super::submission::{Action, Receipt};
use crate::error::{Error, Result};
use crate::home::Name;
use crate::ops::context::Context;
use crate::ops::plan::{self, Options, PlanStatus, Request, TaskState, TaskView};
use crate::serve::launch;

pub fn offers(context: &Context, plan: &Plan) -> Offers {
    if plan.view.status == PlanStatus::Running {
        return Offers::only(Action::Pause, "Pause");
    }
    match would_go_on(plan).then(|| rehearse(context, plan)) {
        Some(Ok(())) => Offers::only(Action::Resume, "Resume"),
        Some(Err(error)) => Offers::cannot_resume(&error),
        None => Offers::default(),
    }
}

pub fn carry_out(plan: &Plan, action: Action) -> Result<Receipt> {
    let done = match action {
        Action::Pause => plan::pause(&plan.place).map(|()| "Paused.")?,
        Action::Resume if would_go_on(plan) => {
            let run = ["plan", "run", &plan.view.file];
            launch::start(&plan.context()?, &plan.place.workspace, &run).map(|()| "Resumed.")?
        }
        Action::Resume => return Err(Error::refused("running the plan now would start no task")),
        _ => return Err(Error::usage("a plan can only be paused and resumed")),
    };
    Ok(Receipt::Done { text: done.to_owned(), warning: None, to: None })
}

/// Whether running it again, with nothing else changed, would start a task.
fn would_go_on(plan: &Plan) -> bool {
    let is_due = |task: &TaskView| match task.state {
        TaskState::Ready => true,
        TaskState::Stopped => !task.needs_user,
        _ => false,
    };
    plan.view.status == PlanStatus::Stopped
        && !plan.folder_is_gone()
        && plan.view.tasks.iter().any(is_due)
}

/// Fails as the runner would for want of its file or its agent.
fn rehearse(context: &Context, plan: &Plan) -> Result {
    let (workspace, file) = (&plan.place.workspace, Path::new(&plan.view.file));

    let request = Request::read(context, workspace, file, Options::default())?;
    let place = context.home.place(workspace, &Name::default());
    context.config(&place, None, request.settings).require_agent()
}
