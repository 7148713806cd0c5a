//! The owner of every process that a runner starts.

use std::io;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::Arc;

use parking_lot::Mutex;

use super::child::{BackgroundJobs, Child};
use super::registry::Registry;
use crate::sandbox::serving::Serving;
use crate::sandbox::{Access, Policy, Sandbox, Waiter};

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
    confinement: Option<(Arc<Sandbox>, Arc<Policy>)>,
}

impl Supervisor {
    /// `watchdog` is the `goal` program. `record` is a file that nothing touches before
    /// [`end_leftovers`](Self::end_leftovers).
    pub fn start(watchdog: Option<&Path>, record: Option<&Path>) -> io::Result<Self> {
        let registry = Arc::new(Mutex::new(Registry::new(watchdog, record)?));
        Ok(Self { registry, jobs: BackgroundJobs::GoOn, withheld: &[], confinement: None })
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

    /// The same supervisor, for children that `sandbox` holds to `policy`.
    pub fn within(&self, sandbox: Arc<Sandbox>, policy: Policy) -> Self {
        Self { confinement: Some((sandbox, Arc::new(policy))), ..self.clone() }
    }

    /// The same supervisor, for children that may also write in `folder`.
    pub fn sharing(&self, folder: &Path) -> Self {
        let Some((sandbox, policy)) = &self.confinement else { return self.clone() };
        let mut policy = Policy::clone(policy);
        policy.allow(folder, Access::Write);
        self.within(Arc::clone(sandbox), policy)
    }

    /// Starts `command` out of the terminal's reach, with a pipe for each standard stream.
    pub fn spawn(&self, mut command: Command) -> io::Result<Child> {
        for name in self.withheld {
            command.env_remove(name);
        }
        let mut arrival = None;
        if let Some((sandbox, policy)) = &self.confinement {
            let (confined, pending) = sandbox.confine(policy, &command)?;
            command = confined;
            arrival = Some(pending);
        }
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let (spawned, family) = match self.registry.lock().spawn(&mut command) {
            Ok((process, family)) => (Ok(process), Some(family)),
            Err(error) => (Err(error), None),
        };
        let (process, waiter) = match arrival {
            Some(arrival) => arrival.complete(spawned)?,
            None => (spawned?, Waiter::default()),
        };
        // Arguments and variables are left out, as they can hold prompts and keys.
        tracing::debug!(program = ?command.get_program(), pid = waiter.id(&process), "a child started");
        Child::adopt((process, waiter), family, self.jobs, Arc::clone(&self.registry))
    }

    /// The path by which a child finds `path`.
    pub fn inside(&self, path: &Path) -> PathBuf {
        self.confinement.as_ref().map_or_else(|| path.to_owned(), |(_, policy)| policy.inside(path))
    }

    /// Whether a child can put its own commands in a sandbox of the kind that mounts make.
    pub fn lets_sandboxes_nest(&self) -> bool {
        self.confinement.as_ref().is_none_or(|(sandbox, _)| sandbox.has_mounts())
    }

    /// The port at which this process reaches a child's server, for as long as the relay lives.
    pub fn reach(&self, port: u16) -> io::Result<(u16, Option<Serving>)> {
        self.confinement.as_ref().map_or(Ok((port, None)), |(sandbox, _)| sandbox.reach(port))
    }

    /// Has the sandbox note what `output`, of a child that ran in `folder`, shows it to have refused.
    pub fn look_for_denials(&self, folder: &Path, output: &str) {
        if let Some((sandbox, policy)) = &self.confinement {
            sandbox.look_for_denials(policy, folder, output);
        }
    }

    /// If this process dies, the watchdog clears away the sandbox whose folder this is.
    pub fn leave_sandbox_folder(&self, folder: &Path) {
        self.registry.lock().set_sandbox_folder(folder);
    }

    /// If this process dies while the value lives, the watchdog puts back the files that `notes` name.
    pub fn leave_errand(&self, notes: &Path) -> Errand {
        self.registry.lock().set_errand(Some(notes));
        Errand(Arc::clone(&self.registry))
    }

    /// Whether all that was ever started here is known to have ended.
    pub fn is_idle(&self) -> bool {
        let everyone = self.registry.lock().everyone();
        everyone.is_gone()
    }

    /// Ends all that was ever started here, background jobs of finished children included.
    pub fn end_all(&self) {
        Registry::end_all(&self.registry);
    }
}

/// Dropping it calls the errand off.
pub struct Errand(Arc<Mutex<Registry>>);

impl Drop for Errand {
    fn drop(&mut self) {
        self.0.lock().set_errand(None);
    }
}
