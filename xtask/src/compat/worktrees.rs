//! Work that a release left in worktrees and on branches is shown, carried on and committed.
//!
//! These checks look only at what a user sees, and never at where `goal` keeps a worktree.

use std::fs;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use super::released::Builds;
use super::sandbox::{Goal, Sandbox};
use super::scripted::{PROTECTED_FILE, PROTECTED_TEXT, TOKENS_PER_TURN};
use super::{json, records, scripted, stored};

const GOAL_BRANCH: &str = "goal/paint-the-fence";
const PLAN_BRANCH: &str = "goal/fence";

pub fn finished(builds: &Builds, sandbox: &Sandbox) -> Result<()> {
    let [old, new] = builds.both(sandbox);
    make_repository(sandbox)?;
    scripted::set(old, &["--worktree"])?;
    scripted::finish(old, "run")?;
    let before = views(old)?;
    json::require_values("what today's goal shows", &before, &views(new)?)?;
    expect_undo_points_to(new, GOAL_BRANCH)?;

    scripted::set_step(sandbox, "echo oiled > gate")?;
    new.text(&["run", "oil the gate", "--follow-up", "--until", "test -f gate"])?;
    expect_files(sandbox, GOAL_BRANCH, &[("done", ""), ("gate", "oiled\n")])
}

