//! Where plans stand, as JSON.

use std::borrow::Cow;
use std::fs;

use goal_core::plan::{Event, Limit, Outcome, Plan, Stage, StopCause, Task, awaits_user};
use goal_core::view::{RunningView, StatusView};
use goal_core::{Assurance, Budget, CommitId, Goal, PauseKind, StopKind, Timestamp, Tokens, Usage};
use goal_journal::{Lease, Store};
use schemars::JsonSchema;
use serde::Serialize;

use super::branch::lost_commits;
use super::reverts::{self, Findings};
use crate::engine::board;
use crate::error::{OrLog, Result};
use crate::home::{Home, Name, PlanPlace};
use crate::ops::context::status_of;
use crate::plan::log;
use crate::process::clock::now;
use crate::workspace::worktree::Repository;

/// The plans that have run.
#[derive(Debug, Serialize, JsonSchema)]
pub struct PlanListView {
    /// The most recently active first.
    pub plans: Vec<PlanView>,
    /// A message for each plan whose log could not be read.
    pub problems: Vec<String>,
}

/// A plan and its tasks. A total that is not set, and usage that is unknown, are absent.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct PlanView {
    /// Its file's name without the extension.
    pub name: String,
    /// The project's folder.
    pub workspace: String,
    /// The file that it was last run from.
    pub file: String,
    /// The branch that its tasks land on.
    pub branch: String,
    /// Where it stands.
    pub status: PlanStatus,
    /// The total that is spent, if that keeps tasks from landing.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub spent_total: Option<Budget>,
    /// Otherwise, the task that was the first to stop.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub first_stop: Option<String>,
    /// The commit that the branch must return to, if it has lost tasks that had landed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub lost_commit: Option<String>,
    /// Its last run was paused, and tasks are left.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub paused: bool,
    /// Why the last rejection or update that the user asked for could not be done.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub refusal: Option<String>,
    /// How many tasks may run at once.
    pub jobs: usize,
    /// When its log last grew, in milliseconds since 1970.
    pub updated_at: Timestamp,
    /// The agents that no task uses for now, because their providers are limiting.
    pub limits: Vec<LimitView>,
    #[serde(skip)]
    pub usage: Usage,
    /// Tokens spent by all tasks.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tokens_used: Option<u64>,
    /// `--total-tokens`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub token_budget: Option<u64>,
    /// Dollars spent by all tasks.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cost_usd: Option<f64>,
    /// `--total-cost`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cost_budget_usd: Option<f64>,
    /// Milliseconds that the plan has run. Tasks that run at once count once.
    pub active_time_ms: u64,
    /// `--total-minutes`, in milliseconds.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub active_time_budget_ms: Option<u64>,
    /// In the order of the file, after any rejection or update that is under way.
    pub tasks: Vec<TaskView>,
}

/// A provider's limit, which holds for every task.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct LimitView {
    /// The agent that met it.
    pub agent: String,
    /// When that agent is tried again, in milliseconds since 1970.
    pub until: Timestamp,
    /// In the provider's words.
    pub reason: String,
}

/// Where a plan stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum PlanStatus {
    /// A runner is at work on it.
    Running,
    /// Every task has landed, or was rejected since.
    Complete,
    /// One of its totals is spent.
    UsageLimited,
    /// It is not running, and has tasks that have not landed.
    Stopped,
}

/// One task of a plan.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct TaskView {
    /// Its name in the plan.
    pub name: String,
    /// The `--name` that reaches its Goal, if it has one that has not landed.
    #[serde(skip)]
    pub goal_name: Option<Name>,
    /// It stopped because its plan did.
    #[serde(skip)]
    pub is_interrupted: bool,
    /// What it is about, in one line.
    pub title: String,
    /// How far it has come.
    pub state: TaskState,
    /// The tasks that it comes after.
    pub after: Vec<String>,
    /// Those of them that have not landed.
    pub waits_for: Vec<String>,
    /// Its commit on the branch, once it has landed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub commit: Option<String>,
    /// What its completion rested on, once it has landed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub assurance: Option<Assurance>,
    /// It is a rejection or an update, and no task of the file's.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_chore: bool,
    /// The comments of a revision that has yet to land.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub revision: Option<String>,
    /// The conflicts that it was sent back for, oldest first.
    pub conflicts: Vec<ConflictView>,
    /// The task that it waits for to land, while that resolves a conflict in a file that both change.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub held_by: Option<String>,
    /// The worker of a fleet that has it, or had it last.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub worker: Option<String>,
    /// Its agent's note on where it stands, if it has stopped with one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hand_off: Option<String>,
    /// It has started on a fleet, and no worker has taken it yet.
    #[serde(skip)]
    pub awaits_worker: bool,
    /// Why it stopped, for people.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// It has stopped, and running the plan again would not resume it.
    pub needs_user: bool,
    /// Tokens that it has spent.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tokens_used: Option<u64>,
    /// Dollars that it has spent.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cost_usd: Option<f64>,
    /// The id of its Goal, once it has one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub goal_id: Option<String>,
    /// What its agent, a check or its setup is running now.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub running: Vec<RunningView>,
    /// The status of that Goal, until the task has landed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub status: Option<StatusView>,
}

