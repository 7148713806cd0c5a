//! Finds the JUnit XML files that tell of a check's run.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::Read;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use goal_core::TestReport;

use super::tally::Tally;
use super::words;
use super::{gradle, junit, maven};
use crate::error::OrLog;

const MAX_REPORT_BYTES: u64 = 16 << 20;
/// A file's time comes from a coarser clock.
const CLOCK_TICK: Duration = Duration::from_millis(10);
/// How many folders deep a module of Maven or Gradle is looked for.
const MAX_MODULE_DEPTH: usize = 5;
/// Folders that are large, and hold no modules.
const NOT_MODULES: [&str; 4] = ["src", "target", "build", "node_modules"];

/// From the JUnit XML files that `command` names and that were written after it `began`. Failing
/// those, from the ones that Maven and Gradle keep in their usual places.
pub fn in_report_files(folder: &Path, command: &str, began: SystemTime) -> Option<TestReport> {
    let named: BTreeSet<PathBuf> = words(command)
        .filter(|word| word.ends_with(".xml"))
        .map(|name| folder.join(name))
        .filter(|path| is_written_since(path, began))
        .collect();
    let mut tally = tally_of(&named);
    if tally.is_empty() {
        let mut reports = maven_reports(folder, command, began);
        reports.extend(gradle_reports(folder, command, began));
        tally = tally_of(&reports);
        // Both tools leave out the modules that come after a failure.
        if tally.has_failures() {
            tally.stop_early(0);
        }
    }
    tally.into_report()
}

/// Maven runs the tests every time, so an older report is of a class that no longer runs.
fn maven_reports(folder: &Path, command: &str, began: SystemTime) -> Vec<PathBuf> {
    let is_maven = |word: &str| matches!(word.rsplit('/').next(), Some("mvn" | "mvnw" | "mvnd"));
    if !folder.join("pom.xml").is_file() && !words(command).any(is_maven) {
        return Vec::new();
    }
    let mut reports = Vec::new();
    for module in possible_modules(folder) {
        for reports_folder in maven::REPORT_FOLDERS {
            reports.extend(reports_in(&module.join(reports_folder)));
        }
    }
    reports.retain(|report| is_written_since(report, began));
    reports
}

fn gradle_reports(folder: &Path, command: &str, began: SystemTime) -> Vec<PathBuf> {
    let Some(tasks) = gradle::Tasks::of(command) else { return Vec::new() };
    let mut reports = Vec::new();
    for module in possible_modules(folder) {
        for task_folder in entries(&module.join(gradle::REPORTS_FOLDER)) {
            if !tasks.include(&module, file_name(&task_folder)) {
                continue;
            }
            let of_task = reports_in(&task_folder);
            let has_run = of_task.iter().any(|report| is_written_since(report, began));
            // A task that failed is never up to date, so its old reports tell nothing of this run.
            if has_run || !tally_of(&of_task).has_failures() {
                reports.extend(of_task);
            }
        }
    }
    reports
}

/// `folder` and the folders below it, in the same order in every run.
fn possible_modules(folder: &Path) -> Vec<PathBuf> {
    let may_hold_modules = |entry: &ignore::DirEntry| {
        let is_folder = entry.file_type().is_some_and(|kind| kind.is_dir());
        is_folder && !NOT_MODULES.contains(&file_name(entry.path()))
    };
    let walk = ignore::WalkBuilder::new(folder)
        .standard_filters(false)
        .hidden(true)
        .max_depth(Some(MAX_MODULE_DEPTH))
        .filter_entry(may_hold_modules)
        .sort_by_file_name(Ord::cmp)
        .build();
    walk.flatten().map(ignore::DirEntry::into_path).collect()
}

fn reports_in(folder: &Path) -> Vec<PathBuf> {
    let mut reports = entries(folder);
    reports
        .retain(|path| file_name(path).starts_with("TEST-") && file_name(path).ends_with(".xml"));
    reports
}

/// The sorted paths in `folder`. Most folders that are asked for do not exist, which is no error.
fn entries(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let mut paths: Vec<PathBuf> = entries.map(|entry| entry.path()).collect();
    paths.sort();
    paths
}

fn file_name(path: &Path) -> &str {
    path.file_name().and_then(|name| name.to_str()).unwrap_or_default()
}

fn is_written_since(path: &Path, began: SystemTime) -> bool {
    let written = path.metadata().and_then(|file| file.modified());
    written.is_ok_and(|written| written.checked_add(CLOCK_TICK).is_some_and(|it| it >= began))
}

fn tally_of<'a>(reports: impl IntoIterator<Item = &'a PathBuf>) -> Tally {
    let mut tally = Tally::default();
    for xml in reports.into_iter().filter_map(|path| read(path)) {
        junit::read(&xml, &mut tally);
    }
    tally
}

fn read(path: &Path) -> Option<String> {
    let metadata = path.metadata().ok()?;
    if !metadata.is_file() || metadata.len() > MAX_REPORT_BYTES {
        return None;
    }
    let mut bytes = Vec::new();
    let report = File::open(path).or_log("open a test report")?;
    report.take(MAX_REPORT_BYTES).read_to_end(&mut bytes).or_log("read a test report")?;
    Some(String::from_utf8_lossy(&bytes).into_owned())
}
