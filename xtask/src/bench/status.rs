//! `goal status`, which has to be quick enough for a shell prompt, against `/bin/true`.

use std::io::{self, Write};
use std::path::PathBuf;
use std::process::Command;
use std::time::{Duration, Instant};
use std::{fs, thread};

use anyhow::{Result, ensure};

use super::measure::{medians, stdout};
use super::report::peak_memory;
use super::{Context, Row};

/// What a pipe holds on Linux.
const PIPE_BYTES: usize = 64 * 1024;

pub fn run(context: &Context) -> Result<Vec<Row>> {
    let program = context.goal()?;
    let scratch = context.scratch()?;
    let workspace = scratch.path().join("workspace");
    fs::create_dir(&workspace)?;
    // Cargo's library path would slow the loader down for both, and flatter the ratio.
    let command = |program: &std::path::Path, arguments: &[&str]| {
        let mut command = Command::new(program);
        command.args(arguments).current_dir(&workspace).env_remove("LD_LIBRARY_PATH");
        command.env("GOAL_HOME", scratch.path().join("home"));
        command
    };
    command(program, &["run", "count", "--exec", "echo >> turns", "--max-turns", "200"])
        .output()?;

    let mut status = command(program, &["status"]);
    let mut nothing = command("/bin/true".as_ref(), &[]);
    ensure!(stdout(&mut status)?.contains("usage limited"), "there is no Goal to show");
    let [ours, baseline] = medians(
        1001,
        [&mut || stdout(&mut status).map(drop), &mut || stdout(&mut nothing).map(drop)],
    )?;
    Ok(vec![
        Row::ratio("`goal status`, to `/bin/true`", ours, baseline, 3.0),
        memory("Peak memory of `goal status`", status)?,
    ])
}

/// Holds the command at its first output, on a full pipe, to read its peak while it still lives.
pub fn memory(name: &str, mut command: Command) -> Result<Row> {
    let (_reader, mut writer) = io::pipe()?;
    writer.write_all(&[0; PIPE_BYTES])?;
    let mut child = command.stdout(writer).spawn()?;
    let process = PathBuf::from(format!("/proc/{}", child.id()));
    let is_held = || fs::read_to_string(process.join("stat")).is_ok_and(|it| it.contains(") S "));
    let began = Instant::now();
    while !is_held() && began.elapsed() < Duration::from_secs(10) {
        thread::sleep(Duration::from_millis(20));
    }
    let row = peak_memory(name, &process.join("status"), 10.0);
    child.kill()?;
    child.wait()?;
    row
}
