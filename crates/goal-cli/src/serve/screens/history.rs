//! A Goal's whole history, folded to its turns and checks. Only what is new is read each time.

use std::collections::VecDeque;
use std::sync::Arc;

use goal_core::{GoalId, Timeline};
use goal_journal::index::IndexedGoal;
use goal_journal::{Entry, Position, Store};
use parking_lot::Mutex;

use super::messages::Messages;
use super::review::Remembered;
use super::verification::Checks;
use crate::error::Result;
use crate::ops::context::may_reach_agent;
use crate::ops::turns::Turns;
use crate::serve::feed::is_foreign;
use crate::ui::Format;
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
    pub turns: Turns,
    pub checks: Checks,
    /// Whether hidden checks are spelled out.
    pub reveals: bool,
    pub messages: Messages,
    pub record: Timeline,
    pub review: Remembered,
    /// The records that the timeline has a line for.
    pub told: Vec<Position>,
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
            turns: Turns::default(),
            checks: Checks::default(),
            reveals,
            messages: Messages::default(),
            record: Timeline::default(),
            review: Remembered::default(),
            told: Vec::new(),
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
                self.take(&entry);
            }
            self.last = Some(entry);
        }
        Ok(())
    }

    fn take(&mut self, entry: &Entry) {
        let record = entry.record();
        if self.teller.narrate(record).is_some() {
            self.told.push(entry.position());
        }
        self.messages.apply(record);
        self.record.apply(&record.event);
        self.turns.apply(entry);
        if let Some(event) = story::view(record, self.reveals) {
            let turn = self.turns.attempts.last().map(|attempt| attempt.number);
            self.checks.apply(event.at, &event.detail, turn);
        }
    }
}
