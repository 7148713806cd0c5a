//! The commit protocol: lock, catch up, recover, append, sync, apply.

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::{fmt, io};

use goal_core::{Record, State};

use crate::entry::Entry;
use crate::error::{Error, Result};
use crate::fold::{Encoded, Fold};
use crate::frame::{FILE_HEADER_LEN, FileHeader, LAYOUT_VERSION, SEAL_LEN, Salt, TRAILER_LEN};
use crate::reader::{self, Boundary, Reader, Tail};
use crate::storage::{Lock, Locked, Storage};
use crate::window::{Toward, Window};

/// The file grows to multiples of this, so that most commits change no metadata. It is small
/// because finding the end means reading back over the zeros.
pub(crate) const PREALLOCATION: u64 = 32 << 10;

/// Bytes at the end of a journal that are no whole commit: what a crash leaves of a write that was
/// never acknowledged. Damage to the very last commit looks the same, so show this to the user.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TornWrite {
    offset: u64,
    size: u64,
    saved_to: Option<PathBuf>,
}

impl TornWrite {
    pub(crate) const fn at(bytes: Range<u64>) -> Self {
        Self { offset: bytes.start, size: bytes.end - bytes.start, saved_to: None }
    }

    /// Where the bytes begin.
    pub const fn offset(&self) -> u64 {
        self.offset
    }

    /// How many there are.
    pub const fn size(&self) -> u64 {
        self.size
    }

    /// The file they were moved to; `None` until the next writer does that.
    pub fn saved_to(&self) -> Option<&Path> {
        self.saved_to.as_deref()
    }
}

impl fmt::Display for TornWrite {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { offset, size, saved_to } = self;
        write!(f, "the journal's last write is incomplete ({size} bytes at byte {offset}) and ")?;
        match saved_to {
            Some(path) => write!(f, "was moved to {}", path.display())?,
            None => write!(f, "is ignored")?,
        }
        write!(f, "; the commits before it stand")
    }
}

/// How far what has been read can be relied on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Standing {
    Durable,
    /// The last frame is another writer's, which may have died before its sync.
    Foreign,
    /// Read while a writer held the lock, who may yet take the last frame back.
    Provisional,
    Poisoned,
}

#[derive(Debug)]
pub(crate) struct Log {
    storage: Arc<dyn Storage>,
    /// `None` until the file has a header.
    salt: Option<Salt>,
    fold: Fold,
    /// The last bytes that `fold` took in, by which it knows that they are still there.
    trailer: Vec<u8>,
    /// The file's length, if this log's last act was a commit.
    len_after_commit: Option<u64>,
    standing: Standing,
    torn: Option<TornWrite>,
}

impl Log {
    /// A log that has read nothing yet.
    pub(crate) fn new(storage: Arc<dyn Storage>) -> Self {
        Self {
            storage,
            salt: None,
            fold: Fold::default(),
            trailer: Vec::new(),
            len_after_commit: None,
            standing: Standing::Durable,
            torn: None,
        }
    }

    pub(crate) fn path(&self) -> &Path {
        self.storage.path()
    }

    pub(crate) fn state(&self) -> &State {
        &self.fold.state
    }

    pub(crate) fn end(&self) -> Boundary {
        self.fold.end
    }

    pub(crate) fn is_poisoned(&self) -> bool {
        self.standing == Standing::Poisoned
    }

    pub(crate) fn torn(&self) -> Option<&TornWrite> {
        self.torn.as_ref()
    }

    /// A reader of the frames taken in so far. They never change, so it needs no lock.
    pub(crate) fn reader(&self, reach: u64) -> Reader {
        // Without a header there are no frames, and any salt will do.
        let salt = self.salt.unwrap_or(Salt::new(0));
        Reader::new(&self.storage, salt, FILE_HEADER_LEN..self.fold.end.offset, reach)
    }

    /// Catches up without writing, syncing, or waiting long for a writer.
    pub(crate) fn glance(&mut self) -> Result<()> {
        let locked = Locked::acquire(&self.storage, Lock::SharedIfPrompt)?;
        let outcome = self.catch_up(&locked);
        if locked.held {
            return outcome;
        }
        // What looks wrong without the lock may be a write under way.
        self.torn = None;
        self.standing = Standing::Provisional;
        outcome.or_else(|_| self.catch_up(&Locked::acquire(&self.storage, Lock::Shared)?))
    }

