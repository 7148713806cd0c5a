//! `goal list` over many Goals, with and without its index.

use std::fs::{self, File};
use std::io::Write;
use std::path::Path;
use std::process::Command as Process;
use std::time::Instant;

use anyhow::{Context as _, Result, ensure};
use goal_core::{Event, Record};
use goal_journal::testing::{Workload, write_journal};
use serde_json::Value;

use super::measure::{medians, stdout};
use super::{Context, Row};

const WORKSPACES: u64 = 1_000;
const GOALS_EACH: u64 = 10;

pub fn run(context: &Context) -> Result<Vec<Row>> {
    let program = context.goal()?;
    let scratch = context.scratch()?;
    let goal = |arguments: &[&str]| {
        let mut command = Process::new(program);
        command.args(arguments).current_dir(&scratch).env("GOAL_HOME", scratch.path().join("home"));
        stdout(&mut command)
    };
    let mut journals = Vec::new();
    for seed in 0..WORKSPACES {
        let workspace = seed.to_string();
        fs::create_dir(scratch.path().join(&workspace))?;
        let journal = goal(&["-C", &workspace, "journal", "path"])?.trim_end().to_owned();
        write_goals(journal.as_ref(), seed)?;
        journals.push(journal);
    }

    let start = Instant::now();
    let first: Value = serde_json::from_str(&goal(&["list", "--json"])?)?;
    let rebuilding = start.elapsed();
    let goals = first["goals"].as_array().context("no list of Goals")?.len();
    ensure!(goals as u64 == WORKSPACES * GOALS_EACH, "{goals} Goals were listed");
    let [all, newest] = medians(
        7,
        [&mut || goal(&["list"]).map(drop), &mut || goal(&["list", "-n", "20"]).map(drop)],
    )?;

    // Any journal that is opened now is reported as damaged.
    journals.iter().try_for_each(|journal| spoil_unseen(journal.as_ref()))?;
    let last: Value = serde_json::from_str(&goal(&["list", "--json"])?)?;
    let opened = last["problems"].as_array().context("no list of problems")?.len();
    Ok(vec![
        Row::new(
            "Unchanged journals that `goal list` opens, of 1,000 with 10,000 Goals",
            opened.to_string(),
        )
        .target("none", opened == 0 && last == first),
        Row::new(
            "That list in full, its newest 20, and rebuilding its index",
            format!("{all:.0?}, {newest:.0?}, {rebuilding:.0?}"),
        ),
    ])
}

fn write_goals(journal: &Path, seed: u64) -> Result<()> {
    let mut workload = Workload::new(seed).terse();
    let mut created = 0;
    let creates = |record: &Record| matches!(record.event, Event::Created { .. });
    Ok(write_journal(journal, |state| {
        let commit = workload.next_commit(state);
        created += u64::from(commit.iter().any(creates));
        (created <= GOALS_EACH).then_some(commit)
    })?)
}

/// Ruins the header, and leaves the file's length and time as they were.
fn spoil_unseen(journal: &Path) -> Result<()> {
    let mut file = File::options().write(true).open(journal)?;
    let modified = file.metadata()?.modified()?;
    file.write_all(b"spoiled")?;
    Ok(file.set_modified(modified)?)
}
