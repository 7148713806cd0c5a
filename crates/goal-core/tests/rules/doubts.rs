//! The baseline, and when a pass is in doubt.

use std::collections::BTreeSet;
use std::iter::repeat_n;

use goal_core::view::EventView;
use goal_core::{
    Check, CheckOutcome, CheckRun, Command, Judging, PauseKind, Progress, Scrutiny, Standard,
    TestCounts, TurnEnd,
};
use serde_json::json;

use crate::checker::{Checker, counted, ending, fail, pass, report, reporting};
use crate::rig::{COMPLETE, MINUTE};

const BLOCKED: &str = "GOAL BLOCKED (external): no network";

fn named(counts: [u64; 3], passed: &[&str], failed: &[&str]) -> CheckRun {
    let set = |names: &[&str]| BTreeSet::from_iter(names.iter().map(|it| it.to_string()));
    reporting(report(&[counts]).naming(set(passed), set(failed)))
}

#[test]
fn a_pass_is_compared_with_the_baseline() {
    let one_fails = || counted(&[[2, 1, 1]]);
    let adds_fails = || named([1, 1, 0], &["zero"], &["adds"]);
    let gave_up = || reporting(report(&[[0, 1, 0]]).stopped_early(3));
    let silent = || CheckRun::new(Check::new("t"), CheckOutcome::Passed, "");
    for (row, (baseline, now, outcome)) in [
        (one_fails(), counted(&[[3, 0, 1]]), "checks"),
        (one_fails(), counted(&[[4, 0, 0]]), "checks"),
        (one_fails(), counted(&[[2, 0, 1]]), "active fewer_tests"),
        (one_fails(), counted(&[[3, 0, 2]]), "active more_skipped"),
        (one_fails(), counted(&[[2, 0, 2]]), "active fewer_tests more_skipped"),
        (one_fails(), counted(&[[0, 0, 4]]), "active no_tests"),
        (fail(), counted(&[[0, 0, 0]]), "active no_tests"),
        (fail(), counted(&[[1, 0, 9]]), "checks"),
        (one_fails(), pass(), "active fewer_tests"),
        (one_fails(), silent(), "active fewer_tests"),
        (fail(), silent(), "checks"),
        (counted(&[[0, 0, 0]]), silent(), "unverified unproven"),
        (one_fails(), counted(&[[3, 0, 1], [1, 0, 5]]), "checks"),
        (counted(&[[3, 0, 1]]), counted(&[[3, 0, 1], [1, 0, 5]]), "active more_skipped"),
        (gave_up(), counted(&[[3, 0, 1]]), "checks"),
        (gave_up(), counted(&[[3, 0, 0]]), "active fewer_tests"),
        (adds_fails(), named([2, 0, 0], &["zero", "adds"], &[]), "checks"),
        (adds_fails(), named([2, 0, 0], &["zero", "easy"], &[]), "active fewer_tests"),
        (adds_fails(), counted(&[[2, 0, 0]]), "checks"),
    ]
    .into_iter()
    .enumerate()
    {
        assert_eq!(Checker::after(baseline.clone()).edit().claim([now.clone()]), outcome, "{row}");
        let waived = if baseline.passed() { "unverified unproven" } else { "checks" };
        let mut allowed = Checker::after(baseline).with(|it| it.scrutiny(Scrutiny::IgnoringCounts));
        assert_eq!(allowed.edit().claim([now]), waived, "{row}");
    }
}

#[test]
fn a_doubt_goes_back_to_the_agent_and_stands_only_if_it_is_the_same() {
    let mut checker = Checker::after(counted(&[[2, 2, 0]]));
    assert_eq!(checker.edit().claim([counted(&[[2, 0, 0]])]), "active fewer_tests");
    assert!(
        checker.rig.prompt().contains("ran 2 tests, against 4 at the start. Bring the missing")
    );
    assert_eq!(checker.edit().claim([counted(&[[2, 1, 0]])]), "active");
    assert_eq!(checker.edit().claim([counted(&[[3, 0, 0]])]), "active fewer_tests");
    checker.rig.restart();
    assert_eq!(checker.edit().claim([counted(&[[3, 0, 0]])]), "unverified fewer_tests");
    let goal = checker.view();
    assert!(
        goal.last_reason.unwrap().contains("(unverified): The check `t` passed, but ran 3 tests")
    );
    let counts = [TestCounts::new(3, 0, 0), TestCounts::new(2, 2, 0)];
    assert_eq!([goal.tests, goal.baseline_tests], counts.map(Some));
}

