//! What a host is asked to do.

mod in_turn;

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::named::named_enum;
use crate::state::{RunningTurn, Work};
use crate::window::Window;
use crate::{
    CheckpointRequest, Goal, JudgeRequest, Permit, Prompt, Proposal, Record, Status, Timestamp,
    TurnKind,
};

/// The one thing that an active Goal needs from its host, from [`State::task`](crate::State::task).
///
/// A later release hands out a new kind of task only to a host that has asked for it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Task {
    /// Run a turn, then send [`Command::finish_turn`](crate::Command::finish_turn) or
    /// [`Command::fail_turn`](crate::Command::fail_turn).
    Turn(Turn),
    /// Verify a proposal, then send [`Command::give_verdict`](crate::Command::give_verdict).
    Verify(Verification),
    /// Call no model. Send [`Command::tick`](crate::Command::tick) when
    /// [`State::next_tick`](crate::State::next_tick) says.
    Wait(Wait),
    /// Summarise the evidence, then send
    /// [`Command::finish_checkpoint`](crate::Command::finish_checkpoint) or
    /// [`Command::fail_checkpoint`](crate::Command::fail_checkpoint). Only with
    /// [`Rule::Checkpoints`](crate::Rule::Checkpoints).
    Checkpoint(Checkpoint),
}

impl Task {
    pub(crate) fn of(goal: &Arc<Goal>) -> Option<Self> {
        if let Some(wait) = goal.present_wait() {
            return Some(Self::Wait(wait.clone()));
        }
        let work = goal.work()?;
        let goal = Arc::clone(goal);
        let permit = work.permit();
        Some(match work {
            Work::Turn(turn) => Self::Turn(Turn { goal, running: turn.clone() }),
            Work::Verification { proposal, .. } => {
                Self::Verify(Verification { goal, permit, proposal: proposal.clone() })
            }
            Work::Checkpoint { .. } => Self::Checkpoint(Checkpoint { goal, permit }),
        })
    }
}

/// A turn to run.
#[derive(Clone, Debug)]
pub struct Turn {
    goal: Arc<Goal>,
    running: Box<RunningTurn>,
}

impl Turn {
    /// What every command of this turn must name.
    pub fn permit(&self) -> Permit {
        self.running.permit
    }

    /// One more than the turns finished so far. A cancelled turn's number is used again.
    pub fn number(&self) -> u64 {
        self.running.number
    }

    /// Why it runs.
    pub fn kind(&self) -> TurnKind {
        self.running.kind
    }

    /// What to send to the agent.
    pub fn prompt(&self) -> Prompt<'_> {
        Prompt::new(&self.goal, &self.running)
    }
}

/// A proposal to verify: protected files first, then checks, then the judge.
#[derive(Clone, Debug)]
pub struct Verification {
    goal: Arc<Goal>,
    permit: Permit,
    proposal: Proposal,
}

impl Verification {
    /// What every command of this verification must name.
    pub const fn permit(&self) -> Permit {
        self.permit
    }

    /// The Goal whose proposal this is.
    #[doc(hidden)]
    pub fn goal(&self) -> &Goal {
        &self.goal
    }

    /// What is claimed.
    pub const fn proposal(&self) -> &Proposal {
        &self.proposal
    }

    /// That the Goal's best score reaches its target, as a clause, if it does.
    pub fn reached_target(&self) -> Option<String> {
        self.goal.scoring.as_ref()?.reached()
    }

    /// Whether checks and protected files bear on this proposal. They say nothing about a blocker.
    pub fn needs_checks(&self) -> bool {
        self.proposal.status() == Status::Complete
    }

    /// What to put before the judge, given the history from the newest record back.
    pub fn judge_request<R: AsRef<Record>, E>(
        &self,
        newest_first: impl IntoIterator<Item = Result<R, E>>,
    ) -> Result<JudgeRequest, E> {
        let window = Window::gather(&self.goal, newest_first)?;
        Ok(JudgeRequest {
            proposal: (&self.proposal).into(),
            doubts: Vec::new(),
            diff: None,
            window,
        })
    }
}

/// Evidence to summarise.
#[derive(Clone, Debug)]
pub struct Checkpoint {
    goal: Arc<Goal>,
    permit: Permit,
}

impl Checkpoint {
    /// What every command of this checkpoint must name.
    pub const fn permit(&self) -> Permit {
        self.permit
    }

    /// What to put before the summariser, given the history from the newest record back.
    pub fn request<R: AsRef<Record>, E>(
        &self,
        newest_first: impl IntoIterator<Item = Result<R, E>>,
    ) -> Result<CheckpointRequest, E> {
        Window::gather(&self.goal, newest_first).map(CheckpointRequest::new)
    }
}

named_enum! {
    /// Who a wait is for.
    pub enum WaitKind {
        /// The agent asked for it. A message or a spent ceiling ends it early.
        Agent = "agent",
        /// The provider is limiting or failing. No turn could run, so nothing ends it early.
        Provider = "provider",
    }
}

/// A time during which no model is called.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Wait {
    pub(crate) kind: WaitKind,
    pub(crate) until: Timestamp,
    pub(crate) reason: String,
}

impl Wait {
    /// Who it is for.
    pub const fn kind(&self) -> WaitKind {
        self.kind
    }

    /// When it ends, at the latest.
    pub const fn until(&self) -> Timestamp {
        self.until
    }

    /// What the agent waits for, or what the provider said.
    pub fn reason(&self) -> &str {
        &self.reason
    }
}
