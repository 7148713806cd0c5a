//! Figures in few characters: `3/20 turns`, `12m/30m`, `1.2k/30M tokens`.
//!
//! Amounts are rounded down, and an unspent ceiling up, so that it never reads as reached.

use goal_core::view::GoalView;
use goal_core::{Budget, Meter, Usage};

pub const SEPARATOR: &str = " · ";

/// Every meter against its ceiling.
pub fn line(goal: &GoalView) -> String {
    parts(goal).join(SEPARATOR)
}

/// As [`line()`], broken between meters to fit `width` columns.
pub fn lines(goal: &GoalView, width: usize) -> Vec<String> {
    pack(parts(goal), width)
}

fn pack(parts: Vec<String>, width: usize) -> Vec<String> {
    let mut lines: Vec<String> = Vec::new();
    for part in parts {
        match lines.last_mut().map(|last| (format!("{last}{SEPARATOR}{part}"), last)) {
            Some((longer, last)) if longer.chars().count() <= width => *last = longer,
            _ => lines.push(part),
        }
    }
    lines
}

fn parts(goal: &GoalView) -> Vec<String> {
    let cost = (goal.cost_usd.map(micros), goal.cost_budget_usd.map(micros));
    let mut parts = vec![
        turns(goal),
        against(Budget::Time, Some(goal.active_time_ms), goal.active_time_budget_ms),
        against(Budget::Tokens, goal.tokens_used, goal.token_budget),
    ];
    if cost != (None, None) {
        let estimated = if goal.cost_estimated { " (estimate)" } else { "" };
        parts.push(against(Budget::Cost, cost.0, cost.1) + estimated);
    }
    if let Some(quiet) = goal.no_progress_turns {
        parts.push(format!("no progress {quiet}/{}", goal.no_progress_limit));
    }
    parts
}

fn turns(goal: &GoalView) -> String {
    match goal.turn_budget {
        None => Budget::Turns.describe(goal.turn_count),
        Some(ceiling) if has_turn_for_hand_off(goal) => {
            format!("{ceiling}/{ceiling} turns and a hand-off")
        }
        Some(ceiling) if goal.turn_count > ceiling => {
            format!("{} (ceiling: {ceiling})", Budget::Turns.describe(goal.turn_count))
        }
        Some(ceiling) => format!("{}/{ceiling} turns", goal.turn_count),
    }
}

/// Whether the one turn past its ceiling is the one that wrote its hand-off.
pub fn has_turn_for_hand_off(goal: &GoalView) -> bool {
    goal.hand_off.is_some()
        && goal.turn_budget.is_some_and(|it| goal.turn_count.checked_sub(it) == Some(1))
}

/// Tokens and cost, as far as they are known: `1.2k tokens · $0.50`.
pub fn spend(usage: Usage) -> Option<String> {
    let tokens = usage.tokens().map(|tokens| quantity(Budget::Tokens, tokens.total()));
    let cost = usage.cost_micros().map(|micros| amount(Budget::Cost, micros));
    tokens.into_iter().chain(cost).reduce(|tokens, cost| format!("{tokens}{SEPARATOR}{cost}"))
}

/// An [`amount`] that names its unit.
pub fn quantity(budget: Budget, value: u64) -> String {
    match budget {
        Budget::Tokens => format!("{} tokens", amount(budget, value)),
        Budget::Turns => budget.describe(value),
        _ => amount(budget, value),
    }
}

/// For a meter that is spent: says so, and what a resume would make of its ceiling.
pub fn spent_ceiling(budget: Budget, meter: Meter) -> String {
    let resume = match meter.grant() {
        Some(grant) => {
            format!("moves it to {}", quantity(budget, grant.saturating_add(meter.used())))
        }
        None => "removes it".to_owned(),
    };
    format!(
        "the ceiling of {} is spent, with {} used; a resume {resume}",
        quantity(budget, meter.ceiling().unwrap_or_default()),
        quantity(budget, meter.used())
    )
}

pub fn micros(dollars: f64) -> u64 {
    (dollars * 1e6).round() as u64
}

