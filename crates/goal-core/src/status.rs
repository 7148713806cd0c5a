//! Where a Goal stands, and why.

use serde::{Deserialize, Serialize};

use crate::named::named_enum;
use crate::{Assurance, BlockerKind, Budget};

named_enum! {
    /// Whether a Goal gets turns.
    pub enum Status {
        /// It gets turns while a host is attached.
        Active = "active",
        /// It was stopped by the user, or for getting nowhere.
        Paused = "paused",
        /// The agent's claim that it cannot go on was accepted.
        Blocked = "blocked",
        /// A budget is spent.
        UsageLimited = "usage_limited",
        /// The agent's claim that it is done was accepted.
        Complete = "complete",
    }
}

named_enum! {
    /// What the host is doing for a Goal.
    pub enum Activity {
        /// Nothing.
        Idle = "idle",
        /// A turn.
        Running = "running",
        /// A verification or an evidence checkpoint.
        Verifying = "verifying",
        /// A wait that the agent asked for, or a back-off from its provider.
        Waiting = "waiting",
    }
}

named_enum! {
    /// Why a Goal is paused.
    pub enum PauseKind {
        /// The user paused it.
        Command = "command",
        /// The host was interrupted or told to shut down.
        Interrupted = "interrupted",
        /// Too many turns in a row brought nothing new.
        NoProgress = "no_progress",
        /// The agent crashed or could not start.
        TurnFailed = "turn_failed",
        /// A proposal got no verdict.
        VerifierFailed = "verifier_failed",
        /// The host's recursion budget allowed no model call.
        SendBudget = "send_budget",
        /// The host's session reached its cap on turns.
        SessionTurns = "session_turns",
        /// A Stop hook blocked too often in a row.
        HookCap = "hook_cap",
        /// The agent kept proposing without doing anything new.
        EmptyProposals = "empty_proposals",
        /// The model's provider refused, or kept failing.
        Provider = "provider",
        /// The agent was not allowed to do what the work needs.
        Permission = "permission",
        /// A turn ran or stayed silent for too long.
        Timeout = "timeout",
        /// A check could not start, turn after turn.
        CheckCannotStart = "check_cannot_start",
        /// A strict Goal's completion would have been unverified.
        Unverified = "unverified",
    }
}

named_enum! {
    /// What a usage-limited Goal ran out of.
    pub enum LimitKind {
        /// Tokens.
        TokenBudget = "token_budget",
        /// Turns.
        TurnBudget = "turn_budget",
        /// Active time.
        TimeBudget = "time_budget",
        /// Money.
        CostBudget = "cost_budget",
        /// Room for evidence: checkpoints could not keep up with it.
        EvidenceCatalog = "evidence_catalog",
    }
}

impl From<Budget> for LimitKind {
    fn from(budget: Budget) -> Self {
        match budget {
            Budget::Tokens => Self::TokenBudget,
            Budget::Turns => Self::TurnBudget,
            Budget::Time => Self::TimeBudget,
            Budget::Cost => Self::CostBudget,
        }
    }
}

named_enum! {
    /// Who caused a transition.
    pub enum Actor {
        /// The person whose Goal it is.
        User = "user",
        /// The agent that works on it.
        Agent = "agent",
        /// These rules, or the host.
        Runtime = "runtime",
    }
}

/// A status other than active, with its own typed cause.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub enum StopKind {
    /// See [`Status::Paused`].
    Paused(PauseKind),
    /// See [`Status::Blocked`].
    Blocked(BlockerKind),
    /// See [`Status::UsageLimited`]. An edit re-arms the budgets, and so clears the kind.
    UsageLimited(Option<LimitKind>),
    /// See [`Status::Complete`].
    Complete(Assurance),
}

impl StopKind {
    /// The status that this stop gives.
    pub const fn status(self) -> Status {
        match self {
            Self::Paused(_) => Status::Paused,
            Self::Blocked(_) => Status::Blocked,
            Self::UsageLimited(_) => Status::UsageLimited,
            Self::Complete(_) => Status::Complete,
        }
    }

    /// The kind of pause, if this is one.
    pub const fn pause_kind(self) -> Option<PauseKind> {
        if let Self::Paused(kind) = self { Some(kind) } else { None }
    }

    /// What ran out, if anything did.
    pub const fn limit_kind(self) -> Option<LimitKind> {
        if let Self::UsageLimited(kind) = self { kind } else { None }
    }

    /// The kind of blocker, if one was accepted.
    pub const fn blocker_kind(self) -> Option<BlockerKind> {
        if let Self::Blocked(kind) = self { Some(kind) } else { None }
    }

    /// What a completion rests on, if this is one.
    pub const fn assurance(self) -> Option<Assurance> {
        if let Self::Complete(assurance) = self { Some(assurance) } else { None }
    }
}

/// Why a Goal is not active.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Stop {
    pub(crate) kind: StopKind,
    pub(crate) reason: String,
}

impl Stop {
    /// The cause, for programs.
    pub const fn kind(&self) -> StopKind {
        self.kind
    }

    /// The cause and what to do next, for people. Its wording may change.
    pub fn reason(&self) -> &str {
        &self.reason
    }
}
