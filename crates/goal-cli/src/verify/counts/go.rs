//! `go test`. Only with `-v` or `-json` does it tell of the tests that did not fail. Without, each
//! package that has tests counts as one, whether it passes or fails.

use std::collections::{BTreeMap, BTreeSet};

use goal_core::TestCounts;
use serde::Deserialize;

use super::tally::{Ending, Names, Runner, Tally, without_duration};

#[derive(Default)]
pub struct Go {
    has_packages: bool,
    has_crashed: bool,
    packages: TestCounts,
    /// The tests that have begun, by package and name. Only `-json` gives the package.
    running: BTreeSet<(String, String)>,
    is_verbose: bool,
    /// The results that wait for their package's own line, which gives its name.
    in_open_packages: BTreeMap<String, Vec<(String, Ending)>>,
    /// By package and name. A test that is run again, as gotestsum does, keeps its last ending.
    tests: BTreeMap<String, BTreeMap<String, Ending>>,
}

#[derive(Deserialize)]
#[serde(rename_all = "PascalCase")]
struct JsonEvent {
    #[serde(default)]
    package: String,
    output: String,
}

impl Go {
    fn read_line(&mut self, package: &str, line: &str) {
        if let Some((status, rest)) = line.split_once('\t')
            && matches!(status, "ok  " | "FAIL" | "?   ")
            && (rest.contains('\t') || rest.ends_with(" failed]"))
        {
            self.read_package(status, rest);
            let results = self.in_open_packages.remove(package).unwrap_or_default();
            self.keep(rest.split(['\t', ' ']).next().unwrap_or(rest), results);
        } else if let Some(name) = line.strip_prefix("=== RUN ") {
            self.is_verbose = true;
            self.running.insert((package.to_owned(), name.trim().to_owned()));
        } else if let Some(result) = line.trim_start().strip_prefix("--- ")
            && let Some((status, name)) = result.split_once(": ")
        {
            self.read_test(package, status, without_duration(name));
        }
        self.has_crashed |= line.starts_with("panic: ");
    }

    fn keep(&mut self, package: &str, results: Vec<(String, Ending)>) {
        self.tests.entry(package.to_owned()).or_default().extend(results);
    }

    fn read_package(&mut self, status: &str, rest: &str) {
        self.has_packages = true;
        if rest.ends_with(" failed]") {
            // The package did not build, and may have no tests once it does.
            self.has_crashed = true;
        } else if status == "FAIL" {
            self.packages.failed += 1;
        } else if status == "ok  " && !rest.contains("[no tests to run]") {
            self.packages.passed += 1;
        }
    }

    /// The result of a test that has not begun is only something that another test printed.
    fn read_test(&mut self, package: &str, status: &str, name: &str) {
        let ending = match status {
            "PASS" => Ending::Passed,
            "FAIL" => Ending::Failed,
            "SKIP" => Ending::Skipped,
            _ => return,
        };
        let test = (package.to_owned(), name.to_owned());
        if self.running.remove(&test) {
            self.in_open_packages.entry(test.0).or_default().push((test.1, ending));
        }
    }
}

impl Runner for Go {
    fn read(&mut self, line: &str, _tally: &mut Tally) {
        if !line.starts_with(r#"{"Time":"#) {
            self.read_line("", line);
        } else if let Ok(JsonEvent { package, output }) = serde_json::from_str(line) {
            self.read_line(&package, output.trim_end());
        }
    }

    fn finish(&mut self, tally: &mut Tally) {
        for (package, results) in std::mem::take(&mut self.in_open_packages) {
            self.keep(&package, results);
        }
        let Self { has_packages, has_crashed, packages, is_verbose, tests, .. } =
            std::mem::take(self);
        if is_verbose {
            tally.add_tests(tests.into_values().flatten());
        } else if has_packages {
            tally.add(packages, &mut Names::default());
        } else {
            return;
        }
        // Nothing shows whether `-failfast` stopped a package at its failure.
        if has_crashed || (is_verbose && packages.failed > 0) {
            tally.stop_early(0);
        }
    }
}
