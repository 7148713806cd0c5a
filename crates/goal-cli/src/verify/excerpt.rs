//! Shortens a long output to the lines that tell of a failure, with those around them.

use std::collections::{BTreeMap, HashMap};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::Range;

/// With a command and a path, this much still fits one item of evidence.
const ROOM_BYTES: usize = 6_500;
/// How much is shown of each end of a long line.
const LINE_END_BYTES: usize = 300;
/// What is charged for the note on a gap.
const GAP_BYTES: usize = 40;
const HEAD_BYTES: usize = 400;
const TAIL_BYTES: usize = 1_200;
const LINES_BEFORE: usize = 3;
const LINES_AFTER: usize = 10;
/// Of lines that differ only in their numbers, so many are looked at.
const ALIKE_LINES: u8 = 2;
/// More than can ever be shown.
const MOST_SUSPECTS: usize = 200;

/// How test runners and compilers report a failure.
const FAILURES: [&str; 13] = [
    "FAIL",
    "panicked at",
    "not ok ",
    "Traceback (",
    "Assertion",
    "error[",
    "error: ",
    "Error: ",
    "panic: ",
    "Segmentation fault",
    "✖",
    "✗",
    "● ",
];
/// Weaker signs of a failure, in upper or lower case. They turn up in logs and test names too.
const HINTS: [&str; 7] = ["fail", "error", "assert", "exception", "expected", "fatal", "mismatch"];

/// The likeliest first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Suspicion {
    Failure,
    Hint,
    /// It is like no line before it.
    Novel,
}

/// `None` if `output` is short enough as it is. Of a run that passed, only the ends are of interest.
pub fn of(output: &str, failed: bool) -> Option<String> {
    if output.len() <= ROOM_BYTES {
        return None;
    }
    let count = output.lines().count();
    let suspects = if failed { suspects(output) } else { Vec::new() };
    let ends = [0..count.min(ROOM_BYTES), count.saturating_sub(ROOM_BYTES)..count];
    let around = |line: usize| line.saturating_sub(LINES_BEFORE)..count.min(line + LINES_AFTER + 1);
    let wanted = suspects.iter().map(|&line| around(line)).chain(ends.clone());
    let mut page = Page { lines: pick(output, wanted), shown: BTreeMap::new(), bytes: 0 };

    let [head, tail] = ends;
    page.show(tail.clone().rev(), TAIL_BYTES);
    page.show(head, page.bytes + HEAD_BYTES);
    for &line in &suspects {
        page.show(line..around(line).end, ROOM_BYTES);
        page.show((around(line).start..line).rev(), ROOM_BYTES);
    }
    page.show(tail.rev(), ROOM_BYTES);
    Some(page.text())
}

/// The numbers of the lines that may tell of the failure, the likeliest first.
fn suspects(output: &str) -> Vec<usize> {
    let mut found: BTreeMap<Suspicion, Vec<usize>> = BTreeMap::new();
    let mut seen: HashMap<u64, u8> = HashMap::new();
    for (number, line) in output.lines().enumerate() {
        let line = &line[..line.floor_char_boundary(2 * LINE_END_BYTES)];
        let alike = seen.entry(shape(line)).or_default();
        *alike = alike.saturating_add(1);
        let suspicion = match *alike {
            alike if alike > ALIKE_LINES || is_a_pass(line) => continue,
            _ if FAILURES.iter().any(|words| line.contains(words)) => Suspicion::Failure,
            _ if has_hint(line) => Suspicion::Hint,
            1 => Suspicion::Novel,
            _ => continue,
        };
        let lines = found.entry(suspicion).or_default();
        if lines.len() < MOST_SUSPECTS {
            lines.push(number);
        }
    }
    // Where most lines are novel, that says nothing.
    found.retain(|suspicion, lines| *suspicion != Suspicion::Novel || lines.len() < MOST_SUSPECTS);
    found.into_values().flatten().collect()
}

fn shape(line: &str) -> u64 {
    let mut hasher = DefaultHasher::new();
    line.bytes().filter(|byte| !byte.is_ascii_digit()).for_each(|byte| byte.hash(&mut hasher));
    hasher.finish()
}

fn is_a_pass(line: &str) -> bool {
    let line = line.trim();
    let starts = ["ok ", "PASS", "--- PASS", "=== RUN", "# Subtest", "✔", "✓"];
    starts.iter().any(|start| line.starts_with(start))
        || line.ends_with(" ok")
        || line.contains(" PASSED")
}

