//! Drives a Goal: does what the state asks for, reports back, and goes on until it stops.

mod authorship;
mod crew;
mod journal;
mod monitor;
mod on_stop;
mod turn;

use std::thread;
use std::time::{Duration, Instant};

use goal_core::admission::Session;
use goal_core::view::StatusView;
use goal_core::{Command, Failure, Host, Permit, State, Task};
use goal_journal::{Position, Store};
use goal_settings::Layer;

pub use self::crew::Crew;
pub use self::journal::Journal;
pub use self::monitor::{Monitor, Signals};
pub use self::on_stop::OnStop;
pub use self::turn::guidance;
use crate::context::{Context, Current};
use crate::display::live::Live;
use crate::display::{self, summary};
use crate::error::Result;
use crate::exit::Exit;
use crate::options::Format;
use crate::process::Cancel;
use crate::verify::{Bench, Job};

/// How long the display may take over its last lines before it counts as stalled.
const DISPLAY_PATIENCE: Duration = Duration::from_secs(2);

pub struct Runner<'a> {
    context: &'a Context,
    journal: Journal,
    crew: Crew,
    signals: Signals,
    /// The display begins after this.
    opening: Position,
}

/// What the work of one run shares.
pub struct Shift<'a> {
    pub context: &'a Context,
    pub journal: &'a Journal,
    pub monitor: &'a Monitor<'a>,
    pub live: &'a Live,
}

/// Fires when dropped, so that the other threads end however the work does.
pub struct Finish(pub Cancel);

impl Drop for Finish {
    fn drop(&mut self) {
        self.0.cancel();
    }
}

impl<'a> Runner<'a> {
    /// Takes the lease.
    pub fn new(context: &'a Context, mut store: Store, crew: Crew) -> Result<Self> {
        // First, so that a signal pauses the Goal from the moment that anyone can see a runner.
        let signals = Signals::listen()?;
        let opening = store.position();
        take_lease(&mut store, || signals.received().is_some())?;
        Ok(Self { context, journal: Journal::new(store), crew, signals, opening })
    }

    /// Commits `setup`, then drives the Goal until it stops.
    pub fn drive(self, setup: Vec<Command>, format: Format) -> Result<Exit> {
        let Self { context, journal, mut crew, signals, opening } = self;
        journal.store().dispatch_all(setup)?;
        crew.warn_of_blind_ceilings(&journal.state());
        let follower = Store::open(&crew.bench.place.journal)?;
        OnStop::arm(&journal, &crew.bench.settings)?;
        journal.store().attach(Host::Heartbeating)?;

        let (monitor, live) = (Monitor::new(&journal, &signals), Live::default());
        let shift = Shift { context, journal: &journal, monitor: &monitor, live: &live };
        let (done, shown) = (Cancel::new(), Cancel::new());
        let (last, on_stop) = thread::scope(|scope| {
            let _finish = Finish(done.clone());
            thread::Builder::new().spawn_scoped(scope, || monitor.run(&done))?;
            // If nobody reads the output any more, the Goal still goes on.
            let follow = || {
                let _finish = Finish(shown.clone());
                live.follow(follower, opening, format, &done)
            };
            thread::Builder::new().spawn_scoped(scope, follow)?;
            let outcome = shift.work(&mut crew);
            crew.dismiss();
            outcome?;
            let last = journal.state();
            let mut on_stop = OnStop::claim(&journal, &crew.bench.place, &crew.bench.settings)?;
            journal.store().detach()?;
            signals.make_fatal();
            done.cancel();
            // A reader that has stalled holds up neither `--on-stop` nor a signal.
            if !shown.wait_timeout(DISPLAY_PATIENCE) {
                if let Some(on_stop) = on_stop.take() {
                    on_stop.run(context, &StatusView::new(&last, display::now(), false));
                }
                if signals.received().is_some() {
                    std::process::exit(exit_of(&last, &signals) as i32);
                }
            }
            Result::<_>::Ok((last, on_stop))
        })?;

        conclude(context, &last, format, on_stop);
        Ok(exit_of(&last, &signals))
    }
}

fn exit_of(last: &State, signals: &Signals) -> Exit {
    let exit = Exit::of(last.goal());
    signals.received().filter(|_| exit == Exit::Paused).unwrap_or(exit)
}

impl Shift<'_> {
    fn work(&self, crew: &mut Crew) -> Result {
        let mut session = Session::default().with_turn_cap(crew.bench.settings.max_session_turns());
        loop {
            self.monitor.heed_signals()?;
            self.journal.check()?;
            let state = self.journal.state();
            let (Some(goal), Some(task)) = (state.goal(), state.task()) else { return Ok(()) };
            self.live.doing("");
            if let Err(error) = crew.keep_up(self.context, self.journal, goal) {
                let Task::Turn(turn) = &task else { return Err(error) };
                let failure = Failure::Agent(error.to_string());
                self.journal.report([Command::fail_turn(turn.permit(), failure)])?;
                continue;
            }
            match task {
                Task::Turn(turn) => self.run_turn(crew, &mut session, goal, &turn)?,
                task => self.between_turns(&mut crew.bench, task)?,
            }
        }
    }

    /// Does a task that needs no turn of the agent's.
    pub fn between_turns(&self, bench: &mut Bench, task: Task) -> Result {
        match task {
            Task::Verify(task) => bench.verify(&self.job(task.permit()), &task),
            Task::Checkpoint(task) => bench.checkpoint(&self.job(task.permit()), &task),
            // The monitor's tick ends a wait.
            _ => {
                thread::sleep(monitor::POLL);
                Ok(())
            }
        }
    }

    pub fn job(&self, permit: Permit) -> Job<'_> {
        Job { journal: self.journal, live: self.live, permit, cancel: self.monitor.watch(permit) }
    }
}

/// The runner of a Goal that has just stopped may still be ending its agent, and is waited for.
pub fn take_lease(store: &mut Store, give_up: impl Fn() -> bool) -> Result {
    const PATIENCE: Duration = Duration::from_secs(10);

    let began = Instant::now();
    while let Err(error) = store.take_lease() {
        let is_leaving = matches!(error, goal_journal::Error::LeaseHeld)
            && store.state().goal().is_none_or(|goal| goal.stop().is_some());
        if !is_leaving || began.elapsed() > PATIENCE || give_up() {
            return Err(error.into());
        }
        thread::sleep(monitor::POLL);
    }
    Ok(())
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
        on_stop = OnStop::claim(&journal, &place, &settings)?;
    }
    conclude(context, &journal.state(), format, on_stop);
    Ok(Exit::of(Some(&goal)))
}

fn conclude(context: &Context, last: &State, format: Format, on_stop: Option<OnStop>) {
    let status = StatusView::new(last, display::now(), false);
    if !format.json && status.goal.is_some() {
        // The exit code tells of the Goal, whether or not anyone is left to read this.
        let _ = display::print(format!("\n{}", summary::status(context, &status)));
    }
    if let Some(on_stop) = on_stop {
        on_stop.run(context, &status);
    }
}
