//! What a Goal with a score is after.

use serde::{Deserialize, Serialize};

use super::Score;
use crate::named::named_enum;

named_enum! {
    /// Which way a score gets better.
    pub enum Direction {
        /// Higher is better.
        Maximize = "maximize",
        /// Lower is better.
        Minimize = "minimize",
    }
}

/// The least by which a score must beat the best.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Gain {
    /// In the score's own unit.
    Amount(Score),
    /// In hundredths of the best.
    Percent(Score),
}

/// How a Goal's states are scored.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[must_use]
pub struct Aim {
    pub(crate) command: String,
    pub(crate) direction: Direction,
    pub(crate) target: Option<Score>,
    pub(crate) min_gain: Option<Gain>,
}

impl Aim {
    /// The last number that `command` prints is to go in `direction`.
    pub fn new(command: impl Into<String>, direction: Direction) -> Self {
        Self { command: command.into(), direction, target: None, min_gain: None }
    }

    /// The command that prints the score.
    pub fn command(&self) -> &str {
        &self.command
    }

    /// Completion is proposed once the best reaches `target`.
    pub fn with_target(self, target: Option<Score>) -> Self {
        Self { target, ..self }
    }

    /// A smaller gain counts as none, unless it reaches the target.
    pub fn with_min_gain(self, min_gain: Option<Gain>) -> Self {
        Self { min_gain, ..self }
    }

    /// How much better `score` is than `other`.
    pub(super) fn gain(&self, score: Score, other: Score) -> f64 {
        match self.direction {
            Direction::Maximize => score.get() - other.get(),
            Direction::Minimize => other.get() - score.get(),
        }
    }

    pub(super) fn is_reached_by(&self, score: Score) -> bool {
        self.target.is_some_and(|target| self.gain(score, target) >= 0.0)
    }

    pub(super) fn beats(&self, score: Score, best: Option<Score>) -> bool {
        // At the target, only a failed check or a conflict is left to mend, and that gains nothing.
        self.is_reached_by(score) || self.gains_enough(score, best)
    }

    pub(super) fn gains_enough(&self, score: Score, best: Option<Score>) -> bool {
        /// 0.3 - 0.2 falls short of 0.1 by rounding alone.
        const ROUNDING: f64 = 1e-9;

        let Some(best) = best else { return true };
        let least = match self.min_gain {
            None => 0.0,
            Some(Gain::Amount(amount)) => amount.get(),
            Some(Gain::Percent(percent)) => best.get().abs() * percent.get() / 100.0,
        };
        let gain = self.gain(score, best);
        gain > 0.0 && gain >= least * (1.0 - ROUNDING)
    }
}
