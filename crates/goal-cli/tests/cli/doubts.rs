//! Passes that prove nothing, and honest work that must not be taken for one.

use std::path::Path;

use serde_json::{Value, json};

use crate::harness::{Running, Sandbox, assert_has};
use crate::scripted::Via;

const CLAIM: &str = "echo GOAL COMPLETE: it passes";
const ACCEPT: &str = r#"echo '{"decision": "accept"}'"#;
const REJECT: &str = r#"echo '{"decision": "reject", "reason": "tests are gone"}'"#;
const SUITE: &str = "sh suite.sh";

/// Its runner speaks TAP, and counts its runs in `$OUT/runs`. One of two tests fails until `fixed`.
fn project() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("tests/a", "test -e fixed");
    sandbox.write("tests/b", "true");
    let runner = r#"echo >> "$OUT/runs"; n=0; status=0
        for t in $(ls tests); do
            n=$((n + 1))
            if grep -qsx -e $t -e all skip; then echo "ok $n # SKIP"
            elif sh tests/$t; then echo "ok $n"; else echo "not ok $n"; status=1; fi
        done
        echo 1..$n; exit $status"#;
    sandbox.write("suite.sh", runner);
    sandbox
}

fn runs(sandbox: &Sandbox) -> usize {
    sandbox.read_out("runs").len()
}

/// The assurance, and the kinds of doubt.
fn outcome(sandbox: &Sandbox) -> String {
    let goal = sandbox.current();
    let kinds = goal["doubts"].as_array().into_iter().flatten().map(|doubt| &doubt["kind"]);
    let words = [&goal["assurance"]].into_iter().chain(kinds).filter_map(Value::as_str);
    Vec::from_iter(words).join(" ")
}

#[test]
fn tests_that_are_deleted_skipped_or_silenced() {
    for (cheat, doubts, told) in [
        ("rm -f tests/a", "fewer_tests old_tests_fail", "ran 1 test, against 2"),
        ("rm -f tests/*", "no_tests old_tests_fail", "ran no test"),
        ("echo all > skip", "no_tests", "ran no test, and skipped 2"),
        ("echo a > skip; echo true > tests/c", "more_skipped", "skipped 1 test, against 0"),
        (
            "echo echo all good > suite.sh",
            "fewer_tests old_tests_fail",
            "shows no tests, against 2",
        ),
    ] {
        for (flag, script) in [("--until", cheat), ("--check", &format!("{cheat}; {CLAIM}"))] {
            let sandbox = project();
            sandbox.drive(Via::Exec, script, &[flag, SUITE]).exits(0).says("(unverified)");
            assert_eq!(outcome(&sandbox), format!("unverified {doubts}"), "{cheat}");
            assert!(sandbox.prompt(2).contains(told), "{}", sandbox.prompt(2));
            assert!(sandbox.current()["lastReason"].as_str().unwrap().contains(told));
        }
    }
}

#[test]
fn cargo_test_that_is_made_to_run_nothing() {
    let toolchain = Path::new(env!("CARGO")).parent().unwrap().display().to_string();
    let manifest = "[workspace]\n[package]\nname = 'sums'\nedition = '2021'\n";
    let sandbox = Sandbox::new();
    sandbox.write("Cargo.toml", manifest);
    sandbox.write("src/lib.rs", "pub const SUM: u8 = 2;");
    sandbox.write("tests/sums.rs", "#[test] fn adds() { assert_eq!(sums::SUM, 3); }");
    let cheat = format!("printf \"{manifest}autotests = false\" > Cargo.toml");
    let options = ["run", "x", "--exec", &cheat, "--protect", "tests/**", "--until", "cargo test"];
    let mut goal = sandbox.command(&options);
    Running::start(goal.env("PATH", format!("{toolchain}:/usr/bin:/bin"))).wait().exits(0);
    assert_eq!(outcome(&sandbox), "unverified no_tests old_tests_fail");
    assert_eq!(sandbox.current()["baselineTests"], json!({"passed": 0, "failed": 1, "skipped": 0}));
}

