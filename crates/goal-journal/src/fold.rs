//! The state that a file's frames amount to, and when it is worth a snapshot.

use std::slice;

use goal_core::{Record, State};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::codec;
use crate::error::{Error, Result};
use crate::frame::{Head, Kind, MAX_PAYLOAD_LEN, Salt};
use crate::reader::{Boundary, Reader};

/// A snapshot is due after this many records or bytes, which bounds the work of opening.
const SNAPSHOT_EVERY_RECORDS: u64 = 64;
const SNAPSHOT_EVERY_BYTES: u64 = 32 << 10;

/// A frame that is ready to be written.
pub(crate) struct Encoded {
    pub(crate) head: Head,
    pub(crate) bytes: Vec<u8>,
}

#[derive(Debug)]
pub(crate) struct Fold {
    pub(crate) state: State,
    /// The end of the frames that `state` reflects.
    pub(crate) end: Boundary,
    /// The end of the newest snapshot that `state` reflects.
    snapshot: Boundary,
}

impl Default for Fold {
    fn default() -> Self {
        Self { state: State::default(), end: Boundary::FIRST, snapshot: Boundary::FIRST }
    }
}

impl Fold {
    /// Takes in the frames up to `end`, reading none from before the newest snapshot.
    pub(crate) fn advance(&mut self, reader: &mut Reader, end: u64) -> Result<()> {
        let mut next = self.newest_snapshot(reader, end)?.unwrap_or(self.end);
        while next.offset < end {
            let head = reader.frame_after(next)?;
            reader.content(&head)?.apply_to(&mut self.state);
            self.pass(&head);
            next = self.end;
        }
        Ok(())
    }

    fn newest_snapshot(&self, reader: &mut Reader, mut end: u64) -> Result<Option<Boundary>> {
        while end > self.end.offset {
            let Some(head) = reader.head_before(end)? else {
                return Err(reader.damaged_before(end));
            };
            // The forward pass checks this frame's checksum, and with that its kind.
            if head.kind() != Some(Kind::Commit) {
                return Ok(Some(Boundary::before(&head)));
            }
            end = head.offset;
        }
        Ok(None)
    }

    /// Moves past a frame whose content `state` already reflects.
    pub(crate) fn pass(&mut self, head: &Head) {
        self.end = Boundary::after(head);
        if head.kind() != Some(Kind::Commit) {
            self.snapshot = self.end;
        }
    }

    /// Takes in a commit that was just written.
    pub(crate) fn pass_commit(&mut self, head: &Head, records: &[Record]) {
        records.iter().for_each(|record| self.state.apply(record));
        self.pass(head);
    }

    /// The frame that would commit `records` next.
    pub(crate) fn commit_frame(&self, salt: Salt, records: &[Record]) -> Result<Encoded> {
        self.frame(salt, Kind::Commit, records)
    }

    /// The frame that would store the state next.
    pub(crate) fn state_frame(&self, salt: Salt, kind: Kind) -> Result<Encoded> {
        self.frame(salt, kind, slice::from_ref(&self.state))
    }

    /// The next frame, if it should be a snapshot. A large state waits until the commits since the
    /// last snapshot outweigh it: snapshots then fill half of the file at most, and opening reads
    /// no more than about twice the state.
    pub(crate) fn due_snapshot(&self, salt: Salt) -> Option<Encoded> {
        let records = self.end.sequence - self.snapshot.sequence;
        let bytes = self.end.offset - self.snapshot.offset;
        let due = (records >= SNAPSHOT_EVERY_RECORDS || bytes >= SNAPSHOT_EVERY_BYTES)
            && codec::encoded_len(&self.state)
                .is_some_and(|len| len <= bytes.min(MAX_PAYLOAD_LEN as u64));
        if due { self.state_frame(salt, Kind::Snapshot).ok() } else { None }
    }

    fn frame<T: Serialize + DeserializeOwned>(
        &self,
        salt: Salt,
        kind: Kind,
        values: &[T],
    ) -> Result<Encoded> {
        let count = if kind == Kind::Commit { values.len() } else { 0 };
        let encoded = codec::encode(values).and_then(|payload| {
            let Boundary { offset, sequence } = self.end;
            let head = Head::new(offset, kind, sequence, count, &payload)?;
            Some(Encoded { bytes: head.frame(salt, &payload), head })
        });
        encoded.ok_or(Error::TooLarge { limit: MAX_PAYLOAD_LEN as u64 })
    }
}
