//! Whether passing checks are evidence of the work: which comparisons are due, and what they show.
//!
//! The assurance `checks` is earned by something that failed before the work and passes after it,
//! under tests that were not weakened on the way.

use super::{Inquiry, Question, Scrutiny, Standard};
use crate::checks::{Comparison, Finding, Paths, Proof, TestChanges};
use crate::{Check, CheckRun, Doubt, TestReport};

/// What an inquiry has learnt by comparing the work with the start.
#[derive(Clone, Debug, Default)]
pub(super) struct Compared {
    /// Absent unless the host was asked. An error says why it cannot tell.
    pub changes: Option<Result<TestChanges, String>>,
    pub runs: Vec<(Comparison, CheckRun)>,
    /// Why a comparison that was due could not be made.
    pub obstacle: Option<String>,
}

impl Compared {
    fn changes(&self) -> Option<&TestChanges> {
        self.changes.as_ref()?.as_ref().ok()
    }

    /// The runs of the start's tests on the new code.
    fn old_runs(&self) -> impl Iterator<Item = &CheckRun> {
        self.runs.iter().filter(|(kind, _)| *kind != Comparison::NewTests).map(|(_, run)| run)
    }

    /// The runs in which the start's tests failed on the new code.
    pub fn old_failures(&self) -> impl Iterator<Item = &CheckRun> {
        self.old_runs().filter(|run| !run.passed())
    }

    fn new_failure(&self) -> Option<&CheckRun> {
        let runs = self.runs.iter().filter(|(kind, _)| *kind == Comparison::NewTests);
        runs.map(|(_, run)| run).find(|run| !run.passed())
    }
}

impl Inquiry {
    /// Whether it can matter what the work has done to the tests.
    pub(super) fn needs_test_changes(&self) -> bool {
        let Standard { checks, settled, .. } = &self.standard;
        let has_evidence_to_weigh = checks.len() > settled.len() || self.reached.is_some();
        let is_heeded = match self.standard.scrutiny {
            Scrutiny::Full => true,
            Scrutiny::IgnoringCounts => self.question == Question::Completion,
            Scrutiny::None => false,
        };
        self.standard.compares_tests && has_evidence_to_weigh && is_heeded
    }

    pub(super) fn is_due(&self, comparison: Comparison, check: &Check) -> bool {
        let Some(changes) = self.comparisons.changes() else { return false };
        let is_in_question =
            self.standard.scrutiny == Scrutiny::Full && !self.standard.settled.contains(check);
        let is_needed = match (comparison, self.only_lints(check)) {
            (Comparison::OldTests, false) => is_in_question && self.may_be_weakened(check, changes),
            (Comparison::OldConfiguration, true) => {
                is_in_question && !changes.configuration.is_empty()
            }
            (Comparison::NewTests, _) => self.may_prove_by_new_tests(check, changes),
            _ => false,
        };
        is_needed && self.comparisons.obstacle.is_none()
    }

    /// Whether `check` may pass only because of what was done to the tests.
    fn may_be_weakened(&self, check: &Check, changes: &TestChanges) -> bool {
        let counted = self.memory.baseline(check).and_then(|baseline| baseline.tests);
        let ran_none = counted.is_some_and(|tests| tests.ran() == 0);
        if ran_none && check.selects_tests() {
            return false;
        }
        let had_tests = changes.had_tests || counted.is_some_and(|tests| tests.ran() > 0);
        // A new test file can silence the others, which matters only if some of those failed.
        let had_failures = counted.is_some_and(|tests| tests.failed > 0);
        changes.alters_existing()
            || had_tests && !ran_none && !changes.configuration.added.is_empty()
            || had_failures && !changes.tests.added.is_empty()
    }

    fn may_prove_by_new_tests(&self, check: &Check, changes: &TestChanges) -> bool {
        let TestChanges { tests, has_users_edits, .. } = changes;
        let has_new_tests =
            !tests.added.is_empty() || !tests.changed.is_empty() || *has_users_edits;
        let may_fail =
            !self.memory.passed_before_any_work(check) || has_new_tests && !self.only_lints(check);
        self.question == Question::Completion
            && changes.has_code
            && may_fail
            && self.evidence().is_empty()
            && self.find_flaws().is_empty()
    }

    fn only_lints(&self, check: &Check) -> bool {
        check.only_lints() && self.memory.tests_of(check).is_none()
    }

    /// Whether the failure of `check` before the work was one of the code, and not of its tests.
    fn was_mended(&self, check: &Check) -> bool {
        if !self.memory.failed_before_the_work(check) || self.passes_for_unseen_reasons(check) {
            return false;
        }
        // The user may have mended it. The start's code, with those edits, will tell.
        if self.comparisons.changes().is_some_and(|changes| changes.has_users_edits) {
            return false;
        }
        let Some(changes) = self.comparisons.changes().filter(|it| !it.is_empty()) else {
            return true;
        };
        let counted = self.memory.baseline(check).and_then(|baseline| baseline.tests);
        let had_tests = counted.is_some_and(|tests| tests.ran() > 0);
        match self.comparisons.old_runs().find(|run| run.check == *check) {
            Some(run) => run.passed() && (had_tests || !changes.need_added_tests.contains(check)),
            None => {
                let is_waived = self.standard.scrutiny != Scrutiny::Full;
                had_tests || self.only_lints(check) || is_waived && changes.alters_existing()
            }
        }
    }

