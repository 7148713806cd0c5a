//! CMake's ctest. Its summary counts a skipped test as passed, so each test's own line is read.

use std::collections::BTreeMap;

use goal_core::TestCounts;

use super::tally::{Ending, Names, Runner, Tally, leading_number};

#[derive(Default)]
pub struct Ctest {
    /// By number. A test that is repeated keeps its last ending.
    tests: BTreeMap<u64, (String, Ending)>,
    planned: u64,
    is_running: bool,
}

impl Runner for Ctest {
    fn read(&mut self, line: &str, tally: &mut Tally) {
        if line.starts_with("No tests were found!!!") {
            tally.add(TestCounts::default(), &mut Names::default());
        } else if let Some(result) = TestResult::read(line) {
            self.planned = result.planned.unwrap_or(self.planned);
            self.tests.insert(result.number, (result.name.to_owned(), result.ending));
            self.is_running = true;
        } else if self.is_running && is_summary(line) {
            self.finish(tally);
        }
    }

    /// With `--output-on-failure` it shows another runner's summary, which a pass would not show.
    fn is_quoting(&self) -> bool {
        self.is_running
    }

    fn finish(&mut self, tally: &mut Tally) {
        let Self { tests, planned, is_running: true } = std::mem::take(self) else { return };
        let unreached = planned.saturating_sub(tests.len() as u64);
        tally.add_tests(tests.into_values());
        if unreached > 0 {
            tally.stop_early(unreached);
        }
    }
}

/// `75% tests passed, 1 tests failed out of 4`
fn is_summary(line: &str) -> bool {
    line.split_once("% tests passed").is_some_and(|(percent, _)| percent.parse::<u8>().is_ok())
}

/// A line such as `2/4 Test #2: adds .......***Failed    0.01 sec`.
struct TestResult<'a> {
    /// The line of a repeat does not say.
    planned: Option<u64>,
    number: u64,
    name: &'a str,
    ending: Ending,
}

impl<'a> TestResult<'a> {
    fn read(line: &'a str) -> Option<Self> {
        let (progress, rest) = line.strip_suffix(" sec")?.split_once(" Test ")?;
        let planned = match progress.trim() {
            "" => None,
            progress => Some(leading_number(progress.split_once('/')?.1)?),
        };
        let (number, rest) = rest.trim_start().strip_prefix('#')?.split_once(": ")?;
        let (name, ending) = match rest.rsplit_once("***") {
            None => (rest.rsplit_once("   Passed")?.0, Ending::Passed),
            Some((name, status)) if is_skip(status) => (name, Ending::Skipped),
            Some((name, _)) => (name, Ending::Failed),
        };
        let name = name.trim_end_matches('.').trim_end();
        Some(Self { planned, number: number.parse().ok()?, name, ending })
    }
}

/// A bare `Not Run` is a failure: the test's program is missing.
fn is_skip(status: &str) -> bool {
    status.starts_with("Skipped") || status.starts_with("Not Run (Disabled)")
}
