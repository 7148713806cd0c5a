//! The state as JSON.

use serde::{Deserialize, Serialize};

use super::{TokensByKind, WaitView, dollars};
use crate::state::Work;
use crate::time::millis;
use crate::{
    Activity, Assurance, BlockerKind, Budget, Goal, Host, LimitKind, PauseKind, State, Status,
    Stop, StopKind, Streak, Timestamp, Tokens, TurnKind,
};

/// The current Goal and what is being done about it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct StatusView {
    /// The Goal, or null if there is none.
    pub goal: Option<GoalView>,
    /// What the host is doing.
    pub activity: Activity,
    /// Whether a runner is alive and holds the lease.
    pub attached: bool,
    /// The kind of host that drives the Goal. A Stop hook is `intermittent`, and holds no lease.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub host: Option<Host>,
    /// Why the running turn runs.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub turn_kind: Option<TurnKind>,
    /// The wait that holds the next turn back.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub wait: Option<WaitView>,
    /// An objective that the agent suggested, and that awaits approval.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub offer: Option<String>,
    /// What the running turn waits for the user to answer, at the runner's terminal.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub question: Option<String>,
    /// What the agent or a check is running now, oldest first.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub running: Vec<RunningView>,
}

/// A command, a tool call or a check that has yet to end.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct RunningView {
    /// What it is, in one line.
    pub what: String,
    /// When it began, in milliseconds since 1970.
    pub since: Timestamp,
    /// How long it has run.
    pub elapsed_ms: u64,
}

impl RunningView {
    #[doc(hidden)]
    pub fn new(what: String, since: Timestamp, now: Timestamp) -> Self {
        Self { what, since, elapsed_ms: millis(now.since(since)) }
    }
}

/// One Goal. An unarmed ceiling, a streak of zero and unknown usage are absent.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(rename_all = "camelCase")]
#[non_exhaustive]
pub struct GoalView {
    /// Its id.
    pub goal_id: String,
    /// Which wording of the objective this is, from 1.
    pub revision: u64,
    /// What it is to achieve.
    pub objective: String,
    /// The git branch that its work goes to, if it has a worktree.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub branch: Option<String>,
    /// The commit on that branch that holds its work, once there is one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub commit: Option<String>,
    /// Its work is verified, and is not on that branch yet.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub undelivered: bool,
    /// The plan that it is a task of.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub plan: Option<String>,
    /// Whether it gets turns.
    pub status: Status,
    /// When it was created, in milliseconds since 1970.
    pub created_at: Timestamp,
    /// Finished turns.
    pub turn_count: u64,
    /// The ceiling on turns.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub turn_budget: Option<u64>,
    /// Tokens spent.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tokens_used: Option<u64>,
    /// The ceiling on tokens.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub token_budget: Option<u64>,
    /// Tokens spent, by kind.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tokens_by_kind: Option<TokensByKind>,
    /// Milliseconds spent active with a host attached.
    pub active_time_ms: u64,
    /// The ceiling on active time.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub active_time_budget_ms: Option<u64>,
    /// Dollars spent, as the agent reports them.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cost_usd: Option<f64>,
    /// The ceiling on cost.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cost_budget_usd: Option<f64>,
    /// Quiet turns in a row.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub no_progress_turns: Option<u32>,
    /// How many quiet turns in a row pause it.
    pub no_progress_limit: u32,
    /// Proposals since the last progress that did not end it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub empty_proposals: Option<u32>,
    /// Checkpoints in a row that could not make room.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub checkpoint_stalls: Option<u32>,
    /// What it ran out of.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub limit_kind: Option<LimitKind>,
    /// Why it is paused.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pause_kind: Option<PauseKind>,
    /// What kind of blocker stopped it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub blocker_kind: Option<BlockerKind>,
    /// What its completion rests on.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub assurance: Option<Assurance>,
    /// An undo has changed the files since it completed, so `assurance` is not about the present ones.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub undone: bool,
    /// Why the checks' passing, at the last claim of completion, may prove nothing.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub doubts: Vec<super::DoubtView>,
    /// What the verification has shown, a sentence for each finding.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub evidence: Vec<String>,
    /// The tests of the checks that last counted any, hidden ones aside.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub tests: Option<crate::TestCounts>,
    /// The tests of the same checks at their baseline.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub baseline_tests: Option<crate::TestCounts>,
    /// Why it stopped and what to do next, for people.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub last_reason: Option<String>,
    /// What the last wind-down said.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub hand_off: Option<String>,
    /// What the verifier has to tell the next turn.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub feedback: Option<String>,
    /// Messages that no finished turn has seen. On a complete Goal, these never ran.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub unanswered_messages: Vec<String>,
    /// The agent of the running turn, or else of the latest.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub agent: Option<String>,
    /// Whether `costUsd` rests, in part or in whole, on a price that the user gave.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub cost_estimated: bool,
    /// What is spent beyond the meters, because the agent does not report it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub not_counted: Vec<String>,
    /// How the latest recorded state of the workspace differs from the first; absent with no record.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub changes: Option<crate::Changes>,
    /// Its score, if it has one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub score: Option<super::ScoreView>,
    /// Its sandbox, once it has run.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub sandbox: Option<super::SandboxView>,
}

