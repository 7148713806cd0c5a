//! The lowest version of the stored format that can hold each value.
//!
//! No match here has a catch-all arm, so a stored enum cannot gain a variant until that has a
//! version. It is never one that has been released.

use super::snapshot::Extra;
use super::{Goal, Phase, RunningTurn, State, Work};
use crate::evidence::Item;
use crate::verdict::Ruling;
use crate::{
    Actor, Assurance, BlockerKind, Budget, CancelCause, CheckOutcome, Claims, CutCause, DoubtKind,
    Event, EvidenceKind, Host, LimitCause, LimitKind, Meter, PauseKind, Proposal, Record, Rule,
    StopKind, Streak, TurnKind, WaitKind,
};

/// The newest version of the stored format. This release reads every version from 1 up to it.
pub const FORMAT_VERSION: u8 = 2;

impl Record {
    /// The lowest version of the stored format that can hold this record. A release with a lower
    /// [`FORMAT_VERSION`] cannot deserialize it.
    pub fn format_version(&self) -> u8 {
        self.actor.version().max(self.event.version())
    }
}

impl State {
    /// The lowest version of the stored format that can hold this state. It is no higher than the
    /// highest among the records that were applied.
    pub fn format_version(&self) -> u8 {
        highest(self.goal()).max(highest(&self.host)).max(highest(&Extra::all_of(self)))
    }
}

trait Versioned {
    fn version(&self) -> u8;
}

fn highest<'a, T: Versioned + 'a>(values: impl IntoIterator<Item = &'a T>) -> u8 {
    values.into_iter().map(T::version).fold(1, u8::max)
}

impl Versioned for Event {
    fn version(&self) -> u8 {
        match self {
            Self::Detached
            | Self::HostLost
            | Self::Created { .. }
            | Self::Edited { .. }
            | Self::Resumed
            | Self::Cleared
            | Self::Noted { .. }
            | Self::FilesProtected { .. }
            | Self::TimeCharged { .. }
            | Self::Spent { .. }
            | Self::MessageQueued { .. }
            | Self::MessageDeferred
            | Self::MessageDropped { .. }
            | Self::ProgressReported { .. }
            | Self::WaitRequested { .. }
            | Self::GraceSet { .. }
            | Self::Sighted { .. }
            | Self::Stalled { .. }
            | Self::FeedbackGiven { .. }
            | Self::HandedOff { .. }
            | Self::WindDownOwed { .. }
            | Self::WaitEnded
            | Self::CheckpointStarted { .. }
            | Self::CheckpointFailed { .. }
            | Self::EvidenceDropped
            | Self::Offered { .. }
            | Self::OfferClosed => 1,
            Self::OriginMarked { .. } => 2,
            Self::CheckRan { result } => result.outcome.version(),
            Self::DoubtsSet { doubts } => highest(doubts.iter().map(|doubt| &doubt.kind)).max(2),
            Self::Branched { .. } => 2,
            Self::Attached { host } => host.version(),
            Self::Stopped { stop } => stop.kind.version(),
            Self::Granted { budget, .. } | Self::CeilingMoved { budget, .. } => budget.version(),
            Self::RuleSet { rule } => rule.version(),
            Self::TurnStarted { kind, .. } | Self::TurnFinished { kind, .. } => kind.version(),
            Self::EvidenceAdded { evidence, .. } => evidence.0.version(),
            Self::Proposed { proposal }
            | Self::ProposalQuoted { proposal }
            | Self::VerificationStarted { proposal, .. } => proposal.version(),
            Self::Cancelled { cause, .. } => cause.version(),
            Self::StreakSet { streak, .. } => streak.version(),
            Self::VerdictGiven { verdict } => verdict.ruling.version(),
            Self::WaitStarted { wait } => wait.kind.version(),
            Self::CheckpointFinished { claims } => claims.version(),
            Self::AgentsDeclared { .. }
            | Self::TurnAssigned { .. }
            | Self::MessageSent { .. }
            | Self::MessageDelivered { .. }
            | Self::QuestionSet { .. }
            | Self::CostEstimated { .. }
            | Self::SpendUncounted { .. } => 2,
            Self::AgentLimited { cause, .. } => cause.version(),
            Self::WrapUpAsked { budget } => budget.version().max(2),
            Self::TurnCut { cause, .. } => cause.version(),
            Self::WorkspaceRecorded { .. }
            | Self::WorkspaceHandedOver { .. }
            | Self::RestoreStarted { .. }
            | Self::RestoreFinished { .. }
            | Self::AimSet { .. }
            | Self::Scored { .. } => 2,
        }
    }
}

