//! Takes verified work through the plan's queue: it is tried whenever the queue says, and then lands
//! or comes back.

use std::time::Duration;

use goal_core::delivery::Candidate;
use goal_core::limits::MAX_LISTED_FILES;
use goal_core::plan::{
    Command, Conflict, Merge, Plan, Stage, Submission, TaskName, Trial, TrialResult,
};
use goal_core::{Assurance, CommitId, Goal, Verdict};
use goal_journal::Store;

use super::branch;
use super::request::Request;
use crate::engine::{self, Objection};
use crate::error::{OrLog, Result};
use crate::home::Place;
use crate::ops::commit::record_change;
use crate::ops::context::Context;
use crate::plan::{Book, Station};
use crate::process::Cancel;
use crate::workspace::worktree::{Pin, Tip, Worktree};

const POLL: Duration = Duration::from_millis(50);

pub struct Landing<'a> {
    pub context: &'a Context,
    pub book: &'a Book,
    pub request: &'a Request,
    pub task: &'a TaskName,
    pub place: &'a Place,
    pub worktree: &'a Worktree,
    pub station: Option<&'a dyn Station>,
}

/// How work has left the queue.
pub enum Ending {
    /// It has landed, or the run is ending, or the user has cleared its Goal.
    Over,
    Conflict,
    Refused(Objection),
}

/// What the queue wants of a task.
enum Step {
    Try(Box<Trial>),
    Land,
    Leave,
}

/// The commit that a trial has made, kept so that a second trial of the same files keeps it.
type Built = Option<(Candidate, CommitId)>;

