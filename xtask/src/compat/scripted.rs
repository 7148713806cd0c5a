//! The Goal that the checks share: a scripted agent, and options that each leave a trace in `$OUT`.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde_json::json;

use super::json;
use super::sandbox::{Goal, Running, Sandbox};

pub const PROTECTED_FILE: &str = "spec.txt";
pub const PROTECTED_TEXT: &str = "as given";
pub const TOKENS_PER_TURN: u64 = 100;

/// A step that ends the work.
pub const FINISH: &str = "touch done";
/// A step that holds the turn open for as long as its runner lives.
const HOLD: &str = r#"touch "$OUT/held"; while kill -0 $PPID; do sleep 0.05; done"#;

/// Each turn spends tokens and makes progress, and then takes the step that was set for it.
pub const AGENT: &str = r#"set -e; step=$(cat "$OUT/step"); cat >> "$OUT/prompts"
    goal report --tokens 100 >&2; echo "$GOAL_TURN" >> work.txt; eval "$step""#;

/// A named agent that speaks ACP. [`install_acp_agent`] puts a script in its place.
pub const ACP_AGENT: &str = "qwen";

pub fn install_acp_agent(sandbox: &Sandbox) -> Result<()> {
    let program = format!("../out/bin/{ACP_AGENT}");
    fs::write(sandbox.work(&program), include_str!("agent.sh"))?;
    sandbox.with(Path::new("chmod")).text(&["+x", &program]).map(drop)
}

/// Creates the Goal, without running it.
pub fn set(goal: Goal, more_options: &[&str]) -> Result<()> {
    fs::write(goal.sandbox.work(PROTECTED_FILE), PROTECTED_TEXT)?;
    set_step(goal.sandbox, ":")?;
    let options = [
        ["--exec", AGENT],
        ["--until", "test -f done"],
        ["--check", r#"touch "$OUT/checked""#],
        ["--on-stop", r#"cat > "$OUT/stopped""#],
        ["--protect", PROTECTED_FILE],
        ["--max-minutes", "600"],
    ];
    let args = [&["set", "paint the fence"], options.as_flattened(), more_options].concat();
    goal.text(&args).map(drop)
}

/// Sets the shell command with which turns end, from the next one on.
pub fn set_step(sandbox: &Sandbox, step: &str) -> Result<()> {
    Ok(fs::write(sandbox.out("step"), step)?)
}

/// Starts a runner and returns in the middle of its first turn.
pub fn start_and_hold(goal: Goal) -> Result<Running> {
    start_and_hold_after(goal, ":")
}

/// Starts a runner and returns in the middle of its first turn, once that has taken `step`.
pub fn start_and_hold_after(goal: Goal, step: &str) -> Result<Running> {
    set_step(goal.sandbox, &format!("{step}; {HOLD}"))?;
    let mut runner = goal.start(&["run"])?;
    runner.until("a turn", |_| Ok(fs::remove_file(goal.sandbox.out("held")).ok()))?;
    Ok(runner)
}

pub fn expect_prompted(sandbox: &Sandbox, words: &str) -> Result<()> {
    let prompts = fs::read_to_string(sandbox.out("prompts"))?;
    ensure!(prompts.contains(words), "no prompt held {words:?}");
    Ok(())
}

/// Has `command`, with no options, complete the Goal in one more turn.
pub fn finish(goal: Goal, command: &str) -> Result<()> {
    let before = goal.status()?["goal"].take();
    let plus = |field: &str, more| before[field].as_u64().unwrap_or(0) + more;
    set_step(goal.sandbox, FINISH)?;
    forget_traces(goal.sandbox);
    goal.run(&[command])?.exits(0)?;
    let after = json!({"goal": {
        "goalId": before["goalId"],
        "turnCount": plus("turnCount", 1),
        "tokensUsed": plus("tokensUsed", TOKENS_PER_TURN),
        "activeTimeBudgetMs": 600 * 60_000,
    }});
    json::require_values("the status", &after, &goal.status()?)?;
    expect_complete(goal)
}

fn forget_traces(sandbox: &Sandbox) {
    for trace in ["prompts", "checked", "stopped"] {
        let _ = fs::remove_file(sandbox.out(trace));
    }
}

/// The Goal is complete, by way of the options that it remembered, and its journal is sound.
pub fn expect_complete(goal: Goal) -> Result<()> {
    let status = goal.status()?;
    // Nobody can tell what an agent did to the tests without a record, and an import brings none.
    let doubt = &status["goal"]["doubts"][0];
    let is_imported = doubt["reason"].as_str().is_some_and(|it| it.contains("does not hold"));
    let is_excused = doubt["kind"] == "not_compared" && (is_imported || !goal.sandbox.is_recorded);
    let assurance = if is_excused { "unverified" } else { "checks" };
    let complete = json!({"goal": {"status": "complete", "assurance": assurance}});
    json::require_values("the status", &complete, &status)?;
    ensure!(goal.sandbox.out("checked").exists(), "the remembered --check did not run");
    let stopped = fs::read(goal.sandbox.out("stopped"));
    let stopped =
        serde_json::from_slice(&stopped.context("the remembered --on-stop did not run")?)?;
    json::require_values("what --on-stop got", &complete, &stopped)?;
    goal.text(&["journal", "verify"]).map(drop)
}
