//! Maven's Surefire and Failsafe, which print a summary for each module.

use super::tally::{Figures, Names, Runner, Tally, out_of};

/// Where a module keeps its JUnit XML.
pub const REPORT_FOLDERS: [&str; 2] = ["target/surefire-reports", "target/failsafe-reports"];

#[derive(Default)]
pub struct Maven {
    /// `mvn -q` prints the summary only on failure, and never its heading. Such a summary is passed
    /// over, so that the report files count for the failing run as they will for the passing one.
    is_under_heading: bool,
}

impl Runner for Maven {
    fn read(&mut self, line: &str, tally: &mut Tally) {
        let message = without_level(line);
        if line.ends_with("[INFO] Results:") || line == "Results :" {
            self.is_under_heading = true;
        } else if self.is_under_heading && is_summary(message) {
            self.is_under_heading = false;
            let figures = Figures::labelled(message);
            let failed = figures.sum(&["Failures", "Errors"]);
            let counts = out_of(figures.sum(&["Tests run"]), failed, figures.sum(&["Skipped"]));
            tally.add_maybe_bailed(counts, &mut Names::default());
        }
    }
}

fn without_level(line: &str) -> &str {
    line.split_once("] ").map_or(line, |(_, message)| message)
}

/// Each class has a line of the same form, but with its time.
fn is_summary(message: &str) -> bool {
    message.starts_with("Tests run: ") && !message.contains("Time elapsed")
}
