//! Reads how many tests passed, failed and were skipped from what test runners print.

mod go;
mod javascript;
mod junit;
mod python;
mod rust;
mod tally;
mod tap;
#[cfg(test)]
mod tests;

use std::io::Read;
use std::path::Path;
use std::time::{Duration, SystemTime};

use goal_core::TestReport;

use self::tally::{Runner, Tally};
use super::configuration;
use crate::error::OrLog;

const MAX_REPORT_BYTES: u64 = 16 << 20;
/// A file's time comes from a coarser clock.
const CLOCK_TICK: Duration = Duration::from_millis(10);

/// `None` if the output is not understood. Unless it `is_whole`, only a runner's grand total counts:
/// a part of the rest would pass for fewer tests.
pub fn in_output(output: &str, is_whole: bool) -> Option<TestReport> {
    let mut runners: Vec<Box<dyn Runner>> = vec![
        Box::<rust::Nextest>::default(),
        Box::<python::Pytest>::default(),
        Box::<python::Unittest>::default(),
        Box::<javascript::Jest>::default(),
        Box::<javascript::Vitest>::default(),
        Box::<javascript::Node>::default(),
    ];
    if is_whole {
        runners.push(Box::<rust::Libtest>::default());
        runners.push(Box::<go::Go>::default());
        runners.push(Box::<tap::Tap>::default());
    }
    let mut tally = Tally::default();
    // No runner says anything in less than `OK`.
    for line in output.lines().filter(|line| line.len() >= 2) {
        runners.iter_mut().for_each(|runner| runner.read(line, &mut tally));
    }
    if is_whole {
        runners.iter_mut().for_each(|runner| runner.finish(&mut tally));
        // A report beside a runner's own summary tells of the same tests.
        if tally.is_empty() {
            junit::read(output, &mut tally);
        }
    }
    tally.into_report()
}

/// From the JUnit XML files that `command` names, and that were written after it `began`.
pub fn in_report_files(folder: &Path, command: &str, began: SystemTime) -> Option<TestReport> {
    let mut names: Vec<&str> =
        configuration::words(command).filter(|it| it.ends_with(".xml")).collect();
    names.sort_unstable();
    names.dedup();
    let read = |name: &str| {
        let path = folder.join(name);
        let file =
            path.metadata().ok().filter(|it| it.is_file() && it.len() <= MAX_REPORT_BYTES)?;
        (file.modified().ok()? + CLOCK_TICK >= began).then_some(())?;
        let mut bytes = Vec::new();
        let report = std::fs::File::open(path).or_log("open a test report")?;
        report.take(MAX_REPORT_BYTES).read_to_end(&mut bytes).or_log("read a test report")?;
        Some(String::from_utf8_lossy(&bytes).into_owned())
    };
    let mut tally = Tally::default();
    names.into_iter().filter_map(read).for_each(|xml| junit::read(&xml, &mut tally));
    tally.into_report()
}
