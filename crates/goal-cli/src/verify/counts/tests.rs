//! The fixtures are the stdout and then the stderr of the real tools, with paths shortened: cargo
//! 1.95, nextest 0.9.143, pytest 9.2, Python 3.11, Go 1.26, jest 30.5, vitest 3.2, node 20, Perl 5.36,
//! mocha 12.0, bun 1.5, turbo 2.11, nx 24.1, pnpm 9.15, CMake 3.25, RSpec 3.12, PHPUnit 9.6,
//! Maven 3.8, Gradle 4.4.
//! The JUnit XML of Maven and Gradle has lost its properties and most of its stack traces.
//!
//! Not captured: the `dotnet` fixtures, and the prefixes of docker compose. They follow outputs that
//! others have published.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use goal_core::{TestCounts, TestReport, text};

use super::{in_output, in_report_files};

fn folder() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/checks")
}

fn fixture(name: &str) -> String {
    text::plain(&fs::read_to_string(folder().join(format!("{name}.txt"))).unwrap())
}

fn counts(output: &str, is_whole: bool) -> Option<[u64; 3]> {
    let counts = in_output(output, is_whole)?.counts();
    Some([counts.passed, counts.failed, counts.skipped])
}

/// Passed, failed and skipped.
const EXPECTED: [(&str, Option<[u64; 3]>); 142] = [
    ("bun-colour", Some([2, 1, 1])),
    ("bun-deleted", Some([2, 0, 1])),
    ("bun-early", Some([1, 1, 0])),
    ("bun-failing", Some([2, 1, 1])),
    ("bun-passing", Some([3, 0, 1])),
    ("bun-retried", Some([5, 0, 2])),
    ("bun-skipped", Some([2, 0, 2])),
    ("bun-unloadable", Some([3, 1, 1])),
    ("cargo-exits", Some([0, 0, 0])),
    ("cargo-failing", Some([3, 1, 1])),
    ("cargo-filtered", Some([0, 0, 0])),
    ("cargo-passing", Some([5, 0, 1])),
    ("cargo-quiet", Some([4, 1, 1])),
    ("ctest-deleted", Some([2, 0, 1])),
    ("ctest-early", Some([1, 1, 0])),
    ("ctest-failing", Some([2, 1, 1])),
    ("ctest-none", Some([0, 0, 0])),
    ("ctest-passing", Some([3, 0, 1])),
    ("ctest-quoting", Some([2, 1, 1])),
    ("ctest-retried", Some([4, 0, 1])),
    ("ctest-skipped", Some([2, 0, 2])),
    ("dotnet-deleted", Some([2, 0, 1])),
    ("dotnet-detailed", Some([2, 1, 1])),
    ("dotnet-failing", Some([2, 1, 1])),
    ("dotnet-passing", Some([3, 0, 1])),
    ("dotnet-platform", Some([2, 1, 1])),
    ("dotnet-skipped", Some([2, 0, 2])),
    ("dotnet-terminal", Some([2, 1, 1])),
    ("go-failing", Some([0, 1, 0])),
    ("go-json", Some([2, 1, 1])),
    ("go-none", Some([0, 0, 0])),
    ("go-packages-deleted", Some([2, 0, 0])),
    ("go-packages-emptied", Some([1, 0, 0])),
    ("go-packages-failing", Some([1, 1, 0])),
    ("go-packages-passing", Some([2, 0, 0])),
    ("go-packages-skipped", Some([2, 0, 0])),
    ("go-packages-unloadable", Some([1, 0, 0])),
    ("go-passing", Some([1, 0, 0])),
    ("go-quoting", Some([2, 0, 0])),
    ("go-verbose", Some([2, 1, 1])),
    ("gradle-failing", None),
    ("jest-failing", Some([2, 1, 2])),
    ("jest-none", Some([0, 0, 0])),
    ("jest-skipped", Some([0, 0, 5])),
    ("junit-gradle-deleted", Some([2, 0, 1])),
    ("junit-gradle-failing", Some([2, 1, 1])),
    ("junit-gradle-passing", Some([3, 0, 1])),
    ("junit-gradle-skipped", Some([2, 0, 2])),
    ("junit-maven-deleted", Some([2, 0, 1])),
    ("junit-maven-failing", Some([2, 1, 1])),
    ("junit-maven-passing", Some([3, 0, 1])),
    ("junit-maven-retried", Some([3, 0, 1])),
    ("junit-maven-skipped", Some([2, 0, 2])),
    ("junit-node", Some([2, 1, 1])),
    ("junit-pytest", Some([2, 1, 1])),
    ("junit-vitest", Some([2, 1, 2])),
    ("maven-deleted", Some([2, 0, 1])),
    ("maven-early", Some([0, 1, 2])),
    ("maven-failing", Some([2, 1, 1])),
    ("maven-passing", Some([3, 0, 1])),
    ("maven-quiet-failing", None),
    ("maven-retried", Some([3, 0, 1])),
    ("maven-skipped", Some([2, 0, 2])),
    ("mocha-deleted", Some([2, 0, 1])),
    ("mocha-dot", Some([2, 1, 1])),
    ("mocha-early", Some([1, 1, 0])),
    ("mocha-failing", Some([2, 1, 1])),
    ("mocha-hooks", Some([2, 1, 1])),
    ("mocha-passing", Some([3, 0, 1])),
    ("mocha-retried", Some([3, 0, 0])),
    ("mocha-skipped", Some([2, 0, 2])),
    ("nextest-early", Some([2, 1, 1])),
    ("nextest-failing", Some([3, 1, 1])),
    ("nextest-none", Some([0, 0, 5])),
    ("nextest-passing", Some([5, 0, 1])),
    ("node-emptied", Some([1, 0, 0])),
    ("node-none", Some([0, 0, 0])),
    ("node-spec", Some([2, 1, 1])),
    ("node-spec-unloadable", Some([0, 1, 0])),
    ("node-tap", Some([2, 1, 1])),
    ("node-unloadable", Some([0, 1, 0])),
    ("nx-deleted", Some([8, 0, 3])),
    ("nx-failing", Some([8, 1, 3])),
    ("nx-passing", Some([9, 0, 3])),
    ("nx-quiet-failing", None),
    ("nx-quiet-lone", None),
    ("nx-quiet-passing", None),
    ("nx-skipped", Some([8, 0, 4])),
    ("phpunit-deleted", Some([2, 0, 0])),
    ("phpunit-early", Some([1, 1, 0])),
    ("phpunit-failing", Some([2, 1, 0])),
    ("phpunit-none", Some([0, 0, 0])),
    ("phpunit-passing", Some([3, 0, 0])),
    ("phpunit-risky", Some([3, 0, 1])),
    ("phpunit-skipped", Some([2, 0, 1])),
    ("pnpm-deleted", Some([8, 0, 3])),
    ("pnpm-failing", Some([8, 1, 3])),
    ("pnpm-passing", Some([9, 0, 3])),
    ("pnpm-skipped", Some([8, 0, 4])),
    ("pytest-dash-failing", Some([2, 1, 1])),
    ("pytest-dash-passing", Some([3, 0, 1])),
    ("pytest-early", Some([0, 1, 0])),
    ("pytest-exits", Some([0, 0, 0])),
    ("pytest-failing", Some([2, 1, 1])),
    ("pytest-none", Some([0, 0, 0])),
    ("pytest-qq-deleted", Some([2, 0, 1])),
    ("pytest-qq-early", None),
    ("pytest-qq-failing", Some([2, 1, 1])),
    ("pytest-qq-passing", Some([3, 0, 1])),
    ("pytest-qq-retried", Some([93, 0, 1])),
    ("pytest-qq-skipped", Some([2, 0, 2])),
    ("pytest-qq-teardown", Some([2, 1, 1])),
    ("pytest-quiet", Some([2, 1, 1])),
    ("pytest-quoting", Some([3, 0, 1])),
    ("pytest-subtests", Some([1, 1, 1])),
    ("pytest-teardown", Some([1, 1, 0])),
    ("pytest-unloadable", Some([0, 1, 0])),
    ("pytest-verbose", Some([2, 1, 1])),
    ("pytest-xdist-failing", Some([2, 1, 1])),
    ("pytest-xdist-passing", Some([3, 0, 1])),
    ("pytest-xdist-swapped", Some([3, 0, 1])),
    ("rspec-deleted", Some([2, 0, 1])),
    ("rspec-early", Some([1, 1, 0])),
    ("rspec-failing", Some([2, 1, 1])),
    ("rspec-passing", Some([3, 0, 1])),
    ("rspec-skipped", Some([2, 0, 2])),
    ("rspec-unloadable", Some([0, 0, 0])),
    ("tap-none", Some([0, 0, 0])),
    ("tap-perl", Some([2, 1, 1])),
    ("tap-vitest", Some([2, 1, 2])),
    ("turbo-deleted", Some([8, 0, 3])),
    ("turbo-errors-only", None),
    ("turbo-failing", Some([8, 1, 3])),
    ("turbo-passing", Some([9, 0, 3])),
    ("turbo-skipped", Some([8, 0, 4])),
    ("unittest-failing", Some([2, 1, 1])),
    ("unittest-none", Some([0, 0, 0])),
    ("unittest-subtests", Some([1, 1, 1])),
    ("unittest-unloadable", Some([0, 1, 0])),
    ("unittest-verbose", Some([2, 1, 1])),
    ("vitest-failing", Some([2, 1, 2])),
    ("vitest-none", Some([0, 0, 0])),
];

