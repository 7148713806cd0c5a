//! Returns the workspace to a recorded state, in an order that loses nothing in a crash: the
//! present state is made durable, the journal says what is to happen, and only then do files change.

use std::collections::HashSet;

use goal_core::{Command, Goal, GoalId, Recording, Restore, TreeId};
use goal_settings::Settings;

use super::journal::Journal;
use super::record::limits;
use crate::error::{Error, Result};
use crate::workspace::Fingerprinter;
use crate::workspace::record::{Limits, Recorder, Restoration};

pub struct Restorer<'a> {
    pub journal: &'a Journal,
    pub recorder: &'a mut Recorder,
    pub fingerprinter: &'a mut Fingerprinter,
    pub settings: &'a Settings,
}

/// The workspace as a restore finds it.
pub struct Present {
    goal: GoalId,
    tree: TreeId,
    /// What names it in the journal; `None` if it is only what a crash left half restored.
    pub record: Option<Command>,
    unfinished: Option<Restore>,
}

impl Restorer<'_> {
    /// Writes nothing to the journal yet.
    pub fn present(&mut self, goal: &Goal) -> Result<Present> {
        let recording = self.take(goal)?;
        let (tree, recorded) = (recording.tree().clone(), goal.recorded());
        let unfinished = match recorded.restoring().zip(recorded.latest()) {
            Some((restore, from)) if self.is_between(&tree, from, restore.to())? => {
                Some(restore.clone())
            }
            _ => None,
        };
        let record = unfinished.is_none().then(|| Command::record_workspace(goal.id(), recording));
        Ok(Present { goal: goal.id(), tree, record, unfinished })
    }

    pub fn plan(&self, present: &Present, restore: &Restore) -> Result<Restoration> {
        Ok(self.recorder.archive.compare(&present.tree, restore.to())?.into())
    }

    pub fn carry_out(&mut self, present: Present, restore: Restore, plan: &Restoration) -> Result {
        let Present { goal, record, unfinished, .. } = present;
        let is_new = unfinished.as_ref() != Some(&restore);
        let start = is_new.then(|| Command::start_restore(goal, restore));
        self.journal.store().dispatch_all(record.into_iter().chain(start))?;
        let state = self.journal.state();
        let goal = state.goal().ok_or_else(|| Error::refused("the Goal has been cleared"))?;
        plan.apply(&self.recorder.archive, self.fingerprinter.root())?;
        let recording = self.take(goal)?;
        self.journal.report([Command::finish_restore(goal.id(), recording)])
    }

    /// A full record must not stand in the way of an undo.
    fn take(&mut self, goal: &Goal) -> Result<Recording> {
        let limits = Limits { store_bytes: u64::MAX, ..limits(self.settings) };
        Ok(self.recorder.take(self.fingerprinter, (goal.id(), goal.recorded()), limits)?.recording)
    }

    /// Whether every file of `tree` is as `from` or `to` has it.
    fn is_between(&self, tree: &TreeId, from: &TreeId, to: &TreeId) -> Result<bool> {
        let unlike = |other| -> Result<HashSet<_>> {
            let changes = self.recorder.archive.compare(tree, other)?.files.into_iter();
            Ok(changes.filter(|change| change.old.is_some()).map(|change| change.path).collect())
        };
        Ok(unlike(from)?.is_disjoint(&unlike(to)?))
    }
}
