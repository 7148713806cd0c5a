//! One Goal, and how to read it.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::in_turn::{Agents, Assignment, Billing};
use crate::budget::Meters;
use crate::checks::CheckMemory;
use crate::delivery::Delivery;
use crate::facts::Fact;
use crate::limits::DEFAULT_NO_PROGRESS_LIMIT;
use crate::memory::Memory;
use crate::window::Catalog;
use crate::{
    Budget, GoalId, GoalRef, Meter, Permit, Proposal, Status, Stop, Streak, Timestamp, TurnKind,
    Usage, Wait, WaitKind,
};

/// An objective with its meters, ceilings and streaks.
///
/// Store a [`State`](crate::State), which has a version, and show a
/// [`StatusView`](crate::view::StatusView): a Goal's own serialized form is no stable format.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Goal {
    pub(crate) reference: GoalRef,
    pub(crate) objective: Arc<str>,
    pub(crate) created_at: Timestamp,
    pub(crate) phase: Phase,
    pub(crate) meters: Meters,
    pub(crate) usage: Usage,
    pub(crate) rules: Rules,
    pub(crate) streaks: BTreeMap<Streak, u32>,
    pub(crate) wind_down_owed: bool,
    pub(crate) turns_started: u64,
    /// The newest turn that was cancelled, or 0.
    pub(crate) last_cancelled: u64,
    pub(crate) inbox: Inbox,
    pub(crate) briefing: Briefing,
    pub(crate) catalog: Catalog,
    pub(crate) protects_files: bool,
    pub(crate) notes: BTreeMap<Arc<str>, Arc<str>>,
    #[serde(skip)]
    pub(crate) agents: Agents,
    #[serde(skip)]
    pub(crate) billing: Billing,
    /// Kept from the first turn that has an agent assigned.
    #[serde(skip)]
    pub(crate) memory: Option<Arc<Memory>>,
    #[serde(skip)]
    pub(crate) recorded: crate::Recorded,
    #[serde(skip)]
    pub(crate) scoring: Option<crate::scoring::Scoring>,
    #[serde(skip)]
    pub(crate) checks: Arc<CheckMemory>,
    /// What the last verification has shown, until the work goes on.
    #[serde(skip)]
    pub(crate) proof: Arc<crate::Proof>,
    #[serde(skip)]
    pub(crate) branch: Option<String>,
    #[serde(skip)]
    pub(crate) facts: Arc<Vec<Fact>>,
    #[serde(skip)]
    pub(crate) delivery: Delivery,
}

/// Only an active Goal has work, and only a stopped one has a reason.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Phase {
    Active { work: Option<Work>, wait: Option<Wait> },
    Stopped(Stop),
}