/// A meter of tokens, time or cost, with its unit.
pub fn against(budget: Budget, used: Option<u64>, ceiling: Option<u64>) -> String {
    let unit = if budget == Budget::Tokens { " tokens" } else { "" };
    let ceiling = ceiling.map(|ceiling| shown_ceiling(budget, used, ceiling));
    match (used.map(|used| amount(budget, used)), ceiling) {
        (Some(used), Some(ceiling)) => format!("{used}/{ceiling}{unit}"),
        (Some(used), None) => format!("{used}{unit}"),
        (None, Some(ceiling)) => format!("{budget} not reported (ceiling: {ceiling})"),
        (None, None) => format!("{budget} not reported"),
    }
}

pub fn shown_ceiling(budget: Budget, used: Option<u64>, ceiling: u64) -> String {
    let unspent = used.is_none_or(|used| used < ceiling);
    let step = step(budget, ceiling);
    amount(budget, if unspent { ceiling.div_ceil(step).saturating_mul(step) } else { ceiling })
}

/// The smallest difference that [`amount`] shows at this size.
fn step(budget: Budget, value: u64) -> u64 {
    match (budget, value) {
        (Budget::Tokens, 1_000..1_000_000) => 100,
        (Budget::Tokens, 1_000_000..) => 100_000,
        (Budget::Time, ..60_000) => 1_000,
        (Budget::Time, _) => 60_000,
        (Budget::Cost, ..1_000_000) => 100,
        (Budget::Cost, _) => 10_000,
        _ => 1,
    }
}

/// An amount in its budget's unit.
pub fn amount(budget: Budget, value: u64) -> String {
    let value = value - value % step(budget, value);
    let tenths = |unit: u64, suffix: char| match (value / unit, value % unit * 10 / unit) {
        (whole, 0) => format!("{whole}{suffix}"),
        (whole, tenth) => format!("{whole}.{tenth}{suffix}"),
    };
    match (budget, value) {
        (Budget::Tokens, 1_000..1_000_000) => tenths(1_000, 'k'),
        (Budget::Tokens, 1_000_000..) => tenths(1_000_000, 'M'),
        (Budget::Time, ..60_000) => format!("{}s", value / 1_000),
        (Budget::Time, ..3_600_000) => format!("{}m", value / 60_000),
        (Budget::Time, _) if value.is_multiple_of(3_600_000) => format!("{}h", value / 3_600_000),
        (Budget::Time, _) => format!("{}h{:02}m", value / 3_600_000, value / 60_000 % 60),
        (Budget::Cost, _) => budget.describe(value),
        _ => value.to_string(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_narrow_terminal_loses_no_meter() {
        let parts = ["2/20 turns", "9s/30m", "1.2k/30m tokens"].map(String::from).to_vec();
        assert_eq!(pack(parts.clone(), 37), ["2/20 turns · 9s/30m · 1.2k/30m tokens"]);
        assert_eq!(pack(parts, 36), ["2/20 turns · 9s/30m", "1.2k/30m tokens"]);
    }

    #[test]
    fn figures_are_short_and_an_unspent_ceiling_never_reads_as_reached() {
        for (budget, used, ceiling, shown) in [
            (Budget::Turns, Some(3), Some(20), "3/20"),
            (Budget::Tokens, Some(1_299), Some(30_000_000), "1.2k/30M tokens"),
            (Budget::Tokens, Some(30_009_000), Some(30_009_600), "30M/30.1M tokens"),
            (Budget::Tokens, Some(1_250), Some(1_250), "1.2k/1.2k tokens"),
            (Budget::Tokens, None, Some(500), "tokens not reported (ceiling: 500)"),
            (Budget::Time, Some(779_000), Some(1_800_000), "12m/30m"),
            (Budget::Time, Some(181_000), Some(191_998), "3m/4m"),
            (Budget::Time, Some(41_200), None, "41s"),
            (Budget::Time, Some(3_900_000), None, "1h05m"),
            (Budget::Cost, Some(12_345), Some(5_000_000), "$0.0123/$5.00"),
            (Budget::Cost, Some(4_999_999), Some(5_000_000), "$4.99/$5.00"),
        ] {
            assert_eq!(against(budget, used, ceiling), shown);
        }
    }
}
