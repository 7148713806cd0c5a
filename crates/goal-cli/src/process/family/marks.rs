//! Linux: a family is the processes that carry a mark, and their descendants.
//!
//! The mark is a random number in the soft `RLIMIT_LOCKS`, which the kernel has not enforced since
//! 2.4 but still hands down. Unlike a group, a parent or a variable, it survives `setsid`, a double
//! fork and `env -i`, and it can be read after the runner is gone. It costs nothing until
//! something has to be ended, and a reused process id does not inherit it.
//!
//! The mark is also added to a variable. That covers the children of a nested runner, which sets
//! the limit anew, and systems where the hard limit is too low to hold a mark.

use std::collections::BTreeSet;
use std::io;
use std::ops::RangeInclusive;
use std::process::{self, Command};
use std::sync::Mutex;
use std::time::Duration;

use rustix::process::{Resource, Rlimit, Signal, getrlimit, setrlimit};
use serde::{Deserialize, Serialize};

use super::procfs::{self, Process};
use super::{GRACE, detach, wait_until};
use crate::process::lock;

const MARKS_VARIABLE: &str = "GOAL_PROCESS_MARKS";
/// The low bits of a mark count children. The bits above them name the lineage.
const SERIAL_MASK: u64 = (1 << 22) - 1;
/// A process stuck in the kernel dies when it comes out; waiting longer would not help.
const KILL_PATIENCE: Duration = Duration::from_secs(2);

pub struct Lineage {
    base: u64,
    started: u64,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Family {
    marks: RangeInclusive<u64>,
}

impl Lineage {
    pub fn new() -> io::Result<Self> {
        // Far above any limit that a person would set, and below those that mean "unlimited".
        let random = getrandom::u64().map_err(io::Error::other)?;
        Ok(Self { base: (1 << 62 | random >> 2) & !SERIAL_MASK, started: 0 })
    }

    pub fn spawn(&mut self, command: &mut Command) -> io::Result<(process::Child, Family)> {
        /// The limit belongs to the whole process, which lends it to one child at a time.
        static LIMIT: Mutex<()> = Mutex::new(());

        self.started += 1;
        let mark = self.base | (self.started & SERIAL_MASK);
        let outer_marks = std::env::var(MARKS_VARIABLE).unwrap_or_default();
        command.env(MARKS_VARIABLE, format!("{mark} {outer_marks}").trim_end());
        detach(command);

        let _lent = lock(&LIMIT);
        let own = getrlimit(Resource::Locks);
        _ = setrlimit(Resource::Locks, Rlimit { current: Some(mark), ..own });
        let child = command.spawn();
        _ = setrlimit(Resource::Locks, own);
        Ok((child?, Family { marks: mark..=mark }))
    }

    pub fn everyone(&mut self) -> Family {
        Family { marks: self.base..=self.base | SERIAL_MASK }
    }
}

impl Family {
    pub fn end(&self) {
        let mut members = self.members(&BTreeSet::new());
        if members.is_empty() {
            return;
        }
        // Oldest first, or a script would see its command die and go on to the next.
        for member in &members {
            member.signal(Signal::TERM);
            member.signal(Signal::CONT);
        }
        wait_until(GRACE, || !members.iter().any(Process::is_running));
        wait_until(KILL_PATIENCE, || {
            members = self.members(&members);
            members.retain(|member| member.signal(Signal::KILL));
            members.is_empty()
        });
    }

    /// Who is running now. Those `known` from before count even if their marked parent has died.
    fn members(&self, known: &BTreeSet<Process>) -> BTreeSet<Process> {
        let running = procfs::others();
        let mut members = BTreeSet::new();
        let mut pending: Vec<Process> = running
            .values()
            .flatten()
            .filter(|process| known.contains(process) || self.is_marked(process))
            .copied()
            .collect();
        while let Some(member) = pending.pop() {
            if members.insert(member) {
                pending.extend(running.get(&member.id()).into_iter().flatten());
            }
        }
        members
    }

    fn is_marked(&self, process: &Process) -> bool {
        let is_ours = |mark: &str| mark.parse().is_ok_and(|mark| self.marks.contains(&mark));
        process.file_lock_limit().is_some_and(|limit| is_ours(&limit))
            || process.variable(MARKS_VARIABLE).is_some_and(|marks| marks.split(' ').any(is_ours))
    }
}
