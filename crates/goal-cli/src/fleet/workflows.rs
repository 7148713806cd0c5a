//! The two workflows: one for a run of a plan, and one for each attempt at a task.
//!
//! A plan's workflow continues as a new one whenever its history is long, which would orphan an
//! activity of its own. So an attempt's activity belongs to a child, which outlives that.

use std::time::Duration;

use goal_core::Timestamp;
use temporalio_common::RetryPolicy;
use temporalio_common::error::ApplicationFailure;
use temporalio_macros::{workflow, workflow_methods};
use temporalio_sdk::workflows::{join, join_all, select};
use temporalio_sdk::{
    ActivityExecutionError, ActivityOptions, CancellableFuture, ChildWorkflowOptions,
    ContinueAsNewOptions, ParentClosePolicy, SignalWorkflowOptions, SyncWorkflowContext,
    WorkflowContext, WorkflowContextView, WorkflowResult, WorkflowTermination,
};

use super::activities::Activities;
use super::host::Host;
use super::names::attempt_queue;
use super::protocol::{
    Attempt, Ending, LOST_AFTER, Load, Loaded, News, Saved, Signal, Start, Tried,
};

/// A tenth of Temporal's limits, so that another worker can replay a history in moments.
const HISTORY_EVENTS: u32 = 5_000;
const HISTORY_BYTES: usize = 2 << 20;
/// How long events may stay out of the record when nothing waits for them.
const SAVE_DELAY: Duration = Duration::from_secs(30);
const FIRST_RETRY: Duration = Duration::from_millis(250);
const LAST_RETRY: Duration = Duration::from_secs(30);
/// How long a task rests after a worker has declined it.
const DECLINED_REST: Duration = Duration::from_secs(5);
/// A load or a save is tried elsewhere after this long without a sign of life.
const BRIEF_SILENCE: Duration = Duration::from_secs(8);
const BRIEF_ACTIVITY: Duration = Duration::from_mins(15);
const LONGEST_ATTEMPT: Duration = Duration::from_hours(365 * 24);

#[workflow]
#[derive(Default)]
pub struct PlanWorkflow {
    /// `None` while it loads.
    host: Option<Host>,
    /// The signals that have come meanwhile.
    early: Vec<Signal>,
    /// Why it cannot load.
    trouble: Option<String>,
    is_ending: bool,
}

type Context = WorkflowContext<PlanWorkflow>;

#[workflow_methods]
impl PlanWorkflow {
    #[run(name = "goal plan")]
    pub async fn run(context: &mut WorkflowContext<Self>, start: Start) -> WorkflowResult<()> {
        let context = &*context;
        let loaded = load(context, start.load.clone()).await?;
        let mut host = Host::new(start, loaded, now(context));
        context.state_mut(|it| {
            it.early.drain(..).for_each(|signal| host.receive(signal, now(context)));
            it.host = Some(host);
        });
        loop {
            context.state_mut(|it| it.is_ending = false);
            let recording = async {
                let outcome = keep_record(context).await;
                context.state_mut(|it| it.is_ending = true);
                outcome
            };
            let (recorded, launched, ticked) =
                join!(recording, launch_attempts(context), keep_time(context));
            recorded.and(launched).and(ticked)?;
            // Signals may have come while the last children were starting.
            if read(context, Host::is_finished) {
                return Ok(());
            }
            let successor = context.state(|it| {
                it.host.as_ref().filter(|it| it.can_be_passed_on()).map(Host::successor)
            });
            if let Some(successor) = successor {
                context.continue_as_new(successor, ContinueAsNewOptions::default())?;
            }
        }
    }

    #[signal]
    pub fn tell(&mut self, context: &mut SyncWorkflowContext<Self>, signal: Signal) {
        let now = context.workflow_time().map(Timestamp::from).unwrap_or_default();
        match &mut self.host {
            Some(host) => host.receive(signal, now),
            None => self.early.push(signal),
        }
    }

    /// What follows the first `known` events. While it loads, the error is what keeps it, if anything.
    #[query]
    pub fn news(&self, _context: &WorkflowContextView, known: usize) -> Answer {
        self.host.as_ref().map_or_else(
            || Answer::Loading(self.trouble.clone()),
            |host| Answer::News(host.news(known)),
        )
    }
}

#[derive(serde::Serialize, serde::Deserialize)]
pub enum Answer {
    /// With what keeps it from loading, if anything does.
    Loading(Option<String>),
    News(News),
}

fn now(context: &Context) -> Timestamp {
    context.workflow_time().map(Timestamp::from).unwrap_or_default()
}

fn read<T: Default>(context: &Context, read: impl FnOnce(&Host) -> T) -> T {
    context.state(|it| it.host.as_ref().map(read)).unwrap_or_default()
}

fn change<T: Default>(context: &Context, change: impl FnOnce(&mut Host) -> T) -> T {
    context.state_mut(|it| it.host.as_mut().map(change)).unwrap_or_default()
}

/// Waits until `is_so` holds, or the workflow is ending.
async fn until(context: &Context, is_so: impl Fn(&Host) -> bool) -> WorkflowResult<()> {
    Ok(context.wait_condition(|it| it.is_ending || it.host.as_ref().is_some_and(&is_so)).await?)
}

/// As [`until`], but for no longer than `limit`.
async fn at_most(
    context: &Context,
    limit: Duration,
    is_so: impl Fn(&Host) -> bool,
) -> WorkflowResult<()> {
    let mut timer = std::pin::pin!(context.timer(limit));
    let mut condition = std::pin::pin!(
        context.wait_condition(|it| it.is_ending || it.host.as_ref().is_some_and(&is_so))
    );
    select! {
        outcome = condition => {
            timer.cancel();
            Ok(outcome?)
        }
        _ = timer => Ok(()),
    }
}

