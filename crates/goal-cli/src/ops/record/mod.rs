//! The record of a Goal's work: what changed, taking it back, and telling of it.

pub mod diff;
pub mod prune;
pub mod summary;
pub mod undo;
pub mod view;

use goal_core::{Event, Goal, Record, Timeline};
use goal_journal::{Position, Store};

use crate::engine::PROBLEM_NOTE;
use crate::error::{Error, Result};
use crate::workspace::record::Archive;

/// The records of the store's present Goal, oldest first.
fn history(store: &Store) -> Result<impl Iterator<Item = Result<Record>> + use<>> {
    let (mut newest_first, mut before) = (store.read_back(), Position::START);
    while let Some(entry) = newest_first.next() {
        if matches!(entry?.record().event, Event::Created { .. }) {
            before = newest_first.next().transpose()?.map_or(before, |entry| entry.position());
            break;
        }
    }
    Ok(store.read_after(before).map(|entry| Ok(entry?.record().clone())))
}

fn timeline(store: &Store) -> Result<Timeline> {
    let mut timeline = Timeline::default();
    for record in history(store)? {
        timeline.apply(&record?.event);
    }
    Ok(timeline)
}

/// The archive that has `goal`'s states.
fn archive(store: &Store, goal: &Goal) -> Result<Archive> {
    if goal.recorded().start().is_none() {
        let why = goal.note(PROBLEM_NOTE);
        return Err(Error::refused("nothing is recorded for this Goal")
            .hint(why.unwrap_or("the record begins with the first turn, unless --record=false")));
    }
    Archive::open_existing(&Archive::folder(store.path()))?.ok_or_else(Archive::missing_state)
}
