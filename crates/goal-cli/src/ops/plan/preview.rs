//! What a plan would do, as JSON.

use schemars::JsonSchema;
use serde::Serialize;

use super::request::{Request, TaskSpec};
use crate::plan::file::{Remark, Shape};

/// What `goal plan check --json` prints.
#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct PlanPreview {
    /// The branch that its tasks land on.
    pub branch: String,
    /// How the file was read.
    pub shape: Shape,
    /// The tasks that are left to do, in the order in which one job would take them.
    pub tasks: Vec<TaskPreview>,
    /// The titles of the tasks that the file says are done, or that have landed.
    pub finished: Vec<String>,
    /// All else in the file that looks like work and is no task.
    pub passed_over: Vec<Remark>,
}

/// A task that has yet to be done.
#[derive(Serialize, JsonSchema)]
pub struct TaskPreview {
    /// Its name in the plan.
    pub name: String,
    /// What it is about, in one line.
    pub title: String,
    /// All that its agent is given: the text for all tasks, then its own.
    pub objective: String,
    /// The tasks that must land before it starts.
    pub after: Vec<String>,
    /// The commands that must pass, but for hidden ones. That of `until` is the last.
    pub checks: Vec<String>,
}

impl PlanPreview {
    pub fn of(request: &Request) -> Self {
        let in_order = request.order.iter().map(|position| &request.tasks[*position]);
        let (landed, left): (Vec<_>, Vec<_>) = in_order.partition(|task| request.has_landed(task));
        let landed = landed.iter().map(|task| task.outline.title.clone());
        Self {
            branch: request.place.branch(),
            shape: request.reading.shape,
            tasks: left.into_iter().map(|task| TaskPreview::of(request, task)).collect(),
            finished: request.reading.finished.iter().cloned().chain(landed).collect(),
            passed_over: request.reading.passed_over.clone(),
        }
    }
}

impl TaskPreview {
    fn of(request: &Request, task: &TaskSpec) -> Self {
        let is_left =
            |name: &&_| !request.earlier.task(name).is_some_and(|it| it.stage.has_landed());
        let checks = task.settings.checks().iter().map(String::as_str).chain(task.settings.until());
        Self {
            name: task.name.to_string(),
            title: task.outline.title.clone(),
            objective: request.objective(task),
            after: task.outline.after.iter().filter(is_left).map(ToString::to_string).collect(),
            checks: checks.map(str::to_owned).collect(),
        }
    }
}
