//! pytest and unittest.

use std::collections::BTreeSet;

use goal_core::TestCounts;

use super::tally::{Figures, Names, Runner, Tally, leading_number};

const PASSED: [&str; 2] = ["passed", "xpassed"];
const FAILED: [&str; 3] = ["failed", "error", "errors"];
const SKIPPED: [&str; 2] = ["skipped", "xfailed"];

#[derive(Default)]
pub struct Pytest {
    has_begun: bool,
    collected: u64,
    has_given_up: bool,
    /// Failures of subtests and teardowns, whose tests are counted anyway.
    counted_twice: u64,
    names: Names,
}

impl Runner for Pytest {
    fn read(&mut self, line: &str, tally: &mut Tally) {
        let words = line.trim_matches(['=', '_', '!', ' ']);
        if words == "test session starts" {
            self.has_begun = true;
        } else if let Some(rest) =
            words.trim_start_matches("collecting ... ").strip_prefix("collected ")
        {
            let selected = rest.strip_suffix(" selected").and_then(|it| it.rsplit(' ').next());
            self.collected = leading_number(selected.unwrap_or(rest)).unwrap_or(0);
        } else if words.starts_with("ERROR at teardown of ") || line.starts_with("SUBFAILED") {
            self.counted_twice += 1;
        } else if words.starts_with("ERROR collecting ") || line.starts_with("!!!") {
            self.has_given_up = true;
        } else if let Some(rest) = line.strip_prefix("FAILED ").filter(|it| it.contains("::")) {
            self.names.failed.insert(rest.split(" - ").next().unwrap_or(rest).to_owned());
        } else if let Some((name, _)) = line.split_once(" PASSED").filter(|it| it.0.contains("::"))
        {
            self.names.passed.push(name.to_owned());
        } else if let Some(figures) = pytest_summary(words) {
            let failed = figures.sum(&FAILED).saturating_sub(self.counted_twice);
            let passed = figures.sum(&PASSED);
            // A test whose only failures were of that kind is among the passed.
            let moved = u64::from(failed == 0 && self.counted_twice > 0).min(passed);
            let counts = TestCounts::new(passed - moved, failed + moved, figures.sum(&SKIPPED));
            tally.add(counts, &mut self.names);
            if self.has_given_up {
                tally.stop_early(self.collected.saturating_sub(counts.total()));
            }
            *self = Self::default();
        }
    }

    /// A session that ends before its summary has shown nothing.
    fn finish(&mut self, tally: &mut Tally) {
        if self.has_begun {
            tally.add(TestCounts::default(), &mut Names::default());
            tally.stop_early(self.collected);
        }
    }
}

/// Of a line such as `1 failed, 2 passed in 0.15s`.
fn pytest_summary(words: &str) -> Option<Figures<'_>> {
    let is_figure = |item: &str| item.starts_with(|c: char| c.is_ascii_digit());
    (is_figure(words) || words.starts_with("no tests ran")).then_some(())?;
    let (list, time) = words.rsplit_once(" in ")?;
    let seconds = time.split(' ').next()?.strip_suffix('s').or(time.strip_suffix(" seconds"))?;
    seconds.parse::<f64>().ok()?;
    let figures = Figures::new(list);
    let kinds = [&PASSED[..], &FAILED, &SKIPPED, &["deselected"]];
    let is_of_tests = list.split(", ").all(is_figure) && kinds.iter().any(|it| figures.has(it));
    (is_of_tests || list == "no tests ran").then_some(figures)
}

#[derive(Default)]
pub struct Unittest {
    /// From the line before the verdict. It includes the skipped.
    ran: Option<u64>,
    /// Each once, however many of its subtests failed.
    failing: BTreeSet<String>,
    names: Names,
}

impl Runner for Unittest {
    fn read(&mut self, line: &str, tally: &mut Tally) {
        if let Some(rest) = line.strip_prefix("Ran ").filter(|it| it.contains(" in ")) {
            self.ran = leading_number(rest).filter(|_| rest.contains(" test"));
        } else if let Some(rest) = line.strip_prefix("FAIL: ").or(line.strip_prefix("ERROR: ")) {
            let name = rest.split_inclusive(')').next().filter(|name| name.contains(" ("));
            self.failing.extend(name.map(str::to_owned));
        } else if let Some(name) = line.strip_suffix(" ... ok").filter(|it| it.ends_with(')')) {
            self.names.passed.push(name.to_owned());
        } else if let Some((ran, details)) = self.ran.zip(unittest_verdict(line)) {
            let figure = |name| {
                let mut figures = details.split(", ").filter_map(|item| item.split_once('='));
                figures.find(|it| it.0 == name).and_then(|it| it.1.parse().ok()).unwrap_or(0u64)
            };
            let skipped = figure("skipped").saturating_add(figure("expected failures"));
            let failed = match self.failing.len() as u64 {
                0 => figure("failures").saturating_add(figure("errors")),
                _ if details.is_empty() => 0,
                named => named,
            };
            let ran = ran.saturating_sub(skipped);
            let Self { failing, mut names, .. } = std::mem::take(self);
            // The rest stand for modules and classes that could not be loaded or set up.
            let is_test =
                |name: &String| name.starts_with("test") && !name.contains("._FailedTest");
            if !failing.iter().all(is_test) {
                tally.stop_early(0);
            }
            names.failed = failing.into_iter().filter(is_test).collect();
            tally.add(TestCounts::new(ran - failed.min(ran), failed.min(ran), skipped), &mut names);
        }
    }
}

/// What is in the brackets of a line such as `FAILED (failures=1, skipped=1)`.
fn unittest_verdict(line: &str) -> Option<&str> {
    let (verdict, details) = line.split_once(" (").unwrap_or((line, ""));
    matches!(verdict, "OK" | "FAILED" | "NO TESTS RAN").then(|| details.trim_end_matches(')'))
}
