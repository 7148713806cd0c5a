//! Returns the workspace to a recorded state, in an order that loses nothing in a crash: the
//! present state is made durable, the journal says what is to happen, and only then do files change.

use std::collections::HashSet;

use bstr::{BString, ByteSlice};
use goal_core::{Command, Goal, GoalId, Recording, Restore, RestoreKind, TreeId};
use goal_settings::Settings;

use super::journal::Journal;

use super::since_turn::SinceTurn;
use crate::error::{Error, Result};
use crate::workspace::record::{Gap, Limits, Recorder, Restoration};
use crate::workspace::{Fingerprinter, changed_after};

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
        let archive = &self.recorder.archive;
        let since_turn = SinceTurn::read(self.journal)?;
        // An earlier restore may have taken away the line that ignored a file.
        let mut was_ignored = HashSet::new();
        for state in &since_turn.states {
            let gaps = archive.compare(state, &present.tree)?.gaps.into_iter();
            was_ignored.extend(gaps.filter(Gap::was_ignored).map(|gap| gap.path));
        }
        let is_asked_for = !matches!(restore.kind(), RestoreKind::Discard(_));
        // A restore that nobody asked for spares what the user has edited since the turn ended.
        let spare_edits_after = if is_asked_for { None } else { since_turn.abandoned_at };
        let is_edited = |path: &BString| {
            let file = self.fingerprinter.root().join(path.to_path_lossy());
            spare_edits_after.is_some_and(|time| changed_after(&file, time))
        };
        Ok(Restoration::new(archive.compare(&present.tree, restore.to())?, &was_ignored, is_edited))
    }

    pub fn carry_out(
        &mut self,
        Present { goal, record, unfinished, .. }: Present,
        restore: Restore,
        plan: &mut Restoration,
    ) -> Result {
        let (is_new, wanted) = (unfinished.as_ref() != Some(&restore), restore.to().clone());
        let start = is_new.then(|| Command::start_restore(goal, restore));
        self.journal.store().dispatch_all(record.into_iter().chain(start))?;
        let before = self.goal()?;
        plan.apply(&self.recorder.archive, self.fingerprinter.root())?;
        let reached = self.take(&before)?;
        if self.recorder.archive.compare(reached.tree(), &wanted)?.files.is_empty() {
            return self.journal.report([Command::finish_restore(goal, reached)]);
        }
        // What was left alone or edited meanwhile is a change of its own, which a redo must not drop.
        let wanted = self.recorder.measure(wanted, before.recorded())?;
        self.journal.report([Command::finish_restore(goal, wanted)])?;
        let reached = self.recorder.measure(reached.tree().clone(), self.goal()?.recorded())?;
        self.journal.report([Command::record_workspace(goal, reached)])
    }

    fn goal(&self) -> Result<Goal> {
        let goal = self.journal.state().goal().cloned();
        goal.ok_or_else(|| Error::refused("the Goal has been cleared"))
    }

    /// A full record must not stand in the way of an undo.
    fn take(&mut self, goal: &Goal) -> Result<Recording> {
        let limits = Limits { file_bytes: self.settings.record_file_bytes(), ..Limits::NONE };
        Ok(self.recorder.take(self.fingerprinter, (goal.id(), goal.recorded()), limits)?.recording)
    }

    /// Whether every file of `tree` is as `from` or `to` has it.
    fn is_between(&self, tree: &TreeId, from: &TreeId, to: &TreeId) -> Result<bool> {
        let archive = &self.recorder.archive;
        let (from, to) = (archive.compare(from, tree)?, archive.compare(to, tree)?);
        let [unlike_from, unlike_to] = [&from, &to].map(|comparison| {
            let present = comparison.files.iter().filter(|change| change.new.is_some());
            present.map(|change| &change.path).collect::<HashSet<_>>()
        });
        Ok(unlike_from.is_disjoint(&unlike_to) && !from.gaps.iter().any(Gap::has_come_to_light))
    }
}
