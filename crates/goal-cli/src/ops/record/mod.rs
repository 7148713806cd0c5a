//! The record of a Goal's work: what changed, taking it back, and telling of it.

pub mod chain;
pub mod diff;
pub mod leaving;
pub mod leftovers;
pub mod neighbours;
pub mod note;
pub mod previous;
pub mod prune;
pub mod summary;
pub mod undo;
pub mod view;

use std::path::Path;

use goal_core::{Event, Goal, GoalId, Provenance, Record, State, Timeline, Undoing};
use goal_journal::{Entry, Position, Store};

use crate::error::{Error, Result};
use crate::workspace::record::{Archive, Comparison};

/// What to tell of a Goal that [was recorded late](Goal::was_recorded_late).
pub const START_IS_MISSING: &str = "the start is missing from the record, so what was changed before its \
    first state can be neither shown nor undone";

/// The entries of `goal`, oldest first.
fn history(store: &Store, goal: GoalId) -> Result<impl Iterator<Item = Result<Entry>> + use<>> {
    let mut newest_first = store.read_back();
    let mut before = Position::START;
    while let Some(entry) = newest_first.next() {
        if created(entry?.record()) == Some(goal) {
            before = newest_first.next().transpose()?.map_or(before, |entry| entry.position());
            break;
        }
    }
    let entries = store.read_after(before).map(|entry| Ok(entry?));
    let begins_another = move |entry: &Entry| created(entry.record()).is_some_and(|id| id != goal);
    Ok(entries.take_while(move |entry| !entry.as_ref().is_ok_and(begins_another)))
}

const fn created(record: &Record) -> Option<GoalId> {
    if let Event::Created { id, .. } = record.event { Some(id) } else { None }
}

fn timeline(store: &Store, goal: GoalId) -> Result<Timeline> {
    let mut timeline = Timeline::default();
    for entry in history(store, goal)? {
        timeline.apply(&entry?.record().event);
    }
    Ok(timeline)
}

fn provenance(store: &Store, goal: GoalId) -> Result<Provenance> {
    let mut provenance = Provenance::default();
    for entry in history(store, goal)? {
        provenance.apply(entry?.record());
    }
    Ok(provenance)
}

/// Whether an undo has changed the files since `goal`, which is in `journal`, completed.
pub fn is_undone(goal: &Goal, journal: &Path) -> Result<bool> {
    if !Undoing::may_concern(goal) {
        return Ok(false);
    }
    let Some(store) = Store::open_existing(journal)? else { return Ok(false) };
    let mut undoing = Undoing::default();
    for entry in history(&store, goal.id())? {
        undoing.apply(&entry?.record().event);
    }
    Ok(undoing.has_changed(goal))
}

/// The last Goal that was cleared or replaced, as it ended. Its states last until they are pruned.
pub fn previous_goal(store: &Store) -> Result<Option<Goal>> {
    let present = store.state().goal().map(Goal::id);
    for entry in store.read_back() {
        let Some(id) = created(entry?.record()).filter(|id| Some(*id) != present) else { continue };
        return goal_as_it_ended(store, id);
    }
    Ok(None)
}

/// One of the store's earlier Goals.
fn goal_as_it_ended(store: &Store, id: GoalId) -> Result<Option<Goal>> {
    let mut state = State::default();
    for entry in history(store, id)? {
        let entry = entry?;
        if !matches!(entry.record().event, Event::Cleared) {
            state.apply(entry.record());
        }
    }
    Ok(state.goal().cloned())
}

/// The archive that has `goal`'s states.
fn archive(store: &Store, goal: &Goal) -> Result<Archive> {
    if goal.recorded().start().is_none() {
        let why = goal.recording_problem();
        return Err(Error::refused("nothing is recorded for this Goal")
            .hint(why.unwrap_or("the record begins with the first turn, unless --record=false")));
    }
    Archive::open_existing(&Archive::folder(store.path()))?.ok_or_else(Archive::missing_state)
}

/// All that `goal` has changed, by paths from its workspace. Where it has a change of its own, as
/// against its branch, that is what its commit holds.
fn whole_change(archive: &Archive, goal: &Goal) -> Result<Comparison> {
    if let Some(own) = &goal.delivery().change {
        return Ok(archive
            .compare(&own.from, &own.to)?
            .seen_from(&archive.origin(goal.id())?.prefix));
    }
    let recorded = goal.recorded();
    let (start, latest) =
        recorded.start().zip(recorded.latest()).ok_or_else(Archive::missing_state)?;
    archive.compare(start, latest)
}
