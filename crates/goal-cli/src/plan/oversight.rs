//! Holds a task's engine to its plan: one budget, and one view of the provider.

use std::sync::Arc;

use goal_core::plan::{Command, Outline, Plan, TaskName, conflict_briefing};
use goal_core::{Check, Failure, Goal, GoalId, Permit};

use super::book::Book;
use super::station::Station;
use crate::engine::Overseer;
use crate::error::Result;
use crate::process::clock::now;

pub struct Oversight {
    pub book: Arc<Book>,
    pub task: TaskName,
    pub goal: GoalId,
    pub station: Option<Arc<dyn Station>>,
    /// What another task is for, in the words of the plan's file.
    pub purpose_of: Box<PurposeOf>,
}

type PurposeOf = dyn Fn(&TaskName) -> Option<String> + Send + Sync;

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

    fn catch_up(&self, goal: &Goal) -> Result {
        if !self.book.read(|plan| plan.terms().is_some_and(|terms| !terms.totals.is_empty())) {
            return Ok(());
        }
        self.book.send([spend(&self.task, goal)])?;
        self.book.catch_up()
    }

    fn before_turn(&self, goal: &Goal, permit: Permit) -> Option<goal_core::Command> {
        if let Some(Err(error)) = self.station.as_ref().map(|station| station.before_turn()) {
            return Some(goal_core::Command::fail_turn(permit, Failure::Agent(error.to_string())));
        }
        self.book.read(|plan| {
            let failure = plan.foreseen_failure(goal.agent().unwrap_or_default(), now());
            plan.stop_before_first_turn(goal)
                .or(failure.map(|it| goal_core::Command::fail_turn(permit, it)))
        })
    }

    fn briefing(&self, own_checks: &[Check], conflicts: &[String]) -> Vec<String> {
        let (checks, others) = self.book.read(|plan| {
            let last = plan.task(&self.task).and_then(|task| task.conflicts.last());
            let last = last.filter(|last| last.files.iter().any(|file| conflicts.contains(file)));
            let others =
                last.into_iter().flat_map(|last| &last.with).filter_map(|name| plan.task(name));
            let others: Vec<Outline> = others.map(|task| task.outline.clone()).collect();
            (plan.guards_once_landed(&self.task).briefing(own_checks), others)
        });
        let purposes: Vec<String> = others
            .iter()
            .map(|it| (self.purpose_of)(&it.name).unwrap_or_else(|| it.title.clone()))
            .collect();
        let others: Vec<_> =
            others.iter().map(|it| &it.name).zip(purposes.iter().map(String::as_str)).collect();
        conflict_briefing(&others).chain(checks).collect()
    }

    fn cost_limit(&self) -> Option<u64> {
        self.book.read(Plan::cost_share)
    }

    fn turn_failed(&self, agent: &str, failure: &Failure) -> Result {
        self.book.send([Command::Fail { agent: agent.to_owned(), failure: failure.clone() }])
    }
}
