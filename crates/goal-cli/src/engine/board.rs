//! Posts what the agent or a check is running now, in a file that any process can read.
//!
//! It changes far too often for the journal, and is worth nothing after a crash.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, Seek, Write};
use std::path::Path;
use std::sync::Arc;

use goal_core::view::RunningView;
use goal_core::{Timestamp, text};
use parking_lot::Mutex;

use super::folders::{board_file, scratch_folder};
use crate::error::OrLog;
use crate::process::clock::now;

const NOTICE_CHARS: usize = 300;

#[derive(Clone)]
pub struct Board(Arc<Mutex<Notices>>);

struct Notices {
    /// `None` if it cannot be written, which is no reason to stop a Goal.
    file: Option<File>,
    /// In the order in which they were posted.
    posted: BTreeMap<u64, (String, Timestamp)>,
    count: u64,
}

/// Stays on the board until it is dropped.
#[must_use]
pub struct Posting {
    board: Board,
    number: u64,
}

impl Board {
    /// Wipes what an earlier host has left, so the lease must be held.
    pub fn open(scratch: &Path) -> Self {
        let file = fs::create_dir_all(scratch).and_then(|()| File::create(board_file(scratch)));
        let file = file.or_log("open the board");
        Self(Arc::new(Mutex::new(Notices { file, posted: BTreeMap::new(), count: 0 })))
    }

    /// `what` must have no secret and no hidden check in it.
    pub fn post(&self, what: &str) -> Posting {
        let mut notices = self.0.lock();
        notices.count += 1;
        let number = notices.count;
        notices.posted.insert(number, (text::one_line(what, NOTICE_CHARS), now()));
        notices.write().or_log("post what is running");
        Posting { board: self.clone(), number }
    }
}

impl Drop for Posting {
    fn drop(&mut self) {
        let mut notices = self.board.0.lock();
        notices.posted.remove(&self.number);
        notices.write().or_log("post what is running");
    }
}

impl Notices {
    /// Only the first line counts, so the file is never shortened.
    fn write(&mut self) -> io::Result<()> {
        let Some(file) = &mut self.file else { return Ok(()) };
        let line = serde_json::to_string(&Vec::from_iter(self.posted.values()))? + "\n";
        file.rewind()?;
        file.write_all(line.as_bytes())
    }
}

/// What the host of `journal` is running, oldest first. Ask only while its lease is held.
pub fn running(journal: &Path) -> Vec<RunningView> {
    let content = fs::read(board_file(&scratch_folder(journal))).unwrap_or_default();
    let line = content.split(|byte| *byte == b'\n').next().unwrap_or_default();
    let posted: Vec<(String, Timestamp)> = serde_json::from_slice(line).unwrap_or_default();
    posted.into_iter().map(|(what, since)| RunningView::new(what, since, now())).collect()
}
