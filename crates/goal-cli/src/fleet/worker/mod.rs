//! `goal worker`: takes tasks from a queue, and hosts the workflows of their plans.

mod attempt;
mod checkpoint;
mod crew;
mod heap;
mod project;
mod replica;
mod reporter;
mod saving;
mod station;

use std::sync::Arc;
use std::time::{Duration, Instant};

use goal_settings::Settings;
use temporalio_common::worker::WorkerDeploymentOptions;
use temporalio_sdk::runtime::worker_tuner::{FixedSizeSlotSupplier, TunerHolder};
use temporalio_sdk::{Runtime, Worker, WorkerOptions};

use self::crew::Crew;
use self::project::Project;
use super::activities::Activities;
use super::names::{Identity, attempt_queue, plan_queue, version};
use super::protocol::CUT_OFF;
use super::remote::Remote;
use super::server::Server;
use super::workflows::{AttemptWorkflow, PlanWorkflow};
use crate::engine::Shutdown;
use crate::error::{Error, Result};
use crate::home::Name;
use crate::ops::context::Context;
use crate::ops::plan::Watcher;
use crate::process::open_files;

const POLL: Duration = Duration::from_millis(100);
/// How many workflow tasks, and how many loads and saves, a worker does at once.
const BRIEF_SLOTS: usize = 16;
/// How long the server waits for the worker that has a workflow in its cache.
const STICKY_PATIENCE: Duration = Duration::from_secs(2);
const HEARTBEAT_INTERVAL: Duration = Duration::from_secs(3);

/// What a worker is told at its start, and no plan can change.
pub struct Terms {
    /// By default, its machine and its process.
    pub name: Option<Name>,
    pub queue: Name,
    pub repositories: Vec<String>,
    pub jobs: usize,
    pub settings: Settings,
}

/// Works until `shutdown`, and then hands its tasks back.
pub fn serve(
    context: &Context,
    terms: Terms,
    watcher: Arc<dyn Watcher + Send>,
    shutdown: &Shutdown,
) -> Result {
    heap::share_among_threads();
    open_files::make_room_for(terms.jobs);
    let name = terms.name.as_ref().map_or_else(
        || format!("{}:{}", gethostname::gethostname().to_string_lossy(), std::process::id()),
        Name::to_string,
    );
    let server = Arc::new(Server::connect(name.clone())?);
    // It proves the namespace and the credentials.
    server.workers(&terms.queue)?;
    let (folder, _lease) = project::claim_folder(&context.home)?;
    let open = |url: &String| Project::open(context, &Remote::at(url)?, &folder);
    let projects = terms.repositories.iter().map(open).collect::<Result<Vec<_>>>()?;
    for project in &projects {
        let place = context.home.place(&project.code.folder, &Name::default());
        context.config(&place, None, terms.settings.clone()).require_agent()?;
    }
    let repositories = projects.iter().map(|it| it.code.address.digest()).collect();
    let identity = Identity { name: name.clone(), version: version(), repositories };
    let Terms { queue, jobs, settings, .. } = terms;
    let crew = Crew::new(
        context,
        (name, settings, jobs),
        projects,
        (Arc::clone(&server), Arc::clone(&watcher)),
        shutdown,
    );
    let crew = Arc::new(crew);
    server.runtime.block_on(async {
        tokio::select! {
            outcome = poll(&server, &crew, (&queue, jobs), shutdown) => outcome,
            () = server.be_present(&queue, &identity) => Ok(()),
        }
    })
}

async fn poll(
    server: &Server,
    crew: &Arc<Crew>,
    (queue, jobs): (&Name, usize),
    shutdown: &Shutdown,
) -> Result {
    let runtime = Runtime::from_current_tokio(Default::default()).map_err(Error::failure)?;
    let options = |queue: String, activities: usize| {
        let tuner = TunerHolder::builder()
            .workflow_task_slot_supplier(FixedSizeSlotSupplier::new(BRIEF_SLOTS))
            .activity_task_slot_supplier(FixedSizeSlotSupplier::new(activities))
            .local_activity_task_slot_supplier(FixedSizeSlotSupplier::new(1))
            .nexus_task_slot_supplier(FixedSizeSlotSupplier::new(1));
        WorkerOptions::new(queue)
            .register_activities(Activities(crew.clone()))
            .deployment_options(WorkerDeploymentOptions::from_build_id(version()))
            .tuner(tuner.build())
            .sticky_queue_schedule_to_start_timeout(STICKY_PATIENCE)
            .max_heartbeat_throttle_interval(HEARTBEAT_INTERVAL)
            .build()
    };
    let mut of_plans = options(plan_queue(queue), BRIEF_SLOTS);
    of_plans.register_workflow::<PlanWorkflow>().map_err(Error::failure)?;
    of_plans.register_workflow::<AttemptWorkflow>().map_err(Error::failure)?;
    let worker =
        |options| Worker::new(&runtime, server.client.clone(), options).map_err(Error::failure);
    let mut plans = worker(of_plans)?;
    let mut attempts = worker(options(attempt_queue(&plan_queue(queue)), jobs))?;
    let end_plans = plans.shutdown_handle();
    let end_attempts = attempts.shutdown_handle();
    crew.tell(format!("waits for tasks on the queue {queue}"));

    // The workflows are served to the last, since a task that is handed back still reports to its plan.
    let attempting = async {
        let outcome = attempts.run().await;
        shutdown.request();
        end_plans();
        outcome
    };
    let planning = async {
        let outcome = plans.run().await;
        shutdown.request();
        outcome
    };
    let watching = async {
        while shutdown.cause().is_none() {
            tokio::time::sleep(POLL).await;
            crew.forget_idle_plans();
        }
        end_attempts();
        let mut idle_since = Instant::now();
        // With no server to take leave of, the workers would never end.
        while idle_since.elapsed() < CUT_OFF {
            tokio::time::sleep(POLL).await;
            if crew.is_busy() {
                idle_since = Instant::now();
            } else {
                shutdown.mark_safe();
            }
        }
    };
    tokio::select! {
        (attempted, planned) = async { tokio::join!(attempting, planning) } => {
            attempted.and(planned).map_err(|error| Error::failure(format!("Temporal has ended this worker: {error}")))
        }
        () = watching => Ok(()),
    }
}
