//! Several writers take turns on a faulty disk, and what they read is held to what was promised.

use std::sync::Arc;

use goal_core::{Record, State};

use super::disk::{Disk, Fault};
use super::random::Random;
use super::workload::Workload;
use crate::error::Error;
use crate::history::History;
use crate::log::{Log, PREALLOCATION};
use crate::verify::Scan;
use crate::{Entry, Position};

/// What schedules ran into, which shows that they did run into something.
#[derive(Clone, Copy, Debug, Default)]
pub struct Tally {
    /// Commits that were acknowledged.
    pub commits: u64,
    /// Operations that returned an injected error, or in which the process died.
    pub failures: u64,
    /// Those of them that ran out of space.
    pub full_disks: u64,
    /// Restarts that lost some of the unsynced writes.
    pub power_cuts: u64,
    /// Torn writes that were set aside.
    pub torn_writes: u64,
    /// Commits that were never acknowledged, and turned up whole.
    pub unacknowledged_kept: u64,
}

/// A broken promise, in words.
pub(crate) type Verdict<T = ()> = Result<T, String>;

/// Runs the schedule that `seed` names. The error says which promise was broken.
pub fn run_schedule(seed: u64, tally: &mut Tally) -> Result<(), String> {
    let mut random = Random::new(seed);
    let mut world = World::new(random.next(), tally);
    for _ in 0..=random.up_to(5) {
        let fault = if random.one_in(2) { Fault::Error } else { Fault::Death };
        // Faults come in bursts, so that recovery itself is hit.
        let burst = (0..=random.up_to(2)).map(|_| random.up_to(5)).collect::<Vec<_>>();
        let start = random.up_to(90);
        let mut machine = world.disk.machine();
        machine.faults.extend(burst.iter().map(|delay| (start + delay, fault)));
        machine.faults.push((start + random.up_to(8), Fault::Error));
    }
    let mut play = || {
        for _ in 0..30 {
            match random.up_to(19) {
                0 => world.cut_power()?,
                1 => world.limit_space(random.up_to(PREALLOCATION as usize)),
                2 => world.disk.machine().capacity = usize::MAX,
                3 => world.follow(random.up_to(WRITERS - 1))?,
                4..=7 => world.commit(random.up_to(WRITERS - 1))?,
                _ => world.commit(0)?,
            }
            if world.just_failed && random.one_in(3) {
                world.cut_power()?;
            }
        }
        world.finish()
    };
    play().map_err(|broken| format!("schedule {seed}: {broken}"))
}

const WRITERS: usize = 3;

pub(crate) struct World<'a> {
    pub(crate) disk: Arc<Disk>,
    pub(crate) just_failed: bool,
    writers: [Log; WRITERS],
    workload: Workload,
    /// The history that must never be lost, and its state.
    promised: Vec<Record>,
    state: State,
    /// Commits that failed with an unknown outcome. One of them may follow the promised history.
    in_doubt: Vec<Vec<Record>>,
    tally: &'a mut Tally,
}

impl<'a> World<'a> {
    pub(crate) fn new(seed: u64, tally: &'a mut Tally) -> Self {
        let disk = Disk::new(seed);
        Self {
            writers: std::array::from_fn(|_| Log::new(disk.storage())),
            disk,
            just_failed: false,
            workload: Workload::new(seed),
            promised: Vec::new(),
            state: State::default(),
            in_doubt: Vec::new(),
            tally,
        }
    }

    fn limit_space(&mut self, spare: usize) {
        let mut machine = self.disk.machine();
        machine.capacity = machine.cache.len() + spare;
    }

    pub(crate) fn commit(&mut self, writer: usize) -> Verdict {
        self.just_failed = false;
        let transaction = match self.writers[writer].begin() {
            Ok(transaction) => transaction,
            Err(error) => return self.fail(writer, &error, None),
        };
        let records = self.workload.next_commit(transaction.state());
        drop(transaction);
        // A writer acts on what it found, so from here on that must not be lost either.
        let found = self.check(&self.writers[writer])?;
        self.tally.unacknowledged_kept += u64::from(!found.is_empty());
        if !found.is_empty() {
            self.promise(&found);
        }
        match self.writers[writer].begin().and_then(|next| next.commit(records.clone())) {
            Ok(entries) => {
                let expected = Entry::number(self.promised.len() as u64, records.clone());
                ensure(entries == expected, "a commit returned other entries than it was given")?;
                self.tally.commits += 1;
                self.promise(&records);
                ensure(self.writers[writer].state() == &self.state, "a commit was not applied")?;
                self.revive(writer);
                Ok(())
            }
            Err(error) => {
                ensure(self.writers[writer].state() == &self.state, "a failed commit was applied")?;
                self.fail(writer, &error, Some(records))
            }
        }
    }

