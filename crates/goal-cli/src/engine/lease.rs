//! Becoming the one host that drives a Goal.

use std::thread;
use std::time::{Duration, Instant};

use goal_journal::Store;

use crate::error::Result;

const PATIENCE: Duration = Duration::from_secs(10);
const POLL: Duration = Duration::from_millis(50);

/// The runner of a Goal that has just stopped may still be ending its agent, and is waited for.
pub fn take_lease(store: &mut Store, give_up: impl Fn() -> bool) -> Result {
    let began = Instant::now();
    while let Err(error) = store.take_lease() {
        let is_leaving = matches!(error, goal_journal::Error::LeaseHeld)
            && store.state().goal().is_none_or(|goal| goal.stop().is_some());
        if !is_leaving || began.elapsed() > PATIENCE || give_up() {
            return Err(error.into());
        }
        thread::sleep(POLL);
    }
    Ok(())
}