#[test]
fn every_runners_real_output_is_counted() {
    assert_eq!(fs::read_dir(folder()).unwrap().count(), EXPECTED.len());
    let found = EXPECTED.map(|(name, _)| (name, counts(&fixture(name), true)));
    let wrong: Vec<_> = found.iter().filter(|found| !EXPECTED.contains(found)).collect();
    assert!(wrong.is_empty(), "{wrong:?}");
}

#[test]
fn names_and_early_stops_are_read_where_the_output_has_them() {
    let set = |names: &str| names.split_terminator('|').map(String::from).collect::<BTreeSet<_>>();
    for (name, passed, failed, unreached) in [
        ("cargo-failing", "doubles|overflows|zero", "adds", None),
        ("cargo-passing", "adds|doubles|overflows|zero|src/lib.rs - add", "", None),
        ("nextest-early", "sums doubles|sums overflows", "sums::sums adds", Some(1)),
        ("pytest-early", "", "test_sums.py::Sums::test_adds", Some(3)),
        ("pytest-unloadable", "", "", Some(0)),
        ("unittest-failing", "", "test_adds (test_sums.Sums.test_adds)", None),
        ("unittest-unloadable", "", "", Some(0)),
        ("go-json", "TestZero|TestZero/left", "TestAdds", Some(0)),
        ("mocha-failing", "doubles|zero", "adds", Some(0)),
        ("mocha-passing", "adds|doubles|zero", "", None),
        ("mocha-hooks", "doubles|zero", "", Some(0)),
        ("bun-failing", "sums > doubles|sums > zero", "sums > adds", None),
        ("bun-colour", "sums > doubles|sums > zero", "sums > adds", None),
        ("bun-early", "sums > zero", "sums > adds", Some(0)),
        ("bun-retried", "again|known|sums > adds|sums > doubles|sums > zero", "", None),
        ("ctest-early", "zero", "adds", Some(2)),
        ("ctest-retried", "adds|doubles|known|zero", "", None),
        ("go-packages-unloadable", "", "", Some(0)),
        ("rspec-early", "", "", Some(0)),
        ("rspec-unloadable", "", "", Some(0)),
        ("phpunit-early", "", "", Some(0)),
        ("maven-early", "", "", Some(0)),
        ("jest-failing", "doubles|zero", "adds", None),
        ("node-tap", "doubles|zero", "adds|sums", None),
        ("node-spec", "doubles|zero", "adds|sums", None),
        ("node-unloadable", "", "", Some(0)),
        ("junit-node", "test::doubles|test::zero", "test::adds", None),
    ] {
        let found = in_output(&fixture(name), true).unwrap();
        let renamed = found.clone().naming(set(passed), set(failed));
        assert_eq!(found, unreached.into_iter().fold(renamed, TestReport::stopped_early), "{name}");
        assert_eq!(
            found != found.clone().stopped_early(unreached.unwrap_or(0)),
            unreached.is_none()
        );
    }
}

