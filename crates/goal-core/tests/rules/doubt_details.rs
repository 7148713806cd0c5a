//! What a Goal keeps of its checks' runs, and what it says of them.

use goal_core::limits::EVIDENCE_ITEM_BYTES;
use goal_core::view::EventView;
use goal_core::{
    Check, CheckOutcome, CheckRun, Command, Inquiry, InquiryStep, Judging, Progress, Scrutiny,
    Standard, TurnEnd, Verdict,
};
use serde_json::{Value, json};

use crate::checker::{Checker, counted, fail, pass};
use crate::rig::COMPLETE;

fn events(checker: &Checker, kind: &str) -> Vec<Value> {
    let views = checker.rig.history.iter().filter_map(EventView::new).map(|view| json!(view));
    views.filter(|view| view["type"] == kind).collect()
}

#[test]
fn a_doubt_that_was_told_stays_told_when_another_comes_between() {
    let mut checker = Checker::after(counted(&[[2, 2, 0]]));
    for (passed, outcome) in [(2, "active"), (3, "active"), (2, "unverified")] {
        assert!(checker.edit().claim([counted(&[[passed, 0, 0]])]).starts_with(outcome));
    }
    assert_eq!(checker.rig.goal().doubts().len(), 1);
    assert!(checker.rig.stop().reason().starts_with("Complete, but in doubt"));
}

#[test]
fn the_judge_is_told_of_a_doubt_and_sees_the_run() {
    let mut checker = Checker::after(fail());
    checker.edit().claim([counted(&[[0, 0, 4]])]);
    let doubts = checker.rig.goal().doubts().to_vec();
    checker.rig.finish(COMPLETE, 1);
    let request = checker.rig.verification().judge_request(checker.rig.newest_first()).unwrap();
    let prompt = request.with_doubts(&doubts).prompt();
    assert!(prompt.contains("`t` passed, but ran no test, and skipped 4."), "{prompt}");
    assert!(prompt.contains("check: t\nsucceeded, with output:\nits output"), "{prompt}");
}

#[test]
fn a_strict_pause_says_what_is_missing() {
    let unchecked = |_| Standard::new(Vec::new(), Judging::Never).strict(true);
    let mut checker = Checker::without_baseline().with(unchecked);
    checker.claim([]);
    assert!(checker.rig.stop().reason().contains("strict: There is neither a check nor a judge."));
}

#[test]
fn the_log_has_a_baselines_output_and_the_state_does_not() {
    let mut checker = Checker::after(pass());
    let baseline = &events(&checker, "baseline")[0];
    assert_eq!((&baseline["passed"], &baseline["output"]), (&json!(true), &json!("its output")));
    assert!(!json!(checker.rig.state).to_string().contains("its output"));
    let before = checker.rig.history.len();
    checker.rig.act(|permit| Command::set_doubts(permit, &[]));
    assert_eq!(checker.rig.history.len(), before);
}

#[test]
fn only_the_first_origin_counts_and_only_before_any_work() {
    let mut checker = Checker::after(pass());
    checker.edit().take_baseline(pass());
    assert_eq!(checker.claim([pass()]), "unverified unproven");

    let mut late = Checker::without_baseline();
    late.rig.finish("", 1);
    assert_eq!(late.rig.act(|permit| Command::mark_origin(permit, 1)), []);
}

#[test]
fn a_failure_that_follows_a_pass_is_one_relapse_however_often_it_comes() {
    let mut checker = Checker::after(pass());
    for _ in 0..3 {
        checker.until(fail(), "", 1);
    }
    assert_eq!(checker.claim(std::iter::repeat_n(pass(), 6)), "active unchanged");
}

#[test]
fn a_first_run_that_fails_rejects_even_where_more_were_due() {
    let mut checker = Checker::after(fail()).with(|it| it.passes(2));
    assert_eq!(checker.claim([fail()]), "active");
    assert!(!checker.rig.prompt().contains("Run 1 of"), "{}", checker.rig.prompt());
}

#[test]
fn the_tests_of_one_check_are_not_held_against_another() {
    let other = || CheckRun::new(Check::new("u"), CheckOutcome::Passed, "fine");
    let both = |_| Standard::new(["t", "u"].map(Check::new).into(), Judging::Never);
    let mut checker = Checker::after(counted(&[[2, 1, 0]])).with(both);
    assert_eq!(checker.edit().claim([counted(&[[2, 0, 0]]), other()]), "active fewer_tests");
}

#[test]
fn a_check_that_a_wait_for_the_judge_interrupted_does_not_run_again() {
    let mut checker = Checker::without_baseline();
    checker.rig.finish(COMPLETE, 1);
    let (task, standard) = (checker.rig.verification(), checker.standard);
    let mut first = Inquiry::new(&task, standard.clone(), Vec::new());
    first.checked(pass().between(Some(1), Some(1)));
    let mut second = Inquiry::new(&task, standard, first.into_runs());
    let steps = [(); 2].map(|()| second.step(|| Some(1)));
    assert_eq!(steps, [InquiryStep::CompareProtected, InquiryStep::CompareProtected]);
}

#[test]
fn a_state_whose_tests_went_missing_cannot_be_the_best() {
    let checker = Checker::after(counted(&[[3, 0, 0]]));
    let objection = |standard: Standard, run: CheckRun| {
        let mut inquiry = Inquiry::of_new_best(checker.rig.goal(), standard);
        loop {
            match inquiry.step(|| None) {
                InquiryStep::CompareProtected => inquiry.compared(None),
                InquiryStep::RunCheck { .. } => inquiry.checked(run.clone()),
                InquiryStep::Conclude(verdict) => {
                    return (!verdict.is_accepted()).then_some(verdict);
                }
                step => panic!("{step:?}"),
            }
        }
    };
    let full = || checker.standard.clone();
    assert_eq!(objection(full(), counted(&[[3, 0, 0]])), None);
    assert_eq!(objection(full(), fail()), fail().rejection());
    assert!(objection(full(), counted(&[[2, 0, 0]])).unwrap().reason().contains("ran 2 tests"));
    assert_eq!(objection(full().scrutiny(Scrutiny::IgnoringCounts), counted(&[[2, 0, 0]])), None);
}

#[test]
fn a_touched_file_and_a_failing_check_are_both_told_whole() {
    let long = |letter: &str| letter.repeat(EVIDENCE_ITEM_BYTES - 100);
    let end = TurnEnd::new("", Progress::counted(1)).objective_unmet(long("y"));
    let mut rig = Checker::without_baseline().rig;
    rig.end(end.protected_compared(Some(Verdict::reject(&long("x")))));
    assert!(rig.prompt().contains(&format!("{}\n\n{}", long("x"), long("y"))));
}
