//! `run`, `resume` and `set`: the commands that take a Goal's options.

use goal_core::{Command, Goal, NewGoal, Status};
use goal_journal::{Entry, Store};
use goal_settings::{Key, Layer, Settings};

use super::control::confirm;
use super::detach::{self, Detach};
use super::drive::{drive, report_earlier_stop};
use super::exit::Exit;
use super::options::{Flags, Objective};
use super::plan;
use crate::engine::{Config, setup, take_lease};
use crate::error::{Error, Result};
use crate::home::Place;
use crate::ops::context::{Context, Current, refuse_inside_turn, status_of};
use crate::ops::plan::{is_running, plan_of};
use crate::ops::record::leaving::record_last_turn;
use crate::ops::{configure, follow_up, worktree};
use crate::process::clock::now;
use crate::ui::Format;
use crate::ui::{self, summary, warn};

// What `run` and `set` both take.
#[derive(Debug, clap::Args)]
struct GoalArguments {
    #[command(flatten)]
    objective: Objective,
    #[command(flatten)]
    flags: Flags,
    /// Replace an unfinished Goal
    #[arg(long, requires = "Objective")]
    replace: bool,
}

#[derive(Debug, clap::Args)]
pub struct Run {
    #[command(flatten)]
    goal: GoalArguments,
    /// Keep the last Goal's options, conversation and branch
    #[arg(long, requires = "Objective")]
    follow_up: bool,
    /// Take over the agent's latest conversation in this folder
    #[arg(long = "continue", requires = "Objective", conflicts_with = "follow_up")]
    takes_over: bool,
    #[command(flatten)]
    detach: Detach,
    /// Print one event a line, as JSON, and nothing else
    #[arg(long)]
    json: bool,
}

impl Run {
    pub fn run(self, context: &Context) -> Result<Exit> {
        if self.detach.is_wanted() {
            return detach::launch(context, self.goal.objective.is_on_stdin());
        }
        let GoalArguments { objective, replace, flags } = self.goal;
        let manner = (Format { json: self.json }, self.detach);
        let flags = flags.layer()?;
        let Some(objective) = objective.read()? else { return go_on(context, &flags, manner) };
        let (place, last) = match self.follow_up.then(|| follow_up::last(context)).transpose()? {
            Some(Current { place, goal, .. }) => (place, Some(goal)),
            None => (context.here()?, None),
        };
        let config = configure::with_agent(context, &place, last.as_ref(), &flags)?;
        let objective = without_secrets(&config, &objective);
        let id = goal_journal::new_goal_id()?;
        let conversations = match &last {
            Some(last) => follow_up::hand_over(&config, last, id),
            None if self.takes_over => follow_up::take_over(&config, id)?,
            None => Vec::new(),
        };
        let mut store = journal_for_new_goal(&place)?;
        let start = starter(context, &store, replace)?;
        // Beside another runner, this one is about to be refused.
        if !store.is_attached() {
            record_last_turn(context, &place, &mut store);
        }
        let config = worktree::for_new_goal(context, &place, &mut store, config, &objective)?;
        let mut setup = setup::goal_with_id(id, &config, &objective, start, warn)?;
        setup.extend(conversations);
        drive(context, (&place, store), config, setup, manner)
    }
}

/// Never resumes, so a supervisor that restarts the command cannot spend another window.
fn go_on(context: &Context, flags: &Layer, manner: (Format, Detach)) -> Result<Exit> {
    let current = context.find()?.into_current().map_err(|place| {
        Error::usage("no objective was given, and there is no Goal to go on with")
            .hint(context.how_to_begin(&place))
    })?;
    refuse_inside_turn(current.store.state())?;
    let waits_to_land = current.goal.plan().is_some() && current.goal.undelivered().is_some();
    if current.goal.stop().is_some() && !waits_to_land {
        if !flags.is_empty() {
            let resume = context.command("resume");
            warn(format!(
                "the Goal has stopped, so these options change nothing; `{resume}` takes them"
            ));
        }
        return report_earlier_stop(context, current, manner.0);
    }
    drive_current(context, current, flags, None, manner)
}

fn drive_current(
    context: &Context,
    mut current: Current,
    flags: &Layer,
    control: Option<Command>,
    (format, detach): (Format, Detach),
) -> Result<Exit> {
    if let Some(owner) = plan_of(&context.home, &current.place, &current.goal) {
        let name = current.place.unambiguous_name();
        let is_resume = control.is_some();
        reconfigure(context, &mut current, flags, control)?;
        if is_resume && is_running(&owner) {
            let done = format!("Resumed. The plan {} goes on with it.", owner.name);
            let said = if format.json {
                ui::print_json(&status_of(&current.store))
            } else {
                ui::print(done)
            };
            return said.map(|()| Exit::Success);
        }
        return plan::go_on(&context.named(Some(name)), &owner, format, detach);
    }
    let config = configure::with_agent(context, &current.place, Some(&current.goal), flags)?;
    refuse_other_folder(&current.goal, &config.settings, flags)?;
    if config.worktree.is_some() {
        take_lease(&mut current.store, || false)?;
    }
    worktree::provide_for_goal(context, &config, &current.store)?;
    let mut setup = setup::changes(&config, (&current.store, &current.goal), flags, warn)?;
    setup.extend(control);
    drive(context, (&current.place, current.store), config, setup, (format, detach))
}