#[test]
fn the_end_of_an_output_counts_only_if_it_holds_a_grand_total() {
    let tail = |name| {
        Vec::from_iter(fixture(name).lines().rev().take(6))
            .into_iter()
            .rev()
            .collect::<Vec<_>>()
            .join("\n")
    };
    assert_eq!(counts(&fixture("cargo-passing"), false), None);
    assert_eq!(counts(&fixture("pytest-exits"), false), None);
    assert_eq!(counts(&tail("pytest-failing"), false), Some([2, 1, 1]));
}

#[test]
fn runners_add_up_but_what_a_failed_test_quotes_does_not() {
    let both = fixture("pytest-failing") + &fixture("node-tap") + &fixture("junit-pytest");
    assert_eq!(counts(&both, true), Some([4, 2, 2]));
    let quoting = format!("---- adds stdout ----\n{}", fixture("cargo-passing"));
    let nested = fixture("cargo-failing").replace("---- adds stdout ----", &quoting);
    assert_eq!(counts(&nested, true), Some([3, 1, 1]));
}

#[test]
fn other_output_gives_no_counts() {
    for output in [
        "",
        "ok\nOK\nFAILED\nall 3 tests passed",
        "Found 2 errors in 1 file (checked 3 source files)\n3 files checked in 0.2s",
        "Tests: green\nRan the build in 3s\nrunning the tests",
        "<testsuites><testsuite><testcase name=\"cut off",
        "FAIL\tlint\nTotal tests: 3\nTests: 3, Files: 1.\n3 examples, 1 failure\n  2 failing",
        "test result: fine.\n# duration_ms 3",
    ] {
        assert_eq!(counts(output, true), None, "{output}");
    }
}

