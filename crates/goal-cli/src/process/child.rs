//! One supervised process.

use std::io::{self, Write};
use std::process::{self, ChildStdin, ExitStatus};
use std::sync::Arc;
use std::time::Duration;
use std::{fmt, thread};

use parking_lot::{Condvar, Mutex};

use super::cancel::Cancel;
use super::clock::Stopwatch;
use super::family::Family;
use super::output::{self, Output};
use super::registry::Registry;
use crate::error::OrLog;
use crate::sandbox::Waiter;

/// How a process ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    Code(i32),
    Signal(i32),
    TimedOut,
    Cancelled,
}

impl Exit {
    pub fn success(self) -> bool {
        self == Self::Code(0)
    }
}

impl From<ExitStatus> for Exit {
    fn from(status: ExitStatus) -> Self {
        #[cfg(unix)]
        if let Some(signal) = std::os::unix::process::ExitStatusExt::signal(&status) {
            return Self::Signal(signal);
        }
        Self::Code(status.code().unwrap_or(-1))
    }
}

/// Completes a sentence such as "the check …".
impl fmt::Display for Exit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Code(code) => write!(f, "exited with status {code}"),
            Self::Signal(signal) => write!(f, "was killed by signal {signal}"),
            Self::TimedOut => f.write_str("timed out"),
            Self::Cancelled => f.write_str("was cancelled"),
        }
    }
}

/// What becomes of the processes that a child leaves behind when it exits by itself.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum BackgroundJobs {
    GoOn,
    End,
}

/// A process started by a supervisor. Dropping it while it runs ends it, with all that it started.
pub struct Child {
    pub stdin: Option<ChildStdin>,
    pub stdout: Option<Output>,
    pub stderr: Option<Output>,
    #[cfg(unix)]
    group: Option<rustix::process::Pid>,
    family: Option<Family>,
    life: Arc<Life>,
    jobs: BackgroundJobs,
    registry: Arc<Mutex<Registry>>,
}

struct Life {
    stage: Mutex<Stage>,
    changed: Condvar,
}

enum Stage {
    Running { _outputs_end_with_this: output::Running },
    Over(Exit),
}

impl Stage {
    fn exit(&self) -> Option<Exit> {
        match self {
            Self::Running { .. } => None,
            Self::Over(exit) => Some(*exit),
        }
    }
}

impl Life {
    fn finish(&self, exit: Exit) {
        let mut stage = self.stage.lock();
        if stage.exit().is_none() {
            *stage = Stage::Over(exit);
        }
        drop(stage);
        self.changed.notify_all();
    }

    fn wait(&self, limit: Duration, give_up: impl Fn() -> bool) -> Option<Exit> {
        let waiting = |stage: &mut Stage| stage.exit().is_none() && !give_up();
        let mut stage = self.stage.lock();
        let mut watch = Stopwatch::start();
        while let Some(sleep) = watch.next_sleep(limit)
            && waiting(&mut stage)
        {
            self.changed.wait_for(&mut stage, sleep);
        }
        stage.exit()
    }
}

impl Child {
    pub(super) fn adopt(
        (mut process, waiter): (process::Child, Waiter),
        family: Option<Family>,
        jobs: BackgroundJobs,
        registry: Arc<Mutex<Registry>>,
    ) -> io::Result<Self> {
        let (running, exit) =
            output::exit_notice().inspect_err(|_| family.iter().for_each(Family::end))?;
        let id = waiter.id(&process);
        let stage = Mutex::new(Stage::Running { _outputs_end_with_this: running });
        let life = Arc::new(Life { stage, changed: Condvar::new() });
        let child = Self {
            stdin: process.stdin.take(),
            stdout: process.stdout.take().map(|pipe| Output::new(pipe, exit.clone())),
            stderr: process.stderr.take().map(|pipe| Output::new(pipe, exit)),
            #[cfg(unix)]
            group: rustix::process::Pid::from_raw(id.cast_signed()),
            family,
            life: Arc::clone(&life),
            jobs,
            registry,
        };
        thread::Builder::new().spawn(move || {
            let exit =
                waiter.wait(process).or_log("wait for a child").map_or(Exit::Code(-1), Exit::from);
            tracing::debug!(pid = id, "a child {exit}");
            life.finish(exit);
        })?;
        Ok(child)
    }

    /// Writes `input` to stdin and closes it, without waiting for the child to read.
    pub fn feed(&mut self, input: &[u8]) -> io::Result<()> {
        /// What an empty pipe takes at once on every platform.
        const FITS_IN_A_PIPE: usize = 4096;

        // A failed write means that the child has closed its stdin, which is its right.
        let Some(mut stdin) = self.stdin.take() else { return Ok(()) };
        let mut write = move |input: &[u8]| stdin.write_all(input).or_log("write to a child");
        if input.len() <= FITS_IN_A_PIPE {
            write(input);
        } else {
            let input = input.to_vec();
            thread::Builder::new().spawn(move || write(&input))?;
        }
        Ok(())
    }

    pub fn try_wait(&self) -> Option<Exit> {
        self.life.stage.lock().exit()
    }

    #[cfg(test)]
    pub fn wait(&self) -> Exit {
        self.wait_or_end(None, &Cancel::new())
    }

    pub fn wait_timeout(&self, limit: Duration) -> Option<Exit> {
        self.life.wait(limit, || false)
    }

    /// Waits for the exit. If the timeout or the cancellation comes first, ends the child.
    pub fn wait_or_end(&self, timeout: Option<Duration>, cancel: &Cancel) -> Exit {
        let life = Arc::clone(&self.life);
        let _subscription = cancel.on_cancel(move || {
            // With the lock held, the waiter is not between its test and its sleep.
            let _stage = life.stage.lock();
            life.changed.notify_all();
        });
        let limit = timeout.unwrap_or(Duration::MAX);
        if let Some(exit) = self.life.wait(limit, || cancel.is_cancelled()) {
            return exit;
        }
        let exit = if cancel.is_cancelled() { Exit::Cancelled } else { Exit::TimedOut };
        self.end();
        exit
    }

    /// Does to the child what Ctrl-C at a terminal would. Windows has no such signal: it ends it.
    pub fn interrupt(&self) {
        if self.try_wait().is_none() {
            #[cfg(unix)]
            if let Some(group) = self.group {
                rustix::process::kill_process_group(group, rustix::process::Signal::INT)
                    .or_log("interrupt a child");
            }
            #[cfg(windows)]
            self.end();
        }
    }

    /// Ends the child and all that it started: a polite signal, a short grace, then a kill.
    pub fn end(&self) {
        self.family.iter().for_each(Family::end);
        // One that cannot be killed, such as another user's, must not hold up those who wait.
        if self.wait_timeout(Duration::from_secs(1)).is_none() {
            tracing::debug!("gave up on a child that would not end");
            self.life.finish(Exit::Cancelled);
        }
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        // Windows finds a family only through its living root.
        if self.try_wait().is_none() || (cfg!(unix) && self.jobs == BackgroundJobs::End) {
            self.end();
        }
        self.family = None;
        self.registry.lock().publish();
    }
}