impl StatusView {
    /// The view at `now`. `attached` says whether a host is in fact running, which the state alone
    /// cannot know after a crash.
    pub fn new(state: &State, now: Timestamp, attached: bool) -> Self {
        let host = if attached || !state.needs_lease() { state.host() } else { None };
        let driven = host.and(state.goal());
        let activity = match driven.map(|goal| (goal.work(), goal.present_wait())) {
            Some((_, Some(_))) => Activity::Waiting,
            Some((Some(Work::Turn(_)), None)) => Activity::Running,
            Some((Some(_), None)) => Activity::Verifying,
            Some((None, None)) | None => Activity::Idle,
        };
        let mut goal = state.goal().map(GoalView::from);
        if attached && let Some(goal) = &mut goal {
            let uncharged = millis(state.uncharged_time(now));
            goal.active_time_ms = goal.active_time_ms.saturating_add(uncharged);
        }
        Self {
            goal,
            activity,
            attached,
            host,
            turn_kind: driven.and_then(Goal::turn).map(|turn| turn.kind),
            wait: state.goal().and_then(Goal::wait).map(WaitView::from),
            offer: state.offer().map(|offer| offer.objective().to_owned()),
            question: driven.and_then(Goal::assignment).and_then(|it| it.question.clone()),
            running: Vec::new(),
        }
    }
}

impl From<&Goal> for GoalView {
    fn from(goal: &Goal) -> Self {
        let stop = goal.stop().map(Stop::kind);
        let streak = |streak| Some(goal.streak(streak)).filter(|count| *count > 0);
        let [tests, baseline_tests] = goal.checks.tests();
        // Before the first turn nothing can have been spent, so nothing is unknown.
        let tokens = goal.usage().tokens().or((goal.turns_started == 0).then(Tokens::default));
        Self {
            goal_id: goal.id().to_string(),
            revision: goal.revision(),
            objective: goal.objective().to_owned(),
            branch: goal.branch.clone(),
            commit: goal.delivery.commit.as_ref().map(ToString::to_string),
            undelivered: goal.undelivered().is_some(),
            plan: goal.plan().map(ToString::to_string),
            status: goal.status(),
            created_at: goal.created_at,
            turn_count: goal.meter(Budget::Turns).used(),
            turn_budget: goal.meter(Budget::Turns).ceiling(),
            tokens_used: tokens.map(Tokens::total),
            token_budget: goal.meter(Budget::Tokens).ceiling(),
            tokens_by_kind: tokens.and_then(TokensByKind::of),
            active_time_ms: goal.meter(Budget::Time).used(),
            active_time_budget_ms: goal.meter(Budget::Time).ceiling(),
            cost_usd: goal.usage().cost_micros().map(dollars),
            cost_budget_usd: goal.meter(Budget::Cost).ceiling().map(dollars),
            no_progress_turns: streak(Streak::NoProgress),
            no_progress_limit: goal.rules.no_progress_limit,
            empty_proposals: streak(Streak::EmptyProposals),
            checkpoint_stalls: streak(Streak::CheckpointStalls),
            limit_kind: stop.and_then(StopKind::limit_kind),
            pause_kind: stop.and_then(StopKind::pause_kind),
            blocker_kind: stop.and_then(StopKind::blocker_kind),
            assurance: stop.and_then(StopKind::assurance),
            // Only the history can tell.
            undone: false,
            doubts: super::DoubtView::all_of(goal),
            evidence: goal.proof.lines(),
            tests,
            baseline_tests,
            last_reason: crate::decide::reasons::present(goal),
            hand_off: goal.hand_off().map(str::to_owned),
            feedback: goal.briefing.feedback.as_deref().map(str::to_owned),
            unanswered_messages: goal.unanswered_messages().map(str::to_owned).collect(),
            agent: goal.agents.latest.clone(),
            cost_estimated: goal.billing.estimated_micros.is_some(),
            not_counted: goal.billing.uncounted.clone(),
            changes: goal.changes(),
            score: goal.scoring.as_ref().map(super::ScoreView::of),
            sandbox: super::SandboxView::of(goal),
        }
    }
}
