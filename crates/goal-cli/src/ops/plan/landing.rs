//! Takes a verified task onto the plan's branch: it waits for its turn, is checked, and is committed.

use std::time::Duration;

use goal_core::delivery::Candidate;
use goal_core::plan::{Command, Merge, Plan, Stage, TaskName};
use goal_core::{CommitId, Goal};
use goal_journal::Store;

use super::branch;
use super::goal;
use crate::engine::{self, Config, Lifecycle, Sink};
use crate::error::{Error, OrLog, Result};
use crate::home::Place;
use crate::ops::commit::commit_work;
use crate::ops::context::Context;
use crate::plan::Book;
use crate::process::Cancel;
use crate::workspace::worktree::Worktree;

const POLL: Duration = Duration::from_millis(50);

pub struct Landing<'a> {
    pub context: &'a Context,
    pub book: &'a Book,
    pub task: &'a TaskName,
    pub place: &'a Place,
    pub worktree: &'a Worktree,
}

impl Landing<'_> {
    /// Has the plan approve the Goal's verified work, or sends that back to the Goal. Unless it is
    /// cancelled, one of the two happens. The store's lease must be held.
    pub fn propose(
        &self,
        store: &mut Store,
        config: &Config,
        sink: &dyn Sink,
        cancel: &Cancel,
    ) -> Result {
        let goal = goal::current(store)?;
        let lifecycle = Lifecycle::take_over(config.clone(), store)?;
        let mut landing =
            engine::Landing { lifecycle, worktree: self.worktree, goal: &goal, sink, cancel };

        self.book.send([Command::AskToLand { task: self.task.clone() }])?;
        sink.doing("waiting for its turn to land");
        let has_turn =
            |plan: &Plan| plan.task(self.task).is_some_and(|it| it.stage == Stage::Merging);
        while !self.book.wait(POLL, has_turn) {
            if cancel.is_cancelled() {
                return Ok(());
            }
        }

        sink.doing("merging");
        let plan = self.book.read(Plan::clone);
        let tip = branch::tip(&self.worktree.repository, &self.worktree.branch, &plan)?;
        tip.require_free(&self.worktree.branch)?;
        match landing.check(&plan, &tip)? {
            // A check that was ended has shown nothing.
            _ if cancel.is_cancelled() => Ok(()),
            Ok(merge) => self.book.send([Command::Approve { task: self.task.clone(), merge }]),
            Err(objection) => {
                self.book.send([Command::SendBack { task: self.task.clone() }])?;
                landing.send_back(store, objection, &tip)
            }
        }
    }

    /// Lands the task if it is approved and its Goal is still complete, and otherwise gives up the
    /// approval. It is safe after a crash at any point. Says whether the task has landed.
    pub fn settle(&self) -> Result<bool> {
        let approved = |plan: &Plan| {
            let (task, merge) = plan.approved().filter(|(task, _)| *task == self.task)?;
            Some((merge.clone(), plan.task(task)?.outline.title.clone()))
        };
        let Some((Merge { goal, parent, tree, .. }, title)) = self.book.read(approved) else {
            return Ok(false);
        };
        let candidate = Candidate { base: parent, tree };
        let task = self.task.clone();

        let mut store = self.place.open();
        let own =
            store.iter().flatten().find_map(|it| it.state().goal()).filter(|it| it.id() == goal);
        let assurance = own.and_then(Goal::stop).and_then(|stop| stop.kind().assurance());
        let committed = match &mut store {
            Ok(Some(store)) if assurance.is_some() => {
                self.commit(store, &candidate, &title).map(Some)
            }
            _ => store.map(|_| None).map_err(Error::from),
        };
        // A killed runner's `git` may have moved the branch, even just now.
        let Worktree { repository, branch, .. } = self.worktree;
        let found = match &committed {
            Ok(Some(commit)) => Some(commit.clone()),
            _ => repository
                .find_commit(branch, &candidate)
                .or_log("look for a landed commit")
                .flatten(),
        };
        match found {
            Some(commit) => {
                self.book.send([Command::Land { task, commit, assurance }]).map(|()| true)
            }
            None => self.book.send([Command::SendBack { task }]).and(committed).map(|_| false),
        }
    }

    fn commit(&self, store: &mut Store, candidate: &Candidate, title: &str) -> Result<CommitId> {
        let subject = match self.task.as_str() {
            name if name == title => title.to_owned(),
            name => format!("{name}: {title}"),
        };
        commit_work(self.context, (self.place, store), self.worktree, candidate, &subject)
    }
}
