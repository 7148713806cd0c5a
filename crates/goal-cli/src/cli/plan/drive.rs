//! Runs a plan at a terminal: the live display, the signals, the last words and the exit code.

use std::path::PathBuf;
use std::thread;

use goal_core::plan::{Outcome, Plan, Scope, Stop, StopCause};

use crate::cli::awake::Awake;
use crate::cli::command_line::blank_hidden_checks;
use crate::cli::detach::Detach;
use crate::cli::exit::Exit;
use crate::engine::{Shutdown, UserCommand};
use crate::error::{Error, OrLog, Result};
use crate::home::PlanPlace;
use crate::ops::context::Context;
use crate::ops::plan::{Follower, Options, PlanView, Request, Runner, never_begun};
use crate::ops::target::shell_word;
use crate::process::Cancel;
use crate::ui::plan::PlanDisplay;
use crate::ui::{self, Format, notify, signals};

pub fn view(context: &Context, place: &PlanPlace) -> Result<PlanView> {
    PlanView::read(&context.home, place)?.ok_or_else(|| never_begun(place))
}

pub fn show(context: &Context, place: &PlanPlace, format: Format) -> Result {
    let view = view(context, place)?;
    if format.json { ui::print_json(&view) } else { ui::print(ui::plan::status(context, &view)) }
}

/// For `goal run` and `goal resume` on a task, which only its plan can land.
pub fn go_on(context: &Context, place: &PlanPlace, format: Format, detach: Detach) -> Result<Exit> {
    let file = PathBuf::from(view(context, place)?.file);
    let request = Request::read(context, &place.workspace, &file, Options::default())?;
    let name = context.name().own().as_str().into();
    let is_chore = request.earlier.task(&name).is_some_and(|task| task.chore.is_some());
    if request.task(&name).is_none() && !is_chore {
        return Err(Error::refused(format!(
            "{} is no longer a task of {}",
            context.name(),
            file.display()
        ))
        .hint("put it back there, or remove its Goal with `goal clear`"));
    }
    drive(context, request, Scope::All, (format, detach))
}

/// Tells whoever waits for a detached run how to follow and to stop it.
pub fn announce(
    context: &Context,
    place: &PlanPlace,
    (format, detach): (Format, Detach),
) -> Result {
    if detach.is_done() {
        let command = |words| {
            context
                .named(None)
                .command(&format!("plan {words} {}", shell_word(place.name.as_str())))
        };
        detach.announce(format, &view(context, place)?, ["status --follow", "pause"].map(command));
    }
    Ok(())
}

pub fn drive(
    context: &Context,
    request: Request,
    scope: Scope,
    (format, detach): (Format, Detach),
) -> Result<Exit> {
    let shutdown = signals::listen()?;
    let place = request.place.clone();
    blank_hidden_checks().or_log("hide the hidden checks from `ps`");
    let _awake = Awake::keep(&request.settings);
    let runner = Runner::take_over(context, request, scope)?;
    runner.warnings().into_iter().for_each(ui::warn);
    if detach.is_done() && scope == Scope::All {
        runner.warnings_of_tasks().into_iter().for_each(ui::warn);
    }
    let follower = Follower::caught_up(&place)?;
    runner.open()?;
    announce(context, &place, (format, detach))?;

    let display = PlanDisplay::new(context);
    let done = Cancel::new();
    let (outcome, plan, notify) = thread::scope(|threads| {
        let _finished = done.on_drop();
        // If nobody reads the output any more, the plan still goes on.
        let follow = || display.follow((&place, follower), format, &done, || done.is_cancelled());
        thread::Builder::new().spawn_scoped(threads, follow)?;
        let outcome = runner.run(&shutdown, &display);
        let (plan, notify) = runner.finish();
        shutdown.mark_safe();
        Result::<_>::Ok((outcome, plan, notify))
    })?;
    if let Err(error) = outcome {
        let next = context.named(None).command("plan status");
        notify
            .and_then(|it| notify::tell_failure(&it, &error, next))
            .into_iter()
            .for_each(ui::warn);
        return Err(error);
    }
    Ok(conclude((context, &place), &plan, (format, notify), &shutdown))
}

/// Tells how a run has left `plan`.
pub fn conclude(
    (context, place): (&Context, &PlanPlace),
    plan: &Plan,
    (format, notify): (Format, Option<UserCommand>),
    shutdown: &Shutdown,
) -> Exit {
    if let Some(view) = PlanView::of(&context.home, place, plan, false) {
        // The exit code tells of the plan, whether or not anyone is left to read this.
        let printed = match format.json {
            true => ui::print_json(&view),
            false => ui::print(format!("\n{}", ui::plan::status(context, &view))),
        };
        printed.or_log("print the plan's status");
        notify
            .and_then(|it| notify::send(&it, &ui::plan::rows(context, &view)))
            .into_iter()
            .for_each(ui::warn);
    }
    exit_of(plan.outcome(), shutdown)
}

fn exit_of(outcome: Outcome, shutdown: &Shutdown) -> Exit {
    match outcome {
        Outcome::Landed => Exit::Success,
        _ if shutdown.cause().is_some() => Exit::Paused.under(shutdown),
        Outcome::Spent(_) => Exit::UsageLimited,
        Outcome::Stopped(_, stop) => exit_of_stop(stop),
        Outcome::Unfinished => Exit::Paused,
    }
}

pub fn exit_of_stop(stop: &Stop) -> Exit {
    match stop.cause {
        StopCause::Goal(kind) => kind.into(),
        StopCause::Cleared => Exit::Paused,
        StopCause::Failed => Exit::Failure,
    }
}
