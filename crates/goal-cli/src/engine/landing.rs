//! Decides whether a verified candidate may land: merged with the branch, it must pass its own
//! checks and those of every landed task, and leave alone what those protect.
//!
//! It needs the work, and any worktree that the setup has prepared.

use bstr::{BString, ByteSlice};
use goal_core::delivery::{Candidate, Touch};
use goal_core::plan::{self, Guards, Merge, Protection};
use goal_core::{
    Check, CheckRun, Command, CommitId, Goal, GoalId, Inquiry, InquiryStep, Permit, Scrutiny,
    Verdict,
};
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
use crate::workspace::worktree::{Merged, Pin, Showing, Tip, Worktree};

/// What is to land.
pub struct Work {
    pub candidate: Candidate,
    /// The Goal that has verified it. A chore that git did alone has none.
    pub goal: Option<Goal>,
    /// Its commit's further parents.
    pub merges: Vec<CommitId>,
    pub message: String,
    pub checks: Vec<plan::Check>,
    pub protection: Protection,
    scrutiny: Scrutiny,
    /// For a chore: the files as git alone left them, which are the user's will.
    excused: Option<Merged>,
}

pub struct Landing<'a> {
    pub lifecycle: Lifecycle,
    pub worktree: &'a Worktree,
    pub work: &'a Work,
    pub sink: &'a dyn Sink,
}

/// Why work cannot land.
pub struct Objection {
    pub verdict: Verdict,
    /// The run of the check that failed, if one did.
    pub failed: Option<Box<CheckRun>>,
    /// Every check has passed, and their tests are in doubt.
    pub is_doubt: bool,
}

impl Work {
    /// The verified work of a task's Goal.
    pub fn of_task(goal: &Goal, settings: &Settings, message: String) -> Result<Self> {
        let (candidate, _) =
            goal.undelivered().ok_or_else(|| Error::failure("nothing is verified"))?;
        Ok(Self {
            candidate: candidate.clone(),
            goal: Some(goal.clone()),
            merges: goal.merged_in().to_vec(),
            message,
            checks: checks::to_land(settings, goal),
            protection: Protection {
                protect: settings.protect().to_vec(),
                freeze: settings.freeze().to_vec(),
            },
            scrutiny: checks::scrutiny_of_landed(settings),
            excused: None,
        })
    }

    /// The work of a chore, which may take tests away, and guards nothing afterwards. `by_git` is
    /// what git alone made of the chore.
    pub fn of_chore(candidate: Candidate, by_git: Merged, message: String) -> Self {
        Self {
            candidate,
            goal: None,
            merges: Vec::new(),
            message,
            checks: Vec::new(),
            protection: Protection::default(),
            scrutiny: Scrutiny::IgnoringCounts,
            excused: Some(by_git),
        }
    }

    fn permit(&self) -> Permit {
        let verified = self.goal.as_ref().and_then(Goal::undelivered);
        verified.map_or(Permit::unissued(GoalId::from_u128(0)), |(_, permit)| *permit)
    }
}

impl From<Verdict> for Objection {
    fn from(verdict: Verdict) -> Self {
        Self { verdict, failed: None, is_doubt: false }
    }
}

