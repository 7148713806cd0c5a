//! Whose work a recorded state is, and when the workspace may be restored.

use super::Draft;
use crate::command::RecordStep;
use crate::{
    Actor, Budget, Event, Goal, GoalId, IgnoredChanges, Recording, Refusal, RestoreKind, Status,
};

impl Draft {
    /// None of this needs a permit: what a cancelled turn left is recorded too.
    pub(super) fn record_step(&mut self, id: GoalId, step: RecordStep) -> Result<(), Refusal> {
        let goal = self.goal_with_id(id)?;
        match step {
            RecordStep::Add(recording) => self.add_recording(&goal, recording),
            RecordStep::StartRestore(restore) => {
                let actor = restorer(restore.kind);
                if actor == Actor::User && goal.turn().is_some() {
                    let action = "undo or redo in a turn of";
                    return Err(Refusal::Invalid { action, status: Status::Active });
                }
                self.emit(actor, Event::RestoreStarted { restore });
            }
            RecordStep::FinishRestore(recording) => {
                let recording = recording.with_ignored(IgnoredChanges::default());
                if let Some(kind) = goal.recorded.restoring().map(|restore| restore.kind) {
                    self.emit(restorer(kind), Event::RestoreFinished { kind, recording });
                }
            }
        }
        Ok(())
    }

    fn add_recording(&mut self, goal: &Goal, mut recording: Recording) {
        // If later turns went unrecorded, their work cannot be told from this one's.
        let turn = goal.recorded.open_turn.filter(|&turn| goal.meter(Budget::Turns).used() <= turn);
        if turn.is_some() || goal.recorded.latest() != Some(&recording.tree) {
            let actor = if turn.is_some() { Actor::Agent } else { Actor::Runtime };
            let changes = std::mem::take(&mut recording.ignored);
            if changes != IgnoredChanges::default() {
                self.emit(actor, Event::IgnoredFilesChanged { changes });
            }
            self.emit(actor, Event::WorkspaceRecorded { recording, turn });
        }
    }
}

const fn restorer(kind: RestoreKind) -> Actor {
    if kind.is_by_user() { Actor::User } else { Actor::Runtime }
}
