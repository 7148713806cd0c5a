//! Turns that could not finish: which are retried, when, and which pause the Goal.

use std::time::Duration;

use super::{Draft, reasons};
use crate::limits::{
    MAX_BACKOFF, MAX_PAUSE_REASON_CHARS, MAX_PROVIDER_RESET, MAX_RETRIES, backoff,
};
use crate::{
    Actor, Budget, CancelCause, Event, Failure, Goal, PauseKind, StopKind, Streak, Timestamp, Wait,
    WaitKind, text,
};

impl Draft {
    pub(super) fn fail_turn(&mut self, goal: &Goal, failure: Failure) {
        self.cancel_work(Actor::Runtime, CancelCause::Failure);
        let Some(failure) = self.fall_back(goal, failure) else { return };
        let pause = match failure {
            Failure::Agent(why) => Some((PauseKind::TurnFailed, reasons::turn_failed(&why))),
            Failure::Timeout(why) => Some((PauseKind::Timeout, reasons::timeout(&why))),
            Failure::Provider(why) | Failure::OutOfQuota(why) => {
                Some((PauseKind::Provider, reasons::provider(&why)))
            }
            Failure::Denied(denied) => {
                denied.pause_kind().map(|kind| (kind, reasons::denied(denied)))
            }
            Failure::Passing(why) => self.back_off(goal, &why, self.now),
            Failure::PassingUntil(why, reset) => self.back_off(goal, &why, reset),
        };
        if let Some((kind, reason)) = pause {
            self.stop(Actor::Runtime, StopKind::Paused(kind), reason);
        }
    }

    pub(super) fn postpone(&mut self, goal: &Goal, why: &str, reset: Option<Timestamp>) {
        if let Some((kind, reason)) = self.back_off(goal, why, reset.unwrap_or(self.now)) {
            self.cancel_work(Actor::Runtime, CancelCause::Failure);
            self.stop(Actor::Runtime, StopKind::Paused(kind), reason);
        }
    }

    /// Schedules a retry, or returns the pause to take instead.
    fn back_off(
        &mut self,
        goal: &Goal,
        why: &str,
        reset: Timestamp,
    ) -> Option<(PauseKind, String)> {
        let retries = goal.streak(Streak::ProviderFaults);
        if retries >= MAX_RETRIES {
            return Some((PauseKind::Provider, reasons::provider_kept_failing(retries, why)));
        }
        let stated = reset.since(self.now);
        if stated > longest_wait(goal) {
            return Some((PauseKind::Provider, reasons::provider_resets_late(stated, why)));
        }
        let wait = Wait {
            kind: WaitKind::Provider,
            until: self.now.after(backoff(retries).max(stated)),
            reason: text::one_line(why, MAX_PAUSE_REASON_CHARS),
        };
        self.extend_streak(Streak::ProviderFaults);
        self.emit(Actor::Runtime, Event::WaitStarted { wait });
        None
    }
}

/// Waiting hours past the time ceiling would defeat it, but a short wait is worth a hand-off.
fn longest_wait(goal: &Goal) -> Duration {
    let time = goal.meter(Budget::Time);
    let left = time.ceiling().map_or(u64::MAX, |ceiling| ceiling.saturating_sub(time.used()));
    Duration::from_millis(left).clamp(MAX_BACKOFF, MAX_PROVIDER_RESET)
}
