//! Resuming from the page: a `goal run` that belongs to neither the server nor its terminal.

use std::process::{self, Child, Stdio};
use std::thread;
use std::time::{Duration, Instant};

use axum::http::StatusCode;
use goal_core::{Command, GoalRef, Refusal, Status};
use goal_journal::Store;
use goal_settings::Layer;

use super::reply::{Failure, Reply};
use crate::engine::take_lease;
use crate::error::{Error, Result};
use crate::home::Place;
use crate::ops::configure;
use crate::ops::context::{Context, status_of};
use crate::ops::plan::{is_running, plan_of};
use crate::process::clock::now;
use crate::process::detach;

/// A runner that has neither attached nor exited by then is left to it.
const PATIENCE: Duration = Duration::from_secs(10);
const POLL: Duration = Duration::from_millis(10);

pub fn resume(context: &Context, place: &Place, store: &mut Store, expected: GoalRef) -> Reply<()> {
    let cannot_start = Failure::with_status(StatusCode::UNPROCESSABLE_ENTITY);
    let command = resumption(store, expected)?;
    rehearse(context, place, store).map_err(&cannot_start)?;
    // A runner that is still leaving would turn the new one away.
    take_lease(store, || false)?;
    store.dispatch_all(command)?;
    store.release_lease();
    let plan = store.state().goal().and_then(|goal| plan_of(&context.home, place, goal));
    if plan.is_some_and(|plan| is_running(&plan)) {
        return Ok(());
    }
    start(context, place, store).map_err(cannot_start)
}

/// What a resume commits: nothing, if the Goal is active and only lacks a runner.
pub fn resumption(store: &Store, expected: GoalRef) -> Result<Option<Command>> {
    let command = Command::resume(expected);
    let lacks_runner = status_of(store).host.is_none();
    match goal_core::decide(store.state(), command.clone(), now()) {
        Ok(_) => Ok(Some(command)),
        Err(Refusal::Invalid { status: Status::Active, .. }) if lacks_runner => Ok(None),
        Err(refusal) => Err(refusal.into()),
    }
}

/// Fails as the runner would, while the Goal is untouched and the cause can still be told.
pub fn rehearse(context: &Context, place: &Place, store: &Store) -> Result {
    if !context.here().is_ok_and(|here| here.journal == place.journal) {
        let workspace = place.workspace.display();
        return Err(Error::failure(format!("the workspace {workspace} is no longer there"))
            .hint("put it back, or clear this Goal"));
    }
    configure::with_agent(context, place, store.state().goal(), &Layer::new()).map(drop)
}

fn start(context: &Context, place: &Place, store: &mut Store) -> Result {
    let program = context.program.clone().map_or_else(std::env::current_exe, Ok)?;
    let mut command = process::Command::new(&program);
    command.arg("-C").arg(&place.workspace).args(["--name", &place.name.to_string(), "run"]);
    // All that it has to tell is in the journal.
    command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
    detach(&mut command);
    let mut runner = command.spawn().map_err(Error::io("start", &program))?;
    let outcome = await_attachment(&mut runner, store);
    thread::Builder::new().spawn(move || runner.wait())?;
    outcome.map_err(|error| error.hint(format!("`{}` shows why", context.command("run"))))
}

/// Waits until the answer to the request can show the Goal running, or stopped again.
fn await_attachment(runner: &mut Child, store: &mut Store) -> Result {
    let began = Instant::now();
    while began.elapsed() < PATIENCE {
        let exit = runner.try_wait()?;
        store.refresh()?;
        let is_over = store.state().goal().is_none_or(|goal| goal.stop().is_some());
        if is_over || (store.state().needs_lease() && store.is_attached()) {
            break;
        }
        if let Some(exit) = exit {
            return Err(Error::failure(format!("the runner ended as it began ({exit})")));
        }
        thread::sleep(POLL);
    }
    Ok(())
}
