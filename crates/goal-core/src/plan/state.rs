//! A plan as its events leave it. No rule lives in the fold.

use std::collections::{BTreeMap, BTreeSet, VecDeque};

use super::event::{Check, Event, Limit, Merge, Outline, Protection, Stop, Terms};
use super::ids::TaskName;
use crate::{Assurance, Budget, CommitId, GoalId, Timestamp, Tokens, Usage};

/// How far a task has come.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Stage {
    /// It has yet to start in this run.
    Pending,
    /// Its Goal is at work.
    Running,
    /// It waits for its turn to land.
    Queued,
    /// It is being merged and checked.
    Merging,
    /// It has passed, and the branch is about to move.
    Approved(Merge),
    /// It is on the branch, as this commit.
    Landed(CommitId),
    /// See [`Task::stop`].
    Stopped,
}

impl Stage {
    /// Whether it takes up one of the plan's jobs.
    pub const fn is_busy(&self) -> bool {
        matches!(self, Self::Running | Self::Queued | Self::Merging | Self::Approved(_))
    }

    /// The task's commit, once it is on the branch.
    pub const fn commit(&self) -> Option<&CommitId> {
        if let Self::Landed(commit) = self { Some(commit) } else { None }
    }

    /// Whether the task is on the branch.
    pub const fn has_landed(&self) -> bool {
        matches!(self, Self::Landed(_))
    }
}

/// One task of a plan.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Task {
    /// Its name and its place in the order.
    pub outline: Outline,
    /// How far it has come.
    pub stage: Stage,
    /// Its latest Goal.
    pub goal: Option<GoalId>,
    /// Its last stop, until it is worked on again.
    pub stop: Option<Stop>,
    /// What its Goal's completion rested on, once it has landed.
    pub assurance: Option<Assurance>,
}

/// How a run leaves a plan.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome<'a> {
    /// Every task has landed.
    Landed,
    /// One of the totals is spent.
    Spent(Budget),
    /// This task was the first to stop.
    Stopped(&'a Task, &'a Stop),
    /// Nothing stands in the way of going on.
    Unfinished,
}

/// The tasks of a plan, what they have spent, and what has landed.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Plan {
    terms: Option<Terms>,
    pub(super) tasks: Vec<Task>,
    index: BTreeMap<TaskName, usize>,
    /// Tasks may start.
    pub(super) is_open: bool,
    pub(super) queue: VecDeque<TaskName>,
    /// The tasks that need no more than their landing, until they start.
    verified: BTreeSet<TaskName>,
    /// The tasks that have a stop, earliest first.
    stopped: Vec<TaskName>,
    /// Kept for tasks that have left the file too.
    pub(super) spent: BTreeMap<TaskName, BTreeMap<GoalId, Usage>>,
    used: BTreeMap<Budget, u64>,
    pub(super) limits: BTreeMap<String, Limit>,
    has_news: bool,
    checks: Vec<Check>,
    protections: Vec<(CommitId, Protection)>,
    last_commit: Option<CommitId>,
}

fn amounts(usage: Usage) -> [(Budget, u64); 2] {
    let tokens = usage.tokens().map_or(0, Tokens::total);
    [(Budget::Tokens, tokens), (Budget::Cost, usage.cost_micros().unwrap_or(0))]
}

impl Plan {
    /// What it last ran under; `None` if it never has.
    pub const fn terms(&self) -> Option<&Terms> {
        self.terms.as_ref()
    }

    /// The tasks in the file's order, after any that landed and have left the file.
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

    /// The checks of every landed task, each command once.
    pub fn checks(&self) -> &[Check] {
        &self.checks
    }

    /// What a task with the checks `own` must pass to land. Its own come first.
    pub fn checks_with(&self, own: &[Check]) -> Vec<Check> {
        let mut checks = Vec::new();
        own.iter().chain(&self.checks).for_each(|check| check.clone().join(&mut checks));
        checks
    }

    /// What landed tasks protect, each with the newest commit that asked for it.
    pub fn protections(&self) -> &[(CommitId, Protection)] {
        &self.protections
    }

    /// The commit of the task that landed last.
    pub fn last_commit(&self) -> Option<&CommitId> {
        self.last_commit.as_ref()
    }

