//! Which state each turn left, and where an undo or a redo leads.

use std::collections::{BTreeMap, BTreeSet};
use std::iter;

use super::{Changes, IgnoredChanges, Recording, Restore, RestoreKind, TreeId};
use crate::facts::Fact;
use crate::{Event, InputError, Record};

/// One run of a turn. A turn that was cancelled runs again under the same number.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Attempt {
    /// The state that it was given.
    pub from: TreeId,
    /// The state that it left.
    pub to: TreeId,
    /// How the two differ.
    pub changes: Changes,
    /// The step that holds its changes, if it made any.
    step: Option<usize>,
    end: Place,
}

/// A state, and how the workspace came to be in it.
#[derive(Clone, Debug, PartialEq, Eq)]
struct Place {
    tree: TreeId,
    /// The newest of the steps that it holds.
    step: Option<usize>,
    /// It has changed since a restore led here, so a redo must leave a way back to it.
    edited: bool,
}

/// What one undo takes back.
#[derive(Clone, Debug)]
struct Step {
    /// `None` for a redo.
    turn: Option<u64>,
    before: Place,
    /// The newest of the other steps that the workspace held after this one.
    builds_on: Option<usize>,
}

/// The record of one Goal. Start from the default, and [`apply`](Self::apply) its events in order.
#[derive(Clone, Debug, Default)]
pub struct Timeline {
    present: Option<Place>,
    steps: Vec<Step>,
    /// Where each undo began that no redo has answered, the newest last.
    undone: Vec<Place>,
    /// The end of each turn. The first entry is where the record begins.
    ends: BTreeMap<u64, Place>,
    attempts: BTreeMap<u64, Vec<Attempt>>,
    finished_turns: u64,
    restoring: Option<Restore>,
    /// While a redo is unfinished: where it began, and where it was to lead.
    redoing: Option<(Place, Place)>,
    /// The states that restores have set out for since the latest, without reaching them.
    unreached: Vec<TreeId>,
    beginning: Beginning,

    /// Of the state that is about to be recorded.
    ignored: IgnoredChanges,
}

/// What the first state of a record is.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
enum Beginning {
    #[default]
    InTime,
    /// It holds work, and whether that is of the running turn is yet to be seen.
    LateInTurn,
    Late,
}

impl Timeline {
    /// That of the newest Goal, from a history that is read backwards.
    #[doc(hidden)]
    pub fn recall<R: AsRef<Record>, E>(
        newest_first: impl IntoIterator<Item = Result<R, E>>,
    ) -> Result<Self, E> {
        let mut events = Vec::new();
        for record in newest_first {
            match &record?.as_ref().event {
                Event::Created { .. } => break,
                // The rest can be large, and `apply` passes over it.
                event @ (Event::TurnFinished { .. }
                | Event::WorkspaceRecorded { .. }
                | Event::WorkspaceHandedOver { .. }
                | Event::IgnoredFilesChanged { .. }
                | Event::FactSet { fact: Fact::RecordedLate }
                | Event::RestoreStarted { .. }
                | Event::RestoreFinished { .. }) => events.push(event.clone()),
                _ => {}
            }
        }
        let mut timeline = Self::default();
        events.iter().rev().for_each(|event| timeline.apply(event));
        Ok(timeline)
    }

    /// Folds one event in.
    pub fn apply(&mut self, event: &Event) {
        match event {
            Event::Created { .. } => *self = Self::default(),
            Event::TurnFinished { number, .. } => self.finish_turn(*number),
            Event::FactSet { fact: Fact::RecordedLate } => self.beginning = Beginning::LateInTurn,
            Event::IgnoredFilesChanged { changes } => self.ignored = *changes,
            Event::WorkspaceRecorded { recording, turn } => self.add(recording, *turn),
            Event::WorkspaceHandedOver { .. } => {
                self.end_restore();
                if self.beginning == Beginning::LateInTurn {
                    self.beginning = Beginning::Late;
                }
            }
            Event::RestoreStarted { restore } => self.start_restore(restore),
            Event::RestoreFinished { recording, .. } => {
                self.end_restore();
                self.unreached.clear();
                self.present.iter_mut().for_each(|place| place.tree = recording.tree.clone());
            }
            _ => {}
        }
    }

    /// Each turn that was recorded, with its runs.
    pub fn turns(&self) -> &BTreeMap<u64, Vec<Attempt>> {
        &self.attempts
    }

    /// How many turns had finished when the record began.
    pub fn begins_after(&self) -> Option<u64> {
        self.ends.keys().next().copied()
    }

    /// After restores were cut short, each file is as the latest state or one of these has it.
    pub fn unreached(&self) -> &[TreeId] {
        &self.unreached
    }

