//! `goal` is upgraded under a released runner, which is then steered with today's commands.

use std::fs;
use std::path::Path;

use anyhow::Result;
use serde_json::json;

use super::released::Builds;
use super::sandbox::{Goal, Running, Sandbox};
use super::{json, scripted};

pub fn finishes(builds: &Builds, sandbox: &Sandbox) -> Result<()> {
    let installed = sandbox.out("goal");
    let goal = sandbox.with(&installed);
    let runner = upgrade_and_steer(builds, goal, &installed)?;
    scripted::set_step(sandbox, scripted::FINISH)?;
    scripted::end_turn(sandbox)?;
    runner.finish()?.exits(0)?;
    scripted::expect_complete(goal)?;
    expect_meters(goal, 3, 3)
}

pub fn hands_over(builds: &Builds, sandbox: &Sandbox) -> Result<()> {
    let installed = sandbox.out("goal");
    let goal = sandbox.with(&installed);
    let mut runner = upgrade_and_steer(builds, goal, &installed)?;
    scripted::end_turn(sandbox)?;
    scripted::await_hold(sandbox, &mut runner)?;
    goal.text(&["say", "mind the roses"])?;
    goal.text(&["pause"])?;
    runner.finish()?.exits(3)?;
    expect_meters(goal, 2, 3)?;
    scripted::finish(goal, "resume")?;
    scripted::expect_prompted(sandbox, "mind the roses")?;
    expect_meters(goal, 3, 4)
}

/// On new options the release starts its own program again, and finds that gone.
pub fn takes_new_options(builds: &Builds, sandbox: &Sandbox) -> Result<()> {
    let installed = sandbox.out("goal");
    let goal = sandbox.with(&installed);
    let runner = upgrade_and_steer(builds, goal, &installed)?;
    goal.text(&["say", "mind the roses"])?;
    goal.text(&["set", "--no-progress-limit", "9"])?;
    scripted::end_turn(sandbox)?;
    runner.finish()?.exits(3)?;
    scripted::finish(goal, "resume")?;
    scripted::expect_prompted(sandbox, "mind the roses")?;
    expect_meters(goal, 3, 3)
}

/// Returns in the second turn. Its agent has called today's `goal` with the release's permit.
fn upgrade_and_steer(builds: &Builds, goal: Goal, installed: &Path) -> Result<Running> {
    install(&builds.old, installed)?;
    scripted::set(goal, &[])?;
    let mut runner = scripted::start_and_hold(goal)?;
    install(&builds.new, installed)?;

    let running = json!({"attached": true, "activity": "running"});
    json::require_values("the status", &running, &goal.status()?)?;
    goal.run(&["run"])?.exits(6)?;
    goal.text(&["say", "use the green paint"])?;
    goal.text(&["budget", "--max-turns", "50"])?;
    scripted::end_turn(goal.sandbox)?;
    scripted::await_hold(goal.sandbox, &mut runner)?;
    scripted::expect_prompted(goal.sandbox, "use the green paint")?;
    expect_meters(goal, 1, 2).map(|()| runner)
}

/// As `cargo install` does: a new file takes the old one's name.
fn install(program: &Path, installed: &Path) -> Result<()> {
    let copy = installed.with_extension("new");
    fs::copy(program, &copy)?;
    Ok(fs::rename(copy, installed)?)
}

fn expect_meters(goal: Goal, finished_turns: u64, started_turns: u64) -> Result<()> {
    let expected = json!({"goal": {
        "turnCount": finished_turns,
        "turnBudget": 50,
        "tokensUsed": started_turns * scripted::TOKENS_PER_TURN,
    }});
    json::require_values("the status", &expected, &goal.status()?)
}
