//! Where on each meter a running turn is told to wrap up, and where it is cut.

use crate::limits::{HAND_OFF_TIME, WRAP_UP_PERCENT};
use crate::time::millis;
use crate::{Budget, Goal, TurnKind};

/// The budgets that a running turn uses up.
pub(crate) const METERED_IN_TURN: [Budget; 3] = [Budget::Tokens, Budget::Time, Budget::Cost];

/// Readings of one meter.
#[derive(Clone, Copy)]
pub(crate) struct Thresholds {
    /// `None` once asking is of no use.
    pub(crate) wrap_up: Option<u64>,
    pub(crate) cut: u64,
}

impl Goal {
    /// `None` if `budget` cannot cut the running turn, or that has been cut.
    pub(crate) fn thresholds(&self, budget: Budget) -> Option<Thresholds> {
        let turn = self.turn()?;
        let assignment = self.assignment().filter(|it| it.cut.is_none())?;
        let percent = assignment.terms.overrun_percent?;
        let began = assignment.began_at.get(&budget).copied().unwrap_or(0);
        let brief_turn = began.saturating_add(millis(HAND_OFF_TIME));
        if turn.kind == TurnKind::WindDown {
            return (budget == Budget::Time)
                .then_some(Thresholds { wrap_up: None, cut: brief_turn });
        }

        let meter = self.meter(budget);
        let ceiling = meter.ceiling()?;
        // A ceiling that was lowered below its grant would otherwise have an overrun many times itself.
        let window = meter.grant().map_or(ceiling, |grant| grant.min(ceiling));
        let share = |percent: u32| {
            (u128::from(window) * u128::from(percent) / 100).try_into().unwrap_or(u64::MAX)
        };
        if turn.kind == TurnKind::User && began >= ceiling {
            // The user asked for this turn past the ceiling, so it gets room to answer.
            let least = if budget == Budget::Time { brief_turn } else { began.saturating_add(1) };
            let cut = began.saturating_add(share(percent)).max(least);
            return Some(Thresholds { wrap_up: None, cut });
        }
        // Told at once, a turn that begins near the ceiling would end with nothing done.
        let near = Some(ceiling - share(WRAP_UP_PERCENT)).filter(|near| began < *near);
        let can_ask = assignment.terms.steerable && assignment.wrap_up.is_none();
        Some(Thresholds {
            wrap_up: can_ask.then_some(near.unwrap_or(ceiling)),
            cut: ceiling.saturating_add(share(percent)),
        })
    }
}
