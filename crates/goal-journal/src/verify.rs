//! Checking every byte of a journal.

use std::fmt;
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::entry::Position;
use crate::error::{Error, Result};
use crate::file::{self, FileStorage};
use crate::fold::Fold;
use crate::frame::{self, FILE_HEADER_LEN, Head, Kind, SEAL_LEN, Salt};
use crate::log::TornWrite;
use crate::reader::{self, Boundary, Reader, Tail};
use crate::storage::{Lock, Locked, Storage};
use crate::window::{Toward, Window};

/// Checks the checksum, place and order of every frame in the journal at `path`, and that its
/// state can be recovered. It changes nothing, and holds up writers only while it finds the end.
///
/// Damage is a finding, not an error: look at [`Findings::is_sound`].
pub fn verify(path: impl AsRef<Path>) -> Result<Findings, Error> {
    let findings = Scan::findings_of(&FileStorage::require(path.as_ref())?)?;
    Ok(Findings { set_aside: file::set_aside_files(path.as_ref())?, ..findings })
}

/// What a pass over a whole journal found.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Findings {
    records: u64,
    commits: u64,
    damage: Vec<Damage>,
    pub(crate) torn: Option<TornWrite>,
    set_aside: Vec<PathBuf>,
}

impl Findings {
    /// Whether every byte is as it was written: no damage and no torn write.
    pub fn is_sound(&self) -> bool {
        self.damage.is_empty() && self.torn.is_none()
    }

    /// How many records are intact.
    pub const fn records(&self) -> u64 {
        self.records
    }

    /// How many commits hold them.
    pub const fn commits(&self) -> u64 {
        self.commits
    }

    /// Each stretch of unreadable bytes, in file order.
    pub fn damage(&self) -> &[Damage] {
        &self.damage
    }

    /// The incomplete write at the end, if there is one.
    pub const fn torn_write(&self) -> Option<&TornWrite> {
        self.torn.as_ref()
    }

    /// The files to which earlier torn writes were moved.
    pub fn set_aside(&self) -> &[PathBuf] {
        &self.set_aside
    }
}

/// A stretch of committed bytes that can no longer be read.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Damage {
    bytes: Range<u64>,
    /// The last intact record before it.
    after: Position,
    lost_records: Option<u64>,
}

impl Damage {
    /// Where it begins.
    pub const fn offset(&self) -> u64 {
        self.bytes.start
    }

    /// How many bytes it covers.
    pub const fn size(&self) -> u64 {
        self.bytes.end - self.bytes.start
    }

    /// How many records it held; unknown if no intact frame follows.
    pub const fn lost_records(&self) -> Option<u64> {
        self.lost_records
    }
}

impl fmt::Display for Damage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} bytes at byte {} are damaged and held ", self.size(), self.offset())?;
        let after = u64::from(self.after);
        let first = after.saturating_add(1);
        match self.lost_records {
            Some(0) => write!(f, "no record"),
            Some(1) => write!(f, "record {first}"),
            Some(lost) => write!(f, "records {first} to {}", after.saturating_add(lost)),
            None => write!(f, "the records from {first} on"),
        }
    }
}

/// A forward pass over the intact frames that notes whatever lies between them.
pub(crate) struct Scan {
    pub(crate) reader: Reader,
    pub(crate) findings: Findings,
    at: Boundary,
    end: u64,
    damaged_tail: Option<Range<u64>>,
}

impl Scan {
    pub(crate) fn findings_of(storage: &Arc<dyn Storage>) -> Result<Findings> {
        let scan = Self::begin(&Locked::acquire(storage, Lock::Shared)?)?;
        scan.check_all()
    }

