//! Cuts a journal's history into the spans of its Goals.

use goal_core::{Actor, Event, Goal, GoalId, Record, State, Timestamp};
use serde::{Deserialize, Serialize};

use super::goal::{Span, Tenure};
use crate::error::Result;
use crate::frame::{FILE_HEADER_LEN, Kind, TRAILER_LEN};
use crate::log::Log;
use crate::reader::{Boundary, Content, Reader};
use crate::window::{Toward, Window};

/// What reading a journal tells the database.
pub(super) enum Change {
    /// A Goal's span has ended.
    Ended(Span),
    /// This spend belongs to a Goal whose span had ended.
    LateSpend(GoalId, Record),
}

/// How far a journal has been read, with what is needed to go on from there.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Projection {
    offset: u64,
    /// The bytes before `offset`. They end in a salted checksum, so no other history has them.
    trailer: Option<Vec<u8>>,
    /// The span that has not ended yet. Its state has no Goal while the journal has no current
    /// Goal.
    open: Span,
}

impl Default for Projection {
    fn default() -> Self {
        let updated_at = Timestamp::default();
        let state = State::default();
        let open = Span { first: 0, last: 0, updated_at, tenure: Tenure::Current, state };
        Self { offset: FILE_HEADER_LEN, trailer: None, open }
    }
}

impl Projection {
    /// The span of the current Goal, if there is one.
    pub(super) fn current(&self) -> Option<&Span> {
        self.open.state.goal().map(|_| &self.open)
    }

    /// Whether `log` begins with the history that was read.
    pub(super) fn is_part_of(&self, log: &Log) -> bool {
        trailer(&mut log.reader(0), self.offset).is_ok_and(|found| Some(found) == self.trailer)
    }

    /// Reads to the end of `log`. At damage, it skips to the current Goal and leaves out the Goals
    /// in between. `trailer` then stays `None`, so that the next update reads from the start.
    pub(super) fn advance(&mut self, log: &Log, changes: &mut Vec<Change>) -> Result<()> {
        let mut reader = log.reader(Window::FAR);
        self.trailer = None;
        if let Err(error) = self.read(&mut reader, log.end(), changes) {
            self.jump_to(log.state().clone(), changes);
            self.open.last = log.end().sequence;
            if let Some(Ok(newest)) = crate::History::backward(log).next() {
                self.open.updated_at = newest.record().at;
            }
            return Err(error);
        }
        self.trailer = Some(trailer(&mut reader, self.offset)?);
        Ok(())
    }

    fn read(
        &mut self,
        reader: &mut Reader,
        end: Boundary,
        changes: &mut Vec<Change>,
    ) -> Result<()> {
        while self.offset < end.offset {
            let head =
                reader.frame_after(Boundary { offset: self.offset, sequence: self.open.last })?;
            if head.kind() != Some(Kind::Snapshot) {
                match reader.content(&head)? {
                    Content::Commit(records) => {
                        records.into_iter().for_each(|record| self.take(record, changes));
                    }
                    Content::Anchor(state) | Content::Snapshot(state) => {
                        self.jump_to(state, changes)
                    }
                }
            }
            self.offset = head.end();
        }
        Ok(())
    }

    fn take(&mut self, record: Record, changes: &mut Vec<Change>) {
        if matches!(record.event, Event::Created { .. }) {
            self.end_span(Tenure::Replaced, changes);
        }
        self.open.last += 1;
        self.open.updated_at = record.at;
        if matches!(record.event, Event::Cleared) {
            self.end_span(Tenure::Cleared, changes);
        }
        self.open.state.apply(&record);
        if let Event::Spent { permit, .. } = record.event
            && self.open.state.goal().map(Goal::id) != Some(permit.goal().id())
        {
            changes.push(Change::LateSpend(permit.goal().id(), record));
        }
    }

    fn jump_to(&mut self, state: State, changes: &mut Vec<Change>) {
        if state.goal().map(Goal::id) != self.open.state.goal().map(Goal::id) {
            self.end_span(Tenure::Replaced, changes);
        }
        self.open.state = state;
    }

    fn end_span(&mut self, tenure: Tenure, changes: &mut Vec<Change>) {
        if let Some(mut span) = self.current().cloned() {
            // The host and the offer are the journal's, and do not go with a past Goal.
            for event in [Event::Detached, Event::OfferClosed] {
                span.state.apply(&Record { at: span.updated_at, actor: Actor::Runtime, event });
            }
            changes.push(Change::Ended(Span { tenure, ..span }));
        }
        self.open.first = self.open.last + 1;
    }
}

fn trailer(reader: &mut Reader, offset: u64) -> Result<Vec<u8>> {
    let bytes = offset.saturating_sub(TRAILER_LEN as u64)..offset;
    Ok(reader.window.get(bytes, Toward::Start)?.unwrap_or_default().to_vec())
}
