//! Unix other than Linux: a family is a process group. What leaves its group is out of reach.

use std::io;
use std::process::{self, Command};
use std::time::SystemTime;

use rustix::process::{Pid, Signal, kill_process_group, test_kill_process_group};
use serde::{Deserialize, Serialize};

use super::detach::detach;
use super::grace::{GRACE, wait_until};
use super::ps::Listing;
use crate::error::OrLog;

pub struct Lineage(Trace);

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Family {
    groups: Vec<u32>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Trace {
    owner: u32,
    family: Family,
    began: SystemTime,
    /// When every id here was last known to be ours.
    checked: SystemTime,
}

impl Lineage {
    pub fn new() -> io::Result<Self> {
        let family = Family { groups: Vec::new() };
        let now = SystemTime::now();
        Ok(Self(Trace { owner: process::id(), family, began: now, checked: now }))
    }

    pub fn spawn(&mut self, command: &mut Command) -> io::Result<(process::Child, Family)> {
        detach(command);
        let child = command.spawn()?;
        self.0.family.groups.push(child.id());
        let groups = vec![child.id()];
        Ok((child, Family { groups }))
    }

    pub fn everyone(&mut self) -> Family {
        self.0.family.forget_empty_groups();
        self.0.checked = SystemTime::now();
        self.0.family.clone()
    }

    pub fn trace(&self) -> Trace {
        self.0.clone()
    }
}

impl Trace {
    /// `None` while the owner runs.
    pub fn orphans(&self) -> Option<Family> {
        let running = Listing::take().filter(|list| !list.still_has(self.owner, self.began))?;
        let mut family = self.family.clone();
        family.groups.retain(|group| running.group_began(*group, self.began, self.checked));
        Some(family)
    }
}

impl Family {
    /// A process can leave its family unseen here, so that is never certain.
    pub const fn is_gone(&self) -> bool {
        false
    }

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
            kill_process_group(group, signal).or_log("signal a process group");
        }
    }
}
