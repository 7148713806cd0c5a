//! Gives a task that starts its worktree and its Goal.

use goal_core::delivery::Candidate;
use goal_core::{CommitId, Goal, GoalId, Status};
use goal_journal::Store;

use super::assignment::Assignment;
use super::goal;
use super::landing::Landing;
use crate::engine::merging::{OnConflict, merge_in, recover_files, set_aside_notice};
use crate::engine::{Config, rebuilding};
use crate::error::Result;
use crate::home::Name;
use crate::ops::worktree;
use crate::process::Cancel;

pub struct Preparation<'a> {
    pub assignment: &'a Assignment,
    pub landing: &'a Landing<'a>,
    pub config: &'a Config,
    pub cancel: &'a Cancel,
    pub notice: &'a dyn Fn(String),
}

impl Preparation<'_> {
    /// Leaves the task with a worktree and a Goal. `own` is the Goal that the plan knows it by.
    pub fn prepare(&self, store: &mut Store, own: Option<GoalId>) -> Result {
        let Self { assignment, landing, config, notice, .. } = *self;
        let worktree = landing.worktree;
        let known = store.state().goal().filter(|goal| Some(goal.id()) == own).cloned();
        match &known {
            None => self.begin_at(&landing.tip()?.commit, store)?,
            Some(_) if worktree.exists()? => config.renew_teardown(worktree)?,
            Some(goal) => {
                let base = rebuilding::base_of_lost_worktree(store)?;
                let base = base.map_or_else(|| landing.tip().map(|it| it.commit), Ok)?;
                let verified: Option<&Candidate> = goal.undelivered().map(|(it, _)| it);
                worktree::create(config, worktree, &base, verified, self.cancel, notice)?;
            }
        }
        let Some(goal) =
            known.filter(|it| it.status() != Status::Complete || it.undelivered().is_some())
        else {
            return self.create_goal(store, &assignment.objective);
        };
        recover_files(config, store)?.into_iter().for_each(notice);
        self.take_up(store, &goal)
    }

    /// Gives the task a new worktree at `base`.
    pub fn begin_at(&self, base: &CommitId, store: &Store) -> Result {
        let worktree = self.landing.worktree;
        if worktree.exists()? {
            self.put_away_earlier_work(store)?;
        }
        worktree::create(self.config, worktree, base, None, self.cancel, self.notice)
    }

    pub fn create_goal(&self, store: &mut Store, objective: &str) -> Result {
        let definition = self.assignment.definition();
        goal::create(
            store,
            self.config,
            &self.landing.book.place,
            (&definition, objective),
            self.notice,
        )
    }

    fn take_up(&self, store: &mut Store, goal: &Goal) -> Result {
        let Self { assignment, landing, config, notice, .. } = *self;
        let definition = assignment.definition();
        let is_outdated = goal.definition().is_some_and(|earlier| *earlier != definition);
        if goal.undelivered().is_some() {
            if !is_outdated {
                return Ok(());
            }
            goal::reopen(store, goal)?;
        }
        if is_outdated {
            merge_in(config, store, &landing.tip()?, OnConflict::DoNotMerge)?
                .into_iter()
                .for_each(notice);
        }
        goal::take_up(store, config, (&definition, &assignment.objective), notice)
    }

    /// A task whose Goal was cleared, or whose plan began anew, starts from the branch alone.
    fn put_away_earlier_work(&self, store: &Store) -> Result {
        let Self { config, notice, .. } = *self;
        let worktree = self.landing.worktree;
        let repository = &worktree.repository;
        let recovered = worktree.recover()?;
        // A file with a secret is not in it, and is set aside instead.
        let work = worktree.offer(&*config.secrets)?.candidate;
        let is_only_gits = self.assignment.chore.is_some() && store.read_back().next().is_none();
        if !is_only_gits && work.tree != repository.tree_of(&work.base)? {
            let name = &self.assignment.name;
            let ending = Name::after(name.as_str()).unwrap_or_default().for_branch();
            let branch = repository.unused_branch(&format!("{}-{ending}", worktree.branch))?;
            let commit = repository.commit(&work, &format!("Unfinished work on {name}\n"))?;
            repository.move_branch(&branch, None, &commit)?;
            notice(format!("it starts anew; its earlier work is on the branch {branch}"));
        }
        config.tear_down(worktree).into_iter().for_each(notice);
        for aside in recovered.into_iter().chain(worktree.remove(Some(&work.tree))?) {
            notice(set_aside_notice(&aside));
        }
        Ok(())
    }
}