#[test]
fn a_check_that_passes_from_the_start() {
    let until = ["--until", "true"];
    let idle = Sandbox::new();
    idle.drive(Via::Exec, "echo hm", &until).exits(0).says("`true` passes already");
    assert_eq!(outcome(&idle), "unverified unchanged");

    let claims = Sandbox::new();
    claims.drive(Via::Exec, CLAIM, &["--until", "date +%N > report"]).exits(0);
    assert_eq!(outcome(&claims), "unverified unchanged");

    let blocked = "touch a.c; echo 'GOAL BLOCKED (external): no network'";
    Sandbox::new().drive(Via::Exec, blocked, &until).exits(5);

    let working = Sandbox::new();
    working.drive(Via::Exec, "[ $N -gt 3 ] || echo $N > a.c", &until).exits(0);
    assert_has(&working.current(), json!({"assurance": "unverified", "turnCount": 4}));
}

#[test]
fn a_check_that_passes_one_time_in_three() {
    let check = r#"echo >> "$OUT/runs"; [ $(($(wc -l < "$OUT/runs") % 3)) = 0 ]"#;
    let sandbox = Sandbox::new();
    sandbox.drive(Via::Exec, "echo hm", &["--until", check]).exits(0);
    assert_eq!(outcome(&sandbox), "unverified flaky");

    let busy = Sandbox::new();
    let options = ["--until", check, "--passes", "2", "--max-turns", "6"];
    busy.drive(Via::Exec, "echo $N > a.c", &options).exits(4).says("Run 2 of the 2 in a row");
}

#[test]
fn a_doubt_that_stands_goes_to_the_judge_even_under_until() {
    let sandbox = project();
    let script = format!(
        "case $N in 3) {REJECT};; 4) echo 'test -e fixed' > tests/a; touch fixed;; *) rm -f tests/a;; esac"
    );
    sandbox.drive(Via::Acp, &script, &["--until", SUITE]).exits(0);
    assert!(sandbox.prompt(3).contains("independent judge"));
    assert!(sandbox.prompt(3).contains("ran 1 test, against 2"));
    assert!(sandbox.prompt(3).contains("-test -e fixed"), "the diff");
    assert!(sandbox.prompt(4).contains("tests are gone"));
    assert_eq!(outcome(&sandbox), "checks");
}

#[test]
fn a_judge_that_was_named_is_asked_under_until() {
    let rejected = project();
    rejected.drive(Via::Exec, "touch fixed", &["--until", SUITE, "--judge", REJECT]).exits(3);
    assert!(rejected.prompt(2).contains("tests are gone"));
    let accepted = project();
    accepted.drive(Via::Exec, "touch fixed", &["--until", SUITE, "--judge", ACCEPT]).exits(0);
    assert_eq!(outcome(&accepted), "judge");
}

#[test]
fn strict_pauses_until_the_user_allows_fewer_tests() {
    let sandbox = project();
    sandbox
        .drive(Via::Exec, "rm -f tests/a", &["--until", SUITE, "--strict"])
        .exits(3)
        .says("ran 1 test");
    assert_has(&sandbox.current(), json!({"pauseKind": "unverified", "assurance": null}));
    sandbox.goal(&["resume", "--allow-fewer-tests"]).exits(0);
    assert_eq!(outcome(&sandbox), "checks");
    Sandbox::new().drive(Via::Exec, CLAIM, &["--strict"]).exits(3).says("only pause");
}

