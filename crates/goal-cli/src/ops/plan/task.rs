//! One task of a running plan, from its worktree to its landing or its stop.

use std::sync::Arc;
use std::time::Duration;

use goal_core::plan::{Command, Plan, Stage, Stop, StopCause, TaskName};
use goal_core::{Goal, GoalId, PauseKind, State, Status, StopKind, Verdict};
use goal_journal::Store;
use goal_settings::Layer;

use super::assignment::Assignment;
use super::attention::note_of;
use super::chore::ChoreRun;
use super::goal;
use super::landing::{Ending, Landing};
use super::preparation::Preparation;
use super::request::Request;
use crate::engine::merging::put_into_files;
use crate::engine::{
    self, Company, Config, Engine, Journal, Lifecycle, OnStop, Shutdown, Sink, Work, take_lease,
};
use crate::error::{Error, OrLog, Result};
use crate::home::{Name, Place};
use crate::ops::context::{Context, PLAN_VARIABLE, SLOT_VARIABLE};
use crate::ops::{commit, worktree};
use crate::plan::{Book, Oversight, Station, spend};
use crate::process::Cancel;
use crate::process::clock::now;
use crate::workspace::worktree::{Spare, Worktree};

const POLL: Duration = Duration::from_millis(50);
const UNREVISED: &str = "You have changed no file. \
    Make the changes that the review asks for, or report that you are blocked.";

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
    pub request: &'a Arc<Request>,
    pub name: &'a TaskName,
    pub slot: usize,
    /// With one job there is none.
    pub company: Option<&'a Arc<Company>>,
    /// Only a worker of a fleet has one.
    pub station: Option<&'a Arc<dyn Station>>,
    pub watcher: &'a dyn Watcher,
    pub shutdown: &'a Shutdown,
    /// Fires with the shutdown.
    pub cancel: &'a Cancel,
}

