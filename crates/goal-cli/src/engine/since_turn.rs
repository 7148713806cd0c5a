//! What the history says of the time since a turn was last handed the workspace.

use std::collections::HashSet;
use std::time::Duration;

use goal_core::limits::SLEEP_GAP;
use goal_core::{Event, Timestamp, TreeId};

use super::journal::Journal;
use crate::error::Result;

/// An undo looks back over at most this many recorded states.
const MAX_STATES: usize = 100;

#[derive(Default)]
pub(super) struct SinceTurn {
    /// The states that have been recorded since.
    pub states: HashSet<TreeId>,
    /// If there has been a break in the work since: when the turn's agent was surely gone.
    pub abandoned_at: Option<Duration>,
}

impl SinceTurn {
    /// `host_was_lost` if the last host is gone, although the history does not say so yet.
    pub fn read(journal: &Journal, mut host_was_lost: bool) -> Result<Self> {
        let mut found = Self::default();
        let mut was_resumed = false;
        for entry in journal.read_back() {
            let entry = entry?;
            let (at, event) = (entry.record().at, &entry.record().event);
            // The record before a loss is the host's last sign of life.
            let is_last_sign = std::mem::replace(&mut host_was_lost, *event == Event::HostLost);
            if is_last_sign || was_resumed && matches!(event, Event::Stopped { .. }) {
                found.abandon(at.after(SLEEP_GAP));
            }
            match event {
                Event::WorkspaceHandedOver { .. } | Event::Created { .. } => break,
                Event::Detached => found.abandon(at),
                Event::Resumed => was_resumed = true,
                Event::WorkspaceRecorded { recording, .. } if found.states.len() < MAX_STATES => {
                    found.states.insert(recording.tree().clone());
                }
                _ => {}
            }
        }
        Ok(found)
    }

    fn abandon(&mut self, at: Timestamp) {
        let at = Duration::from_millis(at.as_millis());
        self.abandoned_at = Some(self.abandoned_at.map_or(at, |later| later.min(at)));
    }
}