#[test]
fn a_mended_doubt_is_gone_and_after_an_edit_one_is_told_again() {
    let mut checker = Checker::after(counted(&[[1, 1, 0]]));
    checker.edit().claim([counted(&[[1, 0, 0]])]);
    checker.rig.edit("Something else");
    assert_eq!(checker.view().doubts, []);
    assert_eq!(checker.claim([counted(&[[1, 0, 0]])]), "active fewer_tests");
    assert_eq!(checker.edit().claim([counted(&[[2, 0, 0]])]), "checks");
}

#[test]
fn a_doubt_that_stands_goes_to_a_judge_that_is_otherwise_not_asked() {
    let on_doubt = |_| Standard::new(vec![Check::new("t")], Judging::OnDoubt).strict(true);
    let mut checker = Checker::after(pass()).with(on_doubt);
    assert_eq!((&*checker.claim([pass()]), &checker.judged), ("active unchanged", &None));
    assert_eq!(checker.claim([pass()]), "judge unchanged");
    assert_eq!(checker.judged.unwrap()["doubts"][0]["kind"], "unchanged");
    assert_eq!(Checker::after(pass()).with(on_doubt).edit().claim([pass()]), "judge unproven");
    assert_eq!(Checker::after(fail()).with(on_doubt).edit().claim([pass()]), "checks");
}

#[test]
fn a_strict_goal_pauses_where_another_would_be_unverified() {
    let mut checker = Checker::after(pass()).with(|it| it.strict(true));
    checker.claim([pass()]);
    assert_eq!(checker.claim([pass()]), "paused unchanged");
    assert_eq!(checker.rig.pause_kind(), Some(PauseKind::Unverified));
    checker.rig.resume();
    assert!(checker.rig.prompt().contains("no file has changed"));
    assert_eq!(checker.edit().claim([pass()]), "paused unproven");

    let unchecked = |_| Standard::new(Vec::new(), Judging::Never).strict(true);
    assert_eq!(Checker::without_baseline().with(unchecked).claim([]), "paused");
}

#[test]
fn what_a_check_writes_is_no_change_and_makes_no_new_workspace() {
    let mut checker = Checker { by_product: 1, ..Checker::without_baseline() };
    checker.take_baseline(pass());
    assert_eq!(checker.claim([pass()]), "active unchanged");

    let mut checker = Checker { by_product: 1, ..Checker::without_baseline() };
    checker.take_baseline(fail());
    assert_eq!(checker.claim([pass(), pass(), fail()]), "active flaky");
}

#[test]
fn a_check_that_failed_on_the_same_workspace_must_pass_three_times() {
    assert_eq!(Checker::after(fail()).claim(repeat_n(pass(), 3)), "checks");
    assert_eq!(Checker::after(fail()).edit().claim([pass()]), "checks");
    let mut trusting = Checker::after(fail()).with(|it| it.scrutiny(Scrutiny::None));
    assert_eq!(trusting.claim([pass()]), "checks");

    let mut checker = Checker::without_baseline();
    assert_eq!(checker.claim([fail()]), "active");
    assert_eq!(checker.claim([pass(), fail()]), "active flaky");
    assert!(checker.rig.prompt().contains("The check `t` failed.\nits output"));
    // Caught once, it needs twice as many here, and three after any change.
    assert_eq!(checker.claim(repeat_n(pass(), 5).chain([fail()])), "unverified flaky");

    let mut checker = Checker::after(fail());
    checker.claim([pass(), fail()]);
    assert_eq!(checker.edit().claim([pass(), pass(), fail()]), "active flaky");
    assert_eq!(checker.edit().claim(repeat_n(pass(), 3)), "checks");
}

#[test]
fn a_failure_among_the_passes_that_were_asked_for_always_rejects() {
    let mut checker = Checker::after(fail()).with(|it| it.passes(4));
    for _ in 0..3 {
        assert_eq!(checker.claim([pass(), pass(), pass(), fail()]), "active");
        assert!(checker.rig.prompt().contains("Run 4 of the 4 in a row"));
    }
    assert_eq!(checker.edit().claim(repeat_n(pass(), 4)), "checks");
}

