//! Turns settings into the commands that give them to a Goal.

use std::collections::BTreeMap;
use std::num::NonZeroU64;

use goal_core::{Command, Goal, GoalRef, NewGoal, ProtectedFiles, Rule};
use goal_journal::Store;
use goal_settings::{AgentChoice, Delegate, Key, Layer, Settings};

use crate::agent;
use crate::context::{Context, Current, OPTIONS_NOTE};
use crate::display::warn;
use crate::error::{Error, Result};
use crate::home::Place;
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
    place: &Place,
    objective: &str,
    settings: &Settings,
    start: impl FnOnce(NewGoal) -> Command,
) -> Result<Vec<Command>> {
    let id = goal_journal::new_goal_id()?;
    let goal = settings.grants().into_iter().fold(NewGoal::new(id, objective), NewGoal::grant);
    let goal = rules(settings).into_iter().fold(goal, NewGoal::rule);
    let mut commands =
        vec![start(goal), Command::note(id, OPTIONS_NOTE, Some(settings.remember()))];
    if !settings.protect().is_empty() {
        let files = protected_now(place, settings)?;
        commands.push(Command::protect(GoalRef::new(id, 1), files.into()));
    }
    Ok(commands)
}

/// The commands that make `flags` override what the Goal remembers. `settings` include them.
pub fn changes(current: &Current, settings: &Settings, flags: &Layer) -> Result<Vec<Command>> {
    let Current { place, store, goal } = current;
    let expected = goal.reference();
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
        commands.push(Command::protect(expected, reprotect(place, store, goal, settings)?));
    }
    Ok(commands)
}

fn protected_now(place: &Place, settings: &Settings) -> Result<BTreeMap<String, String>> {
    let found = digest_matching(&place.workspace, settings.protect())?;
    for glob in found.unmatched {
        warn(format!("--protect {glob} matches no file, so it protects nothing"));
    }
    Ok(found.files)
}

/// A file that was protected before keeps its first digest, even if it is gone, so that naming it
/// again does not bless what the agent did to it. `--protect ""` drops them all.
fn reprotect(
    place: &Place,
    store: &Store,
    goal: &Goal,
    settings: &Settings,
) -> Result<ProtectedFiles> {
    if settings.protect().is_empty() {
        return Ok(ProtectedFiles::default());
    }
    let mut files = protected_now(place, settings)?;
    files.extend(ProtectedFiles::recall(goal, store.read_back())?.digests().clone());
    Ok(files.into())
}

/// Settings that name an agent: if nothing else does, the one on PATH, as if it had been typed.
pub fn settings_with_agent(
    context: &Context,
    place: &Place,
    goal: Option<&Goal>,
    flags: &Layer,
) -> Result<(Settings, AgentChoice)> {
    let settings = context.settings(place, goal, flags.clone())?;
    settings.warnings().iter().for_each(warn);
    if let Some(choice) = settings.agent() {
        return Ok((settings, choice));
    }
    let name = match agent::on_path()[..] {
        [name] => name,
        [] => {
            return Err(Error::usage("no agent was named, and none is on PATH").hint(format!(
                "install one and pass --agent {}, or pass --acp CMD or --exec CMD; `goal demo` \
                 needs no agent",
                Key::Agent.choices().join("|")
            )));
        }
        ref several @ [first, ..] => {
            let names: Vec<&str> = several.iter().map(|name| name.as_str()).collect();
            return Err(Error::usage(format!("several agents are on PATH: {}", names.join(", ")))
                .hint(format!(
                    "pass --agent {first}, or choose once with `goal config set {} {first}`",
                    Key::Agent.name()
                )));
        }
    };
    let choice = AgentChoice::Known(name);
    let mut flags = flags.clone();
    name_agent(&mut flags, &choice)?;
    Ok((context.settings(place, goal, flags)?, choice))
}

/// Sets the flag that would choose `choice`.
pub fn name_agent(flags: &mut Layer, choice: &AgentChoice) -> Result {
    let (key, text) = agent_flag(choice);
    Ok(flags.set_text(key, text)?)
}

pub fn agent_flag(choice: &AgentChoice) -> (Key, &str) {
    match choice {
        AgentChoice::Known(name) => (Key::Agent, name.as_str()),
        AgentChoice::Acp(line) => (Key::Acp, line),
        AgentChoice::Exec(line) => (Key::Exec, line),
        _ => (Key::Agent, ""),
    }
}
