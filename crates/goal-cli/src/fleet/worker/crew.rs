//! A worker's repositories, jobs and copies of plans, as its activities share them.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use goal_core::plan::Stage;
use goal_settings::Settings;
use parking_lot::{Condvar, Mutex};

use super::attempt::AttemptRun;
use super::project::Project;
use super::replica::Replica;
use super::reporter::Reporter;
use super::saving;
use super::station::{FleetStation, clear_away};
use crate::engine::{Company, Shutdown};
use crate::error::{Error, OrLog, Result};
use crate::fleet::activities::Services;
use crate::fleet::names::{Address, PlanId};
use crate::fleet::protocol::{Attempt, Ending, Load, Loaded, Run, Save, Saved, Tried};
use crate::fleet::server::Server;
use crate::home::Name;
use crate::ops::context::Context;
use crate::ops::plan::Watcher;
use crate::process::Cancel;
use crate::workspace::remove;

/// How long the copy of a plan is kept for its next task.
const IDLE_PLAN: Duration = Duration::from_mins(1);
/// Git is asked to pack its objects at one attempt in so many.
const ATTEMPTS_BETWEEN_PACKS: u64 = 20;

pub struct Crew {
    context: Context,
    name: String,
    settings: Settings,
    projects: BTreeMap<Address, Arc<Project>>,
    server: Arc<Server>,
    watcher: Arc<dyn Watcher + Send>,
    shutdown: Shutdown,
    company: Option<Arc<Company>>,
    replicas: Mutex<Vec<Arc<Replica>>>,
    /// The task in each slot that is taken, by its workflow and its name.
    slots: Mutex<BTreeMap<usize, (String, String)>>,
    slot_freed: Condvar,
}

struct Slot<'a> {
    crew: &'a Crew,
    number: usize,
}

impl Drop for Slot<'_> {
    fn drop(&mut self) {
        self.crew.slots.lock().remove(&self.number);
        self.crew.slot_freed.notify_all();
    }
}

impl Crew {
    /// Clears away what a killed worker has left in `projects`.
    pub fn new(
        context: &Context,
        (name, settings, jobs): (String, Settings, usize),
        projects: Vec<Project>,
        (server, watcher): (Arc<Server>, Arc<dyn Watcher + Send>),
        shutdown: &Shutdown,
    ) -> Self {
        let places =
            context.home.places().or_log("list the tasks of earlier runs").unwrap_or_default();
        for place in places
            .iter()
            .filter(|it| projects.iter().any(|own| it.workspace.starts_with(&own.code.folder)))
        {
            let worktree = context
                .home
                .worktree(place, &format!("goal/{}", place.name.plan().unwrap_or_default()));
            clear_away(context, place, &worktree).or_log("clear away an earlier worktree");
        }
        Self {
            context: context.clone(),
            name,
            settings,
            projects: projects
                .into_iter()
                .map(|it| (it.code.address.clone(), Arc::new(it)))
                .collect(),
            server,
            watcher,
            shutdown: shutdown.clone(),
            company: (jobs > 1).then(Arc::default),
            replicas: Mutex::default(),
            slots: Mutex::default(),
            slot_freed: Condvar::new(),
        }
    }

    pub fn tell(&self, news: String) {
        self.watcher.notice(format!("{} {news}", self.name));
    }

    pub fn is_busy(&self) -> bool {
        !self.slots.lock().is_empty()
    }

    pub fn forget_idle_plans(&self) {
        // An attempt may hold the lock while it fetches.
        let Some(mut replicas) = self.replicas.try_lock() else { return };
        let is_idle =
            |it: &mut Arc<Replica>| Arc::strong_count(it) == 1 && it.unneeded_for() > IDLE_PLAN;
        let idle: Vec<_> = replicas.extract_if(.., is_idle).collect();
        for replica in idle.iter().filter(|it| replicas.iter().all(|other| other.place != it.place))
        {
            remove(&self.context.home.spares(&replica.place))
                .or_log("delete the files that were kept for later tasks");
        }
    }

    fn project(&self, plan: &PlanId) -> Result<&Arc<Project>> {
        plan.checked_name()?;
        self.projects.get(&plan.repository).ok_or_else(|| {
            Error::refused(format!("it does not serve {}", plan.repository))
                .hint("start a worker with that --repository")
        })
    }

