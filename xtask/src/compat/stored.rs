//! What the release wrote opens whole, and runs on to completion.

use std::fs;

use anyhow::{Result, ensure};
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

pub fn export(builds: &Builds, sandbox: &Sandbox) -> Result<()> {
    let [old, new] = builds.both(sandbox);
    spend_budget(old)?;
    let (export, views) = (old.text(&["journal", "export"])?, views(old)?);
    fs::remove_dir_all(sandbox.home(""))?;
    new.run_with_input(&["journal", "import"], &export)?.exits(0)?;
    json::require_values("the imported Goal", &views, &self::views(new)?)?;
    ensure!(new.text(&["journal", "export"])? == export, "it exports differently");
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
    let (journal, before) = (old.journal()?, views(old)?);
    json::require_values("what the release left", &status, &before["status"])?;
    let bytes = fs::read(&journal)?;
    json::require_values("what today's goal shows", &before, &views(new)?)?;
    let export = ["journal", "export"];
    ensure!(old.text(&export)? == new.text(&export)?, "it exports differently");
    ensure!(fs::read(&journal)? == bytes, "reading the journal changed it");
    Ok(())
}

fn views(goal: Goal) -> Result<Value> {
    Ok(json!({
        "status": goal.status()?,
        "log": goal.run(&["log", "--json"])?.exits(0)?.json_lines()?,
        "list": goal.json(&["list", "--json"])?,
        "stats": goal.json(&["stats", "--json"])?,
    }))
}
