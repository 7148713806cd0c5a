//! The handle that a host dispatches commands to.

use std::borrow::Cow;
use std::fmt::Debug;
use std::io::Write;
use std::panic::RefUnwindSafe;
use std::path::Path;
use std::sync::Arc;
use std::time::SystemTime;

use goal_core::{Command, GoalId, Host, Record, State, Timestamp, decide};

use crate::entry::{Entry, Position};
use crate::error::Error;
use crate::file::{self, FileStorage};
use crate::history::History;
use crate::lease::Lease;
use crate::log::{Log, TornWrite};
use crate::transfer;

/// A new, random id for a Goal.
pub fn new_goal_id() -> Result<GoalId, Error> {
    Ok(GoalId::from_u128(u128::from_le_bytes(file::random()?)))
}

/// One journal file and the state that it folds to.
///
/// Any number of stores, in any number of processes, may have the same journal open. Each command
/// is decided against the newest state, and is on disk before it is applied or returned. If a
/// repair or an import replaces the file, a store moves to the new one at its next call.
#[derive(Debug)]
pub struct Store {
    log: Log,
    lease: Option<Lease>,
    mask: Option<Arc<dyn Mask>>,
}

/// Takes secrets out of the text that a store is about to commit.
#[doc(hidden)]
pub trait Mask: Debug + Send + Sync + RefUnwindSafe {
    fn mask(&self, text: &mut String);
}

impl Store {
    /// Opens the journal at `path`, creating it and its folders, for their owner only, if need be.
    /// A torn last write is set aside in a file beside it.
    pub fn open(path: impl AsRef<Path>) -> Result<Self, Error> {
        let mut log = Log::new(FileStorage::create(path.as_ref())?);
        log.begin()?;
        Ok(Self { log, lease: None, mask: None })
    }

    /// Opens the journal at `path` if there is one, at the least cost: it creates, changes and
    /// syncs nothing, works on a read-only file system, and does not hang on a suspended writer.
    /// Where the file can be written, the store also takes commands.
    #[doc(hidden)]
    pub fn open_existing(path: impl AsRef<Path>) -> Result<Option<Self>, Error> {
        let Some(storage) = FileStorage::open(path.as_ref())? else { return Ok(None) };
        let mut log = Log::new(storage);
        log.glance()?;
        Ok(Some(Self { log, lease: None, mask: None }))
    }

    /// Has `mask` go over the text of every later command.
    #[doc(hidden)]
    pub fn mask_with(&mut self, mask: Arc<dyn Mask>) {
        self.mask = Some(mask);
    }

    /// The journal's file.
    #[doc(hidden)]
    pub fn path(&self) -> &Path {
        self.log.path()
    }

    /// The state as of the last call that read the journal.
    pub fn state(&self) -> &State {
        self.log.state()
    }

    /// The newest record that [`state`](Self::state) reflects.
    #[doc(hidden)]
    pub fn position(&self) -> Position {
        self.log.end().sequence.into()
    }

    /// The torn write that this store last found at the journal's end, if any.
    #[doc(hidden)]
    pub fn recovery(&self) -> Option<&TornWrite> {
        self.log.torn()
    }

    /// Takes in what other stores have committed, and says whether there was anything. It is cheap
    /// enough to poll many times a second.
    pub fn refresh(&mut self) -> Result<bool, Error> {
        self.log.refresh()
    }

    /// Decides `command` at the present time and commits the records that follow from it.
    ///
    /// If the attached host has died, the records of that come first in the same commit, so that
    /// the time since its last sign of life is not charged.
    pub fn dispatch(&mut self, command: Command) -> Result<Vec<Entry>, Error> {
        self.dispatch_all([command])
    }

    /// Dispatches several commands, each seeing the effect of those before it, as one commit. If
    /// any is refused, nothing is written.
    #[doc(hidden)]
    pub fn dispatch_all(
        &mut self,
        commands: impl IntoIterator<Item = Command>,
    ) -> Result<Vec<Entry>, Error> {
        self.transact(commands.into_iter().collect(), system_time)
    }

    /// Like [`dispatch`](Self::dispatch), for a host with a clock of its own.
    #[doc(hidden)]
    pub fn dispatch_at(&mut self, command: Command, now: Timestamp) -> Result<Vec<Entry>, Error> {
        self.transact(vec![command], || now)
    }

