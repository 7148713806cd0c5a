//! `cargo test` and `cargo nextest`.

use goal_core::TestCounts;

use super::tally::{Figures, Names, Runner, Tally, leading_number};

/// The harness of `cargo test`, which prints a summary for each test program.
#[derive(Default)]
pub struct Libtest {
    /// How many tests the program that is running has announced.
    running: Option<u64>,
    /// It is showing what its failed tests printed, which may look like anything.
    is_quoting: bool,
    names: Names,
}

impl Runner for Libtest {
    fn read(&mut self, line: &str, tally: &mut Tally) {
        if let Some((_, list)) =
            line.strip_prefix("test result: ").and_then(|it| it.split_once('.'))
        {
            let figures = Figures::new(list);
            let passed = figures.sum(&["passed", "measured"]);
            let counts =
                TestCounts::new(passed, figures.sum(&["failed"]), figures.sum(&["ignored"]));
            let is_quoted =
                self.is_quoting && (counts.failed == 0 || self.running != Some(counts.total()));
            if figures.has(&["passed"]) && !is_quoted {
                tally.add(counts, &mut self.names);
                *self = Self::default();
            }
        } else if self.is_quoting || line == "failures:" {
            self.is_quoting = self.running.is_some();
        } else if let Some(count) = announced(line) {
            self.finish(tally);
            self.running = Some(count);
        } else if let Some((name, ending)) =
            line.strip_prefix("test ").and_then(|it| it.split_once(" ... "))
        {
            // An example in the documentation is named for its line, which any edit moves.
            let name = name.split(" (line ").next().unwrap_or(name);
            let name = name.trim_end_matches(" - should panic").to_owned();
            match ending {
                "ok" => self.names.passed.push(name),
                "FAILED" => _ = self.names.failed.insert(name),
                _ => {}
            }
        }
    }

    /// A program that exits before its summary has shown nothing.
    fn finish(&mut self, tally: &mut Tally) {
        if let Some(unreached) = std::mem::take(self).running {
            tally.add(TestCounts::default(), &mut Names::default());
            tally.stop_early(unreached);
        }
    }
}

fn announced(line: &str) -> Option<u64> {
    line.strip_prefix("running ")?.trim_end_matches('s').strip_suffix(" test")?.parse().ok()
}

#[derive(Default)]
pub struct Nextest {
    names: Names,
}

impl Runner for Nextest {
    fn read(&mut self, line: &str, tally: &mut Tally) {
        let Some((status, rest)) = line.trim_start().split_once(" [") else { return };
        let Some((_, rest)) = rest.split_once("s] ") else { return };
        // The place in the run, such as `(3/4)`, differs from one to the next.
        let name = match rest.split_once(") ") {
            Some((_place, name)) if rest.starts_with('(') => name,
            _ => rest,
        };
        match (status, rest.split_once(" run: ")) {
            ("PASS" | "LEAK", _) => self.names.passed.push(name.to_owned()),
            ("FAIL", _) => _ = self.names.failed.insert(name.to_owned()),
            ("Summary", Some((run, list))) => {
                let ran = leading_number(run).unwrap_or(0);
                let figures = Figures::new(list);
                let passed = figures.sum(&["passed"]);
                let counts =
                    TestCounts::new(passed, ran.saturating_sub(passed), figures.sum(&["skipped"]));
                tally.add(counts, &mut self.names);
                if let Some(found) = run.split_once('/').and_then(|(_, all)| leading_number(all)) {
                    tally.stop_early(found.saturating_sub(ran));
                }
            }
            _ => {}
        }
    }
}
