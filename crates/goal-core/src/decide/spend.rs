//! Charging tokens and money, with an estimate where an agent states no cost.

use super::Draft;
use crate::limits::MAX_PAUSE_REASON_CHARS;
use crate::{Actor, Event, Permit, Usage, text};

/// Keeps the state small, whatever a host reports.
const MAX_UNCOUNTED: usize = 8;

impl Draft {
    pub(super) fn spend(&mut self, permit: Permit, usage: Usage) {
        if !usage.is_unknown() {
            let usage = self.priced(permit, usage);
            self.emit(Actor::Agent, Event::Spent { permit, usage });
        }
    }

    fn priced(&mut self, permit: Permit, usage: Usage) -> Usage {
        let goal = self.state.goal().filter(|goal| goal.id() == permit.goal.id());
        let Some(goal) = goal else { return usage };
        let Some(price) = goal.billing.price else { return usage };
        let estimated = goal.billing.estimated_micros;
        let (cost, unconfirmed_micros) = match (usage.tokens(), usage.cost_micros(), estimated) {
            (Some(tokens), None, _) => {
                let cost = price.of(tokens);
                (cost, estimated.unwrap_or(0).saturating_add(cost))
            }
            // A cost that follows its tokens has been charged in part, as their estimate.
            (None, Some(stated), Some(estimated @ 1..)) => {
                (stated.saturating_sub(estimated), estimated.saturating_sub(stated))
            }
            _ => return usage,
        };
        self.emit(Actor::Runtime, Event::CostEstimated { unconfirmed_micros });
        usage.with_cost_micros(cost)
    }

    pub(super) fn note_uncounted(&mut self, permit: Permit, what: &str) {
        let what = text::one_line(what, MAX_PAUSE_REASON_CHARS);
        let goal = self.state.goal().filter(|goal| goal.id() == permit.goal.id());
        let known = goal.map(|goal| &goal.billing.uncounted);
        if known.is_some_and(|known| known.len() < MAX_UNCOUNTED && !known.contains(&what)) {
            self.emit(Actor::Runtime, Event::SpendUncounted { what });
        }
    }
}
