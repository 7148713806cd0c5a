//! A plan as its events leave it.

use std::collections::{BTreeMap, BTreeSet};

use super::event::{Chore, Limit, Scope, Stop, Terms};
use super::guards::Guards;
use super::ids::TaskName;
use super::landing::Merge;
use super::queue::{Queue, Trial};
use super::task::{Stage, Task};
use crate::{Budget, CommitId, GoalId, Timestamp, Usage};

/// How a run leaves a plan.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome<'a> {
    /// Every task has landed, or was rejected since.
    Landed,
    /// One of the totals is spent.
    Spent(Budget),
    /// This task was the first to stop.
    Stopped(&'a Task, &'a Stop),
    /// Nothing stands in the way of going on.
    Unfinished,
}

/// The tasks of a plan, what they have spent, and what has landed.
#[derive(Clone, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Plan {
    pub(super) terms: Option<Terms>,
    pub(super) tasks: Vec<Task>,
    pub(super) index: BTreeMap<TaskName, usize>,
    /// Tasks may start.
    pub(super) is_open: bool,
    pub(super) is_paused: bool,
    pub(super) scope: Scope,
    /// The tasks that the user has asked for in this run.
    pub(super) asked: BTreeSet<TaskName>,
    pub(super) slots: BTreeMap<TaskName, usize>,
    pub(super) queue: Queue,
    /// The tasks that need no more than their landing, until they start.
    pub(super) verified: BTreeSet<TaskName>,
    /// The tasks that have a stop, earliest first.
    pub(super) stopped: Vec<TaskName>,
    /// Kept for tasks that have left the file too.
    pub(super) spent: BTreeMap<TaskName, BTreeMap<GoalId, Usage>>,
    pub(super) used: BTreeMap<Budget, u64>,
    /// What was spent in turns that were lost with their workers.
    pub(super) lost: BTreeMap<TaskName, Usage>,
    /// How many attempts have begun.
    pub(super) attempts: u64,
    pub(super) limits: BTreeMap<String, Limit>,
    pub(super) has_news: bool,
    pub(super) guards: Guards,
    pub(super) given_up: Option<(Chore, Stop)>,
    pub(super) base: Option<CommitId>,
    pub(super) last_commit: Option<CommitId>,
}

impl Plan {
    /// What it last ran under; `None` if it never has.
    pub const fn terms(&self) -> Option<&Terms> {
        self.terms.as_ref()
    }

    /// The tasks in the file's order, after the chores and any that landed and have left the file.
    pub fn tasks(&self) -> &[Task] {
        &self.tasks
    }

    /// The task of this name.
    pub fn task(&self, name: &TaskName) -> Option<&Task> {
        self.tasks.get(*self.index.get(name)?)
    }

    /// The tasks that `task` comes after, and that have not landed.
    pub fn awaited_by<'a>(&'a self, task: &'a Task) -> impl Iterator<Item = &'a TaskName> {
        let names = task.outline.after.iter();
        names.filter(|name| !self.task(name).is_some_and(|other| other.stage.has_landed()))
    }

    /// The task for which the branch may have moved already. After a crash the host settles it first.
    pub fn approved(&self) -> Option<(&TaskName, &Merge)> {
        self.tasks.iter().find_map(|task| match &task.stage {
            Stage::Approved(merge) => Some((&task.outline.name, merge)),
            _ => None,
        })
    }

    /// What the landed tasks hold every landing to.
    pub const fn guards(&self) -> &Guards {
        &self.guards
    }

    /// What `task` is held to by the landed tasks. A rejection or a revision lifts some of that.
    pub fn guards_once_landed(&self, task: &TaskName) -> Guards {
        self.lifted(self.guards.clone(), task)
    }

    /// What the trial of `task` is held to: by the landed tasks, and by those ahead of it.
    pub fn guards_for(&self, task: &TaskName) -> Guards {
        let mut guards = self.guards.clone();
        for place in self.queue.ahead_of(task) {
            guards = self.lifted(guards, &place.task);
            if let Some(commit) = place.commit() {
                guards.expect(
                    &place.task,
                    commit,
                    &place.submission.checks,
                    &place.submission.protection,
                );
            }
        }
        self.lifted(guards, task)
    }

    fn lifted(&self, mut guards: Guards, task: &TaskName) -> Guards {
        match self.task(task).and_then(|task| task.chore.as_ref()) {
            Some(Chore::Reject { tasks, shared }) => guards.reject(tasks, shared),
            _ => guards.release(task),
        }
        guards
    }

    /// The trial that `task` has now.
    pub fn trial(&self, task: &TaskName) -> Option<&Trial> {
        self.queue.place(task)?.trial.as_ref()
    }

    /// The task that `task` waits for, while that resolves a conflict in a file that both change.
    pub fn holder_of(&self, task: &TaskName) -> Option<&TaskName> {
        self.queue.holder_of(task)
    }

