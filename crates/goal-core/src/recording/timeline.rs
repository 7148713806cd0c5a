//! Which state each turn left, and where an undo or a redo leads.

use std::collections::{BTreeMap, BTreeSet};
use std::iter;

use super::{Changes, Recording, Restore, RestoreKind, TreeId};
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
}

/// A state, and how the workspace came to be in it.
#[derive(Clone, Debug)]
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
            Event::TurnFinished { number, .. } => self.finished_turns = *number,
            Event::WorkspaceRecorded { recording, turn } => self.add(recording, *turn),
            Event::WorkspaceHandedOver { .. } => self.restoring = None,
            Event::RestoreStarted { restore } => self.start_restore(restore),
            Event::RestoreFinished { recording, .. } => {
                self.restoring = None;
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

    /// The turns that changed files, and whose changes have been taken back.
    pub fn undone_turns(&self) -> BTreeSet<u64> {
        let held: BTreeSet<u64> = self.turns_held().collect();
        self.steps.iter().filter_map(|step| step.turn).filter(|turn| !held.contains(turn)).collect()
    }

    /// The newest turn whose changes the workspace holds, or else where the record begins.
    pub(crate) fn newest_turn_held(&self) -> Option<u64> {
        self.turns_held().next().or(self.begins_after())
    }

    /// The turns whose changes the workspace holds, the newest first.
    fn turns_held(&self) -> impl Iterator<Item = u64> {
        let newest = self.present.as_ref().and_then(|place| place.step);
        let held = iter::successors(newest, |&step| self.steps[step].builds_on);
        held.filter_map(|step| self.steps[step].turn)
    }

    /// Takes back the last turn that changed a file, or finishes an undo that was cut short.
    pub fn undo(&self) -> Result<Restore, InputError> {
        if let Some(restore) = self.restoring.as_ref().filter(|it| it.kind != RestoreKind::Redo) {
            return Ok(restore.clone());
        }
        let step = self.last_step().ok_or_else(|| {
            InputError("there is nothing to undo: the workspace holds no turn's changes".into())
        })?;
        Ok(Restore { kind: RestoreKind::Undo(step.turn), to: step.before.tree.clone() })
    }

    /// Returns to the end of `turn`; 0 is the start.
    pub fn undo_to(&self, turn: u64) -> Result<Restore, InputError> {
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

    fn add(&mut self, recording: &Recording, turn: Option<u64>) {
        let (tree, changes) = (recording.tree.clone(), recording.since_last);
        let Some(before) = self.present.clone() else {
            let first = Place { tree, step: None, edited: false };
            self.ends.insert(self.finished_turns, first.clone());
            self.present = Some(first);
            return;
        };
        let mut after = Place { tree, edited: before.edited || changes.files > 0, ..before };
        if let Some(number) = turn {
            let earlier = self.attempts.get(&number).and_then(|runs| runs.last());
            let goes_on = earlier.is_some_and(|run| run.to == before.tree)
                && self.last_step().is_some_and(|step| step.turn == turn);
            let attempt = Attempt { from: before.tree.clone(), to: after.tree.clone(), changes };
            self.attempts.entry(number).or_default().push(attempt);
            if changes.files > 0 && !goes_on {
                after.step = Some(self.steps.len());
                let before = Place { edited: false, ..before };
                self.steps.push(Step { turn, builds_on: before.step, before });
            }
            self.ends.insert(number, Place { edited: false, ..after.clone() });
        }
        self.present = Some(after);
    }

    /// A restore counts from its start, so that one that was cut short can itself be taken back.
    fn start_restore(&mut self, restore: &Restore) {
        let Some(left) = self.present.clone() else { return };
        // It starts again only if someone has edited what it left half done.
        let is_repeat = self.restoring.replace(restore.clone()).as_ref() == Some(restore);
        // Nobody asked for this one, so what was edited while the turn was scored stays in reach.
        if let RestoreKind::Discard(turn) = restore.kind
            && let Some(end) = self.ends.get_mut(&turn).filter(|_| !is_repeat)
        {
            end.tree = left.tree.clone();
        }
        let goal = match restore.kind {
            _ if is_repeat => Some(Place { edited: false, ..left.clone() }),
            RestoreKind::UndoTo(turn) => self.ends.get(&turn).cloned(),
            RestoreKind::Redo => self.undone.pop(),
            RestoreKind::Undo(_) => self.last_step().map(|step| step.before.clone()),
            RestoreKind::Discard(turn) => {
                let step = self.last_step().filter(|step| step.turn == Some(turn));
                step.map(|step| step.before.clone())
            }
        };
        let mut reached = Place { tree: restore.to.clone(), ..goal.unwrap_or(left.clone()) };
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
