//! The rules of a plan: tasks that each are a Goal, and that land on one branch.
//!
//! A host gives [`Plan::handle`] a [`Command`], stores the [`Event`]s that come back, and only then
//! acts on them. [`Plan::apply`] folds stored events back into the same plan.
//!
//! A task whose Goal is verified lands in two steps, so that a crash loses and repeats nothing:
//!
//! 1. It passes a [`Trial`] in the queue, comes first there, and is [`Stage::Approved`].
//! 2. The branch moves, and the task is [`Stage::Landed`].
//!
//! This module serves the `goal` command, and is no part of the stable interface.

mod apply;
mod attempts;
mod briefing;
mod decide;
mod event;
mod goals;
mod guards;
mod ids;
mod landing;
mod order;
mod queue;
mod review;
mod state;
mod task;
mod texts;

pub use self::attempts::Approval;
pub use self::briefing::{chore_objective, conflict_briefing, revision_objective};
pub use self::decide::Command;
pub use self::event::{Chore, Event, Limit, Outline, Scope, Stop, StopCause, Terms, Wish};
pub use self::goals::{
    Definition, awaits_user, moved_ceiling, restored_ceilings, resumption, resumption_for_message,
};
pub use self::guards::Guards;
pub use self::ids::{PlanName, TaskId, TaskName};
pub use self::landing::{Check, Conflict, Merge, Protection, Submission, TrialResult};
pub use self::order::{Flaw, order};
pub use self::queue::Trial;
pub use self::review::Denial;
pub use self::state::{Outcome, Plan};
pub use self::task::{Revision, Stage, Task};
