//! Reads how many tests passed, failed and were skipped from what test runners print or write.
//!
//! Every reader keeps two rules, so that an honest fix raises no doubt:
//! - A test counts as failed only if it fails the run. One that passed on a retry, is expected to
//!   fail, or is quoted by another test does not.
//! - A failing run gives counts only if the same command gives at least as many once it passes.

mod bun;
mod ctest;
mod dotnet;
mod go;
mod gradle;
mod hidden_logs;
mod javascript;
mod junit;
mod maven;
mod mocha;
mod phpunit;
mod prefixes;
mod pytest;
mod report_files;
mod rspec;
mod rust;
mod tally;
mod tap;
#[cfg(test)]
mod tests;
mod unittest;

use goal_core::TestReport;

pub use self::report_files::in_report_files;
use self::tally::{Runner, Tally};

/// How many tools may have put a prefix before one line, such as pnpm inside docker compose.
const MAX_PREFIXES: usize = 3;

/// `None` if the output is not understood. Unless it `is_whole`, only a runner's grand total counts:
/// a part of the rest would pass for fewer tests.
pub fn in_output(output: &str, is_whole: bool) -> Option<TestReport> {
    let lines: Vec<&str> = output.lines().collect();
    if hidden_logs::are_likely(&lines) {
        return None;
    }
    let mut tally = Tally::default();
    if is_whole {
        read_tasks(lines, MAX_PREFIXES, &mut tally);
        // A report beside a runner's own summary tells of the same tests.
        if tally.is_empty() {
            junit::read(output, &mut tally);
        }
    } else {
        read_lines(&lines, false, &mut tally);
    }
    tally.into_report()
}

/// Reads each task's lines by themselves, since tasks that run at once interleave them.
fn read_tasks(lines: Vec<&str>, prefixes_left: usize, tally: &mut Tally) {
    if prefixes_left == 0 {
        return read_lines(&lines, true, tally);
    }
    let split = prefixes::split(lines);
    read_lines(&split.unprefixed, true, tally);
    let has_tasks = !split.tasks.is_empty();
    for task in split.tasks.into_values() {
        read_tasks(task, prefixes_left - 1, tally);
    }
    // A task that fails may cancel the others, which then count nothing.
    if has_tasks && tally.has_failures() {
        tally.stop_early(0);
    }
}

fn read_lines(lines: &[&str], is_whole: bool, tally: &mut Tally) {
    let mut runners = runners(is_whole);
    let mut quoting: Option<usize> = None;
    // No runner says anything in less than `OK`.
    for line in lines.iter().filter(|line| line.len() >= 2) {
        for (index, runner) in runners.iter_mut().enumerate() {
            if quoting.is_none_or(|quoting| quoting == index) {
                runner.read(line, tally);
            }
        }
        quoting = runners.iter().position(|runner| runner.is_quoting());
    }
    for runner in &mut runners {
        runner.finish(tally);
    }
}

fn runners(is_whole: bool) -> Vec<Box<dyn Runner>> {
    let mut runners: Vec<Box<dyn Runner>> = vec![
        Box::<rust::Nextest>::default(),
        Box::new(pytest::Pytest::new(is_whole)),
        Box::<unittest::Unittest>::default(),
        Box::<javascript::Jest>::default(),
        Box::<javascript::Vitest>::default(),
        Box::<javascript::Node>::default(),
        Box::<mocha::Mocha>::default(),
        Box::<bun::Bun>::default(),
        Box::<rspec::Rspec>::default(),
        Box::<phpunit::Phpunit>::default(),
    ];
    if is_whole {
        runners.push(Box::<rust::Libtest>::default());
        runners.push(Box::<go::Go>::default());
        runners.push(Box::<tap::Tap>::default());
        runners.push(Box::<ctest::Ctest>::default());
        runners.push(Box::<maven::Maven>::default());
        runners.push(Box::<dotnet::Dotnet>::default());
    }
    runners
}

/// The words of `command`, any of which may be a file's path.
fn words(command: &str) -> impl Iterator<Item = &str> {
    let words = command.split(|c: char| c.is_whitespace() || "\"'=;&|<>()".contains(c));
    words.map(|word| word.trim_start_matches("./")).filter(|word| !word.is_empty())
}
