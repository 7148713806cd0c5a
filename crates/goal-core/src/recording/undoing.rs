//! Whether the user has taken back the files that a Goal completed with.

use super::TreeId;
use crate::{Event, Goal, Status};

/// Takes the events of one Goal, in order.
#[derive(Clone, Debug, Default)]
pub struct Undoing {
    latest: Option<TreeId>,
    /// The state that the user's first undo or redo since the Goal's end led away from.
    completed_with: Option<TreeId>,
}

impl Undoing {
    /// Whether [`has_changed`](Self::has_changed) can hold, so that the history is worth reading.
    pub fn may_concern(goal: &Goal) -> bool {
        goal.status() == Status::Complete && goal.recorded().untold.is_some()
    }

    /// Folds one event in.
    pub fn apply(&mut self, event: &Event) {
        match event {
            Event::WorkspaceRecorded { recording, .. }
            | Event::RestoreFinished { recording, .. } => {
                self.latest = Some(recording.tree.clone());
            }
            Event::RestoreStarted { restore }
                if restore.kind.is_by_user() && self.completed_with.is_none() =>
            {
                self.completed_with.clone_from(&self.latest);
            }
            Event::VerdictGiven { .. } | Event::Stopped { .. } => self.completed_with = None,
            _ => {}
        }
    }

    /// Whether an undo or a redo has left `goal` with other files than it completed with.
    pub fn has_changed(&self, goal: &Goal) -> bool {
        let is_other = |state: &TreeId| Some(state) != goal.recorded().latest();
        Self::may_concern(goal) && self.completed_with.as_ref().is_some_and(is_other)
    }
}