/// Where a task's work could not be merged with what had landed.
#[derive(Clone, Debug, Serialize, JsonSchema)]
pub struct ConflictView {
    /// By their paths from the repository's top.
    pub files: Vec<String>,
    /// The tasks that had changed them.
    pub with: Vec<String>,
}

/// How far a task has come.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
pub enum TaskState {
    /// It comes after a task that has not landed.
    Waiting,
    /// It starts, or goes on, when the plan runs and has a job free.
    Ready,
    /// Its Goal is at work.
    Running,
    /// It is verified by itself, and waits for its turn to land or is being checked on the branch.
    Landing,
    /// Its work is on the branch.
    Landed,
    /// It ended without landing.
    Stopped,
    /// It had landed, and its work was taken off the branch.
    Rejected,
}

fn dollars(micros: u64) -> f64 {
    micros as f64 / 1e6
}

fn tokens_and_cost(usage: Usage) -> (Option<u64>, Option<f64>) {
    (usage.tokens().map(Tokens::total), usage.cost_micros().map(dollars))
}

impl PlanListView {
    /// `places` are from [`Home::plans`] or [`Home::plans_of`].
    pub fn read(home: &Home, places: &[PlanPlace]) -> Self {
        let mut plans = Vec::new();
        let mut problems = Vec::new();
        for place in places {
            match PlanView::read(home, place) {
                Ok(plan) => plans.extend(plan),
                Err(error) => problems.push(error.to_string()),
            }
        }
        plans.sort_by_key(|plan: &PlanView| std::cmp::Reverse(plan.updated_at));
        Self { plans, problems }
    }
}

impl PlanView {
    /// `None` if the plan has never run.
    pub fn read(home: &Home, place: &PlanPlace) -> Result<Option<Self>> {
        // Asked first, so that a plan which is not running is shown as it ended.
        let is_running = log::is_running(place);
        Ok(Self::of(home, place, &log::read(place)?, is_running))
    }

    pub fn of(home: &Home, place: &PlanPlace, plan: &Plan, is_running: bool) -> Option<Self> {
        let repository = place.repository();
        // A run finds these things out by itself, at each landing.
        let looks_at_branch = !is_running && place.workspace.is_dir();
        let plan = &*if looks_at_branch {
            with_users_reverts(&repository, place, plan)
        } else {
            Cow::Borrowed(plan)
        };
        let terms = plan.terms()?;
        let outcome = plan.outcome();
        let (tokens_used, cost_usd) = tokens_and_cost(plan.usage());
        let modified = fs::metadata(&place.log).and_then(|log| log.modified());
        let lost = looks_at_branch.then(|| lost_commits(&repository, &place.branch(), plan));
        let lost = lost.and_then(|it| it.or_log("look for the landed commits")).unwrap_or_default();
        let shown =
            plan.tasks().iter().filter(|task| task.chore.is_none() || !task.stage.is_settled());
        let task = |task| TaskView::of(home, place, plan, task, is_running).without(&lost);
        Some(Self {
            name: place.name.to_string(),
            workspace: place.workspace.to_string_lossy().into_owned(),
            file: terms.file.clone(),
            branch: place.branch(),
            status: match outcome {
                _ if is_running => PlanStatus::Running,
                _ if !lost.is_empty() => PlanStatus::Stopped,
                Outcome::Landed => PlanStatus::Complete,
                Outcome::Spent(_) => PlanStatus::UsageLimited,
                Outcome::Stopped(..) | Outcome::Unfinished => PlanStatus::Stopped,
            },
            spent_total: if let Outcome::Spent(budget) = outcome { Some(budget) } else { None },
            first_stop: if let Outcome::Stopped(task, _) = outcome {
                Some(task.outline.name.to_string())
            } else {
                None
            },
            lost_commit: if lost.is_empty() {
                None
            } else {
                plan.last_commit().map(CommitId::to_string)
            },
            paused: plan.is_paused()
                && !is_running
                && !matches!(outcome, Outcome::Landed | Outcome::Spent(_)),
            refusal: plan.given_up().map(|(_, stop)| stop.reason.clone()),
            jobs: terms.jobs.get(),
            updated_at: modified.map(Timestamp::from).unwrap_or_default(),
            limits: (plan.limits(now()).filter(|_| is_running))
                .map(|(agent, Limit { until, reason, .. })| LimitView {
                    agent: agent.to_owned(),
                    until: *until,
                    reason: reason.clone(),
                })
                .collect(),
            usage: plan.usage(),
            tokens_used,
            token_budget: plan.total(Budget::Tokens),
            cost_usd,
            cost_budget_usd: plan.total(Budget::Cost).map(dollars),
            active_time_ms: plan.used(Budget::Time),
            active_time_budget_ms: plan.total(Budget::Time),
            tasks: shown.map(task).collect(),
        })
    }
}

