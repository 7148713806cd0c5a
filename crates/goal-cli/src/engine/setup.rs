//! Turns settings into the commands that give them to a Goal.

use std::collections::BTreeMap;
use std::num::NonZeroU64;

use goal_core::{Command, Goal, GoalRef, NewGoal, ProtectedFiles, Rule};
use goal_journal::Store;
use goal_settings::{Delegate, Key, Layer, Settings};

use super::config::{Config, OPTIONS_NOTE};
use super::protected;
use crate::error::{Error, Result};
use crate::workspace::digest_matching;

fn rules(settings: &Settings) -> [Rule; 3] {
    [
        Rule::NoProgressLimit(settings.no_progress_limit()),
        Rule::Grace(settings.grace()),
        Rule::Checkpoints(settings.checkpoints() != Delegate::None),
    ]
}

/// One commit that starts a Goal with its options. `start` makes the command that creates it.
pub fn new_goal(
    config: &Config,
    objective: &str,
    start: impl FnOnce(NewGoal) -> Command,
    warn: impl FnMut(String),
) -> Result<Vec<Command>> {
    let (id, settings) = (goal_journal::new_goal_id()?, &config.settings);
    settings.aim().map_err(Error::usage)?;
    let goal = settings.grants().into_iter().fold(NewGoal::new(id, objective), NewGoal::grant);
    let goal = rules(settings).into_iter().fold(goal, NewGoal::rule);
    let mut commands =
        vec![start(goal), Command::note(id, OPTIONS_NOTE, Some(settings.remember()))];
    if !settings.protect().is_empty() {
        let files = protected_now(config, warn)?;
        commands.push(Command::protect(GoalRef::new(id, 1), files.into()));
    }
    Ok(commands)
}

/// The commands that make `flags` override what the Goal remembers. `config` includes them.
pub fn changes(
    config: &Config,
    (store, goal): (&Store, &Goal),
    flags: &Layer,
    warn: impl FnMut(String),
) -> Result<Vec<Command>> {
    let (expected, settings) = (goal.reference(), &config.settings);
    settings.aim().map_err(Error::usage)?;
    let mut commands = vec![Command::note(goal.id(), OPTIONS_NOTE, Some(settings.remember()))];
    if flags.is_empty() {
        return Ok(commands);
    }
    commands.extend(rules(settings).map(|rule| Command::set_rule(expected, rule)));
    for grant in flags.grants() {
        let meter = goal.meter(grant.budget());
        // A new grant applies at once: nobody who types a limit means it for some later window.
        // The same grant again changes nothing, so a restarted command line gains no budget.
        if meter.grant() != grant.amount().map(NonZeroU64::get) {
            let ceiling = grant.amount().map(|amount| amount.saturating_add(meter.used()));
            commands.push(Command::set_grant(expected, grant));
            commands.push(Command::set_ceiling(expected, grant.budget(), ceiling));
        }
    }
    if flags.contains(Key::Protect) {
        commands.push(Command::protect(expected, reprotect(config, store, goal, warn)?));
    }
    Ok(commands)
}

fn protected_now(
    config: &Config,
    mut warn: impl FnMut(String),
) -> Result<BTreeMap<String, String>> {
    let found = digest_matching(&config.folder, config.settings.protect())?;
    for glob in found.unmatched {
        warn(format!("--protect {glob} matches no file, so it protects nothing"));
    }
    Ok(found.files)
}

/// A file that was protected before keeps its first digest, even if it is gone, so that naming it
/// again does not bless what the agent did to it. `--protect ""` drops them all.
fn reprotect(
    config: &Config,
    store: &Store,
    goal: &Goal,
    warn: impl FnMut(String),
) -> Result<ProtectedFiles> {
    if config.settings.protect().is_empty() {
        return Ok(ProtectedFiles::default());
    }
    let mut files = protected_now(config, warn)?;
    files.extend(protected::recall(store, goal)?.digests().clone());
    Ok(files.into())
}
