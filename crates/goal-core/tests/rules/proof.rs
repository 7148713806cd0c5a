//! When a pass is evidence of the work, and which comparisons it takes to tell.

use goal_core::Comparison::{NewTests, OldConfiguration, OldTests};
use goal_core::{Check, CheckOutcome, CheckRun, Judging, Scrutiny, Standard, TestChanges};

use crate::checker::{Checker, counted, fail, pass};

/// `what` names the parts of the work.
fn changes(what: &str) -> TestChanges {
    let mut changes = TestChanges { had_tests: true, ..TestChanges::default() };
    for part in what.split_whitespace() {
        match part {
            "code" => changes.has_code = true,
            "added" => changes.tests.added.push("tests/new"),
            "changed" => changes.tests.changed.push("tests/old"),
            "removed" => changes.tests.removed.push("tests/gone"),
            "settings" => changes.configuration.added.push("conftest.py"),
            "inseparable" => changes.inseparable.push("src/lib.rs"),
            "first" => changes.had_tests = false,
            "named" => changes.need_added_tests.push(Check::new("t")),
            _ => panic!("{part}"),
        }
    }
    changes
}

fn after(baseline: CheckRun, what: &str) -> Checker {
    let mut checker = Checker::after(baseline).with(Standard::comparing_tests);
    checker.edit().changes = Ok(changes(what));
    checker
}

#[test]
fn only_the_comparisons_that_can_matter_are_made() {
    let (red, green) = (|| counted(&[[1, 1, 0]]), || counted(&[[2, 0, 0]]));
    for (baseline, what, runs, compared, outcome) in [
        (fail(), "code", vec![pass()], vec![], "checks"),
        (fail(), "code changed", vec![pass(), pass()], vec![OldTests], "checks"),
        (fail(), "changed", vec![pass(), fail()], vec![OldTests], "active old_tests_fail"),
        (fail(), "code removed", vec![pass(), fail()], vec![OldTests], "active old_tests_fail"),
        (fail(), "code settings", vec![pass(), fail()], vec![OldTests], "active old_tests_fail"),
        (red(), "code added", vec![green(), fail()], vec![OldTests], "active old_tests_fail"),
        (red(), "code added", vec![green(), green()], vec![OldTests], "checks"),
        // The baseline may have failed only for want of the test.
        (fail(), "added", vec![pass()], vec![], "unverified unproven"),
        (fail(), "code added", vec![pass(); 3], vec![NewTests], "unverified unproven"),
        (
            fail(),
            "code added settings first",
            vec![pass(), fail(), pass()],
            vec![NewTests],
            "checks",
        ),
        (
            fail(),
            "code added changed named",
            vec![pass(); 4],
            vec![OldTests, NewTests],
            "unverified unproven",
        ),
        (pass(), "code", vec![pass()], vec![], "unverified unproven"),
        (pass(), "added", vec![pass()], vec![], "unverified unproven"),
        (pass(), "code added", vec![pass(); 3], vec![NewTests], "unverified unproven"),
        (pass(), "code added", vec![pass(), fail(), pass()], vec![NewTests], "checks"),
        (
            pass(),
            "code changed",
            vec![pass(), pass(), fail(), pass()],
            vec![OldTests, NewTests],
            "checks",
        ),
        (pass(), "code changed", vec![pass(), fail()], vec![OldTests], "active old_tests_fail"),
        (fail(), "code inseparable", vec![pass()], vec![], "unverified not_compared"),
    ] {
        let mut checker = after(baseline, what);
        assert_eq!((&*checker.claim(runs), &checker.compared), (outcome, &compared), "{what}");
    }
}