impl Landing<'_> {
    /// Returns once the work of `checker` has left the queue. The task's lease must be held.
    pub fn submit(&self, checker: &mut engine::Landing, cancel: &Cancel) -> Result<Ending> {
        let work = checker.work;
        let mut files = self.worktree.repository.changed_by(&work.candidate)?;
        files.truncate(MAX_LISTED_FILES);
        let assurance = work.goal.as_ref().and_then(assurance_of);
        let submission = Submission {
            assurance,
            checks: work.checks.clone(),
            protection: work.protection.clone(),
            files,
        };
        self.book.send([Command::AskToLand { task: self.task.clone(), submission }])?;
        let mut built = None;
        let mut ending = Ending::Over;
        loop {
            checker.sink.doing("waiting for its turn to land");
            self.book.wait(POLL, |plan| self.step(plan).is_some());
            match self.book.read(|plan| self.step(plan)) {
                _ if cancel.is_cancelled() => return Ok(Ending::Over),
                None => {}
                Some(Step::Try(trial)) => {
                    ending = self.try_out(checker, &trial, &mut built, cancel)?
                }
                Some(Step::Land) => self.settle()?,
                Some(Step::Leave) => return Ok(ending),
            }
        }
    }

    fn step(&self, plan: &Plan) -> Option<Step> {
        match plan.task(self.task).map(|task| &task.stage) {
            Some(Stage::Queued) => None,
            Some(Stage::Approved(_)) if self.station.is_some() => None,
            Some(Stage::Merging) => plan
                .trial(self.task)
                .filter(|it| it.result.is_none())
                .cloned()
                .map(Box::new)
                .map(Step::Try),
            Some(Stage::Approved(_)) => Some(Step::Land),
            _ => Some(Step::Leave),
        }
    }

    pub fn tip(&self) -> Result<Tip> {
        branch::current_tip(&self.worktree.repository, (self.book, self.station), self.request)
    }

    /// Reports the trial, and returns how the work would leave the queue after it.
    fn try_out(
        &self,
        checker: &mut engine::Landing,
        trial: &Trial,
        built: &mut Built,
        cancel: &Cancel,
    ) -> Result<Ending> {
        let Worktree { repository, branch, .. } = self.worktree;
        let work = checker.work;
        let task = || self.task.clone();
        let report = |result| Command::Report { task: task(), trial: trial.number, result };
        let mut build = |candidate: &Candidate| -> Result<CommitId> {
            let commit = match built.take().filter(|(known, _)| known == candidate) {
                Some((_, commit)) => commit,
                None => repository.commit_merging(candidate, &work.merges, &work.message)?,
            };
            *built = Some((candidate.clone(), commit.clone()));
            self.worktree.keep(Pin::Merge, &commit)?;
            if let Some(station) = self.station {
                station.publish(&commit)?;
            }
            Ok(commit)
        };
        let announce = |commit| Command::Build { task: task(), trial: trial.number, commit };

        checker.sink.doing("merging");
        if let Some((station, ahead)) = self.station.zip(trial.onto.as_ref())
            && !station.fetch(ahead)?
        {
            // The task ahead has made another commit, so this trial is about to end.
            return self.book.catch_up().map(|()| Ending::Over);
        }
        let onto = trial.onto.as_ref().map_or_else(|| self.tip(), |it| repository.as_tip(it))?;
        onto.require_free(branch)?;
        let merged = repository.merge(&work.candidate, &onto)?;
        if let Some(conflict) = merged.conflict {
            let conflict = self.describe(conflict.files, &work.candidate.base, &onto.commit);
            return self
                .book
                .send([report(TrialResult::Conflict(conflict))])
                .map(|()| Ending::Conflict);
        }
        let candidate = Candidate { base: merged.onto, tree: merged.tree };
        let commit = build(&candidate)?;
        self.book.send([announce(commit.clone())])?;

        let guards = self.book.read(|plan| plan.guards_for(self.task));
        let ended = self.book.when_outdated(self.task, trial.number);
        let _with_the_run = ended.follow(cancel);
        match checker.check(&guards, (candidate.clone(), commit), &ended)? {
            // A check that was ended has shown nothing.
            _ if ended.is_cancelled() => Ok(Ending::Over),
            Ok(merge) => {
                let checked = Candidate { base: merge.parent.clone(), tree: merge.tree.clone() };
                // A check may have changed a file, such as a lock file.
                let rebuilt =
                    (checked != candidate).then(|| build(&checked)).transpose()?.map(announce);
                self.book.send(rebuilt.into_iter().chain([report(TrialResult::Passed(merge))]))?;
                Ok(Ending::Over)
            }
            Err(objection) => {
                let result =
                    if objection.is_doubt { TrialResult::InDoubt } else { TrialResult::Failed };
                self.book.send([report(result)]).map(|()| Ending::Refused(objection))
            }
        }
    }

    /// The conflict in `files`, with the tasks that changed them between `base` and `tip`.
    pub fn describe(&self, mut files: Vec<String>, base: &CommitId, tip: &CommitId) -> Conflict {
        files.truncate(MAX_LISTED_FILES);
        let commits = self.worktree.repository.touching_since(base, tip, &files);
        let commits = commits.or_log("find the other side of a conflict").unwrap_or_default();
        let mut with = Vec::new();
        self.book.read(|plan| {
            for author in commits.iter().filter_map(|commit| plan.author_of(commit)) {
                if !with.contains(author) {
                    with.push(author.clone());
                }
            }
        });
        Conflict { files, with }
    }

    /// Lands the task if it is approved and its Goal is still complete, and otherwise gives up the
    /// approval. It is safe after a crash at any point.
    pub fn settle(&self) -> Result {
        let approved = |plan: &Plan| {
            let (_, merge) = plan.approved().filter(|(task, _)| *task == self.task)?;
            Some((merge.clone(), plan.trial(self.task).and_then(|trial| trial.commit.clone())))
        };
        if self.station.is_some() {
            return self.tell_goal_of_landing();
        }
        let Some((Merge { goal: verifier, parent, tree, .. }, commit)) = self.book.read(approved)
        else {
            return Ok(());
        };
        let candidate = Candidate { base: parent, tree };
        let task = self.task.clone();
        let mut store = self.place.open().or_log("open a task's journal").flatten();
        let goal = store
            .as_ref()
            .and_then(|it| it.state().goal())
            .filter(|it| Some(it.id()) == verifier)
            .cloned();
        let assurance = goal.as_ref().and_then(assurance_of);
        let is_wanted = assurance.is_some() || verifier.is_none();

        let moved = match &commit {
            Some(commit) if is_wanted => self.move_branch(&candidate.base, commit),
            _ => Ok(false),
        };
        // A killed runner's `git` may have moved the branch, even just now.
        let Worktree { repository, branch, .. } = self.worktree;
        let landed = match moved {
            Ok(true) => commit,
            _ => repository
                .find_commit(branch, &candidate)
                .or_log("look for a landed commit")
                .flatten(),
        };
        let Some(commit) = landed else {
            return match moved {
                Ok(_) if is_wanted => self.book.send([Command::Retry { task }]),
                _ => self.book.send([Command::SendBack { task }]).and(moved.map(drop)),
            };
        };
        let mut own = store.as_mut().zip(goal.as_ref());
        if let Some((store, goal)) = &mut own {
            store
                .dispatch(goal_core::Command::deliver(goal.id(), commit.clone()))
                .or_log("tell a Goal of its commit");
        }
        self.book.send([Command::Land { task, commit, assurance }])?;
        own.map_or(Ok(()), |(store, goal)| {
            record_change(self.context, (self.place, store), goal, &candidate)
        })
    }

    /// For a plan that moves its branch itself.
    fn tell_goal_of_landing(&self) -> Result {
        let landed = self.book.read(|plan| plan.task(self.task)?.stage.commit().cloned());
        let (Some(commit), Some(mut store)) = (landed, self.place.open()?) else { return Ok(()) };
        let goal = store.state().goal().filter(|goal| goal.undelivered().is_some()).map(Goal::id);
        Ok(store.dispatch_all(goal.map(|id| goal_core::Command::deliver(id, commit))).map(drop)?)
    }

    /// Says whether the branch was still at `parent`.
    fn move_branch(&self, parent: &CommitId, commit: &CommitId) -> Result<bool> {
        let Worktree { repository, branch, .. } = self.worktree;
        let Some(tip) = repository.tip(branch)?.filter(|tip| tip.commit == *parent) else {
            return Ok(false);
        };
        tip.require_free(branch)?;
        repository.move_branch(branch, Some(parent), commit).map(|()| true)
    }

    /// Gives work that has left the queue back to `goal`, unless that is over.
    pub fn send_back(
        &self,
        checker: &mut engine::Landing,
        (store, goal): (&mut Store, &Goal),
        ending: Ending,
    ) -> Result {
        let objection = match ending {
            Ending::Over => return Ok(()),
            Ending::Conflict => Verdict::conflicting().into(),
            Ending::Refused(objection) => objection,
        };
        checker.send_back((store, goal.id()), objection, &self.tip()?)
    }
}

fn assurance_of(goal: &Goal) -> Option<Assurance> {
    goal.stop()?.kind().assurance()
}