pub fn paused(builds: &Builds, sandbox: &Sandbox) -> Result<()> {
    let [old, new] = builds.both(sandbox);
    make_repository(sandbox)?;
    scripted::set(old, &["--worktree", "--setup", "echo local > by-setup"])?;
    let work = "echo set > posts; git add posts; git commit -qm posts
        echo primed > fence; echo half > boards; echo sawn > ignored.log";
    let runner = scripted::start_and_hold_after(old, work)?;
    old.text(&["pause"])?;
    runner.finish()?.exits(3)?;
    let before = views(old)?;
    json::require_values("what today's goal shows", &before, &views(new)?)?;
    expect_undo_and_redo(new, "boards")?;

    scripted::set_step(sandbox, r#"cat by-setup ignored.log > "$OUT/seen"; touch done"#)?;
    new.text(&["resume"])?;
    scripted::expect_complete(new)?;
    let seen = fs::read_to_string(sandbox.out("seen"))?;
    ensure!(seen == "local\nsawn\n", "of the files that no commit holds, the agent saw {seen:?}");
    let work = [("posts", "set\n"), ("fence", "primed\n"), ("boards", "half\n"), ("done", "")];
    expect_files(sandbox, GOAL_BRANCH, &work)?;
    let committed = sandbox.git(&["ls-tree", "--name-only", GOAL_BRANCH])?;
    ensure!(!committed.contains("by-setup"), "what --setup made was committed");
    expect_checkout_untouched(sandbox)
}

const PLAN: &str = r#"# The fence

## posts
until: test -f posts
check: touch "$OUT/posts-checked"
Set the posts.

## boards
after: posts
until: test -f nails
protect: spec.txt
Nail the boards.

## paint
after: boards
until: test -f paint
Paint it all.
"#;
pub const PLAN_FILE: &str = "../out/fence.md";
const PLAN_STATUS: [&str; 3] = ["plan", "status", "--json"];

pub fn half_run_plan(builds: &Builds, sandbox: &Sandbox) -> Result<()> {
    let [old, new] = builds.both(sandbox);
    run_half_a_plan(old)?;
    let before = plan_views(old)?;
    json::require_values("what today's goal shows", &before, &plan_views(new)?)?;
    expect_undo_points_to(new.named("posts"), PLAN_BRANCH)?;
    expect_undo_and_redo(new.named("boards"), "boards")?;
    let first_landing = sandbox.git(&["rev-parse", PLAN_BRANCH])?;

    // The task's check now passes, but the protected file is as the release's turn left it.
    scripted::set_step(sandbox, "if [ -f nails ]; then exit 1; fi; echo driven > nails")?;
    new.named("boards").run(&["resume"])?.exits(3)?;
    expect_plan(new, ["landed", "stopped", "waiting"], 4)?;
    let feedback = new.named("boards").status()?["goal"]["feedback"].to_string();
    ensure!(feedback.contains(PROTECTED_FILE), "the task was told {feedback}");

    let restore_then_paint = format!(
        "if grep -q given {PROTECTED_FILE}; then echo green > paint
        else printf '{PROTECTED_TEXT}' > {PROTECTED_FILE}; fi"
    );
    scripted::set_step(sandbox, &restore_then_paint)?;
    fs::remove_file(sandbox.out("posts-checked"))?;
    new.text(&["plan", "run", PLAN_FILE])?;
    expect_plan(new, ["landed"; 3], 6)?;
    ensure!(sandbox.out("posts-checked").exists(), "the landed task's check did not run again");
    let work = [
        ("posts", "set\n"),
        ("boards", "half\n"),
        ("nails", "driven\n"),
        ("paint", "green\n"),
        (PROTECTED_FILE, PROTECTED_TEXT),
    ];
    expect_files(sandbox, PLAN_BRANCH, &work)?;
    let third_last = sandbox.git(&["rev-parse", &format!("{PLAN_BRANCH}~2")])?;
    ensure!(third_last == first_landing, "the branch is not the release's landing and two more");
    expect_checkout_untouched(sandbox)
}

/// Lands the first task. The second stops with uncommitted work, and has changed its protected file.
pub fn run_half_a_plan(goal: Goal) -> Result<()> {
    let sandbox = goal.sandbox;
    make_repository(sandbox)?;
    fs::write(sandbox.work(PLAN_FILE), PLAN)?;
    let step = format!(
        "if [ -f posts ]; then echo half > boards; echo changed > {PROTECTED_FILE}; exit 1; fi
        echo set > posts"
    );
    scripted::set_step(sandbox, &step)?;
    let run = ["plan", "run", PLAN_FILE, "--exec", scripted::AGENT, "--total-tokens", "10k"];
    goal.run(&run)?.exits(3)?;
    expect_plan(goal, ["landed", "stopped", "waiting"], 2)
}

fn expect_plan(goal: Goal, states: [&str; 3], turns: u64) -> Result<()> {
    let expected = json!({
        "tasks": states.map(|state| json!({"state": state})),
        "tokensUsed": turns * TOKENS_PER_TURN,
        "tokenBudget": 10_000,
    });
    json::require_values("the plan's status", &expected, &goal.json(&PLAN_STATUS)?)
}

fn plan_views(goal: Goal) -> Result<Value> {
    Ok(json!({
        "plan": goal.json(&PLAN_STATUS)?,
        "landed task": views(goal.named("posts"))?,
        "stopped task": views(goal.named("boards"))?,
    }))
}

fn views(goal: Goal) -> Result<Value> {
    Ok(json!({"goal": stored::views(goal)?, "record": records::views(goal)?}))
}

fn make_repository(sandbox: &Sandbox) -> Result<()> {
    fs::write(sandbox.work(PROTECTED_FILE), PROTECTED_TEXT)?;
    fs::write(sandbox.work("fence"), "bare\n")?;
    fs::write(sandbox.work(".gitignore"), "*.log\n")?;
    sandbox.git(&["init", "--initial-branch", "main"])?;
    sandbox.git(&["config", "user.name", "Tom"])?;
    sandbox.git(&["config", "user.email", "tom@example.com"])?;
    sandbox.git(&["add", "."])?;
    sandbox.git(&["commit", "--message", "Begin"]).map(drop)
}

/// An undo to the start takes `file` out of the worktree, and a redo puts it back.
fn expect_undo_and_redo(goal: Goal, file: &str) -> Result<()> {
    goal.run(&["undo", "--to", "0"])?.exits(0)?.says(file)?;
    goal.run(&["redo"])?.exits(0)?.says(file).map(drop)
}

/// Once work is committed its worktree is gone, so an undo changes nothing and names the branch.
fn expect_undo_points_to(goal: Goal, branch: &str) -> Result<()> {
    let tip = || goal.sandbox.git(&["rev-parse", branch]);
    let before = tip()?;
    goal.run(&["undo"])?.exits(6)?.says(branch)?;
    ensure!(tip()? == before, "the undo moved {branch}");
    Ok(())
}

fn expect_files(sandbox: &Sandbox, branch: &str, files: &[(&str, &str)]) -> Result<()> {
    for (file, expected) in files {
        let found = sandbox.git(&["show", &format!("{branch}:{file}")]);
        let found = found.with_context(|| format!("{branch} lacks {file}"))?;
        ensure!(found == *expected, "on {branch}, {file} holds {found:?}, not {expected:?}");
    }
    Ok(())
}

fn expect_checkout_untouched(sandbox: &Sandbox) -> Result<()> {
    let status = sandbox.git(&["status", "--short", "--branch"])?;
    ensure!(status == "## main\n", "the user's checkout has changed:\n{status}");
    let commits = sandbox.git(&["log", "--format=%s"])?;
    ensure!(commits == "Begin\n", "the user's branch has the commits:\n{commits}");
    Ok(())
}
