//! One task of a running plan, from its worktree to its landing or its stop.

use std::sync::Arc;

use goal_core::plan::{Command, Plan, Stop, StopCause, TaskName};
use goal_core::{Goal, PauseKind, State, Status, StopKind};
use goal_journal::Store;
use goal_settings::Layer;

use super::landing::Landing;
use super::request::{Request, TaskSpec};
use super::{branch, goal};
use crate::engine::merging::{OnConflict, merge_in, recover_files, set_aside_notice};
use crate::engine::{Config, Engine, Journal, OnStop, Shutdown, Sink, rebuilding, take_lease};
use crate::error::{OrLog, Result};
use crate::home::{Name, Place};
use crate::ops::context::{Context, PLAN_VARIABLE};
use crate::ops::worktree;
use crate::plan::{Book, Oversight, spend};
use crate::process::Cancel;
use crate::process::clock::now;
use crate::workspace::worktree::{Tip, Worktree};

/// Hears what a run has to say beside the plan's log.
pub trait Watcher: Sync {
    fn notice(&self, message: String);

    fn sink(&self, task: &TaskName, config: &Config) -> Box<dyn Sink + '_>;

    /// The Goal with this `--name` has stopped, and the user's commands for that are due.
    fn stopped(&self, name: &Name, state: &State, on_stop: OnStop);
}

#[derive(Clone, Copy)]
pub struct TaskRun<'a> {
    pub context: &'a Context,
    pub book: &'a Arc<Book>,
    pub request: &'a Request,
    pub task: &'a TaskSpec,
    pub watcher: &'a dyn Watcher,
    pub shutdown: &'a Shutdown,
    /// Fires with the shutdown.
    pub cancel: &'a Cancel,
}

