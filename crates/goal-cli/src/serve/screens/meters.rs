//! What a Goal has spent, against its ceilings.

use goal_core::view::GoalView;
use goal_core::{Budget, text};

use super::parts::{Content, Section, Tile, capital, row};
use crate::ui::meters::{amount, has_turn_for_hand_off, micros, shown_ceiling};

impl Tile {
    pub fn new(budget: Budget, used: Option<u64>, ceiling: Option<u64>) -> Self {
        let percent = ceiling.map(|ceiling| {
            (u128::from(used.unwrap_or(0)) * 100 / u128::from(ceiling.max(1))).min(100) as u8
        });
        let is_spent = percent == Some(100);
        let of = |ceiling| match (used, shown_ceiling(budget, used, ceiling)) {
            (Some(_), ceiling) => format!(" of {ceiling}"),
            (None, ceiling) => format!(" (ceiling: {ceiling})"),
        };
        Self {
            title: capital(budget.as_str()),
            share: match (used, percent) {
                _ if is_spent => "spent".to_owned(),
                (_, None) => "no ceiling".to_owned(),
                (None, _) => String::new(),
                (_, Some(percent)) => format!("{percent}%"),
            },
            used: used.map_or("Not reported".to_owned(), |used| amount(budget, used)),
            of: ceiling.map(of).unwrap_or_default(),
            percent,
            is_spent,
        }
    }
}

fn turns(goal: &GoalView) -> Tile {
    if !has_turn_for_hand_off(goal) {
        return Tile::new(Budget::Turns, Some(goal.turn_count), goal.turn_budget);
    }
    let tile = Tile::new(Budget::Turns, goal.turn_budget, goal.turn_budget);
    Tile { of: format!("{}, and a hand-off", tile.of), ..tile }
}

pub fn section(goal: &GoalView) -> Section {
    let tiles = vec![
        turns(goal),
        Tile::new(Budget::Time, Some(goal.active_time_ms), goal.active_time_budget_ms),
        Tile::new(Budget::Tokens, goal.tokens_used, goal.token_budget),
        Tile::new(Budget::Cost, goal.cost_usd.map(micros), goal.cost_budget_usd.map(micros)),
    ];
    let estimate = goal.cost_estimated.then(|| "the cost is an estimate".to_owned());
    let uncounted = goal.not_counted.iter().map(|what| Some(format!("not counted: {what}")));
    let caveats = text::plain(&row([estimate].into_iter().chain(uncounted)));
    Section::new("meters", "Used", Content::Meters { tiles }).aside(caveats)
}
