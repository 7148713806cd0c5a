//! mocha. It lists the tests, then prints a line for each figure, and then explains each failure.

use goal_core::TestCounts;

use super::tally::{Names, Runner, Tally, without_duration, without_extra_failures};

#[derive(Default)]
pub struct Mocha {
    /// The tests listed since the last summary.
    names: Names,
    summary: Option<Summary>,
}

#[derive(Default)]
struct Summary {
    counts: TestCounts,
    names: Names,
    /// The line `3 failing` is believed once the first failure is explained right after it.
    claimed_failures: Option<u64>,
    /// Hooks that failed after their tests, which are counted anyway.
    failed_after_hooks: u64,
}

impl Runner for Mocha {
    fn read(&mut self, line: &str, tally: &mut Tally) {
        let words = line.trim_start();
        if let Some(passed) = passing(line) {
            self.finish(tally);
            let counts = TestCounts::new(passed, 0, 0);
            let names = std::mem::take(&mut self.names);
            self.summary = Some(Summary { counts, names, ..Summary::default() });
        } else if let Some(name) = words.strip_prefix("✔ ").or(words.strip_prefix("✓ ")) {
            self.names.passed.push(without_duration(name).to_owned());
        } else if let Some(summary) = &mut self.summary {
            summary.read(line);
        } else if let Some(name) = numbered(words) {
            self.names.failed.insert(name.to_owned());
        }
    }

    fn finish(&mut self, tally: &mut Tally) {
        let Some(Summary { counts, mut names, failed_after_hooks, .. }) = self.summary.take()
        else {
            return;
        };
        // Otherwise some of the numbered lines were not mocha's.
        if names.failed.len() as u64 != counts.failed {
            names.failed.clear();
        }
        names.failed.retain(|name| is_test(name));
        tally.add_maybe_bailed(without_extra_failures(counts, failed_after_hooks), &mut names);
    }
}

impl Summary {
    fn read(&mut self, line: &str) {
        if let Some(failed) = self.claimed_failures.take()
            && line.starts_with("  1) ")
        {
            self.counts.failed = failed;
        }
        match figure(line) {
            Some((number, "pending")) => self.counts.skipped = number,
            Some((number, "failing")) => self.claimed_failures = Some(number),
            _ => {}
        }
        let words = line.trim_start();
        let title = numbered(words).unwrap_or(words);
        if title.starts_with("\"after ") && title.ends_with(':') {
            self.failed_after_hooks += 1;
        }
    }
}

/// The number in `  2 passing (5ms)`.
fn passing(line: &str) -> Option<u64> {
    let (number, words) = figure(line)?;
    words.starts_with("passing (").then_some(number)
}

fn figure(line: &str) -> Option<(u64, &str)> {
    let (number, words) = line.strip_prefix("  ")?.split_once(' ')?;
    Some((number.parse().ok()?, words))
}

/// The title in `1) adds`.
fn numbered(words: &str) -> Option<&str> {
    let (number, title) = words.split_once(") ")?;
    number.parse::<u64>().is_ok().then_some(title)
}

/// Hooks and stray errors are listed like tests when they fail, but not when they pass.
fn is_test(title: &str) -> bool {
    !["\"before ", "\"after ", "Uncaught error"].iter().any(|start| title.starts_with(start))
}