/// `plan` as its next run will find it.
pub(super) fn with_users_reverts<'a>(
    repository: &Repository,
    place: &PlanPlace,
    plan: &'a Plan,
) -> Cow<'a, Plan> {
    let mut plan = Cow::Borrowed(plan);
    let Some(tip) = repository.tip(&place.branch()).or_log("look at the plan's branch").flatten()
    else {
        return plan;
    };
    let Findings { reverted, reinstated } = reverts::find(repository, &plan, &tip);
    let rejection =
        (!reverted.is_empty()).then_some(Event::Rejected { tasks: reverted, shared: Vec::new() });
    let events = reinstated.into_iter().map(|task| Event::Reinstated { task }).chain(rejection);
    events.for_each(|event| plan.to_mut().apply(&event));
    plan
}

impl TaskView {
    /// The task as it is if its commit is among those that are `lost`.
    fn without(self, lost: &[&CommitId]) -> Self {
        let is_lost =
            self.commit.as_deref().is_some_and(|own| lost.iter().any(|it| it.as_str() == own));
        if !is_lost {
            return self;
        }
        let reason = Some("It had landed, and its commit is no longer on the branch.".to_owned());
        Self {
            state: TaskState::Stopped,
            commit: None,
            assurance: None,
            reason,
            needs_user: true,
            ..self
        }
    }

    fn of(home: &Home, place: &PlanPlace, plan: &Plan, task: &Task, is_running: bool) -> Self {
        let name = &task.outline.name;
        let waits_for: Vec<String> = plan.awaited_by(task).map(ToString::to_string).collect();
        let own = home.place_of_task(place, name);
        let store = task.goal.and_then(|id| {
            if task.stage.is_settled() {
                return None;
            }
            let store = Store::open_existing(&own.journal).or_log("open a task's journal")??;
            (store.state().goal()?.id() == id).then_some(store)
        });
        let status = store.as_ref().map(status_of);
        let goal = store.as_ref().and_then(|it| it.state().goal());
        let is_resumed = goal.is_some_and(|goal| goal.stop().is_none())
            && task.stop.as_ref().is_some_and(|stop| stop.cause != StopCause::Failed);
        let state = match task.stage {
            Stage::Landed(_) => TaskState::Landed,
            Stage::Rejected => TaskState::Rejected,
            Stage::Stopped if !is_resumed => TaskState::Stopped,
            Stage::Running if is_running => TaskState::Running,
            Stage::Queued | Stage::Merging | Stage::Approved(_) if is_running => TaskState::Landing,
            _ if waits_for.is_empty() || task.revision.is_some() => TaskState::Ready,
            _ => TaskState::Waiting,
        };
        let (tokens_used, cost_usd) = tokens_and_cost(plan.usage_of(name));
        let stop = if state == TaskState::Stopped { task.stop.as_ref() } else { None };
        Self {
            name: name.to_string(),
            goal_name: store.is_some().then(|| own.unambiguous_name()),
            title: task.outline.title.clone(),
            state,
            after: task.outline.after.iter().map(ToString::to_string).collect(),
            waits_for,
            commit: task.stage.commit().map(CommitId::to_string),
            assurance: task.assurance,
            is_chore: task.chore.is_some(),
            revision: task.revision.as_ref().map(|it| it.comments.clone()),
            conflicts: (task.conflicts.iter())
                .map(|it| ConflictView {
                    files: it.files.clone(),
                    with: it.with.iter().map(ToString::to_string).collect(),
                })
                .collect(),
            held_by: plan.holder_of(name).map(ToString::to_string),
            is_interrupted: stop.is_some_and(|it| {
                it.cause == StopCause::Goal(StopKind::Paused(PauseKind::Interrupted))
            }),
            worker: task.worker.clone(),
            hand_off: stop.and(goal).and_then(Goal::hand_off).map(str::to_owned),
            awaits_worker: place.remote.is_some() && task.worker.is_none(),
            reason: stop.map(|stop| stop.reason.clone()),
            needs_user: state == TaskState::Stopped && goal.is_some_and(awaits_user),
            tokens_used,
            cost_usd,
            goal_id: task.goal.map(|id| id.to_string()),
            running: match state {
                TaskState::Running | TaskState::Landing
                    if matches!(Lease::is_held(&own.journal), Ok(true)) =>
                {
                    board::running(&own.journal)
                }
                _ => Vec::new(),
            },
            status,
        }
    }
}
