//! The time of day, and time that passes only while this process runs.

use std::time::{Duration, Instant, SystemTime};

use goal_core::Timestamp;

pub fn now() -> Timestamp {
    SystemTime::now().into()
}

/// Measures towards a timeout. While this process is frozen it reads none of its children, so they
/// are not to blame for that time: a long gap between two readings counts as a short one.
pub struct Stopwatch {
    read_at: Instant,
    elapsed: Duration,
}

impl Stopwatch {
    /// Read it at least this often.
    pub const INTERVAL: Duration = Duration::from_millis(100);
    const LONGEST_GAP: Duration = Duration::from_millis(250);

    pub fn start() -> Self {
        Self { read_at: Instant::now(), elapsed: Duration::ZERO }
    }

    pub fn elapsed(&mut self) -> Duration {
        self.read(Instant::now())
    }

    /// How long to sleep before the next reading; `None` once `limit` has passed.
    pub fn next_sleep(&mut self, limit: Duration) -> Option<Duration> {
        let left = limit.saturating_sub(self.elapsed());
        (!left.is_zero()).then(|| left.min(Self::INTERVAL))
    }

    fn read(&mut self, now: Instant) -> Duration {
        let gap = now.saturating_duration_since(std::mem::replace(&mut self.read_at, now));
        self.elapsed += gap.min(Self::LONGEST_GAP);
        self.elapsed
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_freeze_is_not_counted() {
        let mut watch = Stopwatch::start();
        let after = |millis| watch.read_at + Duration::from_millis(millis);
        let readings = [after(100), after(200), after(3_600_000), after(3_600_100)];
        assert_eq!(readings.map(|now| watch.read(now).as_millis()), [100, 200, 450, 550]);
    }
}