fn failure(reason: impl Into<String>) -> WorkflowTermination {
    ApplicationFailure::non_retryable(crate::error::Error::failure(reason.into())).into()
}

fn superseded() -> WorkflowTermination {
    failure("the plan's record on the remote has been changed from outside this run")
}

fn once(limit: Duration, silence: Duration, queue: Option<String>) -> ActivityOptions {
    ActivityOptions::with_start_to_close_timeout(limit)
        .heartbeat_timeout(silence)
        .maybe_task_queue(queue)
        .retry_policy(RetryPolicy::builder().maximum_attempts(1).build())
        .build()
}

fn brief() -> ActivityOptions {
    once(BRIEF_ACTIVITY, BRIEF_SILENCE, None)
}

/// Tries until it succeeds. Temporal's own retries could not tell a reader what is wrong meanwhile.
async fn persist<T, F>(context: &Context, activity: impl Fn() -> F) -> WorkflowResult<T>
where
    F: Future<Output = Result<Tried<T>, ActivityExecutionError>>,
{
    let note = |trouble: Option<String>| {
        context.state_mut(|it| match &mut it.host {
            Some(host) => host.trouble = trouble,
            None => it.trouble = trouble,
        })
    };
    let mut delay = FIRST_RETRY;
    loop {
        match activity().await {
            Ok(Ok(outcome)) => {
                if delay > FIRST_RETRY {
                    note(None);
                }
                return Ok(outcome);
            }
            Ok(Err(trouble)) => note(Some(trouble)),
            Err(cancelled @ ActivityExecutionError::Cancelled(_)) => return Err(cancelled.into()),
            Err(_worker_lost) => {}
        }
        context.timer(delay).await;
        delay = LAST_RETRY.min(delay * 2);
    }
}

async fn load(context: &Context, mut load: Load) -> WorkflowResult<(goal_core::plan::Plan, usize)> {
    let mut whole = String::new();
    loop {
        let ask = || context.execute_activity(Activities::load, load.clone(), brief());
        let Loaded::Piece { json, is_last, events } = persist(context, ask).await? else {
            return Err(superseded());
        };
        whole += &json;
        if is_last {
            let plan = serde_json::from_str(&whole).map_err(|error| failure(error.to_string()))?;
            return Ok((plan, events));
        }
        load.offset = whole.len();
        load.opening = None;
    }
}

/// Saves events and lands tasks, until the run is finished or the history is long.
async fn keep_record(context: &Context) -> WorkflowResult<()> {
    let is_long =
        |host: &Host| context.history_length() > HISTORY_EVENTS || host.bytes > HISTORY_BYTES;
    let is_due = |host: &Host| host.must_save() || is_long(host);
    while !read(context, Host::is_finished) {
        until(context, |host| is_due(host) || host.has_unsaved()).await?;
        if !read(context, is_due) {
            at_most(context, SAVE_DELAY, is_due).await?;
        }
        let Some(save) = read(context, |host| Some(host.next_save(now(context)))) else { break };
        match persist(context, || context.execute_activity(Activities::save, save.clone(), brief()))
            .await?
        {
            Saved::Superseded => return Err(superseded()),
            outcome => change(context, |host| host.conclude(save, outcome, now(context))),
        }
        if read(context, is_long) {
            break;
        }
    }
    Ok(())
}

async fn launch_attempts(context: &Context) -> WorkflowResult<()> {
    loop {
        until(context, Host::has_attempts_to_launch).await?;
        if context.state(|it| it.is_ending) {
            return Ok(());
        }
        let launch = |attempt: Attempt| async move {
            let id = format!(
                "{}/{}/{}/{}",
                context.workflow_id(),
                attempt.task,
                attempt.run.start,
                attempt.number
            );
            let options = ChildWorkflowOptions::builder()
                .workflow_id(id)
                .parent_close_policy(ParentClosePolicy::Abandon)
                .build();
            if context
                .start_child_workflow(AttemptWorkflow::run, attempt.clone(), options)
                .await
                .is_err()
            {
                change(context, |host| {
                    host.receive(Signal::Ended(attempt, Ending::Lost), now(context))
                });
            }
        };
        join_all(change(context, Host::take_attempts_to_launch).into_iter().map(launch)).await;
    }
}

async fn keep_time(context: &Context) -> WorkflowResult<()> {
    loop {
        at_most(context, read(context, Host::rest), |_| false).await?;
        if context.state(|it| it.is_ending) {
            return Ok(());
        }
        change(context, |host| host.wake(now(context)));
    }
}

#[workflow]
#[derive(Default)]
pub struct AttemptWorkflow;

#[workflow_methods]
impl AttemptWorkflow {
    #[run(name = "goal task")]
    pub async fn run(context: &mut WorkflowContext<Self>, attempt: Attempt) -> WorkflowResult<()> {
        let options = once(LONGEST_ATTEMPT, LOST_AFTER, Some(attempt_queue(context.task_queue())));
        let outcome = context.execute_activity(Activities::task, attempt.clone(), options).await;
        let ending = outcome.unwrap_or(Ending::Lost);
        match ending {
            Ending::Done => return Ok(()),
            Ending::Declined(_) => _ = context.timer(DECLINED_REST).await,
            Ending::HandedBack | Ending::Lost => {}
        }
        let plan = context.external_workflow(attempt.run.plan.workflow(), None);
        // It fails only if the run is over, and then nobody waits for this.
        _ = plan
            .signal(
                PlanWorkflow::tell,
                Signal::Ended(attempt, ending),
                SignalWorkflowOptions::default(),
            )
            .await;
        Ok(())
    }
}
