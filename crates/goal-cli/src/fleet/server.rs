//! The Temporal server, for threads that block. Each call has a few seconds.

use std::fmt::Display;
use std::time::{Duration, SystemTime};

use goal_core::CommitId;
use temporalio_client::envconfig::LoadClientConfigProfileOptions;
use temporalio_client::errors::{WorkflowInteractionError, WorkflowQueryError, WorkflowStartError};
use temporalio_client::tonic::IntoRequest;
use temporalio_client::{
    Client, ClientOptions, Connection, NamespacedClient, QueryRejectCondition, RetryOptions,
    RpcOptions, WorkflowDescribeOptions, WorkflowExecutionStatus, WorkflowHandle,
    WorkflowQueryOptions, WorkflowSignalOptions, WorkflowStartOptions,
};
use temporalio_common::protos::temporal::api::enums::v1::TaskQueueType;
use temporalio_common::protos::temporal::api::taskqueue::v1::TaskQueue;
use temporalio_common::protos::temporal::api::workflowservice::v1::{
    DescribeTaskQueueRequest, PollActivityTaskQueueRequest,
};
use tokio::runtime::Runtime;

use super::names::{Identity, PlanId, plan_queue, presence_queue, version_of};
use super::protocol::{Signal, Start};
use super::workflows::{Answer, PlanWorkflow};
use crate::error::{Error, OrLog, Result};
use crate::home::Name;

/// Longer than the server waits for a worker that has died with a workflow in its cache.
const PATIENCE: Duration = Duration::from_secs(7);
/// A worker renews its poll every minute.
const PRESENCE: Duration = Duration::from_secs(90);
const QUERY_PAUSE_MILLIS: [u64; 6] = [10, 20, 40, 80, 160, 320];
const START_MEMO: &str = "start";

pub struct Server {
    pub client: Client,
    pub runtime: Runtime,
    address: String,
}

/// A plan's workflow that has not ended.
pub struct Running {
    pub start: CommitId,
    pub version: String,
}

impl Server {
    /// By Temporal's usual variables and file of settings. `identity` is what the server calls this process.
    pub fn connect(identity: String) -> Result<Self> {
        let (mut connection, options) = ClientOptions::load_from_config(
            LoadClientConfigProfileOptions::default(),
        )
        .map_err(|cause| Error::usage(format!("Temporal's settings cannot be used: {cause}")))?;
        connection.identity = identity;
        let address = connection.target.authority().to_owned();
        let runtime =
            tokio::runtime::Builder::new_multi_thread().worker_threads(2).enable_all().build()?;
        let connected = runtime.block_on(async {
            tokio::time::timeout(PATIENCE, Connection::connect(connection)).await
        });
        let unreachable = |cause: String| {
            Error::failure(format!("cannot reach a Temporal server at {address}: {cause}"))
                .hint("set TEMPORAL_ADDRESS, or start one with `temporal server start-dev`")
        };
        let connection = connected.map_err(|_| unreachable("it does not answer".to_owned()))?;
        let connection = connection.map_err(|error| unreachable(root_cause(&error)))?;
        let client = Client::new(connection, options).map_err(Error::failure)?;
        Ok(Self { client, runtime, address })
    }

    fn call<T>(&self, call: impl Future<Output = T>) -> Result<T> {
        let answered = self.runtime.block_on(async { tokio::time::timeout(PATIENCE, call).await });
        answered.map_err(|_| self.failure("no answer"))
    }

    fn failure(&self, cause: impl Display) -> Error {
        Error::failure(format!("the Temporal server at {}: {cause}", self.address))
    }

    fn workflow(&self, plan: &PlanId) -> WorkflowHandle<Client, PlanWorkflow> {
        self.client.get_workflow_handle(plan.workflow())
    }

    /// Says whether it has begun the run. If not, the plan is running already.
    pub fn start(&self, queue: &Name, start: Start) -> Result<bool> {
        let run = start.load.run.clone();
        let mut memo = temporalio_common::MemoValues::new();
        memo.insert(START_MEMO, run.start.clone());
        let options =
            WorkflowStartOptions::new(plan_queue(queue), run.plan.workflow()).memo(memo).build();
        match self.call(self.client.start_workflow(PlanWorkflow::run, start, options))? {
            Ok(_) => Ok(true),
            Err(WorkflowStartError::AlreadyStarted { .. }) => Ok(false),
            Err(error) => Err(self.failure(error)),
        }
    }

