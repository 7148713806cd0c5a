//! JUnit XML. Its cases are counted, since the totals that writers state disagree about nesting.

use std::collections::HashSet;

use goal_core::TestCounts;
use quick_xml::Reader;
use quick_xml::events::{BytesStart, Event};

use super::tally::{Ending, Names, Tally, without_extra_failures};
use crate::error::OrLog;

/// Reads the reports in `text`, up to the first that is not whole.
pub fn read(mut text: &str, tally: &mut Tally) {
    while let Some(start) = text.find("<testsuite")
        && let Some((cases, length)) = cases(&text[start..])
    {
        add(cases, tally);
        text = text.get(start + length..).unwrap_or_default();
    }
}

fn add(cases: Vec<(String, Ending)>, tally: &mut Tally) {
    let mut counts = TestCounts::default();
    let mut names = Names::default();
    let mut failed_classes = 0;
    let mut later_cases = HashSet::new();
    for (name, ending) in cases.into_iter().rev() {
        // Some writers give each try of a test a case of its own.
        let was_retried = !later_cases.insert(name.clone());
        match ending {
            Ending::Passed => names.passed.push(name),
            Ending::Failed if was_retried => {}
            Ending::Failed => {
                counts.failed += 1;
                if is_class(&name) {
                    failed_classes += 1;
                } else if !is_file(&name) {
                    names.failed.insert(name);
                }
            }
            Ending::Skipped => counts.skipped += 1,
        }
    }
    counts.passed = names.passed.len() as u64;
    tally.add(without_extra_failures(counts, failed_classes), &mut names);
}

/// The cases of the element with which `xml` begins, and its length.
fn cases(xml: &str) -> Option<(Vec<(String, Ending)>, usize)> {
    let mut reader = Reader::from_str(xml);
    reader.config_mut().expand_empty_elements = true;
    reader.config_mut().allow_dangling_amp = true;
    let mut depth = 0usize;
    let mut cases = Vec::new();
    let mut open = None;
    loop {
        match reader.read_event().or_log("parse a JUnit report")? {
            Event::Start(element) => {
                depth += 1;
                match (element.name().as_ref(), &mut open) {
                    ("testcase", _) => open = Some((name_of(&element), Ending::Passed)),
                    // A test that is expected to fail may be marked as both skipped and failed.
                    ("failure" | "error", Some((_, ending @ Ending::Passed))) => {
                        *ending = Ending::Failed
                    }
                    ("skipped", Some((_, ending))) => *ending = Ending::Skipped,
                    _ => {}
                }
            }
            Event::End(element) => {
                if element.name().as_ref() == "testcase" {
                    cases.extend(open.take());
                }
                depth = depth.checked_sub(1)?;
                if depth == 0 {
                    return Some((cases, reader.buffer_position().try_into().ok()?));
                }
            }
            Event::Eof => return None,
            _ => {}
        }
    }
}

fn name_of(case: &BytesStart) -> String {
    let attribute = |name| {
        let found = case.try_get_attribute(name).ok().flatten();
        found.map(|it| it.value.into_owned()).unwrap_or_default()
    };
    format!("{}::{}", attribute("classname"), attribute("name"))
}

/// A file that could not be loaded is reported as a case, with no class or with its own name.
fn is_file(name: &str) -> bool {
    name.starts_with("::")
        || [".js", ".mjs", ".cjs", ".ts", ".tsx"].iter().any(|it| name.ends_with(it))
}

/// Maven and Gradle report a class that could not be set up or torn down as a further case.
fn is_class(name: &str) -> bool {
    let Some((class, case)) = name.split_once("::") else { return false };
    let is_stand_in = matches!(case, "" | "classMethod" | "initializationError" | "executionError");
    // Other writers, such as ctest, give every case its own name as its class.
    let is_java_class = ["Test", "Tests", "IT"].iter().any(|end| class.ends_with(end));
    is_stand_in || (case == class && is_java_class)
}