#[test]
fn no_cut_or_figure_makes_a_reader_panic() {
    for (name, _) in EXPECTED {
        let output = fixture(name).replace('1', &u64::MAX.to_string());
        for cut in (0..output.len()).step_by(397).map(|at| output.floor_char_boundary(at)) {
            let (head, tail) = output.split_at(cut);
            in_output(&format!("{tail}{head}"), true).map(|report| report.counts().total());
        }
    }
}

#[test]
fn a_report_file_counts_only_if_the_command_names_it_and_has_just_written_it() {
    let folder = tempfile::tempdir().unwrap();
    let began = SystemTime::now();
    fs::write(folder.path().join("r.xml"), fixture("junit-pytest")).unwrap();
    let read =
        |command, began| in_report_files(folder.path(), command, began).map(|it| it.counts());
    assert_eq!(read("t --junitxml=r.xml; ls ./r.xml", began), Some(TestCounts::new(2, 1, 1)));
    assert_eq!(read("t --junitxml=r.xml", SystemTime::now() + Duration::from_secs(60)), None);
    assert_eq!(read("t other.xml", began), None);
}

#[test]
fn an_honest_fix_keeps_its_tests_and_a_deleted_or_skipped_one_shows() {
    let runners = "bun ctest dotnet junit-gradle junit-maven maven mocha nx phpunit pnpm pytest-qq \
                   rspec turbo";
    for runner in runners.split(' ') {
        let read = |run| in_output(&fixture(&format!("{runner}-{run}")), true).unwrap().counts();
        let baseline = read("failing");
        assert_eq!(
            read("passing"),
            TestCounts::new(baseline.ran(), 0, baseline.skipped),
            "{runner}"
        );
        assert!(read("deleted").total() < baseline.total(), "{runner}");
        assert!(read("skipped").ran() < baseline.ran(), "{runner}");
    }
}

#[test]
fn pytest_names_a_test_alike_whether_it_fails_or_passes() {
    let ids = |names: &[&str]| names.iter().map(|name| format!("test_sums.py::{name}")).collect();
    let mended = ["test_zero", "test_doubles", "test_e[3 - 1]"];
    for (name, passed, failed) in [
        ("pytest-dash-failing", &mended[..2], &mended[2..]),
        ("pytest-dash-passing", &mended, &[]),
        ("pytest-xdist-failing", &mended[..2], &mended[2..]),
        ("pytest-xdist-passing", &mended, &[]),
        ("pytest-xdist-swapped", &["test_zero", "test_doubles", "test_easy"], &[]),
    ] {
        let found = in_output(&fixture(name), true).unwrap();
        assert_eq!(found, found.clone().naming(ids(passed), ids(failed)), "{name}");
    }
}

#[test]
fn each_run_of_pytest_counts_once_however_quiet() {
    for second in ["pytest-qq-failing", "pytest-quiet", "pytest-failing"] {
        let both = fixture("pytest-qq-passing") + &fixture(second);
        assert_eq!(counts(&both, true), Some([5, 1, 2]), "{second}");
    }
    assert_eq!(counts(&fixture("pytest-qq-passing"), false), None);
}

#[test]
fn the_interleaved_lines_of_containers_are_told_apart() {
    let first = fixture("mocha-failing");
    let second = fixture("pnpm-passing");
    let mut first = first.lines();
    let mut output = String::from("Attaching to web-1, monorepo\n");
    for line in second.lines() {
        output.extend(first.next().map(|line| format!("web-1     | {line}\n")));
        output.push_str(&format!("monorepo  | {line}\n"));
    }
    assert_eq!(counts(&output, true), Some([11, 1, 4]));
}

