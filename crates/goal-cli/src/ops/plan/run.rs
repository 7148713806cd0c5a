//! Runs a plan on this machine: settles what a crash left, and gives its tasks worktrees here.

use std::collections::BTreeMap;
use std::sync::Arc;

use goal_core::plan::{Command, Plan, Task, TaskName};
use goal_core::{Budget, Goal};
use goal_journal::Store;

use super::landing::Landing;
use super::request::Request;
use super::task::{TaskRun, Watcher};
use super::{branch, goal};
use crate::engine::start_up::{self, Files};
use crate::engine::{Config, Shutdown, UserCommand, counts};
use crate::error::{OrLog, Result};
use crate::home::Name;
use crate::ops::configure::naming_agent_on_path;
use crate::ops::context::Context;
use crate::ops::worktree;
use crate::plan::log::{self, Log};
use crate::plan::{self, Book, Workers, spend};
use crate::process::Cancel;
use crate::workspace::worktree::Repository;

/// Holds a plan's lease.
pub struct Runner {
    context: Context,
    book: Arc<Book>,
    request: Request,
    config: Config,
}

struct LocalWorkers<'a> {
    runner: &'a Runner,
    shutdown: &'a Shutdown,
    watcher: &'a dyn Watcher,
}

impl Runner {
    /// Fails, or leaves the plan ready to be [opened](Self::open). No task starts yet.
    pub fn take_over(context: &Context, request: Request) -> Result<Self> {
        let place = request.place.clone();
        let project = context.home.place(&place.workspace, &Name::default());
        let config = context.config(&project, None, request.settings.clone());
        let repository = Repository::of(&place.workspace);
        let unlanded: Vec<_> =
            request.tasks.iter().filter(|task| !request.has_landed(task)).collect();
        if !unlanded.is_empty() {
            if request.settings.agent().is_none() {
                naming_agent_on_path(&goal_settings::Layer::new())?;
            }
            config.require_agent()?;
            repository.head()?;
        }
        for task in &unlanded {
            let own = context.home.place_of_task(&place, &task.outline.name);
            if let Some(store) = Store::open_existing(&own.journal)? {
                goal::require_unused_name(&own, &store)?;
            }
        }

        let lease = log::take_lease(&place)?;
        plan::forget_pause(&place)?;
        let earlier = if request.replace { Plan::default() } else { log::read(&place)? };
        if !unlanded.is_empty() {
            branch::prepare(context, &request, &earlier)?;
        } else if let Some(last) = earlier.last_commit()
            && !branch::lost_commits(&repository, &place.branch(), &earlier)?.is_empty()
        {
            return Err(branch::off_branch(&repository, &place.branch(), last));
        }
        // Last, so that a run which is refused forgets nothing.
        if request.replace {
            Log::forget(&place, &lease)?;
        }
        let log = Log::open(&place, lease)?;
        let book = Arc::new(Book::new(place, log));
        let runner = Self { context: context.clone(), book, request, config };
        runner.recover()?;
        Ok(runner)
    }

    fn recover(&self) -> Result {
        self.book.send([Command::Close])?;
        for task in self.book.read(|plan| plan.tasks().to_vec()) {
            self.recover_task(&task)?;
        }
        self.book.send([Command::Close])
    }

    fn recover_task(&self, task: &Task) -> Result {
        let Self { context, book, .. } = self;
        let name = &task.outline.name;
        let place = &context.home.place_of_task(&book.place, name);
        let worktree = &context.home.worktree(place, &book.place.branch());
        if task.stage.has_landed() && !worktree.has_traces() {
            return Ok(());
        }
        // A Goal's own journal may know of spend that the plan's log never got.
        let goal = self.goal_of(task);
        book.send(goal.as_ref().map(|goal| spend(name, goal)))?;
        if let Err(error) = (Landing { context, book, task: name, place, worktree }).settle() {
            (context.warn)(format!("{name}: {error}"));
        }

        if goal.as_ref().is_some_and(|goal| goal.undelivered().is_some()) {
            book.send([Command::FindVerified { task: name.clone() }])?;
        }
        let has_landed = book.read(|plan| plan.task(name).is_some_and(|it| it.stage.has_landed()));
        let is_listed = self.request.tasks.iter().any(|it| it.outline.name == *name);
        if let Some(goal) = goal.filter(|_| has_landed) {
            let commit = book.read(|plan| plan.task(name)?.stage.commit().cloned());
            worktree::remove_delivered(worktree, &goal, commit.as_ref())
                .into_iter()
                .for_each(context.warn);
        } else if !is_listed && worktree.has_traces() {
            let root = worktree.root.display();
            (context.warn)(format!("{name} is no longer in the plan; its work stays in {root}"));
        }
        Ok(())
    }

