//! The inquiry that holds a task, merged with its branch, to the checks of every landed task.

use super::{Inquiry, Judging, Question, Scrutiny, Standard};
use crate::plan::{self, Guards};
use crate::{Assurance, CheckOutcome, CheckRun, Doubt, Goal, TestReport};

#[doc(hidden)]
impl Inquiry {
    /// Whether the work of `goal`, whose checks are `own`, may land on a branch with these `guards`.
    /// A chore that git did alone has no Goal.
    ///
    /// `as_verified` is the workspace's fingerprint if the merge has left the verified candidate
    /// as it was. The runs that verified it then count here too.
    pub fn of_landing(
        goal: Option<&Goal>,
        (guards, own): (&Guards, &[plan::Check]),
        scrutiny: Scrutiny,
        as_verified: Option<u64>,
    ) -> Self {
        let checks = guards.checks_with(own);
        // A judge who let the start's tests fail has ruled on that for every check.
        let was_excused = goal.is_some_and(|goal| {
            goal.doubts().iter().any(Doubt::is_of_old_tests)
                && goal.stop().and_then(|stop| stop.kind().assurance()) == Some(Assurance::Judge)
        });
        let is_settled = |check: &&plan::Check| {
            let is_own = own.iter().any(|own| own.command == check.command);
            was_excused || is_own || check.trust_exit_status
        };
        let standard = Standard {
            settled: checks.iter().filter(is_settled).map(plan::Check::to_run).collect(),
            more_passes: checks.iter().map(|check| (check.to_run(), check.passes)).collect(),
            ..Standard::new(checks.iter().map(plan::Check::to_run).collect(), Judging::Never)
        };
        let mut runs = Vec::new();
        if as_verified.is_some() {
            for check in own {
                let run = last_pass(check).between(as_verified, as_verified);
                runs.extend(vec![run; check.passes.max(1) as usize]);
            }
        }

        let standard = standard.scrutiny(scrutiny).for_branch().comparing_tests();
        let mut inquiry = Self::asking(Question::Landing, goal, standard, runs);
        let landed = guards.checks();
        for check in &checks {
            // The Goal's own verification has weighed the luck of a check that is its alone.
            if landed.iter().all(|landed| landed.command != check.command) {
                inquiry.memory.forget(&check.to_run());
            }
            let has_tests = check.tests.is_some_and(|tests| tests.ran() > 0);
            let baseline = (has_tests && !check.trust_exit_status).then(|| last_pass(check));
            inquiry.memory.replace_baseline(&check.to_run(), baseline.as_ref());
        }
        inquiry
    }

    /// Whether it has ended on a doubt, although every check has passed.
    pub fn is_in_doubt(&self) -> bool {
        self.failure.is_some() && !self.doubts.is_empty()
    }

    /// `check` with the tests of its last run here.
    pub fn counted(&self, check: &plan::Check) -> plan::Check {
        let last = self.runs.iter().rfind(|run| run.check == check.to_run());
        let tests = last.and_then(|run| run.tests.as_ref()).map(TestReport::counts);
        plan::Check { tests, ..check.clone() }
    }
}

/// The run that left `check` its tests.
fn last_pass(check: &plan::Check) -> CheckRun {
    let tests = check.tests.map(|counts| TestReport::new(vec![counts]));
    CheckRun::new(check.to_run(), CheckOutcome::Passed, "").with_tests(tests)
}
