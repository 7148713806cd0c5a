//! The agents that a runner may use: the one that the settings name, then its fallbacks.

use goal_core::{AgentTerms, Command};
use goal_settings::{AgentChoice, Permissions, Settings};

use crate::agent;
use crate::agent::driver::{Abilities, Support};

const HOST_AGENT: &str = "host";

/// All that a running agent cannot change without a restart.
#[derive(Clone, PartialEq, Eq)]
pub struct Recipe {
    pub choice: AgentChoice,
    pub args: Vec<String>,
    pub permissions: Permissions,
}

/// An agent that can be given a turn.
#[derive(Clone)]
pub struct Available {
    /// `None` for a host's own agent.
    pub recipe: Option<Recipe>,
    pub abilities: Abilities,
}

impl Recipe {
    /// The recipe of the agent that the settings name.
    pub fn first(settings: &Settings) -> Option<Self> {
        let choice = settings.agent()?;
        let args = match (&choice, settings.model()) {
            (AgentChoice::Known(_), Some(model)) => agent::with_model(settings.agent_args(), model),
            _ => settings.agent_args().to_vec(),
        };
        Some(Self { choice, args, permissions: settings.permissions() })
    }

    pub fn all(settings: &Settings) -> impl Iterator<Item = Self> + use<> {
        Self::first(settings).into_iter().chain(Self::fallbacks(settings))
    }

    /// The fallback agents, each listed once. They get no arguments, since those in the settings
    /// are meant for the first agent.
    pub fn fallbacks(settings: &Settings) -> Vec<Self> {
        let mut recipes: Vec<Self> = Vec::new();
        for choice in settings.fallbacks().into_iter().map(AgentChoice::Known) {
            let is_new = recipes.iter().all(|earlier| earlier.choice != choice);
            if is_new && settings.agent().as_ref() != Some(&choice) {
                recipes.push(Self {
                    choice,
                    args: Vec::new(),
                    permissions: settings.permissions(),
                });
            }
        }
        recipes
    }
}

impl Available {
    pub fn of(recipe: Recipe) -> Self {
        Self { abilities: agent::abilities(&recipe.choice), recipe: Some(recipe) }
    }

    pub fn choice(&self) -> Option<&AgentChoice> {
        Some(&self.recipe.as_ref()?.choice)
    }

    /// As the log and the status call it.
    pub fn name(&self) -> &'static str {
        match self.choice() {
            Some(AgentChoice::Known(name)) => name.as_str(),
            Some(AgentChoice::Acp(_)) => "acp",
            Some(_) => "exec",
            None => HOST_AGENT,
        }
    }

    pub fn is_command(&self) -> bool {
        matches!(self.choice(), Some(AgentChoice::Exec(_)))
    }

    fn terms(&self, settings: &Settings) -> AgentTerms {
        let reports_cost = self.abilities.cost == Support::Yes;
        let price = if reports_cost { None } else { settings.price(self.choice()) };
        AgentTerms::new(self.name())
            .steerable(self.abilities.steering == Support::Yes)
            .overrun(settings.overrun(self.choice()))
            .price(price)
    }
}

pub fn declare(agents: &[Available], settings: &Settings) -> Command {
    Command::declare_agents(agents.iter().map(|agent| agent.terms(settings)))
}

/// What a Goal keeps an agent's conversation under. One agent cannot go on with another's.
pub fn conversation_key(recipe: Option<&Recipe>) -> String {
    let name = match recipe.map(|recipe| &recipe.choice) {
        Some(AgentChoice::Known(name)) => name.as_str(),
        Some(AgentChoice::Acp(line) | AgentChoice::Exec(line)) => line,
        _ => "the host's agent",
    };
    name.to_owned()
}

/// The conversation keys of the agent that the settings name, then of its fallbacks.
pub fn conversation_keys(settings: &Settings) -> impl Iterator<Item = String> + use<> {
    Recipe::all(settings).map(|recipe| conversation_key(Some(&recipe)))
}
