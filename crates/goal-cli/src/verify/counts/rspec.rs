//! RSpec.

use super::tally::{Figures, Names, Runner, Tally, out_of};

#[derive(Default)]
pub struct Rspec {
    /// The summary follows the time. A sum that `parallel_tests` prints of several does not.
    is_after_time: bool,
}

impl Runner for Rspec {
    fn read(&mut self, line: &str, tally: &mut Tally) {
        let is_after_time =
            std::mem::replace(&mut self.is_after_time, line.starts_with("Finished in "));
        if !is_after_time {
            return;
        }
        let figures = Figures::new(line);
        if !figures.has(&["example", "examples"]) {
            return;
        }
        let total = figures.sum(&["example", "examples"]);
        let failed = figures.sum(&["failure", "failures"]);
        let skipped = figures.sum(&["pending"]);
        tally.add_maybe_bailed(out_of(total, failed, skipped), &mut Names::default());
        if line.ends_with(" outside of examples") {
            tally.stop_early(0);
        }
    }
}
