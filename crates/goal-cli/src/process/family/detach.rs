//! Keeps the terminal away from a child.

use std::process::Command;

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
        outlive_terminal(command);
    } else {
        command.process_group(0);
    }
}

/// Gives the command a session of its own, which no hang-up reaches.
#[cfg(unix)]
pub fn outlive_terminal(command: &mut Command) {
    use std::os::unix::process::CommandExt;

    // SAFETY: `setsid` is async-signal-safe, and the closure neither allocates nor locks.
    #[allow(unsafe_code)]
    unsafe {
        command.pre_exec(|| match rustix::process::setsid() {
            // A sandbox has given it a session already.
            Ok(_) | Err(rustix::io::Errno::PERM) => Ok(()),
            Err(error) => Err(error.into()),
        });
    }
}

/// Gives the command a hidden console of its own, which does not close with the user's.
#[cfg(windows)]
pub fn outlive_terminal(command: &mut Command) {
    use std::os::windows::process::CommandExt;

    const CREATE_NO_WINDOW: u32 = 0x0800_0000;
    command.creation_flags(CREATE_NO_WINDOW);
}

/// Makes the command lead a process group, so that the console's Ctrl-C does not reach it.
#[cfg(windows)]
pub fn detach(command: &mut Command) {
    use std::os::windows::process::CommandExt;

    const CREATE_NEW_PROCESS_GROUP: u32 = 0x200;
    command.creation_flags(CREATE_NEW_PROCESS_GROUP);
}
