//! What the readers of all runners add up to, and the figures that their summaries have in common.

use std::collections::BTreeSet;

use goal_core::{TestCounts, TestReport};

/// Reads one test runner's lines from among any others.
pub trait Runner {
    fn read(&mut self, line: &str, tally: &mut Tally);

    /// It is showing what a test printed. No other reader gets those lines.
    fn is_quoting(&self) -> bool {
        false
    }

    /// The last line has been read.
    fn finish(&mut self, _tally: &mut Tally) {}
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Ending {
    Passed,
    Failed,
    Skipped,
}

/// The tests that a runner has named since its last summary.
#[derive(Default)]
pub struct Names {
    pub passed: Vec<String>,
    pub failed: BTreeSet<String>,
}

#[derive(Default)]
pub struct Tally {
    parts: Vec<TestCounts>,
    names: Names,
    has_unnamed_passes: bool,
    has_failures: bool,
    unreached: Option<u64>,
}

impl Tally {
    /// Takes a summary, and empties `names`.
    pub fn add(&mut self, counts: TestCounts, names: &mut Names) {
        self.parts.push(counts);
        self.has_failures |= counts.failed > 0;
        self.has_unnamed_passes |= (names.passed.len() as u64) < counts.passed;
        self.names.passed.append(&mut names.passed);
        self.names.failed.append(&mut names.failed);
    }

    /// Takes the summary of a runner that does not say whether it stopped at a failure.
    pub fn add_maybe_bailed(&mut self, counts: TestCounts, names: &mut Names) {
        self.add(counts, names);
        if counts.failed > 0 {
            self.stop_early(0);
        }
    }

    /// Takes named tests, as one summary.
    pub fn add_tests(&mut self, tests: impl IntoIterator<Item = (String, Ending)>) {
        let mut counts = TestCounts::default();
        let mut names = Names::default();
        for (name, ending) in tests {
            match ending {
                Ending::Passed => {
                    counts.passed += 1;
                    names.passed.push(name);
                }
                Ending::Failed => {
                    counts.failed += 1;
                    names.failed.insert(name);
                }
                Ending::Skipped => counts.skipped += 1,
            }
        }
        self.add(counts, &mut names);
    }

    pub const fn has_failures(&self) -> bool {
        self.has_failures
    }

    /// A runner gave up, or could not load some tests. It knew of `unreached` more.
    pub fn stop_early(&mut self, unreached: u64) {
        self.unreached = Some(self.unreached.unwrap_or(0).saturating_add(unreached));
    }

    pub const fn is_empty(&self) -> bool {
        self.parts.is_empty()
    }

    pub fn into_report(self) -> Option<TestReport> {
        if self.parts.is_empty() {
            return None;
        }
        let passed = if self.has_unnamed_passes {
            BTreeSet::new()
        } else {
            self.names.passed.into_iter().collect()
        };
        let report = TestReport::new(self.parts).naming(passed, self.names.failed);
        Some(match self.unreached {
            Some(unreached) => report.stopped_early(unreached),
            None => report,
        })
    }
}

/// The figures of a list such as `1 failed, 2 passed`.
pub struct Figures<'a>(Vec<(u64, &'a str)>);

impl<'a> Figures<'a> {
    /// Passes over items that do not begin with a number.
    pub fn new(list: &'a str) -> Self {
        let figure = |item: &'a str| {
            let (number, words) = item.trim().split_once(' ')?;
            Some((number.parse().ok()?, words.split(" (").next()?))
        };
        Self(list.split([',', ';', '|']).filter_map(figure).collect())
    }

    /// Of a list such as `Failed: 1, Passed: 2`.
    pub fn labelled(list: &'a str) -> Self {
        let figure = |item: &'a str| {
            let (label, number) = item.split_once(':')?;
            Some((number.trim().parse().ok()?, label.trim()))
        };
        Self(list.split(',').filter_map(figure).collect())
    }

    pub fn has(&self, words: &[&str]) -> bool {
        self.0.iter().any(|(_, found)| words.contains(found))
    }

    pub fn sum(&self, words: &[&str]) -> u64 {
        let wanted = self.0.iter().filter(|(_, found)| words.contains(found));
        wanted.fold(0, |sum, (number, _)| sum.saturating_add(*number))
    }
}

/// The counts of a summary that gives the total in place of those that passed.
pub const fn out_of(total: u64, failed: u64, skipped: u64) -> TestCounts {
    TestCounts::new(total.saturating_sub(failed).saturating_sub(skipped), failed, skipped)
}

/// Takes out `extra` failures that are no tests of their own, such as those of teardowns, so that
/// the total does not shrink when they are mended. If no other failure is left, a passed test
/// takes the blame.
pub fn without_extra_failures(counts: TestCounts, extra: u64) -> TestCounts {
    let failed = counts.failed.saturating_sub(extra);
    if failed == 0 && counts.failed > 0 {
        return TestCounts::new(counts.passed.saturating_sub(1), 1, counts.skipped);
    }
    TestCounts::new(counts.passed, failed, counts.skipped)
}

/// The number with which `text` begins.
pub fn leading_number(text: &str) -> Option<u64> {
    text.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok()
}

/// A test's name without the time in brackets that may follow it.
pub fn without_duration(name: &str) -> &str {
    match name.rsplit_once(" (") {
        Some((name, time)) if time.ends_with("s)") && leading_number(time).is_some() => name,
        _ => name,
    }
}
