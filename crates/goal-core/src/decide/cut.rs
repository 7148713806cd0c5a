//! Ending a turn early while its conversation lives on: at a ceiling, or in a loop.

use super::Draft;
use crate::limits::{HAND_OFF_CALLS, HAND_OFF_TIME, MAX_PAUSE_REASON_CHARS};
use crate::overrun::METERED_IN_TURN;
use crate::state::RunningTurn;
use crate::time::millis;
use crate::{Actor, Budget, CutCause, Event, Goal, TurnKind, text};

impl Draft {
    /// The first cut of a turn stands.
    pub(super) fn cut_turn(&mut self, actor: Actor, cause: CutCause, reason: &str) {
        if self.state.goal().and_then(Goal::assignment).is_some_and(|it| it.cut.is_none()) {
            let reason = text::one_line(reason, MAX_PAUSE_REASON_CHARS);
            self.emit(actor, Event::TurnCut { cause, reason });
        }
    }

    /// Cuts the running turn once it has spent its overrun, and asks it to wrap up near a ceiling.
    /// This runs after every command.
    pub(super) fn enforce_overrun(&mut self) {
        let Some(goal) = self.goal() else { return };
        let meters = METERED_IN_TURN.into_iter().filter_map(|budget| {
            Some((budget, goal.meter(budget).used(), goal.thresholds(budget)?))
        });
        let is_wind_down = goal.turn().is_some_and(|turn| turn.kind == TurnKind::WindDown);
        match meters.clone().find(|(_, used, thresholds)| *used >= thresholds.cut) {
            Some(_) if is_wind_down => {
                let limit = Budget::Time.describe(millis(HAND_OFF_TIME));
                self.cut_hand_off(&limit);
            }
            Some((budget, ..)) => {
                let reason =
                    format!("the {} ceiling and its overrun are spent", budget.adjective());
                self.cut_turn(Actor::Runtime, CutCause::Overrun, &reason);
            }
            None => {
                let mut near =
                    meters.filter(|(_, used, it)| it.wrap_up.is_some_and(|at| *used >= at));
                if let Some((budget, ..)) = near.next() {
                    self.emit(Actor::Runtime, Event::WrapUpAsked { budget });
                }
            }
        }
    }

    pub(super) fn expect_model_call(&mut self, turn: &RunningTurn, number: u32) {
        let is_bounded =
            turn.assignment.as_ref().is_some_and(|it| it.terms.overrun_percent.is_some());
        if is_bounded && turn.kind == TurnKind::WindDown && number > HAND_OFF_CALLS {
            self.cut_hand_off(&format!("{HAND_OFF_CALLS} model calls"));
        }
    }

    fn cut_hand_off(&mut self, limit: &str) {
        let reason = format!("the hand-off needed more than {limit}");
        self.cut_turn(Actor::Runtime, CutCause::HandOff, &reason);
    }
}
