//! What a plan does to the Goals of its tasks: it holds them to its totals, and takes them up again.

use std::num::NonZeroU64;

use serde::{Deserialize, Serialize};

use super::ids::TaskName;
use super::state::Plan;
use crate::facts::Fact;
use crate::{Budget, Command, Goal, Grant, LimitKind, PauseKind, StopKind, WaitKind};

/// What a plan last said of a task. Only a change to this overrides the user's own controls.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Definition {
    /// A digest of its objective.
    pub objective_digest: String,
    /// The tasks that it comes after.
    pub after: Vec<TaskName>,
    /// Its options, in the form in which the settings remember them.
    pub options: String,
}

fn spent(goal: &Goal) -> impl Iterator<Item = Budget> {
    Budget::ALL.iter().copied().filter(|budget| goal.meter(*budget).is_spent())
}

impl Plan {
    /// Once a total is spent, makes a task's Goal end as at a ceiling of its own, with a hand-off.
    pub fn binding(&self, goal: &Goal) -> Vec<Command> {
        if !goal.is_active() {
            return Vec::new();
        }
        let Some(total) = self.spent_budget() else { return Vec::new() };
        if goal.present_wait().is_some_and(|wait| wait.kind == WaitKind::Provider) {
            // No hand-off could be asked for, perhaps for hours.
            return vec![Command::shut_down()];
        }
        // A meter at zero cannot be spent, and only time passes for every Goal.
        let budget = if goal.meter(total).used() > 0 { total } else { Budget::Time };
        let meter = goal.meter(budget);
        let ceiling = NonZeroU64::new(meter.used()).unwrap_or(NonZeroU64::MIN);
        if spent(goal).next().is_some() || meter.ceiling() == Some(ceiling.get()) {
            return Vec::new();
        }
        let own = *goal.ceiling_lowered(budget).unwrap_or(&meter.ceiling);
        vec![
            Command::set_fact(goal.id(), Fact::CeilingLowered { budget, own }),
            Command::set_ceiling(goal.reference(), budget, Some(ceiling)),
        ]
    }

    /// Spares a task whose setup or baseline has outlasted a total: it has nothing to hand off.
    pub fn stop_before_first_turn(&self, goal: &Goal) -> Option<Command> {
        let has_had_no_turn = goal.meter(Budget::Turns).used() == 0;
        (self.spent_budget().is_some() && has_had_no_turn).then(Command::shut_down)
    }

    /// The most that one turn may cost, for an agent that holds itself to a limit.
    pub fn cost_share(&self) -> Option<u64> {
        Some(self.left(Budget::Cost).filter(|left| *left > 0)?.div_ceil(self.busy().max(1) as u64))
    }
}

/// Takes back [`Plan::binding`], for a task that starts again.
pub fn restored_ceilings(goal: &Goal) -> Vec<Command> {
    let restore = |budget: &Budget| {
        let own = *goal.ceiling_lowered(*budget)?;
        Some([
            Command::set_ceiling(goal.reference(), *budget, own),
            Command::set_fact(goal.id(), Fact::CeilingRestored(*budget)),
        ])
    };
    Budget::ALL.iter().filter_map(restore).flatten().collect()
}

/// The ceiling of a task whose budget is now `grant`. It moves by the difference, so that no series
/// of edits adds up to more than the largest budget that a file may give.
pub fn moved_ceiling(goal: &Goal, grant: Grant) -> Command {
    let meter = goal.meter(grant.budget());
    let renewed =
        meter.ceiling().zip(meter.grant()).map_or(0, |(now, old)| now.saturating_sub(old));
    let ceiling = grant.amount().map(|amount| amount.saturating_add(renewed));
    Command::set_ceiling(goal.reference(), grant.budget(), ceiling)
}

/// Whether a task's Goal stays stopped when the same plan runs again.
pub fn awaits_user(goal: &Goal) -> bool {
    goal.stop().is_some_and(|stop| !matches!(stop.kind, StopKind::Complete(_)))
        && restored_ceilings(goal).is_empty()
        && resumption(goal, false).is_empty()
}

/// Resumes a task's Goal if what stopped it may have passed, or if the task `has_changed` since.
/// Unlike the user's own resume, this grants nothing: running a plan again buys no new budget.
pub fn resumption(goal: &Goal, has_changed: bool) -> Vec<Command> {
    use PauseKind::{Interrupted, Provider, TurnFailed, VerifierFailed};
    let has_room = spent(goal).next().is_none();
    let is_due = goal.stop().is_some_and(|stop| match stop.kind {
        StopKind::Paused(Interrupted | Provider | TurnFailed | VerifierFailed) => true,
        StopKind::Paused(PauseKind::Command) | StopKind::Complete(_) => false,
        StopKind::UsageLimited(kind) if kind != Some(LimitKind::EvidenceCatalog) => has_room,
        _ => has_room && has_changed,
    });
    if is_due { resume_without_grant(goal) } else { Vec::new() }
}

/// As [`resumption`], for a task that the user has just sent a message. That also ends their own pause.
pub fn resumption_for_message(goal: &Goal) -> Vec<Command> {
    let is_paused = goal.stop().is_some_and(|it| it.kind == StopKind::Paused(PauseKind::Command));
    if is_paused { resume_without_grant(goal) } else { resumption(goal, true) }
}

fn resume_without_grant(goal: &Goal) -> Vec<Command> {
    let keep = |budget| Command::set_ceiling(goal.reference(), budget, goal.meter(budget).ceiling);
    [Command::resume(goal.reference())].into_iter().chain(spent(goal).map(keep)).collect()
}
