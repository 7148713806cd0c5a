//! Folds a plan's events into its state. No rule lives here.

use super::event::{Chore, Event, Outline, Scope, Wish};
use super::ids::TaskName;
use super::state::Plan;
use super::task::{Revision, Stage, Task};
use crate::{Assurance, Budget, CommitId, GoalId, Tokens, Usage};

fn amounts(usage: Usage) -> [(Budget, u64); 2] {
    let tokens = usage.tokens().map_or(0, Tokens::total);
    [(Budget::Tokens, tokens), (Budget::Cost, usage.cost_micros().unwrap_or(0))]
}

impl Plan {
    /// Folds one event in. One that names no task of the plan does no harm.
    pub fn apply(&mut self, event: &Event) {
        self.queue.apply(event, self.used(Budget::Time));
        match event {
            Event::Outlined { tasks } => self.outline(tasks),
            Event::Opened { terms, scope } => {
                self.terms = Some(terms.clone());
                self.is_open = true;
                self.scope = *scope;
                self.asked.clear();
                if *scope == Scope::All {
                    self.is_paused = false;
                    self.reset(|stage| *stage == Stage::Stopped);
                }
            }
            Event::Halted => {
                self.is_open = false;
                self.is_paused = true;
            }
            Event::Closed => {
                self.is_open = false;
                // The user may have changed plans or keys by the next run.
                self.limits.clear();
                self.reset(|stage| {
                    matches!(stage, Stage::Running | Stage::Queued | Stage::Merging)
                });
            }
            Event::FoundVerified { task } => self.verified.extend([task.clone()]),
            Event::Started { task, slot } => {
                self.verified.remove(task);
                if *slot > 0 {
                    self.slots.insert(task.clone(), *slot);
                }
                self.begin_attempt(task);
                self.change(task, |task| task.lost_workers = 0);
                self.enter(task, Stage::Running);
            }
            Event::SentBack { task } => self.enter(task, Stage::Running),
            Event::Conflicted { task, conflict } => {
                self.change(task, |task| task.conflicts.push(conflict.clone()));
                self.enter(task, Stage::Running);
            }
            Event::Working { task, goal } => {
                self.has_news = true;
                self.forget_stop(task);
                self.change(task, |task| task.goal = Some(*goal));
            }
            Event::Spent { task, goal, usage } => self.take_usage(task, *goal, *usage),
            Event::TimeCharged { millis } => self.charge(Budget::Time, *millis),
            Event::Limited { agent, limit } => _ = self.limits.insert(agent.clone(), limit.clone()),
            Event::Announced => self.has_news = false,
            Event::Queued { task, .. } | Event::Outdated { task } | Event::Held { task } => {
                self.enter(task, Stage::Queued);
            }
            Event::Merging { task, .. } => self.enter(task, Stage::Merging),
            Event::Approved { task, merge } => self.enter(task, Stage::Approved(merge.clone())),
            Event::Landed { task, commit, assurance } => self.land(task, commit, *assurance),
            Event::Stopped { task, stop } => {
                if !self.stopped.contains(task) {
                    self.has_news = true;
                    self.stopped.push(task.clone());
                }
                self.enter(task, Stage::Stopped);
                self.change(task, |task| task.stop = Some(stop.clone()));
            }
            Event::Released { task } => {
                self.asked.insert(task.clone());
                self.enter(task, Stage::Pending);
            }
            Event::Asked { task, wish } => self.ask(task, wish),
            Event::Dropped { task } => {
                let never_begun = self.task(task).filter(|task| task.goal.is_none());
                self.given_up =
                    never_begun.and_then(|task| task.chore.clone().zip(task.stop.clone()));
                self.drop_wish(task);
            }
            Event::Rejected { tasks, shared } => {
                self.guards.reject(tasks, shared);
                for task in tasks {
                    self.drop_wish(task);
                    self.enter(task, Stage::Rejected);
                }
            }
            Event::Reinstated { task } => {
                self.guards.reinstate(task);
                if let Some(commit) = self.task(task).and_then(|task| task.commits.last()) {
                    self.enter(task, Stage::Landed(commit.clone()));
                }
            }
            Event::Taken { task, worker } => {
                self.change(task, |task| task.worker = Some(worker.clone()))
            }
            Event::HandedBack { task, is_lost } => {
                self.begin_attempt(task);
                self.change(task, |task| task.lost_workers += u32::from(*is_lost));
                self.enter(task, Stage::Running);
            }
            Event::Rewound { task, goal, usage } => {
                let beyond = self.spent_beyond(task, *goal, *usage);
                *self.lost.entry(task.clone()).or_default() += beyond;
                self.take_usage(task, *goal, *usage);
            }
            Event::Said { task, message } => {
                self.change(task, |task| task.messages.push(message.clone()))
            }
            Event::Noted { task, note } => self.change(task, |task| task.note = Some(note.clone())),
            Event::Built { .. }
            | Event::Tried { .. }
            | Event::Retried { .. }
            | Event::Rejoined { .. }
            | Event::ClaimLapsed { .. } => {}
        }
    }

