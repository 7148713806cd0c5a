//! The one function that decides what follows.

use super::{Draft, reasons, scoring};
use crate::limits::{CHECKPOINT_DUE_BYTES, EMPTY_PROPOSAL_LIMIT};
use crate::{
    Actor, Budget, Event, Evidence, Goal, PauseKind, Permit, StopKind, Streak, TurnKind, Wait,
    WaitKind,
};

/// What the gate may know of the turn that ended in this very commit. It is not stored, so a streak
/// that was carried over a restart or a wind-down cannot pause a Goal by itself.
#[derive(Default)]
pub(super) struct LastTurn {
    pub(super) quiet: bool,
    pub(super) empty_proposal: bool,
    /// Its permit, if it added evidence and made no proposal.
    pub(super) may_checkpoint: Option<Permit>,
    pub(super) wait: Option<Wait>,
}

enum Next {
    Turn(TurnKind),
    UsageLimited(Budget),
    Pause(Streak),
    CannotCheck(String),
    Interlude { checkpoint: Option<Permit>, wait: Option<Wait> },
}

/// The first match wins.
fn gate(goal: &Goal, last: &LastTurn) -> Next {
    if !goal.inbox.waiting.is_empty() {
        return Next::Turn(TurnKind::User);
    }
    match goal.spent_budget() {
        Some(_) if goal.wind_down_owed => return Next::Turn(TurnKind::WindDown),
        Some(budget) => return Next::UsageLimited(budget),
        None => {}
    }
    if let Some(run) = goal.checks.unable_to_start(goal.meter(Budget::Turns).used()) {
        return Next::CannotCheck(reasons::cannot_start(run));
    }
    let checkpoint = if goal.rules.checkpoints { last.may_checkpoint } else { None };
    // Ahead of the pauses: a window that cannot be summarised is the more exact reason to stop.
    if checkpoint.is_some() && goal.streak(Streak::CheckpointStalls) > 0 {
        return Next::Interlude { checkpoint, wait: last.wait.clone() };
    }
    if last.quiet && goal.streak(Streak::NoProgress) >= goal.rules.no_progress_limit {
        return Next::Pause(Streak::NoProgress);
    }
    if last.empty_proposal && goal.streak(Streak::EmptyProposals) >= EMPTY_PROPOSAL_LIMIT {
        return Next::Pause(Streak::EmptyProposals);
    }
    let checkpoint = if goal.catalog.exceeds(CHECKPOINT_DUE_BYTES) { checkpoint } else { None };
    if checkpoint.is_some() || last.wait.is_some() {
        return Next::Interlude { checkpoint, wait: last.wait.clone() };
    }
    Next::Turn(TurnKind::Continuation)
}

impl Draft {
    /// Runs after every command, so an attached, active Goal is never left with nothing to do.
    pub(super) fn run_gate(&mut self, last: &LastTurn) {
        let Some(goal) = self.goal() else { return };
        if self.state.host.is_none() || !goal.is_active() {
            return;
        }
        if let Some(wait) = goal.present_wait() {
            let is_turn_due = !goal.inbox.waiting.is_empty() || goal.spent_budget().is_some();
            let ends_early = wait.kind == WaitKind::Agent && is_turn_due;
            if self.now < wait.until && !ends_early {
                return;
            }
            self.emit(Actor::Runtime, Event::WaitEnded);
        }
        if goal.work().is_some() {
            return;
        }
        match gate(&goal, last) {
            Next::Turn(kind) => self.start_turn(&goal, kind),
            Next::UsageLimited(budget) => {
                let kind = StopKind::UsageLimited(Some(budget.into()));
                self.stop(Actor::Runtime, kind, reasons::at_ceiling(&goal, budget));
            }
            Next::Pause(streak) => self.pause_for_getting_nowhere(&goal, streak),
            Next::CannotCheck(reason) => {
                self.stop(Actor::Runtime, StopKind::Paused(PauseKind::CheckCannotStart), reason);
            }
            Next::Interlude { checkpoint, wait } => {
                if let Some(permit) = checkpoint {
                    self.emit(Actor::Runtime, Event::CheckpointStarted { permit });
                }
                if let Some(wait) = wait {
                    self.emit(Actor::Agent, Event::WaitStarted { wait });
                }
            }
        }
    }

    fn start_turn(&mut self, goal: &Goal, kind: TurnKind) {
        let permit = Permit { goal: goal.reference, turn: goal.turns_started.saturating_add(1) };
        let number = goal.meter(Budget::Turns).used().saturating_add(1);
        let message = goal.inbox.waiting.front();
        let actor = if message.is_some() { Actor::User } else { Actor::Runtime };
        self.emit(actor, Event::TurnStarted { permit, number, kind });
        self.assign_turn();
        if let Some(message) = message {
            self.record_evidence(Actor::User, Evidence::user_input(message));
        }
    }

    pub(super) fn pause_for_getting_nowhere(&mut self, goal: &Goal, streak: Streak) {
        let turns = goal.streak(streak);
        let stall = goal.briefing.stall.as_ref();
        let (kind, reason) = match stall.and_then(|stall| stall.refused.as_deref()) {
            Some(refused) => (PauseKind::Permission, reasons::permission(turns, refused)),
            None if let (Streak::NoProgress, Some(score)) = (streak, &goal.scoring) => {
                (PauseKind::NoProgress, scoring::plateau(score, turns))
            }
            None if streak == Streak::NoProgress => {
                (PauseKind::NoProgress, reasons::no_progress(turns, stall))
            }
            None => (PauseKind::EmptyProposals, reasons::empty_proposals(turns, goal)),
        };
        self.stop(Actor::Runtime, StopKind::Paused(kind), reason);
    }
}
