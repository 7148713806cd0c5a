//! `run`, `resume` and `set`: the commands that take a Goal's options.

use goal_core::{Command, Goal, NewGoal, Status};
use goal_journal::Store;
use goal_settings::Layer;

use super::control::confirm;
use super::drive::{drive, report_earlier_stop};
use super::exit::Exit;
use super::options::{Flags, Objective};
use crate::engine::setup;
use crate::error::{Error, Result};
use crate::ops::configure;
use crate::ops::context::{Context, Current, refuse_inside_turn, status_of};
use crate::process::clock::now;
use crate::ui::Format;
use crate::ui::{summary, warn};

// What `run` and `set` both take.
#[derive(Debug, clap::Args)]
struct GoalArguments {
    #[command(flatten)]
    objective: Objective,
    /// Replace an unfinished Goal
    #[arg(long, requires = "Objective")]
    replace: bool,
    #[command(flatten)]
    flags: Flags,
}

#[derive(Debug, clap::Args)]
pub struct Run {
    #[command(flatten)]
    goal: GoalArguments,
    /// Print one event a line, as JSON, and nothing else
    #[arg(long)]
    json: bool,
}

impl Run {
    pub fn run(self, context: &Context) -> Result<Exit> {
        let (GoalArguments { objective, replace, flags }, format) =
            (self.goal, Format { json: self.json });
        let flags = flags.layer()?;
        let Some(objective) = objective.read()? else { return go_on(context, &flags, format) };
        let place = context.here()?;
        let config = configure::with_agent(context, &place, None, &flags)?;
        let store = place.create()?;
        let start = starter(context, &store, replace)?;
        let setup = setup::new_goal(&config, &objective, start, warn)?;
        drive(context, store, config, setup, format)
    }
}

/// Never resumes, so a supervisor that restarts the command cannot spend another window.
fn go_on(context: &Context, flags: &Layer, format: Format) -> Result<Exit> {
    let current = context.find()?.into_current().map_err(|place| {
        Error::usage("no objective was given, and there is no Goal to go on with")
            .hint(context.how_to_begin(&place))
    })?;
    refuse_inside_turn(current.store.state())?;
    if current.goal.stop().is_some() {
        if !flags.is_empty() {
            let resume = context.command("resume");
            warn(format!(
                "the Goal has stopped, so these options change nothing; `{resume}` takes them"
            ));
        }
        return report_earlier_stop(context, current, format);
    }
    drive_current(context, current, flags, None, format)
}

fn drive_current(
    context: &Context,
    current: Current,
    flags: &Layer,
    control: Option<Command>,
    format: Format,
) -> Result<Exit> {
    let config = configure::with_agent(context, &current.place, Some(&current.goal), flags)?;
    let mut setup = setup::changes(&config, (&current.store, &current.goal), flags, warn)?;
    setup.extend(control);
    drive(context, current.store, config, setup, format)
}

/// How a new Goal may take the place of what is there.
fn starter(
    context: &Context,
    store: &Store,
    replace: bool,
) -> Result<impl FnOnce(NewGoal) -> Command + use<>> {
    let state = store.state();
    refuse_inside_turn(state)?;
    if let Some(goal) = state.goal().filter(|goal| goal.status() != Status::Complete && !replace) {
        let go_on = context.command(match goal.stop() {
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
    #[arg(long)]
    no_run: bool,
    #[command(flatten)]
    flags: Flags,
    /// Print one event a line, as JSON, and nothing else
    #[arg(long)]
    json: bool,
}

impl Resume {
    pub fn run(self, context: &Context) -> Result<Exit> {
        let (flags, format) = (self.flags.layer()?, Format { json: self.json });
        let current = context.controlled()?;
        let resume = Command::resume(current.goal.reference());
        // Asked first, so that a wrong status is reported ahead of a missing agent.
        goal_core::decide(current.store.state(), resume.clone(), now())?;
        if !self.no_run {
            return drive_current(context, current, &flags, Some(resume), format);
        }
        reconfigure(context, current, &flags, Some(resume), format, "Resumed.")?;
        Ok(Exit::Success)
    }
}

fn reconfigure(
    context: &Context,
    mut current: Current,
    flags: &Layer,
    control: Option<Command>,
    format: Format,
    done: &str,
) -> Result {
    let settings = context.settings(&current.place, Some(&current.goal), flags.clone())?;
    settings.warnings().iter().for_each(warn);
    let config = context.config(&current.place, settings);
    let commands = setup::changes(&config, (&current.store, &current.goal), flags, warn)?;
    let entries = current.store.dispatch_all(commands.into_iter().chain(control))?;
    confirm(context, &current.store, &entries, format, done)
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
            let current = context.controlled()?;
            return reconfigure(context, current, &flags, None, format, "Options changed.");
        };
        let place = context.here()?;
        let settings = context.settings(&place, None, flags)?;
        settings.warnings().iter().for_each(warn);
        let mut store = place.create()?;
        let start = starter(context, &store, replace)?;
        let config = context.config(&place, settings);
        let entries = store.dispatch_all(setup::waiting_goal(&config, &objective, start, warn)?)?;
        confirm(context, &store, &entries, format, &summary::goal_is_set(&status_of(&store)))
    }
}
