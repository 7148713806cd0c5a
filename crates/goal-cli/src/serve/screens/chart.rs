//! Spend by turn. Where turns are many, a column stands for several.

use goal_core::Budget;

use super::address::Address;
use super::parts::{Content, Section, capital, row};
use super::plot::{Chart, Column, MAX_COLUMNS, Mark, Measure, Style};
use super::turns::spend_words;
use crate::ops::turns::{Attempt, Spend};
use crate::ui::meters;
use crate::ui::words::{Tone, spaced};

const MEASURES: [Budget; 3] = [Budget::Tokens, Budget::Cost, Budget::Time];

pub fn spend(attempts: &[Attempt], address: &Address) -> Option<Section> {
    if attempts.is_empty() {
        return None;
    }
    let size = attempts.len().div_ceil(MAX_COLUMNS);
    let measure = |budget: Budget| {
        Spend::total(attempts).get(budget)?;
        let mean = |group: &[Attempt]| {
            Spend::total(group).get(budget).unwrap_or(0) as f64 / group.len() as f64
        };
        let means: Vec<f64> = attempts.chunks(size).map(mean).collect();
        let top = round_up(budget, means.iter().copied().fold(0.0, f64::max).ceil() as u64);
        Some(Measure {
            name: capital(budget.as_str()),
            scale: [0, top / 2, top].map(|amount| meters::amount(budget, amount)).into(),
            heights: means.iter().map(|mean| Some(mean / top as f64)).collect(),
        })
    };
    let chart = Chart::new(
        Style::Bars,
        MEASURES.into_iter().filter_map(measure).collect(),
        attempts.chunks(size).filter_map(|group| column(group, address)).collect(),
    );
    let section = Section::new("chart", "Spend by turn", Content::Chart { chart });
    Some(if size > 1 { section.aside(format!("each bar is the mean of {size}")) } else { section })
}

fn column(group: &[Attempt], address: &Address) -> Option<Column> {
    let first = group.first()?;
    let last = group.last()?;
    let has = |attempt: &Attempt, mark| match mark {
        Mark::Rejected => attempt.rejection.is_some(),
        Mark::Cut => attempt.is_cut(),
        Mark::Quiet => attempt.is_quiet(),
        Mark::Undone => attempt.is_undone,
        Mark::Best => false,
    };
    let marked = [Mark::Rejected, Mark::Cut, Mark::Undone, Mark::Quiet]
        .into_iter()
        .filter_map(|mark| Some((mark, group.iter().rfind(|attempt| has(attempt, mark))?)));
    let marked: Vec<_> = marked.collect();
    let remarks = marked.iter().map(|(mark, attempt)| match group {
        [_] => Some(mark.words().to_owned()),
        _ => Some(format!("{} in turn {}", mark.words(), attempt.number)),
    });
    let turns = match first.number == last.number {
        true => format!("Turn {}", first.number),
        false => format!("Turns {} to {}", first.number, last.number),
    };
    let stop = group.iter().rev().find_map(|attempt| attempt.stop);
    let figures = [Some(turns), Some(spend_words(Spend::total(group), &MEASURES))];
    let then = stop.map(|status| format!("then {}", spaced(status)));
    Some(Column {
        label: first.number.to_string(),
        reading: row(figures.into_iter().chain(remarks).chain([then])),
        mark: marked.first().map(|(mark, _)| *mark),
        stop: stop.map(Tone::of),
        to: address.turn(marked.first().map_or(first, |(.., attempt)| attempt).number),
    })
}

/// A top for the scale that is a round figure, and whose half is one too.
fn round_up(budget: Budget, amount: u64) -> u64 {
    let unit = match (budget, amount) {
        (Budget::Time, 3_600_001..) => 3_600_000,
        (Budget::Time, 60_001..) => 60_000,
        (Budget::Time, _) => 1_000,
        (Budget::Cost, _) => 100,
        _ => 1,
    };
    let step = 2 * unit * 10_u64.pow((amount / unit / 2).checked_ilog10().unwrap_or(0));
    amount.max(1).div_ceil(step).saturating_mul(step)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_scale_ends_on_a_round_figure_above_every_bar() {
        for (budget, amount, top) in [
            (Budget::Tokens, 0, 2),
            (Budget::Tokens, 300_700, 400_000),
            (Budget::Time, 41, 2_000),
            (Budget::Time, 329_000, 360_000),
            (Budget::Cost, 601_400, 800_000),
            (Budget::Tokens, u64::MAX, u64::MAX),
        ] {
            assert_eq!(round_up(budget, amount), top);
        }
    }
}