    /// Finds the end of the frames. Those before it never change, so the lock can then go.
    pub(crate) fn begin(locked: &Locked) -> Result<Self> {
        let mut findings = Findings::default();
        let salt = reader::read_salt(&**locked.storage(), locked.len)?;
        let bounds = FILE_HEADER_LEN..locked.len.max(FILE_HEADER_LEN);
        let mut reader =
            Reader::new(locked.storage(), salt.unwrap_or(Salt::new(0)), bounds, Window::FAR);
        let tail = match (salt, reader::headless_tail(locked.len)) {
            (Some(_), _) => reader.tail(FILE_HEADER_LEN)?,
            (None, Tail::Damaged(_)) if !recover_salt(&mut reader)? => Tail::Damaged(0..locked.len),
            (None, Tail::Damaged(bytes)) => {
                findings.damage.push(Damage {
                    bytes,
                    after: Position::START,
                    lost_records: Some(0),
                });
                reader.tail(FILE_HEADER_LEN)?
            }
            (None, tail) => tail,
        };
        let mut scan = Self {
            reader,
            findings,
            at: Boundary::FIRST,
            end: tail.frames_end(),
            damaged_tail: None,
        };
        match tail {
            Tail::Clean(_) => {}
            Tail::Torn(bytes) => scan.findings.torn = Some(TornWrite::at(bytes)),
            Tail::Damaged(bytes) => scan.damaged_tail = Some(bytes),
        }
        // A writer may shorten what follows the frames once the lock is gone.
        scan.reader.window.end_at(scan.end);
        Ok(scan)
    }

    /// The next intact frame.
    pub(crate) fn next_frame(&mut self) -> Result<Option<Head>> {
        let after = self.at.sequence.into();
        let mut from = self.at.offset;
        while let Some(head) = self.reader.first_intact(from..self.end)? {
            // A frame whose number has been passed cannot be told from damage.
            let Some(lost) = head.sequence.checked_sub(self.at.sequence) else {
                from = head.end();
                continue;
            };
            if Boundary::before(&head) != self.at {
                let bytes = self.at.offset..head.offset;
                self.findings.damage.push(Damage { bytes, after, lost_records: Some(lost) });
            }
            self.findings.commits += u64::from(self.reader.kind(&head)? == Kind::Commit);
            self.findings.records += u64::from(head.count);
            self.at = Boundary::after(&head);
            return Ok(Some(head));
        }
        let unread = (self.at.offset < self.end).then_some(self.at.offset..self.end);
        self.at.offset = self.at.offset.max(self.end);
        for bytes in unread.into_iter().chain(self.damaged_tail.take()) {
            self.findings.damage.push(Damage { bytes, after, lost_records: None });
        }
        Ok(None)
    }

    /// Goes to the end without decoding more than opening does.
    pub(crate) fn check_all(mut self) -> Result<Findings> {
        let mut frame_by_frame_until = 0;
        loop {
            if self.at.offset >= frame_by_frame_until && self.at.offset < self.end {
                frame_by_frame_until = self.check_run()?;
            } else if self.next_frame()?.is_none() {
                break;
            }
        }
        if self.findings.damage.is_empty() {
            Fold::default().advance(&mut self.reader, self.end)?;
        }
        Ok(self.findings)
    }

    /// Checks all the frames of one read with a single checksum, which for small frames is several
    /// times as fast as one each. Returns the offset up to which any frames that are still
    /// unchecked must be checked one by one.
    fn check_run(&mut self) -> Result<u64> {
        let salt = self.reader.salt;
        let start = self.at.offset;
        let bytes = self.reader.window.ahead(start)?;
        let mut at = self.at;
        let mut commits = 0;
        let mut rest = bytes;
        while let Some(head) = Head::parse(rest, salt, at.offset)
            && let Some(kind) = head.kind()
            && let Some((frame, following)) = rest.split_at_checked(head.len as usize)
            && head.sequence == at.sequence
            && frame::trailing_len(frame) == Some(head.len)
        {
            commits += u64::from(kind == Kind::Commit);
            at = Boundary::after(&head);
            rest = following;
        }
        if at == self.at || !frame::checksums_hold(&bytes[..bytes.len() - rest.len()]) {
            return Ok(at.offset.max(start + 1));
        }
        self.findings.commits += commits;
        self.findings.records += at.sequence - self.at.sequence;
        self.at = at;
        Ok(at.offset)
    }
}

/// Takes the salt of a file with a damaged header from its first frame that is intact in itself.
fn recover_salt(reader: &mut Reader) -> Result<bool> {
    for offset in reader.window.bounds() {
        let seal = reader.window.get(offset..offset + SEAL_LEN as u64, Toward::End)?;
        let Some(&seal) = seal.and_then(<[u8]>::first_chunk) else { break };
        reader.salt = Salt::from_seal(seal, offset);
        // Without a seal to go by, the cheap fields keep stray lengths from being followed.
        if reader.head_at(offset, Toward::End)?.is_some_and(|head| head.kind().is_some())
            && reader.intact_at(offset, Toward::End)?.is_some()
        {
            return Ok(true);
        }
    }
    Ok(false)
}
