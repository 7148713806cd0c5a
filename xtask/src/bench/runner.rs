//! What the runner adds to each turn of an agent that does next to nothing, and its peak memory.

use std::fs;
use std::io::Write;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::Duration;

use anyhow::{Context as _, Result, ensure};

use super::measure::medians;
use super::report::peak_memory;
use super::{Context, Row};

const TIMED_TURNS: u32 = 1000;
const LONG_RUN_TURNS: u32 = 10_000;
const MAX_OVERHEAD: Duration = Duration::from_millis(2);
const MAX_RECORDED_OVERHEAD: Duration = Duration::from_millis(5);
/// Shell built-ins only. The byte that it appends makes each turn count as progress.
const AGENT: &str = "echo >> turns";
const USAGE_LIMITED: i32 = 4;

pub fn run(context: &Context) -> Result<Vec<Row>> {
    let goal = context.goal()?;
    let timed = |record| drive(goal, context.scratch()?.path(), AGENT, TIMED_TURNS - 1, record);
    let [unrecorded, recorded, bare] = medians(
        5,
        [&mut || timed(false), &mut || timed(true), &mut || bare_loop(context.scratch()?.path())],
    )?
    .map(|total| total / TIMED_TURNS);
    let overhead = |name, driven: Duration, most: Duration| {
        let overhead = driven.saturating_sub(bare);
        Row::new(name, format!("{overhead:.2?} ({driven:.2?} against {bare:.2?} in a bare loop)"))
            .target(format!("at most {most:?}"), overhead <= most)
    };

    let scratch = context.scratch()?;
    let at_the_end = "test $GOAL_TURN_KIND != wind_down || cat /proc/$PPID/status > status";
    drive(goal, scratch.path(), &format!("{AGENT}; {at_the_end}"), LONG_RUN_TURNS, true)?;
    let status = scratch.path().join("workspace/status");
    Ok(vec![
        overhead("Added to each turn of a no-op `--exec` agent", recorded, MAX_RECORDED_OVERHEAD),
        overhead("The same with `--record=false`", unrecorded, MAX_OVERHEAD),
        peak_memory("Runner's peak memory over 10,000 turns", &status, 20.0)?,
    ])
}

/// Runs `turns` turns and the wind-down.
fn drive(goal: &Path, scratch: &Path, agent: &str, turns: u32, record: bool) -> Result<()> {
    let workspace = scratch.join("workspace");
    fs::create_dir(&workspace)?;
    let output = Command::new(goal)
        .current_dir(&workspace)
        .env("GOAL_HOME", scratch.join("home"))
        .args(["run", "count", "--exec", agent, "--max-turns", &turns.to_string()])
        .arg(format!("--record={record}"))
        // What the sandbox adds has a benchmark of its own.
        .arg("--sandbox=false")
        .output()?;
    let stderr = String::from_utf8_lossy(&output.stderr);
    ensure!(output.status.code() == Some(USAGE_LIMITED), "goal run: {}: {stderr}", output.status);
    let ran = workspace.join("turns").metadata()?.len();
    ensure!(ran == u64::from(turns) + 1, "{ran} turns ran under a ceiling of {turns}");
    Ok(())
}

/// The least that any runner does: start the agent, hand it a prompt, and read its answer.
fn bare_loop(workspace: &Path) -> Result<()> {
    for _ in 0..TIMED_TURNS {
        let mut command = Command::new("/bin/sh");
        command.args(["-c", AGENT]).current_dir(workspace);
        let mut agent =
            command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn()?;
        // The agent may be gone before it is given the prompt.
        _ = agent.stdin.take().context("no stdin")?.write_all(&[b'.'; 1500]);
        ensure!(agent.wait_with_output()?.status.success(), "the agent failed");
    }
    Ok(())
}
