//! A task's Goal: making it, and keeping it in step with the plan's file.

use goal_core::facts::Fact;
use goal_core::plan::{Definition, TaskName, moved_ceiling, restored_ceilings, resumption};
use goal_core::{Command, Goal, Status, Verdict, text};
use goal_journal::Store;
use goal_settings::plan::differences;

use crate::engine::{Config, setup};
use crate::error::{Error, Result};
use crate::home::{Home, Place, PlanPlace};
use crate::ops::target::Target;

/// Opens the journal for a task's Goal: that of its own name, unless another plan's task has it.
pub fn claim_place(home: &Home, plan: &PlanPlace, task: &TaskName) -> Result<(Place, Store)> {
    let place = home.place_of_task(plan, task);
    let open = |place: &Place| place.create().map_err(|error| Target::of(place).aim(error));
    let mut store = open(&place)?;
    // The other plan may be preparing its task, which has no Goal until then.
    let is_busy = store.take_lease().is_err();
    store.refresh()?;
    let is_others = match store.state().goal().and_then(Goal::plan) {
        Some(owner) => owner.as_str() != plan.name.as_str(),
        None => is_busy,
    };
    if is_others {
        let place = home.place_within(plan, task);
        return Ok((place.clone(), open(&place)?));
    }
    require_unused_name(&place, &store)?;
    Ok((place, store))
}

/// A task takes its name from no Goal of the user's that is unfinished.
pub fn require_unused_name(place: &Place, store: &Store) -> Result {
    let is_users = |goal: &&Goal| {
        goal.plan().is_none() && (goal.status() != Status::Complete || goal.undelivered().is_some())
    };
    let Some(goal) = store.state().goal().filter(is_users) else { return Ok(()) };
    let name = &place.name;
    let objective = text::one_line(goal.objective(), 80);
    Err(Error::refused(format!("the task {name} has the name of an unfinished Goal: {objective}"))
        .hint(format!("rename the task, or remove that Goal with `goal clear --name {name}`")))
}

/// Takes back the verification of a task that was edited before it could land.
pub fn reopen(store: &mut Store, goal: &Goal) -> Result {
    let why = Verdict::reject("The task has been changed since it was verified.");
    store.dispatch(Command::send_back(goal.id(), why, None))?;
    Ok(())
}

pub fn create(
    store: &mut Store,
    config: &Config,
    plan: &PlanPlace,
    (definition, objective): (&Definition, &str),
    warn: impl FnMut(String),
) -> Result {
    let id = goal_journal::new_goal_id()?;
    let old = store.state().goal().map(Goal::reference);
    let start = |new| match old {
        Some(old) => Command::replace(old, new),
        None => Command::create(new),
    };
    let mut commands = setup::goal_with_id(id, config, objective, start, warn)?;
    commands.push(Command::set_fact(id, Fact::Plan(plan.name.as_str().into())));
    commands.push(Command::set_fact(id, Fact::Definition(definition.clone())));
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
    let goal = current(store)?;
    let earlier = goal.definition().filter(|earlier| *earlier != definition).cloned();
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
    let keep = Command::set_fact(goal.id(), Fact::Definition(definition.clone()));
    Ok(store.dispatch_all(resume.into_iter().chain([keep])).map(drop)?)
}

pub fn current(store: &Store) -> Result<Goal> {
    store.state().goal().cloned().ok_or_else(|| Error::refused("the task's Goal was cleared"))
}
