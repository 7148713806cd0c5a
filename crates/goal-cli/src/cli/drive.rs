//! Runs the engine at a terminal: the live display, the signals, the last words and the exit code.

use std::thread;
use std::time::{Duration, Instant};

use goal_core::view::StatusView;
use goal_core::{Command, Goal, State};
use goal_journal::Store;
use goal_settings::Settings;

use super::awake::Awake;
use super::command_line::blank_hidden_checks;
use super::detach::Detach;
use super::exit::Exit;
use crate::engine::{Config, Engine, Journal, OnStop, Stopped, UserCommand, start_up};
use crate::error::{Error, OrLog, Result};
use crate::home::Place;
use crate::ops::context::{Context, Current, status_of};
use crate::ops::record::neighbours::{refuse_beside_comparison, refuse_beside_score};
use crate::ops::worktree;
use crate::process::Cancel;
use crate::process::clock::now;
use crate::ui::live::Live;
use crate::ui::notify::{self, Notifying};
use crate::ui::{self, Format, signals, summary};

/// How long the display may take over its last lines before it counts as stalled.
const DISPLAY_PATIENCE: Duration = Duration::from_secs(2);
/// How long `--detach` waits for the first run of the checks, and for what that warns of.
const BASELINE_PATIENCE: Duration = Duration::from_secs(5);
const ATTACHMENT_POLL: Duration = Duration::from_millis(5);

/// Commits `setup`, then drives the Goal until it stops.
pub fn drive(
    context: &Context,
    (place, store): (&Place, Store),
    config: Config,
    setup: Vec<Command>,
    (format, detach): (Format, Detach),
) -> Result<Exit> {
    refuse_beside_score(context, place, &config)?;
    refuse_beside_comparison(context, place, &config)?;
    // First, so that a signal pauses the Goal from the moment that anyone can see a runner.
    let shutdown = signals::listen()?;
    blank_hidden_checks().or_log("hide the hidden checks from `ps`");
    let _awake = Awake::keep(&config.settings);
    let live = Live::default();
    let done = Cancel::new();
    let shown = Cancel::new();
    let sink = Notifying { sink: &live, command: UserCommand::notify(&config) };
    let worktree = config.branch().map(|_| config.folder.clone());
    let settings = config.settings.clone();
    let mut engine = Engine::open(store, config, None, &shutdown)?;
    engine.commit(setup)?;
    if let Some(folder) = &worktree {
        ui::print_aside(format!("Working in {}", folder.display()));
    }
    engine.warnings().into_iter().for_each(ui::warn);
    let (mut follower, opening) = engine.follower()?;

    let (Stopped { mut state, on_stop }, committed) = thread::scope(|scope| {
        let finished = done.on_drop();
        // If nobody reads the output any more, the Goal still goes on.
        thread::Builder::new().spawn_scoped(scope, || {
            let _shown = shown.on_drop();
            if detach.is_done() && has_begun(&mut follower, &done)? {
                wait_for_baseline(&mut follower, &settings, &done)?;
                live.take_notices().into_iter().for_each(ui::warn);
                let commands = ["log --follow", "pause"].map(|words| context.command(words));
                detach.announce(format, &status_of(&follower), commands);
            }
            live.follow((follower, opening), &place.workspace, format, &done)
        })?;
        let mut stopped = (engine.drive(&sink, &shutdown))
            .inspect_err(|error| tell_failure(context, sink.command.as_ref(), error))?;
        drop(finished);
        // A reader that has stalled holds up neither the commit, `--on-stop` nor a signal.
        let has_stalled = !shown.wait_timeout(DISPLAY_PATIENCE);
        let committed = worktree.map(|_| worktree::finish(context, place, &mut place.create()?));
        if let Some(Err(error)) = &committed {
            let command = stopped.on_stop.as_mut().and_then(|it| it.notify.take());
            tell_failure(context, command.as_ref(), error);
        }
        if has_stalled {
            run_on_stop(context, stopped.on_stop.take(), &stopped.state);
            if shutdown.cause().is_some() {
                std::process::exit(Exit::of(stopped.state.goal()).under(&shutdown) as i32);
            }
        }
        Result::<_>::Ok((stopped, committed))
    })?;
    if committed.is_some() {
        state = with_delivery(place, state);
    }
    conclude(context, &state, format, on_stop);
    committed.transpose().map(|_| Exit::of(state.goal()).under(&shutdown))
}

/// The state as the commit has left it, unless another Goal has taken the place meanwhile.
fn with_delivery(place: &Place, stopped: State) -> State {
    let now = place.create().or_log("read the journal again").map(|store| store.state().clone());
    let id = |state: &State| state.goal().map(Goal::id);
    now.filter(|now| id(now) == id(&stopped)).unwrap_or(stopped)
}

fn tell_failure(context: &Context, command: Option<&UserCommand>, error: &Error) {
    let tell = |command| notify::tell_failure(command, error, context.command("run"));
    command.and_then(tell).into_iter().for_each(ui::warn);
}

/// Waits until `goal status` shows the runner, or the stop that it came to.
fn has_begun(store: &mut Store, done: &Cancel) -> Result<bool> {
    loop {
        let is_last = done.wait_timeout(ATTACHMENT_POLL);
        store.refresh()?;
        let state = store.state();
        let has_begun =
            state.host().is_some() || state.goal().is_some_and(|it| it.stop().is_some());
        if has_begun || is_last {
            return Ok(has_begun);
        }
    }
}

/// Returns once every check has had its first run, the Goal has stopped, or patience has run out.
fn wait_for_baseline(store: &mut Store, settings: &Settings, done: &Cancel) -> Result {
    let began = Instant::now();
    let is_due = |goal: &Goal| goal.stop().is_none() && start_up::awaits_baseline(goal, settings);
    while store.state().goal().is_some_and(is_due) && began.elapsed() < BASELINE_PATIENCE {
        let is_last = done.wait_timeout(ATTACHMENT_POLL);
        store.refresh()?;
        if is_last {
            break;
        }
    }
    Ok(())
}

/// For `goal run` on a Goal that has stopped: says so again, and exits as that stop did.
pub fn report_earlier_stop(context: &Context, current: Current, format: Format) -> Result<Exit> {
    let Current { place, mut store, goal } = current;
    let is_attached = store.is_attached();
    // The runner may have died between the stop and its commit, or its `--on-stop` command.
    worktree::finish(context, &place, &mut store)?;
    let journal = Journal::new(store);
    let mut on_stop = None;
    if goal.stop_commands_owed() && !is_attached {
        on_stop = OnStop::claim(&journal, &context.config_of(&place, &goal)?)?;
    }
    conclude(context, &journal.state(), format, on_stop);
    Ok(Exit::of(Some(&goal)))
}

fn conclude(context: &Context, last: &State, format: Format, on_stop: Option<OnStop>) {
    let status = StatusView::new(last, now(), false);
    if !format.json && status.goal.is_some() {
        // The exit code tells of the Goal, whether or not anyone is left to read this.
        ui::print(format!("\n{}", summary::status(context, &status))).or_log("print the status");
    }
    run_on_stop(context, on_stop, last);
}

fn run_on_stop(context: &Context, on_stop: Option<OnStop>, last: &State) {
    let status = StatusView::new(last, now(), false);
    on_stop.into_iter().flat_map(|it| notify::tell_stop(context, &status, it)).for_each(ui::warn);
}