impl TaskRun<'_> {
    /// Fails only if the plan's log cannot be written; any other failure stops this task alone.
    pub fn run(self) -> Result {
        let (place, store) =
            match goal::claim_place(&self.context.home, &self.book.place, self.name()) {
                Ok(claimed) => claimed,
                Err(error) => return self.stop(self.failure(error.to_string())),
            };
        let worktree = self.context.home.worktree(&place, &self.book.place.branch());
        let mut config =
            self.context.config(&place, Some(&worktree.branch), self.task.settings.clone());
        config.worktree = Some(worktree.clone());
        self.request.keep_hidden_checks(&mut config);

        config.variables.push((PLAN_VARIABLE.to_owned(), self.book.place.name.to_string()));
        let Self { context, book, .. } = self;
        let landing =
            Landing { context, book, task: self.name(), place: &place, worktree: &worktree };

        let worked = self.work(store, &mut config, &landing);
        let has_landed = landing.settle();
        let store = place.create().or_log("open a task's journal");
        let goal = store.as_ref().and_then(|store| store.state().goal());
        match (has_landed, worked) {
            (Ok(true), _) => {
                let removed =
                    goal.and_then(|goal| worktree::remove_delivered(&worktree, goal, None));
                removed.into_iter().for_each(|it| self.notice(it));
            }
            (Err(error), _) | (_, Err(error)) => return self.stop(self.failure(error.to_string())),
            (Ok(false), Ok(())) => self.stop(self.stop_of(goal))?,
        }
        if let Some(store) = store {
            self.run_stop_commands(store, &place, &config);
        }
        Ok(())
    }

    /// Drives the task's Goal until the plan has approved its work, or until it stops short of that.
    fn work(&self, mut store: Store, config: &mut Config, landing: &Landing) -> Result {
        take_lease(&mut store, || self.cancel.is_cancelled())?;
        self.prepare(&mut store, config, landing.worktree)?;
        let mut goal = goal::current(&store)?;
        let id = goal.id();
        config.settings = config.remembered_by(Some(&goal), Layer::new())?;
        if goal.stop().is_none() || goal.undelivered().is_some() {
            self.book.send([Command::Work { task: self.name().clone(), goal: id }])?;
        }

        let sink = self.watcher.sink(self.name(), config);
        let is_approved =
            |plan: &Plan| plan.approved().is_some_and(|(task, _)| task == self.name());
        loop {
            if goal.stop().is_none() {
                self.drive(store, config, &goal, &*sink)?;
                store = landing.place.create()?;
                take_lease(&mut store, || self.cancel.is_cancelled())?;
            } else if goal.undelivered().is_some() && !self.cancel.is_cancelled() {
                landing.propose(&mut store, config, &*sink, self.cancel)?;
            } else {
                return Ok(());
            }
            match store.state().goal() {
                Some(now) if now.id() == id && !self.book.read(is_approved) => goal = now.clone(),
                _ => return Ok(()),
            }
            config.settings = config.remembered_by(Some(&goal), Layer::new())?;
        }
    }

    fn drive(&self, store: Store, config: &Config, goal: &Goal, sink: &dyn Sink) -> Result {
        let shutdown = self.shutdown.part();
        let mut engine = Engine::open(store, config.clone(), None, &shutdown)?;
        let book = Arc::clone(self.book);
        engine.oversee(Arc::new(Oversight { book, task: self.name().clone(), goal: goal.id() }));
        engine.warnings().into_iter().for_each(|warning| self.watcher.notice(warning));
        let stopped = engine.drive(sink, &shutdown)?;
        let own = stopped.state.goal().filter(|now| now.id() == goal.id());
        self.book.send(own.map(|goal| spend(self.name(), goal)))
    }

    /// Leaves the task with a worktree and a Goal.
    fn prepare(&self, store: &mut Store, config: &Config, worktree: &Worktree) -> Result {
        let objective = self.request.objective(self.task);
        let definition = goal::definition(self.task, &objective);
        let known = store.state().goal().filter(|goal| self.is_own(goal)).cloned();
        if known.is_none() && worktree.exists()? {
            self.put_away_earlier_work(config, worktree)?;
        }
        if worktree.exists()? {
            recover_files(config, store)?.into_iter().for_each(|it| self.notice(it));
        } else {
            let verified =
                known.as_ref().and_then(Goal::undelivered).map(|(candidate, _)| candidate);
            let lost = known.as_ref().map(|_| rebuilding::base_of_lost_worktree(store));
            let base = lost
                .transpose()?
                .flatten()
                .map_or_else(|| self.tip(worktree).map(|it| it.commit), Ok)?;
            let notice = worktree::create(config, worktree, &base, verified, self.cancel)?;
            notice.into_iter().chain(recover_files(config, store)?).for_each(|it| self.notice(it));
        }

        let warn = |warning| self.notice(warning);
        let Some(goal) =
            known.filter(|it| it.status() != Status::Complete || it.undelivered().is_some())
        else {
            return goal::create(store, config, &self.book.place, (&definition, &objective), warn);
        };
        let is_outdated = goal.definition().is_some_and(|earlier| *earlier != definition);
        if goal.undelivered().is_some() {
            if !is_outdated {
                return Ok(());
            }
            goal::reopen(store, &goal)?;
        }
        if is_outdated {
            let notice = merge_in(config, store, &self.tip(worktree)?, OnConflict::DoNotMerge)?;
            notice.into_iter().for_each(warn);
        }
        goal::take_up(store, config, (&definition, &objective), warn)
    }

    fn tip(&self, worktree: &Worktree) -> Result<Tip> {
        // The plan first: a task that lands between the two readings is then no loss to the branch.
        let plan = self.book.read(Plan::clone);
        branch::tip(&worktree.repository, &worktree.branch, &plan)
    }

    /// A task whose Goal was cleared, or whose plan began anew, starts from the branch alone.
    fn put_away_earlier_work(&self, config: &Config, worktree: &Worktree) -> Result {
        let repository = &worktree.repository;
        let recovered = worktree.recover()?;
        // A file with a secret is not in it, and is set aside instead.
        let work = worktree.offer(&*config.secrets)?.candidate;
        if work.tree != repository.tree_of(&work.base)? {
            let wanted = format!("{}-{}", worktree.branch, self.task.name.for_branch());
            let branch = repository.unused_branch(&wanted)?;
            let commit =
                repository.commit(&work, &format!("Unfinished work on {}\n", self.name()))?;
            repository.move_branch(&branch, None, &commit)?;
            self.notice(format!("it starts anew; its earlier work is on the branch {branch}"));
        }
        for aside in recovered.into_iter().chain(worktree.remove(Some(&work.tree))?) {
            self.notice(set_aside_notice(&aside));
        }
        Ok(())
    }

    /// They are owed once the task has landed or its Goal has stopped short of completing.
    fn run_stop_commands(&self, store: Store, place: &Place, config: &Config) {
        let journal = Journal::new(store);
        let state = journal.state();
        let is_due = |goal: &Goal| {
            !self.is_own(goal) || goal.stop_commands_owed() && goal.undelivered().is_none()
        };
        if !state.goal().is_none_or(is_due) {
            return;
        }
        let Some(Some(mut on_stop)) = OnStop::claim(&journal, config).or_log("claim --on-stop")
        else {
            return;
        };
        on_stop.notify.take_if(|_| self.is_told_at_the_end(state.goal()));
        self.watcher.stopped(&place.unambiguous_name(), &state, on_stop);
    }

    /// The plan's own notice tells of landings, and of what stops every task at once.
    fn is_told_at_the_end(&self, goal: Option<&Goal>) -> bool {
        let is_for_all = |plan: &Plan| match goal.and_then(Goal::stop).map(|stop| stop.kind()) {
            Some(StopKind::Complete(_)) => true,
            Some(StopKind::Paused(PauseKind::Provider)) if plan.limits(now()).count() > 0 => true,
            _ => plan.spent_budget().is_some(),
        };
        self.shutdown.cause().is_some() || self.book.read(is_for_all)
    }

    fn name(&self) -> &TaskName {
        &self.task.outline.name
    }

    fn is_own(&self, goal: &Goal) -> bool {
        self.book.read(|plan| plan.task(self.name())?.goal) == Some(goal.id())
    }

    fn stop(&self, stop: Stop) -> Result {
        self.book.send([Command::Stop { task: self.name().clone(), stop }])
    }

    fn stop_of(&self, goal: Option<&Goal>) -> Stop {
        match goal.filter(|goal| self.is_own(goal)).and_then(Goal::stop) {
            Some(stop) if stop.kind().status() == Status::Complete => {
                self.failure("Its work is verified, and has yet to land.".to_owned())
            }
            Some(stop) => {
                Stop { cause: StopCause::Goal(stop.kind()), reason: stop.reason().to_owned() }
            }
            None => Stop {
                cause: StopCause::Cleared,
                reason: "Its Goal was cleared or replaced.".to_owned(),
            },
        }
    }

    fn failure(&self, reason: String) -> Stop {
        let interrupted = StopCause::Goal(StopKind::Paused(PauseKind::Interrupted));
        Stop {
            cause: if self.cancel.is_cancelled() { interrupted } else { StopCause::Failed },
            reason,
        }
    }

    fn notice(&self, message: String) {
        self.watcher.notice(format!("{}: {message}", self.name()));
    }
}
