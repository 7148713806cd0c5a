//! Reading records in order, forwards from a position or backwards from the end.

use std::iter::FusedIterator;
use std::vec;

use crate::entry::{Entry, Position};
use crate::error::{Error, Result};
use crate::frame::FILE_HEADER_LEN;
use crate::log::Log;
use crate::reader::{Boundary, Reader};
use crate::window::Window;

/// A position is first looked for frame by frame among this many newest records.
const RECENT_RECORDS: u64 = 256;

/// An iterator over a journal's records that holds one commit in memory at a time.
///
/// It covers what its store had read when it was made, holds no lock, and does not borrow the
/// store. It ends after the first error.
#[derive(Debug)]
pub struct History {
    reader: Reader,
    cursor: Cursor,
    end: Boundary,
    commit: vec::IntoIter<Entry>,
}

#[derive(Clone, Copy, Debug)]
enum Cursor {
    Seeking(Position),
    Forward(Boundary),
    Backward(Boundary),
    Done,
}

impl History {
    pub(crate) fn after(log: &Log, position: Position) -> Self {
        Self::new(log, Cursor::Seeking(position))
    }

    pub(crate) fn backward(log: &Log) -> Self {
        Self::new(log, Cursor::Backward(log.end()))
    }

    fn new(log: &Log, cursor: Cursor) -> Self {
        let reader = log.reader(Window::NEAR);
        Self { reader, cursor, end: log.end(), commit: vec::IntoIter::default() }
    }

    /// The next frame's entries in reading order, and the cursor after them.
    fn step(&mut self, cursor: Cursor) -> Result<(Vec<Entry>, Cursor)> {
        match cursor {
            Cursor::Seeking(position) => {
                let start = seek(&mut self.reader, self.end, position)?;
                let (mut entries, next) = self.step(Cursor::Forward(start))?;
                entries.retain(|entry| entry.position() > position);
                Ok((entries, next))
            }
            Cursor::Forward(at) if at.offset < self.end.offset => {
                let head = self.reader.frame_after(at)?;
                let entries = Entry::number(head.sequence, self.reader.records(&head)?);
                Ok((entries, Cursor::Forward(Boundary::after(&head))))
            }
            Cursor::Backward(at) if at.offset > FILE_HEADER_LEN => {
                let head = self.reader.frame_before(at)?;
                let mut entries = Entry::number(head.sequence, self.reader.records(&head)?);
                entries.reverse();
                Ok((entries, Cursor::Backward(Boundary::before(&head))))
            }
            _ => Ok((Vec::new(), Cursor::Done)),
        }
    }
}

impl Iterator for History {
    type Item = Result<Entry, Error>;

    fn next(&mut self) -> Option<Self::Item> {
        while self.commit.len() == 0 && !matches!(self.cursor, Cursor::Done) {
            match self.step(self.cursor) {
                Ok((entries, cursor)) => {
                    self.commit = entries.into_iter();
                    self.cursor = cursor;
                }
                Err(error) => {
                    self.cursor = Cursor::Done;
                    return Some(Err(error));
                }
            }
        }
        self.commit.next().map(Ok)
    }
}

impl FusedIterator for History {}

/// The last boundary that has no more than `position` records before it.
fn seek(reader: &mut Reader, end: Boundary, position: Position) -> Result<Boundary> {
    let target = u64::from(position);
    let Some(behind) = end.sequence.checked_sub(target) else {
        return Err(Error::UnknownPosition(position));
    };
    if target == 0 {
        return Ok(Boundary::FIRST);
    }
    if behind <= RECENT_RECORDS {
        let mut at = end;
        while at.sequence > target {
            at = Boundary::before(&reader.frame_before(at)?);
        }
        return Ok(at);
    }
    // Seals make a frame recognisable from any offset, so the file can be bisected.
    let mut best = Boundary::FIRST;
    let mut ceiling = end.offset;
    while best.offset + 1 < ceiling {
        let middle = best.offset.midpoint(ceiling);
        match reader.first_intact(middle..ceiling)? {
            Some(head) if head.sequence <= target => best = Boundary::before(&head),
            _ => ceiling = middle,
        }
    }
    Ok(best)
}