    /// Whether a turn that has not finished has left changes, for which no turn got credit. The
    /// history is read backwards.
    pub fn has_unfinished_work<R: AsRef<Record>, E>(
        newest_first: impl IntoIterator<Item = Result<R, E>>,
    ) -> Result<bool, E> {
        for record in newest_first {
            match &record?.as_ref().event {
                Event::WorkspaceRecorded { recording, turn: Some(_) }
                    if recording.since_last.files > 0 =>
                {
                    return Ok(true);
                }
                Event::Created { .. }
                | Event::TurnFinished { .. }
                | Event::RestoreFinished { .. } => break,
                _ => {}
            }
        }
        Ok(false)
    }

    /// For each turn, whether each of its attempts made changes that have been taken back.
    pub fn undone_attempts(&self) -> BTreeMap<u64, Vec<bool>> {
        let held: BTreeSet<usize> = self.steps_held().collect();
        let is_undone = |attempt: &Attempt| attempt.step.is_some_and(|step| !held.contains(&step));
        let turns = self.attempts.iter();
        turns.map(|(turn, attempts)| (*turn, attempts.iter().map(is_undone).collect())).collect()
    }

    /// One attempt at `turn`, counted from 1.
    pub fn attempt(&self, turn: u64, number: usize) -> Result<&Attempt, InputError> {
        let attempts = self.attempts.get(&turn).map(Vec::as_slice).unwrap_or_default();
        number.checked_sub(1).and_then(|index| attempts.get(index)).ok_or_else(|| {
            InputError(format!(
                "attempt {number} at turn {turn} is not recorded; the record has {}",
                attempts.len()
            ))
        })
    }

    /// The newest turn whose changes the workspace holds, or else where the record begins.
    pub(crate) fn newest_turn_held(&self) -> Option<u64> {
        self.turns_held().next().or(self.begins_after())
    }

    /// The turns whose changes the workspace holds, the newest first.
    fn turns_held(&self) -> impl Iterator<Item = u64> {
        self.steps_held().filter_map(|step| self.steps[step].turn)
    }

    fn steps_held(&self) -> impl Iterator<Item = usize> {
        let newest = self.present.as_ref().and_then(|place| place.step);
        iter::successors(newest, |&step| self.steps[step].builds_on)
    }

    /// Takes back the last turn that changed a file. After a crash it finishes an undo, or takes
    /// back a redo.
    pub fn undo(&self) -> Result<Restore, InputError> {
        if let Some((began_at, _)) = &self.redoing {
            return Ok(Restore { kind: RestoreKind::Undo(None), to: began_at.tree.clone() });
        }
        if let Some(restore) = &self.restoring {
            return Ok(restore.clone());
        }
        let step = self.last_step().ok_or_else(|| {
            InputError("there is nothing to undo: the workspace holds no turn's changes".into())
        })?;
        Ok(Restore { kind: RestoreKind::Undo(step.turn), to: step.before.tree.clone() })
    }

    /// Returns to the end of `turn`; 0 is the start.
    pub fn undo_to(&self, turn: u64) -> Result<Restore, InputError> {
        if turn == 0 && (self.beginning != Beginning::InTime || self.begins_after() > Some(0)) {
            let why =
                "the start is missing from the record, which begins after the agent had worked";
            return Err(InputError(why.to_owned()));
        }
        let place = self.ends.get(&turn).ok_or_else(|| {
            let span = self.begins_after().zip(self.ends.keys().next_back());
            InputError(match span {
                Some((first, last)) => format!(
                    "the end of turn {turn} is not recorded; the record goes from {first} to {last}"
                ),
                None => "nothing is recorded".to_owned(),
            })
        })?;
        Ok(Restore { kind: RestoreKind::UndoTo(turn), to: place.tree.clone() })
    }

    /// Returns to the end of one attempt at `turn`, counted from 1.
    pub fn undo_to_attempt(&self, turn: u64, number: usize) -> Result<Restore, InputError> {
        let to = self.attempt(turn, number)?.end.tree.clone();
        Ok(Restore { kind: RestoreKind::UndoTo(turn), to })
    }

    /// Returns to where the last undo began, or finishes a redo that was cut short.
    pub fn redo(&self) -> Result<Restore, InputError> {
        if let Some(restore) = self.restoring.as_ref().filter(|it| it.kind == RestoreKind::Redo) {
            return Ok(restore.clone());
        }
        let place = self.undone.last();
        let place = place.ok_or_else(|| InputError("there is no undo to take back".into()))?;
        Ok(Restore { kind: RestoreKind::Redo, to: place.tree.clone() })
    }

