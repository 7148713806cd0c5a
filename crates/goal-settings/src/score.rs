//! The settings of a Goal with a score.

use goal_core::{Aim, Direction, Gain, Score};

use crate::settings::Settings;
use crate::table::Key;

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

impl Settings {
    /// How the workspace is scored, if it is; or how the settings for that contradict each other.
    pub fn aim(&self) -> Result<Option<Aim>, &'static str> {
        let (target, min_gain) = (self.text(Key::Target), self.text(Key::MinGain));
        let aim = match (self.text(Key::Maximize), self.text(Key::Minimize)) {
            (Some(command), None) => Aim::new(command, Direction::Maximize),
            (None, Some(command)) => Aim::new(command, Direction::Minimize),
            (Some(_), Some(_)) => {
                return Err(
                    "a Goal has one score: drop --maximize or --minimize, or give it as \"\"",
                );
            }
            (None, None) if target.or(min_gain).is_some() => {
                return Err("--target and --min-gain need a score: add --maximize or --minimize");
            }
            (None, None) => return Ok(None),
        };
        if !self.record() {
            return Err("a Goal with a score undoes turns, so it needs the record: give --record");
        }
        let aim = aim.with_target(target.and_then(parse));
        Ok(Some(aim.with_min_gain(min_gain.and_then(parse_gain))))
    }
}