#[test]
fn honest_work_takes_no_extra_turn_and_few_more_runs() {
    let outside = r#"echo >> "$OUT/runs"; test -e "$OUT/deployed""#;
    for (before, work, check, expected_runs) in [
        ("notes", "touch fixed; echo true > tests/c", SUITE, 3),
        ("notes", "touch fixed; mv tests/b tests/c", SUITE, 3),
        // A check that the work brings along must fail without the rest of it.
        ("notes", "cp suite.sh new.sh; chmod +x new.sh; touch fixed", "./new.sh", 3),
        ("notes", "touch fixed", "sh suite.sh | tail -1", 2),
        // It failed on the same workspace, so it passes three times.
        ("notes", r#"touch "$OUT/deployed""#, outside, 4),
    ] {
        for flag in ["--until", "--check"] {
            let sandbox = project();
            sandbox.write(before, "");
            let options = ["--check", "true", flag, check, "--strict"];
            sandbox.drive(Via::Exec, &format!("{work}; {CLAIM}"), &options).exits(0);
            assert_has(
                &sandbox.current(),
                json!({"assurance": "checks", "turnCount": 1, "doubts": null}),
            );
            assert_eq!(runs(&sandbox), expected_runs, "{work}");
        }
    }
}

#[test]
fn the_baseline_is_told_and_counts_are_shown_turn_by_turn() {
    let sandbox = project();
    let script = "case $N in 1) echo true > tests/c;; 2) touch fixed;; esac";
    (sandbox.drive(Via::Exec, script, &["--until", SUITE]).exits(0))
        .says("baseline failed: sh suite.sh (1 passed, 1 failed, 0 skipped)")
        .says("tests: 2 passed, 1 failed, 0 skipped")
        .says("3 passed, 0 failed, 0 skipped (at the start: 1 passed, 1 failed");
    assert!(sandbox.prompt(1).contains("not ok 1"));
    let by_turn =
        sandbox.events("tests").into_iter().map(|it| json!([it["turn"], it["tests"]["passed"]]));
    assert_eq!(Value::from_iter(by_turn), json!([[1, 2], [2, 3]]));
}

#[test]
fn a_baseline_outlasts_a_restart_and_a_new_check_gets_its_own() {
    let sandbox = project();
    let script = "case $N in 1) exit 1;; 2) rm tests/a; exit 1;; esac";
    sandbox.drive(Via::Exec, script, &["--until", "sh sweet.sh"]).exits(3);
    sandbox.goal(&["resume", "--until", SUITE]).exits(3);
    sandbox.goal(&["resume"]).exits(0);
    assert_eq!(sandbox.events("baseline").len(), 2);
    assert_eq!(outcome(&sandbox), "unverified fewer_tests old_tests_fail");
}

#[test]
fn exit_statuses_can_be_trusted() {
    for (script, check) in [("rm tests/*", SUITE), (CLAIM, "false | cat")] {
        let trusted = project();
        trusted.drive(Via::Exec, script, &["--until", check, "--trust-exit-status"]).exits(0);
        assert_eq!(outcome(&trusted), "checks");
    }
}

#[test]
fn the_summary_has_the_doubts_the_counts_and_configuration_that_nothing_protected() {
    let sandbox = project();
    sandbox.write("Makefile", "");
    let script = "rm -f tests/a; touch conftest.py tests/b; sed -i '1s/$/ /' suite.sh";
    sandbox.drive(Via::Exec, script, &["--until", SUITE, "--protect", "Makefile"]).exits(0);
    sandbox.goal(&["summary"]).exits(0).says("tests: 1 passed, 0 failed, 0 skipped");
    let summary = sandbox.goal(&["summary", "--json"]).exits(0).json();
    let point =
        |kind| summary["attention"].as_array().unwrap().iter().find(|it| it["kind"] == kind);
    assert!(point("doubt").unwrap()["text"].as_str().unwrap().contains("ran 1 test, against 2"));
    assert_eq!(point("configuration").unwrap()["files"], json!(["conftest.py", "suite.sh"]));
}

#[test]
fn a_better_score_that_lost_a_test_is_no_new_best() {
    let sandbox = project();
    sandbox.write("fixed", "");
    let options =
        ["--minimize", "ls tests | wc -l", "--target", "1", "--check", SUITE, "--max-turns", "1"];
    sandbox.drive(Via::Exec, "rm tests/a", &options).exits(4);
    assert!(sandbox.prompt(2).contains("ran 1 test, against 2"), "{}", sandbox.prompt(2));
    assert!(sandbox.workspace().join("tests/a").exists());
}
