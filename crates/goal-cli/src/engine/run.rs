//! The loop of a host that runs the agent itself: each task in turn, with the agent that it needs.

use goal_core::admission::{Scope, SendKind, Session};
use goal_core::{Command, Failure, Goal, GoalRef, State, Streak, Task};
use goal_settings::Layer;

use super::agents::{self, Available, Recipe};
use super::journal::Journal;
use super::leaving::await_successor;
use super::lifecycle::Lifecycle;
use super::monitor::Monitor;
use super::on_stop::OnStop;
use super::worker::Worker;
use crate::error::Result;

/// Starts nothing yet, but fails if the agent is not installed.
pub fn open_worker(lifecycle: &Lifecycle, recipe: Recipe) -> Result<Worker> {
    let driver = lifecycle.config.open_driver(&recipe, &lifecycle.confinement.bounds)?;
    Ok(Worker::new(Some(recipe), driver, lifecycle))
}

/// Returns `first` and then its fallbacks. A host's own agent has no fallbacks, since it could not
/// be started again after one of them.
pub fn with_fallbacks(lifecycle: &Lifecycle, first: Available) -> Result<Vec<Available>> {
    let settings = &lifecycle.config.settings;
    let fallbacks = first.recipe.as_ref().map(|_| Recipe::fallbacks(settings)).unwrap_or_default();
    for recipe in &fallbacks {
        lifecycle.config.open_driver(recipe, &lifecycle.confinement.bounds)?;
    }
    Ok([first].into_iter().chain(fallbacks.into_iter().map(Available::of)).collect())
}

pub struct Run {
    pub lifecycle: Lifecycle,
    pub worker: Worker,
    pub agents: Vec<Available>,
    pub goal: Option<GoalRef>,
    pub options: Option<String>,
}

impl Run {
    pub fn work(&mut self, monitor: &Monitor) -> Result {
        let cap = self.lifecycle.config.settings.max_session_turns();
        let mut session = Session::default().with_turn_cap(cap);
        loop {
            monitor.next_task()?;
            let state = monitor.journal.state();
            let Some(goal) = state.goal().filter(|goal| self.covers(monitor.journal, goal)) else {
                return Ok(());
            };
            monitor.sink.doing("");
            let kept_up = self.keep_up(monitor, goal);
            if matches!(kept_up, Ok(Options::Changed)) {
                // The new options may have changed the turn's agent or its terms.
                continue;
            }
            let kept_up = kept_up.and_then(|_| self.take_assigned_agent(&state));
            let fail =
                |permit, failure| monitor.journal.report([Command::fail_turn(permit, failure)]);
            match (state.task(), kept_up) {
                (None, _) if await_successor(monitor.journal)? => {}
                (None, _) => return Ok(()),
                (Some(Task::Turn(turn)), Err(error)) => {
                    fail(turn.permit(), Failure::Agent(error.to_string()))?;
                }
                (_, Err(error)) => return Err(error),
                (Some(Task::Turn(turn)), Ok(_))
                    if self.lifecycle.take_baselines(monitor, &turn)?
                        || self.lifecycle.prepare_score(monitor, &turn)? => {}
                (Some(Task::Turn(turn)), Ok(place)) => {
                    let is_retry = goal.streak(Streak::ProviderFaults) > 0;
                    let kind = if is_retry { SendKind::Retry } else { turn.kind().into() };
                    match session.admit(kind, Scope::default()) {
                        Ok(_) => {
                            let agents = (&mut *self.agents, place);
                            self.worker.run_turn(
                                &mut self.lifecycle,
                                monitor,
                                (goal, &turn),
                                agents,
                            )?;
                        }
                        Err(denied) => fail(turn.permit(), Failure::Denied(denied))?,
                    }
                }
                (Some(task), Ok(_)) => {
                    if goal.branch().is_some()
                        && matches!(&task, Task::Verify(it) if it.needs_checks())
                    {
                        // A job of the agent's could change the files, or answer for them.
                        self.worker.settle(monitor);
                        self.worker.end_agent(&self.lifecycle);
                    }
                    self.worker
                        .watching(monitor, || self.lifecycle.between_turns(monitor, task))?;
                }
            }
        }
    }

    /// A Goal that has replaced the first may belong in another folder.
    fn covers(&self, journal: &Journal, goal: &Goal) -> bool {
        goal.branch() == self.lifecycle.config.branch()
            && journal.overseer().is_none_or(|overseer| overseer.covers(goal))
    }

    /// Follows an edit, a replacement or new options from another process.
    fn keep_up(&mut self, monitor: &Monitor, goal: &Goal) -> Result<Options> {
        let journal = monitor.journal;
        let is_other_goal =
            self.goal.replace(goal.reference()).is_some_and(|last| last != goal.reference());
        if is_other_goal {
            self.worker.end_agent(&self.lifecycle);
        }
        let options = goal.options();
        let has_new_options = options.is_some() && options != self.options.as_deref();
        if has_new_options {
            let config = &mut self.lifecycle.config;
            config.settings = config.remembered_by(Some(goal), Layer::new())?;
            if self.lifecycle.renew_sandbox(monitor.sink)? {
                self.worker.end_agent(&self.lifecycle);
                if let Some(recipe) = self.worker.recipe.clone() {
                    self.worker = open_worker(&self.lifecycle, recipe)?;
                }
            }
            self.declare_agents(journal)?;
            self.options = options.map(str::to_owned);
        }
        if let Some(declaration) = self.lifecycle.confinement.declare(goal) {
            journal.report([declaration])?;
        }
        if is_other_goal || has_new_options {
            OnStop::arm(journal, &self.lifecycle.config.settings)?;
        }
        Ok(if has_new_options { Options::Changed } else { Options::Same })
    }

    fn declare_agents(&mut self, journal: &Journal) -> Result {
        let settings = &self.lifecycle.config.settings;
        let Some(before) = self.agents.first().cloned() else { return Ok(()) };
        let first = match (&before.recipe, Recipe::first(settings)) {
            (Some(old), Some(new)) if *old != new => Available::of(new),
            _ => before,
        };
        self.agents = with_fallbacks(&self.lifecycle, first)?;
        journal.report([agents::declare(&self.agents, settings)])
    }

    /// Changes the worker if the Goal has given its turn to another agent. Returns its place among
    /// those declared.
    fn take_assigned_agent(&mut self, state: &State) -> Result<usize> {
        let assigned = state.goal().and_then(Goal::agent);
        let place = self.agents.iter().position(|it| Some(it.name()) == assigned).unwrap_or(0);
        let recipe = self.agents.get(place).and_then(|agent| agent.recipe.clone());
        if let Some(recipe) = recipe.as_ref().filter(|it| self.worker.recipe.as_ref() != Some(*it))
        {
            let next = open_worker(&self.lifecycle, recipe.clone())?;
            std::mem::replace(&mut self.worker, next).end_agent(&self.lifecycle);
        }
        // Whoever does the work is also the judge, so that a limited agent is not asked.
        let judge = recipe.map(|recipe| (recipe.choice, recipe.args));
        self.lifecycle.agent = judge.or_else(|| self.lifecycle.config.agent());
        Ok(place)
    }
}

enum Options {
    Same,
    Changed,
}
