//! Follows the rollout in which Codex records a thread.

use std::fs::{self, File};
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use jiff::{SignedDuration, Timestamp};
use serde_json::Value;

use crate::agent::json;

/// A longer record is skipped.
const RECORD_LIMIT: usize = 1 << 20;

/// When a thread or a turn was made: its id is a version 7 UUID.
pub fn created(id: &str) -> Option<Timestamp> {
    let millis = i64::from_str_radix(&id.get(..13)?.replace('-', ""), 16).ok()?;
    Timestamp::from_millisecond(millis).ok()
}

/// It holds no file open, as a conversation may have any number of threads.
#[derive(Default)]
pub struct Rollout {
    path: Option<PathBuf>,
    offset: u64,
    /// The start of a record that is still being written.
    partial: Vec<u8>,
}

impl Rollout {
    /// Saves reading the turns that are over.
    pub fn from_end(home: &Path, thread: &str) -> Self {
        let path = find(home, thread);
        let offset = path.as_ref().and_then(|path| path.metadata().ok()).map_or(0, |m| m.len());
        Self { path, offset, partial: Vec::new() }
    }

    /// Hands over the records that have been written since the last call.
    pub fn read(
        &mut self,
        home: &Path,
        thread: &str,
        mut each: impl FnMut(&Value),
    ) -> io::Result<()> {
        self.path = self.path.take().or_else(|| find(home, thread));
        let mut file =
            BufReader::new(File::open(self.path.as_ref().ok_or(io::ErrorKind::NotFound)?)?);
        file.seek(SeekFrom::Start(self.offset))?;
        while let count @ 1.. =
            file.by_ref().take(RECORD_LIMIT as u64).read_until(b'\n', &mut self.partial)?
        {
            self.offset += count as u64;
            if self.partial.ends_with(b"\n") {
                let line = std::mem::take(&mut self.partial);
                each(&json::parse(&String::from_utf8_lossy(&line)).unwrap_or_default());
            }
            self.partial.truncate(RECORD_LIMIT);
        }
        Ok(())
    }
}

/// Threads are filed by the local day of their creation.
fn find(home: &Path, thread: &str) -> Option<PathBuf> {
    let (created, suffix) = (created(thread)?, format!("{thread}.jsonl"));
    [0, -24, 24].into_iter().find_map(|hours| {
        let day = created.checked_add(SignedDuration::from_hours(hours)).ok()?;
        let folder = home.join("sessions").join(day.strftime("%Y/%m/%d").to_string());
        let mut paths = fs::read_dir(folder).ok()?.flatten().map(|entry| entry.path());
        paths.find(|path| path.to_string_lossy().ends_with(&suffix))
    })
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use super::*;

    #[test]
    fn each_whole_record_is_read_once() {
        let (home, thread) = (tempfile::tempdir().unwrap(), "01a2b266-3636-7511-b3a9-18cc4d5310f5");
        let read = |rollout: &mut Rollout| {
            let mut numbers = Vec::new();
            _ = rollout.read(home.path(), thread, |record| numbers.extend(record.as_u64()));
            numbers
        };
        let mut rollout = Rollout::default();
        assert!(read(&mut rollout).is_empty());

        let folder = home.path().join("sessions/2026/12/27");
        fs::create_dir_all(&folder).unwrap();
        let mut file = File::create(folder.join(format!("rollout-{thread}.jsonl"))).unwrap();
        write!(file, "1\n\"{}\"\n2\n3", "x".repeat(3 * RECORD_LIMIT)).unwrap();
        assert_eq!(read(&mut rollout), [1, 2]);
        writeln!(file, "4").unwrap();
        let mut late = Rollout::from_end(home.path(), thread);
        writeln!(file, "5").unwrap();
        assert_eq!((read(&mut rollout), read(&mut late)), (vec![34, 5], vec![5]));
    }
}