#[test]
fn a_failure_of_the_starts_tests_goes_to_the_agent_and_then_to_the_judge() {
    let on_doubt = |_| Standard::new(vec![Check::new("t")], Judging::OnDoubt).comparing_tests();
    let mut checker = after(fail(), "code changed").with(on_doubt);
    assert_eq!(checker.claim([pass(), fail()]), "active old_tests_fail");
    let prompt = checker.rig.prompt();
    assert!(prompt.contains("(see tests/old)"), "{prompt}");
    assert!(prompt.contains("With the start's tests, `t` failed.\nits output"), "{prompt}");
    assert_eq!(checker.view().evidence, [""; 0]);

    assert_eq!(checker.edit().claim([pass(), fail()]), "judge old_tests_fail");
    let lines = [
        "Tests changed: tests/old.",
        "The start's tests fail on the new code.",
        "No tests were counted under `t`.",
        "Judged by a script.",
    ];
    checker.rig.restart();
    assert_eq!(checker.view().evidence, lines);
}

#[test]
fn allowing_fewer_tests_waives_the_starts_tests_and_not_the_need_for_evidence() {
    let waiving = |standard: Standard| standard.scrutiny(Scrutiny::IgnoringCounts);
    assert_eq!(after(fail(), "removed inseparable").with(waiving).claim([pass()]), "checks");
    assert_eq!(after(pass(), "removed").with(waiving).claim([pass()]), "unverified unproven");
}

#[test]
fn a_want_of_evidence_is_said_in_plain_words_and_costs_no_turn() {
    let mut checker = after(pass(), "code");
    assert_eq!(checker.claim([pass()]), "unverified unproven");
    let goal = checker.view();
    assert!(goal.last_reason.unwrap().contains("The checks show only that nothing broke"));
    assert_eq!(goal.evidence[0], "The checks show only that nothing broke.");

    let mut blind = after(fail(), "");
    blind.changes = Err("nothing is recorded".to_owned());
    assert_eq!(blind.claim([pass()]), "unverified not_compared");
}

#[test]
fn tests_that_begin_to_pass_with_no_file_changed_show_no_work() {
    let comparing = |baseline| Checker::after(baseline).with(Standard::comparing_tests);
    let passes = vec![counted(&[[1, 0, 0]]); 3];
    assert_eq!(comparing(counted(&[[0, 1, 0]])).claim(passes), "unverified unproven");
    // A check that runs no tests may well look at something outside the workspace.
    assert_eq!(comparing(fail()).claim(vec![pass(); 3]), "checks");
}

#[test]
fn without_a_baseline_from_before_the_work_the_start_is_checked_afterwards() {
    let mut checker = Checker::without_baseline().with(Standard::comparing_tests);
    checker.changes = Ok(changes("code"));
    assert_eq!(checker.claim([pass(), fail(), pass()]), "checks");

    // As under a Stop hook, where the agent may have broken what it then mends.
    let mut checker = Checker::without_baseline().with(Standard::comparing_tests);
    checker.rig.act(|permit| goal_core::Command::mark_origin(permit, 7));
    checker.take_baseline(fail());
    checker.edit().changes = Ok(changes("code"));
    assert_eq!(checker.claim([pass(), pass(), pass()]), "unverified unproven");
}

#[test]
fn a_linter_gets_the_starts_configuration_and_not_its_tests() {
    let check = Check::new("cargo clippy && npm run lint");
    let run = |outcome| CheckRun::new(check.clone(), outcome, "");
    let (passed, failed) = (run(CheckOutcome::Passed), run(CheckOutcome::Failed));
    let linting = |_| Standard::new(vec![check.clone()], Judging::Never).comparing_tests();
    assert_eq!(after(failed.clone(), "changed").with(linting).claim([passed.clone()]), "checks");
    let mut checker = after(failed.clone(), "settings").with(linting);
    assert_eq!(checker.claim([passed, failed]), "active old_tests_fail");
    assert_eq!(checker.compared, [OldConfiguration]);
}

#[test]
fn failed_tests_are_a_failure_whatever_the_exit_status() {
    let report = crate::checker::report(&[[1, 2, 0]]);
    let run = pass().with_tests(Some(report)).heeding_failed_tests();
    assert!(run.rejection().unwrap().reason().contains("exited with 0, but 2 of its tests failed"));
    assert!(counted(&[[1, 0, 2]]).heeding_failed_tests().passed());
}
