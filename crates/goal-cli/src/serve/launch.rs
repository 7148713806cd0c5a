//! Resuming from the page: a run that belongs to neither the server nor its terminal.

use std::path::Path;
use std::process::{self, Output, Stdio};
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use axum::http::StatusCode;
use goal_core::{Command, GoalRef, Refusal, Status, text};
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

/// A runner that has neither begun nor ended by then is left to it.
const PATIENCE: Duration = Duration::from_secs(10);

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
    let started = start(context, &place.workspace, &["--name", &place.name.to_string(), "run"]);
    store.refresh()?;
    // A Goal that has stopped again says why itself.
    let is_over = store.state().goal().is_none_or(|goal| goal.stop().is_some());
    if is_over { Ok(()) } else { started.map_err(cannot_start) }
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

/// Runs `goal ARGUMENTS --detach` in `workspace`, and waits until its run has begun.
pub fn start(context: &Context, workspace: &Path, arguments: &[&str]) -> Result {
    let program = context.program.clone().map_or_else(std::env::current_exe, Ok)?;
    let mut command = process::Command::new(&program);
    command.arg("-C").arg(workspace).args(arguments).arg("--detach");
    command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::piped());
    // Or a Ctrl-C that is meant for the server would end the run as it begins.
    detach(&mut command);
    let launcher = command.spawn().map_err(Error::io("start", &program))?;
    let (ended, end) = mpsc::channel();
    thread::Builder::new().spawn(move || _ = ended.send(launcher.wait_with_output()))?;
    match end.recv_timeout(PATIENCE).ok().transpose()? {
        Some(Output { status, stderr, .. }) if !status.success() => {
            let said = text::plain(&String::from_utf8_lossy(&stderr));
            let why = said.split_once("error: ").map_or(status.to_string(), |(_, it)| it.into());
            let why = why.trim().replace("\nhint:", ";");
            Err(Error::failure(format!("the runner ended as it began: {why}")))
        }
        _ => Ok(()),
    }
}