    fn goal_of(&self, task: &Task) -> Option<Goal> {
        let id = task.goal?;
        let place = self.context.home.place_of_task(&self.book.place, &task.outline.name);
        let store = Store::open_existing(place.journal).or_log("open a task's journal")??;
        store.state().goal().filter(|goal| goal.id() == id).cloned()
    }

    /// What the user should know before the first task.
    pub fn warnings(&self) -> Vec<String> {
        let totals =
            [(Budget::Tokens, "--total-tokens"), (Budget::Cost, "--total-cost")].into_iter();
        let blind = totals.filter(|(budget, _)| {
            self.request.terms.totals.contains_key(budget)
                && !counts(&self.config.settings, *budget)
        });
        blind
            .map(|(budget, flag)| format!("the agent may not report {budget}, so {flag} may never stop it; --total-minutes always works"))
            .collect()
    }

    /// What the tasks will warn of as each starts, for a user who will not be there then.
    ///
    /// No task has a worktree yet, so globs are matched in the user's own folder.
    pub fn warnings_of_tasks(&self) -> Vec<String> {
        let mut tasks_by_warning: BTreeMap<String, Vec<String>> = BTreeMap::new();
        for task in self.request.tasks.iter().filter(|task| !self.request.has_landed(task)) {
            let config = Config { settings: task.settings.clone(), ..self.config.clone() };
            let files = if task.outline.after.is_empty() { Files::Present } else { Files::ToCome };
            let warnings = start_up::warnings(&config, files).or_log("foresee a task's warnings");
            for warning in warnings.unwrap_or_default() {
                tasks_by_warning.entry(warning).or_default().push(task.name.to_string());
            }
        }
        let with_names =
            |(warning, tasks): (String, Vec<String>)| format!("{}: {warning}", tasks.join(", "));
        tasks_by_warning.into_iter().map(with_names).collect()
    }

    /// Begins the run. From here on, the same command goes on with it.
    pub fn open(&self) -> Result {
        let tasks = self.request.tasks.iter().map(|task| task.outline.clone()).collect();
        self.book.send([Command::Open { terms: self.request.terms.clone(), tasks }])
    }

    /// Returns once no task is at work and none can start.
    pub fn run(&self, shutdown: &Shutdown, watcher: &dyn Watcher) -> Result {
        plan::direct(&self.book, &LocalWorkers { runner: self, shutdown, watcher }, shutdown)
    }

    /// Gives up the lease. Returns the plan, and the `--notify` command if it has news.
    pub fn finish(self) -> (Plan, Option<UserCommand>) {
        let has_news = self.book.read(Plan::has_news);
        // If the log has failed, the user needs the notice all the more.
        self.book.send([Command::Announce]).or_log("note that the user was told");
        let notify = if has_news { UserCommand::notify(&self.config) } else { None };
        (self.book.read(Plan::clone), notify)
    }
}

impl Workers for LocalWorkers<'_> {
    fn work(&self, name: &TaskName, cancel: &Cancel) -> Result {
        let Self { runner: Runner { context, book, request, .. }, shutdown, watcher } = *self;
        let Some(task) = request.tasks.iter().find(|task| task.outline.name == *name) else {
            return Ok(());
        };
        TaskRun { context, book, request, task, watcher, shutdown, cancel }.run()
    }

    fn is_resumed(&self, task: &Task) -> bool {
        self.runner.goal_of(task).is_some_and(|goal| goal.stop().is_none())
    }
}
