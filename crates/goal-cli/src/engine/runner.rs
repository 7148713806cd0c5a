//! A host that runs the agent itself, from taking the lease to letting it go.

use std::process::Stdio;
use std::sync::Arc;

use goal_core::view::StatusView;
use goal_core::{Command, Goal, GoalRef, Host, State, Status, Stop};
use goal_journal::{Position, Store};

use super::agents::{self, Available, Recipe};
use super::config::{Config, no_agent};
use super::events::{self, Event, Sink};
use super::host_agent::{Agent, HostDriver};
use super::journal::Journal;
use super::lease::take_lease;
use super::lifecycle::Lifecycle;
use super::monitor::Monitor;
use super::on_stop::OnStop;
use super::overseer::Overseer;
use super::run::{Run, open_worker, with_fallbacks};
use super::shutdown::Shutdown;
use super::worker::Worker;
use super::{ceilings, setup};
use crate::agent::driver::Driver;
use crate::error::{Error, Result};
use crate::process::clock::now;

/// Drives the Goal of one store. Any number can run in one process.
pub struct Engine {
    journal: Journal,
    lifecycle: Lifecycle,
    worker: Worker,
    /// The worker's agent first, then its fallbacks.
    agents: Vec<Available>,
    /// The host is told of the records after this.
    opening: Position,
    /// What it last worked on.
    goal: Option<GoalRef>,
    /// The Goal's options, as last taken up.
    options: Option<String>,
    warnings: Vec<String>,
}

/// How a run left things.
pub struct Stopped {
    pub state: State,
    /// For the host to run.
    pub on_stop: Option<OnStop>,
}

impl Engine {
    /// An engine for the agent that the settings name. It holds the store's lease from now on, so
    /// it is refused while another drives the Goal.
    pub fn new(store: Store, config: Config) -> Result<Self, Error> {
        Self::open(store, config, None, &Shutdown::new())
    }

    /// As [`new`](Self::new), but `agent` does the turns. An agent that the settings name can
    /// still be the judge.
    pub fn with_agent(
        store: Store,
        config: Config,
        agent: impl Agent + 'static,
    ) -> Result<Self, Error> {
        Self::open(store, config, Some(Box::new(HostDriver::new(agent))), &Shutdown::new())
    }

    /// Starts a Goal with the settings' budgets, checks and agent, unless an unfinished one is
    /// there. A Goal remembers its settings; every other control is a command to the store.
    pub fn create_goal(&mut self, objective: &str) -> Result<(), Error> {
        let state = self.journal.state();
        let done = state.goal().filter(|goal| goal.status() == Status::Complete);
        let start = |new| match done {
            Some(done) => Command::replace(done.reference(), new),
            None => Command::create(new),
        };
        let warn = |warning| self.warnings.push(warning);
        let commands = setup::new_goal(&self.lifecycle.config, objective, start, warn)?;
        self.commit(commands)
    }

    /// Drives the Goal until it stops, and returns why; `None` if there is no Goal, or none any
    /// more. `on_event` is called on a thread of its own, and may be slow.
    pub fn run(
        self,
        shutdown: &Shutdown,
        mut on_event: impl FnMut(Event) + Send,
    ) -> Result<Option<Stop>, Error> {
        self.warnings().into_iter().map(Event::Notice).for_each(&mut on_event);
        let (follower, opening) = self.follower()?;
        events::reporting(follower, opening, on_event, |sink| {
            let Stopped { state, on_stop } = self.drive(sink, shutdown)?;
            let status = StatusView::new(&state, now(), false);
            if let Some(warning) = on_stop.and_then(|on_stop| on_stop.run(&status, Stdio::null)) {
                sink.notice(warning);
            }
            Ok(state.goal().and_then(Goal::stop).cloned())
        })
    }

    pub(crate) fn open(
        mut store: Store,
        config: Config,
        own_agent: Option<Box<dyn Driver>>,
        shutdown: &Shutdown,
    ) -> Result<Self> {
        let opening = store.position();
        take_lease(&mut store, || shutdown.cause().is_some())?;
        let folder = config.folder.canonicalize().map_err(Error::io("work in", &config.folder))?;
        let config = Config { folder, ..config };
        let mut lifecycle = Lifecycle::take_over(config, &mut store)?;
        let named = || Recipe::first(&lifecycle.config.settings).ok_or_else(no_agent);
        let worker = match own_agent {
            Some(driver) => Worker::new(None, driver, &lifecycle),
            None => open_worker(&lifecycle, named()?)?,
        };
        let first = Available { recipe: worker.recipe.clone(), abilities: worker.abilities() };
        let agents = with_fallbacks(&lifecycle, first)?;
        let journal = Journal::new(store);
        let warnings = Vec::from_iter(lifecycle.notice.take());
        Ok(Self {
            journal,
            lifecycle,
            worker,
            agents,
            opening,
            goal: None,
            options: None,
            warnings,
        })
    }

    pub(crate) fn commit(&mut self, commands: Vec<Command>) -> Result {
        self.journal.store().dispatch_all(commands)?;
        self.options = Some(self.lifecycle.config.settings.remember());
        Ok(())
    }

    pub(crate) fn oversee(&mut self, overseer: Arc<dyn Overseer>) {
        self.journal.overseer = Some(overseer);
    }

    /// What the user should know before the first turn.
    pub(crate) fn warnings(&self) -> Vec<String> {
        let state = self.journal.state();
        let settings = &self.lifecycle.config.settings;
        let blind = state.goal().into_iter().flat_map(|goal| {
            self.agents.iter().flat_map(|agent| ceilings::warnings(goal, agent, settings))
        });
        self.warnings.iter().cloned().chain(blind).collect()
    }

    /// Another reader of the journal, and where this engine's records begin.
    pub(crate) fn follower(&self) -> Result<(Store, Position)> {
        let path = self.journal.store().path().to_owned();
        Ok((Store::open(path)?, self.opening))
    }

    pub(crate) fn drive(self, sink: &dyn Sink, shutdown: &Shutdown) -> Result<Stopped> {
        let Self { journal, lifecycle, worker, agents, goal, options, .. } = self;
        let declaration = agents::declare(&agents, &lifecycle.config.settings);
        let mut run = Run { lifecycle, worker, agents, goal, options };
        OnStop::arm(&journal, &run.lifecycle.config.settings)?;
        journal.store().dispatch_all([Command::attach(Host::Heartbeating), declaration])?;
        let outcome = Monitor::over(&journal, sink, shutdown, |monitor| {
            run.work(monitor).inspect(|()| run.worker.settle(monitor))
        });
        run.worker.end_agent(&run.lifecycle);
        outcome?;
        run.lifecycle.inspect_sandbox(&journal, sink)?;
        run.lifecycle.save_cache(&journal);
        let state = journal.state();
        // An overseer has more to do before the Goal counts as stopped.
        let on_stop = match journal.overseer() {
            Some(_) => None,
            None => OnStop::claim(&journal, &run.lifecycle.config)?,
        };
        journal.store().detach()?;
        shutdown.mark_safe();
        Ok(Stopped { state, on_stop })
    }
}
