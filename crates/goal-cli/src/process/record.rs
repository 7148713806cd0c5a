//! A file that names a supervisor's processes, in case it dies together with its watchdog.
//!
//! It is never synced, since what loses it ends the processes too. Nor is a failure to write it a
//! reason to stop the work, which the watchdog still guards.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use super::family::Trace;
use crate::error::OrLog;

pub struct Record {
    path: PathBuf,
    /// `None` until the file is ours.
    written: Option<Trace>,
}

impl Record {
    pub fn new(path: &Path) -> Self {
        Self { path: path.to_owned(), written: None }
    }

    /// Ends what a dead writer of the file left running, and then puts `own` in its place.
    pub fn take_over(&mut self, own: Trace) {
        if let Some(orphans) = self.read().and_then(|earlier| earlier.orphans()) {
            orphans.end();
        }
        self.write(own).or_log("write the list of processes");
    }

    pub fn update(&mut self, own: Trace) {
        if self.written.as_ref().is_some_and(|written| *written != own) && self.is_ours() {
            self.write(own).or_log("write the list of processes");
        }
    }

    /// A successor may have taken the file over, and it is then left alone.
    fn is_ours(&self) -> bool {
        self.written.is_some() && self.read() == self.written
    }

    fn read(&self) -> Option<Trace> {
        let bytes = match fs::read(&self.path) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return None,
            read => read.or_log("read the list of processes")?,
        };
        serde_json::from_slice(&bytes).or_log("parse the list of processes")
    }

    fn write(&mut self, trace: Trace) -> io::Result<()> {
        let draft = self.path.with_added_extension("new");
        fs::write(&draft, serde_json::to_vec(&trace)?)?;
        fs::rename(draft, &self.path)?;
        self.written = Some(trace);
        Ok(())
    }
}

impl Drop for Record {
    fn drop(&mut self) {
        if self.is_ours() {
            fs::remove_file(&self.path).or_log("remove the list of processes");
        }
    }
}
