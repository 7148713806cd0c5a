//! What the readers of all runners add up to, and the figures that their summaries have in common.

use std::collections::BTreeSet;

use goal_core::{TestCounts, TestReport};

/// Reads one test runner's lines from among any others.
pub trait Runner {
    fn read(&mut self, line: &str, tally: &mut Tally);

    /// The whole output has been read.
    fn finish(&mut self, _tally: &mut Tally) {}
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
    unreached: Option<u64>,
}

impl Tally {
    /// Takes a summary, and empties `names`.
    pub fn add(&mut self, counts: TestCounts, names: &mut Names) {
        self.parts.push(counts);
        self.has_unnamed_passes |= (names.passed.len() as u64) < counts.passed;
        self.names.passed.append(&mut names.passed);
        self.names.failed.append(&mut names.failed);
    }

    /// A runner gave up, or could not load some tests. It knew of `unreached` more.
    pub fn stop_early(&mut self, unreached: u64) {
        self.unreached = Some(self.unreached.unwrap_or(0).saturating_add(unreached));
    }

    pub const fn is_empty(&self) -> bool {
        self.parts.is_empty()
    }

    pub fn into_report(self) -> Option<TestReport> {
        let passed = self.names.passed.into_iter().filter(|_| !self.has_unnamed_passes).collect();
        let report = (!self.parts.is_empty()).then(|| TestReport::new(self.parts))?;
        let report = report.naming(passed, self.names.failed);
        Some(self.unreached.into_iter().fold(report, TestReport::stopped_early))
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

    pub fn has(&self, words: &[&str]) -> bool {
        self.0.iter().any(|(_, found)| words.contains(found))
    }

    pub fn sum(&self, words: &[&str]) -> u64 {
        let wanted = self.0.iter().filter(|(_, found)| words.contains(found));
        wanted.fold(0, |sum, (number, _)| sum.saturating_add(*number))
    }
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