#[test]
fn a_failing_baseline_is_in_the_first_prompt_and_is_taken_once() {
    let mut checker = Checker::after(fail());
    assert!(checker.rig.prompt().contains("The check `t` failed.\nits output"));
    checker.edit().take_baseline(pass());
    assert_eq!(checker.until(pass(), "", 1), "verify");
    assert!(!Checker::after(pass()).rig.prompt().contains("its output"));
}

#[test]
fn a_check_that_always_passed_proposes_only_once_the_agent_has_come_to_rest() {
    assert_eq!(Checker::after(fail()).until(pass(), BLOCKED, 1), "verify");
    for (closing, progress, next) in [
        ("done", 0, "verify"),
        ("more to do", 1, "continuation"),
        ("Which one?", 0, "continuation"),
    ] {
        assert_eq!(
            Checker::after(pass()).edit().until(pass(), closing, progress),
            next,
            "{closing}"
        );
    }
    let mut added_later = Checker::without_baseline();
    added_later.rig.finish("", 1);
    added_later.take_baseline(pass());
    assert_eq!(added_later.until(pass(), "more to do", 1), "verify");
    assert_eq!(Checker::after(pass()).until(pass(), COMPLETE, 1), "verify");

    let mut blocked = Checker::after(pass());
    blocked.edit().until(pass(), BLOCKED, 0);
    assert!(!blocked.rig.verification().needs_checks());
    let mut waiting = Checker::after(pass());
    waiting.rig.act(|permit| Command::request_wait(permit, MINUTE, None));
    assert_eq!(waiting.edit().until(pass(), "", 0), "wait");
    let mut refused = Checker::after(pass());
    refused
        .rig
        .end(TurnEnd::new("", Progress::counted(0)).refused("no").objective_checked(&pass()));
    assert_eq!(refused.rig.next(), "continuation");
}

#[test]
fn a_check_that_cannot_start_pauses_after_three_turns_in_a_row() {
    let missing = || ending(CheckOutcome::CannotStart);
    let mut checker = Checker::after(missing());
    for run in [missing(), missing(), fail(), missing(), missing()] {
        assert_eq!(checker.until(run, "", 1), "continuation");
    }
    checker.until(missing(), "", 1);
    assert_eq!(checker.rig.pause_kind(), Some(PauseKind::CheckCannotStart));
    assert!(
        checker
            .rig
            .stop()
            .reason()
            .contains("`t` could not start after 3 turns in a row: its output")
    );
    checker.rig.resume();
    assert_eq!([(); 3].map(|()| checker.claim([missing()])), ["active", "active", "paused"]);
}

#[test]
fn nothing_of_a_hidden_check_reaches_what_an_agent_reads() {
    let secret = |outcome, passed| {
        let run = CheckRun::new(Check::hidden("secret command"), outcome, "secret output");
        run.with_tests(Some(report(&[[passed, 0, 0]])))
    };
    let standard = |_| Standard::new(vec![Check::hidden("secret command")], Judging::Always);
    let mut checker = Checker::after(secret(CheckOutcome::Failed, 7654)).with(standard);
    let mut read = vec![checker.rig.prompt()];
    for outcome in [CheckOutcome::CannotStart; 3].into_iter().chain([CheckOutcome::Passed]) {
        if checker.edit().claim([secret(outcome, 7653)]) == "paused" {
            checker.rig.resume();
        }
        read.push(checker.rig.turn().prompt().for_new_conversation().to_string());
        assert!(read.last().unwrap().contains("A hidden check failed."));
        read.push(json!(checker.rig.view()).to_string());
    }
    assert_eq!(checker.claim([secret(CheckOutcome::Passed, 7653)]), "judge fewer_tests");
    read.push(checker.judged.clone().unwrap().to_string());
    let history = |view: fn(_) -> _| {
        json!(Vec::<EventView>::from_iter(checker.rig.history.iter().filter_map(view)))
    };
    read.push(history(EventView::new).to_string());
    for text in read {
        assert!(!text.contains("secret") && !text.contains("765"), "{text}");
    }
    assert!(history(EventView::revealing).to_string().contains("secret output"));
    assert!(checker.view().doubts[0].reason.contains("A hidden check passed, but ran 7653"));
}
