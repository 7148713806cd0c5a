//! Decides whether a verified candidate may land: merged with the branch, it must pass its own
//! checks and those of every landed task, and leave alone what those protect.
//!
//! It needs the candidate, the Goal's journal, and any worktree that the setup has prepared.

use bstr::ByteSlice;
use goal_core::delivery::{Candidate, Touch};
use goal_core::plan::{self, Merge, Plan};
use goal_core::{Check, CheckRun, Command, Goal, Inquiry, InquiryStep, Permit, Verdict};
use goal_journal::Store;
use goal_settings::Settings;
use goal_settings::plan::for_check;

use super::checks;
use super::comparing::Comparer;
use super::events::Sink;
use super::lifecycle::Lifecycle;
use super::merging::{OnConflict, merge_in};
use crate::error::{Error, Result};
use crate::process::Cancel;
use crate::workspace::covered_by;
use crate::workspace::worktree::{Pin, Showing, Tip, Worktree};

pub struct Landing<'a> {
    pub lifecycle: Lifecycle,
    pub worktree: &'a Worktree,
    /// Its verified candidate is the one to land.
    pub goal: &'a Goal,
    pub sink: &'a dyn Sink,
    pub cancel: &'a Cancel,
}

/// Why a candidate cannot land.
pub enum Objection {
    /// It conflicts with the branch, as these sentences of git's say.
    Conflict(Vec<String>),
    /// With the run of the check that failed, if one did.
    Rejected(Verdict, Option<Box<CheckRun>>),
}

