//! Python's unittest.

use std::collections::BTreeSet;

use goal_core::TestCounts;

use super::tally::{Names, Runner, Tally, leading_number};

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
            self.ran = if rest.contains(" test") { leading_number(rest) } else { None };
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
            let stated = figure("failures").saturating_add(figure("errors"));
            if stated == 0 {
                // What looked like failures were lines that the tests logged.
                self.failing.clear();
            }
            let failed = match self.failing.len() as u64 {
                0 => stated,
                named => named.min(stated),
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
