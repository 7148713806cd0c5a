//! Runs the engine at a terminal: the live display, the signals, the last words and the exit code.

use std::io;
use std::thread;
use std::time::Duration;

use goal_core::view::StatusView;
use goal_core::{Command, State};
use goal_journal::Store;
use goal_settings::Layer;

use super::exit::Exit;
use crate::engine::{Cause, Config, Engine, Journal, OnStop, Shutdown, Stopped};
use crate::error::Result;
use crate::ops::context::{Context, Current};
use crate::process::Cancel;
use crate::process::clock::now;
use crate::ui::live::Live;
use crate::ui::{self, Format, signals, summary};

/// How long the display may take over its last lines before it counts as stalled.
const DISPLAY_PATIENCE: Duration = Duration::from_secs(2);

/// Commits `setup`, then drives the Goal until it stops.
pub fn drive(
    context: &Context,
    store: Store,
    config: Config,
    setup: Vec<Command>,
    format: Format,
) -> Result<Exit> {
    // First, so that a signal pauses the Goal from the moment that anyone can see a runner.
    let shutdown = signals::listen()?;
    let mut engine = Engine::open(store, config, None, &shutdown)?;
    engine.commit(setup)?;
    engine.warnings().into_iter().for_each(ui::warn);
    let (follower, opening) = engine.follower()?;

    let (live, done, shown) = (Live::default(), Cancel::new(), Cancel::new());
    let Stopped { state, on_stop } = thread::scope(|scope| {
        let finished = done.on_drop();
        // If nobody reads the output any more, the Goal still goes on.
        thread::Builder::new().spawn_scoped(scope, || {
            let _shown = shown.on_drop();
            live.follow(follower, opening, format, &done)
        })?;
        let mut stopped = engine.drive(&live, &shutdown)?;
        drop(finished);
        // A reader that has stalled holds up neither `--on-stop` nor a signal.
        if !shown.wait_timeout(DISPLAY_PATIENCE) {
            run_on_stop(stopped.on_stop.take(), &stopped.state);
            if shutdown.cause().is_some() {
                std::process::exit(exit_of(&stopped.state, &shutdown) as i32);
            }
        }
        Result::<_>::Ok(stopped)
    })?;
    conclude(context, &state, format, on_stop);
    Ok(exit_of(&state, &shutdown))
}

/// For `goal run` on a Goal that has stopped: says so again, and exits as that stop did.
pub fn report_earlier_stop(context: &Context, current: Current, format: Format) -> Result<Exit> {
    let Current { place, store, goal } = current;
    let is_attached = store.is_attached();
    let journal = Journal::new(store);
    let mut on_stop = None;
    // The runner may have died between the stop and its `--on-stop` command.
    if OnStop::is_armed(&goal) && !is_attached {
        let settings = context.settings(&place, Some(&goal), Layer::new())?;
        on_stop = OnStop::claim(&journal, &context.config(&place, settings))?;
    }
    conclude(context, &journal.state(), format, on_stop);
    Ok(Exit::of(Some(&goal)))
}

fn exit_of(last: &State, shutdown: &Shutdown) -> Exit {
    match (Exit::of(last.goal()), shutdown.cause()) {
        (Exit::Paused, Some(Cause::User)) => Exit::Interrupted,
        (Exit::Paused, Some(Cause::Host)) => Exit::Terminated,
        (exit, _) => exit,
    }
}

fn conclude(context: &Context, last: &State, format: Format, on_stop: Option<OnStop>) {
    let status = StatusView::new(last, now(), false);
    if !format.json && status.goal.is_some() {
        // The exit code tells of the Goal, whether or not anyone is left to read this.
        let _ = ui::print(format!("\n{}", summary::status(context, &status)));
    }
    run_on_stop(on_stop, last);
}

fn run_on_stop(on_stop: Option<OnStop>, last: &State) {
    let status = StatusView::new(last, now(), false);
    on_stop.and_then(|it| it.run(&status, || io::stderr().into())).into_iter().for_each(ui::warn);
}
