//! A Goal's score as JSON.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::scoring::Scoring;
use crate::{Direction, Score};

/// Where a Goal with a score stands. A figure is absent if the command gave none.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct ScoreView {
    /// Which way is better.
    pub direction: Direction,
    /// The score before the first turn.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub baseline: Option<f64>,
    /// The score of the state that is kept.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub best: Option<f64>,
    /// The turn that left that state; 0 is the start.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub best_turn: Option<u64>,
    /// The standard deviation of the runs whose mean is `best`. Absent if they agree.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub noise: Option<f64>,
    /// The latest score.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub last: Option<f64>,
    /// The score that completes the Goal.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub target: Option<f64>,
}

impl ScoreView {
    pub(super) fn of(scoring: &Scoring) -> Self {
        Self {
            direction: scoring.aim.direction,
            baseline: scoring.baseline.map(Score::get),
            best: scoring.best.map(Score::get),
            best_turn: scoring.best.map(|_| scoring.best_turn),
            noise: scoring.deviation().map(Score::get),
            last: scoring.last.as_ref().and_then(|last| last.score).map(Score::get),
            target: scoring.aim.target.map(Score::get),
        }
    }
}

/// As in `best 12 (turn 3), noise ±0.5, baseline 10, target 20`.
impl fmt::Display for ScoreView {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.best.zip(self.best_turn) {
            Some((best, turn)) => write!(f, "best {best} (turn {turn})")?,
            None => f.write_str("none yet")?,
        }
        self.noise.iter().try_for_each(|noise| write!(f, ", noise ±{noise}"))?;
        self.baseline.iter().try_for_each(|baseline| write!(f, ", baseline {baseline}"))?;
        self.target.iter().try_for_each(|target| write!(f, ", target {target}"))
    }
}
