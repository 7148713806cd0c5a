//! Finds, checks and decodes frames, from either end and among bad bytes.

use std::ops::Range;
use std::sync::Arc;

use goal_core::{Record, State};

use crate::codec;
use crate::error::{Error, Result};
use crate::frame::{
    self, FILE_HEADER_LEN, FileHeader, HEAD_LEN, Head, Kind, MAX_FRAME_LEN, SEAL_LEN, Salt,
    TRAILER_LEN,
};
use crate::storage::Storage;
use crate::window::{Toward, Window};

/// A place between two frames.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Boundary {
    pub(crate) offset: u64,
    /// How many records precede it.
    pub(crate) sequence: u64,
}

impl Boundary {
    pub(crate) const FIRST: Self = Self { offset: FILE_HEADER_LEN, sequence: 0 };

    pub(crate) fn before(head: &Head) -> Self {
        Self { offset: head.offset, sequence: head.sequence }
    }

    pub(crate) fn after(head: &Head) -> Self {
        Self { offset: head.end(), sequence: head.next_sequence() }
    }
}

/// A decoded payload; see [`Kind`].
pub(crate) enum Content {
    Commit(Vec<Record>),
    Snapshot(State),
    Anchor(State),
}

impl Content {
    pub(crate) fn apply_to(self, state: &mut State) {
        match self {
            Self::Commit(records) => records.iter().for_each(|record| state.apply(record)),
            Self::Snapshot(stored) | Self::Anchor(stored) => *state = stored,
        }
    }
}

/// How the frames of a file end.
#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Tail {
    /// At this offset, with only zeros after it.
    Clean(u64),
    /// Before bytes that one interrupted write can explain.
    Torn(Range<u64>),
    /// Before bytes that one interrupted write cannot explain.
    Damaged(Range<u64>),
}

impl Tail {
    /// Where the last intact frame ends.
    pub(crate) fn frames_end(&self) -> u64 {
        match self {
            Self::Clean(end) => *end,
            Self::Torn(bad) | Self::Damaged(bad) => bad.start,
        }
    }
}

/// The salt of a file `len` bytes long; `None` if its header is not valid.
pub(crate) fn read_salt(storage: &dyn Storage, len: u64) -> Result<Option<Salt>> {
    let mut header = [0; FILE_HEADER_LEN as usize];
    let header = &mut header[..len.min(FILE_HEADER_LEN) as usize];
    storage.read(0, header)?;
    match FileHeader::parse(header) {
        FileHeader::Current(salt) => Ok(Some(salt)),
        FileHeader::Newer => Err(Error::newer_version(storage.path())),
        FileHeader::Invalid => Ok(None),
    }
}

/// What a file `len` bytes long amounts to when its header is not valid. The header is synced
/// before anything follows it, so only a file that has nothing more can be half created.
pub(crate) fn headless_tail(len: u64) -> Tail {
    match len {
        0 => Tail::Clean(0),
        1..=FILE_HEADER_LEN => Tail::Torn(0..len),
        _ => Tail::Damaged(0..FILE_HEADER_LEN),
    }
}

#[derive(Debug)]
pub(crate) struct Reader {
    pub(crate) window: Window,
    pub(crate) salt: Salt,
}

impl Reader {
    pub(crate) fn new(
        storage: &Arc<dyn Storage>,
        salt: Salt,
        bounds: Range<u64>,
        reach: u64,
    ) -> Self {
        Self { window: Window::new(storage, bounds, reach), salt }
    }

    pub(crate) fn damaged(&self, offset: u64) -> Error {
        Error::damaged(self.window.path(), offset)
    }

    /// The head at `offset`, unchecked but for its seal.
    pub(crate) fn head_at(&mut self, offset: u64, toward: Toward) -> Result<Option<Head>> {
        let salt = self.salt;
        let bytes = self.window.get(offset..offset + HEAD_LEN as u64, toward)?;
        Ok(bytes.and_then(|bytes| Head::parse(bytes, salt, offset)))
    }

    /// The head of the frame that ends at `end`, unchecked but for its seal and its two lengths.
    pub(crate) fn head_before(&mut self, end: u64) -> Result<Option<Head>> {
        let trailer =
            self.window.get(end.saturating_sub(TRAILER_LEN as u64)..end, Toward::Start)?;
        let len = trailer.and_then(frame::trailing_len);
        let Some(offset) = len.and_then(|len| end.checked_sub(len.into())) else { return Ok(None) };
        Ok(self.head_at(offset, Toward::Start)?.filter(|head| head.end() == end))
    }

    fn if_intact(&mut self, head: Option<Head>, toward: Toward) -> Result<Option<Head>> {
        let Some(head) = head else { return Ok(None) };
        let intact = self.window.get(head.offset..head.end(), toward)?.is_some_and(|bytes| {
            frame::trailing_len(bytes) == Some(head.len) && frame::checksums_hold(bytes)
        });
        Ok(intact.then_some(head))
    }

