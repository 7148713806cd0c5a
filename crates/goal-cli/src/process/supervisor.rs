//! The owner of every process that a runner starts.

use std::io;
use std::process::Command;
use std::sync::{Arc, Mutex};

use super::family::Lineage;
use super::watchdog::Watchdog;
use super::{Child, lock};

/// Starts processes, and can end all of them and their descendants at any later time.
///
/// They also end when the last clone is dropped or this process dies, however it dies.
#[derive(Clone)]
pub struct Supervisor(Arc<Mutex<State>>);

struct State {
    lineage: Lineage,
    watchdog: Option<Watchdog>,
}

impl Supervisor {
    pub fn start() -> io::Result<Self> {
        let mut lineage = Lineage::new()?;
        // A unit test's executable is not `goal`, so it cannot serve as the watchdog.
        let watchdog = if cfg!(test) { None } else { Some(Watchdog::start(lineage.everyone())?) };
        Ok(Self(Arc::new(Mutex::new(State { lineage, watchdog }))))
    }

    /// Starts `command` out of the terminal's reach. The caller chooses its standard streams.
    pub fn spawn(&self, mut command: Command) -> io::Result<Child> {
        let (process, family) = lock(&self.0).lineage.spawn(&mut command)?;
        self.brief_watchdog();
        Child::adopt(process, family, self.clone())
    }

    /// Ends all that was ever started here, background jobs of finished children included.
    pub fn end_all(&self) {
        let everyone = lock(&self.0).lineage.everyone();
        everyone.end();
    }

    /// Called as children come and go, so that the watchdog holds no id that could be reused.
    pub(super) fn brief_watchdog(&self) {
        let State { lineage, watchdog } = &mut *lock(&self.0);
        if let Some(watchdog) = watchdog {
            watchdog.watch(lineage.everyone());
        }
    }
}
