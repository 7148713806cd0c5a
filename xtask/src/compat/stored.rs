//! What the release wrote opens whole, and runs on to completion.

use std::fs;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};

use super::released::Builds;
use super::sandbox::{Goal, Sandbox};
use super::{json, scripted};

pub fn never_run(builds: &Builds, sandbox: &Sandbox) -> Result<()> {
    let [old, new] = builds.both(sandbox);
    scripted::set(old, &[])?;
    opens_whole(old, new, json!({"goal": {"status": "active", "turnCount": 0}}))?;
    scripted::finish(new, "run")
}

pub fn active(builds: &Builds, sandbox: &Sandbox) -> Result<()> {
    let [old, new] = builds.both(sandbox);
    scripted::set(old, &[])?;
    drop(scripted::start_and_hold(old)?);
    opens_whole(old, new, json!({"goal": {"status": "active", "tokensUsed": 100}}))?;
    scripted::finish(new, "run")
}

pub fn paused(builds: &Builds, sandbox: &Sandbox) -> Result<()> {
    let [old, new] = builds.both(sandbox);
    scripted::set(old, &[])?;
    let runner = scripted::start_and_hold(old)?;
    old.text(&["say", "use the green paint"])?;
    old.text(&["pause", "--reason", "lunch"])?;
    runner.finish()?.exits(3)?;
    opens_whole(old, new, json!({"goal": {"status": "paused"}}))?;
    scripted::finish(new, "resume")?;
    scripted::expect_prompted(sandbox, "use the green paint")
}

pub fn out_of_budget(builds: &Builds, sandbox: &Sandbox) -> Result<()> {
    let [old, new] = builds.both(sandbox);
    spend_budget(old)?;
    opens_whole(old, new, json!({"goal": {"limitKind": "turn_budget", "handOff": HAND_OFF}}))?;
    scripted::finish(new, "resume")?;
    scripted::expect_prompted(sandbox, HAND_OFF)
}

pub fn waiting(builds: &Builds, sandbox: &Sandbox) -> Result<()> {
    let [old, new] = builds.both(sandbox);
    scripted::set(old, &[])?;
    scripted::set_step(sandbox, "goal wait 1h --reason drying")?;
    let mut runner = old.start(&["run"])?;
    runner.until("a wait", |_| Ok(old.status()?.get("wait").map(drop)))?;
    drop(runner);
    opens_whole(old, new, json!({"wait": {"reason": "drying"}}))?;
    new.text(&["say", "it is dry"])?;
    scripted::finish(new, "run")
}

pub fn hook_bound(builds: &Builds, sandbox: &Sandbox) -> Result<()> {
    let [old, new] = builds.both(sandbox);
    let stop = |goal: Goal, conversation: &str| {
        let event = json!({
            "session_id": conversation,
            "last_assistant_message": "One more board.",
            "stop_hook_active": true,
        });
        goal.run_with_input(&["hook", "stop"], &event.to_string())?.exits(0)
    };
    let blocks = json!({"decision": "block"});
    scripted::set(old, &[])?;
    for _ in 0..2 {
        json::require_values("the release's answer", &blocks, &stop(old, "ours")?.json()?)?;
    }
    opens_whole(old, new, json!({"activity": "running", "goal": {"turnCount": 1}}))?;

    ensure!(!stop(new, "another")?.stdout.contains("block"), "another conversation took it");
    fs::write(sandbox.work("board"), "")?;
    json::require_values("today's answer", &blocks, &stop(new, "ours")?.json()?)?;
    fs::write(sandbox.work("done"), "")?;
    stop(new, "ours")?;
    json::require_values("the status", &json!({"goal": {"turnCount": 3}}), &new.status()?)?;
    scripted::expect_complete(new)
}

pub fn complete(builds: &Builds, sandbox: &Sandbox) -> Result<()> {
    let [old, new] = builds.both(sandbox);
    scripted::set(old, &[])?;
    scripted::finish(old, "run")?;
    opens_whole(old, new, json!({"goal": {"status": "complete"}}))?;
    fs::remove_file(sandbox.work("done"))?;
    scripted::set(new, &[])?;
    scripted::finish(new, "run")
}

pub fn protected_files(builds: &Builds, sandbox: &Sandbox) -> Result<()> {
    let [old, new] = builds.both(sandbox);
    scripted::set(old, &["--max-turns", "1"])?;
    let file = sandbox.work(scripted::PROTECTED_FILE);
    let original = fs::read(&file)?;
    fs::write(&file, "changed")?;
    scripted::set_step(sandbox, scripted::FINISH)?;
    new.run(&["run"])?.exits(4)?.says(scripted::PROTECTED_FILE)?;
    fs::write(&file, original)?;
    scripted::finish(new, "resume")
}

pub fn frozen_files(builds: &Builds, sandbox: &Sandbox) -> Result<()> {
    let [old, new] = builds.both(sandbox);
    fs::write(sandbox.work("first.rule"), "")?;
    scripted::set(old, &["--freeze", "*.rule", "--max-turns", "1"])?;
    let intruder = sandbox.work("second.rule");
    fs::write(&intruder, "")?;
    scripted::set_step(sandbox, scripted::FINISH)?;
    new.run(&["run"])?.exits(4)?.says("second.rule")?;
    fs::remove_file(intruder)?;
    scripted::finish(new, "resume")
}

