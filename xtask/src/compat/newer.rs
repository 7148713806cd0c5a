//! The release beside today's `goal`: it refuses what is too new for it, and only that.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use goal_core::FORMAT_VERSION;
use serde_json::{Value, json};

use super::released::Builds;
use super::sandbox::{Goal, Sandbox};
use super::{json, scripted};

/// The newest version of the stored format that the release reads.
const RELEASED_VERSION: u8 = 1;
const REFUSAL: &str = "written by a newer version";

/// Every command that reads or writes a journal, but for the hook.
const COMMANDS: [&[&str]; 14] = [
    &["status"],
    &["log"],
    &["run"],
    &["resume"],
    &["set", "another", "--replace"],
    &["set", "--max-turns", "9"],
    &["edit", "another"],
    &["pause"],
    &["clear"],
    &["budget", "--max-turns", "9"],
    &["say", "hello"],
    &["journal", "verify"],
    &["journal", "repair"],
    &["journal", "export"],
];

pub fn journal(builds: &Builds, sandbox: &Sandbox) -> Result<()> {
    let [old, new] = builds.both(sandbox);
    scripted::set(old, &[])?;
    raise_version(new)?;
    refuses(old)?;
    // Enough records for a snapshot, from which a reader might open the journal.
    for number in 0..70 {
        new.text(&["budget", "--max-turns", &(100 + number).to_string()])?;
    }
    refuses(old)?;
    scripted::finish(new, "run")?;

    // Between them, the golden journals have every variant that can be stored.
    let journal = new.journal()?;
    let fixtures = builds.checkout.join("crates/goal-journal/tests/fixtures");
    let goldens = (1..).map(|number| fixtures.join(format!("golden-{number}.journal")));
    for golden in goldens.take_while(|golden| golden.exists()) {
        fs::write(&journal, fs::read(&golden)?)?;
        let outcome = match version(new)? > RELEASED_VERSION {
            true => refuses(old),
            false => old.text(&["journal", "export"]).map(drop),
        };
        outcome.with_context(|| golden.display().to_string())?;
    }
    Ok(())
}

pub fn export(builds: &Builds, sandbox: &Sandbox) -> Result<()> {
    let [old, new] = builds.both(sandbox);
    scripted::set(new, &[])?;
    raise_version(new)?;
    let export = new.text(&["journal", "export"])?;
    fs::remove_dir_all(sandbox.home(""))?;
    old.text(&["set", "the release's own"])?;
    let before = files(&sandbox.home(""))?;
    old.run_with_input(&["journal", "import", "--replace"], &export)?.exits(1)?.says(REFUSAL)?;
    ensure!(files(&sandbox.home(""))? == before, "the release changed its home");
    Ok(())
}

pub fn index(builds: &Builds, sandbox: &Sandbox) -> Result<()> {
    let [old, new] = builds.both(sandbox);
    old.text(&["set", "the release's own", "--name", "other"])?;
    scripted::set(old, &[])?;
    old.text(&["list"])?;
    raise_version(new)?;
    let list = |goal: Goal, text| goal.json(&["list", "--json", text]);
    let one = |status: &str| json!({"goals": [{"goal": {"status": status}}]});
    let take_turns = |status| {
        // The journal has changed since it was indexed, so the release has to read it.
        let problems = list(old, "")?["problems"].to_string();
        ensure!(problems.contains(REFUSAL), "the release's list has the problems {problems}");
        for _ in 0..2 {
            let listed = list(new, "fence")?;
            json::require_values("today's list", &one(status), &listed)?;
            json::require_values("today's list", &json!({"problems": []}), &listed)?;
            json::require_values("the release's list", &one("active"), &list(old, "own")?)?;
        }
        Ok(())
    };
    take_turns("active")?;
    scripted::finish(new, "run")?;
    take_turns("complete")
}

pub fn nothing_new(builds: &Builds, sandbox: &Sandbox) -> Result<()> {
    let [old, new] = builds.both(sandbox);
    scripted::set(old, &[])?;
    for args in [
        &["edit", "paint the whole fence"][..],
        &["say", "use the green paint"],
        &["budget", "--max-turns", "9"],
        &["set", "--max-tokens", "2m"],
        &["pause"],
    ] {
        new.text(args)?;
        ensure!(version(new)? == RELEASED_VERSION, "{args:?} raised the journal's version");
    }
    scripted::finish(old, "resume")?;
    scripted::expect_prompted(sandbox, "use the green paint")
}

/// Has today's `goal` write the journal at today's version, which an import keeps.
fn raise_version(new: Goal) -> Result<()> {
    let export = new.text(&["journal", "export"])?;
    let (_, rest) = export.split_once('\n').context("the export is empty")?;
    let export = format!("{}\n{rest}", json!({"goalJournal": {"version": FORMAT_VERSION}}));
    new.run_with_input(&["journal", "import", "--replace"], &export)?.exits(0)?;
    ensure!(version(new)? > RELEASED_VERSION, "the journal is no newer than the release");
    Ok(())
}

fn version(new: Goal) -> Result<u8> {
    let mut lines: Value = new.run(&["journal", "export"])?.exits(0)?.json_lines()?;
    Ok(serde_json::from_value(lines[0]["goalJournal"]["version"].take())?)
}

fn refuses(old: Goal) -> Result<()> {
    let state = || anyhow::Ok([files(&old.sandbox.home(""))?, files(&old.sandbox.work(""))?]);
    let before = state()?;
    for args in COMMANDS {
        old.run(args)?.exits(1)?.says(REFUSAL)?;
    }
    old.run_with_input(&["hook", "stop"], r#"{"session_id": "one"}"#)?.exits(0)?.says(REFUSAL)?;
    ensure!(state()? == before, "the release changed its home or the workspace");
    Ok(())
}

/// The content of every file under `folder`.
fn files(folder: &Path) -> Result<BTreeMap<PathBuf, Vec<u8>>> {
    let mut found = BTreeMap::new();
    for entry in fs::read_dir(folder)? {
        let path = entry?.path();
        if path.is_dir() {
            found.extend(files(&path)?);
        } else {
            found.insert(path.clone(), fs::read(path)?);
        }
    }
    Ok(found)
}
