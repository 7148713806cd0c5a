//! What the events add up to.

mod apply;
mod apply_in_turn;
mod goal;
mod in_turn;
mod snapshot;

use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};

pub use self::goal::Goal;
pub(crate) use self::goal::{Phase, RunningTurn, Stall, Work};
pub(crate) use self::in_turn::Assignment;
pub use self::snapshot::FORMAT_VERSION;
use self::snapshot::Snapshot;
use crate::limits::{HEARTBEAT, SLEEP_GAP};
use crate::{AgentTerms, Budget, GoalRef, Host, Permit, Task, Timestamp};

/// An objective that an agent suggested. It does nothing until the user approves it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Offer {
    pub(crate) objective: String,
    pub(crate) replaces: Option<GoalRef>,
}

impl Offer {
    /// The objective of the Goal that approval would create.
    pub fn objective(&self) -> &str {
        &self.objective
    }

    /// The Goal that was current when the offer was made, and that approval would replace.
    pub const fn replaces(&self) -> Option<GoalRef> {
        self.replaces
    }
}

/// The current Goal, if any, and its host. Start from the default and [`apply`](Self::apply) every
/// record in order.
///
/// A serialized state is a snapshot: it carries a version, and later releases read it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "Snapshot", into = "Snapshot")]
pub struct State {
    /// Shared, so that a draft or a task costs no copy until something changes.
    pub(crate) goal: Option<Arc<Goal>>,
    pub(crate) host: Option<Host>,
    pub(crate) last_recorded: Timestamp,
    pub(crate) offer: Option<Offer>,
    /// Those that the attached host has declared.
    pub(crate) agents: Vec<AgentTerms>,
}

impl State {
    /// The current Goal.
    pub fn goal(&self) -> Option<&Goal> {
        self.goal.as_deref()
    }

    /// The host that last attached and has not left.
    pub const fn host(&self) -> Option<Host> {
        self.host
    }

    /// The objective that an agent suggested and that awaits the user.
    pub const fn offer(&self) -> Option<&Offer> {
        self.offer.as_ref()
    }

    /// Whether the attached host is one that stays running. If it is not in fact running, send
    /// [`Command::host_lost`](crate::Command::host_lost) before any other command.
    pub const fn needs_lease(&self) -> bool {
        matches!(self.host, Some(Host::Resident | Host::Heartbeating))
    }

    /// What the attached host should be doing. `None` once the Goal has stopped.
    pub fn task(&self) -> Option<Task> {
        self.host.and(self.goal.as_ref()).and_then(Task::of)
    }

    /// Whether the work under `permit` should go on. Once this is false, cancel it.
    pub fn holds(&self, permit: Permit) -> bool {
        self.host.is_some() && self.goal().and_then(Goal::work).map(Work::permit) == Some(permit)
    }

    /// How long from `now` until a [`Command::tick`](crate::Command::tick) is due: for a heartbeat,
    /// the end of a wait or of a grace period, or the time ceiling and its overrun.
    pub fn next_tick(&self, now: Timestamp) -> Option<Duration> {
        let host = self.host?;
        let goal = self.goal().filter(|goal| goal.is_active())?;
        if now < self.last_recorded {
            return Some(Duration::ZERO);
        }
        let heartbeat = (host == Host::Heartbeating).then_some(HEARTBEAT);
        let time = goal.meter(Budget::Time);
        let clock_runs = self.needs_lease();
        let time_left = match time.ceiling() {
            Some(ceiling) if clock_runs && !time.is_spent() => {
                Some(Duration::from_millis(ceiling - time.used()))
            }
            _ => None,
        };
        let thresholds = if clock_runs { goal.thresholds(Budget::Time) } else { None };
        let in_turn = thresholds.map(|it| it.wrap_up.unwrap_or(it.cut).saturating_sub(time.used()));
        let relative = [heartbeat, time_left, in_turn.map(Duration::from_millis)]
            .map(|due| Some(self.last_recorded.after(due?)));
        let wait = goal.present_wait().map(|wait| wait.until);
        let grace = goal.turn().and_then(|turn| turn.grace_until);
        relative.into_iter().chain([wait, grace]).flatten().min().map(|due| due.since(now))
    }

    /// The active time that has passed since the last record, and is not charged yet.
    pub(crate) fn uncharged_time(&self, now: Timestamp) -> Duration {
        let gap = now.since(self.last_recorded);
        let running = self.needs_lease() && self.goal().is_some_and(Goal::is_active);
        let slept = self.host == Some(Host::Heartbeating) && gap > SLEEP_GAP;
        if running && !slept { gap } else { Duration::ZERO }
    }
}
