//! Takes a verified task onto the plan's branch: merge, check, and then commit.

use std::time::Duration;

use goal_core::plan::{Check, Command, Merge, Plan, Stage};
use goal_core::{Budget, Event, Goal, Status, Verdict};
use goal_journal::Store;

use super::branch;
use super::shared::Shared;
use crate::engine::{Checker, Config, setup};
use crate::error::{Error, Result};
use crate::home::{Name, Place};
use crate::ops::worktree::commit_message;
use crate::workspace::worktree::{Conflict, Merged, Worktree};

const POLL: Duration = Duration::from_millis(50);

pub struct Landing<'a> {
    shared: &'a Shared,
    name: String,
    pub place: Place,
    pub worktree: Worktree,
}

impl<'a> Landing<'a> {
    pub fn of(shared: &'a Shared, task: &Name) -> Self {
        let place = shared.place_of(task);
        let worktree = shared.context.home.worktree(&place, &shared.place.branch());
        Self { shared, name: task.to_string(), place, worktree }
    }

    /// Has the merge approved, or says why the Goal must not complete yet.
    pub fn propose(&self, goal: &Goal, checker: &mut dyn Checker) -> Result<Option<Verdict>> {
        let objection = self.merge_and_check(goal, checker);
        if !matches!(objection, Ok(None)) {
            self.shared.send([Command::SendBack { task: self.name.clone() }])?;
        }
        objection
    }

    fn merge_and_check(&self, goal: &Goal, checker: &mut dyn Checker) -> Result<Option<Verdict>> {
        let (task, turns) = (|| self.name.clone(), goal.meter(Budget::Turns).used());
        if let Some(conflict) = self.worktree.conflict()?.filter(|it| self.stands(it, turns)) {
            return Ok(Some(self.to_resolve(&conflict)));
        }
        self.shared
            .send([Command::SendBack { task: task() }, Command::AskToLand { task: task() }])?;
        checker.doing("waiting for its turn to land");
        let has_turn =
            |plan: &Plan| plan.task(&self.name).is_some_and(|it| it.stage == Stage::Merging);
        while !self.shared.wait(POLL, has_turn) {
            if checker.is_cancelled() {
                return Ok(Some(Verdict::missing("the landing was cancelled")));
            }
        }

        checker.doing("merging");
        let tip = branch::tip(&self.worktree.repository, &self.worktree.branch)?;
        tip.require_free(&self.worktree.branch)?;
        let merged = self.worktree.merge(&tip, turns, || self.was_restored())?;
        self.bring_in(&merged, checker.config())?;
        if let Some(conflict) = &merged.conflict {
            return Ok(Some(self.to_resolve(conflict)));
        }
        let own = checker.own_checks();
        let mut checks = Vec::new();
        let landed = self.shared.read(|plan| plan.checks().to_vec());
        own.iter().cloned().chain(landed).for_each(|check| check.join(&mut checks));
        // The task's own have just passed, so they need no repeat on the same files.
        let has_passed = |check: &Check| {
            merged.tree == merged.own && own.iter().any(|it| it.command == check.command)
        };
        for check in checks.iter().filter(|check| !has_passed(check)) {
            if let Some(failure) = checker.run(check)? {
                return Ok(Some(self.to_mend(&failure)));
            }
        }
        let merge = Merge { goal: goal.id(), parent: merged.onto, tree: merged.tree, checks: own };
        self.shared.send([Command::Approve { task: task(), merge }]).map(|()| None)
    }

    /// Brings what has landed into the worktree, unless that conflicts.
    pub fn catch_up(&self, config: &Config) -> Result {
        let tip = branch::tip(&self.worktree.repository, &self.worktree.branch)?;
        let merged = self.worktree.merge(&tip, 0, || self.was_restored())?;
        if merged.conflict.is_some() { Ok(()) } else { self.bring_in(&merged, config) }
    }

