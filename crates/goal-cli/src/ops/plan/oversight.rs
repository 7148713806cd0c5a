//! Holds a task's engine to its plan: one budget, one view of the provider, and one branch.

use std::sync::Arc;

use goal_core::plan::{Command, Plan};
use goal_core::{Failure, Goal, GoalId, Permit, Verdict};

use super::landing::Landing;
use super::shared::Shared;
use crate::engine::{Checker, Overseer};
use crate::error::Result;
use crate::home::Name;
use crate::process::clock::now;

pub struct Oversight {
    pub shared: Arc<Shared>,
    pub task: Name,
    pub goal: GoalId,
}

pub fn spend(task: &Name, goal: &Goal) -> Command {
    Command::Spend { task: task.to_string(), goal: goal.id(), usage: goal.usage() }
}

impl Overseer for Oversight {
    fn covers(&self, goal: &Goal) -> bool {
        goal.id() == self.goal
    }

    fn orders(&self, goal: &Goal) -> Result<Vec<goal_core::Command>> {
        self.shared.send([spend(&self.task, goal)])?;
        Ok(self.shared.read(|plan| plan.binding(goal)))
    }

    fn before_turn(&self, goal: &Goal, permit: Permit) -> Result<Option<goal_core::Command>> {
        // An edit may have overtaken a verdict whose merge was approved.
        self.shared.send([Command::SendBack { task: self.task.to_string() }])?;
        Ok(self.shared.read(|plan| {
            let failure = plan.foreseen_failure(goal.agent().unwrap_or_default(), now());
            plan.forestalling(goal).or(failure.map(|it| goal_core::Command::fail_turn(permit, it)))
        }))
    }

    fn cost_limit(&self) -> Option<u64> {
        self.shared.read(Plan::cost_share)
    }

    fn turn_failed(&self, agent: &str, failure: &Failure) -> Result {
        self.shared.send([Command::Fail { agent: agent.to_owned(), failure: failure.clone() }])
    }

    fn objection(&self, goal: &Goal, checker: &mut dyn Checker) -> Result<Option<Verdict>> {
        Landing::of(&self.shared, &self.task).propose(goal, checker)
    }
}
