//! Who changed a Goal's files: its turns, and outside them the user, a check, a merge or a hooked agent.

use std::collections::BTreeSet;

use goal_core::view::{EventDetail, EventView};
use goal_core::{Event, Host, Record, Timeline, TreeId};

#[derive(Default)]
pub(super) struct Story {
    /// The states before and after each turn.
    pub timeline: Timeline,
    /// The states before and after each edit that the user made between two turns.
    pub users_edits: Vec<(TreeId, TreeId)>,
    /// The states before and after each time that a check changed files.
    pub by_products: Vec<(TreeId, TreeId)>,
    /// The states before and after what the agent of a Stop hook did ahead of its first turn.
    pub head_start: Option<(TreeId, TreeId)>,
    /// The state that the first undo or redo since the last verdict led away from.
    pub verified_state: Option<TreeId>,
    /// The files in which a merge left a conflict.
    pub conflicts: BTreeSet<String>,
    latest: Option<TreeId>,
    author: Author,
}

/// Whose work a change is that is recorded now, and belongs to no turn.
#[derive(Clone, Copy, Default)]
enum Author {
    #[default]
    User,
    Check,
    Merge,
    HookedAgent,
}

impl Story {
    /// Takes the records of one Goal, in order.
    pub fn apply(&mut self, record: &Record) {
        self.timeline.apply(&record.event);
        match &record.event {
            Event::WorkspaceRecorded { recording, turn } => {
                let after = recording.tree().clone();
                let before = self.latest.replace(after.clone());
                let change = before.filter(|_| turn.is_none()).map(|before| (before, after));
                match self.author {
                    Author::User => self.users_edits.extend(change),
                    Author::Check => self.by_products.extend(change),
                    Author::HookedAgent => self.head_start = change,
                    Author::Merge => self.author = Author::User,
                }
            }
            Event::Merged { conflicts, .. } => {
                self.conflicts.extend(conflicts.iter().cloned());
                self.author = Author::Merge;
            }
            Event::Attached { host: Host::Intermittent } if self.latest.is_none() => {
                self.author = Author::HookedAgent;
            }
            Event::RestoreFinished { recording, .. } => {
                self.latest = Some(recording.tree().clone());
            }
            Event::RestoreStarted { .. } if self.verified_state.is_none() => {
                self.verified_state = self.latest.clone();
            }
            Event::VerdictGiven { .. } => {
                self.verified_state = None;
                self.author = Author::User;
            }
            Event::WorkspaceHandedOver { .. }
            | Event::TurnFinished { .. }
            | Event::Cancelled { .. } => self.author = Author::User,
            Event::Stopped { .. } if !matches!(self.author, Author::Merge) => {
                self.author = Author::User
            }
            _ if tells_of_a_check(record) => self.author = Author::Check,
            _ => {}
        }
    }
}

fn tells_of_a_check(record: &Record) -> bool {
    matches!(
        EventView::new(record).map(|view| view.detail),
        Some(
            EventDetail::Check { .. }
                | EventDetail::Baseline { .. }
                | EventDetail::HiddenCheck { .. }
                | EventDetail::Scored { .. }
        )
    )
}
