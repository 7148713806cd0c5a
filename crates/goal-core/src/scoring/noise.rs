//! What a Goal has learnt of its score's noise, and how much luck it can still allow for.

use serde::{Deserialize, Serialize};

use super::{ScoreOutcome, ScoreSample};
use crate::limits::LUCK_PER_GOAL;

/// What the runs on a state have shown, if there was more than one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Repeats {
    /// The runs that count.
    pub(super) sample: ScoreSample,
    /// Whether any two runs differed, the first included.
    pub(super) differed: bool,
}

/// What repeated runs have shown over the whole Goal.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Noise {
    /// Some state has been measured more than once.
    pub(super) is_tested: bool,
    /// Two runs on one state have differed, so agreement proves nothing any more.
    pub(super) is_seen: bool,
    /// How many turns have been tested against the noise.
    tries: u32,
    /// The runs behind the best score, unless there was only one.
    pub(super) best: Option<ScoreSample>,
    /// How many tries came before the best. Later ones do not raise the bar that it had to clear.
    tries_before_best: u32,
}

impl Noise {
    /// Takes the runs of the state that was last scored, with what became of that state.
    pub(super) fn add(&mut self, repeats: &Repeats, outcome: ScoreOutcome) {
        self.is_tested = true;
        self.is_seen |= repeats.differed;
        if matches!(outcome, ScoreOutcome::Baseline | ScoreOutcome::Best) {
            self.best = Some(repeats.sample);
            self.tries_before_best = self.tries;
        }
        if self.is_seen && outcome != ScoreOutcome::Baseline {
            self.tries = self.tries.saturating_add(1);
        }
    }

    /// The chance of a win by luck that the next try is allowed.
    pub(super) fn risk_of_next_try(&self) -> f64 {
        risk_after(self.tries)
    }

    /// The chance of a win by luck that the best was allowed.
    pub(super) fn risk_of_best(&self) -> f64 {
        risk_after(self.tries_before_best)
    }
}

/// Each try gets a smaller share of the Goal's risk, and the shares of all tries add up to 1.
fn risk_after(tries: u32) -> f64 {
    let share_left = |tries: f64| 1.0 / (tries + 1.0).sqrt();
    let tries = f64::from(tries);
    LUCK_PER_GOAL * (share_left(tries) - share_left(tries + 1.0))
}
