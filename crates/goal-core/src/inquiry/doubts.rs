//! Which doubts the runs of an inquiry raise, and whether those go back to the agent.

use super::{Inquiry, Question, Scrutiny, Standard};
use crate::{Doubt, Verdict};

impl Inquiry {
    /// A flaw goes back to the agent, unless a judge or the user can have the last word on it and
    /// the agent has heard of it already. A mere want of evidence never does.
    pub(super) fn raise_doubts(&mut self) {
        self.doubts = self.find_flaws();
        let may_stand = self.question == Question::Completion;
        if self.doubts.is_empty() {
            self.doubts.extend(self.shortfall());
        } else if !self.doubts.iter().all(|doubt| may_stand && self.memory.has_told(doubt)) {
            self.failure = Some(self.objection(may_stand));
        }
    }

    fn objection(&self, may_stand: bool) -> Verdict {
        let mut lines = vec!["The checks' passing is in doubt.".to_owned()];
        lines.extend(self.doubts.iter().map(|doubt| format!("- {}", doubt.advice())));
        if may_stand {
            lines.push(
                "If the objective asks for this, say why and propose completion again.".into(),
            );
        }
        let relapses = self.relapses.iter().filter(|run| !run.check.is_hidden());
        lines.extend(relapses.filter_map(|run| Some(run.rejection()?.reason)));
        let old_failures = self.comparisons.old_failures().filter(|run| !run.check.is_hidden());
        lines.extend(old_failures.map(|run| {
            format!("With the start's tests, {} failed.\n{}", run.check.quoted(), run.output)
        }));
        Verdict::reject(&lines.join("\n"))
    }

    /// The doubts that the agent can do something about.
    pub(super) fn find_flaws(&self) -> Vec<Doubt> {
        let Standard { checks, scrutiny, .. } = &self.standard;
        let mut doubts = Vec::new();
        if *scrutiny == Scrutiny::None {
            return doubts;
        }
        let Some(newest) = self.runs.last() else { return doubts };
        let now = newest.after.or(newest.before);
        for check in checks {
            let pass = self.runs.iter().rfind(|run| run.check == *check && run.passed());
            let baseline = self.memory.baseline(check);
            // A check that has landed with no tests to show is not asked for any later.
            let counts_tests = *scrutiny == Scrutiny::Full
                && (self.question != Question::Landing || baseline.is_some());
            if counts_tests && let Some(run) = pass {
                doubts.extend(Doubt::of_tests(run, baseline));
            }
            if self.relapses.iter().any(|run| run.check == *check) {
                let workspace = now.map(|now| self.memory.workspace(now).authored);
                doubts.push(Doubt::flaky(check, workspace));
            }
        }
        doubts.extend(self.failures_of_old_tests());
        // One check that failed at first and passes now shows work, even if that was elsewhere.
        let always_passed = checks.iter().all(|check| self.memory.passed_from_the_start(check));
        if always_passed
            && self.question == Question::Completion
            && self.reached.is_none()
            && now.is_some_and(|now| self.memory.is_untouched(now))
        {
            doubts.push(Doubt::unchanged());
        }
        doubts
    }
}
