//! pytest, also with xdist. With `-qq` it prints no summary, so its progress marks are counted.

use goal_core::TestCounts;

use super::tally::{Figures, Names, Runner, Tally, leading_number, without_extra_failures};

const PASSED: [&str; 2] = ["passed", "xpassed"];
const FAILED: [&str; 3] = ["failed", "error", "errors"];
const SKIPPED: [&str; 2] = ["skipped", "xfailed"];

pub struct Pytest {
    /// No line of the output is missing.
    is_whole: bool,
    session: Session,
}

#[derive(Default)]
struct Session {
    has_begun: bool,
    collected: u64,
    has_given_up: bool,
    /// Failures of teardowns, whose tests are counted anyway.
    failed_teardowns: u64,
    /// The summary counts these beside their tests.
    failed_subtests: u64,
    /// What the progress marks add up to, and whether they have reached 100%.
    marks: Option<TestCounts>,
    has_all_marks: bool,
    /// It is showing what tests printed, which may hold whole sessions of their own.
    is_in_captured_output: bool,
    quoted_sessions: u64,
    names: Names,
}

impl Pytest {
    pub fn new(is_whole: bool) -> Self {
        Self { is_whole, session: Session::default() }
    }
}

impl Runner for Pytest {
    fn read(&mut self, line: &str, tally: &mut Tally) {
        let words = line.trim_matches(['=', '_', '!', ' ']);
        if self.session.is_quoted(line, words) {
            return;
        }
        if words == "test session starts" {
            if self.session.has_all_marks {
                self.finish(tally);
            }
            self.session.has_begun = true;
        } else if let Some((marks, is_last)) = progress(line) {
            if self.session.has_all_marks && !self.session.has_begun {
                self.finish(tally);
            }
            self.session.marks = Some(self.session.marks.into_iter().chain([marks]).sum());
            self.session.has_all_marks = is_last;
        } else if let Some(figures) = summary(words) {
            let session = std::mem::take(&mut self.session);
            let counts =
                TestCounts::new(figures.sum(&PASSED), figures.sum(&FAILED), figures.sum(&SKIPPED));
            let counts = without_extra_failures(counts, session.failed_subtests);
            session.add(counts, tally);
        } else {
            self.session.read(line, words);
        }
    }

    fn is_quoting(&self) -> bool {
        // A session with no header may print no summary either, so its quoting has no sure end.
        self.session.has_begun && self.session.is_in_captured_output
    }

    fn finish(&mut self, tally: &mut Tally) {
        let mut session = std::mem::take(&mut self.session);
        if !self.is_whole {
            return;
        }
        if session.has_begun {
            // A session that ends before its summary has shown nothing.
            tally.add(TestCounts::default(), &mut Names::default());
            tally.stop_early(session.collected);
        } else if let Some(marks) = session.marks {
            session.has_given_up |= !session.has_all_marks;
            session.add(marks, tally);
        }
    }
}

impl Session {
    /// Whether the line belongs to a session that a test ran and printed.
    fn is_quoted(&mut self, line: &str, words: &str) -> bool {
        if self.is_in_captured_output && words == "test session starts" {
            self.quoted_sessions += 1;
        } else if self.quoted_sessions > 0 {
            self.quoted_sessions -= u64::from(summary(words).is_some());
        } else {
            self.is_in_captured_output |= line.starts_with("--") && line.contains("- Captured ");
            self.is_in_captured_output &= words != "short test summary info";
            return self.is_in_captured_output && progress(line).is_some();
        }
        true
    }

    fn read(&mut self, line: &str, words: &str) {
        if let Some(count) = collected(words) {
            self.collected = count;
        } else if words.starts_with("ERROR at teardown of ") {
            self.failed_teardowns += 1;
        } else if line.starts_with("SUBFAILED") {
            self.failed_subtests += 1;
        } else if words.starts_with("ERROR collecting ") || line.starts_with("!!!") {
            self.has_given_up = true;
        } else if let Some(rest) = line.strip_prefix("FAILED ").filter(|it| it.contains("::")) {
            self.names.failed.insert(without_message(rest).to_owned());
        } else if let Some(name) = passed_test(line) {
            self.names.passed.push(name.to_owned());
        }
    }

