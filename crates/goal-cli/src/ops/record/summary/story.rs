//! What a Goal's history says of its files.

use std::collections::BTreeSet;

use goal_core::{Event, Provenance, Record, Timeline, Undoing};

#[derive(Default)]
pub(super) struct Story {
    /// The states before and after each turn.
    pub timeline: Timeline,
    pub provenance: Provenance,
    pub undoing: Undoing,
    /// The files in which a merge left a conflict.
    pub conflicts: BTreeSet<String>,
}

impl Story {
    /// Takes the records of one Goal, in order.
    pub fn apply(&mut self, record: &Record) {
        self.timeline.apply(&record.event);
        self.provenance.apply(record);
        self.undoing.apply(&record.event);
        if let Event::Merged { conflicts, .. } = &record.event {
            self.conflicts.extend(conflicts.iter().cloned());
        }
    }
}
