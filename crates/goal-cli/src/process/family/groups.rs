//! Unix other than Linux: a family is a process group. What leaves its group is out of reach.

use std::io;
use std::process::{self, Command};

use rustix::process::{Pid, Signal, kill_process_group, test_kill_process_group};
use serde::{Deserialize, Serialize};

use super::{GRACE, detach, wait_until};

pub struct Lineage(Family);

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Family {
    groups: Vec<u32>,
}

impl Lineage {
    pub fn new() -> io::Result<Self> {
        Ok(Self(Family { groups: Vec::new() }))
    }

    pub fn spawn(&mut self, command: &mut Command) -> io::Result<(process::Child, Family)> {
        detach(command);
        let child = command.spawn()?;
        self.0.groups.push(child.id());
        let groups = vec![child.id()];
        Ok((child, Family { groups }))
    }

    pub fn everyone(&mut self) -> Family {
        self.0.forget_empty_groups();
        self.0.clone()
    }
}

impl Family {
    pub fn end(&self) {
        let mut left = self.clone();
        left.signal(Signal::TERM);
        left.signal(Signal::CONT);
        wait_until(GRACE, || {
            left.forget_empty_groups();
            left.groups.is_empty()
        });
        left.signal(Signal::KILL);
    }

    /// The id of an empty group may be given to a stranger.
    fn forget_empty_groups(&mut self) {
        let has_members = |group| test_kill_process_group(group).is_ok();
        self.groups.retain(|id| Pid::from_raw(id.cast_signed()).is_some_and(has_members));
    }

    fn signal(&self, signal: Signal) {
        for group in self.groups.iter().filter_map(|id| Pid::from_raw(id.cast_signed())) {
            _ = kill_process_group(group, signal);
        }
    }
}
