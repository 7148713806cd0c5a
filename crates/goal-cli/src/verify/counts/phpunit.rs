//! PHPUnit.

use goal_core::TestCounts;

use super::tally::{Figures, Names, Runner, Tally, out_of};

#[derive(Default)]
pub struct Phpunit;

impl Runner for Phpunit {
    fn read(&mut self, line: &str, tally: &mut Tally) {
        if let Some(counts) = summary(line) {
            tally.add_maybe_bailed(counts, &mut Names::default());
        }
    }
}

fn summary(line: &str) -> Option<TestCounts> {
    if line == "No tests executed!" {
        return Some(TestCounts::default());
    }
    // OK (3 tests, 3 assertions)
    if let Some(list) = line.strip_prefix("OK (").and_then(|it| it.strip_suffix(')')) {
        let figures = Figures::new(list);
        let counts = TestCounts::new(figures.sum(&["test", "tests"]), 0, 0);
        return figures.has(&["assertion", "assertions"]).then_some(counts);
    }
    // Tests: 3, Assertions: 3, Failures: 1.
    if !line.starts_with("Tests: ") {
        return None;
    }
    let figures = Figures::labelled(line.strip_suffix('.')?);
    let failed = figures.sum(&["Failures", "Errors"]);
    let skipped = figures.sum(&["Skipped", "Incomplete"]);
    figures.has(&["Assertions"]).then(|| out_of(figures.sum(&["Tests"]), failed, skipped))
}