    fn add(mut self, counts: TestCounts, tally: &mut Tally) {
        let counts = without_extra_failures(counts, self.failed_teardowns);
        tally.add(counts, &mut self.names);
        if self.has_given_up {
            tally.stop_early(self.collected.saturating_sub(counts.total()));
        }
    }
}

/// How many tests are to run, from `collected 4 items` or xdist's `2 workers [4 items]`.
fn collected(words: &str) -> Option<u64> {
    if let Some((_, items)) = words.split_once(" workers [").or(words.split_once(" worker [")) {
        return leading_number(items);
    }
    let rest = words.trim_start_matches("collecting ... ").strip_prefix("collected ")?;
    let selected = rest.strip_suffix(" selected").and_then(|it| it.rsplit(' ').next());
    leading_number(selected.unwrap_or(rest))
}

/// The id in `a.py::test_b PASSED [ 50%]`, or in xdist's `[gw0] [ 50%] PASSED a.py::test_b`.
fn passed_test(line: &str) -> Option<&str> {
    let (before, after) = line.rsplit_once(" PASSED").or_else(|| line.rsplit_once(" XPASS"))?;
    let id = if line.starts_with("[gw") { after.trim() } else { before };
    // With `-vv`, an inherited test is followed by the file that defines it.
    let id = match id.rsplit_once(" <- ") {
        Some((test, _file)) if id.ends_with(".py") => test,
        _ => id,
    };
    id.contains("::").then_some(id)
}

/// The id in `a.py::test_e[3 - 1] - assert 2 == 3`. A dash between its brackets is part of it.
fn without_message(text: &str) -> &str {
    let mut open_brackets = 0usize;
    for (at, character) in text.char_indices() {
        match character {
            '[' => open_brackets += 1,
            ']' => open_brackets = open_brackets.saturating_sub(1),
            ' ' if open_brackets == 0 && text[at..].starts_with(" - ") => return &text[..at],
            _ => {}
        }
    }
    // Either there is no message, or a parameter opens a bracket that it does not close.
    match text.find("] - ") {
        Some(end) if open_brackets > 0 => &text[..=end],
        _ => text,
    }
}

/// The marks in `.Fs.   [100%]`, and whether they are the last.
fn progress(line: &str) -> Option<(TestCounts, bool)> {
    let (marks, percent) = line.strip_suffix("%]")?.rsplit_once(" [")?;
    let percent: u8 = percent.trim_start().parse().ok()?;
    let mut counts = TestCounts::default();
    for mark in marks.trim_end().chars() {
        match mark {
            '.' | 'X' => counts.passed += 1,
            'F' | 'E' => counts.failed += 1,
            's' | 'x' => counts.skipped += 1,
            // Reruns and subtests are followed by the mark of their test.
            'R' | 'u' | 'y' | ',' | '-' => {}
            _ => return None,
        }
    }
    (counts.total() > 0).then_some((counts, percent == 100))
}

/// The figures of a line such as `1 failed, 2 passed in 0.15s`.
fn summary(words: &str) -> Option<Figures<'_>> {
    let is_figure = |item: &str| item.starts_with(|c: char| c.is_ascii_digit());
    if !is_figure(words) && !words.starts_with("no tests ran") {
        return None;
    }
    let (list, time) = words.rsplit_once(" in ")?;
    let seconds = time.split(' ').next()?.strip_suffix('s').or(time.strip_suffix(" seconds"))?;
    seconds.parse::<f64>().ok()?;
    let figures = Figures::new(list);
    let kinds = [&PASSED[..], &FAILED, &SKIPPED, &["deselected"]];
    let is_of_tests = list.split(", ").all(is_figure) && kinds.iter().any(|it| figures.has(it));
    (is_of_tests || list == "no tests ran").then_some(figures)
}