impl Phase {
    pub(crate) const IDLE: Self = Self::Active { work: None, wait: None };
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Work {
    Turn(Box<RunningTurn>),
    Verification { permit: Permit, proposal: Proposal, empty: bool },
    Checkpoint { permit: Permit },
}

impl Work {
    pub(crate) fn permit(&self) -> Permit {
        match self {
            Self::Turn(turn) => turn.permit,
            Self::Verification { permit, .. } | Self::Checkpoint { permit } => *permit,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct RunningTurn {
    pub(crate) permit: Permit,
    pub(crate) number: u64,
    pub(crate) kind: TurnKind,
    /// The budget that was already spent when it began.
    pub(crate) began_past: Option<Budget>,
    pub(crate) usage: Usage,
    pub(crate) has_evidence: bool,
    pub(crate) reported_progress: Option<u64>,
    pub(crate) proposal: Option<Proposal>,
    pub(crate) quoted: Vec<Proposal>,
    pub(crate) wait: Option<(Duration, String)>,
    pub(crate) grace_until: Option<Timestamp>,
    #[serde(skip)]
    pub(crate) assignment: Option<Assignment>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Rules {
    pub(crate) no_progress_limit: u32,
    pub(crate) grace: Option<Duration>,
    pub(crate) checkpoints: bool,
}

/// The user's messages. One leaves only when a turn that was given it finishes.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Inbox {
    pub(crate) waiting: VecDeque<Arc<str>>,
    pub(crate) deferred: VecDeque<Arc<str>>,
    pub(crate) dropped: Vec<Arc<str>>,
}

/// What earlier turns leave for the next prompt.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Briefing {
    pub(crate) objective_changed: bool,
    pub(crate) feedback: Option<Arc<str>>,
    pub(crate) stall: Option<Stall>,
    pub(crate) last_proposal: Option<Proposal>,
    pub(crate) last_words: Option<Arc<str>>,
    pub(crate) hand_off: Option<Arc<str>>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Stall {
    pub(crate) repeated: String,
    pub(crate) refused: Option<String>,
}

impl Goal {
    pub(crate) fn new(id: GoalId, objective: &str, created_at: Timestamp) -> Self {
        Self {
            reference: GoalRef::new(id, 1),
            objective: objective.into(),
            created_at,
            phase: Phase::IDLE,
            meters: Meters::default(),
            usage: Usage::default(),
            rules: Rules {
                no_progress_limit: DEFAULT_NO_PROGRESS_LIMIT,
                grace: None,
                checkpoints: false,
            },
            streaks: BTreeMap::new(),
            wind_down_owed: true,
            turns_started: 0,
            last_cancelled: 0,
            inbox: Inbox::default(),
            briefing: Briefing::default(),
            catalog: Catalog::default(),
            protects_files: false,
            notes: BTreeMap::new(),
            agents: Agents::default(),
            billing: Billing::default(),
            memory: None,
            recorded: crate::Recorded::default(),
            scoring: None,
            checks: Arc::default(),
            proof: Arc::default(),
            branch: None,
            facts: Arc::default(),
            delivery: Delivery::default(),
        }
    }

    /// Its id.
    pub const fn id(&self) -> GoalId {
        self.reference.id()
    }

    /// Which wording of the objective this is, from 1.
    pub const fn revision(&self) -> u64 {
        self.reference.revision()
    }

    /// Its id and revision, as a control expects them.
    pub const fn reference(&self) -> GoalRef {
        self.reference
    }

    /// What it is to achieve.
    pub fn objective(&self) -> &str {
        &self.objective
    }

    /// The branch that its work goes to, unless it works in its project's own folder.
    pub fn branch(&self) -> Option<&str> {
        self.branch.as_deref()
    }

    /// Whether it gets turns.
    pub fn status(&self) -> Status {
        self.stop().map_or(Status::Active, |stop| stop.kind.status())
    }

    /// Why it is not active.
    pub const fn stop(&self) -> Option<&Stop> {
        if let Phase::Stopped(stop) = &self.phase { Some(stop) } else { None }
    }

    /// One budget's meter and ceiling, as last recorded.
    pub fn meter(&self, budget: Budget) -> Meter {
        self.meters.get(budget)
    }

    /// The tokens and cost reported so far. Unlike a meter, this tells unknown from zero.
    pub const fn usage(&self) -> Usage {
        self.usage
    }

    /// The length of a streak.
    pub fn streak(&self, streak: Streak) -> u32 {
        self.streaks.get(&streak).copied().unwrap_or(0)
    }

    /// The [declared agent](crate::Command::declare_agents) of the running turn, or else of the latest.
    pub fn agent(&self) -> Option<&str> {
        self.agents.latest.as_deref()
    }

    /// What the last wind-down said was done, what remains and what comes next.
    pub fn hand_off(&self) -> Option<&str> {
        self.briefing.hand_off.as_deref()
    }

    /// The user's messages that no finished turn has seen, oldest first. On a complete Goal, these
    /// never ran.
    pub fn unanswered_messages(&self) -> impl Iterator<Item = &str> {
        let Inbox { waiting, deferred, dropped } = &self.inbox;
        dropped.iter().chain(deferred).chain(waiting).map(|message| &**message)
    }

    /// Where the record of its workspace stands.
    #[doc(hidden)]
    pub const fn recorded(&self) -> &crate::Recorded {
        &self.recorded
    }

    /// A note that the host left with [`Command::note`](crate::Command::note).
    pub fn note(&self, key: &str) -> Option<&str> {
        self.notes.get(key).map(|value| &**value)
    }

    /// The running turn's permit, provided that no turn from `first` on was cancelled.
    ///
    /// An agent process that serves many turns can be given only its first permit. This turns that
    /// into the current one, and stops doing so when the process should have been ended.
    #[doc(hidden)]
    pub fn permit_since(&self, first: Permit) -> Option<Permit> {
        let current = self.turn()?.permit;
        let unbroken = self.last_cancelled < first.turn && first.turn <= current.turn;
        (current.goal == first.goal && unbroken).then_some(current)
    }

    /// Whether the turn under `permit` is the last that was cancelled.
    #[doc(hidden)]
    pub fn just_cancelled(&self, permit: Permit) -> bool {
        permit.goal.id() == self.id() && permit.turn == self.last_cancelled
    }

    pub(crate) const fn is_active(&self) -> bool {
        self.stop().is_none()
    }

    pub(crate) fn spent_budget(&self) -> Option<Budget> {
        self.meters.spent().next()
    }

    pub(crate) const fn work(&self) -> Option<&Work> {
        if let Phase::Active { work, .. } = &self.phase { work.as_ref() } else { None }
    }

    pub(crate) const fn wait(&self) -> Option<&Wait> {
        if let Phase::Active { wait, .. } = &self.phase { wait.as_ref() } else { None }
    }

    /// The wait, once it has begun. The agent's own follows a checkpoint; a provider's holds one up.
    pub(crate) fn present_wait(&self) -> Option<&Wait> {
        self.wait().filter(|wait| wait.kind == WaitKind::Provider || self.work().is_none())
    }

    pub(crate) fn turn(&self) -> Option<&RunningTurn> {
        if let Some(Work::Turn(turn)) = self.work() { Some(turn) } else { None }
    }
}