    /// The task that has landed as `commit`, or is to.
    pub fn author_of(&self, commit: &CommitId) -> Option<&TaskName> {
        let is_author = |task: &&Task| {
            task.commits.contains(commit)
                || task.stage.is_busy()
                    && self
                        .trial(&task.outline.name)
                        .is_some_and(|it| it.commit.as_ref() == Some(commit))
        };
        self.tasks.iter().find(is_author).map(|task| &task.outline.name)
    }

    /// A number from 1 that no other task has while this one is under way.
    pub fn slot(&self, task: &TaskName) -> Option<usize> {
        self.slots.get(task).copied()
    }

    /// Whether another task has `slot` already, or may yet get it in this run.
    pub fn may_use_slot_again(&self, slot: usize) -> bool {
        self.slots.values().any(|taken| *taken == slot)
            || self.is_open
                && self.scope == Scope::All
                && self.tasks.iter().any(|task| task.stage == Stage::Pending)
    }

    /// The commit that the first task landed on, or the last that an update has brought in.
    pub const fn base(&self) -> Option<&CommitId> {
        self.base.as_ref()
    }

    /// The user's last wish, if that was a chore which could not be done, with the reason.
    pub const fn given_up(&self) -> Option<&(Chore, Stop)> {
        self.given_up.as_ref()
    }

    /// Whether tasks may start.
    pub const fn is_open(&self) -> bool {
        self.is_open
    }

    /// Whether its last run was told to stop.
    pub const fn is_paused(&self) -> bool {
        self.is_paused
    }

    /// The commit of the task that landed last.
    pub fn last_commit(&self) -> Option<&CommitId> {
        self.last_commit.as_ref()
    }

    /// What the Goals of a task have spent.
    pub fn usage_of(&self, task: &TaskName) -> Usage {
        let goals = self.spent.get(task).into_iter().flat_map(BTreeMap::values);
        goals.chain(self.lost.get(task)).fold(Usage::default(), |sum, usage| sum + *usage)
    }

    /// What all tasks have spent. Unlike [`used`](Self::used), this tells unknown from zero.
    pub fn usage(&self) -> Usage {
        self.spent.keys().fold(Usage::default(), |sum, task| sum + self.usage_of(task))
    }

    /// The plan's meter. Time is that of the plan, not the sum of its tasks'.
    pub fn used(&self, budget: Budget) -> u64 {
        self.used.get(&budget).copied().unwrap_or(0)
    }

    /// The ceiling on the whole plan.
    pub fn total(&self, budget: Budget) -> Option<u64> {
        self.terms.as_ref()?.totals.get(&budget).copied()
    }

    /// What remains of a total.
    pub fn left(&self, budget: Budget) -> Option<u64> {
        Some(self.total(budget)?.saturating_sub(self.used(budget)))
    }

    /// The first total that is spent.
    pub fn spent_budget(&self) -> Option<Budget> {
        Budget::ALL.iter().copied().find(|budget| self.left(*budget) == Some(0))
    }

    /// How many tasks are under way.
    pub fn busy(&self) -> usize {
        self.tasks.iter().filter(|task| task.stage.is_busy()).count()
    }

    /// The agents whose providers take no work at `now`.
    pub fn limits(&self, now: Timestamp) -> impl Iterator<Item = (&str, &Limit)> {
        let in_force = self.limits.iter().filter(move |(_, limit)| now < limit.until);
        in_force.map(|(agent, limit)| (agent.as_str(), limit))
    }

    /// Whether anything has happened since the user was last told how the plan stands.
    pub const fn has_news(&self) -> bool {
        self.has_news
    }

    /// Whether this run has nothing more to do or to wait for.
    pub fn is_over(&self) -> bool {
        self.busy() == 0 && self.startable().next().is_none()
    }

    /// The tasks that lack only a free job.
    pub(super) fn startable(&self) -> impl Iterator<Item = &Task> {
        let has_budget = self.spent_budget().is_none();
        self.tasks.iter().filter(move |task| {
            if !self.is_open || task.stage != Stage::Pending {
                return false;
            }
            let name = &task.outline.name;
            let may_be_free = task.chore.is_some() || self.verified.contains(name);
            let is_wanted = self.scope == Scope::All || self.asked.contains(name);
            // A task that is revised has had what it came after.
            let is_ready = task.revision.is_some() || self.awaited_by(task).next().is_none();
            (has_budget || may_be_free) && is_wanted && is_ready
        })
    }

    /// How things stand.
    pub fn outcome(&self) -> Outcome<'_> {
        if self.tasks.iter().all(|task| task.stage.is_settled()) {
            return Outcome::Landed;
        }
        let stopped = self.stopped.iter().filter_map(|name| self.task(name));
        let first = stopped
            .filter(|task| task.stage == Stage::Stopped)
            .find_map(|task| Some(Outcome::Stopped(task, task.stop.as_ref()?)));
        self.spent_budget().map(Outcome::Spent).or(first).unwrap_or(Outcome::Unfinished)
    }
}
