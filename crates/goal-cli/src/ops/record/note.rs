//! Finds what a Goal's agent has told a reviewer of its work.

use std::collections::BTreeMap;

use goal_core::delivery::Note;
use goal_core::view::{EventDetail, EventView};
use goal_core::{Event, Goal, Timeline};
use goal_journal::Store;

use super::history;
use crate::error::{OrLog, Result};
use crate::ops::turns::Turns;

/// The last commit message that the agent wrote for work which stands. With none, it is the closing
/// words of the last turn that changed files, unless that turn only made the work fit its branch.
pub fn of(store: &Store, goal: &Goal) -> Note {
    // Work is committed even if its history cannot be read.
    find(store, goal).or_log("read the agent's note").unwrap_or_default()
}

fn find(store: &Store, goal: &Goal) -> Result<Note> {
    let mut turns = Turns::default();
    let mut timeline = Timeline::default();
    // By the position of their attempt.
    let mut notes: BTreeMap<usize, Note> = BTreeMap::new();
    let mut attempts_before_landing = None;
    for entry in history(store, goal.id())? {
        let entry = entry?;
        turns.apply(&entry);
        timeline.apply(&entry.record().event);
        if matches!(entry.record().event, Event::SentBack { .. }) {
            attempts_before_landing.get_or_insert(turns.attempts.len());
        }
        if let Some(EventView { detail: EventDetail::AgentText { text, .. }, .. }) =
            EventView::new(entry.record())
            && let Some(position) = turns.attempts.len().checked_sub(1)
        {
            notes.insert(position, Note::in_closing(&text));
        }
    }
    let attempts = turns.marked(&timeline);
    let standing =
        notes.into_iter().filter(|(it, _)| attempts.get(*it).is_some_and(|it| !it.is_undone));
    let best = standing.max_by_key(|(position, note)| {
        let is_message = note.subject.is_some();
        let is_own_work = attempts_before_landing.is_none_or(|count| *position < count);
        (is_message, is_message || is_own_work, is_message || attempts[*position].changes.is_some())
    });
    Ok(best.map(|(_, note)| note).unwrap_or_default())
}
