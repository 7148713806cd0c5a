//! The order of a verification.

use goal_core::{
    Assurance, Check, CheckOutcome, CheckRun, Inquiry, InquiryStep, Judging, Standard, Verdict,
};

use crate::rig::{COMPLETE, Rig};

/// A host whose steps all succeed, but for the one that `fails`.
#[derive(Default)]
struct Host {
    closing: Option<&'static str>,
    has_judge: bool,
    earlier: Vec<CheckRun>,
    /// The step that fails, counted from 1.
    fails: usize,
    /// The step that changes the workspace.
    changes: usize,
    is_blind: bool,
    /// How many in a row each check needs.
    passes: u32,
}

impl Host {
    /// The steps taken for the checks `a` and `b`, and the verdict.
    fn verify(self) -> (String, Verdict) {
        let mut rig = Rig::running();
        rig.finish(self.closing.unwrap_or(COMPLETE), 1);
        let judging = if self.has_judge { Judging::Always } else { Judging::Never };
        let standard =
            Standard::new(["a", "b"].map(Check::new).into(), judging).passes(self.passes);
        let mut inquiry = Inquiry::new(&rig.verification(), standard, self.earlier);
        let mut steps: Vec<String> = Vec::new();
        loop {
            let workspace = u64::from((1..=steps.len()).contains(&self.changes));
            let passes = steps.len() + 1 != self.fails;
            match inquiry.step(|| (!self.is_blind).then_some(workspace)) {
                InquiryStep::CompareProtected => {
                    inquiry.compared((!passes).then(|| Verdict::reject("changed")));
                    steps.push("files".into());
                }
                InquiryStep::RunCheck { check, workspace } => {
                    inquiry.checked(run(check.command(), workspace, passes));
                    steps.push(check.command().into());
                }
                InquiryStep::AskJudge => {
                    let accepted = Verdict::accept(Assurance::Judge, "so it is");
                    inquiry.judged(if passes { accepted } else { Verdict::reject("no") });
                    steps.push("judge".into());
                }
                InquiryStep::Conclude(verdict) => return (steps.join(" "), verdict),
                step => panic!("{step:?}"),
            }
        }
    }
}

fn run(command: &str, workspace: Option<u64>, passes: bool) -> CheckRun {
    let outcome = if passes { CheckOutcome::Passed } else { CheckOutcome::Failed };
    CheckRun::new(Check::new(command), outcome, "output").between(workspace, workspace)
}

fn judged() -> Host {
    Host { has_judge: true, ..Host::default() }
}

#[test]
fn files_come_first_then_the_checks_then_the_judge_and_the_files_again() {
    let by_checks = Verdict::accept(Assurance::Checks, "`a` passes, `b` passes");
    assert_eq!(Host::default().verify(), ("files a b files files".into(), by_checks));
    let by_judge = Verdict::accept(Assurance::Judge, "so it is");
    assert_eq!(judged().verify(), ("files a b judge files files".into(), by_judge));
}

#[test]
fn the_first_failure_ends_it_and_is_the_verdict() {
    for (fails, steps, reason) in [
        (1, "files", "changed"),
        (2, "files a", "The check `a` failed.\noutput"),
        (3, "files a b", "The check `b` failed.\noutput"),
        (4, "files a b judge", "no"),
        (5, "files a b judge files", "changed"),
        (6, "files a b judge files files", "changed"),
    ] {
        assert_eq!(Host { fails, ..judged() }.verify(), (steps.into(), Verdict::reject(reason)));
    }
}

#[test]
fn a_check_that_has_not_seen_the_workspace_as_it_ends_up_runs_again() {
    for (changes, steps) in [
        (2, "files a b judge files a files"),
        (3, "files a b judge files a b files"),
        (4, "files a b judge files a b files"),
    ] {
        assert_eq!(Host { changes, ..judged() }.verify().0, steps);
    }
    let broken_by_the_judge = Host { changes: 4, fails: 6, ..judged() };
    assert_eq!(broken_by_the_judge.verify().1, Verdict::failed_check("a", "output"));
}

#[test]
fn a_workspace_that_cannot_be_seen_is_taken_to_have_changed() {
    assert_eq!(Host { is_blind: true, ..Host::default() }.verify().0, "files a b files a b files");
}

#[test]
fn a_run_since_the_turn_ended_counts_only_on_the_same_workspace() {
    for (command, workspace, passed, steps) in [
        ("b", 0, true, "files a files files"),
        ("b", 0, false, "files a"),
        ("b", 7, true, "files a b files files"),
        ("b", 7, false, "files a b files files"),
        ("dropped", 0, true, "files a b files files"),
    ] {
        let earlier = vec![run(command, Some(workspace), passed)];
        let (taken, verdict) = Host { earlier, ..Host::default() }.verify();
        assert_eq!((&*taken, verdict.is_accepted()), (steps, passed || workspace != 0));
        assert!(!verdict.reason().contains("dropped"));
    }
}

#[test]
fn a_blocker_goes_only_to_the_judge() {
    let closing = Some("GOAL BLOCKED (external): no network");
    assert_eq!(Host { closing, ..judged() }.verify().0, "judge");
    let unjudged = Host { closing, ..Host::default() }.verify();
    assert_eq!(unjudged, (String::new(), Verdict::accept(Assurance::Unverified, "")));
}

#[test]
fn a_check_that_the_judge_broke_rejects_however_often_it_had_passed() {
    let (steps, verdict) = Host { passes: 2, changes: 6, fails: 8, ..judged() }.verify();
    assert_eq!(steps, "files a a b b judge files a");
    assert_eq!(verdict, Verdict::failed_check("a", "output"));
}
