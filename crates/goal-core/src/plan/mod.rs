//! The rules of a plan: tasks that each are a Goal, and that land one at a time on one branch.
//!
//! A host gives [`Plan::handle`] a [`Command`], stores the [`Event`]s that come back, and only then
//! acts on them. [`Plan::apply`] folds stored events back into the same plan.
//!
//! A task whose Goal is verified lands in two steps, so that a crash loses and repeats nothing:
//!
//! 1. It gets the one place to merge in, passes every check there, and is [`Stage::Approved`].
//! 2. The branch moves, and the task is [`Stage::Landed`].
//!
//! This module serves the `goal` command, and is no part of the stable interface.

mod decide;
mod event;
mod goals;
mod ids;
mod order;
mod state;

pub use self::decide::Command;
pub use self::event::{Check, Event, Limit, Merge, Outline, Protection, Stop, StopCause, Terms};
pub use self::goals::{Definition, awaits_user, moved_ceiling, restored_ceilings, resumption};
pub use self::ids::{PlanName, TaskId, TaskName};
pub use self::order::{Flaw, order};
pub use self::state::{Outcome, Plan, Stage, Task};
