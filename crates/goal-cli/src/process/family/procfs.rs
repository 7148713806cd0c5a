//! Linux: running processes, as `/proc` shows them.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::Read;

use rustix::process::{Pid, PidfdFlags, Signal, kill_process, pidfd_open, pidfd_send_signal};
use serde::{Deserialize, Serialize};

use crate::error::OrLog;

/// One process, told from any later holder of its id by when it started. The oldest sorts first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Process {
    started: u64,
    id: u32,
}

pub fn this() -> Option<Process> {
    running(std::process::id()).map(|(process, _)| process)
}

/// Every running process but this one, by the id of its parent.
pub fn others() -> HashMap<u32, Vec<Process>> {
    let mut by_parent = HashMap::<_, Vec<_>>::new();
    let entries = fs::read_dir("/proc").or_log("list processes").into_iter().flatten().flatten();
    let ids = entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok());
    let own = std::process::id();
    for (process, parent) in ids.filter(|id| *id != own).filter_map(running) {
        by_parent.entry(parent).or_default().push(process);
    }
    by_parent
}

/// The process with this id, even if it has exited and is yet to be waited for.
pub fn with_id(id: u32) -> Option<Process> {
    Some(status(id)?.process)
}

/// The process with this id and the id of its parent, unless it has exited.
fn running(id: u32) -> Option<(Process, u32)> {
    let Status { process, parent, has_exited } = status(id)?;
    (!has_exited).then_some((process, parent))
}

struct Status {
    process: Process,
    parent: u32,
    has_exited: bool,
}

fn status(id: u32) -> Option<Status> {
    // This is read of every process after each check, and one read gives all that is needed.
    let mut stat = [0; 1024];
    let length = File::open(format!("/proc/{id}/stat")).ok()?.read(&mut stat).ok()?;
    let stat = String::from_utf8_lossy(&stat[..length]);
    // The name comes second and may hold anything, so count from its closing bracket.
    let fields: Vec<&str> = stat.rsplit_once(") ")?.1.split(' ').collect();
    let numbered = |number: usize| fields.get(number - 3).copied();
    let state = numbered(3)?;
    let parent = numbered(4)?;
    let threads = numbered(20)?;
    let started = numbered(22)?;
    // A process shows as a zombie once its first thread is gone, even while others run.
    let has_exited = matches!(state, "Z" | "X") && matches!(threads, "0" | "1");
    let process = Process { started: started.parse().ok()?, id };
    Some(Status { process, parent: parent.parse().ok()?, has_exited })
}

fn read(id: u32, file: &str) -> Option<String> {
    Some(String::from_utf8_lossy(&fs::read(format!("/proc/{id}/{file}")).ok()?).into_owned())
}

impl Process {
    pub fn id(&self) -> u32 {
        self.id
    }

    pub fn is_older_than(&self, other: &Self) -> bool {
        self.started < other.started
    }

    pub fn is_running(&self) -> bool {
        running(self.id).is_some_and(|(process, _)| process == *self)
    }

    /// The soft `RLIMIT_LOCKS`.
    pub fn file_lock_limit(&self) -> Option<String> {
        let limits = read(self.id, "limits")?;
        Some(limits.split_once("Max file locks")?.1.split_whitespace().next()?.to_owned())
    }

    pub fn variable(&self, name: &str) -> Option<String> {
        let environment = read(self.id, "environ")?;
        let mut entries = environment.split('\0');
        entries.find_map(|entry| entry.strip_prefix(name)?.strip_prefix('=')).map(str::to_owned)
    }

    /// Says whether the signal was sent.
    pub fn signal(&self, signal: Signal) -> bool {
        let Some(pid) = Pid::from_raw(self.id.cast_signed()) else { return false };
        // The handle pins whoever has the id now; the check after it proves that to be this one.
        let handle = pidfd_open(pid, PidfdFlags::empty());
        if !self.is_running() {
            return false;
        }
        let sent = match handle {
            Ok(handle) => pidfd_send_signal(handle, signal),
            Err(_) => kill_process(pid, signal),
        };
        sent.or_log("signal a process").is_some()
    }
}