impl Versioned for Extra {
    fn version(&self) -> u8 {
        match self {
            Self::DeclaredAgents(_) | Self::Billing(_) | Self::Memory(_) => 2,
            Self::Agents(agents) => highest(agents.limits.values().map(|(cause, _)| cause)).max(2),
            Self::Assignment(assignment) => assignment.iter().fold(2, |version, it| {
                (version.max(highest(it.began_at.keys().chain(&it.wrap_up))))
                    .max(highest(it.cut.iter().map(|(cause, _)| cause)))
            }),
            Self::Recorded(_) | Self::Scoring(_) => 2,
            Self::Checks(checks) => highest(checks.outcomes()).max(highest(checks.kinds())).max(2),
            Self::Branch(_) => 2,
        }
    }
}

impl Versioned for Rule {
    fn version(&self) -> u8 {
        match self {
            Self::NoProgressLimit(_) | Self::Grace(_) | Self::Checkpoints(_) => 1,
        }
    }
}

impl Versioned for StopKind {
    fn version(&self) -> u8 {
        match self {
            Self::Paused(kind) => kind.version(),
            Self::Blocked(kind) => kind.version(),
            Self::UsageLimited(kind) => highest(kind),
            Self::Complete(assurance) => assurance.version(),
        }
    }
}

impl Versioned for Item {
    fn version(&self) -> u8 {
        match self {
            Self::UserInput(_) | Self::AgentText(_) | Self::Tool(_) | Self::Check(_) => 1,
        }
    }
}

impl Versioned for Ruling {
    fn version(&self) -> u8 {
        match self {
            Self::Accepted(assurance) => assurance.version(),
            Self::Rejected | Self::Missing => 1,
            Self::Withheld => 2,
        }
    }
}

impl Versioned for Proposal {
    fn version(&self) -> u8 {
        highest(&self.blocker_kind())
    }
}

impl Versioned for Claims {
    fn version(&self) -> u8 {
        highest(self.0.iter().map(|claim| &claim.kind))
    }
}

impl Versioned for Goal {
    fn version(&self) -> u8 {
        let metered = Budget::ALL.iter().filter(|&&budget| self.meter(budget) != Meter::default());
        (self.phase.version())
            .max(highest(metered))
            .max(highest(self.streaks.keys()))
            .max(highest(&self.briefing.last_proposal))
            .max(self.catalog.claims.version())
    }
}

impl Versioned for Phase {
    fn version(&self) -> u8 {
        match self {
            Self::Active { work, wait } => {
                highest(work).max(highest(wait.iter().map(|wait| &wait.kind)))
            }
            Self::Stopped(stop) => stop.kind.version(),
        }
    }
}

impl Versioned for Work {
    fn version(&self) -> u8 {
        match self {
            Self::Turn(turn) => turn.version(),
            Self::Verification { proposal, .. } => proposal.version(),
            Self::Checkpoint { .. } => 1,
        }
    }
}

impl Versioned for RunningTurn {
    fn version(&self) -> u8 {
        (self.kind.version())
            .max(highest(&self.began_past))
            .max(highest(self.proposal.iter().chain(&self.quoted)))
    }
}

/// For enums whose variants hold nothing.
macro_rules! versions {
    ($($type:ident { $($($variant:ident)|+ => $version:literal),+ $(,)? })+) => {$(
        impl Versioned for $type {
            fn version(&self) -> u8 {
                match self {
                    $($(Self::$variant)|+ => $version,)+
                }
            }
        }
    )+};
}

versions! {
    Actor { User | Agent | Runtime => 1 }
    Assurance { Judge | Checks | Unverified => 1 }
    BlockerKind { Authority | External | Infeasible | Repeated => 1 }
    Budget { Tokens | Turns | Time | Cost => 1 }
    CancelCause { Control | HostGone | Failure | Grace => 1, Unneeded => 2 }
    CutCause { Overrun | HandOff | Loop | Message => 2 }
    CheckOutcome { Passed | Failed | CannotStart => 2 }
    DoubtKind { NoTests | FewerTests | MoreSkipped | Unchanged | Flaky | Hidden => 2 }
    EvidenceKind { AgentText | UserInput | ToolResult => 1 }
    Host { Resident | Heartbeating | Intermittent => 1 }
    LimitCause { Outage | PlanLimit | NoQuota => 2 }
    LimitKind { TokenBudget | TurnBudget | TimeBudget | CostBudget | EvidenceCatalog => 1 }
    PauseKind {
        Command | Interrupted | NoProgress | TurnFailed | VerifierFailed | SendBudget
            | SessionTurns | HookCap | EmptyProposals | Provider | Permission | Timeout => 1,
        CheckCannotStart | Unverified => 2,
    }
    Streak {
        NoProgress | EmptyProposals | Blocker | Waits | CheckpointStalls | ProviderFaults => 1,
    }
    TurnKind { Continuation | WindDown | User => 1 }
    WaitKind { Agent | Provider => 1 }
}
