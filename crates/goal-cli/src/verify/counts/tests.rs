//! The fixtures are the stdout and then the stderr of the real tools, with paths shortened: cargo
//! 1.95, nextest 0.9.143, pytest 9.2, Python 3.11, Go 1.26, jest 30.5, vitest 3.2, node 20, Perl 5.36.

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
const EXPECTED: [(&str, Option<[u64; 3]>); 45] = [
    ("cargo-exits", Some([0, 0, 0])),
    ("cargo-failing", Some([3, 1, 1])),
    ("cargo-filtered", Some([0, 0, 0])),
    ("cargo-passing", Some([5, 0, 1])),
    ("cargo-quiet", Some([4, 1, 1])),
    ("go-failing", None),
    ("go-json", Some([2, 1, 1])),
    ("go-none", Some([0, 0, 0])),
    ("go-passing", None),
    ("go-verbose", Some([2, 1, 1])),
    ("jest-failing", Some([2, 1, 2])),
    ("jest-none", Some([0, 0, 0])),
    ("jest-skipped", Some([0, 0, 5])),
    ("junit-node", Some([2, 1, 1])),
    ("junit-pytest", Some([2, 1, 1])),
    ("junit-vitest", Some([2, 1, 2])),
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
    ("pytest-early", Some([0, 1, 0])),
    ("pytest-exits", Some([0, 0, 0])),
    ("pytest-failing", Some([2, 1, 1])),
    ("pytest-none", Some([0, 0, 0])),
    ("pytest-quiet", Some([2, 1, 1])),
    ("pytest-subtests", Some([1, 1, 1])),
    ("pytest-teardown", Some([1, 1, 0])),
    ("pytest-unloadable", Some([0, 1, 0])),
    ("pytest-verbose", Some([2, 1, 1])),
    ("tap-none", Some([0, 0, 0])),
    ("tap-perl", Some([2, 1, 1])),
    ("tap-vitest", Some([2, 1, 2])),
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
        ("go-json", "TestZero|TestZero/left", "TestAdds", None),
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
