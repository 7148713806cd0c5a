//! What a supervisor has started, and who else must know of it.

use std::io;
use std::path::Path;
use std::process::{self, Command};

use parking_lot::{Mutex, MutexGuard};

use super::family::{Family, Lineage};
use super::record::Record;
use super::watchdog::Watchdog;

/// Dropping it ends all that it started.
pub struct Registry {
    lineage: Lineage,
    /// How many children it has started.
    spawned: u64,
    /// How many of the first of those have been ended, with all that they started.
    ended: u64,
    watchdog: Option<Watchdog>,
    record: Option<Record>,
}

impl Registry {
    pub fn new(watchdog: Option<&Path>, record: Option<&Path>) -> io::Result<Self> {
        let mut lineage = Lineage::new()?;
        let watchdog = watchdog.map(|program| Watchdog::start(program, lineage.everyone()));
        let watchdog = watchdog.transpose()?;
        let record = record.map(Record::new);
        Ok(Self { lineage, spawned: 0, ended: 0, watchdog, record })
    }

    pub fn spawn(&mut self, command: &mut Command) -> io::Result<(process::Child, Family)> {
        let spawned = self.lineage.spawn(command)?;
        self.spawned += 1;
        self.publish();
        Ok(spawned)
    }

    pub fn everyone(&mut self) -> Family {
        self.lineage.everyone()
    }

    /// Ends all that it has started. Other threads may start more meanwhile.
    pub fn end_all(shared: &Mutex<Self>) {
        let mut registry = shared.lock();
        let spawned = registry.spawned;
        if spawned > registry.ended {
            let everyone = registry.everyone();
            MutexGuard::unlocked(&mut registry, || everyone.end());
            registry.ended = registry.ended.max(spawned);
        }
    }

    pub fn set_errand(&self, errand: Option<&Path>) {
        if let Some(watchdog) = &self.watchdog {
            watchdog.set_errand(errand.map(Path::to_owned));
        }
    }

    pub fn set_sandbox_folder(&self, folder: &Path) {
        if let Some(watchdog) = &self.watchdog {
            watchdog.set_sandbox_folder(folder);
        }
    }

    pub fn take_over_record(&mut self) {
        if let Some(record) = &mut self.record {
            record.take_over(self.lineage.trace());
        }
    }

    /// Called as children come and go, so that nobody holds an id that could be reused.
    pub fn publish(&mut self) {
        let everyone = self.everyone();
        if let Some(watchdog) = &self.watchdog {
            watchdog.watch(everyone);
        }
        if let Some(record) = &mut self.record {
            record.update(self.lineage.trace());
        }
    }
}

impl Drop for Registry {
    fn drop(&mut self) {
        if self.spawned > self.ended {
            self.everyone().end();
        }
    }
}
