//! A new Goal that goes on where the last one, or the user's own conversation, ended.

use goal_core::facts::Fact;
use goal_core::{Command, Goal, GoalId};
use goal_settings::AgentChoice;

use super::context::{Context, Current};
use super::plan::plan_of;
use crate::agent::latest_conversation;
use crate::engine::{Config, conversation_keys};
use crate::error::{Error, Result};

/// The Goal to follow up.
pub fn last(context: &Context) -> Result<Current> {
    let current = context.find()?.into_current().map_err(|place| {
        Error::usage("there is no Goal to follow up").hint(context.how_to_begin(&place))
    })?;
    match plan_of(&context.home, &current.place, &current.goal) {
        Some(plan) => Err(Error::refused(format!("this Goal is a task of the plan {}", plan.name))
            .hint("add a task to the plan's file, and run the plan again")),
        None => Ok(current),
    }
}

/// Links the Goal `id` to `last`, and hands it the conversations. Each knows what it has been charged.
pub fn hand_over(config: &Config, last: &Goal, id: GoalId) -> Vec<Command> {
    let keep = |agent: String| {
        let bookmark = last.conversation(&agent)?.to_owned();
        Some(Command::set_fact(id, Fact::Conversation { agent, bookmark }))
    };
    let link = Command::set_fact(id, Fact::FollowsUp(last.into()));
    conversation_keys(&config.settings).filter_map(keep).chain([link]).collect()
}

/// Gives the Goal `id` the agent's latest conversation in the project's folder.
pub fn take_over(config: &Config, id: GoalId) -> Result<Vec<Command>> {
    let settings = &config.settings;
    let folder = &config.project;
    let Some(AgentChoice::Known(agent)) = settings.agent() else {
        return Err(Error::usage("--continue needs an agent that `goal` knows")
            .hint("name one with --agent"));
    };
    if settings.worktree() || settings.fresh() {
        let flag = if settings.fresh() { "--fresh" } else { "--worktree" };
        return Err(Error::usage(format!(
            "{flag} would leave behind the conversation that --continue takes over"
        ))
        .hint(format!("pass {flag}=false")));
    }
    let found = latest_conversation(agent, folder).ok_or_else(|| {
        Error::usage(format!("{agent} has no conversation in {}", folder.display()))
            .hint("run this where you talked to it, or leave out --continue")
    })?;
    let fact = |agent| Fact::Conversation { agent, bookmark: found.0 };
    let fact = conversation_keys(settings).next().map(fact);
    Ok(fact.map(|fact| Command::set_fact(id, fact)).into_iter().collect())
}
