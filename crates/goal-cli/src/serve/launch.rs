//! Resuming from the page: a run that belongs to neither the server nor its terminal.

use std::path::Path;
use std::process::{self, ExitStatus, Stdio};
use std::sync::mpsc;
use std::thread;
use std::time::Duration;

use axum::http::StatusCode;
use goal_core::{Command, GoalRef, Refusal, Status, text};
use goal_journal::Store;
use goal_settings::Layer;
use tempfile::NamedTempFile;

use super::reply::{Failure, Reply};
use crate::engine::take_lease;
use crate::error::{Error, OrLog, Result};
use crate::home::Place;
use crate::ops::context::{Context, Current, status_of};
use crate::ops::control::{Control, Effect, Outcome, Revision};
use crate::ops::plan::{is_running, plan_of};
use crate::ops::{configure, error_file};
use crate::process::clock::now;
use crate::process::detach;

/// A runner that has neither begun nor ended by then is left to it.
const PATIENCE: Duration = Duration::from_secs(10);

/// Makes the Goal active, if it is at this `revision`, and sees that it has a runner.
pub fn resume(context: &Context, current: &mut Current, revision: u64) -> Reply<Outcome> {
    let cannot_start = Failure::with_status(StatusCode::UNPROCESSABLE_ENTITY);
    let resumption = resumption(&current.store, GoalRef::new(current.goal.id(), revision))?;
    rehearse(context, &current.place, &current.store).map_err(&cannot_start)?;
    // A runner that is still leaving would turn the new one away.
    take_lease(&mut current.store, || false)?;
    let outcome = match resumption {
        Some(control) => control.apply(context, current, Revision::Exactly(revision))?,
        None => Outcome::without_warnings(Effect::Resumed),
    };
    current.store.release_lease();
    ensure_runner(context, current).map_err(cannot_start)?;
    Ok(outcome)
}

fn ensure_runner(context: &Context, Current { place, store, goal }: &mut Current) -> Result {
    if plan_of(&context.home, place, goal).is_some_and(|plan| is_running(&plan)) {
        return Ok(());
    }
    let name = place.unambiguous_name();
    let started = start(context, &place.workspace, &["--name", name.as_str(), "run"]);
    store.refresh()?;
    // A Goal that has stopped again says why itself.
    let is_over = store.state().goal().is_none_or(|goal| goal.stop().is_some());
    if is_over { Ok(()) } else { started }
}

/// What a resume commits: nothing, if the Goal is active and only lacks a runner.
pub fn resumption(store: &Store, expected: GoalRef) -> Result<Option<Control>> {
    let lacks_runner = status_of(store).host.is_none();
    match goal_core::decide(store.state(), Command::resume(expected), now()) {
        Ok(_) => Ok(Some(Control::Resume)),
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
    let state = &context.home.state;
    let report = NamedTempFile::new_in(state).map_err(Error::io("create a file in", state))?;
    let mut command = process::Command::new(&program);
    command.arg("--error-file").arg(report.path());
    command.arg("-C").arg(workspace).args(arguments).arg("--detach");
    command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
    // Detaching keeps a Ctrl-C that is meant for the server from ending the run as it begins.
    detach(&mut command);
    let mut launcher = command.spawn().map_err(Error::io("start", &program))?;
    let (ended, end) = mpsc::channel();
    thread::Builder::new()
        .spawn(move || ended.send(launcher.wait()).or_log("tell how a slow start ended"))?;
    match end.recv_timeout(PATIENCE).or_log("see the run begin").transpose()? {
        Some(status) if !status.success() => Err(early_end(status, report.path())),
        _ => Ok(()),
    }
}

fn early_end(status: ExitStatus, report: &Path) -> Error {
    let reported = error_file::read(report).or_log("read why the runner ended");
    let error = reported.unwrap_or_else(|| Error::failure(status));
    Error { cause: format!("the runner ended as it began: {}", text::plain(&error.cause)), ..error }
}
