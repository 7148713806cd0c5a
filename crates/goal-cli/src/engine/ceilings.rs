//! Says which of a Goal's ceilings an agent gives too little to enforce.

use goal_core::{Budget, Goal};
use goal_settings::{AgentChoice, Settings};

use super::agents::{Available, Recipe};
use crate::agent::driver::Support;

pub fn warnings(goal: &Goal, agent: &Available, settings: &Settings) -> Vec<String> {
    let abilities = agent.abilities;
    let mut warnings = Vec::new();
    let is_one_of_several = agent.recipe.is_some() && !settings.fallbacks().is_empty();
    let who = if is_one_of_several { agent.name() } else { "this agent" };
    let is_priced = settings.price(agent.choice()).is_some() && abilities.cost != Support::Yes;
    let cost = if is_priced { abilities.tokens } else { abilities.cost };
    // Earlier figures may have been another agent's.
    let seen = |reported: bool| reported && settings.fallbacks().is_empty();
    for (budget, support, seen) in [
        (Budget::Tokens, abilities.tokens, seen(goal.usage().tokens().is_some())),
        (Budget::Cost, cost, seen(goal.usage().cost_micros().is_some())),
    ] {
        let is_unlimited = goal.meter(budget).ceiling().is_none();
        if is_unlimited || seen || (support == Support::Maybe && !is_chosen(goal, budget)) {
            continue;
        }
        let reported = if is_priced { Budget::Tokens } else { budget };
        let doubt = match support {
            Support::Yes => continue,
            Support::No => format!("{who} does not report {reported}"),
            Support::Maybe if calls_report(agent, reported) => continue,
            Support::Maybe if agent.is_command() => format!(
                "a command's {budget} cannot be counted unless it calls `goal report --{reported}`"
            ),
            Support::Maybe => format!("{who} may not report {reported}"),
        };
        let estimate = if reported == Budget::Cost { "; --price gives an estimate" } else { "" };
        warnings.push(format!(
            "{doubt}, so that ceiling may never stop it; --max-turns and --max-minutes always \
             work{estimate}"
        ));
    }
    let is_relied_on = is_chosen(goal, Budget::Tokens) || is_chosen(goal, Budget::Cost);
    let when = match abilities.each_call {
        Support::No => Some("reports"),
        Support::Maybe if !agent.is_command() && is_relied_on => Some("may report"),
        Support::Maybe | Support::Yes => None,
    };
    if let Some(reports) = when
        && settings.overrun(agent.choice()).is_some()
    {
        warnings.push(format!(
            "{who} {reports} usage only at a turn's end, so only time (--max-minutes) can cut a turn"
        ));
    }
    warnings
}

/// Whether every agent that the settings name is sure to have its tokens or cost counted.
pub fn counts(settings: &Settings, budget: Budget) -> bool {
    Recipe::all(settings).map(Available::of).all(|agent| {
        let by_tokens = budget == Budget::Tokens || settings.price(agent.choice()).is_some();
        (by_tokens && agent.abilities.tokens == Support::Yes)
            || (budget == Budget::Cost && agent.abilities.cost == Support::Yes)
    })
}

/// Whether the agent is a command line that does what the warning would ask for.
fn calls_report(agent: &Available, budget: Budget) -> bool {
    let flag = format!("--{budget}");
    matches!(agent.choice(), Some(AgentChoice::Exec(line)) if line.contains("goal report") && line.contains(&flag))
}

/// Nobody asked for the default ceiling, so nobody relies on it where it may not work.
fn is_chosen(goal: &Goal, budget: Budget) -> bool {
    let default = budget.default_grant().amount().map(u64::from);
    goal.meter(budget).ceiling().is_some_and(|ceiling| Some(ceiling) != default)
}