    fn promise(&mut self, records: &[Record]) {
        records.iter().for_each(|record| self.state.apply(record));
        self.promised.extend_from_slice(records);
        self.in_doubt.clear();
    }

    fn fail(&mut self, writer: usize, error: &Error, records: Option<Vec<Record>>) -> Verdict {
        let expected = matches!(error, Error::Io { .. } | Error::DiskFull { .. } | Error::Poisoned);
        ensure(expected, &format!("a fault that damages nothing led to: {error}"))?;
        self.just_failed = true;
        self.tally.failures += 1;
        self.tally.full_disks += u64::from(matches!(error, Error::DiskFull { .. }));
        // A store that goes on after a failed commit has thereby said that it did not happen.
        if self.writers[writer].is_poisoned() {
            self.in_doubt.extend(records);
            self.writers[writer] = Log::new(self.disk.storage());
        }
        self.revive(writer);
        Ok(())
    }

    fn revive(&mut self, writer: usize) {
        if std::mem::take(&mut self.disk.machine().process_is_dead) {
            self.writers[writer] = Log::new(self.disk.storage());
        }
    }

    fn follow(&mut self, writer: usize) -> Verdict {
        match self.writers[writer].refresh() {
            Ok(_) => self.check(&self.writers[writer]).map(drop),
            Err(error) => self.fail(writer, &error, None),
        }
    }

    pub(crate) fn cut_power(&mut self) -> Verdict {
        self.tally.power_cuts += 1;
        self.disk.machine().cut_power();
        self.writers = std::array::from_fn(|_| Log::new(self.disk.storage()));
        self.writers[0].glance().map_err(|error| format!("after a power cut: {error}"))?;
        self.check(&self.writers[0]).map(drop)
    }

    /// Holds a log that has just caught up to the promises. Returns what it has beyond them.
    fn check(&self, log: &Log) -> Verdict<Vec<Record>> {
        let beyond = read(History::after(log, (self.promised.len() as u64).into()))
            .map_err(|error| format!("an acknowledged commit is lost: {error}"))?;
        let whole = beyond.is_empty() || self.in_doubt.contains(&beyond);
        ensure(whole, "the journal has half a commit, or one that was reported as not made")?;
        let mut state = self.state.clone();
        beyond.iter().for_each(|record| state.apply(record));
        ensure(log.state() == &state, "the state is not that of the history")?;
        Ok(beyond)
    }

    /// With the faults over, the journal must take a commit and be whole from end to end.
    pub(crate) fn finish(&mut self) -> Verdict {
        self.cut_power()?;
        self.disk.machine().faults.clear();
        self.disk.machine().capacity = usize::MAX;
        self.commit(0)?;
        ensure(!self.just_failed, "the journal takes no commit after recovery")?;
        self.cut_power()?;
        self.tally.torn_writes += self.disk.machine().set_aside.len() as u64;

        let log = &self.writers[0];
        let forward = read(History::after(log, Position::START))?;
        let backward = read(History::backward(log))?;
        ensure(forward == self.promised, "the history is not what was acknowledged")?;
        ensure(backward.iter().rev().eq(&forward), "the history differs when read backwards")?;
        let findings =
            Scan::findings_of(&self.disk.storage()).map_err(|error| error.to_string())?;
        ensure(findings.is_sound(), &format!("verify finds fault after recovery: {findings:?}"))
    }
}

fn read(history: History) -> Verdict<Vec<Record>> {
    history.map(|entry| entry.map(Entry::into_record).map_err(|error| error.to_string())).collect()
}

fn ensure(holds: bool, otherwise: &str) -> Verdict {
    if holds { Ok(()) } else { Err(otherwise.to_owned()) }
}
