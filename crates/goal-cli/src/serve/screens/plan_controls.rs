//! The controls of a plan, each of which does what a `goal plan` command does.

use std::io::Write;
use std::path::Path;

use goal_core::Budget;
use goal_core::plan::{Chore, Wish};
use tempfile::NamedTempFile;

use super::forms::{CEILINGS, Field, Form, Offers, TEXT};
use super::parts::sentence;
use super::plans::Plan;
use super::submission::{Action, Receipt, Submission};
use crate::error::{Error, Result};
use crate::home::Name;
use crate::ops::context::Context;
use crate::ops::plan::{self, Options, PlanStatus, Request, TaskState, TaskView, wishes};
use crate::serve::launch;
use crate::ui::meters;
use crate::ui::plan::status::{as_typed, total_flag, totals};

/// The name of the field that chooses a task.
const TASK: &str = "task";

pub fn offers(context: &Context, plan: &Plan) -> Offers {
    let is_running = plan.view.status == PlanStatus::Running;
    let rehearsal = would_go_on(plan).then(|| rehearse(context, plan));
    let mut offers = match &rehearsal {
        Some(Err(error)) => Offers::cannot_resume(error),
        _ => Offers::default(),
    };
    if is_running {
        offers.add(Action::Pause, "Pause", None);
    } else if matches!(rehearsal, Some(Ok(()))) {
        offers.add(Action::Resume, "Resume", None);
    }
    if plan.folder_is_gone() {
        return offers.withdrawn_as("This plan’s folder is gone.");
    }
    let form = |advice, fields, submit| {
        Some(Form::new((&plan.title(), &plan.view.workspace), advice, fields, submit))
    };
    if !is_running {
        let advice =
            "A total counts all that the plan has used so far. Empty a field to remove it.";
        offers.add(Action::Budget, "Totals", form(advice, total_fields(plan), "Save and resume"));
    }
    let tasks = |is_wanted: fn(&TaskView) -> bool| -> Vec<String> {
        plan.view
            .tasks
            .iter()
            .filter(|task| is_wanted(task))
            .map(|task| task.name.clone())
            .collect()
    };
    let landed = tasks(|task| task.state == TaskState::Landed);
    let reviewed = tasks(|task| matches!(task.state, TaskState::Landed | TaskState::Rejected));
    if !reviewed.is_empty() {
        let advice = "The task’s agent gets your comments with its objective and its diff. \
                      The result is checked and lands.";
        let fields = vec![Field::choice(TASK, "Task", reviewed), Field::long("Comments", "")];
        offers.add(Action::Revise, "Revise", form(advice, fields, "Revise"));
    }
    if !landed.is_empty() {
        let advice = "A new commit takes its work and its checks off the branch, \
                      provided that the rest still passes. Tasks that come after it wait.";
        offers.add(
            Action::Reject,
            "Reject",
            form(advice, vec![Field::choice(TASK, "Task", landed)], "Reject the task"),
        );
        let advice = "This merges in the branch that the plan began from. \
                      Conflicts go to an agent, and all checks must pass.";
        offers.add(Action::Update, "Update", form(advice, Vec::new(), "Update the branch"));
    }
    offers.withdrawn_as("This plan has changed.")
}

fn total_fields(plan: &Plan) -> Vec<Field> {
    let field = |(budget, used, total): (Budget, Option<u64>, Option<u64>)| {
        let label = CEILINGS.iter().find(|it| it.budget == budget)?.label;
        let value = total.map(|total| as_typed(budget, total)).unwrap_or_default();
        let note = used.map(|used| format!("{} used", meters::quantity(budget, used)));
        Some(Field::short(budget.as_str(), label, value, note.unwrap_or_default()))
    };
    totals(&plan.view).into_iter().filter_map(field).collect()
}

