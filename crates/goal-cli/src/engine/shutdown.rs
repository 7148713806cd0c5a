//! How a host asks an engine to stop.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    /// The user interrupted, as with Ctrl-C.
    User = 1,
    Host = 2,
}

/// Pauses the Goal of every engine that was given it, and ends their agents. Clones are one handle.
#[derive(Clone, Debug, Default)]
pub struct Shutdown {
    /// A [`Cause`], or 0. Both fields are atomics, which a signal handler may touch.
    pub(crate) cause: Arc<AtomicUsize>,
    /// Nothing is left to record, so the process may be ended at once.
    pub(crate) is_safe: Arc<AtomicBool>,
}

impl Shutdown {
    /// A handle that nobody has used yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Asks for the shutdown, and returns at once.
    pub fn request(&self) {
        self.interrupt(Cause::Host);
    }

    pub(crate) fn interrupt(&self, cause: Cause) {
        self.cause.store(cause as usize, Ordering::SeqCst);
    }

    /// For one of several engines. That one has nothing left to record says nothing of the others.
    pub(crate) fn part(&self) -> Self {
        Self { cause: Arc::clone(&self.cause), ..Self::default() }
    }

    pub(crate) fn cause(&self) -> Option<Cause> {
        let stored = self.cause.load(Ordering::SeqCst);
        [Cause::User, Cause::Host].into_iter().find(|cause| *cause as usize == stored)
    }

    pub(crate) fn mark_safe(&self) {
        self.is_safe.store(true, Ordering::SeqCst);
    }
}