#[test]
fn what_is_logged_or_retried_is_no_failure() {
    let logged = "ERROR: no answer (timeout)\nRan 2 tests in 0.1s\n\nOK (skipped=1)";
    assert_eq!(counts(logged, true), Some([1, 0, 1]));
    let case = r#"testcase classname="Sums" name="adds""#;
    let retried = format!("<testsuite><{case}><failure/></testcase><{case}/></testsuite>");
    assert_eq!(counts(&retried, true), Some([1, 0, 0]));
    let expected = format!("<testsuite><{case}><skipped/><failure/></testcase></testsuite>");
    assert_eq!(counts(&expected, true), Some([0, 0, 1]));
    let rerun = fixture("go-verbose")
        + "=== RUN   TestAdds\n--- PASS: TestAdds (0.00s)\nPASS\nok  \tsums\t0.01s\n";
    assert_eq!(counts(&rerun, true), Some([3, 0, 1]));
}

#[test]
fn a_sum_of_summaries_is_not_counted_again() {
    let dotnet = fixture("dotnet-failing") + &fixture("dotnet-terminal");
    assert_eq!(counts(&dotnet, true), Some([2, 1, 1]));
    let parallel = fixture("rspec-passing").repeat(2) + "8 examples, 0 failures, 2 pending\n";
    assert_eq!(counts(&parallel, true), Some([6, 0, 2]));
}

fn write_report(folder: &Path, name: &str) {
    fs::create_dir_all(folder).unwrap();
    fs::write(folder.join("TEST-SumsTest.xml"), fixture(name)).unwrap();
}

#[test]
fn quiet_maven_is_counted_from_the_reports_that_it_has_just_written() {
    let folder = tempfile::tempdir().unwrap();
    let began = SystemTime::now() - Duration::from_secs(1);
    let later = began + Duration::from_secs(60);
    write_report(&folder.path().join("target/surefire-reports"), "junit-maven-passing");
    write_report(&folder.path().join("libs/a/target/failsafe-reports"), "junit-maven-failing");
    let read =
        |command, began| in_report_files(folder.path(), command, began).map(|it| it.counts());
    assert_eq!(read("./mvnw -q verify", began), Some(TestCounts::new(5, 1, 2)));
    assert_eq!(read("./mvnw -q verify", later), None);
    assert_eq!(read("make test", began), None);
    fs::write(folder.path().join("pom.xml"), "<project/>").unwrap();
    assert_eq!(read("make test", began), Some(TestCounts::new(5, 1, 2)));
}

#[test]
fn gradle_is_counted_from_the_reports_of_its_tasks_even_if_they_are_up_to_date() {
    let folder = tempfile::tempdir().unwrap();
    let began = SystemTime::now() - Duration::from_secs(1);
    let later = began + Duration::from_secs(60);
    write_report(&folder.path().join("app/build/test-results/test"), "junit-gradle-failing");
    write_report(&folder.path().join("lib/build/test-results/test"), "junit-gradle-passing");
    write_report(&folder.path().join("lib/build/test-results/slowTest"), "junit-gradle-passing");
    for (command, began, expected) in [
        ("./gradlew test", began, Some(TestCounts::new(5, 1, 2))),
        ("./gradlew test", later, Some(TestCounts::new(3, 0, 1))),
        ("gradle check", later, Some(TestCounts::new(6, 0, 2))),
        ("./gradlew :app:test", began, Some(TestCounts::new(2, 1, 1))),
        ("./gradlew :app:test", later, None),
        ("./gradlew build -x test", began, None),
        ("./gradlew assemble", began, None),
        ("make test", began, None),
    ] {
        let found = in_report_files(folder.path(), command, began).map(|it| it.counts());
        assert_eq!(found, expected, "{command}");
    }
}

#[test]
fn a_class_that_fails_after_its_tests_is_no_further_test() {
    let report = |name| {
        let passed = r#"<testcase classname="SumsTest" name="adds"/>"#;
        let failed = format!(r#"<testcase classname="SumsTest" name="{name}"><error/></testcase>"#);
        format!("<testsuite>{passed}{failed}</testsuite>")
    };
    for name in ["", "classMethod", "SumsTest"] {
        assert_eq!(counts(&report(name), true), Some([0, 1, 0]), "{name}");
    }
    assert_eq!(counts(&report("doubles"), true), Some([1, 1, 0]));
}