    /// `error` as a message for the server, and so for whoever follows the plan.
    fn trouble(&self, error: &Error) -> String {
        let place = self.context.home.place(&self.context.home.clones(), &Name::default());
        self.context
            .secrets(&place)
            .masked(&format!("the worker {}: {error}", self.name))
            .into_owned()
    }

    fn replica(&self, project: &Arc<Project>, run: &Run) -> Result<Arc<Replica>> {
        let mut replicas = self.replicas.lock();
        if let Some(known) = replicas.iter().find(|replica| replica.run == *run) {
            return Ok(Arc::clone(known));
        }
        let replica = Replica::open(&self.context, (project, &self.server), run, &self.settings)?;
        replicas.push(Arc::clone(&replica));
        Ok(replica)
    }

    /// Waits until any earlier attempt at the same task has left its worktree.
    fn take_slot(&self, attempt: &Attempt) -> Slot<'_> {
        let task = (attempt.run.plan.workflow(), attempt.task.to_string());
        let mut slots = self.slots.lock();
        while slots.values().any(|other| *other == task) {
            self.slot_freed.wait(&mut slots);
        }
        let taken: BTreeSet<usize> = slots.keys().copied().collect();
        let number = (1..).find(|number| !taken.contains(number)).unwrap_or_default();
        slots.insert(number, task);
        Slot { crew: self, number }
    }

    fn run(&self, attempt: &Attempt, dismissed: &Cancel) -> Result<Ending> {
        let project = self.project(&attempt.run.plan)?;
        attempt.task.as_str().parse::<Name>().map_err(Error::failure)?;
        let slot = self.take_slot(attempt);
        // The attempt may have waited for a worker since a run that is long over.
        let replica = match self.replica(project, &attempt.run) {
            Err(_) if self.server.running(&attempt.run.plan)?.is_none() => return Ok(Ending::Done),
            replica => replica?,
        };
        replica.catch_up()?;
        let reporter =
            Arc::new(Reporter::new(attempt, replica, Arc::clone(&self.server), &self.shutdown));
        if !reporter.holds() || self.shutdown.cause().is_some() {
            return Ok(Ending::HandedBack);
        }
        if attempt.number.is_multiple_of(ATTEMPTS_BETWEEN_PACKS) {
            project.tidy();
        }
        let task = format!("{}/{}", attempt.run.plan.name, attempt.task);
        self.tell(format!("takes {task}"));
        let run = AttemptRun {
            context: &self.context,
            worker: &self.name,
            station: Arc::new(FleetStation::new(
                &self.context,
                Arc::clone(project),
                Arc::clone(&reporter),
            )),
            reporter: Arc::clone(&reporter),
            slot: slot.number,
            company: self.company.as_ref(),
            watcher: &*self.watcher,
            shutdown: &self.shutdown,
            dismissed,
        };
        let ending = run.run();
        let stop =
            reporter.task().filter(|task| task.stage == Stage::Stopped).and_then(|task| task.stop);
        self.tell(match stop {
            _ if reporter.abandoned.is_cancelled() && ending != Ending::Done => {
                format!("has lost touch with the plan, and gives up {task}")
            }
            _ if ending != Ending::Done => format!("hands back {task}"),
            Some(stop) => {
                format!("has stopped {task}: {}", stop.reason)
            }
            None => format!("has finished {task}"),
        });
        Ok(ending)
    }
}

impl Services for Crew {
    fn load(&self, load: &Load) -> Tried<Loaded> {
        self.project(&load.run.plan)
            .and_then(|it| saving::load(&it.records, load))
            .map_err(|error| self.trouble(&error))
    }

    fn save(&self, save: &Save) -> Tried<Saved> {
        self.project(&save.plan)
            .and_then(|it| saving::save(&it.records, save))
            .map_err(|error| self.trouble(&error))
    }

    fn attempt(&self, attempt: &Attempt, dismissed: &Cancel) -> Ending {
        self.run(attempt, dismissed).unwrap_or_else(|error| {
            self.tell(format!("declines {}/{}: {error}", attempt.run.plan.name, attempt.task));
            Ending::Declined(self.trouble(&error))
        })
    }
}
