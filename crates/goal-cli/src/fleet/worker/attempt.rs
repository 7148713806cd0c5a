//! Runs one attempt at a task, and ends it when its plan pauses, its worker shuts down, or the server
//! falls silent.

use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use goal_core::plan::{Command, Plan, Stop, StopCause};

use super::reporter::Reporter;
use super::station::FleetStation;
use crate::engine::{Cause, Company, Shutdown};
use crate::error::{OrLog, Result};
use crate::fleet::protocol::Ending;
use crate::ops::context::Context;
use crate::ops::plan::{TaskRun, Watcher};
use crate::plan::{Book, Scribe, Station};
use crate::process::Cancel;

const WATCH: Duration = Duration::from_millis(50);
/// How long spend may go unreported within a turn.
const SPEND_DELAY: Duration = Duration::from_secs(2);

pub struct AttemptRun<'a> {
    pub context: &'a Context,
    pub worker: &'a str,
    pub reporter: Arc<Reporter>,
    pub station: Arc<FleetStation>,
    pub slot: usize,
    pub company: Option<&'a Arc<Company>>,
    pub watcher: &'a dyn Watcher,
    /// That of the whole worker.
    pub shutdown: &'a Shutdown,
    pub dismissed: &'a Cancel,
}

impl AttemptRun<'_> {
    pub fn run(&self) -> Ending {
        let own_shutdown = Shutdown::new();
        let done = Cancel::new();
        thread::scope(|threads| {
            let _finished = done.on_drop();
            let watch = || self.watch(&own_shutdown, &done);
            thread::Builder::new().spawn_scoped(threads, watch)?;
            thread::Builder::new().spawn_scoped(threads, || self.relay(&done))?;
            self.work(&own_shutdown)
        })
        .or_log("work on a task");
        self.reporter.report(Vec::new()).or_log("report the last spend");
        if let Err(error) = self.station.clear_away() {
            self.watcher.notice(format!("a worktree stays: {error}"));
        }
        if self.reporter.is_done() { Ending::Done } else { Ending::HandedBack }
    }

    fn work(&self, shutdown: &Shutdown) -> Result {
        let Self { context, reporter, slot, company, watcher, .. } = self;
        let name = &reporter.attempt.task;
        reporter
            .report(vec![Command::Take { task: name.clone(), worker: self.worker.to_owned() }])?;
        let ready = match &reporter.replica.request {
            Ok(request) => {
                self.station.take_over().map(|()| request).map_err(|error| error.to_string())
            }
            Err(error) => Err(format!("The worker {} cannot run this plan: {error}", self.worker)),
        };
        let request = match ready {
            Ok(request) => request,
            Err(reason) => {
                let stop = Stop { cause: StopCause::Failed, reason };
                return reporter.send(vec![Command::Stop { task: name.clone(), stop }]);
            }
        };
        let place = reporter.replica.place.clone();
        let book =
            &Arc::new(Book::new(place, Arc::clone(&reporter.replica.pages), reporter.clone()));
        let station: Arc<dyn Station> = self.station.clone();
        let cancel = &self.station.cancel;
        let task = TaskRun {
            context,
            book,
            request,
            name,
            slot: *slot,
            company: *company,
            station: Some(&station),
            watcher: *watcher,
            shutdown,
            cancel,
        };
        task.run(())
    }

    /// It makes no call over the network, so nothing delays the end of an agent that is cut off.
    fn watch(&self, own_shutdown: &Shutdown, done: &Cancel) {
        let Self { reporter, .. } = self;
        while !done.wait_timeout(WATCH) {
            reporter.replica.need();
            if self.dismissed.is_cancelled() || !reporter.holds() && !reporter.is_done() {
                reporter.abandoned.cancel();
            }
            let cause = if reporter.abandoned.is_cancelled() || self.shutdown.cause().is_some() {
                Cause::Host
            } else if reporter.replica.pages.read(Plan::is_paused)
                && !reporter.replica.pages.read(Plan::is_open)
            {
                Cause::User
            } else {
                continue;
            };
            own_shutdown.interrupt(cause);
            self.station.cancel.cancel();
        }
    }

    /// Carries spend to the plan and messages to the Goal, while a turn runs.
    fn relay(&self, done: &Cancel) {
        let mut reported = Instant::now();
        while !done.wait_timeout(WATCH * 4) {
            self.station.pass_on_messages().or_log("pass on messages");
            if reported.elapsed() >= SPEND_DELAY {
                reported = Instant::now();
                self.reporter.report(Vec::new()).or_log("report spend");
            }
        }
    }
}