impl Landing<'_> {
    /// What may become the next commit after `tip`. The worktree's files end as they began.
    pub fn check(&mut self, plan: &Plan, tip: &Tip) -> Result<Result<Merge, Objection>> {
        let (verified, permit) =
            self.goal.undelivered().ok_or_else(|| Error::failure("nothing is verified"))?;
        let merged = self.worktree.repository.merge(verified, tip)?;
        if let Some(conflict) = merged.conflict {
            return Ok(Err(Objection::Conflict(conflict.messages)));
        }
        let is_as_verified = merged.tree == verified.tree;
        let candidate = Candidate { base: merged.onto, tree: merged.tree };

        let config = self.lifecycle.config.clone();
        let _output = config.watch_check_output();
        let mut showing = match config.show(self.worktree, (candidate, Pin::Merge), self.cancel)? {
            Ok(showing) => showing,
            Err(rejection) => return Ok(Err(Objection::Rejected(rejection, None))),
        };
        let own = checks::to_land(&config.settings, self.goal);
        let as_verified =
            if is_as_verified { self.lifecycle.fingerprint().map(|it| it.whole) } else { None };
        let scrutiny = checks::scrutiny_of_landed(&config.settings);
        let mut inquiry = Inquiry::of_landing(self.goal, (plan, &own), scrutiny, as_verified);
        let all = plan.checks_with(&own);
        let verdict = self.inquire(&mut inquiry, (plan, &all), *permit, &mut showing)?;

        let Candidate { base, tree } = showing.candidate().clone();
        let left_out = showing.left_out();
        let leaks = Verdict::obstructed(showing.obstacles());
        showing.end()?;
        self.lifecycle.confinement.restore(self.sink)?;
        let verdict = leaks.unwrap_or(verdict);
        if let Some(run) = inquiry.failed_run() {
            return Ok(Err(Objection::Rejected(
                verdict.lacking(&left_out),
                Some(run.clone().into()),
            )));
        }
        if !verdict.is_accepted() {
            return Ok(Err(Objection::Rejected(verdict, None)));
        }
        let counted = all.iter().map(|check| inquiry.counted(check));
        Ok(Ok(Merge {
            goal: self.goal.id(),
            parent: base,
            tree,
            checks: counted.filter(|check| !plan.checks().contains(check)).collect(),
            protection: plan::Protection {
                protect: config.settings.protect().to_vec(),
                freeze: config.settings.freeze().to_vec(),
            },
        }))
    }

    fn inquire(
        &mut self,
        inquiry: &mut Inquiry,
        (plan, checks): (&Plan, &[plan::Check]),
        permit: Permit,
        showing: &mut Showing,
    ) -> Result<Verdict> {
        let mut work = None;
        loop {
            match inquiry.step(|| self.lifecycle.fingerprint().map(|it| it.whole)) {
                InquiryStep::CompareProtected => {
                    inquiry.compared(Verdict::touching_landed(
                        &self.touched(plan, showing.candidate())?,
                    ));
                }
                InquiryStep::RunCheck { check, workspace } => {
                    let settings = self.settings_for(&check, checks);
                    let mut checker = self.lifecycle.checker(permit, self.sink, self.cancel).0;
                    checker.site.settings = &settings;
                    inquiry.checked(checker.run(&check, workspace).0);
                }
                InquiryStep::ListTestChanges => {
                    let (mut checker, config, record) =
                        self.lifecycle.checker(permit, self.sink, self.cancel);
                    let mut comparer =
                        Comparer { config, checker: &mut checker, record, journal: None };
                    work = comparer.list_for(inquiry, self.goal, Some(showing.candidate()));
                }
                InquiryStep::Compare(comparison, check) if let Some(work) = &work => {
                    let settings = self.settings_for(&check, checks);
                    let (mut checker, config, record) =
                        self.lifecycle.checker(permit, self.sink, self.cancel);
                    checker.site.settings = &settings;
                    let mut comparer =
                        Comparer { config, checker: &mut checker, record, journal: None };
                    inquiry.ran_comparison(comparison, comparer.run(work, comparison, &check)?);
                }
                InquiryStep::FixCandidate => {
                    showing.take_in_changes(&*self.lifecycle.config.secrets)?
                }
                InquiryStep::Conclude(verdict) => return Ok(verdict),
                step => return Err(Error::failure(format!("cannot take the step {step:?}"))),
            }
        }
    }

    /// Another task's check keeps its own terms.
    fn settings_for(&self, check: &Check, checks: &[plan::Check]) -> Settings {
        let terms = checks.iter().find(|it| it.command == check.command());
        let own = &self.lifecycle.config.settings;
        terms.map_or_else(|| own.clone(), |terms| for_check(own, terms))
    }

    /// What `candidate` does to the files that landed tasks protect.
    fn touched(&self, plan: &Plan, candidate: &Candidate) -> Result<Vec<(String, Touch)>> {
        let mut touched = Vec::new();
        if plan.protections().is_empty() {
            return Ok(touched);
        }
        let repository = &self.worktree.repository;
        let folder = &self.lifecycle.config.folder;
        let before = repository.files_of(&candidate.base)?;
        let after = repository.files_in(&candidate.tree)?;
        let differences: Vec<_> = before.differences(&after).collect();
        for (commit, protection) in plan.protections() {
            let is_protected = covered_by(folder, &protection.protect);
            let is_frozen = covered_by(folder, &protection.freeze);
            for difference in &differences {
                let Some(path) = repository.in_project(difference.path) else { continue };
                let path = path.to_str_lossy().into_owned();
                let touch = match (difference.old, difference.new) {
                    (None, _) => Touch::Added,
                    (_, None) => Touch::Deleted,
                    _ => Touch::Changed,
                };
                // A commit that a rebase has replaced may be gone, and then protects all that matches.
                let had_it = || {
                    repository.files_of(commit).map_or(true, |it| it.get(difference.path).is_some())
                };
                let is_touched =
                    is_frozen(&path) || touch != Touch::Added && is_protected(&path) && had_it();
                if is_touched && !touched.contains(&(path.clone(), touch)) {
                    touched.push((path, touch));
                }
            }
        }
        Ok(touched)
    }

    /// Gives the work back to its Goal, with `tip` merged into its files.
    pub fn send_back(&mut self, store: &mut Store, objection: Objection, tip: &Tip) -> Result {
        // The merge may change files that are guarded against the checks.
        self.lifecycle.confinement.end(self.sink)?;
        let config = &self.lifecycle.config;
        let on_branch = |verdict: Verdict| verdict.on_branch(&self.worktree.branch);
        let (rejection, failed) = match objection {
            Objection::Conflict(messages) => (Verdict::conflicting(&messages), None),
            Objection::Rejected(verdict, failed) => (verdict, failed.map(|run| *run)),
        };
        // First, since a complete Goal's protected files can no longer follow a merge.
        store.dispatch(Command::send_back(self.goal.id(), on_branch(rejection), failed))?;
        if let Some(notice) = merge_in(config, store, tip, OnConflict::LeaveForAgent)? {
            self.sink.notice(notice);
        }
        Ok(())
    }
}