fn has_hint(line: &str) -> bool {
    let line = line.to_ascii_lowercase();
    HINTS.iter().any(|hint| line.contains(hint))
}

/// The lines in any of `ranges`, by number.
fn pick(output: &str, ranges: impl Iterator<Item = Range<usize>>) -> HashMap<usize, &str> {
    let mut wanted: Vec<usize> = ranges.flatten().collect();
    wanted.sort_unstable();
    wanted.dedup();
    let mut wanted = wanted.into_iter().peekable();
    output.lines().enumerate().filter(|(number, _)| wanted.next_if_eq(number).is_some()).collect()
}

struct Page<'a> {
    lines: HashMap<usize, &'a str>,
    shown: BTreeMap<usize, String>,
    bytes: usize,
}

impl Page<'_> {
    /// Adds lines until one would take the page past `limit`.
    fn show(&mut self, numbers: impl Iterator<Item = usize>, limit: usize) {
        for number in numbers.filter(|number| self.lines.contains_key(number)) {
            if self.shown.contains_key(&number) {
                continue;
            }
            let line = clipped(self.lines[&number]);
            let mut neighbours = [number.wrapping_sub(1), number + 1].into_iter();
            let joins = neighbours.any(|neighbour| self.shown.contains_key(&neighbour));
            let bytes = self.bytes + line.len() + 1 + if joins { 0 } else { GAP_BYTES };
            if bytes > limit && !self.shown.is_empty() {
                return;
            }
            self.bytes = bytes;
            self.shown.insert(number, line);
        }
    }

    fn text(self) -> String {
        let mut lines = Vec::new();
        let mut next = 0;
        for (number, line) in self.shown {
            if number > next {
                lines.push(format!("[… lines {} to {number} left out …]", next + 1));
            }
            lines.push(line);
            next = number + 1;
        }
        lines.join("\n")
    }
}

/// The two ends of a long line.
fn clipped(line: &str) -> String {
    if line.len() <= 2 * LINE_END_BYTES {
        return line.to_owned();
    }
    let head = &line[..line.floor_char_boundary(LINE_END_BYTES)];
    format!("{head} […] {}", &line[line.ceil_char_boundary(line.len() - LINE_END_BYTES)..])
}

#[cfg(test)]
mod tests {
    use super::*;

    fn among(noise: impl Fn(usize) -> String, failure: &str) -> String {
        let line = |number| if number == 3000 { failure.to_owned() } else { noise(number) };
        let excerpt = of(&(1..=6000).map(line).collect::<Vec<_>>().join("\n"), true).unwrap();
        assert!(excerpt.len() <= ROOM_BYTES, "{}", excerpt.len());
        assert!(excerpt.starts_with(&noise(1)) && excerpt.ends_with(&noise(6000)), "{excerpt}");
        excerpt
    }

    fn word(number: usize) -> String {
        number.to_string().bytes().map(|digit| char::from(digit + b'a' - b'0')).collect()
    }

    #[test]
    fn a_failure_is_found_among_lines_that_look_like_one() {
        let noises: [&dyn Fn(usize) -> String; 4] = [
            &|number| format!("line {number}"),
            &|number| format!("test fails_with_error_{} ... ok", word(number)),
            &|number| format!("error: retrying, attempt {number}"),
            &|number| format!("logged an error for {}", word(number)),
        ];
        for noise in noises {
            let excerpt = among(noise, "FAIL: sums\n  wanted 3");
            let context = format!("{}\nFAIL: sums\n  wanted 3\n{}", noise(2999), noise(3001));
            assert!(excerpt.contains(&context), "{excerpt}");
        }
    }

    #[test]
    fn with_no_telling_word_the_line_that_stands_out_is_shown() {
        let excerpt = among(|number| format!("case {number} is fine"), "case 3000 gave 7");
        assert!(excerpt.contains(" to 2996 left out …]\ncase 2997 is fine"), "{excerpt}");
        assert!(excerpt.contains("case 3000 gave 7"));
    }

    #[test]
    fn it_stays_small_whatever_the_lines() {
        assert_eq!(of("short", true), None);
        let failures: String = (0..5000).map(|it| format!("FAIL {}\n", word(it))).collect();
        for output in ["é".repeat(50_000), "\n".repeat(50_000), failures] {
            assert!((500..=ROOM_BYTES).contains(&of(&output, true).unwrap().len()));
        }
    }
}
