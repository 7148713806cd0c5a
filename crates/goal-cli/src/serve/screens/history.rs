//! A Goal's whole history, folded to its turns and checks. Only what is new is read each time.

use std::collections::VecDeque;
use std::sync::Arc;

use goal_core::view::{Decision, EventDetail, EventView};
use goal_core::{CancelCause, Event, GoalId, Record, ScoreOutcome, Timeline};
use goal_journal::index::IndexedGoal;
use goal_journal::{Entry, Position, Store};
use parking_lot::Mutex;

use super::messages::Messages;
use super::review::Remembered;
use super::turns::{Attempt, Ending, Spend};
use super::verification::Checks;
use crate::error::Result;
use crate::ops::context::may_reach_agent;
use crate::serve::feed::is_foreign;
use crate::ui::Format;
use crate::ui::passages::cancel_cause;
use crate::ui::story::{self, Depth, Storyteller};

/// How many Goals' histories are remembered.
const REMEMBERED: usize = 8;

/// The histories that were asked for last. It is only a cache.
#[derive(Clone, Default)]
pub struct Histories(Arc<Mutex<VecDeque<History>>>);

impl Histories {
    /// Calls `show` with the history, and with the error that kept it from being read to its end.
    pub fn with<T>(
        &self,
        store: &Store,
        goal: &IndexedGoal,
        show: impl FnOnce(&History, Option<crate::error::Error>) -> T,
    ) -> T {
        let known = {
            let mut all = self.0.lock();
            let index = all.iter().position(|history| history.goal == goal.goal().id());
            index.and_then(|index| all.remove(index))
        };
        let reveals = !may_reach_agent(store.state());
        let known = known.filter(|it| it.reveals == reveals && it.is_part_of(store));
        let mut history = known.unwrap_or_else(|| History::new(goal, reveals));
        let problem = history.read(store, goal.last()).err();
        let shown = show(&history, problem);
        let mut all = self.0.lock();
        all.push_front(history);
        all.truncate(REMEMBERED);
        shown
    }
}

pub struct History {
    pub goal: GoalId,
    /// What comes before the Goal's first record.
    pub origin: Position,
    pub attempts: Vec<Attempt>,
    pub checks: Checks,
    /// Whether hidden checks are spelled out.
    pub reveals: bool,
    pub messages: Messages,
    pub record: Timeline,
    pub review: Remembered,
    /// The index of the attempt that was last given the workspace.
    has_workspace: Option<usize>,
    /// The records that the timeline has a line for.
    pub told: Vec<Position>,
    /// What was spent before the first turn, which is given it.
    early: Spend,
    teller: Storyteller,
    last: Option<Entry>,
}

pub fn storyteller(depth: Depth, reveals: bool) -> Storyteller {
    let mut teller = Storyteller::new(Format { json: false }, depth);
    teller.reveals = reveals;
    teller
}

impl History {
    fn new(goal: &IndexedGoal, reveals: bool) -> Self {
        Self {
            goal: goal.goal().id(),
            origin: goal.first().previous(),
            attempts: Vec::new(),
            checks: Checks::default(),
            reveals,
            messages: Messages::default(),
            record: Timeline::default(),
            review: Remembered::default(),
            has_workspace: None,
            told: Vec::new(),
            early: Spend::default(),
            teller: storyteller(Depth::Brief, reveals),
            last: None,
        }
    }

    /// A repair or an import may have put another journal in the place of the one that was read.
    fn is_part_of(&self, store: &Store) -> bool {
        self.last.as_ref().is_some_and(|last| {
            let found = store.read_after(last.position().previous()).next();
            found.is_some_and(|found| found.is_ok_and(|found| found.record() == last.record()))
        })
    }

    fn read(&mut self, store: &Store, end: Position) -> Result {
        let start = self.last.as_ref().map_or(self.origin, Entry::position);
        let count = u64::from(end).saturating_sub(start.into());
        for entry in store.read_after(start).take(count as usize) {
            let entry = entry?;
            if !is_foreign(entry.record(), self.goal) {
                self.take(entry.position(), entry.record());
            }
            self.last = Some(entry);
        }
        Ok(())
    }

    fn take(&mut self, position: Position, record: &Record) {
        self.told.extend(self.teller.narrate(record).map(|_| position));
        self.messages.apply(&record.event);
        self.record.apply(&record.event);
        match record.event {
            Event::WorkspaceHandedOver { .. } => {
                self.has_workspace = self.attempts.len().checked_sub(1)
            }
            Event::TurnStarted { permit, number, kind } => {
                let spend = std::mem::take(&mut self.early);
                self.attempts.push(Attempt::new(permit, number, kind, position, spend));
            }
            Event::Spent { permit, usage } => {
                // A cancelled turn may report after the next has begun.
                let own = self.attempts.iter().rposition(|attempt| attempt.permit == permit);
                self.spend_of(own).add(Spend::of(usage));
            }
            Event::Cancelled { cause: CancelCause::Unneeded, .. } => {
                self.early.add(self.attempts.pop().map(|it| it.spend).unwrap_or_default());
            }
            Event::TimeCharged { millis } => {
                self.spend_of(None).add(Spend { millis, ..Spend::default() });
            }
            _ => {
                if let Some(event) = story::view(record, self.reveals) {
                    self.note(event);
                }
            }
        }
    }

    /// Of the attempt at `index`, or else of the latest.
    fn spend_of(&mut self, index: Option<usize>) -> &mut Spend {
        match index.or(self.attempts.len().checked_sub(1)) {
            Some(index) => &mut self.attempts[index].spend,
            None => &mut self.early,
        }
    }

    fn note(&mut self, EventView { at, detail, .. }: EventView) {
        self.checks.apply(at, &detail, self.attempts.last().map(|attempt| attempt.number));
        let earlier = match detail {
            // What a cancelled turn left is recorded after the next has begun.
            EventDetail::WorkspaceChanged { turn: Some(_), .. } => self.has_workspace,
            EventDetail::Scored { turn, .. } => {
                self.attempts.iter().rposition(|it| it.number == turn)
            }
            _ => None,
        };
        let index = earlier.or(self.attempts.len().checked_sub(1));
        let Some(attempt) = index.and_then(|index| self.attempts.get_mut(index)) else { return };
        match detail {
            EventDetail::TurnFinished { progress, .. } => {
                attempt.ending = Ending::Finished { progress }
            }
            EventDetail::Cancelled { cause, .. } if attempt.ending == Ending::Open => {
                attempt.ending = Ending::Cancelled(cancel_cause(cause));
            }
            EventDetail::Verdict { decision: Decision::Reject, reason, .. } => {
                attempt.rejection =
                    Some(goal_core::text::one_line(reason.lines().next().unwrap_or_default(), 300));
            }
            EventDetail::TurnAssigned { agent, .. } => attempt.agent = Some(agent),
            EventDetail::WorkspaceChanged { turn: Some(_), changes, .. } => {
                attempt.changes = Some(changes)
            }
            EventDetail::Scored { score, outcome, .. } if outcome != ScoreOutcome::Baseline => {
                attempt.score = Some((score, outcome));
            }
            EventDetail::Tests { command, tests, .. } => _ = attempt.tests.insert(command, tests),
            EventDetail::TurnCut { reason, .. } => attempt.cut = Some(reason),
            EventDetail::Stopped { status, .. } => attempt.stop = Some(status),
            _ => {}
        }
    }
}
