//! The history as JSON.

use serde::{Deserialize, Serialize};

use super::{ProposalView, TokensByKind, WaitView};
use crate::named::named_enum;
use crate::{
    Actor, Assurance, BlockerKind, Budget, CancelCause, CutCause, Host, LimitCause, LimitKind,
    PauseKind, Status, Timestamp, TurnKind,
};

named_enum! {
    /// How a verification ended.
    pub enum Decision {
        /// The proposal was accepted.
        Accept = "accept",
        /// The proposal was rejected.
        Reject = "reject",
        /// There was no verdict.
        Fail = "fail",
    }
}

/// One event of a Goal's story.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[non_exhaustive]
pub struct EventView {
    /// When it happened, in milliseconds since 1970.
    pub at: Timestamp,
    /// Who caused it.
    pub actor: Actor,
    /// What happened.
    #[serde(flatten)]
    pub detail: EventDetail,
}

/// What happened, told apart by `type`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(feature = "schema", derive(schemars::JsonSchema))]
#[serde(tag = "type", rename_all = "snake_case", rename_all_fields = "camelCase")]
#[non_exhaustive]
pub enum EventDetail {
    /// A host began to drive the Goal.
    #[non_exhaustive]
    Attached {
        /// How it keeps time.
        host: Host,
    },
    /// The host left.
    #[non_exhaustive]
    Detached {},
    /// The host was found to have died.
    #[non_exhaustive]
    HostLost {},
    /// A new Goal took the place of any earlier one.
    #[non_exhaustive]
    Created {
        /// Its id.
        goal_id: String,
        /// What it is to achieve.
        objective: String,
    },
    /// The objective changed.
    #[non_exhaustive]
    Edited {
        /// The new revision.
        revision: u64,
        /// The new objective.
        objective: String,
    },
    /// The Goal stopped being active.
    #[non_exhaustive]
    Stopped {
        /// Its new status.
        status: Status,
        /// Why it is paused.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        pause_kind: Option<PauseKind>,
        /// What it ran out of.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        limit_kind: Option<LimitKind>,
        /// What kind of blocker stopped it.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        blocker_kind: Option<BlockerKind>,
        /// What its completion rests on.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        assurance: Option<Assurance>,
        /// Why, and what to do next, for people.
        reason: String,
    },
    /// The Goal became active again.
    #[non_exhaustive]
    Resumed {},
    /// There is no Goal any more.
    #[non_exhaustive]
    Cleared {},
    /// A ceiling was added, moved or removed.
    #[non_exhaustive]
    CeilingMoved {
        /// Of which budget.
        budget: Budget,
        /// In tokens, turns, milliseconds or millionths of a dollar; absent if removed.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        ceiling: Option<u64>,
    },
    /// Files must be unchanged at completion.
    #[non_exhaustive]
    FilesProtected {
        /// How many.
        count: u64,
    },
    /// Tokens or money were spent.
    #[non_exhaustive]
    Spent {
        /// For which Goal. A cancelled turn may report after its Goal was replaced.
        goal_id: String,
        /// How many more tokens.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        tokens: Option<u64>,
        /// The same, by kind.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        tokens_by_kind: Option<TokensByKind>,
        /// How many more dollars.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        cost_usd: Option<f64>,
    },
    /// The user sent a message.
    #[non_exhaustive]
    MessageQueued {
        /// What it says.
        text: String,
    },
    /// The Goal ended before a message had its turn.
    #[non_exhaustive]
    MessageDropped {
        /// What it says.
        text: String,
    },
    /// A turn began.
    #[non_exhaustive]
    TurnStarted {
        /// Its number.
        turn: u64,
        /// Why it runs.
        kind: TurnKind,
    },
    /// The agent called a tool.
    #[non_exhaustive]
    ToolResult {
        /// The tool's name.
        tool: String,
        /// What it was given.
        input: String,
        /// What it gave, cut in the middle if long.
        output: String,
        /// Whether it failed.
        failed: bool,
    },
    /// The agent said something.
    #[non_exhaustive]
    AgentText {
        /// What.
        text: String,
    },
    /// The host ran a check.
    #[non_exhaustive]
    Check {
        /// Which.
        command: String,
        /// Whether it passed.
        passed: bool,
        /// What it printed, cut in the middle if long.
        output: String,
    },
    /// The check that has just run counted its tests. A later count of it in one turn replaces this.
    #[non_exhaustive]
    Tests {
        /// The turn whose work it tested.
        turn: u64,
        /// Which check.
        command: String,
        /// The counts.
        tests: crate::TestCounts,
    },
    /// The host ran a check before the agent's work, to compare later runs with.
    #[non_exhaustive]
    Baseline {
        /// Which.
        command: String,
        /// Whether it passed.
        passed: bool,
        /// What it printed, shortened if long.
        output: String,
        /// Its tests, if they could be counted.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        tests: Option<crate::TestCounts>,
    },
    /// The host ran a hidden check. Only the user is given more than how it ended.
    #[non_exhaustive]
    HiddenCheck {
        /// Whether this was its baseline.
        baseline: bool,
        /// Whether it passed.
        passed: bool,
        /// Which.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        command: Option<String>,
        /// What it printed, shortened if long.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        output: Option<String>,
        /// Its tests, if they could be counted.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        tests: Option<crate::TestCounts>,
    },
    /// The checks passed, but that is in doubt.
    #[non_exhaustive]
    Doubted {
        /// Why.
        doubts: Vec<super::DoubtView>,
    },
    /// An end was proposed.
    #[non_exhaustive]
    Proposed {
        /// What is claimed.
        proposal: ProposalView,
    },
    /// A ceiling is spent, and the running turn has little time left.
    #[non_exhaustive]
    GraceStarted {
        /// When it is cancelled, in milliseconds since 1970.
        until: Timestamp,
    },
    /// The running turn, verification or checkpoint was cancelled.
    #[non_exhaustive]
    Cancelled {
        /// Why.
        cause: CancelCause,
    },
    /// A turn ended and counts.
    #[non_exhaustive]
    TurnFinished {
        /// Its number.
        turn: u64,
        /// Why it ran.
        kind: TurnKind,
        /// How many new things it showed; absent if it was not measured.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        progress: Option<u64>,
        /// The tokens that it spent, which `spent` events have told of already.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        tokens: Option<u64>,
        /// The dollars that the turn cost, if they are known.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        cost_usd: Option<f64>,
    },
    /// The turn that just finished brought nothing new.
    #[non_exhaustive]
    Stalled {
        /// What it did instead.
        repeated: String,
        /// What it was refused permission for.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        refused: Option<String>,
    },
    /// A wind-down left a hand-off.
    #[non_exhaustive]
    HandOff {
        /// What was done, what remains and the next step.
        text: String,
    },
    /// The proposal is being verified.
    #[non_exhaustive]
    VerificationStarted {},
    /// The verification ended.
    #[non_exhaustive]
    Verdict {
        /// How.
        decision: Decision,
        /// Why.
        reason: String,
    },
    /// No turn starts for a while.
    #[non_exhaustive]
    WaitStarted {
        /// Until when, and why.
        wait: WaitView,
    },
    /// The wait is over.
    #[non_exhaustive]
    WaitEnded {},
    /// The evidence is being summarised.
    #[non_exhaustive]
    CheckpointStarted {},
    /// Claims now stand for the evidence so far.
    #[non_exhaustive]
    CheckpointFinished {
        /// The claims.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        claims: Vec<String>,
    },
    /// The summariser gave nothing usable.
    #[non_exhaustive]
    CheckpointFailed {
        /// Why.
        reason: String,
    },
    /// The evidence so far no longer counts.
    #[non_exhaustive]
    EvidenceDropped {},
    /// The agent suggested a new Goal.
    #[non_exhaustive]
    Offered {
        /// Its objective.
        objective: String,
    },
    /// The offer was approved or declined.
    #[non_exhaustive]
    OfferClosed {},
    /// The running turn was given to an agent. If it is given again, the later one holds.
    #[non_exhaustive]
    TurnAssigned {
        /// The turn's number.
        turn: u64,
        /// The agent's name.
        agent: String,
        /// Whether the turn before had another agent, or none.
        changed: bool,
    },
    /// An agent is passed over for a while.
    #[non_exhaustive]
    AgentLimited {
        /// Its name.
        agent: String,
        /// Why.
        cause: LimitCause,
        /// When it is tried again, in milliseconds since 1970.
        until: Timestamp,
        /// What its provider said.
        reason: String,
    },
    /// The agent is told, in its running turn, that a ceiling is near.
    #[non_exhaustive]
    WrapUpAsked {
        /// Of which budget.
        budget: Budget,
    },
    /// The running turn is being ended early. It still counts, and its conversation goes on.
    #[non_exhaustive]
    TurnCut {
        /// Why.
        cause: CutCause,
        /// The same, in words.
        reason: String,
    },
    /// A message reached the running turn, and gets no turn of its own.
    #[non_exhaustive]
    MessageDelivered {
        /// What it says.
        text: String,
    },
    /// The running turn waits for the user's answer.
    #[non_exhaustive]
    QuestionAsked {
        /// What the agent asks.
        question: String,
    },
    /// The running turn no longer waits for an answer.
    #[non_exhaustive]
    QuestionClosed {},
    /// Something is spent that no meter shows.
    #[non_exhaustive]
    SpendUncounted {
        /// What.
        what: String,
    },
    /// Files of the workspace were changed.
    #[non_exhaustive]
    WorkspaceChanged {
        /// By which turn; absent if by anyone else, such as the user or a check.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        turn: Option<u64>,
        /// How much.
        changes: crate::Changes,
    },
    /// The workspace returned to a recorded state.
    #[non_exhaustive]
    WorkspaceRestored {
        /// Which, in words.
        what: String,
        /// How much that changed.
        changes: crate::Changes,
    },
    /// A state of the workspace was scored.
    #[non_exhaustive]
    Scored {
        /// The turn that left it; for a baseline, how many turns had finished.
        turn: u64,
        /// Absent if the command gave none.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        score: Option<f64>,
        /// What became of the state.
        outcome: crate::ScoreOutcome,
        /// Why there is no score, or what failed.
        #[serde(default, skip_serializing_if = "String::is_empty")]
        problem: String,
    },
    /// What had landed on the branch was merged into the task's files.
    #[non_exhaustive]
    Merged {
        /// The branch's commit.
        commit: String,
        /// The files in which the two sides conflict.
        conflicts: Vec<String>,
    },
    /// The verified work could not land, so the Goal is active again.
    #[non_exhaustive]
    SentBack {
        /// Why.
        reason: String,
    },
    /// The verified work is on the Goal's branch.
    #[non_exhaustive]
    Delivered {
        /// As this commit.
        commit: String,
    },
}