    fn was_restored(&self) -> Result<bool> {
        for entry in Store::open(&self.place.journal)?.read_back() {
            match entry?.record().event {
                Event::RestoreStarted { .. } => return Ok(true),
                Event::Created { .. } => break,
                _ => {}
            }
        }
        Ok(false)
    }

    fn bring_in(&self, merged: &Merged, config: &Config) -> Result {
        self.worktree.begin_merge(merged)?;
        self.finish_merge(config)
    }

    /// What another task has landed is no change of this one's to its protected files.
    pub fn finish_merge(&self, config: &Config) -> Result {
        self.worktree.finish_merge(|merged| {
            let mut store = Store::open(&self.place.journal)?;
            let accept =
                setup::accept_changes(config, &store, || self.worktree.changed_by(merged))?;
            Ok(store.dispatch_all(accept).map(drop)?)
        })
    }

    /// Some conflicts leave no marker, so the agent gets one turn for those.
    fn stands(&self, conflict: &Conflict, turns: u64) -> bool {
        conflict.after_turn == turns
            || conflict.files.iter().any(|file| self.worktree.has_markers(file))
    }

    fn to_resolve(&self, conflict: &Conflict) -> Verdict {
        Verdict::reject(&format!(
            "Your work conflicts with other tasks that have landed on {}. Their changes are now \
             merged into your files. Resolve the conflict so that both keep working, and remove \
             every conflict marker. You need not commit.\nFiles: {}\n{}",
            self.worktree.branch,
            conflict.files.join(", "),
            conflict.messages.join("\n")
        ))
    }

    fn to_mend(&self, failure: &Verdict) -> Verdict {
        Verdict::reject(&format!(
            "Your work passes by itself, but not together with the tasks that have landed on {}. \
             Their changes are in your files, and their checks must keep passing too. {}",
            self.worktree.branch,
            failure.reason()
        ))
    }

    /// Lands the task if it is approved and its Goal has completed, and otherwise sends it back.
    /// It is safe after a crash at any point. Says whether the task has landed.
    pub fn settle(&self) -> Result<bool> {
        let approved = |plan: &Plan| {
            let (task, merge) = plan.approved().filter(|(task, _)| *task == self.name)?;
            Some((task.to_owned(), merge.clone(), plan.task(task)?.outline.title.clone()))
        };
        let Some((task, merge, title)) = self.shared.read(approved) else { return Ok(false) };
        let Worktree { repository, branch, .. } = &self.worktree;
        let committed = self.commit(&merge, &title);
        // A killed runner's `git` may have moved the branch, even just now.
        let found = match &committed {
            Ok(Some(commit)) => Some(commit.clone()),
            _ => repository.find_commit(branch, &merge.parent, &merge.tree).unwrap_or_default(),
        };
        if let Some(commit) = found {
            return self.shared.send([Command::Land { task, commit }]).map(|()| true);
        }
        self.shared.send([Command::SendBack { task }])?;
        committed.map(|_| false)
    }

    fn commit(&self, merge: &Merge, title: &str) -> Result<Option<String>> {
        let Worktree { repository, branch, .. } = &self.worktree;
        let Some(store) = Store::open_existing(&self.place.journal)? else { return Ok(None) };
        let is_done = |goal: &Goal| goal.id() == merge.goal && goal.status() == Status::Complete;
        if !store.state().goal().is_some_and(is_done) {
            return Ok(None);
        }
        let tip = branch::tip(repository, branch)?;
        tip.require_free(branch)?;
        if tip.commit != merge.parent {
            return Err(Error::refused(format!("{branch} was moved while this task was landing")));
        }
        let subject =
            if title == self.name { title.to_owned() } else { format!("{}: {title}", self.name) };
        let message = commit_message(&self.shared.context, &self.place, &store, &subject);
        let commit = repository.commit(&merge.tree, &merge.parent, &message)?;
        repository.move_branch(branch, Some(&merge.parent), &commit).map(|()| Some(commit))
    }
}
