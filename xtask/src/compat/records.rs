//! The copies of the workspace that a release recorded can still be read and restored.

use std::fs;

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use super::released::Builds;
use super::sandbox::{Goal, Sandbox};
use super::{json, scripted};

pub fn in_place(builds: &Builds, sandbox: &Sandbox) -> Result<()> {
    let [old, new] = builds.both(sandbox);
    let fence = sandbox.work("fence");
    fs::write(&fence, "bare\n")?;
    scripted::set(old, &[])?;
    let step =
        "if grep -q bare fence; then echo primed > fence; else echo green > fence; touch done; fi";
    scripted::set_step(sandbox, step)?;
    old.text(&["run"])?;
    old.text(&["undo"])?;
    let before = views(old)?;
    json::require_values("today's record", &before, &views(new)?)?;

    for (command, expected) in [(&["redo"][..], "green\n"), (&["undo", "--to", "0"], "bare\n")] {
        new.text(command)?;
        let found = fs::read_to_string(&fence)?;
        ensure!(found == expected, "{command:?} left {found:?}, not {expected:?}");
    }
    Ok(())
}

/// All that the commands show of a Goal's record, which must have a change in its first turn.
pub fn views(goal: Goal) -> Result<Value> {
    let first_turn = goal.text(&["diff", "--turn", "1"])?;
    ensure!(!first_turn.is_empty(), "the record has no change in the first turn");
    Ok(json!({
        "first turn": first_turn,
        "patch": goal.text(&["diff"])?,
        "diff": goal.json(&["diff", "--json"])?,
        "summary": goal.json(&["summary", "--json"])?,
    }))
}
