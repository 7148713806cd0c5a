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
use std::os::unix::process::CommandExt;
use std::process::{self, Command};
use std::time::Duration;

use rustix::process::{Resource, Rlimit, Signal, getrlimit, setrlimit};
use serde::{Deserialize, Serialize};

use super::detach::detach;
use super::grace::{GRACE, wait_until};
use super::procfs::{self, Process};

const MARKS_VARIABLE: &str = "GOAL_PROCESS_MARKS";
/// The low bits of a mark count children. The bits above them name the lineage.
const SERIAL_MASK: u64 = (1 << 22) - 1;
/// A process stuck in the kernel dies when it comes out; waiting longer would not help.
const KILL_PATIENCE: Duration = Duration::from_secs(2);

pub struct Lineage {
    trace: Trace,
    started: u64,
    first_child: Option<Process>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Family {
    marks: RangeInclusive<u64>,
    /// No process that is older than this one is in it, so those need not be read.
    eldest: Option<Process>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Trace {
    random: u64,
    /// `None` where there is no `/proc`.
    owner: Option<Process>,
}

impl Trace {
    /// `None` while the owner runs.
    pub fn orphans(&self) -> Option<Family> {
        (!self.owner?.is_running()).then(|| self.everyone())
    }

    /// Far above any limit that a person would set, and below those that mean "unlimited".
    fn mark(&self, serial: u64) -> u64 {
        (1 << 62 | self.random >> 2) & !SERIAL_MASK | serial & SERIAL_MASK
    }

    fn everyone(&self) -> Family {
        Family { marks: self.mark(0)..=self.mark(SERIAL_MASK), eldest: self.owner }
    }
}

impl Lineage {
    pub fn new() -> io::Result<Self> {
        let random = getrandom::u64().map_err(io::Error::other)?;
        Ok(Self { trace: Trace { random, owner: procfs::this() }, started: 0, first_child: None })
    }

    pub fn spawn(&mut self, command: &mut Command) -> io::Result<(process::Child, Family)> {
        self.started += 1;
        let mark = self.trace.mark(self.started);
        let outer_marks = std::env::var(MARKS_VARIABLE).unwrap_or_default();
        command.env(MARKS_VARIABLE, format!("{mark} {outer_marks}").trim_end());
        detach(command);

        // The child sets the limit. Set here, it would also mark what other threads start meanwhile.
        let limit = Rlimit { current: Some(mark), ..getrlimit(Resource::Locks) };
        // SAFETY: `setrlimit` is one system call, and the closure neither allocates nor locks.
        #[allow(unsafe_code)]
        unsafe {
            command.pre_exec(move || {
                _ = setrlimit(Resource::Locks, limit);
                Ok(())
            });
        }
        let child = command.spawn()?;
        let eldest = procfs::with_id(child.id());
        if self.started == 1 {
            self.first_child = eldest;
        }
        Ok((child, Family { marks: mark..=mark, eldest }))
    }

    pub fn everyone(&mut self) -> Family {
        Family { eldest: self.first_child.or(self.trace.owner), ..self.trace.everyone() }
    }

    pub fn trace(&self) -> Trace {
        self.trace
    }
}

impl Family {
    pub fn is_gone(&self) -> bool {
        self.members(&BTreeSet::new()).is_empty()
    }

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
            .filter(|process| !self.eldest.is_some_and(|eldest| process.is_older_than(&eldest)))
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
