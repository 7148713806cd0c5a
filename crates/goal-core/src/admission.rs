//! A host's own ceilings on model calls, and how a Goal's turns fit under them.
//!
//! A host that owns its model loop asks its [`Session`] before every send, and passes the [`Scope`]
//! that it gets back to the sends nested inside. If a turn's send is [`Denied`], report that with
//! [`Failure::Denied`](crate::Failure::Denied).
//!
//! ```
//! use goal_core::admission::{Denied, Scope, SendKind, Session};
//!
//! let mut session = Session::default().with_turn_cap(1.try_into().ok());
//! let turn = session.admit(SendKind::GoalTurn, Scope::default())?;
//! session.admit(SendKind::ToolContinuation, turn)?;
//! assert_eq!(session.turns(), 0);
//!
//! let prompt = session.admit(SendKind::UserPrompt, Scope::default())?;
//! assert_eq!(session.admit(SendKind::ToolContinuation, prompt), Err(Denied::SessionTurns));
//! # Ok::<(), Denied>(())
//! ```

use std::num::NonZeroU32;

use crate::limits::{
    DEFAULT_HOOK_BLOCKING_CAP, MAX_HOOK_BLOCKING_CAP, MAX_HOOK_HOPS, MAX_SEND_DEPTH,
};
use crate::{PauseKind, TurnKind};

/// Why the host wants to call its model.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum SendKind {
    /// The user said something.
    UserPrompt,
    /// Tool results go back to the model.
    ToolContinuation,
    /// The user redirects a turn that is running.
    Steering,
    /// A send that failed is made again.
    Retry,
    /// The Goal scheduled a turn.
    GoalTurn,
    /// A Stop hook blocked the end of a turn, under a Goal.
    StopHookHop,
}

impl From<TurnKind> for SendKind {
    fn from(kind: TurnKind) -> Self {
        match kind {
            TurnKind::User => Self::UserPrompt,
            TurnKind::Continuation | TurnKind::WindDown => Self::GoalTurn,
        }
    }
}

/// Why a send may not go.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, thiserror::Error, serde::Serialize, serde::Deserialize,
)]
#[non_exhaustive]
pub enum Denied {
    /// The recursion budget is 0.
    #[error("its budget of nested model calls is used up")]
    SendBudget,
    /// The session has had all its turns.
    #[error("the session has reached its cap on turns")]
    SessionTurns,
    /// The Stop hook has blocked as often in a row as it may.
    #[error("the Stop hook has reached its cap on blocks in a row")]
    HookCap,
    /// The chain of Stop hooks has had all its hops.
    #[error("the chain of Stop hooks has reached its {MAX_HOOK_HOPS} hops")]
    HookChain,
}

impl Denied {
    /// The pause that this causes. The end of a hook chain causes none: the next chain goes on.
    pub const fn pause_kind(self) -> Option<PauseKind> {
        match self {
            Self::SendBudget => Some(PauseKind::SendBudget),
            Self::SessionTurns => Some(PauseKind::SessionTurns),
            Self::HookCap => Some(PauseKind::HookCap),
            Self::HookChain => None,
        }
    }
}

/// Where a send stands: at the top, by default, or inside one that was admitted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Scope {
    own_budget: u32,
    nested_budget: u32,
    in_goal_turn: bool,
    hops: u32,
}

impl Default for Scope {
    fn default() -> Self {
        Self::with_budget(MAX_SEND_DEPTH)
    }
}

impl Scope {
    /// The top, where the caller allows sends to nest `budget` deep, or [`MAX_SEND_DEPTH`] if less.
    pub fn with_budget(budget: u32) -> Self {
        let budget = budget.min(MAX_SEND_DEPTH);
        Self { own_budget: budget, nested_budget: budget, in_goal_turn: false, hops: 0 }
    }

    /// This scope after `hops` hops of a hook chain, for a host that is a new process at each.
    #[must_use]
    pub const fn after_hops(self, hops: u32) -> Self {
        Self { hops, ..self }
    }

    /// The recursion budget that the next nested send gets.
    pub const fn budget(self) -> u32 {
        self.nested_budget
    }
}

/// One session of a host, with its count of model calls.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Session {
    turns: u32,
    turn_cap: Option<NonZeroU32>,
    hook_cap: u32,
}

impl Default for Session {
    fn default() -> Self {
        Self { turns: 0, turn_cap: None, hook_cap: DEFAULT_HOOK_BLOCKING_CAP }
    }
}

impl Session {
    /// With a cap on counted sends; `None`, the default, is unlimited.
    #[must_use]
    pub const fn with_turn_cap(self, turn_cap: Option<NonZeroU32>) -> Self {
        Self { turn_cap, ..self }
    }

    /// With the block in a row at which a Stop hook pauses the Goal, up to
    /// [`MAX_HOOK_BLOCKING_CAP`].
    #[must_use]
    pub fn with_hook_cap(self, blocks: u32) -> Self {
        Self { hook_cap: blocks.min(MAX_HOOK_BLOCKING_CAP), ..self }
    }

    /// With `turns` already counted, for a session that outlives a process.
    #[must_use]
    pub const fn with_turns(self, turns: u32) -> Self {
        Self { turns, ..self }
    }

    /// How many sends have been counted.
    pub const fn turns(&self) -> u32 {
        self.turns
    }

    /// Decides whether a send inside `outer` may go, and counts it if it does.
    pub fn admit(&mut self, kind: SendKind, outer: Scope) -> Result<Scope, Denied> {
        let (own_budget, hops) = match kind {
            // Not decremented: a chain would use the budget up before it reached its own cap.
            SendKind::StopHookHop => (outer.own_budget, self.next_hop(outer)?),
            SendKind::UserPrompt | SendKind::GoalTurn => (outer.nested_budget, 0),
            SendKind::ToolContinuation | SendKind::Steering | SendKind::Retry => {
                (outer.nested_budget, outer.hops)
            }
        };
        let nested_budget = own_budget.checked_sub(1).ok_or(Denied::SendBudget)?;

        let in_goal_turn = match kind {
            SendKind::GoalTurn => true,
            SendKind::UserPrompt | SendKind::StopHookHop => false,
            SendKind::ToolContinuation | SendKind::Steering | SendKind::Retry => outer.in_goal_turn,
        };
        // A Goal's turns are exempt, with all that is sent inside them: the session cap counts every
        // model call, so it would kill a healthy Goal that has budgets of its own.
        // A retry is exempt because the send that it repeats was already counted.
        if !in_goal_turn && kind != SendKind::Retry {
            if self.turn_cap.is_some_and(|cap| self.turns >= cap.get()) {
                return Err(Denied::SessionTurns);
            }
            self.turns = self.turns.saturating_add(1);
        }
        Ok(Scope { own_budget, nested_budget, in_goal_turn, hops })
    }

    fn next_hop(&self, outer: Scope) -> Result<u32, Denied> {
        match outer.hops.saturating_add(1) {
            hop if hop >= self.hook_cap => Err(Denied::HookCap),
            hop if hop > MAX_HOOK_HOPS => Err(Denied::HookChain),
            hop => Ok(hop),
        }
    }
}
