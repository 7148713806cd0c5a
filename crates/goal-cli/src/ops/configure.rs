//! Chooses the agent for a command that names none.

use goal_core::Goal;
use goal_settings::{AgentChoice, Key, Layer};

use super::context::Context;
use crate::agent;
use crate::engine::Config;
use crate::error::{Error, Result};
use crate::home::Place;

/// A configuration with an agent that is installed: if none is named, the one on PATH, as if it had
/// been typed.
pub fn with_agent(
    context: &Context,
    place: &Place,
    goal: Option<&Goal>,
    flags: &Layer,
) -> Result<Config> {
    let settings = context.settings(place, goal, flags.clone())?;
    settings.warnings().iter().map(ToString::to_string).for_each(context.warn);
    let settings = match settings.agent() {
        Some(_) => settings,
        None => context.settings(place, goal, naming_agent_on_path(flags)?)?,
    };
    let config = context.config(place, goal.and_then(Goal::branch), settings);
    config.require_agent()?;
    Ok(config)
}

pub fn naming_agent_on_path(flags: &Layer) -> Result<Layer> {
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
    let mut flags = flags.clone();
    name_agent(&mut flags, &AgentChoice::Known(name))?;
    Ok(flags)
}

/// Sets the flag that would choose `choice`.
pub fn name_agent(flags: &mut Layer, choice: &AgentChoice) -> Result {
    let (key, text) = agent_flag(choice);
    Ok(flags.set_text(key, text)?)
}

fn agent_flag(choice: &AgentChoice) -> (Key, &str) {
    match choice {
        AgentChoice::Known(name) => (Key::Agent, name.as_str()),
        AgentChoice::Acp(line) => (Key::Acp, line),
        AgentChoice::Exec(line) => (Key::Exec, line),
        _ => (Key::Agent, ""),
    }
}
