//! A disk with a cache that behaves as badly as the journal's assumptions allow.

use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use super::random::Random;
use crate::error::{Error, Result};
use crate::frame::Salt;
use crate::storage::{Found, Lock, Storage};

/// A write reaches the platter a sector at a time, in any order.
const SECTOR: usize = 512;

/// What befalls one write, truncation or sync.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Fault {
    /// It fails part-way. A sync that fails forgets the pages it did not write, as on Linux.
    Error,
    /// The process dies part-way, and does nothing more until it is revived.
    Death,
}

#[derive(Debug)]
enum Change {
    Write { offset: usize, bytes: Vec<u8> },
    Truncate(usize),
}

#[derive(Debug)]
pub(crate) struct Machine {
    random: Random,
    /// What reads see.
    pub(crate) cache: Vec<u8>,
    /// What is sure to outlast a power cut.
    platter: Vec<u8>,
    unsynced: Vec<Change>,
    name_is_durable: bool,
    /// How many operations that can fail there have been.
    pub(crate) operations: usize,
    /// The operations that go wrong, by number.
    pub(crate) faults: Vec<(usize, Fault)>,
    /// How long the file can become.
    pub(crate) capacity: usize,
    pub(crate) process_is_dead: bool,
    /// Each torn write that was saved, with its offset.
    pub(crate) set_aside: Vec<(u64, Vec<u8>)>,
    pub(crate) bytes_read: usize,
}

impl Machine {
    /// Restarts with the platter and any part of what was not synced.
    pub(crate) fn cut_power(&mut self) {
        self.write_back_some();
        if !self.name_is_durable {
            self.platter.clear();
        }
        self.cache.clone_from(&self.platter);
        self.process_is_dead = false;
    }

    fn write_back_some(&mut self) {
        let odds = [1, 2, 2, 8][self.random.up_to(3)];
        let mostly_kept = self.random.one_in(2);
        for change in std::mem::take(&mut self.unsynced) {
            match change {
                Change::Truncate(len) if self.random.one_in(2) => self.platter.truncate(len),
                Change::Truncate(_) => {}
                Change::Write { mut offset, bytes } => {
                    if self.random.one_in(2) {
                        // The new length arrives without the data.
                        put(&mut self.platter, offset + bytes.len(), &[]);
                    }
                    let mut rest = &bytes[..];
                    while !rest.is_empty() {
                        let (sector, following) =
                            rest.split_at(rest.len().min(SECTOR - offset % SECTOR));
                        if self.random.one_in(odds) != mostly_kept {
                            let torn = self.random.one_in(8);
                            let len =
                                if torn { self.random.up_to(sector.len()) } else { sector.len() };
                            put(&mut self.platter, offset, &sector[..len]);
                        }
                        offset += sector.len();
                        rest = following;
                    }
                }
            }
        }
    }

    /// Counts an operation, and says what befalls it.
    fn next_fault(&mut self) -> io::Result<Option<Fault>> {
        if self.process_is_dead {
            return Err(injected());
        }
        let fault = self.faults.iter().find(|(number, _)| *number == self.operations);
        let fault = fault.map(|&(_, fault)| fault);
        self.operations += 1;
        self.process_is_dead = fault == Some(Fault::Death);
        Ok(fault)
    }

    fn step(&mut self) -> io::Result<()> {
        self.next_fault()?.map_or(Ok(()), |_| Err(injected()))
    }

    fn write(&mut self, offset: usize, bytes: &[u8]) -> io::Result<()> {
        let room = self.capacity.max(self.cache.len()).saturating_sub(offset).min(bytes.len());
        let (len, outcome) = match self.next_fault()? {
            // Padding is most of a long write, so favour a cut near the start, in the frame.
            Some(_) if self.random.one_in(2) => (self.random.up_to(room.min(200)), Err(injected())),
            Some(_) => (self.random.up_to(room), Err(injected())),
            None if room < bytes.len() => (room, Err(ErrorKind::StorageFull.into())),
            None => (room, Ok(())),
        };
        if len > 0 {
            put(&mut self.cache, offset, &bytes[..len]);
            self.unsynced.push(Change::Write { offset, bytes: bytes[..len].to_vec() });
        }
        outcome
    }