pub fn named_conversation(builds: &Builds, sandbox: &Sandbox) -> Result<()> {
    conversation_goes_on(builds, sandbox, "--agent")
}

pub fn acp_conversation(builds: &Builds, sandbox: &Sandbox) -> Result<()> {
    conversation_goes_on(builds, sandbox, "--acp")
}

fn conversation_goes_on(builds: &Builds, sandbox: &Sandbox, agent_flag: &str) -> Result<()> {
    let [old, new] = builds.both(sandbox);
    scripted::install_acp_agent(sandbox)?;
    scripted::set_step(sandbox, ":")?;
    let options =
        [[agent_flag, scripted::ACP_AGENT], ["--until", "test -f done"], ["--max-turns", "1"]];
    old.run(&[&["run", "paint the fence"], options.as_flattened()].concat())?.exits(4)?;
    scripted::set_step(sandbox, scripted::FINISH)?;
    // A judge, which the first release's unrecorded start would call for, is a conversation too.
    new.text(&["resume", "--trust-exit-status"])?;
    let log = fs::read_to_string(sandbox.out("conversations"))?;
    ensure!(log == "began fence-talk\nloaded fence-talk\n", "the agent logged:\n{log}");
    Ok(())
}

/// The Goal stops while it has no runner, so the next run owes the command, once.
pub fn owed_on_stop(builds: &Builds, sandbox: &Sandbox) -> Result<()> {
    let [old, new] = builds.both(sandbox);
    scripted::set(old, &[])?;
    drop(scripted::start_and_hold(old)?);
    old.text(&["pause"])?;
    let trace = sandbox.out("stopped");
    ensure!(!trace.exists(), "the release ran --on-stop itself");

    new.run(&["run"])?.exits(3)?;
    fs::remove_file(&trace).context("the owed --on-stop did not run")?;
    new.run(&["run"])?.exits(3)?;
    ensure!(!trace.exists(), "--on-stop ran twice for one stop");
    Ok(())
}

pub fn export(builds: &Builds, sandbox: &Sandbox) -> Result<()> {
    let [old, new] = builds.both(sandbox);
    spend_budget(old)?;
    let export = old.text(&["journal", "export"])?;
    let before = views(old)?;
    fs::remove_dir_all(sandbox.home(""))?;
    new.run_with_input(&["journal", "import"], &export)?.exits(0)?;
    json::require_values("the imported Goal", &before, &views(new)?)?;
    expect_same_export(new, &export)?;
    scripted::finish(new, "resume")
}

pub fn index(builds: &Builds, sandbox: &Sandbox) -> Result<()> {
    let [old, new] = builds.both(sandbox);
    for args in [&["set", "replaced"][..], &["set", "cleared", "--replace"], &["clear"]] {
        old.text(args)?;
    }
    old.text(&["set", "named", "--name", "other"])?;
    spend_budget(old)?;
    let listed = old.json(&["list", "--json"])?;
    ensure!(listed["goals"].as_array().map(Vec::len) == Some(4), "the release lists {listed}");
    ensure!(sandbox.home("index/goals.sqlite").exists(), "the release left no index");
    json::require_values("the list", &listed, &new.json(&["list", "--json"])?)?;

    scripted::finish(new, "resume")?;
    let expected = json!({"goals": [{"goal": {"objective": "paint the fence"}}], "problems": []});
    let listed = new.json(&["list", "--json", "--status", "complete"])?;
    json::require_values("the list of complete Goals", &expected, &listed)
}

const HAND_OFF: &str = "Next comes the gate.";

fn spend_budget(goal: Goal) -> Result<()> {
    scripted::set(goal, &["--max-turns", "2"])?;
    scripted::set_step(goal.sandbox, &format!("echo {HAND_OFF}"))?;
    goal.run(&["run"])?.exits(4).map(drop)
}

/// Today's `goal` shows all that the release does, which includes `status`, and writes nothing.
fn opens_whole(old: Goal, new: Goal, status: Value) -> Result<()> {
    let before = views(old)?;
    json::require_values("what the release left", &status, &before["status"])?;
    let export = old.text(&["journal", "export"])?;
    let journal = old.journal()?;
    let bytes = fs::read(&journal)?;

    json::require_values("what today's goal shows", &before, &views(new)?)?;
    expect_same_export(new, &export)?;
    ensure!(fs::read(&journal)? == bytes, "reading the journal changed it");
    Ok(())
}

/// Only the first line may differ, since that gives the version of the writer.
fn expect_same_export(new: Goal, released: &str) -> Result<()> {
    let export = new.text(&["journal", "export"])?;
    ensure!(export.lines().skip(1).eq(released.lines().skip(1)), "it exports differently");
    Ok(())
}

pub fn views(goal: Goal) -> Result<Value> {
    Ok(json!({
        "status": goal.status()?,
        "log": goal.run(&["log", "--json"])?.exits(0)?.json_lines()?,
        "list": goal.json(&["list", "--json"])?,
        "stats": goal.json(&["stats", "--json"])?,
    }))
}
