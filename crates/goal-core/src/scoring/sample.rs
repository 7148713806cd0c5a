//! What repeated runs on one state add up to, and how likely a difference is to be luck.

use serde::{Deserialize, Serialize};

use super::{Aim, Score, student};

/// The scores of one state of the workspace.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct ScoreSample {
    pub(super) mean: Score,
    /// The standard deviation of one run.
    pub(super) deviation: Score,
    pub(super) runs: u32,
}

impl ScoreSample {
    /// `None` if there are no scores. The mean keeps only the digits that the noise makes worth showing.
    pub(super) fn of(scores: &[Score]) -> Option<Self> {
        let first = *scores.first()?;
        let runs = u32::try_from(scores.len()).ok()?;
        if scores.iter().all(|score| *score == first) {
            return Some(Self { mean: first, deviation: Score::ZERO, runs });
        }
        let count = f64::from(runs);
        let mean: f64 = scores.iter().map(|score| score.get() / count).sum();
        let distance = scores.iter().map(|score| score.get() - mean).fold(0.0, f64::hypot);
        let deviation = distance / (count - 1.0).sqrt();
        Some(Self {
            mean: rounded(mean, deviation),
            deviation: rounded(deviation, deviation),
            runs,
        })
    }

    pub(super) const fn single(score: Score) -> Self {
        Self { mean: score, deviation: Score::ZERO, runs: 1 }
    }

    /// The chance that a state no better than `other` looks this much better: Student's t-test.
    pub(super) fn chance_of_lead(&self, other: &Self, aim: &Aim) -> f64 {
        let freedom = self.freedom() + other.freedom();
        let share = |sample: &Self| {
            let weight = f64::from(sample.freedom()) / f64::from(freedom.max(1));
            sample.deviation.get() * weight.sqrt()
        };
        let deviation = share(self).hypot(share(other));
        let error = deviation * (1.0 / f64::from(self.runs) + 1.0 / f64::from(other.runs)).sqrt();
        student::tail(aim.gain(self.mean, other.mean) / error, freedom)
    }

    /// Whether the state reaches the target, with at most `risk` that it only seems to.
    pub(super) fn reaches_target(&self, aim: &Aim, risk: f64) -> bool {
        let Some(target) = aim.target else { return false };
        if self.deviation == Score::ZERO {
            return aim.is_reached_by(self.mean);
        }
        let error = self.deviation.get() / f64::from(self.runs).sqrt();
        student::tail(aim.gain(self.mean, target) / error, self.freedom()) <= risk
    }

    /// The degrees of freedom of the deviation. They are capped, so that two can be added safely.
    fn freedom(&self) -> u16 {
        u8::try_from(self.runs.saturating_sub(1)).unwrap_or(u8::MAX).into()
    }
}

/// `value`, to the decimal place of the second digit of `noise`.
fn rounded(value: f64, noise: f64) -> Score {
    let magnitude = |number: f64| number.abs().log10().floor();
    let decimals = (magnitude(value) - magnitude(noise) + 1.0).clamp(0.0, 16.0) as usize;
    let short: f64 = format!("{value:.decimals$e}").parse().unwrap_or(value);
    Score::new(short.clamp(f64::MIN, f64::MAX)).unwrap_or(Score::ZERO)
}
