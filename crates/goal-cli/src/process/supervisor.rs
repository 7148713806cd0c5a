//! The owner of every process that a runner starts.

use std::io;
use std::path::Path;
use std::process::Command;
use std::sync::Arc;

use parking_lot::Mutex;

use super::child::{BackgroundJobs, Child};
use super::registry::Registry;

/// Starts processes, and can end all of them and their descendants at any later time.
///
/// They also end when the last clone and the last [`Child`] are dropped. If this process dies
/// first, the watchdog ends them, and failing that the next supervisor with the same record.
#[derive(Clone)]
pub struct Supervisor {
    registry: Arc<Mutex<Registry>>,
    jobs: BackgroundJobs,
    /// The variables of this process that no child inherits.
    withheld: &'static [&'static str],
}

impl Supervisor {
    /// `watchdog` is the `goal` program. `record` is a file that nothing touches before
    /// [`end_leftovers`](Self::end_leftovers).
    pub fn start(watchdog: Option<&Path>, record: Option<&Path>) -> io::Result<Self> {
        let registry = Arc::new(Mutex::new(Registry::new(watchdog, record)?));
        Ok(Self { registry, jobs: BackgroundJobs::GoOn, withheld: &[] })
    }

    /// Ends what a dead supervisor with the same record left running, and keeps the record from
    /// now on. Only the holder of the Goal's lease may call it.
    pub fn end_leftovers(&self) {
        self.registry.lock().take_over_record();
    }

    /// The same supervisor, for children whose background jobs end when their [`Child`] is dropped.
    pub fn without_background_jobs(&self) -> Self {
        Self { jobs: BackgroundJobs::End, ..self.clone() }
    }

    /// The same supervisor, for children that must not inherit these variables.
    pub fn withholding(self, withheld: &'static [&'static str]) -> Self {
        Self { withheld, ..self }
    }

    /// Starts `command` out of the terminal's reach. The caller chooses its standard streams.
    pub fn spawn(&self, mut command: Command) -> io::Result<Child> {
        for name in self.withheld {
            command.env_remove(name);
        }
        let (process, family) = self.registry.lock().spawn(&mut command)?;
        // Arguments and variables are left out, as they can hold prompts and keys.
        tracing::debug!(program = ?command.get_program(), pid = process.id(), "a child started");
        Child::adopt(process, family, self.jobs, Arc::clone(&self.registry))
    }

    /// If this process dies while the value lives, the watchdog puts back the files that `notes` name.
    pub fn leave_errand(&self, notes: &Path) -> Errand {
        self.registry.lock().set_errand(Some(notes));
        Errand(Arc::clone(&self.registry))
    }

    /// Ends all that was ever started here, background jobs of finished children included.
    pub fn end_all(&self) {
        let everyone = self.registry.lock().everyone();
        everyone.end();
    }
}

/// Dropping it calls the errand off.
pub struct Errand(Arc<Mutex<Registry>>);

impl Drop for Errand {
    fn drop(&mut self) {
        self.0.lock().set_errand(None);
    }
}
