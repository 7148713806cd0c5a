//! Scores and gains as people type them.

use goal_core::{Gain, Score};

pub(crate) fn parse(word: &str) -> Option<Score> {
    Score::new(word.trim().parse().ok()?)
}

pub(crate) fn parse_gain(word: &str) -> Option<Gain> {
    let amount = |digits| parse(digits).filter(|amount| amount.get() >= 0.0);
    match word.strip_suffix('%') {
        Some(digits) => amount(digits).map(Gain::Percent),
        None => amount(word).map(Gain::Amount),
    }
}
