//! `dotnet test`, through VSTest or Microsoft.Testing.Platform.

use goal_core::TestCounts;

use super::tally::{Figures, Names, Runner, Tally};

#[derive(Default)]
pub struct Dotnet {
    /// The summaries of the test runs.
    runs: Vec<TestCounts>,
    /// The last of `runs` has a line for each figure, and more may follow.
    is_in_summary: bool,
    /// The sums that MSBuild's terminal logger prints of the same runs.
    build_totals: Vec<TestCounts>,
}

impl Runner for Dotnet {
    fn read(&mut self, line: &str, _tally: &mut Tally) {
        self.is_in_summary &= line.starts_with(' ');
        if let Some(list) = assembly_figures(line) {
            self.runs.push(counts_in(list));
        } else if let Some(list) = line.strip_prefix("Test summary: ") {
            if list.contains("succeeded: ") {
                self.build_totals.push(counts_in(list));
            }
        } else if line.starts_with("Test run summary: ") || line.starts_with("Total tests: ") {
            self.runs.push(TestCounts::default());
            self.is_in_summary = true;
        } else if self.is_in_summary
            && let Some(run) = self.runs.last_mut()
        {
            *run = [*run, counts_in(line)].into_iter().sum();
        }
    }

    fn finish(&mut self, tally: &mut Tally) {
        // Other programs print `Total tests:` too, but not the figures that follow it here.
        self.runs.retain(|counts| counts.total() > 0);
        let summaries = if self.runs.is_empty() { &self.build_totals } else { &self.runs };
        for counts in summaries {
            tally.add_maybe_bailed(*counts, &mut Names::default());
        }
    }
}

/// What follows the dash in `Passed!  - Failed:     0, Passed:     2, Skipped:     0, …`.
fn assembly_figures(line: &str) -> Option<&str> {
    let (verdict, rest) = line.split_once('!')?;
    let list = rest.trim_start().strip_prefix("- ")?;
    let is_verdict = matches!(verdict, "Passed" | "Failed" | "Skipped");
    (is_verdict && list.starts_with("Failed: ")).then_some(list)
}

fn counts_in(list: &str) -> TestCounts {
    let figures = Figures::labelled(list);
    let passed = figures.sum(&["Passed", "succeeded"]);
    let failed = figures.sum(&["Failed", "failed"]);
    TestCounts::new(passed, failed, figures.sum(&["Skipped", "skipped"]))
}
