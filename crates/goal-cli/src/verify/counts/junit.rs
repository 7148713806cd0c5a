//! JUnit XML. Its cases are counted, since the totals that writers state disagree about nesting.

use goal_core::TestCounts;
use quick_xml::Reader;
use quick_xml::events::{BytesStart, Event};

use super::tally::{Names, Tally};
use crate::error::OrLog;

#[derive(Clone, Copy)]
enum Ending {
    Passed,
    Failed,
    Skipped,
}

/// Reads the reports in `text`, up to the first that is not whole.
pub fn read(mut text: &str, tally: &mut Tally) {
    while let Some(start) = text.find("<testsuite")
        && let Some((cases, length)) = cases(&text[start..])
    {
        let (mut counts, mut names) = (TestCounts::default(), Names::default());
        for (name, ending) in cases {
            match ending {
                Ending::Passed => names.passed.push(name),
                Ending::Failed => {
                    counts.failed += 1;
                    names.failed.extend((!is_file(&name)).then_some(name));
                }
                Ending::Skipped => counts.skipped += 1,
            }
        }
        counts.passed = names.passed.len() as u64;
        tally.add(counts, &mut names);
        text = text.get(start + length..).unwrap_or_default();
    }
}

/// The cases of the element with which `xml` begins, and its length.
fn cases(xml: &str) -> Option<(Vec<(String, Ending)>, usize)> {
    let (mut reader, mut depth) = (Reader::from_str(xml), 0usize);
    reader.config_mut().expand_empty_elements = true;
    reader.config_mut().allow_dangling_amp = true;
    let (mut cases, mut open) = (Vec::new(), None);
    loop {
        match reader.read_event().or_log("parse a JUnit report")? {
            Event::Start(element) => {
                depth += 1;
                match (element.name().as_ref(), &mut open) {
                    ("testcase", _) => open = Some((name_of(&element), Ending::Passed)),
                    ("failure" | "error", Some((_, ending))) => *ending = Ending::Failed,
                    ("skipped", Some((_, ending))) => *ending = Ending::Skipped,
                    _ => {}
                }
            }
            Event::End(element) => {
                cases.extend(open.take_if(|_| element.name().as_ref() == "testcase"));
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
