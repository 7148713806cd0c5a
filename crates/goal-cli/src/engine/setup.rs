//! Turns settings into the commands that give them to a Goal.

use std::num::NonZeroU64;
use std::path::Path;

use goal_core::facts::Fact;
use goal_core::{Command, Goal, GoalId, GoalRef, NewGoal, Rule};
use goal_journal::Store;
use goal_settings::{Delegate, Key, Layer, Settings};

use super::config::Config;
use super::protection::Protection;
use super::{baseline, checks, record};
use crate::error::{Error, Result};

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
    goal_with_id(goal_journal::new_goal_id()?, config, objective, start, warn)
}

/// As [`new_goal`], for one that nothing drives yet.
pub fn waiting_goal(
    (config, journal): (&Config, &Path),
    objective: &str,
    start: impl FnOnce(NewGoal) -> Command,
    warn: impl FnMut(String),
) -> Result<Vec<Command>> {
    let id = goal_journal::new_goal_id()?;
    let mut commands = goal_with_id(id, config, objective, start, warn)?;
    commands.extend(baseline::fingerprint_when_set(config, id));
    commands.extend(record::state_when_set(config, journal, id));
    Ok(commands)
}

pub fn goal_with_id(
    id: GoalId,
    config: &Config,
    objective: &str,
    start: impl FnOnce(NewGoal) -> Command,
    mut warn: impl FnMut(String),
) -> Result<Vec<Command>> {
    let settings = &config.settings;
    settings.aim().map_err(Error::usage)?;
    let goal = settings.grants().into_iter().fold(NewGoal::new(id, objective), NewGoal::grant);
    let goal = rules(settings).into_iter().fold(goal, NewGoal::rule);
    let goal = config.branch().into_iter().fold(goal, NewGoal::branch);
    let mut commands = vec![start(goal), Command::set_fact(id, Fact::Options(settings.remember()))];
    checks::warnings(settings).into_iter().for_each(&mut warn);
    if !settings.protect().is_empty() || !settings.freeze().is_empty() {
        let goal = GoalRef::new(id, 1);
        commands.extend(Protection::default().renew(config, (goal, &Layer::new()), warn)?);
    }
    Ok(commands)
}

/// The commands that make `flags` override what the Goal remembers. `config` includes them.
pub fn changes(
    config: &Config,
    (store, goal): (&Store, &Goal),
    flags: &Layer,
    mut warn: impl FnMut(String),
) -> Result<Vec<Command>> {
    let expected = goal.reference();
    let settings = &config.settings;
    settings.aim().map_err(Error::usage)?;
    let mut commands = vec![Command::set_fact(goal.id(), Fact::Options(settings.remember()))];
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
    checks::warnings(settings).into_iter().for_each(&mut warn);
    if flags.contains(Key::Protect) || flags.contains(Key::Freeze) {
        commands.extend(Protection::of(store)?.renew(config, (expected, flags), warn)?);
    }
    Ok(commands)
}