    pub(crate) fn intact_at(&mut self, offset: u64, toward: Toward) -> Result<Option<Head>> {
        let head = self.head_at(offset, toward)?;
        self.if_intact(head, toward)
    }

    fn intact_before(&mut self, end: u64) -> Result<Option<Head>> {
        let head = self.head_before(end)?;
        self.if_intact(head, Toward::Start)
    }

    /// The frame that has to begin at `boundary`.
    pub(crate) fn frame_after(&mut self, boundary: Boundary) -> Result<Head> {
        let head = self.intact_at(boundary.offset, Toward::End)?;
        head.filter(|head| Boundary::before(head) == boundary)
            .ok_or_else(|| self.damaged(boundary.offset))
    }

    /// The frame that has to end at `boundary`.
    pub(crate) fn frame_before(&mut self, boundary: Boundary) -> Result<Head> {
        match self.intact_before(boundary.offset)? {
            Some(head) if Boundary::after(&head) == boundary => Ok(head),
            Some(_) => Err(self.damaged(boundary.offset)),
            None => Err(self.damaged_before(boundary.offset)),
        }
    }

    /// The error for bad bytes that end at `end`, which names where they begin.
    pub(crate) fn damaged_before(&mut self, end: u64) -> Error {
        match self.end_of_last_intact(FILE_HEADER_LEN..end) {
            Ok(offset) => self.damaged(offset),
            Err(error) => error,
        }
    }

    /// The first intact frame that begins within `range`.
    pub(crate) fn first_intact(&mut self, range: Range<u64>) -> Result<Option<Head>> {
        range
            .into_iter()
            .find_map(|offset| self.intact_at(offset, Toward::End).transpose())
            .transpose()
    }

    /// Where the last intact frame that begins within `range` ends; the range's start if none does.
    fn end_of_last_intact(&mut self, range: Range<u64>) -> Result<u64> {
        let mut offsets = range.clone().rev();
        let last = offsets.find_map(|offset| self.intact_at(offset, Toward::Start).transpose());
        Ok(last.transpose()?.map_or(range.start, |head| head.end()))
    }

    /// Looks at the end of the file. A frame is known to end at `floor`.
    pub(crate) fn tail(&mut self, floor: u64) -> Result<Tail> {
        let written = self.window.end_of_nonzero(floor)?;
        if written == floor {
            return Ok(Tail::Clean(floor));
        }
        // A trailer may end in zeros, but its length is never all zeros.
        for end in written..written + TRAILER_LEN as u64 {
            if self.intact_before(end)?.is_some() {
                return Ok(Tail::Clean(end));
            }
        }
        let bad = self.end_of_last_intact(floor..written)?..written;
        // A frame is synced before the next is begun, so a crash tears one frame at most.
        if bad.end.saturating_sub(bad.start) > MAX_FRAME_LEN as u64
            || self.has_seal(bad.start + 1..bad.end)?
        {
            return Ok(Tail::Damaged(bad));
        }
        Ok(Tail::Torn(bad))
    }

    fn has_seal(&mut self, range: Range<u64>) -> Result<bool> {
        for offset in range {
            let seal = self.salt.seal(offset);
            if self.window.get(offset..offset + SEAL_LEN as u64, Toward::End)? == Some(&seal) {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// The kind of an intact frame.
    pub(crate) fn kind(&self, head: &Head) -> Result<Kind> {
        head.kind().ok_or_else(|| Error::newer_version(self.window.path()))
    }

    /// Decodes an intact frame. Its checksum held, so what does not decode is no accident: it has
    /// a variant that this release does not know.
    pub(crate) fn content(&mut self, head: &Head) -> Result<Content> {
        let kind = self.kind(head)?;
        let range = head.offset + HEAD_LEN as u64..head.end() - TRAILER_LEN as u64;
        let payload = self.window.require(range, Toward::End)?;
        let state = || codec::decode(payload, 1)?.pop();
        let content = match kind {
            Kind::Commit => codec::decode(payload, head.count as usize).map(Content::Commit),
            Kind::Snapshot => state().map(Content::Snapshot),
            Kind::Anchor => state().map(Content::Anchor),
        };
        content.ok_or_else(|| Error::newer_version(self.window.path()))
    }

    /// The records of an intact frame, which for a snapshot are none.
    pub(crate) fn records(&mut self, head: &Head) -> Result<Vec<Record>> {
        if self.kind(head)? == Kind::Commit
            && let Content::Commit(records) = self.content(head)?
        {
            return Ok(records);
        }
        Ok(Vec::new())
    }
}
