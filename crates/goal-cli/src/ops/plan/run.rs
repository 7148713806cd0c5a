//! Runs a plan on this machine: settles what a crash left, and gives its tasks worktrees here.

use std::collections::BTreeMap;
use std::sync::Arc;

use goal_core::plan::{Command, Outline, Plan, Scope, Task, TaskName};
use goal_core::{Budget, Goal};
use goal_journal::Store;
use parking_lot::Mutex;

use super::edits::Edits;
use super::landing::Landing;
use super::request::Request;
use super::task::{TaskRun, Watcher};
use super::{branch, goal};
use crate::engine::start_up::{self, Files};
use crate::engine::{Company, Config, Shutdown, UserCommand, counts};
use crate::error::{OrLog, Result};
use crate::home::Name;
use crate::ops::configure::naming_agent_on_path;
use crate::ops::context::Context;
use crate::ops::target::Target;
use crate::ops::worktree;
use crate::plan::log::{self, Log};
use crate::plan::{self, Book, Workers, inbox, spend};
use crate::process::{Cancel, open_files};
use crate::workspace::remove;

/// Holds a plan's lease.
pub struct Runner {
    context: Context,
    book: Arc<Book>,
    request: Arc<Request>,
    scope: Scope,
    config: Config,
}

struct LocalWorkers<'a> {
    runner: &'a Runner,
    shutdown: &'a Shutdown,
    watcher: &'a dyn Watcher,
    edits: Edits<'a>,
    company: Option<Arc<Company>>,
    /// A slot's next task waits for the teardown of the last.
    slots: Mutex<BTreeMap<usize, Arc<Mutex<()>>>>,
}

impl Runner {
    /// Fails, or leaves the plan ready to be [opened](Self::open). No task starts yet.
    pub fn take_over(context: &Context, request: Request, scope: Scope) -> Result<Self> {
        let place = request.place.clone();
        let project = context.home.place(&place.workspace, &Name::default());
        let config = context.config(&project, None, request.settings.clone());
        let repository = place.repository();
        let unlanded: Vec<_> = match scope {
            Scope::All => request.tasks.iter().filter(|task| !request.has_landed(task)).collect(),
            Scope::Asked => Vec::new(),
        };
        if !unlanded.is_empty() {
            if request.settings.agent().is_none() {
                naming_agent_on_path(&goal_settings::Layer::new())?;
            }
            config.require_agent()?;
            repository.head()?;
        }
        for task in &unlanded {
            let own = context.home.place_of_task(&place, &task.outline.name);
            let opened = Store::open_existing(&own.journal);
            if let Some(store) = opened.map_err(|error| Target::of(&own).aim(error.into()))? {
                goal::require_unused_name(&own, &store)?;
            }
        }

        let lease = log::take_lease(&place)?;
        plan::forget_pause(&place)?;
        let earlier = if request.replace { Plan::default() } else { log::read(&place)? };
        let has_wishes = !inbox::is_empty(&place)
            || earlier
                .tasks()
                .iter()
                .any(|it| it.revision.is_some() || it.chore.is_some() && !it.stage.is_settled());
        if !unlanded.is_empty() || has_wishes && !request.replace {
            let branch = place.branch();
            branch::prepare(context, &request, (&earlier, scope), |from, head| {
                repository.require_room_for(&branch)?;
                repository.move_branch(&branch, from, head)
            })?;
        } else if let Some(last) = earlier.last_commit()
            && !branch::lost_commits(&repository, &place.branch(), &earlier)?.is_empty()
        {
            return Err(branch::off_branch(&repository, &place.branch(), last));
        }
        // Last, so that a run which is refused forgets nothing.
        if request.replace {
            inbox::forget(&place)?;
            Log::forget(&place, &lease)?;
        }
        let log = Log::open(&place, lease)?;
        let book = Arc::new(Book::of_log(place, log));
        let runner =
            Self { context: context.clone(), book, request: Arc::new(request), scope, config };
        runner.recover()?;
        Ok(runner)
    }

    fn recover(&self) -> Result {
        self.book.send([Command::Close])?;
        for task in self.book.read(|plan| plan.tasks().to_vec()) {
            self.recover_task(&task)?;
        }
        self.book.send([Command::Close])?;
        let repository = self.book.place.repository();
        match repository
            .tip(&self.book.place.branch())
            .or_log("look at the plan's branch")
            .flatten()
        {
            Some(tip) => branch::heed_reverts(&repository, &self.book, &self.request, &tip),
            None => Ok(()),
        }
    }

