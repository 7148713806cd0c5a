//! What is left to do once a confined command has been spawned.

use std::io;
use std::process::Child;
use std::sync::Arc;

use super::broker::Broker;
use super::mounts::Step;
use super::reports::Inbox;
use crate::error::OrLog;
use crate::sandbox::waiter::{Waiter, reap};

pub struct Arrival {
    pub(super) inbox: Inbox,
    pub(super) steps: Arc<[Step]>,
    pub(super) broker: Option<Broker>,
}

impl Arrival {
    /// `spawned` is what came of spawning the confined command.
    pub fn complete(self, spawned: io::Result<Child>) -> io::Result<(Child, Waiter)> {
        let mut reports = self.inbox.read();
        let process = spawned.map_err(|cause| {
            // The successor is reaped, since its namespace cannot end while it is a zombie.
            reports.successor.map(reap).transpose().or_log("wait for a child that did not start");
            match reports.failed_step.and_then(|place| self.steps.get(place)) {
                Some(step) => io::Error::other(format!("the sandbox cannot {step}: {cause}")),
                None => cause,
            }
        })?;
        if let Some((broker, listener)) = self.broker.zip(reports.descriptors.pop()) {
            broker.start(listener)?;
        }
        Ok((process, Waiter { successor: reports.successor }))
    }
}