/// A new objective, masked before a branch is named after it.
fn without_secrets(config: &Config, objective: &str) -> String {
    let masked = config.secrets.masked(objective);
    if masked != objective {
        warn(
            "the objective holds a secret, which the agent will not be shown; name a variable that has it instead",
        );
    }
    masked.into_owned()
}

fn refuse_other_folder(goal: &Goal, settings: &Settings, flags: &Layer) -> Result {
    if flags.contains(Key::Worktree) && settings.worktree() != goal.branch().is_some() {
        return Err(Error::usage(
            "a Goal stays in the folder that it began in, so --worktree cannot change",
        )
        .hint("start a new Goal, with --replace or --name"));
    }
    Ok(())
}

fn journal_for_new_goal(place: &Place) -> Result<Store> {
    if place.name.plan().is_some() {
        return Err(Error::usage(format!("{} is the name of a plan's task", place.name))
            .hint("give a new Goal a --name without a `/`"));
    }
    if place.is_emptied() {
        ui::warn(format!("the journal of {place} was empty, so its earlier Goals are lost"));
    }
    place.create()
}

/// How a new Goal may take the place of what is there.
fn starter(
    context: &Context,
    store: &Store,
    replace: bool,
) -> Result<impl FnOnce(NewGoal) -> Command + use<>> {
    let state = store.state();
    refuse_inside_turn(state)?;
    let waits_to_land = |goal: &Goal| goal.plan().is_some() && goal.undelivered().is_some();
    let is_unfinished = |goal: &Goal| goal.status() != Status::Complete || waits_to_land(goal);
    if let Some(goal) = state.goal().filter(|goal| is_unfinished(goal) && !replace) {
        let go_on = context.command(match goal.stop() {
            Some(_) if waits_to_land(goal) => "run",
            Some(_) => "resume",
            None if store.is_attached() => "log --follow",
            None => "run",
        });
        return Err(Error::refused(format!(
            "this workspace has an unfinished Goal, which is {}: {}",
            goal.status(),
            goal_core::text::one_line(goal.objective(), 80)
        ))
        .hint(format!(
            "go on with `{go_on}`, discard it with --replace, or keep both with --name"
        )));
    }
    context.warn_of_enclosing_goal();
    let old = state.goal().map(Goal::reference);
    Ok(move |new| match old {
        Some(old) => Command::replace(old, new),
        None => Command::create(new),
    })
}

#[derive(Debug, clap::Args)]
pub struct Resume {
    /// Only resume, and leave the driving to a later `goal run` or a Stop hook; --json then prints
    /// the status
    #[arg(long, conflicts_with = "detach")]
    no_run: bool,
    #[command(flatten)]
    detach: Detach,
    #[command(flatten)]
    flags: Flags,
    /// Print one event a line, as JSON, and nothing else
    #[arg(long)]
    json: bool,
}

impl Resume {
    pub fn run(self, context: &Context) -> Result<Exit> {
        if self.detach.is_wanted() {
            return detach::launch(context, false);
        }
        let flags = self.flags.layer()?;
        let format = Format { json: self.json };
        let mut current = context.controlled()?;
        let resume = Command::resume(current.goal.reference());
        // Asked first, so that a wrong status is reported ahead of a missing agent.
        goal_core::decide(current.store.state(), resume.clone(), now())?;
        if !self.no_run {
            return drive_current(context, current, &flags, Some(resume), (format, self.detach));
        }
        let entries = reconfigure(context, &mut current, &flags, Some(resume))?;
        confirm(context, &current.store, &entries, format, "Resumed.")?;
        Ok(Exit::Success)
    }
}

fn reconfigure(
    context: &Context,
    current: &mut Current,
    flags: &Layer,
    control: Option<Command>,
) -> Result<Vec<Entry>> {
    let settings = context.settings(&current.place, Some(&current.goal), flags.clone())?;
    settings.warnings().iter().for_each(warn);
    refuse_other_folder(&current.goal, &settings, flags)?;
    let config = context.config(&current.place, current.goal.branch(), settings);
    let commands = setup::changes(&config, (&current.store, &current.goal), flags, warn)?;
    Ok(current.store.dispatch_all(commands.into_iter().chain(control))?)
}

#[derive(Debug, clap::Args)]
pub struct Set {
    #[command(flatten)]
    goal: GoalArguments,
    #[command(flatten)]
    format: Format,
}

impl Set {
    pub fn run(self, context: &Context) -> Result {
        let Self { goal: GoalArguments { objective, replace, flags }, format } = self;
        let flags = flags.layer()?;
        let Some(objective) = objective.read()? else {
            if flags.is_empty() {
                return Err(Error::usage("there is nothing to set")
                    .hint("give an objective for a new Goal, or options for the current one"));
            }
            let mut current = context.controlled()?;
            let entries = reconfigure(context, &mut current, &flags, None)?;
            return confirm(context, &current.store, &entries, format, "Options changed.");
        };
        let place = context.here()?;
        let settings = context.settings(&place, None, flags)?;
        settings.warnings().iter().for_each(warn);
        let mut store = journal_for_new_goal(&place)?;
        let start = starter(context, &store, replace)?;
        let config = context.config(&place, None, settings);
        let objective = without_secrets(&config, &objective);
        record_last_turn(context, &place, &mut store);
        let config = worktree::for_new_goal(context, &place, &mut store, config, &objective)?;
        let commands = setup::waiting_goal((&config, &place.journal), &objective, start, warn)?;
        let entries = store.dispatch_all(commands)?;
        store.release_lease();
        confirm(context, &store, &entries, format, &summary::goal_is_set(&status_of(&store)))
    }
}
