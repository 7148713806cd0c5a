//! Returns the workspace to a recorded state, in an order that loses nothing in a crash: the
//! present state is made durable, the journal says what is to happen, and only then do files change.

use std::collections::HashSet;
use std::time::Duration;

use bstr::BString;
use goal_core::{
    Author, Command, Goal, GoalId, Provenance, Recorded, Recording, Restore, RestoreKind, Timeline,
    TreeId,
};
use goal_settings::Settings;

use super::journal::Journal;
use super::record::unlimited;
use super::since_turn::SinceTurn;
use crate::error::{Error, Result};
use crate::workspace::Fingerprinter;
use crate::workspace::record::{Archive, Circumstances, Comparison, Gap, Recorder, Restoration};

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
    /// Where the restores that were cut short were to lead.
    unreached: Vec<TreeId>,
    open_turn: Option<u64>,
}

impl Restorer<'_> {
    /// Writes nothing to the journal yet.
    pub fn present(&mut self, goal: &Goal) -> Result<Present> {
        let recording = self.take(goal)?;
        let tree = recording.tree().clone();
        let recorded = goal.recorded();
        let unreached = match recorded.restoring() {
            Some(_) => Timeline::recall(self.journal.read_back())?.unreached().to_vec(),
            None => Vec::new(),
        };
        let unfinished = match recorded.restoring() {
            Some(restore) if self.is_half_restored(&tree, recorded, &unreached)? => {
                Some(restore.clone())
            }
            _ => None,
        };
        let record = unfinished.is_none().then(|| Command::record_workspace(goal.id(), recording));
        Ok(Present {
            goal: goal.id(),
            tree,
            record,
            unfinished,
            unreached,
            open_turn: recorded.open_turn(),
        })
    }

    pub fn plan(&self, present: &Present, restore: &Restore) -> Result<Restoration> {
        self.plan_given(SinceTurn::read(self.journal, false)?, present, restore)
    }

    /// Plans a restore after a runner was killed, and before another has taken over.
    pub(super) fn plan_after_loss(
        &self,
        present: &Present,
        restore: &Restore,
    ) -> Result<Restoration> {
        self.plan_given(SinceTurn::read(self.journal, true)?, present, restore)
    }

    fn plan_given(
        &self,
        since_turn: SinceTurn,
        present: &Present,
        restore: &Restore,
    ) -> Result<Restoration> {
        let archive = &self.recorder.archive;
        let mut provenance = Provenance::since(restore.to(), self.journal.read_back())?;
        for unreached in &present.unreached {
            provenance.reach(unreached.clone(), None);
        }
        if present.unfinished.is_none() {
            provenance.reach(present.tree.clone(), present.open_turn);
        }
        let is_asked_for = !matches!(restore.kind(), RestoreKind::Discard(_));
        let mut known = circumstances(archive, &provenance, is_asked_for)?;
        // An earlier restore may have taken away the line that ignored a file.
        for state in &since_turn.states {
            let gaps = archive.compare(state, &present.tree)?.gaps.into_iter();
            known.was_ignored.extend(gaps.filter(Gap::was_ignored).map(|gap| gap.path));
        }
        // A restore that nobody asked for spares what the user has edited since the turn ended.
        known.spare_edits_after = if is_asked_for { None } else { since_turn.abandoned_at };
        let way = archive.compare(&present.tree, restore.to())?;
        Restoration::careful(archive, self.fingerprinter.root(), way, &known)
    }

    pub fn carry_out(
        &mut self,
        Present { goal, record, unfinished, .. }: Present,
        restore: Restore,
        plan: &mut Restoration,
    ) -> Result {
        let is_new = unfinished.as_ref() != Some(&restore);
        let wanted = restore.to().clone();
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
        let limits = unlimited(self.settings);
        Ok(self.recorder.take(self.fingerprinter, (goal.id(), goal.recorded()), limits)?.recording)
    }

    /// Whether every file of `tree` is as the latest state has it, or one that a restore set out for.
    fn is_half_restored(
        &self,
        tree: &TreeId,
        recorded: &Recorded,
        targets: &[TreeId],
    ) -> Result<bool> {
        let archive = &self.recorder.archive;
        let Some(latest) = recorded.latest() else { return Ok(false) };
        let since_latest = archive.compare(latest, tree)?;
        if since_latest.gaps.iter().any(Gap::has_come_to_light) {
            return Ok(false);
        }
        let work = since_latest.files.iter().filter(|change| change.new.is_some());
        let mut strangers: HashSet<&BString> = work.map(|change| &change.path).collect();
        let ignored = since_latest.ignored.iter().filter(|change| change.new.is_some());
        let ignored: HashSet<&BString> = ignored.map(|change| &change.path).collect();
        for unreached in targets {
            // Other ignored files are none of a restore's business.
            let due = archive.compare(latest, unreached)?.ignored;
            strangers.extend(due.iter().filter_map(|change| ignored.get(&change.path)));
        }
        for unreached in targets {
            let unlike = archive.compare(unreached, tree)?;
            let unlike: HashSet<&BString> =
                unlike.files.iter().chain(&unlike.ignored).map(|it| &it.path).collect();
            strangers.retain(|path| unlike.contains(path));
        }
        Ok(strangers.is_empty())
    }
}

/// What `provenance` tells of ignored files. What checks did to them counts only `with_checks`, since
/// a score's command may keep its log in one.
pub fn circumstances(
    archive: &Archive,
    provenance: &Provenance,
    with_checks: bool,
) -> Result<Circumstances> {
    let began_at = provenance.began_at().unwrap_or_default();
    let recorded_at = Duration::from_millis(began_at.as_millis());
    let mut known = Circumstances { recorded_at, ..Circumstances::default() };
    for transition in provenance.transitions() {
        let paths = match transition.author {
            Author::Agent(_) => &mut known.changed_by_goal,
            Author::Check if with_checks => &mut known.changed_by_goal,
            Author::Restore(_) => &mut known.restored,
            _ => continue,
        };
        // Work counts too, since a turn may have changed a file while it was not ignored.
        let Comparison { files, ignored, .. } =
            archive.compare(&transition.from, &transition.to)?;
        paths.extend(files.into_iter().chain(ignored).map(|change| change.path));
    }
    Ok(known)
}
