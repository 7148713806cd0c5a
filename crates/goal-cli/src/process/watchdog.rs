//! A second process that ends a runner's children when the runner cannot.
//!
//! The runner holds the only writing end of the watchdog's stdin, so the kernel closes it however
//! the runner dies. Each line on it replaces the [`Family`] to end at that moment.

use std::io::{self, Write};
use std::process::{ChildStdin, Command, Stdio};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use super::family::{Family, detach};

pub(super) struct Watchdog {
    lifeline: ChildStdin,
    watched: Family,
}

impl Watchdog {
    pub fn start(watched: Family) -> io::Result<Self> {
        let mut command = Command::new(std::env::current_exe()?);
        command.args(["internal", "watchdog"]);
        command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
        detach(&mut command);
        let mut process = command.spawn()?;
        let lifeline = process.stdin.take().ok_or(io::ErrorKind::BrokenPipe)?;
        // A process that outlives its supervisor would otherwise collect zombies.
        std::thread::Builder::new().spawn(move || process.wait())?;
        let mut watchdog = Self { lifeline, watched };
        watchdog.send()?;
        Ok(watchdog)
    }

    pub fn watch(&mut self, family: Family) {
        if family != self.watched {
            self.watched = family;
            // Someone has killed the watchdog if this fails, which is no reason to stop the work.
            _ = self.send();
        }
    }

    fn send(&mut self) -> io::Result<()> {
        let mut line = serde_json::to_vec(&self.watched)?;
        line.push(b'\n');
        self.lifeline.write_all(&line)
    }
}

/// The watchdog process itself.
pub fn run() -> io::Result<()> {
    outlive_the_runner()?;
    let lines = io::stdin().lines().map_while(Result::ok);
    if let Some(family) = lines.filter_map(|line| serde_json::from_str::<Family>(&line).ok()).last()
    {
        family.end();
    }
    Ok(())
}

/// Whoever stops every `goal` by name means the runner, and still wants its agent ended.
fn outlive_the_runner() -> io::Result<()> {
    #[cfg(target_os = "linux")]
    let _ = std::fs::write("/proc/self/comm", "agent-watchdog");
    for signal in signal_hook::consts::TERM_SIGNALS {
        signal_hook::flag::register(*signal, Arc::new(AtomicBool::new(false)))?;
    }
    Ok(())
}
