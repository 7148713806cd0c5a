//! Follows the file of a running plan, so that a task which is added is taken up.

use std::sync::Arc;
use std::thread;
use std::time::{Duration, SystemTime};

use parking_lot::Mutex;

use super::request::{Options, Request, last_written};
use crate::error::Result;
use crate::ops::context::Context;

/// A file that was written more recently than this may be only half saved.
const SETTLING: Duration = Duration::from_millis(300);

pub struct Edits<'a> {
    context: &'a Context,
    request: Mutex<Arc<Request>>,
    /// When the file had been written, as it was last read or found unreadable.
    seen: Mutex<Option<SystemTime>>,
}

impl<'a> Edits<'a> {
    pub fn new(context: &'a Context, request: Arc<Request>) -> Self {
        Self { context, seen: Mutex::new(request.written), request: Mutex::new(request) }
    }

    /// The plan as its file last had it. A task goes by the one that it started under.
    pub fn request(&self) -> Arc<Request> {
        Arc::clone(&self.request.lock())
    }

    /// Reads the file if it has changed, and returns the new request. Each version fails only once.
    pub fn take_up(&self, waits_for_saving: bool) -> Result<Option<Arc<Request>>> {
        let current = self.request();
        let written = last_written(&current.file);
        if written.is_none() || written == *self.seen.lock() {
            return Ok(None);
        }
        if written.is_some_and(|at| at.elapsed().is_ok_and(|age| age < SETTLING)) {
            if !waits_for_saving {
                return Ok(None);
            }
            thread::sleep(SETTLING);
        }
        *self.seen.lock() = written;
        let context = self.context.without_warnings();
        let read =
            Request::read(&context, &current.place.workspace, &current.file, Options::default())?;
        let read = Arc::new(read);
        *self.request.lock() = Arc::clone(&read);
        Ok(Some(read))
    }
}
