//! The limits on how long an agent's turn may run, and how long it may be silent.

use std::time::Duration;

use goal_settings::{Key, Settings};

/// Every moment given to it is the time since the turn began.
pub struct Timeouts {
    turn_limit: Option<Duration>,
    idle_limit: Option<Duration>,
    last_heard: Duration,
    /// Since when the agent has waited for a person, which is no time of its own.
    asking_since: Option<Duration>,
    spent_asking: Duration,
}

impl Timeouts {
    pub fn new(settings: &Settings) -> Self {
        Self {
            turn_limit: settings.turn_timeout(),
            idle_limit: settings.idle_timeout(),
            last_heard: Duration::ZERO,
            asking_since: None,
            spent_asking: Duration::ZERO,
        }
    }

    pub fn heard(&mut self, now: Duration) {
        self.last_heard = now;
    }

    pub fn set_asking(&mut self, now: Duration, is_asking: bool) {
        self.spent_asking += self.asking_since.map_or(Duration::ZERO, |since| now - since);
        self.asking_since = is_asking.then_some(now);
        self.heard(now);
    }

    /// Which limit has passed, in words.
    pub fn passed(&self, now: Duration) -> Option<String> {
        if self.asking_since.is_some() {
            return None;
        }
        let explain = |what: &str, limit: Duration, key: Key| {
            let limit = jiff::SignedDuration::try_from(limit).unwrap_or_default();
            format!("{what} {limit:#} (--{})", key.flag().unwrap_or_default())
        };
        let too_long = self.turn_limit.filter(|limit| now - self.spent_asking >= *limit);
        let too_quiet = self.idle_limit.filter(|limit| now - self.last_heard >= *limit);
        (too_long.map(|limit| explain("it ran for more than", limit, Key::TurnTimeout)))
            .or(too_quiet.map(|limit| explain("the agent was silent for", limit, Key::IdleTimeout)))
    }
}

#[cfg(test)]
mod tests {
    use goal_settings::{Layer, Sources};

    use super::*;

    #[test]
    fn waiting_for_a_person_counts_towards_neither_limit() {
        let mut flags = Layer::new();
        flags.set_text(Key::TurnTimeout, "30s").unwrap();
        flags.set_text(Key::IdleTimeout, "10s").unwrap();
        let mut timeouts = Timeouts::new(&Sources::new().flags(flags).load().unwrap());
        let at = Duration::from_secs;
        timeouts.set_asking(at(5), true);
        assert_eq!(timeouts.passed(at(100)), None);
        timeouts.set_asking(at(105), false);
        assert_eq!(timeouts.passed(at(114)), None);
        assert!(timeouts.passed(at(115)).unwrap().contains("--idle-timeout"));
        timeouts.heard(at(125));
        assert_eq!(timeouts.passed(at(129)), None);
        assert!(timeouts.passed(at(130)).unwrap().contains("--turn-timeout"));
    }
}
