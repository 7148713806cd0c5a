//! A second process that ends a runner's children when the runner cannot.
//!
//! The runner holds the only writing end of the watchdog's stdin, so the kernel closes it however
//! the runner dies. Each line on it replaces the [`Duty`] for that moment.

use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::{self, ChildStdin, Command, Stdio};
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Weak};
use std::thread;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use super::family::{Family, detach};
use crate::error::OrLog;

/// A watchdog that keeps dying is replaced ever more slowly, between these two pauses.
const SHORTEST_PAUSE: Duration = Duration::from_millis(10);
const LONGEST_PAUSE: Duration = Duration::from_secs(10);

/// Keeps one watchdog running until it is dropped.
pub(super) struct Watchdog(Arc<Mutex<Orders>>);

struct Orders {
    lifeline: Option<ChildStdin>,
    duty: Duty,
}

#[derive(Serialize, Deserialize)]
struct Duty {
    /// Whom to end.
    watched: Family,
    errands: Errands,
}

/// What is to be done once a dead runner's children have ended.
#[derive(Default, Serialize, Deserialize)]
pub struct Errands {
    /// The notes of files to put back.
    pub notes: Option<PathBuf>,
    /// The folder of a sandbox to clear away.
    pub sandbox: Option<PathBuf>,
}

impl Watchdog {
    pub fn start(program: &Path, watched: Family) -> io::Result<Self> {
        let mut command = Command::new(program);
        command.args(["internal", "watchdog"]);
        command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
        detach(&mut command);
        let mut orders =
            Orders { lifeline: None, duty: Duty { watched, errands: Errands::default() } };
        let process = orders.give_to_new(&mut command).map_err(|error| {
            let message = format!("cannot start {} as the watchdog: {error}", program.display());
            io::Error::new(error.kind(), message)
        })?;
        let orders = Arc::new(Mutex::new(orders));
        let while_wanted = Arc::downgrade(&orders);
        thread::Builder::new().spawn(move || keep_replacing(process, command, &while_wanted))?;
        Ok(Self(orders))
    }

    pub fn watch(&self, family: Family) {
        let mut orders = self.0.lock();
        if family != orders.duty.watched {
            orders.duty.watched = family;
            orders.send();
        }
    }

    pub fn set_errand(&self, errand: Option<PathBuf>) {
        let mut orders = self.0.lock();
        // A path that JSON cannot hold must not keep the other orders from being sent.
        orders.duty.errands.notes = errand.filter(|path| path.to_str().is_some());
        orders.send();
    }

    pub fn set_sandbox_folder(&self, folder: &Path) {
        let mut orders = self.0.lock();
        orders.duty.errands.sandbox = folder.to_str().map(PathBuf::from);
        orders.send();
    }
}

impl Orders {
    fn give_to_new(&mut self, command: &mut Command) -> io::Result<process::Child> {
        let mut process = command.spawn()?;
        tracing::debug!(pid = process.id(), "a watchdog started");
        self.lifeline = process.stdin.take();
        self.send();
        Ok(process)
    }

    fn send(&mut self) {
        if let Some(lifeline) = &mut self.lifeline
            && let Some(line) =
                serde_json::to_string(&self.duty).or_log("word the watchdog's orders")
        {
            // It fails only if the watchdog is dead, and its replacement is told again.
            lifeline.write_all(format!("{line}\n").as_bytes()).or_log("write to the watchdog");
        }
    }
}

fn keep_replacing(first: process::Child, mut command: Command, orders: &Weak<Mutex<Orders>>) {
    let mut current = Some(first);
    let mut pause = SHORTEST_PAUSE;
    loop {
        let began = Instant::now();
        if let Some(process) = &mut current {
            process.wait().or_log("wait for the watchdog");
        }
        if began.elapsed() > LONGEST_PAUSE {
            pause = SHORTEST_PAUSE;
        }
        thread::sleep(pause);
        pause = LONGEST_PAUSE.min(pause * 2);
        let Some(orders) = orders.upgrade() else { return };
        current = orders.lock().give_to_new(&mut command).or_log("replace the watchdog");
    }
}

/// The watchdog process itself. Returns what is left to do.
#[cfg(feature = "cli")]
pub fn run() -> io::Result<Errands> {
    outlive_the_runner()?;
    let lines = io::stdin().lines().map_while(Result::ok);
    let duty = lines.filter_map(|line| serde_json::from_str::<Duty>(&line).ok()).last();
    let Some(Duty { watched, errands }) = duty else { return Ok(Errands::default()) };
    watched.end();
    Ok(errands)
}

/// Whoever stops every `goal` by name means the runner, and still wants its agent ended.
#[cfg(feature = "cli")]
fn outlive_the_runner() -> io::Result<()> {
    #[cfg(target_os = "linux")]
    let _ = std::fs::write("/proc/self/comm", "agent-watchdog");
    for signal in signal_hook::consts::TERM_SIGNALS {
        signal_hook::flag::register(*signal, Arc::new(AtomicBool::new(false)))?;
    }
    Ok(())
}