    fn sync(&mut self) -> io::Result<()> {
        match self.next_fault()? {
            Some(Fault::Death) => return Err(injected()),
            Some(Fault::Error) => {
                self.write_back_some();
                return Err(injected());
            }
            None => {}
        }
        for change in self.unsynced.drain(..) {
            match change {
                Change::Write { offset, bytes } => put(&mut self.platter, offset, &bytes),
                Change::Truncate(len) => self.platter.truncate(len),
            }
        }
        Ok(())
    }
}

fn put(file: &mut Vec<u8>, offset: usize, bytes: &[u8]) {
    let end = offset + bytes.len();
    if let Some(missing) = end.checked_sub(file.len()) {
        file.extend_from_slice(&vec![0; missing]);
    }
    file[offset..end].copy_from_slice(bytes);
}

fn injected() -> io::Error {
    io::Error::other("injected fault")
}

/// One file on a simulated machine. Its users take turns, so locks have nothing to do.
#[derive(Debug)]
pub(crate) struct Disk(Mutex<Machine>);

impl Disk {
    pub(crate) fn new(seed: u64) -> Arc<Self> {
        Self::holding(seed, &[])
    }

    pub(crate) fn holding(seed: u64, file: &[u8]) -> Arc<Self> {
        Arc::new(Self(Mutex::new(Machine {
            random: Random::new(seed),
            cache: file.to_vec(),
            platter: file.to_vec(),
            unsynced: Vec::new(),
            name_is_durable: !file.is_empty(),
            operations: 0,
            faults: Vec::new(),
            capacity: usize::MAX,
            process_is_dead: false,
            set_aside: Vec::new(),
            bytes_read: 0,
        })))
    }

    pub(crate) fn machine(&self) -> MutexGuard<'_, Machine> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(crate) fn storage(self: &Arc<Self>) -> Arc<dyn Storage> {
        self.clone()
    }
}

impl Storage for Disk {
    fn path(&self) -> &Path {
        Path::new("simulated")
    }

    fn is_writable(&self) -> bool {
        true
    }

    fn inspect(&self) -> Result<Found> {
        Ok(Found::Length(self.machine().cache.len() as u64))
    }

    fn read(&self, offset: u64, buffer: &mut [u8]) -> Result<()> {
        let mut machine = self.machine();
        machine.bytes_read += buffer.len();
        let bytes = machine.cache.get(offset as usize..offset as usize + buffer.len());
        buffer.copy_from_slice(bytes.ok_or_else(|| Error::damaged(self.path(), offset))?);
        Ok(())
    }

    fn write(&self, offset: u64, bytes: &[u8]) -> Result<()> {
        self.machine().write(offset as usize, bytes).map_err(Error::io("write", self.path()))
    }

    fn truncate(&self, len: u64) -> Result<()> {
        let mut machine = self.machine();
        machine.step().map_err(Error::io("shorten", self.path()))?;
        machine.cache.truncate(len as usize);
        machine.unsynced.push(Change::Truncate(len as usize));
        Ok(())
    }

    fn sync(&self) -> Result<()> {
        self.machine().sync().map_err(Error::io("sync", self.path()))
    }

    fn establish(&self) -> Result<Salt> {
        let mut machine = self.machine();
        machine.step().map_err(Error::io("sync the folder of", self.path()))?;
        machine.name_is_durable = true;
        Ok(Salt::new(machine.random.next()))
    }

    fn set_aside(&self, offset: u64, bytes: &[u8]) -> Result<PathBuf> {
        let mut machine = self.machine();
        machine.step().map_err(Error::io("set aside part of", self.path()))?;
        machine.set_aside.push((offset, bytes.to_vec()));
        Ok(format!("simulated.torn-{offset}").into())
    }

    fn lock(&self, _: Lock) -> Result<bool> {
        Ok(true)
    }

    fn unlock(&self) {}
}
