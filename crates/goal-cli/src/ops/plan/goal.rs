//! A task's Goal: making it, and keeping it in step with the plan's file.

use goal_core::plan::{moved_ceiling, restored_ceilings, resumption};
use goal_core::{Command, Goal, GoalId, Status, text};
use goal_journal::Store;
use goal_settings::plan::differences;
use serde::{Deserialize, Serialize};

use super::request::{TaskSpec, plan_of};
use crate::engine::{Config, setup};
use crate::error::{Error, Result};
use crate::home::{Home, PLAN_NOTE, Place, PlanPlace};

const DEFINITION_NOTE: &str = "task";

/// What the plan last said of a task. Only a change to this overrides the user's own controls.
#[derive(PartialEq, Eq, Serialize, Deserialize)]
pub struct Definition {
    objective_digest: String,
    after: Vec<String>,
    options: String,
}

impl Definition {
    pub fn of(task: &TaskSpec, objective: &str) -> Self {
        Self {
            objective_digest: blake3::hash(objective.as_bytes()).to_string(),
            after: task.outline.after.clone(),
            options: task.settings.remember(),
        }
    }

    /// As `goal` was last given it, if that differs.
    pub fn outdated_in(&self, goal: &Goal) -> Option<Self> {
        serde_json::from_str(goal.note(DEFINITION_NOTE)?).ok().filter(|earlier| earlier != self)
    }

    fn note(&self, goal: GoalId) -> Result<Command> {
        Ok(Command::note(goal, DEFINITION_NOTE, Some(serde_json::to_string(self)?)))
    }
}

/// A task takes its name from no Goal that someone else still needs.
pub fn require_own_name(home: &Home, plan: &PlanPlace, place: &Place, store: &Store) -> Result {
    let is_others = |goal: &&Goal| {
        goal.status() != Status::Complete && plan_of(home, place, goal).as_ref() != Some(plan)
    };
    let Some(goal) = store.state().goal().filter(is_others) else { return Ok(()) };
    let (name, objective) = (&place.name, text::one_line(goal.objective(), 80));
    Err(Error::refused(format!("the task {name} has the name of an unfinished Goal: {objective}"))
        .hint(format!("rename the task, or remove that Goal with `goal clear --name {name}`")))
}

pub fn create(
    store: &mut Store,
    config: &Config,
    plan: &PlanPlace,
    (definition, objective): (&Definition, &str),
    warn: impl FnMut(String),
) -> Result {
    let (id, old) = (goal_journal::new_goal_id()?, store.state().goal().map(Goal::reference));
    let start = |new| match old {
        Some(old) => Command::replace(old, new),
        None => Command::create(new),
    };
    let mut commands = setup::goal_with_id(id, config, objective, start, warn)?;
    commands
        .extend([Command::note(id, PLAN_NOTE, Some(plan.name.to_string())), definition.note(id)?]);
    Ok(store.dispatch_all(commands).map(drop)?)
}

/// Gives the Goal what has changed in the plan, and resumes it if that is due. After a crash
/// halfway it does the rest.
pub fn take_up(
    store: &mut Store,
    config: &Config,
    (definition, objective): (&Definition, &str),
    warn: impl FnMut(String),
) -> Result {
    let goal = current(store)?;
    store.dispatch_all(restored_ceilings(&goal))?;
    let (goal, earlier) = (current(store)?, definition.outdated_in(&goal));
    if let Some(earlier) = &earlier {
        let flags = differences(&earlier.options, &definition.options)?;
        let config = Config {
            settings: config.remembered_by(Some(&goal), flags.clone())?,
            ..config.clone()
        };
        let mut commands = setup::changes(&config, (store, &goal), &flags, warn)?;
        commands.extend(flags.grants().into_iter().map(|grant| moved_ceiling(&goal, grant)));
        if earlier.objective_digest != definition.objective_digest && goal.objective() != objective
        {
            commands.push(Command::edit(goal.reference(), objective));
        }
        store.dispatch_all(commands)?;
    }
    let goal = current(store)?;
    let resume = resumption(&goal, earlier.is_some());
    Ok(store.dispatch_all(resume.into_iter().chain([definition.note(goal.id())?])).map(drop)?)
}

pub fn current(store: &Store) -> Result<Goal> {
    store.state().goal().cloned().ok_or_else(|| Error::refused("the task's Goal was cleared"))
}