pub fn carry_out(plan: &Plan, submission: &Submission) -> Result<Receipt, Receipt> {
    let context = plan.context()?;
    let start = |words: &[&str]| {
        launch::start(&context, &plan.place.workspace, &[&["plan"], words].concat())
    };
    let mut warning = None;
    let done = match submission.action {
        Action::Pause => plan::pause(&plan.place).map(|()| "Paused.".to_owned())?,
        Action::Resume if would_go_on(plan) => {
            start(&["run", &plan.view.file]).map(|()| "Resumed.".to_owned())?
        }
        Action::Resume => {
            return Err(Error::refused("running the plan now would start no task").into());
        }
        Action::Budget => {
            let flags = total_flags(plan, submission)?;
            let run = ["run", &plan.view.file].into_iter().chain(flags.iter().map(String::as_str));
            start(&run.collect::<Vec<_>>()).map(|()| "Saved and resumed.".to_owned())?
        }
        Action::Revise => {
            let task = typed(submission, TASK, "Choose a task.")?;
            let comments = typed(submission, TEXT, "Say what is to change.")?;
            // In a file, since any user can read a program's arguments.
            let mut file = NamedTempFile::new_in(&context.home.state)?;
            file.write_all(comments.as_bytes())?;
            start(&[
                "revise",
                &format!("{}/{task}", plan.view.name),
                "--file",
                &file.path().to_string_lossy(),
            ])?;
            format!("{task} is being revised.")
        }
        Action::Reject => {
            let task = typed(submission, TASK, "Choose a task.")?;
            let request = Request::for_review(&context, &plan.place)?;
            if let Wish::Chore(Chore::Reject { tasks, .. }) = wishes::rejection(&request, &[task])?
            {
                warning = crate::ui::plan::dependents(&request.earlier, &tasks);
            }
            start(&["reject", &format!("{}/{task}", plan.view.name)])?;
            format!("{task} is being taken off the branch.")
        }
        Action::Update => match wishes::update(&Request::for_review(&context, &plan.place)?)? {
            Ok(_) => start(&["update", &plan.view.name])
                .map(|()| "The branch is being updated.".to_owned())?,
            Err(origin) => format!("{} has all of {origin}.", plan.view.branch),
        },
        _ => return Err(Error::usage("that is for a Goal").into()),
    };
    Ok(Receipt::Done { text: done, warning, to: None })
}

fn typed<'a>(
    submission: &'a Submission,
    field: &'static str,
    if_empty: &str,
) -> Result<&'a str, Receipt> {
    let text =
        submission.fields.get(field).map(|typed| typed.text.trim()).filter(|text| !text.is_empty());
    text.ok_or_else(|| Receipt::Refused { text: if_empty.to_owned(), field: Some(field) })
}

/// The flags for the totals that were typed. Each total must leave room.
fn total_flags(plan: &Plan, submission: &Submission) -> Result<Vec<String>, Receipt> {
    let mut flags = Vec::new();
    for (budget, used, total) in totals(&plan.view) {
        let refuse =
            |why: String| Receipt::Refused { text: sentence(why), field: Some(budget.as_str()) };
        let typed = submission
            .fields
            .get(budget.as_str())
            .zip(CEILINGS.iter().find(|it| it.budget == budget));
        if let Some((typed, _)) = typed {
            let now = total.map(|total| as_typed(budget, total)).unwrap_or_default();
            typed.require_unchanged(budget.as_str(), &format!("The total of {budget}"), &now)?;
        }
        let new = typed.map(|(typed, ceiling)| ceiling.read(&typed.text)).transpose();
        let new = new
            .map_err(|error| refuse(error.to_string()))?
            .map(|grant| grant.amount().map(u64::from));
        if let Some((total, used)) =
            new.unwrap_or(total).zip(used).filter(|(total, used)| total <= used)
        {
            let [total, used] = [total, used].map(|it| meters::quantity(budget, it));
            return Err(refuse(format!(
                "a total of {total} is spent already, with {used} used. To go on, type more than that"
            )));
        }
        let value =
            |amount: Option<u64>| amount.map_or_else(|| "-1".to_owned(), |it| as_typed(budget, it));
        flags.extend(new.map(|amount| format!("{}={}", total_flag(budget), value(amount))));
    }
    Ok(flags)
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
    let workspace = &plan.place.workspace;
    let file = Path::new(&plan.view.file);

    let request = Request::read(context, workspace, file, Options::default())?;
    let place = context.home.place(workspace, &Name::default());
    context.config(&place, None, request.settings).require_agent()
}
