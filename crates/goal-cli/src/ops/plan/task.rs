//! One task of a running plan, from its worktree to its landing or its stop.

use std::sync::Arc;

use goal_core::plan::{Command, Plan, Stop, StopCause};
use goal_core::{Goal, PauseKind, Status, StopKind};
use goal_journal::Store;
use goal_settings::Layer;

use super::branch;
use super::goal::{self, Definition};
use super::landing::Landing;
use super::oversight::{Oversight, spend};
use super::request::{Request, TaskSpec};
use super::shared::{Shared, Watcher};
use crate::engine::{Config, Engine, Shutdown, Stopped, take_lease};
use crate::error::Result;
use crate::ops::worktree;
use crate::process::Cancel;
use crate::process::clock::now;

#[derive(Clone, Copy)]
pub struct TaskRun<'a> {
    pub shared: &'a Arc<Shared>,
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
        let landing = Landing::of(self.shared, &self.task.name);
        let driven = self.drive(&landing);
        let stop = match (landing.settle(), &driven) {
            (Ok(true), _) => None,
            (Err(error), _) => Some(self.failure(error.to_string())),
            (_, Err(error)) => Some(self.failure(error.to_string())),
            (Ok(false), Ok(stopped)) => Some(self.stop_of(stopped.state.goal())),
        };
        let has_landed = stop.is_none();
        let task = self.task.name.to_string();
        self.shared.send(stop.map(|stop| Command::Stop { task, stop }))?;
        if has_landed {
            worktree::remove(&landing.worktree).into_iter().for_each(|it| self.notice(it));
        }
        if let Ok(Stopped { state, on_stop: Some(mut on_stop) }) = driven {
            on_stop.notify.take_if(|_| self.is_told_at_the_end(state.goal()));
            self.watcher.stopped(&self.task.name, &state, on_stop);
        }
        Ok(())
    }

    /// The plan's own notice tells of landings, and of what stops every task at once.
    fn is_told_at_the_end(&self, goal: Option<&Goal>) -> bool {
        let is_for_all = |plan: &Plan| match goal.and_then(Goal::stop).map(|stop| stop.kind()) {
            Some(StopKind::Complete(_)) => true,
            Some(StopKind::Paused(PauseKind::Provider)) if plan.limits(now()).count() > 0 => true,
            _ => plan.spent_budget().is_some(),
        };
        self.shutdown.cause().is_some() || self.shared.read(is_for_all)
    }

    fn drive(&self, landing: &Landing) -> Result<Stopped> {
        let Shared { context, place: plan, .. } = &**self.shared;
        let (name, place) = (&self.task.name, &landing.place);
        let mut store = place.create()?;
        goal::require_own_name(&context.home, plan, place, &store)?;
        take_lease(&mut store, || self.cancel.is_cancelled())?;
        let config = context.config(place, Some(&plan.branch()), self.task.settings.clone());
        self.prepare(&mut store, &config, landing)?;
        let goal = goal::current(&store)?;
        if goal.stop().is_some() {
            return Ok(Stopped { state: store.state().clone(), on_stop: None });
        }

        self.shared.send([Command::Work { task: name.to_string(), goal: goal.id() }])?;
        let config =
            Config { settings: config.remembered_by(Some(&goal), Layer::new())?, ..config };
        let sink = self.watcher.sink(name, &config);
        let shutdown = self.shutdown.part();
        let mut engine = Engine::open(store, config, None, &shutdown)?;
        engine.oversee(Arc::new(Oversight {
            shared: Arc::clone(self.shared),
            task: name.clone(),
            goal: goal.id(),
        }));
        engine.warnings().into_iter().for_each(|warning| self.watcher.notice(warning));
        let stopped = engine.drive(&*sink, &shutdown)?;
        let own = stopped.state.goal().filter(|now| now.id() == goal.id());
        self.shared.send(own.map(|goal| spend(name, goal)))?;
        Ok(stopped)
    }

    /// Leaves the task with a worktree and a Goal.
    fn prepare(&self, store: &mut Store, config: &Config, landing: &Landing) -> Result {
        let (objective, tree) = (self.request.objective(self.task), &landing.worktree);
        let definition = Definition::of(self.task, &objective);
        let known = store.state().goal().filter(|goal| self.is_own(goal)).cloned();
        if known.is_none() && tree.exists()? {
            self.put_away_earlier_work(landing)?;
        }
        if tree.exists()? {
            landing.finish_merge(config)?;
        } else {
            let base = branch::tip(&tree.repository, &tree.branch)?.commit;
            worktree::create(config, tree, &base, self.cancel)?;
        }
        let warn = |warning| self.notice(warning);
        // One that is complete has not landed, and only a new Goal can be verified again.
        match known.filter(|goal| goal.status() != Status::Complete) {
            Some(goal) => {
                if definition.outdated_in(&goal).is_some() {
                    landing.catch_up(config)?;
                    store.refresh()?;
                }
                goal::take_up(store, config, (&definition, &objective), warn)
            }
            None => {
                goal::create(store, config, &self.shared.place, (&definition, &objective), warn)
            }
        }
    }

    /// A task whose Goal was cleared, or whose plan began anew, starts from the branch alone.
    fn put_away_earlier_work(&self, landing: &Landing) -> Result {
        let mut tree = landing.worktree.clone();
        if tree.differs_from(None)? {
            let wanted = format!("{}-{}", tree.branch, self.task.name.for_branch());
            tree.branch = tree.repository.unused_branch(&wanted)?;
            tree.commit(&format!("Unfinished work on {}\n", self.task.name))?;
            self.notice(format!(
                "it starts anew; its earlier work is on the branch {}",
                tree.branch
            ));
        }
        tree.remove()?
            .into_iter()
            .for_each(|aside| self.notice(worktree::leftovers_are_in(&aside)));
        Ok(())
    }

    fn is_own(&self, goal: &Goal) -> bool {
        self.shared.read(|plan| plan.task(&self.task.outline.name)?.goal) == Some(goal.id())
    }

    fn stop_of(&self, goal: Option<&Goal>) -> Stop {
        match goal.filter(|goal| self.is_own(goal)).and_then(Goal::stop) {
            Some(stop) if stop.kind().status() == Status::Complete => {
                self.failure("its Goal completed without a landing".to_owned())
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
        self.watcher.notice(format!("{}: {message}", self.task.name));
    }
}
