//! The agent and its tools, as the Goal's options call for them.

use goal_core::{Budget, Goal, GoalRef, Ledger, Permit, State};
use goal_settings::{AgentChoice, Layer, Settings};

use super::authorship::Authorship;
use super::{Journal, OnStop};
use crate::agent::driver::{Driver, Support};
use crate::agent::{self, Launch, Role};
use crate::configure::agent_flag;
use crate::context::{Context, OPTIONS_NOTE};
use crate::display::warn;
use crate::error::Result;
use crate::home::Place;
use crate::verify::Bench;

pub struct Crew {
    pub bench: Bench,
    pub(super) agent: AgentChoice,
    pub(super) driver: Box<dyn Driver>,
    pub(super) ledger: Ledger,
    pub(super) authorship: Authorship,
    /// The first turn that the agent's long-lived process, if it has one, was started for.
    pub(super) first_permit: Option<Permit>,
    /// What it last worked on.
    goal: Option<GoalRef>,
    options: String,
}

impl Crew {
    /// Starts no agent yet, but fails if it could not be found.
    pub fn new(
        context: &Context,
        place: &Place,
        settings: Settings,
        agent: AgentChoice,
    ) -> Result<Self> {
        let options = settings.remember();
        let bench = Bench::new(context, place, settings, Some(agent.clone()))?;
        let driver = agent::open(Launch {
            choice: agent.clone(),
            args: bench.settings.agent_args().to_vec(),
            workspace: place.workspace.clone(),
            role: Role::Worker(bench.settings.permissions()),
            supervisor: bench.supervisor.clone(),
            tool_server: std::env::current_exe().ok(),
        })?;
        Ok(Self {
            bench,
            agent,
            driver,
            ledger: Ledger::default(),
            authorship: Authorship::default(),
            first_permit: None,
            goal: None,
            options,
        })
    }

    /// Follows an edit, a replacement or new options from another terminal.
    pub(super) fn keep_up(&mut self, context: &Context, journal: &Journal, goal: &Goal) -> Result {
        if let Some(options) = goal.note(OPTIONS_NOTE).filter(|options| *options != self.options) {
            let settings = context.settings(&self.bench.place, Some(goal), Layer::new())?;
            let agent = settings.agent().unwrap_or_else(|| self.agent.clone());
            let crew = Self::new(context, &self.bench.place, settings, agent)?;
            self.dismiss();
            *self = Self { options: options.to_owned(), ..crew };
        }
        if self.goal != Some(goal.reference()) {
            if self.goal.is_some() {
                self.dismiss();
            }
            self.ledger = Ledger::recall(journal.read_back())?;
            self.goal = Some(goal.reference());
            OnStop::arm(journal, &self.bench.settings)?;
        }
        Ok(())
    }

    /// Ends the agent and every command that it left running.
    pub(super) fn dismiss(&mut self) {
        self.bench.supervisor.end_all();
        self.first_permit = None;
    }

    /// One agent cannot go on with another's conversation.
    pub(super) fn conversation_note(&self) -> String {
        format!("conversation with {}", agent_flag(&self.agent).1)
    }

    pub(super) fn warn_of_blind_ceilings(&self, state: &State) {
        let Some(goal) = state.goal() else { return };
        let reports = self.driver.abilities();
        for (budget, support, seen) in [
            (Budget::Tokens, reports.tokens, goal.usage().tokens().is_some()),
            (Budget::Cost, reports.cost, goal.usage().cost_micros().is_some()),
        ] {
            let meter = goal.meter(budget);
            let default = budget.default_grant().amount().map(u64::from);
            // Nobody asked for the default ceiling, so nobody relies on it where it may not work.
            if meter.ceiling().is_none()
                || seen
                || (support == Support::Maybe && meter.ceiling() == default)
            {
                continue;
            }
            let doubt = match (support, &self.agent) {
                (Support::Yes, _) => continue,
                (Support::No, _) => format!("this agent does not report {budget}"),
                (Support::Maybe, AgentChoice::Exec(_)) => {
                    format!(
                        "a command's {budget} cannot be counted unless it calls `goal report --{budget}`"
                    )
                }
                (Support::Maybe, _) => format!("this agent may not report {budget}"),
            };
            warn(format!(
                "{doubt}, so that ceiling may never stop it; --max-turns and --max-minutes always work"
            ));
        }
    }
}
