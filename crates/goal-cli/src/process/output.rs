//! A child's stdout or stderr, which ends when the child does.
//!
//! A background job inherits the pipe and may keep it open for hours. Reading stops soon after the
//! child's exit all the same. From then on the job's output is thrown away, so that the job
//! neither blocks on a full pipe nor dies on a closed one.

use std::io::{self, Read};
use std::time::{Duration, Instant};

pub use platform::Output;
pub(super) use platform::{Running, exit_notice};

/// How long output may trail the exit, as it does through `> >(tee log)`.
const LINGER: Duration = Duration::from_millis(100);

#[cfg(unix)]
mod platform {
    use std::io::{PipeReader, PipeWriter};
    use std::os::fd::OwnedFd;
    use std::sync::Arc;

    use rustix::event::{PollFd, PollFlags, Timespec, poll};

    use super::*;
    use crate::error::OrLog;

    /// Dropped when the child exits.
    pub type Running = PipeWriter;
    type ExitNotice = Arc<PipeReader>;

    pub fn exit_notice() -> io::Result<(Running, ExitNotice)> {
        io::pipe().map(|(reader, writer)| (writer, Arc::new(reader)))
    }

    pub struct Output {
        /// `None` once every writer has closed it.
        pipe: Option<PipeReader>,
        exit: ExitNotice,
        after_exit: Option<AfterExit>,
    }

    struct AfterExit {
        /// What the pipe held at the exit is the child's own, however slowly it is read.
        owed: u64,
        deadline: Instant,
    }

    impl Output {
        pub(in crate::process) fn new(pipe: impl Into<OwnedFd>, exit: ExitNotice) -> Self {
            Self { pipe: Some(pipe.into().into()), exit, after_exit: None }
        }

        /// Waits until a read would not block, or says that the output is over.
        fn wait_readable(&mut self) -> io::Result<bool> {
            let Some(pipe) = &self.pipe else { return Ok(false) };
            let after_exit = match &mut self.after_exit {
                Some(after_exit) => after_exit,
                unset => {
                    let mut watched = [pipe, &*self.exit].map(|fd| PollFd::new(fd, PollFlags::IN));
                    rustix::io::retry_on_intr(|| poll(&mut watched, None))?;
                    if watched[1].revents().is_empty() {
                        return Ok(true);
                    }
                    let owed = rustix::io::ioctl_fionread(pipe)?;
                    unset.insert(AfterExit { owed, deadline: Instant::now() + LINGER })
                }
            };
            if after_exit.owed > 0 {
                return Ok(true);
            }
            let Some(left) = after_exit.deadline.checked_duration_since(Instant::now()) else {
                return Ok(false);
            };
            let left = Timespec::try_from(left).map_err(io::Error::other)?;
            let mut watched = [PollFd::new(pipe, PollFlags::IN)];
            Ok(rustix::io::retry_on_intr(|| poll(&mut watched, Some(&left)))? > 0)
        }
    }

    impl Read for Output {
        fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
            if buffer.is_empty() || !self.wait_readable()? {
                return Ok(0);
            }
            let Some(pipe) = self.pipe.as_mut() else { return Ok(0) };
            let count = pipe.read(buffer)?;
            if count == 0 {
                self.pipe = None;
            }
            if let Some(after_exit) = &mut self.after_exit {
                after_exit.owed = after_exit.owed.saturating_sub(count as u64);
            }
            Ok(count)
        }
    }

    impl Drop for Output {
        fn drop(&mut self) {
            if let Some(mut pipe) = self.pipe.take() {
                let drain = move || io::copy(&mut pipe, &mut io::sink());
                std::thread::Builder::new().spawn(drain).or_log("drain a child's output");
            }
        }
    }
}

/// An anonymous pipe cannot be polled here, so a thread reads it.
#[cfg(windows)]
mod platform {
    use std::collections::VecDeque;
    use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
    use std::sync::{Arc, Weak};

    use super::*;

    /// Dropped when the child exits.
    pub type Running = Arc<()>;
    type ExitNotice = Weak<()>;

    pub fn exit_notice() -> io::Result<(Running, ExitNotice)> {
        let running = Arc::new(());
        let notice = Arc::downgrade(&running);
        Ok((running, notice))
    }

    pub struct Output {
        chunks: Receiver<Vec<u8>>,
        unread: VecDeque<u8>,
        exit: ExitNotice,
        /// The time spent waiting for output since the exit.
        lingered: Duration,
    }

    impl Output {
        pub(in crate::process) fn new(
            mut pipe: impl Read + Send + 'static,
            exit: ExitNotice,
        ) -> Self {
            let (sender, chunks) = mpsc::sync_channel(1);
            std::thread::spawn(move || {
                let mut buffer = vec![0; 64 * 1024];
                while let Ok(count @ 1..) = pipe.read(&mut buffer) {
                    _ = sender.send(buffer[..count].to_vec());
                }
            });
            Self { chunks, unread: VecDeque::new(), exit, lingered: Duration::ZERO }
        }
    }

    impl Read for Output {
        fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
            while self.unread.is_empty() && self.lingered < LINGER {
                let exited = (self.exit.strong_count() == 0).then(Instant::now);
                match self.chunks.recv_timeout(LINGER) {
                    Ok(chunk) => self.unread = chunk.into(),
                    Err(RecvTimeoutError::Timeout) => {}
                    Err(RecvTimeoutError::Disconnected) => break,
                }
                self.lingered += exited.map_or(Duration::ZERO, |since| since.elapsed());
            }
            self.unread.read(buffer)
        }
    }
}
