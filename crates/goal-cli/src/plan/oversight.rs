//! Holds a task's engine to its plan: one budget, and one view of the provider.

use std::sync::Arc;

use goal_core::plan::{Command, Plan, TaskName};
use goal_core::{Failure, Goal, GoalId, Permit};

use super::book::Book;
use crate::engine::Overseer;
use crate::error::Result;

use crate::process::clock::now;

pub struct Oversight {
    pub book: Arc<Book>,
    pub task: TaskName,
    pub goal: GoalId,
}

pub fn spend(task: &TaskName, goal: &Goal) -> Command {
    Command::Spend { task: task.clone(), goal: goal.id(), usage: goal.usage() }
}

impl Overseer for Oversight {
    fn covers(&self, goal: &Goal) -> bool {
        goal.id() == self.goal
    }

    fn orders(&self, goal: &Goal) -> Result<Vec<goal_core::Command>> {
        self.book.send([spend(&self.task, goal)])?;
        Ok(self.book.read(|plan| plan.binding(goal)))
    }

    fn before_turn(&self, goal: &Goal, permit: Permit) -> Option<goal_core::Command> {
        self.book.read(|plan| {
            let failure = plan.foreseen_failure(goal.agent().unwrap_or_default(), now());
            plan.stop_before_first_turn(goal)
                .or(failure.map(|it| goal_core::Command::fail_turn(permit, it)))
        })
    }

    fn cost_limit(&self) -> Option<u64> {
        self.book.read(Plan::cost_share)
    }

    fn turn_failed(&self, agent: &str, failure: &Failure) -> Result {
        self.book.send([Command::Fail { agent: agent.to_owned(), failure: failure.clone() }])
    }
}
