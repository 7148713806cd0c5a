//! The record's last word on a Goal that is about to be cleared or replaced.

use goal_journal::Store;

use crate::engine::leaving::{has_loose_ends, stop_runner, tie_up};
use crate::error::Result;
use crate::home::Place;
use crate::ops::context::Context;

/// Sees to it that a turn which is running, or whose runner was killed, is recorded. A failure is
/// only a warning, since a Goal that cannot be recorded must still be possible to clear.
pub fn record_last_turn(context: &Context, place: &Place, store: &mut Store) {
    if let Err(error) = record(context, place, store) {
        (context.warn)(format!("the Goal's last turn could not be recorded: {error}"));
    }
}

fn record(context: &Context, place: &Place, store: &mut Store) -> Result {
    if store.state().goal().is_some_and(has_loose_ends) && store.is_attached() {
        stop_runner(store)?;
    }
    let Some(goal) = store.state().goal().filter(|goal| has_loose_ends(goal)) else {
        return Ok(());
    };
    let config = context.config_of(place, goal)?;
    let mut own = place.create()?;
    if config.folder.exists() && own.take_lease().is_ok() {
        tie_up(&config, own)?;
        store.refresh()?;
    }
    Ok(())
}
