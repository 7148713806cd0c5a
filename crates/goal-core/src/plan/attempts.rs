//! The rules for a plan whose tasks run on workers, any of which may die or come back late.
//!
//! An *attempt* is one worker's go at a task. Each has a number, and only a task's latest counts.

use super::event::{Event, Stop, StopCause};
use super::ids::TaskName;
use super::state::Plan;
use super::task::{Stage, Task};
use crate::limits::MAX_LOST_WORKERS;
use crate::{Assurance, CommitId, GoalId, PauseKind, StopKind, Tokens, Usage};

/// A commit that has passed, and that the branch is to move to.
#[derive(Clone, Copy, Debug)]
pub struct Approval<'a> {
    /// Whose work it is.
    pub task: &'a Task,
    /// Where the branch must still be.
    pub parent: &'a CommitId,
    /// Where it goes.
    pub commit: &'a CommitId,
    /// What the completion of the task's Goal rests on.
    pub assurance: Option<Assurance>,
}

impl Plan {
    /// Whether the attempt of this number may still speak for `task`.
    pub fn holds(&self, task: &TaskName, attempt: u64) -> bool {
        self.task(task).is_some_and(|task| task.attempt == attempt && task.stage.is_busy())
    }

    /// The landing that is due.
    pub fn approval(&self) -> Option<Approval<'_>> {
        let (name, merge) = self.approved()?;
        let place = self.queue.place(name)?;
        Some(Approval {
            task: self.task(name)?,
            parent: &merge.parent,
            commit: place.commit()?,
            assurance: place.submission.assurance,
        })
    }

    /// An approved task is not handed back, since it may be on the branch already.
    pub(super) fn handing_back(&self, name: TaskName, is_lost: bool) -> Vec<Event> {
        let may_leave =
            |task: &&Task| task.stage.is_busy() && !matches!(task.stage, Stage::Approved(_));
        let Some(task) = self.task(&name).filter(may_leave) else { return Vec::new() };
        let stop = |cause, reason| self.stopping(name.clone(), Stop { cause, reason });
        if !self.is_open {
            let interrupted = StopCause::Goal(StopKind::Paused(PauseKind::Interrupted));
            return stop(interrupted, "Its plan was paused.".to_owned());
        }
        if is_lost && task.lost_workers + 1 >= MAX_LOST_WORKERS {
            let reason = format!(
                "{MAX_LOST_WORKERS} workers were lost while they had it. See whether it uses up a machine's memory or disk."
            );
            return stop(StopCause::Failed, reason);
        }
        vec![Event::HandedBack { task: name, is_lost }]
    }

    /// What `goal` had spent beyond the `usage` that it goes on from. That stays spent.
    pub(super) fn spent_beyond(&self, task: &TaskName, goal: GoalId, usage: Usage) -> Usage {
        let known =
            self.spent.get(task).and_then(|goals| goals.get(&goal)).copied().unwrap_or_default();
        let tokens = |usage: Usage| usage.tokens().map_or(0, Tokens::total);
        let cost = |usage: Usage| usage.cost_micros().unwrap_or(0);
        let beyond = match tokens(known).saturating_sub(tokens(usage)) {
            0 => Usage::default(),
            count => Tokens::from_total(count).into(),
        };
        match cost(known).saturating_sub(cost(usage)) {
            0 => beyond,
            micros => beyond.with_cost_micros(micros),
        }
    }
}
