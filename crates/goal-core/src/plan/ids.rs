//! The names of plans and of their tasks.

use std::fmt;

use crate::ids::text_id;

text_id! {
    /// Names a plan among those of one workspace.
    pub struct PlanName;
}

text_id! {
    /// Names a task within its plan.
    pub struct TaskName;
}

/// Names a task among those of all a workspace's plans. It prints as `PLAN/TASK`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct TaskId {
    /// Its plan.
    pub plan: PlanName,
    /// Its name there.
    pub task: TaskName,
}

impl fmt::Display for TaskId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.plan, self.task)
    }
}
