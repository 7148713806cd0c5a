//! What a Goal has spent, against its ceilings.

use goal_core::view::GoalView;
use goal_core::{Budget, text};

use super::parts::{Content, Section, Tile, capital, row};
use crate::ui::meters::{amount, micros, shown_ceiling};

impl Tile {
    pub fn new(budget: Budget, used: Option<u64>, ceiling: Option<u64>) -> Self {
        let percent = |(used, ceiling): (u64, u64)| {
            (u128::from(used) * 100 / u128::from(ceiling.max(1))).min(100) as u8
        };
        Self {
            title: capital(budget.as_str()),
            used: used.map(|used| amount(budget, used)),
            ceiling: ceiling.map(|ceiling| shown_ceiling(budget, used, ceiling)),
            percent: used.zip(ceiling).map(percent),
        }
    }
}

pub fn section(goal: &GoalView) -> Section {
    let tiles = vec![
        Tile::new(Budget::Turns, Some(goal.turn_count), goal.turn_budget),
        Tile::new(Budget::Time, Some(goal.active_time_ms), goal.active_time_budget_ms),
        Tile::new(Budget::Tokens, goal.tokens_used, goal.token_budget),
        Tile::new(Budget::Cost, goal.cost_usd.map(micros), goal.cost_budget_usd.map(micros)),
    ];
    let estimate = goal.cost_estimated.then(|| "the cost is an estimate".to_owned());
    let uncounted = goal.not_counted.iter().map(|what| Some(format!("not counted: {what}")));
    let caveats = text::plain(&row([estimate].into_iter().chain(uncounted)));
    Section::new("meters", "Used", Content::Meters { tiles }).aside(caveats)
}