    /// Tests that begin to pass with no file changed may have had their runner tampered with.
    fn passes_for_unseen_reasons(&self, check: &Check) -> bool {
        let now = self.runs.last().and_then(|run| run.after.or(run.before));
        self.standard.compares_tests
            && self.memory.tests_of(check).is_some()
            && now.is_some_and(|now| self.memory.is_untouched(now))
    }

    /// What failed before the work, and passes after it.
    fn evidence(&self) -> Vec<Finding> {
        let mended = self.standard.checks.iter().filter(|check| self.was_mended(check));
        let mut evidence: Vec<Finding> = mended.cloned().map(Finding::Mended).collect();
        let is_not_the_works =
            |it: &TestChanges| it.alters_score || it.has_users_edits && !it.has_code;
        let is_earned = !self.comparisons.changes().is_some_and(is_not_the_works);
        if self.reached.is_some() && self.began_short_of_target && is_earned {
            evidence.push(Finding::TargetReached);
        }
        let by_new_tests = self.comparisons.new_failure().map(|run| run.check.clone());
        evidence.extend(by_new_tests.map(Finding::NewTestsFailed));
        evidence
    }

    /// The doubts that the start's tests raise.
    pub(super) fn failures_of_old_tests(&self) -> impl Iterator<Item = Doubt> {
        let suspects = self.comparisons.changes().map(TestChanges::suspects).unwrap_or_default();
        let failures = self.comparisons.old_failures();
        failures.map(move |run| Doubt::old_tests_fail(&run.check, &suspects))
    }

    /// Why checks that passed without a flaw still fall short of verifying the work.
    pub(super) fn shortfall(&self) -> Option<Doubt> {
        let has_passes = !self.standard.checks.is_empty() || self.reached.is_some();
        let is_weighed = self.standard.scrutiny != Scrutiny::None;
        if self.question != Question::Completion || !has_passes || !is_weighed {
            return None;
        }
        if let Some(why) = self.why_not_compared() {
            return Some(Doubt::not_compared(&why));
        }
        // A host that neither compares nor takes baselines has not asked for evidence.
        let has_baselines =
            self.standard.checks.iter().any(|it| self.memory.baseline(it).is_some());
        let is_asked_for = self.standard.compares_tests || has_baselines;
        let alters_score = self.comparisons.changes().is_some_and(|changes| changes.alters_score);
        let doubt = if alters_score { Doubt::score_altered } else { Doubt::unproven };
        (is_asked_for && self.evidence().is_empty()).then(doubt)
    }

    fn why_not_compared(&self) -> Option<String> {
        match self.comparisons.changes.as_ref()? {
            Err(why) => Some(why.clone()),
            Ok(changes)
                if self.standard.scrutiny == Scrutiny::Full && !changes.inseparable.is_empty() =>
            {
                let names = Paths::list([&changes.inseparable]);
                Some(format!("the tests in {names} cannot be put back as they were"))
            }
            Ok(_) => self.comparisons.obstacle.clone(),
        }
    }

    /// What was shown of a completion that nothing has rejected. `judge` names whoever may be asked.
    #[doc(hidden)]
    pub fn proof(&self, judge: &str) -> Proof {
        if self.question != Question::Completion || self.failure.is_some() {
            return Proof::default();
        }
        let checks = &self.standard.checks;
        let mut findings = match self.standard.scrutiny {
            Scrutiny::None if !checks.is_empty() => vec![Finding::Trusted],
            _ => self.evidence(),
        };
        if self.doubts.iter().any(Doubt::is_for_want_of_evidence) {
            findings.push(Finding::NothingBroke);
        }
        findings.extend(self.comparisons.changes().into_iter().flat_map(|it| self.of_tests(it)));
        for check in checks {
            let last = self.runs.iter().rfind(|run| run.check == *check && run.passed());
            let tests = last.and_then(|run| run.tests.as_ref()).map(TestReport::counts);
            findings.push(Finding::Counted(check.clone(), tests));
        }
        findings.push(Finding::Judged(self.judged.as_ref().map(|_| judge.to_owned())));
        Proof(findings)
    }

    fn of_tests(&self, changes: &TestChanges) -> Vec<Finding> {
        let mut findings = Vec::new();
        if !changes.tests.is_empty() || changes.inseparable.is_empty() {
            findings.push(Finding::Tests(changes.tests.clone()));
        }
        if !changes.configuration.is_empty() {
            findings.push(Finding::Configuration(changes.configuration.clone()));
        }
        if self.comparisons.old_failures().next().is_some() {
            findings.push(Finding::OldTestsFailed);
        } else if self.comparisons.old_runs().next().is_some() {
            findings.push(Finding::OldTestsPassed);
        } else if self.standard.scrutiny != Scrutiny::Full && changes.alters_existing() {
            findings.push(Finding::OldTestsWaived);
        }
        findings
    }
}
