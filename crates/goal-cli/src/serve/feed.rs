//! One Goal's events, cut out of a journal that its predecessors and successors share.

use std::collections::VecDeque;

use goal_core::view::EventView;
use goal_core::{Budget, Event, GoalId, Record};
use goal_journal::index::Tenure;
use goal_journal::{History, Position, Store};
use schemars::JsonSchema;
use serde::Serialize;

use super::goals;
use super::reply::{Failure, Reply};
use crate::error::Result;
use crate::home::Home;
use crate::ops::catalog::Listed;
use crate::ops::context::may_reach_agent;
use crate::ui::story;

/// The most events that are held for a reader at once.
const BATCH: usize = 64;
/// How many records are read at a time in the search for the last few events.
const STRIDE: u64 = 1_024;

/// An event with the id that it has in its Goal's stream.
#[derive(Serialize, JsonSchema)]
pub struct NumberedEvent {
    /// Its position in the journal. Ids rise, but not always by one.
    pub id: u64,
    #[serde(flatten)]
    pub event: EventView,
}

#[derive(Clone, Copy)]
pub enum Start {
    After(Position),
    /// With so many of the latest events.
    Last(usize),
}

pub struct Feed {
    goal: GoalId,
    store: Store,
    /// `None` once the Goal has been replaced or cleared, and all before that was read.
    history: Option<History>,
    position: Position,
    /// The last record of a Goal that had ended before the feed was opened.
    end: Option<Position>,
}

impl Feed {
    pub fn open(home: &Home, goal: GoalId, start: Start) -> Reply<Self> {
        let Listed { place, found, .. } = goals::find(home, goal)?;
        let origin = found.first().previous();
        let last = found.last();
        let store = Store::open_existing(&place.journal)?.ok_or_else(goals::unknown)?;
        let position = match start {
            Start::Last(count) => before_last(&store, goal, origin, last, count)?,
            Start::After(position) if position <= last => position.max(origin),
            Start::After(position) => {
                return Err(Failure::bad_request(format!("this Goal has no event {position}"))
                    .hint("connect again without Last-Event-ID"));
            }
        };
        let end = (found.tenure() != Tenure::Current).then_some(last);
        Ok(Self { goal, history: Some(store.read_after(position)), store, position, end })
    }

    pub const fn has_ended(&self) -> bool {
        self.history.is_none()
    }

    /// The next events; none if there are none yet.
    pub fn next_batch(&mut self) -> Result<Vec<NumberedEvent>> {
        if self.history.is_some()
            && self.position >= self.store.position()
            && self.store.refresh()?
        {
            self.history = Some(self.store.read_after(self.position));
        }
        let mut batch = Vec::new();
        while batch.len() < BATCH
            && let Some((position, record)) = self.next_record()?
        {
            batch.extend(numbered(&self.store, self.goal, position, &record));
        }
        Ok(batch)
    }

    fn next_record(&mut self) -> Result<Option<(Position, Record)>> {
        if Some(self.position) == self.end {
            self.history = None;
        }
        let Some(entry) = self.history.as_mut().and_then(Iterator::next).transpose()? else {
            if self.store.state().goal().is_none_or(|current| current.id() != self.goal) {
                self.history = None;
            }
            return Ok(None);
        };
        self.position = entry.position();
        if matches!(entry.record().event, Event::Created { id, .. } if id != self.goal) {
            self.history = None;
            return Ok(None);
        }
        if matches!(entry.record().event, Event::Cleared) {
            self.history = None;
        }
        Ok(Some((self.position, entry.into_record())))
    }
}

/// Whether `record` is what a cancelled turn of an earlier Goal reported late.
pub fn is_foreign(record: &Record, goal: GoalId) -> bool {
    matches!(&record.event, Event::Spent { permit, .. } if permit.goal().id() != goal)
}

/// As `goal log` has it. `None` for bookkeeping, and for what is not this Goal's.
fn numbered(store: &Store, goal: GoalId, at: Position, record: &Record) -> Option<NumberedEvent> {
    let event = story::view(record, !may_reach_agent(store.state()))?;
    (!is_foreign(record, goal)).then(|| NumberedEvent { id: at.into(), event })
}

/// The position after which the Goal's last `count` events follow, found without reading the rest.
fn before_last(
    store: &Store,
    goal: GoalId,
    origin: Position,
    mut end: Position,
    mut count: usize,
) -> Result<Position> {
    while end > origin && count > 0 {
        let start = origin.max(u64::from(end).saturating_sub(STRIDE).into());
        let mut ids = Vec::new();
        for entry in store.read_after(start).take((u64::from(end) - u64::from(start)) as usize) {
            let entry = entry?;
            let event = numbered(store, goal, entry.position(), entry.record());
            ids.extend(event.map(|event| event.id));
        }
        if let Some(first) = ids.len().checked_sub(count) {
            return Ok(Position::from(ids[first]).previous());
        }
        end = start;
        count -= ids.len();
    }
    Ok(end)
}

/// The starts and ends of turns, and the stops, for more turns than the largest grant allows.
pub fn turns(home: &Home, goal: GoalId) -> Reply<Vec<NumberedEvent>> {
    const MOST: usize = 3 * Budget::Turns.largest_grant() as usize;

    let mut feed = Feed::open(home, goal, Start::After(Position::START))?;
    let mut latest = VecDeque::new();
    while let Some((position, record)) = feed.next_record()? {
        if let Event::TurnStarted { .. } | Event::TurnFinished { .. } | Event::Stopped { .. } =
            record.event
        {
            if latest.len() == MOST {
                latest.pop_front();
            }
            latest.extend(numbered(&feed.store, goal, position, &record));
        }
    }
    Ok(latest.into())
}