impl TaskRun<'_> {
    /// Fails only if the plan's log cannot be written; any other failure stops this task alone.
    /// `slot` is let go once the task has no more use for it.
    pub fn run<Slot>(self, slot: Slot) -> Result {
        let Self { context, book, request, name, .. } = self;
        let claim = || {
            let assignment = Assignment::of(context, request, &book.read(Plan::clone), name)?;
            Ok((assignment, goal::claim_place(&context.home, &book.place, name)?))
        };
        let (assignment, (place, store)) = match claim() {
            Ok(claimed) => claimed,
            Err(error) => return self.stop(self.failure(Error::to_string(&error))),
        };
        let spare = Spare(context.home.spares(&book.place).join(self.slot.to_string()));
        let worktree =
            Worktree { spare: Some(spare), ..context.home.worktree(&place, &book.place.branch()) };
        let mut config =
            context.config(&place, Some(&worktree.branch), assignment.settings.clone());
        config.worktree = Some(worktree.clone());
        config.company = self.company.cloned();
        request.keep_hidden_checks(&mut config);
        config.variables.push((PLAN_VARIABLE.to_owned(), book.place.name.to_string()));
        config.variables.push((SLOT_VARIABLE.to_owned(), self.slot.to_string()));
        let station = self.station.map(Arc::as_ref);
        let landing = Landing {
            context,
            book,
            request,
            task: name,
            place: &place,
            worktree: &worktree,
            station,
        };

        let worked = self.work(store, &assignment, &mut config, &landing);
        let worked = worked.and(station.map_or(Ok(()), Station::save));
        let has_failed = worked.is_err();
        let own = self.own_goal();
        let store = place.create().or_log("open a task's journal");
        let goal =
            store.as_ref().and_then(|it| it.state().goal()).filter(|it| Some(it.id()) == own);
        let has_landed = self.leave(&landing, worked, goal)?;
        // A chore that no agent has worked on has nothing in its worktree to go on with.
        if has_landed || assignment.chore.is_some() && own.is_none() {
            let has_successor = book.read(|plan| plan.may_use_slot_again(self.slot));
            let spare = if has_successor { worktree.spare.clone() } else { None };
            let notices = worktree::remove_delivered(
                (context, &place),
                &Worktree { spare, ..worktree.clone() },
                goal,
                None,
            );
            notices.into_iter().for_each(|it| self.notice(it));
        }
        drop(slot);
        if !has_failed
            && let Some(own) = own
            && let Some(store) = place.create().or_log("open a task's journal")
        {
            self.run_stop_commands((store, own), &place, &config);
        }
        Ok(())
    }

    /// Leaves the task landed or stopped, and says whether it has landed.
    fn leave(&self, landing: &Landing, worked: Result, goal: Option<&Goal>) -> Result<bool> {
        let stage = || self.book.read(|plan| Some(plan.task(self.name)?.stage.clone()));
        let mut failure = worked.err();
        // Until the task has left the queue, that may approve it at any moment.
        loop {
            failure = landing.settle().err().or(failure);
            if stage().is_some_and(|stage| stage.has_landed()) {
                return Ok(true);
            }
            let stop = failure
                .as_ref()
                .map_or_else(|| self.stop_of(goal), |it| self.failure(it.to_string()));
            let dropped = (stop.cause == StopCause::Cleared)
                .then(|| Command::Drop { task: self.name.clone() });
            self.book.send(
                [Command::Stop { task: self.name.clone(), stop }].into_iter().chain(dropped),
            )?;
            match stage() {
                Some(Stage::Approved(_)) => {
                    _ = self.book.wait(POLL, |plan| plan.approved().is_none())
                }
                Some(Stage::Landed(_)) => return Ok(true),
                _ => return Ok(false),
            }
        }
    }

    /// Drives the task until it has landed, or until it stops short of that.
    fn work(
        &self,
        mut store: Store,
        assignment: &Assignment,
        config: &mut Config,
        landing: &Landing,
    ) -> Result {
        take_lease(&mut store, || self.cancel.is_cancelled())?;
        let sink = self.watcher.sink(self.name, config);
        let notice = &|message| self.notice(message);
        let preparation = Preparation { assignment, landing, config, cancel: self.cancel, notice };
        let chore = assignment.chore.as_ref().map(|chore| ChoreRun { chore, assignment, landing });
        if let Some(station) = self.station {
            station.restore(config, &assignment.definition(), &mut store)?;
        }
        let own = self
            .own_goal()
            .filter(|own| store.state().goal().is_some_and(|goal| goal.id() == *own));
        match (&chore, own) {
            (Some(chore), None)
                if !self.begin_chore(chore, &preparation, &mut store, &*sink)? =>
            {
                return Ok(());
            }
            (Some(_), None) => {}
            (_, own) => preparation.prepare(&mut store, own)?,
        }
        if let Some(station) = self.station {
            station.begin(&mut store)?;
        }
        let mut goal = goal::current(&store)?;
        let id = goal.id();
        if goal.stop().is_none() || goal.undelivered().is_some() {
            self.book.send([Command::Work { task: self.name.clone(), goal: id }])?;
        }
        loop {
            config.settings = config.remembered_by(Some(&goal), Layer::new())?;
            if goal.stop().is_none() {
                self.drive(store, config, &goal, &*sink)?;
                store = landing.place.create()?;
                take_lease(&mut store, || self.cancel.is_cancelled())?;
            } else if let Some((candidate, _)) = goal.undelivered()
                && !self.cancel.is_cancelled()
            {
                if let Some(station) = self.station {
                    station.save()?;
                    let note =
                        note_of(self.context, (landing.place, &store), &goal, chore.is_some());
                    self.book.send([Command::Note { task: self.name.clone(), note }])?;
                }
                let work = match &chore {
                    Some(chore) => chore.work_of_agent(&store, &goal, candidate)?,
                    None if assignment.is_revision
                        && landing.worktree.repository.changed_by(candidate)?.is_empty() =>
                    {
                        Err(UNREVISED.to_owned())
                    }
                    None => Ok(Work::of_task(
                        &goal,
                        &config.settings,
                        commit::message(&store, &goal, &assignment.subject),
                    )?),
                };
                match work {
                    Ok(work) => _ = self.submit(&work, landing, (&mut store, config), &*sink)?,
                    Err(why) => {
                        _ = store.dispatch(goal_core::Command::send_back(
                            id,
                            Verdict::reject(&why),
                            None,
                        ))?
                    }
                }
                store.refresh()?;
            } else {
                return Ok(());
            }
            match store.state().goal() {
                Some(now) if now.id() == id && self.is_running() => goal = now.clone(),
                _ => return Ok(()),
            }
        }
    }

    /// Lands what git alone makes of a chore, or else leaves that to a new Goal. Returns whether it
    /// has created that Goal.
    fn begin_chore(
        &self,
        chore: &ChoreRun,
        preparation: &Preparation,
        store: &mut Store,
        sink: &dyn Sink,
    ) -> Result<bool> {
        let Preparation { assignment, landing, config, .. } = *preparation;
        loop {
            let tip = landing.tip()?;
            let by_git = chore.by_git(&tip)?;
            chore.require_resolvable(&by_git)?;
            preparation.begin_at(&tip.commit, store)?;
            let mut objective = assignment.objective.clone();
            if by_git.conflict.is_none() {
                match self.submit(
                    &chore.work_of_git(by_git.clone()),
                    landing,
                    (store, config),
                    sink,
                )? {
                    Some(Ending::Conflict) => continue,
                    Some(Ending::Refused(objection)) => {
                        objective = chore.objective_after(&objection)?
                    }
                    Some(Ending::Over) | None => return Ok(false),
                }
            }
            config.require_agent()?;
            put_into_files(config, store, &by_git)?.into_iter().for_each(|it| self.notice(it));
            return preparation.create_goal(store, &objective).map(|()| true);
        }
    }

    /// Takes `work` through the queue. If it has a Goal, that gets it back, and otherwise the caller.
    fn submit(
        &self,
        work: &Work,
        landing: &Landing,
        (store, config): (&mut Store, &Config),
        sink: &dyn Sink,
    ) -> Result<Option<Ending>> {
        let lifecycle = Lifecycle::take_over(config.clone(), store)?;
        let mut checker = engine::Landing { lifecycle, worktree: landing.worktree, work, sink };
        let ending = landing.submit(&mut checker, self.cancel)?;
        match &work.goal {
            Some(goal) => landing.send_back(&mut checker, (store, goal), ending).map(|()| None),
            None => Ok(Some(ending)),
        }
    }

    fn drive(&self, store: Store, config: &Config, goal: &Goal, sink: &dyn Sink) -> Result {
        let shutdown = self.shutdown.part();
        let mut engine = Engine::open(store, config.clone(), None, &shutdown)?;
        let request = Arc::clone(self.request);
        engine.oversee(Arc::new(Oversight {
            book: Arc::clone(self.book),
            task: self.name.clone(),
            goal: goal.id(),
            station: self.station.cloned(),
            purpose_of: Box::new(move |other| Some(request.task(other)?.text.clone())),
        }));
        engine.warnings().into_iter().for_each(|warning| self.watcher.notice(warning));
        let stopped = engine.drive(sink, &shutdown)?;
        let own = stopped.state.goal().filter(|now| now.id() == goal.id());
        self.book.send(own.map(|goal| spend(self.name, goal)))
    }

    /// Hands `--on-stop` and `--notify` to the watcher, once the task has landed or its Goal has
    /// stopped short of completing.
    fn run_stop_commands(&self, (store, own): (Store, GoalId), place: &Place, config: &Config) {
        let journal = Journal::new(store);
        let state = journal.state();
        let is_due = |goal: &Goal| {
            goal.id() != own || goal.stop_commands_owed() && goal.undelivered().is_none()
        };
        if !state.goal().is_none_or(is_due) {
            return;
        }
        let Some(Some(mut on_stop)) = OnStop::claim(&journal, config).or_log("claim --on-stop")
        else {
            return;
        };
        if on_stop.notify.is_some() && self.is_told_at_the_end(state.goal()) {
            on_stop.notify = None;
        }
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

    fn own_goal(&self) -> Option<GoalId> {
        self.book.read(|plan| plan.task(self.name)?.goal)
    }

    fn is_running(&self) -> bool {
        self.book.read(|plan| plan.task(self.name).is_some_and(|task| task.stage == Stage::Running))
    }

    fn stop(&self, stop: Stop) -> Result {
        self.book.send([Command::Stop { task: self.name.clone(), stop }])
    }

    fn stop_of(&self, goal: Option<&Goal>) -> Stop {
        match goal.and_then(Goal::stop) {
            Some(stop) if stop.kind().status() == Status::Complete => {
                self.failure("Its work is verified, and has yet to land.".to_owned())
            }
            Some(stop) => {
                Stop { cause: StopCause::Goal(stop.kind()), reason: stop.reason().to_owned() }
            }
            None if self.own_goal().is_none() => self.failure("It was interrupted.".to_owned()),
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
        self.watcher.notice(format!("{}: {message}", self.name));
    }
}
