//! Recording a large workspace against git doing the same, and the memory that a large file takes.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::Path;
use std::process::Command;
use std::time::Instant;

use anyhow::{Context as _, Result, ensure};

use super::fingerprint::{git, populate};
use super::measure::{medians, stdout};
use super::report::peak_memory;
use super::{Context, Row};

const ROUNDS: usize = 11;
const CHANGED_FILES: u64 = 10;
const CHANGED_BYTES: u64 = 10_000;
const PACKAGE_FILES: u64 = 100_000;
const REWRITTEN_LINES: u64 = 200_000;
const DEPTH: usize = 800;
const LARGE_FILE_BYTES: u64 = 300_000_000;

pub fn run(context: &Context) -> Result<Vec<Row>> {
    let program = context.goal()?;
    let scratch = context.scratch()?;
    let goal = |workspace: &Path, arguments: &[&str]| {
        let mut goal = Command::new(program);
        goal.current_dir(workspace).env("GOAL_HOME", scratch.path().join("home"));
        goal.env("GOAL_RECORD_MAX_FILE_MEGABYTES", "1000").args(arguments);
        stdout(&mut goal)
    };
    let one_turn = |workspace: &Path, work: &str| {
        goal(workspace, &["run", "x", "--exec", &format!("{work}; echo 'GOAL COMPLETE: done'")])
    };
    let workspace = &scratch.path().join("workspace");
    let size = || {
        let checkup: serde_json::Value =
            serde_json::from_str(&goal(workspace, &["doctor", "--json"])?)?;
        checkup["record"]["bytes"].as_u64().context("`goal doctor` gave no size")
    };
    populate(workspace)?;
    install_packages(workspace)?;

    let began = Instant::now();
    one_turn(workspace, "true")?;
    let first_time = began.elapsed();
    let first_size = size()?;

    let edit = || {
        (0..CHANGED_FILES).try_for_each(|n| {
            write_noise(&workspace.join(format!("part{n}/module{n}/file0.rs")), CHANGED_BYTES)
        })
    };
    let mut ours = || edit().and_then(|()| goal(workspace, &["internal", "record"])).map(drop);
    let mut theirs = || {
        edit()?;
        git(workspace, &["add", "-A"])?;
        git(workspace, &["write-tree"]).map(drop)
    };
    let [ours, theirs] = medians(ROUNDS, [&mut ours, &mut theirs])?;
    let recorded = goal(workspace, &["diff", "--name-only"])?.lines().count();
    ensure!(recorded as u64 == CHANGED_FILES, "the record shows {recorded} changed files");
    let added = (size()? - first_size) / (ROUNDS as u64 + 1);
    let growth = added as f64 / (CHANGED_FILES * CHANGED_BYTES) as f64;

    let large = &scratch.path().join("large");
    fs::create_dir(large)?;
    write_noise(&large.join("file"), LARGE_FILE_BYTES)?;
    // In a sandbox the agent could not see its runner.
    let agent = "cat /proc/$PPID/status > ../status; rm file; echo 'GOAL COMPLETE: done'";
    goal(large, &["run", "x", "--sandbox=false", "--exec", agent])?;
    goal(large, &["undo"])?;
    ensure!(large.join("file").metadata()?.len() == LARGE_FILE_BYTES, "the file did not come back");
    let [lines, nested] = extremes(scratch.path(), goal)?;
    Ok(vec![
        Row::ratio(
            "Recording 10 changed files of 100,000, to `git add -A && git write-tree`",
            ours,
            theirs,
            1.0,
        ),
        Row::new(
            "What that adds, to the 100 kB that changed",
            format!("{growth:.2}× ({} kB)", added / 1000),
        )
        .target("at most 2×", growth <= 2.0),
        Row::new("A Goal of one turn there, with the first state", format!("{first_time:.1?}")),
        peak_memory(
            "Runner's peak memory, having recorded a file of 300 MB",
            &scratch.path().join("status"),
            25.0,
        )?,
        lines,
        nested,
    ])
}

fn install_packages(workspace: &Path) -> Result<()> {
    let mut excludes = File::options().append(true).open(workspace.join(".git/info/exclude"))?;
    writeln!(excludes, "node_modules")?;
    for number in 0..PACKAGE_FILES {
        let package = workspace.join(format!("node_modules/package{}", number / 100));
        fs::create_dir_all(&package)?;
        fs::write(package.join(format!("{number}.js")), format!("module.exports = {number}\n"))?;
    }
    Ok(())
}

/// A turn that rewrites many lines of few distinct values, and the undo of deeply nested folders.
fn extremes(scratch: &Path, goal: impl Fn(&Path, &[&str]) -> Result<String>) -> Result<[Row; 2]> {
    let work = |name: &str, before: &str, turn: &str| {
        let workspace = scratch.join(name);
        fs::create_dir(&workspace)?;
        let prepare = format!("git init -q && {before} && git add -A");
        stdout(Command::new("sh").args(["-c", &prepare]).current_dir(&workspace))?;
        goal(&workspace, &["run", "x", "--exec", &format!("{turn}; echo 'GOAL COMPLETE: done'")])?;
        anyhow::Ok(workspace)
    };
    let digits = format!("shuf -r -i 0-9 -n {REWRITTEN_LINES} > digits");
    let lines = &work("lines", &digits, &digits)?;
    let mut ours = || goal(lines, &["diff", "--stat"]).map(drop);
    let mut theirs = || git(lines, &["diff", "--stat"]).map(drop);
    let [ours, theirs] = medians(3, [&mut ours, &mut theirs])?;

    let path = "d/".repeat(DEPTH);
    let nested = &work("nested", &format!("mkdir -p {path} && touch {path}file"), "rm -r d")?;
    let began = Instant::now();
    goal(nested, &["undo"])?;
    let took = began.elapsed();
    ensure!(nested.join(path).join("file").exists(), "the folders did not come back");
    Ok([
        Row::ratio("`goal diff --stat` of 200,000 rewritten digits, to git's", ours, theirs, 1.5),
        Row::new("Undo of folders nested 800 deep", format!("{took:.1?}"))
            .target("under 1s", took.as_secs() < 1),
    ])
}

fn write_noise(path: &Path, bytes: u64) -> Result<()> {
    io::copy(&mut File::open("/dev/urandom")?.take(bytes), &mut File::create(path)?)?;
    Ok(())
}
