//! Which process a command runs in, and how to wait for it.

use std::io;
use std::process::{Child, ExitStatus};

/// To enter a namespace of process ids, the child that was spawned hands over to another.
#[derive(Clone, Copy, Default)]
pub struct Waiter {
    /// That other process. It is this process's own child too.
    #[cfg(target_os = "linux")]
    pub(super) successor: Option<rustix::process::Pid>,
}

impl Waiter {
    /// The id of the process that runs the command for which `spawned` was started.
    pub fn id(self, spawned: &Child) -> u32 {
        #[cfg(target_os = "linux")]
        if let Some(successor) = self.successor {
            return successor.as_raw_pid().cast_unsigned();
        }
        spawned.id()
    }

    pub fn wait(self, mut spawned: Child) -> io::Result<ExitStatus> {
        let own = spawned.wait();
        #[cfg(target_os = "linux")]
        if let Some(successor) = self.successor {
            return reap(successor);
        }
        own
    }
}

/// Waits for a child that the standard library does not know of.
#[cfg(target_os = "linux")]
pub(super) fn reap(child: rustix::process::Pid) -> io::Result<ExitStatus> {
    use std::os::unix::process::ExitStatusExt;

    use rustix::process::{WaitOptions, waitpid};

    let ended = rustix::io::retry_on_intr(|| waitpid(Some(child), WaitOptions::empty()))?;
    let (_, status) = ended.ok_or_else(|| io::Error::other("the child has not ended"))?;
    Ok(ExitStatus::from_raw(status.as_raw()))
}
