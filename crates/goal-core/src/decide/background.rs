//! Waits for work that an agent left running without asking for one.

use std::time::Duration;

use super::Draft;
use crate::limits::{BRIEF_JOB_WAIT, JOB_WAIT, MAX_PAUSE_REASON_CHARS, MAX_WAIT};
use crate::{Actor, Background, Event, Goal, Streak, TurnKind, WaitKind, text};

/// The wait, with its reason, after a turn that proposed nothing.
pub(super) fn implied_wait(
    goal: &Goal,
    kind: TurnKind,
    (work, reason): &(Background, String),
    progress: Option<u64>,
) -> Option<(Duration, String)> {
    let is_idle = progress == Some(0);
    let earlier = if is_idle && kind != TurnKind::User { goal.streak(Streak::Waits) } else { 0 };
    let duration = match (work, earlier) {
        (Background::Commands, _) if !is_idle => return None,
        (Background::Commands, 0) => BRIEF_JOB_WAIT,
        _ => JOB_WAIT.saturating_mul(2_u32.saturating_pow(earlier.saturating_sub(1))),
    };
    Some((duration.min(MAX_WAIT), text::one_line(reason, MAX_PAUSE_REASON_CHARS)))
}

impl Draft {
    pub(super) fn end_wait(&mut self) {
        let wait = self.state.goal().and_then(Goal::wait);
        if wait.is_some_and(|wait| wait.kind == WaitKind::Agent) {
            self.emit(Actor::Runtime, Event::WaitEnded);
        }
    }
}