impl Landing<'_> {
    /// Whether `candidate`, which is the work merged with some commit, may follow that commit.
    /// Its own `commit` must be kept by [`Pin::Merge`]. The worktree's files end as they began.
    pub fn check(
        &mut self,
        guards: &Guards,
        (candidate, commit): (Candidate, CommitId),
        cancel: &Cancel,
    ) -> Result<Result<Merge, Objection>> {
        let is_as_verified = candidate.tree == self.work.candidate.tree;
        if is_as_verified && let Some(inquiry) = self.settled_by_verification(guards, &candidate)? {
            return Ok(Ok(self.merge(&inquiry, guards, candidate)));
        }
        let config = self.lifecycle.config.clone();
        let mut showing =
            match config.show_commit(self.worktree, (candidate, commit), Pin::Merge, cancel)? {
                Ok(showing) => showing,
                Err(rejection) => return Ok(Err(rejection.into())),
            };
        let as_verified =
            if is_as_verified { self.lifecycle.fingerprint().map(|it| it.whole) } else { None };
        let mut inquiry = self.inquiry(guards, as_verified);
        let verdict = self.inquire(&mut inquiry, guards, &mut showing, cancel)?;

        let candidate = showing.candidate().clone();
        let left_out = showing.left_out();
        let leaks = Verdict::obstructed(showing.obstacles());
        showing.end()?;
        self.lifecycle.confinement.restore(self.sink)?;
        let verdict = leaks.unwrap_or(verdict);
        Ok(match inquiry.failed_run() {
            Some(run) => Err(Objection {
                failed: Some(run.clone().into()),
                ..verdict.lacking(&left_out).into()
            }),
            None if verdict.is_accepted() => Ok(self.merge(&inquiry, guards, candidate)),
            None => Err(Objection { is_doubt: inquiry.is_in_doubt(), ..verdict.into() }),
        })
    }

    fn inquiry(&self, guards: &Guards, as_verified: Option<u64>) -> Inquiry {
        let Work { goal, checks, scrutiny, .. } = self.work;
        Inquiry::of_landing(goal.as_ref(), (guards, checks), *scrutiny, as_verified)
    }

    /// The inquiry about the very files that were verified, if it accepts them with no further run.
    fn settled_by_verification(
        &self,
        guards: &Guards,
        candidate: &Candidate,
    ) -> Result<Option<Inquiry>> {
        // No file is looked at, so any one fingerprint stands for them.
        let unchanged = Some(0);
        let mut inquiry = self.inquiry(guards, unchanged);
        loop {
            match inquiry.step(|| unchanged) {
                InquiryStep::CompareProtected => {
                    inquiry.compared(Verdict::touching_landed(&self.touched(guards, candidate)?));
                }
                InquiryStep::FixCandidate => {}
                InquiryStep::Conclude(verdict) if verdict.is_accepted() => {
                    return Ok(Some(inquiry));
                }
                _ => return Ok(None),
            }
        }
    }

    fn merge(
        &self,
        inquiry: &Inquiry,
        guards: &Guards,
        Candidate { base, tree }: Candidate,
    ) -> Merge {
        let Work { goal, checks, protection, .. } = self.work;
        let is_own = |check: &plan::Check| checks.iter().any(|own| own.command == check.command);
        let counted = guards.checks_with(checks).into_iter().map(|check| inquiry.counted(&check));
        Merge {
            goal: goal.as_ref().map(Goal::id),
            parent: base,
            tree,
            checks: counted
                .filter(|check| is_own(check) || guards.counts_tests_of(check))
                .collect(),
            protection: protection.clone(),
            own: checks.iter().map(|check| check.command.clone()).collect(),
        }
    }

    fn inquire(
        &mut self,
        inquiry: &mut Inquiry,
        guards: &Guards,
        showing: &mut Showing,
        cancel: &Cancel,
    ) -> Result<Verdict> {
        let checks = &guards.checks_with(&self.work.checks);
        let permit = self.work.permit();
        let mut work = None;
        // In a showing only a check changes files, so the fingerprint that it leaves holds until the next.
        let mut known = None;
        loop {
            let workspace = || {
                known = known.or_else(|| Some(self.lifecycle.fingerprint()?.whole));
                known
            };
            match inquiry.step(workspace) {
                InquiryStep::CompareProtected => {
                    inquiry.compared(Verdict::touching_landed(
                        &self.touched(guards, showing.candidate())?,
                    ));
                }
                InquiryStep::RunCheck { check, workspace } => {
                    let settings = self.settings_for(&check, checks);
                    let mut checker = self.lifecycle.checker(permit, self.sink, cancel).0;
                    checker.site.settings = &settings;
                    let (run, after) = checker.run(&check, workspace);
                    inquiry.checked(run);
                    known = after;
                }
                InquiryStep::ListTestChanges if let Some(goal) = &self.work.goal => {
                    let (mut checker, config, record) =
                        self.lifecycle.checker(permit, self.sink, cancel);
                    let mut comparer =
                        Comparer { config, checker: &mut checker, record, journal: None };
                    work = comparer.list_for(inquiry, goal, Some(showing.candidate()));
                }
                InquiryStep::Compare(comparison, check) if let Some(work) = &work => {
                    let settings = self.settings_for(&check, checks);
                    let (mut checker, config, record) =
                        self.lifecycle.checker(permit, self.sink, cancel);
                    checker.site.settings = &settings;
                    let mut comparer =
                        Comparer { config, checker: &mut checker, record, journal: None };
                    inquiry.ran_comparison(comparison, comparer.run(work, comparison, &check)?);
                    known = None;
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
    fn touched(&self, guards: &Guards, candidate: &Candidate) -> Result<Vec<(String, Touch)>> {
        let mut touched = Vec::new();
        let protections = guards.protections();
        if protections.is_empty() {
            return Ok(touched);
        }
        let repository = &self.worktree.repository;
        let folder = &self.lifecycle.config.folder;
        let before = repository.files_of(&candidate.base)?;
        let after = repository.files_in(&candidate.tree)?;
        let mut differences: Vec<_> = before.differences(&after).collect();
        if let Some(Merged { tree, conflict, .. }) = &self.work.excused {
            let by_git = repository.files_in(tree)?;
            let was_in_conflict =
                |path: &BString| conflict.iter().flat_map(|it| &it.files).any(|it| path == it);
            differences.retain(|it| by_git.get(it.path) != it.new && !was_in_conflict(it.path));
        }
        for (commit, protection) in protections {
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
    pub fn send_back(
        &mut self,
        (store, goal): (&mut Store, GoalId),
        objection: Objection,
        tip: &Tip,
    ) -> Result {
        // The merge may change files that are guarded against the checks.
        self.lifecycle.confinement.end(self.sink)?;
        let config = &self.lifecycle.config;
        let rejection = objection.verdict.on_branch(&self.worktree.branch);
        let failed = objection.failed.map(|run| *run);
        // First, since a complete Goal's protected files can no longer follow a merge.
        store.dispatch(Command::send_back(goal, rejection, failed))?;
        if let Some(notice) = merge_in(config, store, tip, OnConflict::LeaveForAgent)? {
            self.sink.notice(notice);
        }
        Ok(())
    }
}