    /// The records after `position`, oldest first; [`Position::START`] gives them all. Finding the
    /// place reads a few frames at any length. A position past the end yields an error.
    #[doc(hidden)]
    pub fn read_after(&self, position: Position) -> History {
        History::after(&self.log, position)
    }

    /// The records, newest first. Only as much is read as is asked for.
    pub fn read_back(&self) -> History {
        History::backward(&self.log)
    }

    /// Writes the whole history as JSON Lines, from which [`import`](crate::import) makes the same
    /// journal again.
    #[doc(hidden)]
    pub fn export(&self, output: impl Write) -> Result<(), Error> {
        transfer::export(&self.log, output)
    }

    /// Becomes the journal's one resident host: takes the lease and dispatches
    /// [`Command::attach`]. On failure the lease is as it was.
    pub fn attach(&mut self, host: Host) -> Result<Vec<Entry>, Error> {
        self.lease_and_commit(Some(Command::attach(host)))
    }

    /// Dispatches [`Command::detach`] and releases the lease, even if that fails. A store that does
    /// not hold the lease cannot detach the host that does.
    pub fn detach(&mut self) -> Result<Vec<Entry>, Error> {
        self.take_lease()?;
        let entries = self.dispatch(Command::detach());
        self.release_lease();
        entries
    }

    /// Takes the lease without attaching, to be sure of it before dispatching other commands. If
    /// the last host died attached, that is recorded now.
    ///
    /// The lease lasts until [`release_lease`](Self::release_lease), [`detach`](Self::detach), or
    /// the end of the store or of its process. Child processes do not inherit it.
    pub fn take_lease(&mut self) -> Result<(), Error> {
        if self.lease.is_none() {
            self.lease_and_commit(None)?;
        }
        Ok(())
    }

    /// Releases the lease, if this store holds it. A host that has not detached counts as lost.
    pub fn release_lease(&mut self) {
        self.lease = None;
    }

    /// Whether any store, this one included, holds the lease.
    #[doc(hidden)]
    pub fn is_attached(&self) -> bool {
        self.lease.is_some() || Lease::is_held(self.path()).unwrap_or(false)
    }

    fn transact(
        &mut self,
        mut commands: Vec<Command>,
        clock: impl FnOnce() -> Timestamp,
    ) -> Result<Vec<Entry>, Error> {
        if let Some(mask) = &self.mask {
            commands = commands.into_iter().map(|it| it.masked(&|text| mask.mask(text))).collect();
        }
        let transaction = self.log.begin()?;
        let state = transaction.state();
        if self.lease.is_none() && state.needs_lease() && !Lease::is_held(transaction.path())? {
            commands.insert(0, Command::host_lost());
        }
        let records = decide_all(state, commands, clock())?;
        transaction.commit(records)
    }

    /// The lease is taken under the journal's lock, so no writer ever sees a dead host's
    /// attachment together with its successor's lease.
    fn lease_and_commit(&mut self, command: Option<Command>) -> Result<Vec<Entry>, Error> {
        let transaction = self.log.begin()?;
        let state = transaction.state();
        let taken = self.lease.is_none().then(|| Lease::take(transaction.path())).transpose()?;
        let lost = (taken.is_some() && state.needs_lease()).then(Command::host_lost);
        let records = decide_all(state, lost.into_iter().chain(command).collect(), system_time())?;
        let entries = transaction.commit(records)?;
        self.lease = self.lease.take().or(taken);
        Ok(entries)
    }
}

fn system_time() -> Timestamp {
    SystemTime::now().into()
}

/// Decides each command against a copy of the state that has the earlier ones' records applied.
fn decide_all(state: &State, commands: Vec<Command>, now: Timestamp) -> Result<Vec<Record>, Error> {
    let mut state = Cow::Borrowed(state);
    let mut records: Vec<Record> = Vec::new();
    let mut applied = 0;
    for command in commands {
        records[applied..].iter().for_each(|record| state.to_mut().apply(record));
        applied = records.len();
        records.extend(decide(&state, command, now)?);
    }
    Ok(records)
}