    fn recover_task(&self, task: &Task) -> Result {
        let Self { context, book, request, .. } = self;
        let name = &task.outline.name;
        let place = &context.home.place_of_task(&book.place, name);
        let worktree = &context.home.worktree(place, &book.place.branch());
        if task.stage.is_settled() && !worktree.has_traces() {
            return Ok(());
        }
        // A Goal's own journal may know of spend that the plan's log never got.
        let goal = self.goal_of(task);
        book.send(goal.as_ref().map(|goal| spend(name, goal)))?;
        if let Err(error) =
            (Landing { context, book, request, task: name, place, worktree, station: None })
                .settle()
        {
            (context.warn)(format!("{name}: {error}"));
        }

        if goal.as_ref().is_some_and(|goal| goal.undelivered().is_some()) {
            book.send([Command::FindVerified { task: name.clone() }])?;
        }
        let was_cleared = task.goal.is_some() && goal.is_none();
        if was_cleared && place.open().is_ok() {
            book.send([Command::Drop { task: name.clone() }])?;
        }
        let now = book.read(|plan| plan.task(name).cloned());
        let is_listed =
            task.chore.is_some() || request.written.is_none() || request.task(name).is_some();
        // The worktree of a Goal that was cleared may hold work that is on no branch.
        if let Some(now) = now.filter(|now| now.stage.is_settled() && !was_cleared) {
            let commit = goal.as_ref().and(now.commits.last());
            worktree::remove_delivered((context, place), worktree, goal.as_ref(), commit)
                .into_iter()
                .for_each(context.warn);
        } else if was_cleared {
            worktree::tear_down(context, place, worktree).into_iter().for_each(context.warn);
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
        let warning = |(budget, flag)| {
            format!(
                "the agent may not report {budget}, so {flag} may never stop it; \
                 --total-minutes always works"
            )
        };
        blind.map(warning).collect()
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
        let Self { book, request, scope, .. } = self;
        let mut terms = request.terms.clone();
        if book.read(|plan| plan.last_commit().is_none()) {
            let current = book.place.repository().current_branch();
            terms.origin = current.or_log("find the current branch").flatten().or(terms.origin);
        }
        let outline = request.written.map(|_| Command::Outline(request.outlines()));
        book.send(outline.into_iter().chain([Command::Open { terms, scope: *scope }]))?;
        inbox::take_in(book)
    }

    /// Returns once no task is at work and none can start.
    pub fn run(&self, shutdown: &Shutdown, watcher: &dyn Watcher) -> Result {
        open_files::make_room_for(self.request.terms.jobs.get());
        let workers = LocalWorkers {
            runner: self,
            shutdown,
            watcher,
            edits: Edits::new(&self.context, Arc::clone(&self.request)),
            company: (self.request.terms.jobs.get() > 1).then(Arc::default),
            slots: Mutex::default(),
        };
        // The spares that a killed run has left may have been checked out under other settings.
        let spares = self.context.home.spares(&self.book.place);
        remove(&spares)?;
        let outcome = plan::direct(&self.book, &workers, shutdown);
        remove(&spares).or_log("delete the files that were kept for later tasks");
        outcome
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
        let Self { runner: Runner { context, book, .. }, shutdown, watcher, .. } = *self;
        let slot = book.read(|plan| plan.slot(name)).unwrap_or_default();
        let lock = Arc::clone(self.slots.lock().entry(slot).or_default());
        let held = lock.lock();
        let request = &self.edits.request();
        let company = self.company.as_ref();
        TaskRun {
            context,
            book,
            request,
            name,
            slot,
            company,
            station: None,
            watcher,
            shutdown,
            cancel,
        }
        .run(held)
    }

    fn edited_tasks(&self, is_last_chance: bool) -> Option<Vec<Outline>> {
        match self.edits.take_up(is_last_chance) {
            Ok(request) => request.map(|request| request.outlines()),
            Err(error) => {
                self.watcher.notice(format!("the edit of the plan is not taken up: {error}"));
                None
            }
        }
    }

    fn is_resumed(&self, task: &Task) -> bool {
        self.runner.goal_of(task).is_some_and(|goal| goal.stop().is_none())
    }
}