    /// What the Goals of a task have spent.
    pub fn usage_of(&self, task: &TaskName) -> Usage {
        let goals = self.spent.get(task).into_iter().flat_map(BTreeMap::values);
        goals.fold(Usage::default(), |sum, usage| sum + *usage)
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
            let may_start =
                self.is_open && (has_budget || self.verified.contains(&task.outline.name));
            may_start && task.stage == Stage::Pending && self.awaited_by(task).next().is_none()
        })
    }

    /// How things stand.
    pub fn outcome(&self) -> Outcome<'_> {
        if self.tasks.iter().all(|task| task.stage.has_landed()) {
            return Outcome::Landed;
        }
        let stopped = self.stopped.iter().filter_map(|name| self.task(name));
        let first = stopped
            .filter(|task| task.stage == Stage::Stopped)
            .find_map(|task| Some(Outcome::Stopped(task, task.stop.as_ref()?)));
        self.spent_budget().map(Outcome::Spent).or(first).unwrap_or(Outcome::Unfinished)
    }

    /// Folds one event in. One that names no task of the plan does no harm.
    pub fn apply(&mut self, event: &Event) {
        match event {
            Event::Outlined { tasks } => self.outline(tasks),
            Event::Opened { terms } => {
                (self.terms, self.is_open) = (Some(terms.clone()), true);
                self.reset(|stage| *stage == Stage::Stopped);
            }
            Event::Halted => self.is_open = false,
            Event::Closed => {
                self.is_open = false;
                // The user may have changed plans or keys by the next run.
                self.limits.clear();
                self.queue.clear();
                self.reset(|stage| {
                    matches!(stage, Stage::Running | Stage::Queued | Stage::Merging)
                });
            }
            Event::FoundVerified { task } => self.verified.extend([task.clone()]),
            Event::Started { task } | Event::SentBack { task } => {
                self.verified.remove(task);
                self.enter(task, Stage::Running);
            }
            Event::Working { task, goal } => {
                self.has_news = true;
                self.stopped.retain(|other| other != task);
                self.change(task, |task| (task.goal, task.stop) = (Some(*goal), None));
            }
            Event::Spent { task, goal, usage } => {
                let before = self.spent.entry(task.clone()).or_default().insert(*goal, *usage);
                let before = amounts(before.unwrap_or_default());
                for ((budget, now), (_, before)) in amounts(*usage).into_iter().zip(before) {
                    self.charge(budget, now.saturating_sub(before));
                }
            }
            Event::TimeCharged { millis } => self.charge(Budget::Time, *millis),
            Event::Limited { agent, limit } => _ = self.limits.insert(agent.clone(), limit.clone()),
            Event::Announced => self.has_news = false,
            Event::Queued { task } => {
                self.enter(task, Stage::Queued);
                self.queue.push_back(task.clone());
            }
            Event::Merging { task } => self.enter(task, Stage::Merging),
            Event::Approved { task, merge } => self.enter(task, Stage::Approved(merge.clone())),
            Event::Landed { task, commit, assurance } => {
                if let Some(Stage::Approved(merge)) = self.task(task).map(|it| it.stage.clone()) {
                    merge.checks.into_iter().for_each(|check| check.join(&mut self.checks));
                    if merge.protection != Protection::default() {
                        self.protections.retain(|(_, earlier)| *earlier != merge.protection);
                        self.protections.push((commit.clone(), merge.protection));
                    }
                }
                self.enter(task, Stage::Landed(commit.clone()));
                self.change(task, |task| task.assurance = *assurance);
                (self.last_commit, self.has_news) = (Some(commit.clone()), true);
            }
            Event::Stopped { task, stop } => {
                if !self.stopped.contains(task) {
                    self.has_news = true;
                    self.stopped.push(task.clone());
                }
                self.enter(task, Stage::Stopped);
                self.change(task, |task| task.stop = Some(stop.clone()));
            }
            Event::Released { task } => self.enter(task, Stage::Pending),
        }
    }

    fn outline(&mut self, outlines: &[Outline]) {
        let is_fixed = |task: &Task| matches!(task.stage, Stage::Landed(_) | Stage::Approved(_));
        let listed: Vec<Task> = (outlines.iter().cloned())
            .map(|outline| match self.task(&outline.name) {
                Some(known) if is_fixed(known) => known.clone(),
                Some(known) => Task { outline, ..known.clone() },
                None => {
                    Task { outline, stage: Stage::Pending, goal: None, stop: None, assurance: None }
                }
            })
            .collect();
        outlines.iter().for_each(|outline| _ = self.index.remove(&outline.name));
        self.tasks.retain(|task| is_fixed(task) && self.index.contains_key(&task.outline.name));
        self.tasks.extend(listed);
        self.index = self.tasks.iter().map(|task| task.outline.name.clone()).zip(0..).collect();
        self.stopped.retain(|name| self.index.contains_key(name));
    }

    fn reset(&mut self, which: impl Fn(&Stage) -> bool) {
        let tasks = self.tasks.iter_mut().filter(|task| which(&task.stage));
        tasks.for_each(|task| task.stage = Stage::Pending);
    }

    fn enter(&mut self, name: &TaskName, stage: Stage) {
        self.queue.retain(|other| other != name);
        self.change(name, |task| task.stage = stage);
    }

    fn change(&mut self, name: &TaskName, change: impl FnOnce(&mut Task)) {
        self.index.get(name).and_then(|index| self.tasks.get_mut(*index)).map(change);
    }

    fn charge(&mut self, budget: Budget, amount: u64) {
        self.used.insert(budget, self.used(budget).saturating_add(amount));
    }
}

impl Check {
    /// The check as a Goal's rules know it.
    pub fn to_run(&self) -> crate::Check {
        if self.hidden {
            crate::Check::hidden(&self.command)
        } else {
            crate::Check::new(&self.command)
        }
    }

    /// Adds this to `checks`. A command that is there already stays once: with the longer time, the
    /// stricter of the other terms, and the tests of this one.
    fn join(self, checks: &mut Vec<Self>) {
        match checks.iter_mut().find(|other| other.command == self.command) {
            Some(same) => {
                same.hidden |= self.hidden;
                same.trust_exit_status &= self.trust_exit_status;
                same.passes = same.passes.max(self.passes);
                same.tests = self.tests;
                same.timeout = same.timeout.zip(self.timeout).map(|(one, other)| one.max(other));
            }
            None => checks.push(self),
        }
    }
}