    pub fn running(&self, plan: &PlanId) -> Result<Option<Running>> {
        let found =
            match self.call(self.workflow(plan).describe(WorkflowDescribeOptions::default()))? {
                Err(WorkflowInteractionError::NotFound(_)) => return Ok(None),
                described => described.map_err(|error| self.failure(error))?,
            };
        if !matches!(
            found.status(),
            WorkflowExecutionStatus::Running | WorkflowExecutionStatus::ContinuedAsNew
        ) {
            return Ok(None);
        }
        let start = found.memo().get(START_MEMO).or_log("read a workflow's memo").flatten();
        let start = start.ok_or_else(|| {
            self.failure(format!("the workflow {} is not `goal`'s", plan.workflow()))
        })?;
        Ok(Some(Running { start, version: version_of(found.task_queue()).to_owned() }))
    }

    /// Says whether the plan was running.
    pub fn tell(&self, plan: &PlanId, signal: Signal) -> Result<bool> {
        match self.call(self.workflow(plan).signal(
            PlanWorkflow::tell,
            signal,
            WorkflowSignalOptions::default(),
        ))? {
            Ok(()) => Ok(true),
            Err(WorkflowInteractionError::NotFound(_)) => Ok(false),
            Err(error) => Err(self.failure(error)),
        }
    }

    /// What follows the first `known` events. It takes a worker to answer. `None` if the plan is not running.
    pub fn news(&self, plan: &PlanId, known: usize) -> Result<Option<Answer>> {
        match self.call(self.ask_for_news(plan, known))? {
            Ok(answer) => Ok(Some(answer)),
            Err(WorkflowQueryError::Rejected {
                status: Some(WorkflowExecutionStatus::ContinuedAsNew),
            }) => Ok(Some(Answer::Loading(None))),
            Err(WorkflowQueryError::NotFound(_) | WorkflowQueryError::Rejected { .. }) => {
                // The workflow that it asked may have continued as a new one just then.
                Ok(self.running(plan)?.map(|_| Answer::Loading(None)))
            }
            Err(error) => Err(self.failure(error)),
        }
    }

    /// A server keeps one query waiting while a workflow is busy, and turns others away. The client
    /// would try those again only after a second, which every landing would then wait for.
    async fn ask_for_news(
        &self,
        plan: &PlanId,
        known: usize,
    ) -> Result<Answer, WorkflowQueryError> {
        let workflow = self.workflow(plan);
        let ask = |retries: Option<RetryOptions>| {
            let options = WorkflowQueryOptions::builder()
                .reject_condition(QueryRejectCondition::NotOpen)
                .rpc_options(RpcOptions::builder().maybe_retry_options(retries).build());
            workflow.query(PlanWorkflow::news, known, options.build())
        };
        for pause in QUERY_PAUSE_MILLIS.map(Duration::from_millis) {
            match ask(Some(RetryOptions::no_retries())).await {
                Err(WorkflowQueryError::Rpc(_)) => tokio::time::sleep(pause).await,
                answered => return answered,
            }
        }
        ask(None).await
    }

    /// The workers of any version that have polled `queue` lately.
    pub fn workers(&self, queue: &Name) -> Result<Vec<Identity>> {
        let request = DescribeTaskQueueRequest {
            namespace: self.client.namespace(),
            task_queue: Some(TaskQueue { name: presence_queue(queue), ..TaskQueue::default() }),
            task_queue_type: TaskQueueType::Activity.into(),
            ..Default::default()
        };
        let mut service = self.client.connection().workflow_service();
        let described = self.call(service.describe_task_queue(request.into_request()))?;
        let pollers =
            described.map_err(|status| self.failure(status.message()))?.into_inner().pollers;
        let recent = pollers.iter().filter(|poller| {
            let seen = poller.last_access_time.and_then(|at| SystemTime::try_from(at).ok());
            seen.and_then(|at| at.elapsed().ok()).is_none_or(|age| age < PRESENCE)
        });
        Ok(recent
            .filter_map(|it| serde_json::from_str(&it.identity).or_log("read a worker's identity"))
            .collect())
    }

    /// Keeps this worker among the [`workers`](Self::workers) of `queue`. No task ever comes of it.
    pub async fn be_present(&self, queue: &Name, identity: &Identity) {
        let mut service = self.client.connection().workflow_service();
        loop {
            let request = PollActivityTaskQueueRequest {
                namespace: self.client.namespace(),
                task_queue: Some(TaskQueue { name: presence_queue(queue), ..TaskQueue::default() }),
                identity: serde_json::to_string(identity).unwrap_or_default(),
                ..Default::default()
            };
            service
                .poll_activity_task_queue(request.into_request())
                .await
                .or_log("show this worker to senders");
            tokio::time::sleep(Duration::from_secs(1)).await;
        }
    }
}

fn root_cause(error: &(dyn std::error::Error + 'static)) -> String {
    std::iter::successors(Some(error), |error| error.source()).last().unwrap_or(error).to_string()
}