    /// Catches up and says whether anything was new. New frames are synced, so that the caller may
    /// act on them.
    pub(crate) fn refresh(&mut self) -> Result<bool> {
        let locked = Locked::acquire(&self.storage, Lock::Shared)?;
        let old_salt = self.salt;
        let old_end = self.fold.end;
        self.catch_up(&locked)?;
        let has_changed = old_salt != self.salt || old_end != self.fold.end;
        if has_changed && self.storage.is_writable() {
            self.sync()?;
        }
        let was_replaced = old_salt.is_some() && old_salt != self.salt;
        Ok(old_end.sequence != self.fold.end.sequence || was_replaced)
    }

    /// Locks out other writers and readies the file for a commit.
    pub(crate) fn begin(&mut self) -> Result<Transaction<'_>> {
        let mut locked = Locked::acquire(&self.storage, Lock::Exclusive)?;
        if !locked.storage().is_writable() {
            return Err(Error::io("write", self.path())(io::ErrorKind::PermissionDenied.into()));
        }
        if !self.is_as_left(&locked)? {
            self.catch_up(&locked)?;
        }
        self.clear_torn_write(&mut locked)?;
        let salt = match self.salt {
            Some(salt) => {
                self.adopt_last_frame()?;
                salt
            }
            None => self.write_header(&mut locked)?,
        };
        self.standing = Standing::Durable;
        Ok(Transaction { log: self, locked, salt })
    }

    /// Whether nobody has written since this log's last commit. Any write would have begun with a
    /// seal where that commit ends, which spares reading back over the zeros.
    fn is_as_left(&self, locked: &Locked) -> Result<bool> {
        let end = self.fold.end.offset;
        let own =
            self.standing == Standing::Durable && Arc::ptr_eq(&self.storage, locked.storage());
        if !own || self.len_after_commit != Some(locked.len) || locked.len < end + SEAL_LEN as u64 {
            return Ok(false);
        }
        let mut found = [0; TRAILER_LEN + SEAL_LEN];
        self.storage.read(end - TRAILER_LEN as u64, &mut found)?;
        Ok(found.split_at(TRAILER_LEN) == (&self.trailer, &[0; SEAL_LEN]))
    }

    fn catch_up(&mut self, locked: &Locked) -> Result<()> {
        if self.is_poisoned() {
            return Err(Error::Poisoned);
        }
        if self.standing == Standing::Provisional || !Arc::ptr_eq(&self.storage, locked.storage()) {
            let mut fresh = Self::new(Arc::clone(locked.storage()));
            fresh.catch_up(locked)?;
            *self = fresh;
            return Ok(());
        }
        self.len_after_commit = None;
        if self.salt.is_none() {
            self.salt = reader::read_salt(&*self.storage, locked.len)?;
            self.standing = Standing::Foreign;
        }
        let tail = match self.salt {
            Some(salt) => self.read_new_frames(salt, locked.len)?,
            None => reader::headless_tail(locked.len),
        };
        match tail {
            Tail::Clean(_) => self.torn = self.torn.take().filter(|torn| torn.saved_to.is_some()),
            Tail::Torn(bad) => self.torn = Some(TornWrite::at(bad)),
            Tail::Damaged(bad) => return Err(Error::damaged(self.path(), bad.start)),
        }
        Ok(())
    }

    fn read_new_frames(&mut self, salt: Salt, len: u64) -> Result<Tail> {
        let known = self.fold.end.offset;
        let trailer = known - self.trailer.len() as u64..known;
        if len < known {
            return Err(Error::damaged(self.path(), len));
        }
        let mut reader = Reader::new(&self.storage, salt, trailer.start..len, Window::NEAR);
        let tail = reader.tail(known)?;
        if !trailer.is_empty()
            && reader.window.require(trailer.clone(), Toward::Start)? != self.trailer
        {
            return Err(reader.damaged(trailer.start));
        }
        if tail.frames_end() > known {
            self.standing = Standing::Foreign;
            let advanced = self.fold.advance(&mut reader, tail.frames_end());
            let end = self.fold.end.offset;
            if end > known {
                self.trailer.clear();
                self.trailer
                    .extend(reader.window.require(end - TRAILER_LEN as u64..end, Toward::End)?);
            }
            advanced?;
        }
        Ok(tail)
    }

    fn clear_torn_write(&mut self, locked: &mut Locked) -> Result<()> {
        let Some(TornWrite { offset, size, saved_to: None }) = self.torn else { return Ok(()) };
        let saved_to = self.storage.set_aside(offset, &self.read(offset..offset + size)?)?;
        self.storage.truncate(offset)?;
        self.torn = Some(TornWrite { offset, size, saved_to: Some(saved_to) });
        locked.len = offset;
        self.sync()
    }

    fn write_header(&mut self, locked: &mut Locked) -> Result<Salt> {
        // The file's name is made durable first, so that a file with a header cannot vanish in a
        // crash.
        let salt = self.storage.establish()?;
        self.write_durably(0, &FileHeader::encode(LAYOUT_VERSION, salt))?;
        locked.len = FILE_HEADER_LEN;
        Ok(*self.salt.insert(salt))
    }

    /// Makes sure of another writer's last frame, or of its header if there is none. Were that lost
    /// under a later frame, a mere crash would leave a hole in the history. It is written again
    /// first, because after anyone's failed sync the cache may hold bytes that it will never write.
    fn adopt_last_frame(&mut self) -> Result<()> {
        if self.standing != Standing::Foreign {
            return Ok(());
        }
        let end = self.fold.end;
        let start =
            if end == Boundary::FIRST { 0 } else { self.reader(0).frame_before(end)?.offset };
        self.storage.write(start, &self.read(start..end.offset)?)?;
        self.sync()
    }

    fn read(&self, range: Range<u64>) -> Result<Vec<u8>> {
        let mut bytes = vec![0; (range.end - range.start) as usize];
        self.storage.read(range.start, &mut bytes).map(|()| bytes)
    }

    /// A failed sync is never retried: the system may have dropped the pages, and would say yes.
    fn sync(&mut self) -> Result<()> {
        self.storage.sync().inspect_err(|_| self.standing = Standing::Poisoned)
    }

    /// Writes at the end of the log. A failed write is taken back, so that nobody finds a commit
    /// whose caller was told that it failed.
    fn write_durably(&mut self, offset: u64, bytes: &[u8]) -> Result<()> {
        let outcome = self.storage.write(offset, bytes).and_then(|()| self.sync());
        if outcome.is_err() {
            let taken_back =
                self.storage.truncate(offset).is_ok() && !self.is_poisoned() && self.sync().is_ok();
            if !taken_back {
                self.standing = Standing::Poisoned;
            }
        }
        outcome
    }
}

