//! jest, vitest and node's own runner.

use goal_core::TestCounts;

use super::tally::{Figures, Names, Runner, Tally, without_duration};
use super::tap::{NODES_LAST_FIGURE, Point};

fn counts_in(figures: &Figures) -> TestCounts {
    let skipped = figures.sum(&["skipped", "todo", "expected fail"]);
    TestCounts::new(figures.sum(&["passed"]), figures.sum(&["failed"]), skipped)
}

#[derive(Default)]
pub struct Jest {
    names: Names,
}

impl Runner for Jest {
    fn read(&mut self, line: &str, tally: &mut Tally) {
        let words = line.trim_start();
        if let Some(list) = line.strip_prefix("Tests:").filter(|it| it.ends_with(" total")) {
            tally.add(counts_in(&Figures::new(list)), &mut self.names);
        } else if line.starts_with("No tests found, exiting") {
            tally.add(TestCounts::default(), &mut self.names);
        } else if let Some(name) = words.strip_prefix("✓ ") {
            self.names.passed.push(without_duration(name).to_owned());
        } else if let Some(name) = words.strip_prefix("✕ ") {
            self.names.failed.insert(without_duration(name).to_owned());
        } else if words == "● Test suite failed to run" {
            tally.stop_early(0);
        }
    }
}

/// Vitest names the tests of only some files, so its names are not kept.
#[derive(Default)]
pub struct Vitest;

impl Runner for Vitest {
    fn read(&mut self, line: &str, tally: &mut Tally) {
        let list = line.trim_start().strip_prefix("Tests  ");
        if let Some(list) = list.filter(|list| list.ends_with(')') || *list == "no tests") {
            tally.add(counts_in(&Figures::new(list)), &mut Names::default());
        } else if line.starts_with("No test files found, exiting") {
            tally.add(TestCounts::default(), &mut Names::default());
        } else if line.starts_with('⎯') && line.contains(" Failed Suites ") {
            tally.stop_early(0);
        }
    }
}

/// Node's own runner, whether it prints TAP or its report for people.
#[derive(Default)]
pub struct Node {
    /// Its summary has a line for each figure, and has begun.
    counts: Option<TestCounts>,
    names: Names,
}

impl Runner for Node {
    fn read(&mut self, line: &str, tally: &mut Tally) {
        let figure = line.strip_prefix("# ").or(line.strip_prefix("ℹ "));
        let words = line.trim_start();
        if let Some((name, number)) = figure.and_then(|it| it.split_once(' ')) {
            self.read_figure(name, number.parse().unwrap_or(0), tally);
        } else if let Some(point) = Point::read(words).filter(|point| !point.is_skipped) {
            self.name(point.name, point.is_ok, tally);
        } else if let Some(name) = words.strip_prefix("✔ ") {
            self.name(without_duration(name), true, tally);
        } else if let Some(name) = words.strip_prefix("✖ ").filter(|it| it.ends_with("ms)")) {
            self.name(without_duration(name), false, tally);
        }
    }
}

impl Node {
    fn read_figure(&mut self, name: &str, number: u64, tally: &mut Tally) {
        match (name, &mut self.counts) {
            ("tests", counts) => *counts = Some(TestCounts::default()),
            ("pass", Some(counts)) => counts.passed = number,
            ("fail" | "cancelled", Some(counts)) => {
                counts.failed = counts.failed.saturating_add(number)
            }
            ("skipped" | "todo", Some(counts)) => {
                counts.skipped = counts.skipped.saturating_add(number)
            }
            (NODES_LAST_FIGURE, Some(counts)) => {
                tally.add(*counts, &mut self.names);
                self.counts = None;
            }
            _ => {}
        }
    }

    /// A file that has no test, or could not be loaded, is itself reported as a test.
    fn name(&mut self, name: &str, has_passed: bool, tally: &mut Tally) {
        let is_file = [".js", ".mjs", ".cjs", ".ts", ".mts"].iter().any(|it| name.ends_with(it));
        match (has_passed, is_file) {
            (true, _) => self.names.passed.push(name.to_owned()),
            (false, true) => tally.stop_early(0),
            (false, false) => _ = self.names.failed.insert(name.to_owned()),
        }
    }
}
