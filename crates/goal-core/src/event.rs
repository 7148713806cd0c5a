//! The facts that make up a Goal's history.
//!
//! These types are stored. A variant's fields never change, and new variants go at the end.

use std::num::NonZeroU64;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::delivery::{Candidate, OwnChange};
use crate::facts::Fact;
use crate::named::named_enum;
use crate::{
    Actor, AgentTerms, Budget, Claims, CommitId, Evidence, GoalId, Offer, Permit, Proposal,
    ProtectedFiles, Sightings, Stop, Timestamp, Usage, Verdict, Wait,
};

/// An event, with when it happened and who caused it. Store these, in order.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Record {
    /// When it was decided.
    pub at: Timestamp,
    /// Who caused it.
    pub actor: Actor,
    /// What happened.
    pub event: Event,
}

impl AsRef<Self> for Record {
    fn as_ref(&self) -> &Self {
        self
    }
}

named_enum! {
    /// How a host keeps time, which decides what is charged to the time budget.
    pub enum Host {
        /// Stays running while it is attached. All time between its records is charged.
        Resident = "resident",
        /// Stays running and ticks when [`State::next_tick`](crate::State::next_tick) says, also
        /// during a turn. A longer silence is a sleeping machine, and is not charged.
        Heartbeating = "heartbeating",
        /// Runs only between turns, as a Stop hook does, and reports the time that each took
        /// with [`Command::spend_time`](crate::Command::spend_time).
        Intermittent = "intermittent",
    }
}

named_enum! {
    /// Why a turn runs.
    pub enum TurnKind {
        /// To go on with the objective.
        Continuation = "continuation",
        /// To write a hand-off, because a budget is spent.
        WindDown = "wind_down",
        /// To act on a message from the user.
        User = "user",
    }
}

named_enum! {
    /// Why a turn, verification or checkpoint was cancelled.
    pub enum CancelCause {
        /// The user paused, edited, replaced or cleared the Goal.
        Control = "control",
        /// The host was interrupted, left or died.
        HostGone = "host_gone",
        /// The agent or its provider failed, or the host would not send the prompt.
        Failure = "failure",
        /// The grace period after a spent ceiling ran out.
        Grace = "grace",
        /// The agent was never started, since the baseline of a score reaches its target.
        Unneeded = "unneeded",
    }
}

named_enum! {
    /// Why a turn was ended early. Unlike a cancelled turn it counts, and its conversation goes on.
    pub enum CutCause {
        /// It spent a ceiling and the overrun.
        Overrun = "overrun",
        /// It was a wind-down, and took too many model calls or too long.
        HandOff = "hand_off",
        /// Its results had stopped saying anything new.
        Loop = "loop",
        /// The user interrupted it with a message.
        Message = "message",
    }
}

named_enum! {
    /// Why an agent cannot work for now. The first is the likeliest to be over soon.
    pub enum LimitCause {
        /// Its provider keeps failing.
        Outage = "outage",
        /// Its provider has said when its limit resets.
        PlanLimit = "plan_limit",
        /// Its quota is used up, and nothing says until when.
        NoQuota = "no_quota",
    }
}

named_enum! {
    /// A count of like things in a row. Edit and resume clear them all.
    pub enum Streak {
        /// Quiet turns.
        NoProgress = "no_progress",
        /// Proposals that came with no progress and did not end the Goal.
        EmptyProposals = "empty_proposals",
        /// Turns that claimed the same `repeated` blocker.
        Blocker = "blocker",
        /// Waits with no progress between them.
        Waits = "waits",
        /// Checkpoints that could not make room.
        CheckpointStalls = "checkpoint_stalls",
        /// Passing faults of the provider.
        ProviderFaults = "provider_faults",
    }
}

/// A choice about how the rules treat one Goal. It is stored with the Goal, so that every process
/// decides alike.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Rule {
    /// How many quiet turns in a row pause the Goal.
    NoProgressLimit(u32),
    /// How long a turn may run on after it spends a ceiling; `None`, the default, lets it finish.
    Grace(Option<Duration>),
    /// Whether the host has a summariser, and so gets [`Task::Checkpoint`](crate::Task::Checkpoint).
    Checkpoints(bool),
}

