//! How something larger than one Goal, such as a plan, has a say in that Goal's run.

use goal_core::plan::Check;
use goal_core::{Command, Failure, Goal, Permit, Verdict};

use super::config::Config;
use crate::error::Result;

pub trait Overseer: Send + Sync {
    /// Whether `goal` is the one to drive. The engine leaves any other alone.
    fn covers(&self, goal: &Goal) -> bool;

    /// Commands to commit now. It is asked many times a second, and before work is concluded.
    fn orders(&self, goal: &Goal) -> Result<Vec<Command>>;

    /// A command that ends the turn under `permit` before its agent starts.
    fn before_turn(&self, goal: &Goal, permit: Permit) -> Result<Option<Command>>;

    /// The most that the next turn may cost, in millionths of a dollar.
    fn cost_limit(&self) -> Option<u64>;

    fn turn_failed(&self, agent: &str, failure: &Failure) -> Result;

    /// A verdict to give in place of one that would complete the Goal. It may take long.
    fn objection(&self, goal: &Goal, checker: &mut dyn Checker) -> Result<Option<Verdict>>;
}

/// Runs further checks as part of a verification.
pub trait Checker {
    fn config(&self) -> &Config;

    /// Those of the Goal itself.
    fn own_checks(&self) -> Vec<Check>;

    /// The rejection, if it fails.
    fn run(&mut self, check: &Check) -> Result<Option<Verdict>>;

    fn doing(&self, what: &str);

    fn is_cancelled(&self) -> bool;
}
