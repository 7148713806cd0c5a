//! Every setting of the release has its default, and is read from its variable and from a file.

use std::fs;

use anyhow::{Context, Result, bail};
use serde_json::{Map, Value};

use super::json;
use super::released::Builds;
use super::sandbox::{Goal, Running, Sandbox};

/// Each setting is tried with the first of these that the release takes.
const SAMPLES: [&str; 8] = ["7", "7s", "true", "claude", "edits", "disabled", "off", "1,2"];

pub fn still_apply(builds: &Builds, sandbox: &Sandbox) -> Result<()> {
    let [old, new] = builds.both(sandbox);
    let defaults = list(old, None)?;
    json::require_values("the defaults", &defaults, &list(new, None)?)?;
    let page = builds.released_file("docs/settings.md")?;
    for key in defaults.as_object().into_iter().flat_map(Map::keys) {
        let sample = save_sample(old, key)?;
        json::require_values("a settings file", &list(old, None)?, &list(new, None)?)?;
        fs::remove_file(sandbox.home("settings.json"))?;

        let variable = variable(&page, key).with_context(|| format!("{key} has no variable"))?;
        let set = Some((variable, sample));
        json::require_values(variable, &list(old, set)?, &list(new, set)?)?;
    }
    Ok(())
}

fn save_sample(old: Goal, key: &str) -> Result<&'static str> {
    for sample in SAMPLES {
        if old.run(&["config", "set", key, sample])?.code == Some(0) {
            return Ok(sample);
        }
    }
    bail!("the release takes none of {SAMPLES:?} for {key}")
}

/// From the table of all settings.
fn variable<'a>(page: &'a str, key: &str) -> Option<&'a str> {
    let is_its_row = |line: &&str| line.starts_with('|') && line.split('`').nth(1) == Some(key);
    let row = page.lines().filter(is_its_row).find(|line| line.contains("GOAL_"))?;
    row.split('`').find(|cell| cell.starts_with("GOAL_"))
}

/// Each setting's value and origin, by its key.
fn list(goal: Goal, variable: Option<(&str, &str)>) -> Result<Value> {
    let running = Running::start(goal.command(&["config", "list", "--json"]).envs(variable))?;
    let settings: Vec<Value> = serde_json::from_value(running.finish()?.exits(0)?.json()?)?;
    let keyed = |setting: Value| (setting["key"].as_str().unwrap_or_default().to_owned(), setting);
    Ok(settings.into_iter().map(keyed).collect())
}
