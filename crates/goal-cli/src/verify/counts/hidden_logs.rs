//! Turbo and nx can hide what a passing task prints. A task's counts would then vanish when its
//! tests are mended, so such a run gives none.

use super::prefixes::{self, is_turbo_status, nx_project};
use super::tally::leading_number;

pub fn are_likely(lines: &[&str]) -> bool {
    by_turbo(lines) || by_nx(lines)
}

fn by_turbo(lines: &[&str]) -> bool {
    let mut shown = 0;
    let mut successful = None;
    let mut failed = 0;
    for line in lines {
        let (label, words) = line.split_once(": ").unwrap_or(("", line));
        if is_turbo_status(words) {
            if words.contains("suppressing logs") || words.contains("only logging errors") {
                return true;
            }
            shown += 1;
        } else if label == " Tasks" && words.contains(" successful, ") {
            successful = leading_number(words.trim_start());
        } else if label == "Failed" && words.contains('#') {
            failed = words.split(", ").count() as u64;
        }
    }
    successful.is_some_and(|successful| shown < successful.saturating_add(failed))
}

fn by_nx(lines: &[&str]) -> bool {
    if !lines.iter().any(|line| line.starts_with(" NX ") && line.contains(" Running target")) {
        return false;
    }
    if lines.iter().any(|line| line.starts_with("Output of ") && line.contains(" not shown")) {
        return true;
    }
    // If only failed tasks are shown, nothing says that a passing one would be. With prefixes it is.
    let shown = lines.iter().filter_map(|line| nx_project(line)).count();
    let from_failures = lines.iter().skip_while(|line| **line != "Failed tasks:");
    let failed = from_failures.filter(|line| line.starts_with("- ")).count();
    shown <= failed && prefixes::split(Vec::from(lines)).tasks.is_empty()
}
