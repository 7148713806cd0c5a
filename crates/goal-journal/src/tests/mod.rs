//! Tests that need the simulated disk or the layout of frames. Those of the public API on real
//! files are in `tests/journal`.

mod corruption;
mod economy;
mod faults;
mod fixture_writer;
mod fixtures;
mod fuzz;
mod variants;
mod versions;

use std::fs;
use std::path::{Path, PathBuf};

use goal_core::{Record, State};

use crate::error::Result;
use crate::frame::Head;
use crate::log::Log;
use crate::reader::{Boundary, Content};
use crate::testing::Workload;
use crate::testing::disk::Disk;
use crate::verify::{Findings, Scan};
use crate::window::Window;

/// A journal's bytes without the zeros after them, and what held after each of its commits.
struct Sample {
    bytes: Vec<u8>,
    steps: Vec<Step>,
}

struct Step {
    /// Of the commit's own frame, not of a snapshot after it.
    end: usize,
    state: State,
    records: u64,
}

impl Sample {
    /// Small commits around one snapshot, with a few after it.
    fn small() -> Self {
        let mut workload = Workload::new(1).terse();
        let mut after_snapshot = 0;
        Self::of(|log| {
            after_snapshot += u32::from(log.end().sequence >= 64);
            (after_snapshot <= 4).then(|| workload.next_commit(log.state()))
        })
    }

    fn of(mut next_commit: impl FnMut(&Log) -> Option<Vec<Record>>) -> Self {
        let disk = Disk::new(0);
        let mut log = Log::new(disk.storage());
        log.begin().unwrap();
        let mut steps = Vec::new();
        while let Some(records) = next_commit(&log) {
            let start = log.end();
            log.begin().unwrap().commit(records).unwrap();
            let end = log.reader(0).frame_after(start).unwrap().end() as usize;
            steps.push(Step { end, state: log.state().clone(), records: log.end().sequence });
        }
        let bytes = disk.machine().cache[..log.end().offset as usize].to_vec();
        Self { bytes, steps }
    }

    /// The state and the number of records of the commits that lie within the first `len` bytes.
    fn within(&self, len: usize) -> (State, u64) {
        let last = self.steps.iter().rfind(|step| step.end <= len);
        last.map_or_else(Default::default, |step| (step.state.clone(), step.records))
    }
}

fn fixture_folder() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures")
}

/// The names and bytes of the fixtures that are, or are not, golden journals.
fn fixtures(golden: bool) -> Vec<(String, Vec<u8>)> {
    let files = fs::read_dir(fixture_folder()).unwrap().map(|entry| entry.unwrap().path());
    let journals = files.filter(|path| path.extension().unwrap() == "journal");
    let named = journals.map(|path| {
        (path.file_stem().unwrap().to_str().unwrap().to_owned(), fs::read(path).unwrap())
    });
    let found: Vec<_> = named.filter(|(name, _)| name.starts_with("golden") == golden).collect();
    assert!(!found.is_empty());
    found
}

/// The head and the content of each frame.
fn frames(bytes: &[u8]) -> Vec<(Head, Content)> {
    let log = open(bytes).unwrap();
    let mut reader = log.reader(Window::FAR);
    let mut at = Boundary::FIRST;
    let mut frames = Vec::new();
    while at != log.end() {
        let head = reader.frame_after(at).unwrap();
        at = Boundary::after(&head);
        frames.push((head, reader.content(&head).unwrap()));
    }
    frames
}

fn export(bytes: &[u8]) -> String {
    let mut text = Vec::new();
    crate::transfer::export(&open(bytes).unwrap(), &mut text).unwrap();
    String::from_utf8(text).unwrap()
}

fn open(bytes: &[u8]) -> Result<Log> {
    let mut log = Log::new(Disk::holding(0, bytes).storage());
    log.glance().map(|()| log)
}

fn verify(bytes: &[u8]) -> Result<Findings> {
    Scan::findings_of(&Disk::holding(0, bytes).storage())
}
