//! Finding and ending everything that descends from a child, in each platform's way.
//!
//! Each platform gives two types. A `Family` is a set of processes that can be ended, and that
//! can be described to the watchdog. A `Lineage` starts children and knows their families.

#[cfg(all(unix, not(target_os = "linux")))]
mod groups;
#[cfg(target_os = "linux")]
mod marks;
#[cfg(target_os = "linux")]
mod procfs;
#[cfg(windows)]
mod trees;

use std::process::Command;
#[cfg(unix)]
use std::time::{Duration, Instant};

#[cfg(all(unix, not(target_os = "linux")))]
pub use groups::{Family, Lineage};
#[cfg(target_os = "linux")]
pub use marks::{Family, Lineage};
#[cfg(windows)]
pub use trees::{Family, Lineage};

/// The time between the polite signal and the one that cannot be refused.
#[cfg(unix)]
const GRACE: Duration = Duration::from_millis(500);

/// Polls `done` for at most `limit`. Only a parent can wait for a process without polling.
#[cfg(unix)]
fn wait_until(limit: Duration, mut done: impl FnMut() -> bool) {
    let start = Instant::now();
    while !done() && start.elapsed() < limit {
        std::thread::sleep(Duration::from_millis(5));
    }
}

/// Makes the command lead a process group, so that the terminal's Ctrl-C does not reach it.
///
/// Under a terminal it needs a whole session: a background group that asks for a password is
/// stopped for ever, while a session without a terminal gets an error. That takes a `fork`, so
/// the quicker `posix_spawn` is kept where there is no terminal.
#[cfg(unix)]
pub fn detach(command: &mut Command) {
    use std::os::unix::process::CommandExt;
    use std::sync::LazyLock;

    static HAS_TERMINAL: LazyLock<bool> = LazyLock::new(|| std::fs::File::open("/dev/tty").is_ok());
    if *HAS_TERMINAL {
        // SAFETY: `setsid` is async-signal-safe, and the closure neither allocates nor locks.
        #[allow(unsafe_code)]
        unsafe {
            command.pre_exec(|| Ok(rustix::process::setsid().map(drop)?));
        }
    } else {
        command.process_group(0);
    }
}

/// Makes the command lead a process group, so that the console's Ctrl-C does not reach it.
#[cfg(windows)]
pub fn detach(command: &mut Command) {
    use std::os::windows::process::CommandExt;

    const CREATE_NEW_PROCESS_GROUP: u32 = 0x200;
    command.creation_flags(CREATE_NEW_PROCESS_GROUP);
}
