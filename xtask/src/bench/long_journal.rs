//! Opening and verifying journals that are far longer than usual.

use std::fs::File;
use std::hint::black_box;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::Command as Process;
use std::time::Duration;

use anyhow::{Context as _, Result, ensure};
use goal_core::{Command, Record, State, Task, Timestamp, ToolResult, decide};
use goal_journal::testing::{Workload, append, write_journal};
use goal_journal::{Store, verify};

use super::measure::{medians, stdout};
use super::status::memory;
use super::{Context, Row};

const RECORDS: usize = 1_000_000;
const EVIDENCE_BYTES: usize = 100_000_000;
const EVIDENCE_ITEM_BYTES: usize = 7_900;
/// Opening costs more or less with the distance from the last snapshot and to the end of the file,
/// so each figure is a mean over this many neighbouring lengths.
const LENGTHS: u64 = 60;

pub fn run(context: &Context) -> Result<Vec<Row>> {
    let folder = context.scratch()?;
    let program = context.goal()?;
    let goal_journal = |action| {
        let mut command = Process::new(program);
        command.args(["journal", action]).current_dir(&folder).env("GOAL_HOME", folder.path());
        command
    };
    let long = folder.path().join("long");
    let evidence = PathBuf::from(stdout(&mut goal_journal("path"))?.trim_end());
    let mut workload = write(&long, 0, RECORDS, 0)?;
    write(&evidence, 0, RECORDS, EVIDENCE_BYTES / EVIDENCE_ITEM_BYTES)?;

    let mut totals = [Duration::ZERO; 3];
    for seed in 0..LENGTHS {
        let short = folder.path().join(format!("short-{seed}"));
        let mut short_workload = write(&short, seed, 99, 0)?;
        // A real commit leaves the preallocated zeros that opening has to read over.
        append(&short, |state| short_workload.next_commit(state))?;
        append(&long, |state| workload.next_commit(state))?;
        append(&evidence, |state| next_evidence(state, &mut workload))?;
        let times =
            medians(50, [&mut || open(&short), &mut || open(&long), &mut || open(&evidence)])?;
        totals.iter_mut().zip(times).for_each(|(total, time)| *total += time / LENGTHS as u32);
    }
    let [short_time, long_time, evidence_time] = totals;
    Ok(vec![
        Row::ratio("Opening 1,000,000 records, against 100", long_time, short_time, 1.2),
        Row::ratio("The same, with 100 MB of evidence after them", evidence_time, short_time, 1.2),
        verifying("`verify` of 1,000,000 records, against a plain CRC pass", &long)?,
        verifying("The same, with 100 MB of evidence after them", &evidence)?,
        memory("Peak memory of `goal journal verify` on that", goal_journal("verify"))?,
    ])
}

/// A journal of at least `records` everyday records, and then `evidence` commits of tool output.
fn write(path: &Path, seed: u64, mut records: usize, mut evidence: usize) -> Result<Workload> {
    let mut workload = Workload::new(seed).terse();
    write_journal(path, |state| {
        if records > 0 {
            let commit = workload.next_commit(state);
            records = records.saturating_sub(commit.len());
            return Some(commit);
        }
        evidence = evidence.checked_sub(1)?;
        Some(next_evidence(state, &mut workload))
    })?;
    Ok(workload)
}

/// A tool result of the largest size, or whatever else it takes to get a turn running.
fn next_evidence(state: &State, workload: &mut Workload) -> Vec<Record> {
    let Some(Task::Turn(turn)) = state.task() else { return workload.next_commit(state) };
    let result = ToolResult::ok("shell", "make", "x".repeat(EVIDENCE_ITEM_BYTES));
    let now = Timestamp::default();
    decide(state, Command::add_evidence(turn.permit(), result), now).unwrap_or_default()
}

fn open(path: &Path) -> Result<()> {
    black_box(Store::open_existing(path)?.context("no journal")?);
    Ok(())
}

fn verifying(name: &str, path: &Path) -> Result<Row> {
    let mut buffer = vec![0; 128 << 10];
    let mut plain_pass = || {
        let mut file = File::open(path)?;
        let mut hasher = crc32fast::Hasher::new();
        while let read @ 1.. = file.read(&mut buffer)? {
            hasher.update(&buffer[..read]);
        }
        black_box(hasher.finalize());
        Ok(())
    };
    let mut verify = || {
        ensure!(verify(path)?.is_sound(), "the journal is not sound");
        Ok(())
    };
    let [verify, plain] = medians(15, [&mut verify, &mut plain_pass])?;
    Ok(Row::ratio(
        format!("{name} ({} MB)", path.metadata()?.len() / 1_000_000),
        verify,
        plain,
        2.0,
    ))
}
