//! What a Goal's history says of its files.

use std::collections::BTreeSet;

use goal_core::{Event, Provenance, Record, Timeline, TreeId};

#[derive(Default)]
pub(super) struct Story {
    /// The states before and after each turn.
    pub timeline: Timeline,
    pub provenance: Provenance,
    /// The state that the first undo or redo since the last verdict led away from.
    pub verified_state: Option<TreeId>,
    /// The files in which a merge left a conflict.
    pub conflicts: BTreeSet<String>,
    latest: Option<TreeId>,
}

impl Story {
    /// Takes the records of one Goal, in order.
    pub fn apply(&mut self, record: &Record) {
        self.timeline.apply(&record.event);
        self.provenance.apply(record);
        match &record.event {
            Event::WorkspaceRecorded { recording, .. }
            | Event::RestoreFinished { recording, .. } => {
                self.latest = Some(recording.tree().clone());
            }
            Event::Merged { conflicts, .. } => self.conflicts.extend(conflicts.iter().cloned()),
            Event::RestoreStarted { .. } if self.verified_state.is_none() => {
                self.verified_state = self.latest.clone();
            }
            Event::VerdictGiven { .. } => self.verified_state = None,
            _ => {}
        }
    }
}