    fn last_step(&self) -> Option<&Step> {
        self.steps.get(self.present.as_ref()?.step?)
    }

    fn finish_turn(&mut self, number: u64) {
        self.finished_turns = number;
        if self.beginning == Beginning::LateInTurn {
            self.beginning = Beginning::Late;
            let first = self.ends.pop_first();
            self.ends.extend(first.map(|(_, place)| (number, place)));
        }
    }

    fn end_restore(&mut self) {
        self.restoring = None;
        self.redoing = None;
    }

    /// The end of `turn`, or of the attempt at it that left `tree`.
    fn end_of(&self, turn: u64, tree: &TreeId) -> Option<&Place> {
        let attempts = self.attempts.get(&turn).into_iter().flatten();
        let mut ends = self.ends.get(&turn).into_iter().chain(attempts.map(|it| &it.end));
        ends.find(|end| end.tree == *tree)
    }

    fn add(&mut self, recording: &Recording, turn: Option<u64>) {
        let tree = recording.tree.clone();
        let changes = recording.since_last;
        self.unreached.clear();
        let ignored = std::mem::take(&mut self.ignored);
        let can_be_undone = changes.files > 0 || ignored.replaced > 0;
        let Some(before) = self.present.clone() else {
            let first = Place { tree, step: None, edited: false };
            self.ends.insert(self.finished_turns, first.clone());
            self.present = Some(first);
            return;
        };
        let edited = before.edited || can_be_undone || ignored.added > 0;
        let mut after = Place { tree, edited, ..before };
        if let Some(number) = turn {
            let earlier = self.attempts.get(&number).and_then(|runs| runs.last());
            let goes_on = earlier.is_some_and(|run| run.to == before.tree)
                && self.last_step().is_some_and(|step| step.turn == turn);
            let from = before.tree.clone();
            if can_be_undone && !goes_on {
                after.step = Some(self.steps.len());
                let before = Place { edited: false, ..before };
                self.steps.push(Step { turn, builds_on: before.step, before });
            }
            let end = Place { edited: false, ..after.clone() };
            self.ends.insert(number, end.clone());
            let step = if can_be_undone { after.step } else { None };
            let attempt = Attempt { from, to: after.tree.clone(), changes, step, end };
            self.attempts.entry(number).or_default().push(attempt);
        }
        self.present = Some(after);
    }

    /// A restore counts from its start, so that one that was cut short can itself be taken back.
    fn start_restore(&mut self, restore: &Restore) {
        let Some(left) = self.present.clone() else { return };
        if !self.unreached.contains(&restore.to) {
            self.unreached.push(restore.to.clone());
        }
        // It starts again only if someone has edited what it left half done.
        let is_repeat = self.restoring.replace(restore.clone()).as_ref() == Some(restore);
        // Nobody asked for this one, so what was edited while the turn was scored stays in reach.
        if let RestoreKind::Discard(turn) = restore.kind
            && !is_repeat
        {
            let last = self.attempts.get_mut(&turn).and_then(|attempts| attempts.last_mut());
            for end in self.ends.get_mut(&turn).into_iter().chain(last.map(|it| &mut it.end)) {
                end.tree = left.tree.clone();
            }
        }
        let cut_short = if is_repeat { None } else { self.redoing.take() };
        if let Some((_, unreached)) = cut_short.as_ref().filter(|(_, it)| it.tree != left.tree) {
            self.undone.push(unreached.clone());
        }
        let destination = match restore.kind {
            _ if is_repeat => Some(Place { edited: false, ..left.clone() }),
            RestoreKind::UndoTo(turn) => self.end_of(turn, &restore.to).cloned(),
            RestoreKind::Undo(None) if cut_short.is_some() => {
                cut_short.map(|(began_at, _)| began_at)
            }
            RestoreKind::Redo => self.undone.pop(),
            RestoreKind::Undo(_) => self.last_step().map(|step| step.before.clone()),
            RestoreKind::Discard(turn) => {
                let step = self.last_step().filter(|step| step.turn == Some(turn));
                step.map(|step| step.before.clone())
            }
        };
        let mut reached = Place { tree: restore.to.clone(), ..destination.unwrap_or(left.clone()) };
        if restore.kind == RestoreKind::Redo && !is_repeat {
            self.redoing = Some((left.clone(), reached.clone()));
        }
        match restore.kind {
            RestoreKind::Redo if left.edited => {
                let builds_on = reached.step.replace(self.steps.len());
                self.steps.push(Step { turn: None, before: left, builds_on });
            }
            RestoreKind::Redo => {}
            _ => self.undone.push(left),
        }
        self.present = Some(reached);
    }
}