    fn take_usage(&mut self, task: &TaskName, goal: GoalId, usage: Usage) {
        let before = self.spent.entry(task.clone()).or_default().insert(goal, usage);
        let before = amounts(before.unwrap_or_default());
        for ((budget, now), (_, before)) in amounts(usage).into_iter().zip(before) {
            self.charge(budget, now.saturating_sub(before));
        }
    }

    fn begin_attempt(&mut self, name: &TaskName) {
        self.attempts += 1;
        let attempt = self.attempts;
        self.change(name, |task| {
            task.attempt = attempt;
            task.worker = None;
        });
    }

    fn land(&mut self, name: &TaskName, commit: &CommitId, assurance: Option<Assurance>) {
        let Some(task) = self.task(name).cloned() else { return };
        if let Stage::Approved(merge) = &task.stage {
            self.guards.land(name, commit, (&merge.own, &merge.checks), &merge.protection);
            self.base.get_or_insert_with(|| merge.parent.clone());
        }
        if let Some(Chore::Update { commit, .. }) = task.chore {
            self.base = Some(commit);
        }
        self.enter(name, Stage::Landed(commit.clone()));
        self.change(name, |task| {
            if task.revision.take().is_some_and(|revision| revision.stage == Stage::Rejected) {
                task.commits.clear();
            }
            task.commits.push(commit.clone());
            task.assurance = assurance;
            task.messages.clear();
        });
        self.last_commit = Some(commit.clone());
        self.has_news = true;
    }

    fn ask(&mut self, name: &TaskName, wish: &Wish) {
        self.asked.insert(name.clone());
        self.given_up = None;
        match wish {
            Wish::Revise { comments, .. } => self.change(name, |task| match &mut task.revision {
                Some(revision) if revision.comments.ends_with(comments) => {}
                Some(revision) => revision.comments += &format!("\n\n{comments}"),
                None => {
                    let stage = task.stage.clone();
                    task.revision = Some(Revision {
                        comments: comments.clone(),
                        stage,
                        goal: task.goal.take(),
                    });
                }
            }),
            Wish::Chore(chore) if self.task(name).is_none() => {
                let outline = Outline {
                    name: name.clone(),
                    title: chore.title(),
                    after: Vec::new(),
                    has_setup: true,
                };
                // First, so that it takes the next free job.
                self.tasks.insert(0, Task { chore: Some(chore.clone()), ..Task::new(outline) });
                self.reindex();
            }
            Wish::Chore(_) => {}
        }
        if self.task(name).is_some_and(|task| !task.stage.is_busy()) {
            self.enter(name, Stage::Pending);
        }
    }

    fn drop_wish(&mut self, name: &TaskName) {
        self.forget_stop(name);
        self.slots.remove(name);
        self.change(name, |task| {
            if let Some(revision) = task.revision.take() {
                task.stage = revision.stage;
                task.goal = revision.goal;
            }
        });
        self.tasks.retain(|task| task.chore.is_none() || task.outline.name != *name);
        self.reindex();
    }

    fn outline(&mut self, outlines: &[Outline]) {
        let is_fixed =
            |task: &Task| task.stage.is_busy() || !task.commits.is_empty() || task.chore.is_some();
        let listed: Vec<Task> = (outlines.iter().cloned())
            .map(|outline| match self.task(&outline.name) {
                Some(known) if is_fixed(known) => known.clone(),
                Some(known) => Task { outline, ..known.clone() },
                None => Task::new(outline),
            })
            .collect();
        outlines.iter().for_each(|outline| _ = self.index.remove(&outline.name));
        self.tasks.retain(|task| is_fixed(task) && self.index.contains_key(&task.outline.name));
        self.tasks.extend(listed);
        self.reindex();
    }

    fn reindex(&mut self) {
        self.index = self.tasks.iter().map(|task| task.outline.name.clone()).zip(0..).collect();
        self.stopped.retain(|name| self.index.contains_key(name));
    }

    fn forget_stop(&mut self, name: &TaskName) {
        self.stopped.retain(|other| other != name);
        self.change(name, |task| task.stop = None);
    }

    fn reset(&mut self, which: impl Fn(&Stage) -> bool) {
        let tasks = self.tasks.iter().filter(|task| which(&task.stage));
        let names: Vec<TaskName> = tasks.map(|task| task.outline.name.clone()).collect();
        names.iter().for_each(|name| self.enter(name, Stage::Pending));
    }

    fn enter(&mut self, name: &TaskName, stage: Stage) {
        let keeps_slot = self.task(name).is_some_and(|task| task.outline.has_setup);
        if stage.is_settled() || !stage.is_busy() && !keeps_slot {
            self.slots.remove(name);
        }
        self.change(name, |task| task.stage = stage);
    }

    fn change(&mut self, name: &TaskName, change: impl FnOnce(&mut Task)) {
        self.index.get(name).and_then(|index| self.tasks.get_mut(*index)).map(change);
    }

    fn charge(&mut self, budget: Budget, amount: u64) {
        self.used.insert(budget, self.used(budget).saturating_add(amount));
    }
}
