//! A host's comings and goings, its clock, and what it keeps with a Goal.

use std::time::Duration;

use super::{Draft, reasons};
use crate::facts::Fact;
use crate::limits::MAX_NOTE_BYTES;
use crate::refusal::Limit;
use crate::time::millis;
use crate::{Actor, CancelCause, Event, Goal, GoalId, Host, PauseKind, Refusal, StopKind};

impl Draft {
    /// Records the moment even when it charges nothing, so that the clock goes on from here after
    /// a sleep or a step back.
    pub(super) fn charge_time(&mut self) {
        let running = self.state.needs_lease() && self.state.goal().is_some_and(Goal::is_active);
        if running && self.now != self.state.last_recorded {
            let charged = self.state.uncharged_time(self.now);
            let slept = self.now.since(self.state.last_recorded).saturating_sub(charged);
            self.spend_time(charged);
            let grace = self.state.goal().and_then(Goal::turn).and_then(|turn| turn.grace_until);
            if !slept.is_zero()
                && let Some(until) = grace
            {
                self.emit(Actor::Runtime, Event::GraceSet { until: Some(until.after(slept)) });
            }
        }
    }

    pub(super) fn spend_time(&mut self, duration: Duration) {
        self.emit(Actor::Runtime, Event::TimeCharged { millis: millis(duration) });
    }

    pub(super) fn attach(&mut self, host: Host) {
        self.leave(if self.state.needs_lease() { Event::HostLost } else { Event::Detached });
        self.emit(Actor::Runtime, Event::Attached { host });
    }

    pub(super) fn leave(&mut self, how: Event) {
        if self.state.host.is_none() {
            return;
        }
        self.emit(Actor::Runtime, how);
        // A verification or a checkpoint can simply run again, so only a turn is cancelled.
        if self.state.goal().and_then(Goal::turn).is_some() {
            self.cancel_work(Actor::Runtime, CancelCause::HostGone);
        }
    }

    pub(super) fn shut_down(&mut self) {
        if self.state.goal().is_some_and(Goal::is_active) {
            self.cancel_work(Actor::Runtime, CancelCause::HostGone);
            let reason = reasons::SHUT_DOWN.to_owned();
            self.stop(Actor::Runtime, StopKind::Paused(PauseKind::Interrupted), reason);
        }
    }

    /// Starts, lifts or ends the grace period of a turn that has spent a ceiling. A turn that began
    /// past one is a wind-down or answers the user, and is left to finish.
    pub(super) fn enforce_grace(&mut self) {
        let Some(goal) = self.state.goal() else { return };
        let Some(turn) = goal.turn().filter(|turn| turn.began_past.is_none()) else { return };
        let grace = goal.spent_budget().and(goal.rules.grace);
        let until = grace.map(|grace| turn.grace_until.unwrap_or(self.now.after(grace)));
        if until.is_some_and(|until| until <= self.now) {
            self.cancel_work(Actor::Runtime, CancelCause::Grace);
        } else if until != turn.grace_until {
            self.emit(Actor::Runtime, Event::GraceSet { until });
        }
    }

    pub(super) fn set_fact(&mut self, id: GoalId, fact: Fact) -> Result<(), Refusal> {
        let goal = self.goal_with_id(id)?;
        if let Fact::Options(text) | Fact::Conversation { bookmark: text, .. } = &fact {
            Limit::Bytes(MAX_NOTE_BYTES).check("what the host keeps with the Goal", text.len())?;
        }
        let is_news = match goal.facts.iter().find(|earlier| fact.replaces(earlier)) {
            Some(earlier) => *earlier != fact,
            None => !fact.is_withdrawal(),
        };
        if is_news {
            self.emit(Actor::Runtime, Event::FactSet { fact });
        }
        Ok(())
    }

    pub(super) fn note(
        &mut self,
        id: GoalId,
        key: String,
        value: Option<String>,
    ) -> Result<(), Refusal> {
        let goal = self.goal_with_id(id)?;
        if goal.note(&key) == value.as_deref() {
            return Ok(());
        }
        let others = goal.notes.iter().filter(|(other, _)| ***other != *key);
        let other_bytes: usize = others.map(|(key, value)| key.len() + value.len()).sum();
        let bytes = other_bytes + value.as_ref().map_or(0, |value| key.len() + value.len());
        Limit::Bytes(MAX_NOTE_BYTES).check("what the host keeps with the Goal", bytes)?;
        self.emit(Actor::Runtime, Event::Noted { key, value });
        Ok(())
    }
}
