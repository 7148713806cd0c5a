//! Accepts connections on a thread of its own, for as long as a value lives.

use std::io::{self, PipeWriter};

/// Dropping it ends the accepting. Connections that are open go on.
pub struct Serving {
    _ends_with_this: PipeWriter,
}

/// Calls `accept` whenever a connection waits at `listener`.
#[cfg(unix)]
pub fn serve<L: std::os::fd::AsFd + Send + 'static>(
    listener: L,
    mut accept: impl FnMut(&L) -> io::Result<()> + Send + 'static,
) -> io::Result<Serving> {
    use rustix::event::{PollFd, PollFlags, poll};

    use crate::error::OrLog;

    /// An error such as too many open files does not pass at once.
    const PAUSE_AFTER_ERROR: std::time::Duration = std::time::Duration::from_millis(10);

    let (ended, writer) = io::pipe()?;
    std::thread::Builder::new().spawn(move || {
        loop {
            let mut watched =
                [PollFd::new(&listener, PollFlags::IN), PollFd::new(&ended, PollFlags::IN)];
            let polled = rustix::io::retry_on_intr(|| poll(&mut watched, None));
            if polled.or_log("wait for a connection").is_none() || !watched[1].revents().is_empty()
            {
                return;
            }
            if accept(&listener).or_log("serve a connection").is_none() {
                std::thread::sleep(PAUSE_AFTER_ERROR);
            }
        }
    })?;
    Ok(Serving { _ends_with_this: writer })
}

/// Only a sandbox has anything served, and there is none here.
#[cfg(not(unix))]
pub fn serve<L>(_: L, _: impl FnMut(&L) -> io::Result<()>) -> io::Result<Serving> {
    Err(io::ErrorKind::Unsupported.into())
}
