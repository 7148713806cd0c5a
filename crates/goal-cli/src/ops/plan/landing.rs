//! Takes a verified task onto the plan's branch: merge, check, and then commit.

use std::time::Duration;

use goal_core::plan::{Check, Command, Merge, Plan, Stage};
use goal_core::{Budget, Goal, Verdict};
use goal_journal::Store;

use super::shared::Shared;
use super::{base, branch};
use crate::engine::{Checker, Config, setup};
use crate::error::{Error, Result};
use crate::home::{Name, Place};
use crate::ops::worktree::commit_message;
use crate::workspace::worktree::{Conflict, Merged, Tip, Worktree};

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
        let must_wait = !self.shared.read(has_turn);
        while !self.shared.wait(POLL, has_turn) {
            if checker.is_cancelled() {
                return Ok(Some(Verdict::missing("the landing was cancelled")));
            }
        }

        checker.doing("merging");
        let tip = branch::tip(&self.worktree.repository, &self.worktree.branch)?;
        tip.require_free(&self.worktree.branch)?;
        let merged = self.merge(&tip, turns)?;
        self.bring_in(&merged, checker.config())?;
        if let Some(conflict) = &merged.conflict {
            return Ok(Some(self.to_resolve(conflict)));
        }
        let own = checker.own_checks();
        let mut checks = Vec::new();
        let landed = self.shared.read(|plan| plan.checks().to_vec());
        own.iter().cloned().chain(landed).for_each(|check| check.join(&mut checks));
        // The task's own have just passed, so they need no repeat on the same files.
        let is_as_checked = !must_wait && merged.tree == merged.own;
        let has_passed =
            |check: &Check| is_as_checked && own.iter().any(|it| it.command == check.command);
        let mut tree = merged.tree.clone();
        let mut objection =
            self.first_failure(checks.iter().filter(|it| !has_passed(it)), checker)?;
        // A check may update a lock file, and a background job anything. What lands must be what
        // passed, but a check that writes each time must not run for ever.
        if objection.is_none()
            && !checks.iter().all(has_passed)
            && let Some(changed) = self.worktree.refreshed()?.filter(|now| *now != tree)
        {
            (tree, objection) = (changed, self.first_failure(&checks, checker)?);
        }
        if objection.is_none() {
            let merge = Merge { goal: goal.id(), parent: merged.onto, tree, checks: own };
            self.shared.send([Command::Approve { task: task(), merge }])?;
        }
        Ok(objection)
    }

    fn first_failure<'c>(
        &self,
        checks: impl IntoIterator<Item = &'c Check>,
        checker: &mut dyn Checker,
    ) -> Result<Option<Verdict>> {
        let failure = checks.into_iter().find_map(|check| checker.run(check).transpose());
        Ok(failure.transpose()?.map(|failure| self.to_mend(&failure)))
    }

    /// Brings what has landed into the worktree, unless that conflicts.
    pub fn catch_up(&self, config: &Config) -> Result {
        let tip = branch::tip(&self.worktree.repository, &self.worktree.branch)?;
        let merged = self.merge(&tip, 0)?;
        if merged.conflict.is_some() { Ok(()) } else { self.bring_in(&merged, config) }
    }

    fn merge(&self, tip: &Tip, after_turn: u64) -> Result<Merged> {
        let base = base::after_restores(&Store::open(&self.place.journal)?)?;
        self.worktree.merge(base, tip, after_turn)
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
            let noted = store.state().goal().map(|goal| base::note(goal, merged));
            Ok(store
                .dispatch_all(accept.into_iter().chain(noted.into_iter().flatten()))
                .map(drop)?)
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
        let store = Store::open_existing(&self.place.journal);
        let goal = store.iter().flatten().find_map(|it| it.state().goal());
        let assurance = goal.filter(|goal| goal.id() == merge.goal).and_then(Goal::stop);
        let assurance = assurance.and_then(|stop| stop.kind().assurance());
        let committed = match store {
            Ok(Some(store)) if assurance.is_some() => self.commit(&store, &merge, &title).map(Some),
            other => other.map(|_| None).map_err(Error::from),
        };
        // A killed runner's `git` may have moved the branch, even just now.
        let found = match &committed {
            Ok(Some(commit)) => Some(commit.clone()),
            _ => repository.find_commit(branch, &merge.parent, &merge.tree).unwrap_or_default(),
        };
        if let Some(commit) = found {
            return self.shared.send([Command::Land { task, commit, assurance }]).map(|()| true);
        }
        self.shared.send([Command::SendBack { task }])?;
        committed.map(|_| false)
    }

    fn commit(&self, store: &Store, merge: &Merge, title: &str) -> Result<String> {
        let Worktree { repository, branch, .. } = &self.worktree;
        let tip = branch::tip(repository, branch)?;
        tip.require_free(branch)?;
        if tip.commit != merge.parent {
            return Err(Error::refused(format!("{branch} was moved while this task was landing")));
        }
        let subject =
            if title == self.name { title.to_owned() } else { format!("{}: {title}", self.name) };
        let message = commit_message(&self.shared.context, &self.place, store, &subject);
        let commit = repository.commit(&merge.tree, &merge.parent, &message)?;
        repository.move_branch(branch, Some(&merge.parent), &commit).map(|()| commit)
    }
}