/// The right to make one commit to a log that is up to date.
pub(crate) struct Transaction<'a> {
    log: &'a mut Log,
    locked: Locked,
    salt: Salt,
}

impl Transaction<'_> {
    pub(crate) fn path(&self) -> &Path {
        self.log.path()
    }

    pub(crate) fn state(&self) -> &State {
        self.log.state()
    }

    /// Makes `records` durable, all or none, and only then applies them.
    pub(crate) fn commit(mut self, records: Vec<Record>) -> Result<Vec<Entry>> {
        if records.is_empty() {
            return Ok(Vec::new());
        }
        let Encoded { head, bytes } = self.log.fold.commit_frame(self.salt, &records)?;
        self.append(bytes)?;
        self.log.fold.pass_commit(&head, &records);

        // A snapshot gets a sync of its own, or a crash could keep it and lose the commit before
        // it. It only saves time, so the commit stands if it fails.
        if let Some(Encoded { head, bytes }) = self.log.fold.due_snapshot(self.salt)
            && self.append(bytes).is_ok()
        {
            self.log.fold.pass(&head);
        }
        Ok(Entry::number(head.sequence, records))
    }

    fn append(&mut self, mut frame: Vec<u8>) -> Result<()> {
        let offset = self.log.fold.end.offset;
        let frame_len = frame.len();
        let end = offset + frame_len as u64;
        if end > self.locked.len {
            // Real zeros: a hole or a reserved extent would cost a metadata commit when filled.
            self.locked.len = end.next_multiple_of(PREALLOCATION);
            frame.resize((self.locked.len - offset) as usize, 0);
        }
        self.log.write_durably(offset, &frame)?;
        self.log.trailer = frame[frame_len - TRAILER_LEN..frame_len].to_vec();
        self.log.len_after_commit = Some(self.locked.len);
        Ok(())
    }
}
