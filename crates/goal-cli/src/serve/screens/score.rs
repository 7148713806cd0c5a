//! The score by turn. Where turns are many, a column stands for the best of several.

use goal_core::view::ScoreView;
use goal_core::{Direction, ScoreOutcome};

use super::address::Address;
use super::parts::{Content, Section, row};
use super::plot::{Chart, Column, MAX_COLUMNS, Mark, Measure, Style};
use crate::ops::turns::Attempt;

pub fn section(score: &ScoreView, attempts: &[Attempt], address: &Address) -> Option<Section> {
    let is_best = |turn| score.best_turn == Some(turn);
    let start = score.baseline.map(|baseline| {
        let mark = is_best(0).then_some(Mark::Best);
        let reading =
            row([Some(format!("At the start · {baseline}")), mark.map(|it| it.words().into())]);
        let to = address.tab(Default::default());
        (Some(baseline), Column { label: "0".to_owned(), reading, mark, stop: None, to })
    });
    let sign = if score.direction == Direction::Minimize { -1.0 } else { 1.0 };
    let scored: Vec<_> = attempts.iter().filter_map(|it| Some((it, it.score?))).collect();
    let mark_of = |(attempt, (_, outcome)): &(&Attempt, (Option<f64>, ScoreOutcome))| {
        let best =
            (is_best(attempt.number) && *outcome == ScoreOutcome::Best).then_some(Mark::Best);
        best.or(attempt.is_undone.then_some(Mark::Undone))
    };
    let size = scored.len().div_ceil(MAX_COLUMNS).max(1);
    let turns = scored.chunks(size).filter_map(|group| {
        let merit =
            |it: &(&Attempt, (Option<f64>, _))| it.1.0.map_or(f64::MIN, |value| sign * value);
        let best = group.iter().find(|it| mark_of(it) == Some(Mark::Best));
        let shown = best.or(group.iter().max_by(|a, b| merit(a).total_cmp(&merit(b))))?;
        let &(attempt, (value, outcome)) = shown;
        let mark = mark_of(shown);
        let reading = row([
            Some(format!("Turn {}", attempt.number)),
            value.map(|value| value.to_string()),
            Some(
                if mark == Some(Mark::Best) { Mark::Best.words() } else { outcome.words() }
                    .to_owned(),
            ),
            attempt.is_undone.then(|| Mark::Undone.words().to_owned()),
        ]);
        let label = attempt.number.to_string();
        let to = address.turn(attempt.number);
        Some((value, Column { label, reading, mark, stop: None, to }))
    });
    let (values, columns): (Vec<_>, Vec<_>) = start.into_iter().chain(turns).unzip();
    let known = || values.iter().flatten().copied();
    let (low, high) = known().reduce(f64::min).zip(known().reduce(f64::max))?;
    // The values are halved first, since the difference of two finite floats can overflow.
    let height = |value: f64| {
        if high > low { (value / 2.0 - low / 2.0) / (high / 2.0 - low / 2.0) } else { 0.5 }
    };
    let scale = if high > low {
        vec![short(low), short(high)]
    } else {
        vec![String::new(), short(low), String::new()]
    };
    let heights = values.iter().map(|value| value.map(height)).collect();
    let chart = Chart::new(
        Style::Points,
        vec![Measure { name: "Score".to_owned(), scale, heights }],
        columns,
    );
    let aside = row([
        score.best.map(|best| format!("best {best}")),
        score.noise.map(|noise| format!("noise ±{noise}")),
        score.baseline.map(|baseline| format!("at the start {baseline}")),
        score.target.map(|target| format!("target {target}")),
        Some(format!("{} is better", if sign < 0.0 { "lower" } else { "higher" })),
        (size > 1).then(|| format!("each point is the best of {size}")),
    ]);
    Some(Section::new("score", "Score", Content::Chart { chart }).aside(aside))
}

/// Writes a score in few enough characters to fit beside the chart.
fn short(value: f64) -> String {
    const ROOM: usize = 8;

    let rounded = format!("{value:.3e}");
    let plain = [value, rounded.parse().unwrap_or(value)].map(|it| it.to_string());
    plain.into_iter().find(|it| it.len() <= ROOM).unwrap_or(rounded)
}
