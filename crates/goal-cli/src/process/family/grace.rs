//! Waiting for processes that are not our children.

use std::time::{Duration, Instant};

/// The time between the polite signal and the one that cannot be refused.
pub const GRACE: Duration = Duration::from_millis(500);

/// Polls `done` for at most `limit`. Only a parent can wait for a process without polling.
pub fn wait_until(limit: Duration, mut done: impl FnMut() -> bool) {
    let start = Instant::now();
    while !done() && start.elapsed() < limit {
        std::thread::sleep(Duration::from_millis(5));
    }
}
