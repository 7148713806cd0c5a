//! `bun test`.

use goal_core::TestCounts;

use super::tally::{Names, Runner, Tally, leading_number, without_extra_failures};

/// What bun calls a hook that fails. It counts one as a failed test.
const HOOK: &str = "(unnamed)";

#[derive(Default)]
pub struct Bun {
    /// Its summary has a line for each figure, and has begun.
    counts: Option<TestCounts>,
    names: Names,
}

impl Runner for Bun {
    fn read(&mut self, line: &str, tally: &mut Tally) {
        if line.starts_with("bun test v") {
            *self = Self::default();
        } else if let Some(name) = line.strip_prefix("(pass) ").or(line.strip_prefix("✓ ")) {
            self.names.passed.push(bare_name(name));
        } else if let Some(name) = line.strip_prefix("(fail) ").or(line.strip_prefix("✗ ")) {
            self.names.failed.insert(bare_name(name));
        } else if let Some(failed) = line.strip_prefix("Bailed out after ").and_then(leading_number)
        {
            let passed = self.names.passed.len() as u64;
            self.add(TestCounts::new(passed, failed, 0), tally);
            tally.stop_early(0);
        } else if line.starts_with("Ran ") && line.contains(" across ") {
            if let Some(counts) = self.counts {
                self.add(counts, tally);
            }
        } else if let Some((number, word)) = line.trim_start().split_once(' ')
            && let Ok(number) = number.parse()
        {
            self.read_figure(number, word, tally);
        }
    }
}

impl Bun {
    fn read_figure(&mut self, number: u64, word: &str, tally: &mut Tally) {
        match (word, &mut self.counts) {
            ("pass", counts) => *counts = Some(TestCounts::new(number, 0, 0)),
            ("fail", Some(counts)) => counts.failed = number,
            ("skip" | "todo", Some(counts)) => {
                counts.skipped = counts.skipped.saturating_add(number);
            }
            // A file could not be loaded.
            ("error" | "errors", Some(_)) => tally.stop_early(0),
            _ => {}
        }
    }

    fn add(&mut self, counts: TestCounts, tally: &mut Tally) {
        let mut names = std::mem::take(self).names;
        let hooks = names.failed.iter().filter(|name| name.ends_with(HOOK)).count() as u64;
        // Neither a hook nor a failure that a retry has mended is looked for in later runs.
        names.failed.retain(|name| counts.failed > 0 && !name.ends_with(HOOK));
        tally.add(without_extra_failures(counts, hooks), &mut names);
        if hooks > 0 {
            tally.stop_early(0);
        }
    }
}

/// The name in `adds (attempt 2) [0.14ms]`.
fn bare_name(text: &str) -> String {
    let name = match text.rsplit_once(" [") {
        Some((name, time)) if time.ends_with("s]") && leading_number(time).is_some() => name,
        _ => text,
    };
    name.rsplit_once(" (attempt ").map_or(name, |(name, _)| name).to_owned()
}
