//! How something larger than one Goal, such as a plan, has a say in that Goal's run.

use goal_core::{Check, Command, Failure, Goal, Permit};

use crate::error::Result;

pub trait Overseer: Send + Sync {
    /// Whether `goal` is the one to drive. The engine leaves any other alone.
    fn covers(&self, goal: &Goal) -> bool;

    /// Commands to commit now. It is asked many times a second, and before work is concluded.
    fn orders(&self, goal: &Goal) -> Result<Vec<Command>>;

    /// Work is about to be concluded, so the next orders must rest on all that is known anywhere.
    fn catch_up(&self, goal: &Goal) -> Result;

    /// A command that ends the turn under `permit` before its agent starts.
    fn before_turn(&self, goal: &Goal, permit: Permit) -> Option<Command>;

    /// Paragraphs for the next prompt. `conflicts` are the files that are in conflict now.
    fn briefing(&self, own_checks: &[Check], conflicts: &[String]) -> Vec<String>;

    /// The most that the next turn may cost, in millionths of a dollar.
    fn cost_limit(&self) -> Option<u64>;

    fn turn_failed(&self, agent: &str, failure: &Failure) -> Result;
}
