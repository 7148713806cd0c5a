//! Gives an overseer its say before a Goal completes.

use goal_core::plan::Check;
use goal_core::{Command, Verdict, Verification};
use goal_settings::plan::with_check_timeout;

use super::checks;
use super::config::Config;
use super::environment::scratch_folder;
use super::job::Job;
use super::overseer::Checker;
use crate::error::Result;
use crate::verify::{Site, run_check};

pub struct FurtherChecks<'a> {
    pub job: &'a Job<'a>,
    pub config: &'a Config,
    pub site: &'a Site<'a>,
}

impl FurtherChecks<'_> {
    /// `verdict`, unless it would complete the Goal and the overseer objects.
    pub fn confirm(mut self, task: &Verification, verdict: Verdict) -> Result<Verdict> {
        let (journal, completes) = (self.job.journal, verdict.is_accepted() && task.needs_checks());
        let state = journal.state();
        let goal = state.goal().filter(|_| completes && state.holds(self.job.permit));
        let Some((overseer, goal)) = journal.overseer().zip(goal) else { return Ok(verdict) };
        Ok(overseer.objection(goal, &mut self)?.unwrap_or(verdict))
    }
}

impl Checker for FurtherChecks<'_> {
    fn config(&self) -> &Config {
        self.config
    }

    fn own_checks(&self) -> Vec<Check> {
        let timeout = self.site.settings.check_timeout();
        let kept = |check: goal_core::Check| Check {
            command: check.command().to_owned(),
            hidden: check.is_hidden(),
            timeout,
        };
        checks::all(self.site.settings).into_iter().map(kept).collect()
    }

    fn run(&mut self, check: &Check) -> Result<Option<Verdict>> {
        self.doing(&format!("checking: {}", check.command));
        let settings = with_check_timeout(self.site.settings, check.timeout);
        let site = Site {
            settings: &settings,
            agent: None,
            variables: self.site.variables.clone(),
            ..*self.site
        };
        let check = match check.hidden {
            true => goal_core::Check::hidden(&check.command),
            false => goal_core::Check::new(&check.command),
        };
        let whole_output =
            scratch_folder(self.job.journal.store().path()).join("check-on-branch.log");
        let run = run_check(&site, &check, &whole_output);
        let rejection = run.rejection();
        if rejection.is_some() {
            self.job.conclude([Command::record_check(self.job.permit, run)])?;
        }
        Ok(rejection)
    }

    fn doing(&self, what: &str) {
        self.job.sink.doing(what);
    }

    fn is_cancelled(&self) -> bool {
        self.job.cancel.is_cancelled()
    }
}
