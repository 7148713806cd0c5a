//! Serves a host that must pass on a Goal's start-up warnings before the user leaves.

use goal_core::{Command, Goal, State, decide};
use goal_settings::Settings;

use super::agents::{Available, Recipe};
use super::config::Config;
use super::{ceilings, checks, setup};
use crate::error::Result;
use crate::process::clock::now;

/// Whether the workspace already holds the files that a Goal will start from.
#[derive(Clone, Copy)]
pub enum Files {
    Present,
    ToCome,
}

/// The warnings that a Goal would give if it were started with `config`. Nothing is written.
pub fn warnings(config: &Config, files: Files) -> Result<Vec<String>> {
    let mut warnings = Vec::new();
    let commands = setup::new_goal(config, "a rehearsal", Command::create, |it| warnings.push(it))?;
    if matches!(files, Files::ToCome) {
        // The others are about globs that match nothing yet.
        warnings = checks::warnings(&config.settings);
    }
    let mut state = State::default();
    for command in commands {
        for record in decide(&state, command, now())? {
            state.apply(&record);
        }
    }
    if let Some(goal) = state.goal() {
        for agent in Recipe::all(&config.settings).map(Available::of) {
            warnings.extend(ceilings::warnings(goal, &agent, &config.settings));
        }
    }
    Ok(warnings)
}

/// Whether a check has yet to have its first run, which may give warnings of its own.
pub fn awaits_baseline(goal: &Goal, settings: &Settings) -> bool {
    settings.baseline() && !checks::all(settings).iter().all(|check| goal.has_baseline(check))
}