/// Something that happened. Events state outcomes, so old history folds the same under new rules.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Event {
    /// A host began to drive the Goal.
    Attached {
        /// How it keeps time.
        host: Host,
    },
    /// The host left.
    Detached,
    /// The host was found to have died.
    HostLost,
    /// A new Goal took the place of any earlier one.
    Created {
        /// Its id.
        id: GoalId,
        /// What it is to achieve.
        objective: String,
    },
    /// The objective changed. Streaks, feedback, the limit kind and evidence start afresh.
    Edited {
        /// The new revision.
        revision: u64,
        /// The new objective.
        objective: String,
    },
    /// The Goal stopped being active.
    Stopped {
        /// How and why.
        stop: Stop,
    },
    /// The Goal became active again, with no streaks.
    Resumed,
    /// There is no Goal any more.
    Cleared,
    /// The amount by which a re-arm moves a ceiling was chosen.
    Granted {
        /// Of which budget.
        budget: Budget,
        /// In its unit; `None` is unlimited.
        amount: Option<NonZeroU64>,
    },
    /// A ceiling was added, moved or removed.
    CeilingMoved {
        /// Of which budget.
        budget: Budget,
        /// Its new place.
        ceiling: Option<NonZeroU64>,
    },
    /// A rule was chosen.
    RuleSet {
        /// Which, and how.
        rule: Rule,
    },
    /// The host left itself a note on the Goal.
    Noted {
        /// The note's name.
        key: String,
        /// Its text; `None` removes it.
        value: Option<String>,
    },
    /// These files, and no others, must be unchanged at completion.
    FilesProtected {
        /// Their paths and digests.
        files: ProtectedFiles,
    },
    /// Active time passed. Alone, this is a heartbeat.
    TimeCharged {
        /// How much.
        millis: u64,
    },
    /// Tokens or money were spent.
    Spent {
        /// By which turn or verification. Its Goal may have been replaced since.
        permit: Permit,
        /// How much more.
        usage: Usage,
    },
    /// A message joined the back of the queue.
    MessageQueued {
        /// What the user said.
        text: String,
    },
    /// The turn of the first message in the queue was cut short. It gets no other turn of its own,
    /// and rides along in every prompt until a turn finishes.
    MessageDeferred,
    /// The Goal ended before the oldest unanswered message had its turn.
    MessageDropped {
        /// What the user said.
        text: String,
    },
    /// A turn began.
    TurnStarted {
        /// What it runs under.
        permit: Permit,
        /// One more than the turns finished so far.
        number: u64,
        /// Why it runs.
        kind: TurnKind,
    },
    /// An item of evidence was recorded.
    EvidenceAdded {
        /// Its number within the Goal, from 1.
        id: u64,
        /// The item.
        evidence: Evidence,
    },
    /// The running turn reported progress of its own.
    ProgressReported {
        /// How much more.
        count: u64,
    },
    /// The running turn made its proposal.
    Proposed {
        /// What it claims.
        proposal: Proposal,
    },
    /// A tool's output held a line that reads as a proposal. Repeating it proposes nothing.
    ProposalQuoted {
        /// What the line would claim.
        proposal: Proposal,
    },
    /// The running turn asked for a wait to follow it.
    WaitRequested {
        /// For how long.
        duration: Duration,
        /// For what.
        reason: String,
    },
    /// The running turn's grace period began or was lifted.
    GraceSet {
        /// When the turn is cancelled.
        until: Option<Timestamp>,
    },
    /// The host must cancel what runs under a permit, which is now void.
    Cancelled {
        /// The void permit.
        permit: Permit,
        /// Why.
        cause: CancelCause,
    },
    /// The running turn ended and counts. The messages in its prompt are answered.
    TurnFinished {
        /// Its number.
        number: u64,
        /// Why it ran.
        kind: TurnKind,
        /// How many new things it showed; `None` if that could not be measured.
        progress: Option<u64>,
        /// What it spent, all of which is already charged.
        usage: Usage,
    },
    /// What the finished turn showed the [`Ledger`](crate::Ledger).
    Sighted {
        /// Digests of results and workspace states.
        sightings: Sightings,
    },
    /// A streak changed.
    StreakSet {
        /// Which.
        streak: Streak,
        /// Its new length.
        count: u32,
    },
    /// The finished turn brought nothing new.
    Stalled {
        /// What it did instead, in words.
        repeated: String,
        /// What it was refused permission for, in the host's words.
        refused: Option<String>,
    },
    /// The next prompt carries this feedback from the host's own test.
    FeedbackGiven {
        /// The feedback.
        text: String,
    },
    /// A wind-down finished with these words.
    HandedOff {
        /// What was done, what remains and the next step.
        text: String,
    },
    /// Whether a spent ceiling calls for a wind-down before the Goal stops.
    WindDownOwed {
        /// `false` once one has finished; `true` again after a re-arm.
        owed: bool,
    },
    /// The finished turn's proposal is being verified.
    VerificationStarted {
        /// That turn's permit.
        permit: Permit,
        /// What it claims.
        proposal: Proposal,
        /// Whether a rejection adds to [`Streak::EmptyProposals`].
        empty: bool,
    },
    /// The verification ended. A rejection's reason is feedback for the next prompt.
    VerdictGiven {
        /// How.
        verdict: Verdict,
    },
    /// No turn starts for a while.
    WaitStarted {
        /// Until when, and why.
        wait: Wait,
    },
    /// The wait is over.
    WaitEnded,
    /// The evidence is being summarised.
    CheckpointStarted {
        /// The permit of the turn before it.
        permit: Permit,
    },
    /// These claims stand for all evidence so far.
    CheckpointFinished {
        /// The claims.
        claims: Claims,
    },
    /// The summariser gave nothing usable. The evidence stays as it was.
    CheckpointFailed {
        /// Why.
        reason: String,
    },
    /// The evidence so far no longer counts.
    EvidenceDropped,
    /// The agent offered a new Goal, in place of any earlier offer.
    Offered {
        /// The offer.
        offer: Offer,
    },
    /// The offer was approved or declined.
    OfferClosed,
    /// The attached host said which agents it can run.
    AgentsDeclared {
        /// In order of preference.
        agents: Vec<AgentTerms>,
    },
    /// The running turn was given to an agent, or the terms of that agent changed.
    TurnAssigned {
        /// The turn's number.
        number: u64,
        /// The agent.
        terms: AgentTerms,
        /// Whether the Goal's turn before had another agent, or none.
        changed: bool,
    },
    /// An agent is passed over for a while.
    AgentLimited {
        /// Its name.
        agent: String,
        /// Why.
        cause: LimitCause,
        /// When it is tried again.
        until: Timestamp,
        /// What its provider said.
        reason: String,
    },
    /// The host must tell the agent, in its running turn, that a ceiling is near.
    WrapUpAsked {
        /// Of which budget.
        budget: Budget,
    },
    /// The host must interrupt the running turn, and then finish it.
    TurnCut {
        /// Why.
        cause: CutCause,
        /// The same, in words.
        reason: String,
    },
    /// The host must put the newest message into the running turn. It stays in the queue meanwhile.
    MessageSent {
        /// Its number within the turn, from 1.
        number: u64,
    },
    /// The running turn's conversation holds a message, which leaves the queue.
    MessageDelivered {
        /// Its number within the turn.
        number: u64,
        /// What the user said.
        text: String,
    },
    /// The running turn began or ceased to wait for the user's answer.
    QuestionSet {
        /// What the agent asks.
        question: Option<String>,
    },
    /// The cost in the next [`Spent`](Self::Spent) rests on a price.
    CostEstimated {
        /// How much of all the estimates the agent has not itself stated since.
        unconfirmed_micros: u64,
    },
    /// Something is spent that no meter shows.
    SpendUncounted {
        /// What.
        what: String,
    },
    /// The host kept a state of the workspace.
    WorkspaceRecorded {
        /// The state.
        recording: crate::Recording,
        /// The turn that left it; `None` for the first state, and for anyone else's changes.
        turn: Option<u64>,
    },
    /// The running turn was given the workspace in its latest recorded state.
    WorkspaceHandedOver {
        /// Its number.
        turn: u64,
    },
    /// The host began to return the workspace to a recorded state.
    RestoreStarted {
        /// To which, and why.
        restore: crate::Restore,
    },
    /// It has done so.
    RestoreFinished {
        /// Why.
        kind: crate::RestoreKind,
        /// The outcome, which also has the files that a restore leaves alone.
        recording: crate::Recording,
    },
    /// The Goal got a score, another one, or none any more.
    AimSet {
        /// How its states are scored.
        aim: Option<crate::Aim>,
    },
    /// A state of the workspace was scored.
    Scored {
        /// With what outcome.
        result: crate::Scored,
    },
    /// The host named the workspace as it was before the agent could touch it.
    OriginMarked {
        /// Its fingerprint.
        workspace: u64,
    },
    /// The host ran a check.
    CheckRan {
        /// Which, and what it showed.
        result: crate::CheckResult,
    },
    /// These doubts, and no others, attach to the verdict that follows.
    DoubtsSet {
        /// Why the checks' passing may prove nothing.
        doubts: Vec<crate::Doubt>,
    },
    /// The Goal's work goes to a branch, and not into its project's own folder.
    Branched {
        /// The branch's name.
        branch: String,
    },
    /// `goal` itself keeps a fact with the Goal.
    FactSet {
        /// It takes the place of any earlier one of its kind.
        fact: Fact,
    },
    /// The verdict that follows is about these files, and no others may be delivered.
    CandidateVerified {
        /// The files.
        candidate: Candidate,
        /// The permit of the verification.
        permit: Permit,
    },
    /// The host kept the Goal's own change, without what it shares with its branch.
    ChangeRecorded {
        /// The change.
        change: OwnChange,
    },
    /// What had landed on the branch was merged into the Goal's files.
    Merged {
        /// The commit that they rested on before.
        from: CommitId,
        /// The commit that they rest on now.
        onto: CommitId,
        /// The files in which the two sides conflict.
        conflicts: Vec<String>,
    },
    /// The verified work could not land, so the Goal is active again.
    SentBack {
        /// Why. It is feedback for the next prompt.
        reason: String,
    },
    /// The verified work is on the branch.
    Delivered {
        /// As this commit.
        commit: CommitId,
    },
    /// The state that was just scored was measured more than once.
    ScoreRepeated {
        /// What the runs showed.
        repeats: crate::Repeats,
    },
    /// The baseline that was just scored is the work of another turn than the last, as after an undo.
    BestCredited {
        /// That turn; 0 is the start.
        turn: u64,
    },
    /// The verification whose verdict follows has shown this.
    ProofSet {
        /// Its findings.
        proof: crate::Proof,
    },
    /// The state that is recorded next differs from the one before in ignored files.
    IgnoredFilesChanged {
        /// How.
        changes: crate::IgnoredChanges,
    },
}
