//! Child processes: starting them, reading them in bounded memory, and leaving none behind.

mod cancel;
mod capture;
mod child;
mod clipped;
mod family;
mod lines;
mod output;
mod supervisor;
#[cfg(test)]
#[cfg(unix)]
mod tests;
pub mod watchdog;

use std::process::Command;
use std::sync::{Mutex, MutexGuard, PoisonError};

pub use cancel::{Cancel, Subscription};
pub use capture::{Captured, Stream, capture, capture_watching};
pub use child::{Child, Exit};
pub use clipped::Clipped;
pub use family::detach;
pub use lines::{Line, Lines};
pub use output::Output;
pub use supervisor::Supervisor;

/// A command that has the platform's shell run `script`.
#[cfg(unix)]
pub fn shell(script: &str) -> Command {
    let mut command = Command::new("/bin/sh");
    command.args(["-c", script]);
    command
}

/// A command that has the platform's shell run `script`.
#[cfg(windows)]
pub fn shell(script: &str) -> Command {
    use std::os::windows::process::CommandExt;
    let mut command = Command::new("cmd");
    command.args(["/D", "/S", "/C"]).raw_arg(format!("\"{script}\""));
    command
}

/// Cleaning up must go on even after another thread has panicked.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
