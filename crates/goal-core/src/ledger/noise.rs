//! Digests a tool result so that a rerun of the same thing gives the same digest.
//!
//! Digests are stored. A change here only makes recent results look new once.

use std::collections::BTreeSet;

use crate::{ToolResult, text};

const TIME_UNITS: &[&str] = &[
    "ns",
    "us",
    "µs",
    "μs",
    "ms",
    "msec",
    "millis",
    "milliseconds",
    "s",
    "sec",
    "secs",
    "second",
    "seconds",
    "m",
    "min",
    "mins",
    "minute",
    "minutes",
    "h",
    "hr",
    "hour",
    "hours",
];
/// Words after which a number only tells one run from another.
const RUN_LABELS: &[&str] = &[
    "pid",
    "ppid",
    "pgid",
    "tid",
    "pids",
    "process",
    "thread",
    "duration",
    "elapsed",
    "took",
    "time",
    "timestamp",
    "seed",
];
/// Words that may stand between such a label and its number: `process group id: 7`.
const LABEL_TAILS: &[&str] = &["id", "group", "ms", "s", "is", "was", "of"];
const CALENDAR: &[&str] = &[
    "mon", "tue", "wed", "thu", "fri", "sat", "sun", "jan", "feb", "mar", "apr", "may", "jun",
    "jul", "aug", "sep", "oct", "nov", "dec", "am", "pm",
];

pub(super) fn digest(result: &ToolResult) -> u64 {
    let mut digest = Fnv::default();
    digest.add(&result.tool);
    let output = text::plain(&result.output);
    if result.failed {
        // A failure is the same whatever was tried, so the input and its echo are left out. So are
        // long numbers: a bare process id or port cannot be told from any other.
        digest.add("failed");
        let tried: BTreeSet<&str> = words(&result.input).collect();
        let is_long_number =
            |word: &str| word.len() >= 3 && word.bytes().all(|b| b.is_ascii_digit());
        let telling = signal(&output).filter(|word| !tried.contains(word) && !is_long_number(word));
        telling.for_each(|word| digest.add(word));
    } else {
        digest.add(result.input.trim());
        signal(&output).for_each(|word| digest.add(word));
    }
    digest.0
}

/// Splits at punctuation, but keeps `0.52s`, `12:30:05` and `2026-01-02` whole.
fn words(text: &str) -> impl Iterator<Item = &str> {
    let joins = |c: char| matches!(c, '.' | ':' | '-');
    text.split(move |c: char| !c.is_alphanumeric() && !joins(c)).flat_map(move |piece| {
        let piece = piece.trim_matches(joins);
        let numeric = piece.starts_with(|c: char| c.is_ascii_digit()) || is_uuid(piece);
        piece.split(move |c| !numeric && joins(c)).filter(|word| !word.is_empty())
    })
}

/// The words of `output` that are not noise.
fn signal(output: &str) -> impl Iterator<Item = &str> {
    output.lines().flat_map(|line| {
        let chunks = line.split_whitespace().filter(|chunk| !is_scratch_path(chunk));
        let mut rest = chunks.flat_map(words).peekable();
        let dated = words(line).any(is_clock);
        let mut labelled = false;
        std::iter::from_fn(move || {
            loop {
                let word = rest.next()?;
                let is_noise = if is_number(word) {
                    rest.next_if(|next| is_any(next, TIME_UNITS)).is_some()
                        || labelled
                        || is_epoch(word)
                } else {
                    is_duration(word) || is_clock(word) || is_address(word) || is_uuid(word)
                };
                labelled = is_any(word, RUN_LABELS) || (labelled && is_any(word, LABEL_TAILS));
                if !(is_noise || (dated && is_any(word, CALENDAR))) {
                    return Some(word);
                }
            }
        })
    })
}

fn is_any(word: &str, list: &[&str]) -> bool {
    list.iter().any(|entry| entry.eq_ignore_ascii_case(word))
}

fn is_number(word: &str) -> bool {
    word.bytes().all(|byte| byte.is_ascii_digit() || byte == b'.')
}

/// Seconds since 1970, or a finer unit, from 2017 to 2033.
fn is_epoch(number: &str) -> bool {
    let whole = number.split('.').next().unwrap_or(number);
    matches!(whole.len(), 10 | 13 | 16 | 19) && ("15".."20").contains(&whole)
}

/// `12ms`, `0.52s`, `0m0.003s`.
fn is_duration(word: &str) -> bool {
    let is_digit = |c: char| c.is_ascii_digit() || c == '.';
    word.starts_with(is_digit)
        && !word.ends_with(is_digit)
        && word.split(is_digit).all(|unit| unit.is_empty() || TIME_UNITS.contains(&unit))
}

/// `12:30:05`, `0:01.25`, `2026-01-02`, `2026-01-02T12:30:05.123Z`; not `12:30`, a line and column.
fn is_clock(word: &str) -> bool {
    let shape: Vec<u8> =
        word.bytes().take(10).map(|byte| if byte.is_ascii_digit() { b'9' } else { byte }).collect();
    ["9999-99-99", "99:99:99", "9:99:99", "99:99.9", "9:99.9"]
        .iter()
        .any(|clock| shape.starts_with(clock.as_bytes()))
}

fn is_address(word: &str) -> bool {
    word.strip_prefix("0x").is_some_and(|digits| digits.len() >= 8)
}

fn is_uuid(word: &str) -> bool {
    word.split('-').map(str::len).eq([8, 4, 4, 4, 12])
        && word.bytes().all(|byte| byte.is_ascii_hexdigit() || byte == b'-')
}

/// What `mktemp` and its like hand out: a name of that form with nothing below it.
fn is_scratch_path(chunk: &str) -> bool {
    let name = chunk.rsplit_once('/').map(|(_, name)| name.trim_start_matches('.'));
    name.is_some_and(|name| name.starts_with("tmp") && name.len() >= 9) && chunk.contains("/tmp/")
}

/// FNV-1a, which unlike the standard hasher is the same in every release.
struct Fnv(u64);

impl Default for Fnv {
    fn default() -> Self {
        Self(0xcbf2_9ce4_8422_2325)
    }
}

impl Fnv {
    fn add(&mut self, word: &str) {
        // 0xff ends the word: it is no part of any UTF-8 text.
        for byte in word.bytes().chain([0xff]) {
            self.0 = (self.0 ^ u64::from(byte)).wrapping_mul(0x0100_0000_01b3);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn ok(output: &str) -> u64 {
        digest(&ToolResult::ok("shell", "make", output))
    }

    fn failed(input: &str, output: &str) -> u64 {
        digest(&ToolResult::failed("shell", input, output))
    }

    #[test]
    fn noise_makes_nothing_new() {
        for (first, second) in [
            ("finished in 0.52s", "finished in 12.07s"),
            ("took 980ms", "took 1.2s"),
            ("done in 1 second", "done in 3.5 seconds"),
            ("real\t0m0.003s", "real\t1m2.100s"),
            ("duration_ms: 12.5", "duration_ms: 13"),
            ("pid 71 exited", "pid 4242 exited"),
            ("Process Group PGID: 71", "Process Group PGID: 72"),
            ("process group id=71", "process group id=72"),
            ("[2026-01-02T12:30:05.123Z] up", "[2026-01-03T01:00:59.999Z] up"),
            ("Fri Dec 25 19:08:08 UTC", "Sat Dec 25 7:01:02 UTC"),
            ("at 1798225688 up", "at 1798225699123.5 up"),
            ("0:01.25 elapsed", "10:01.25 elapsed"),
            ("<Foo at 0x7f3a9c001230>", "<Foo at 0x7f3a9c00ffff>"),
            (
                "run a3f1c2d4-0b1e-4c5d-8e9f-001122334455",
                "run 13f1c2d4-0b1e-4c5d-8e9f-0011223344ff",
            ),
            ("wrote /tmp/tmp.Xa81bQ0cZz", "wrote /tmp/.tmpk3J9aa"),
            ("\x1b[31mred\x1b[0m", "red"),
        ] {
            assert_eq!(ok(first), ok(second), "{first:?} and {second:?}");
        }
    }

    #[test]
    fn real_differences_are_new() {
        for (first, second) in [
            ("3 passed in 0.5s", "4 passed in 0.5s"),
            ("src/a.rs:12:30", "src/a.rs:12:31"),
            ("rows: 100", "rows: 200"),
            ("pid 7 wrote 1", "pid 7 wrote 2"),
            ("group 1", "group 2"),
            ("size 1234567890", "size 2234567890"),
            ("size 17000000", "size 18000000"),
            ("flags 0x10", "flags 0x20"),
            ("due in may", "due in jun"),
            ("sha 12ab", "sha 13ab"),
            ("1s1", "2s1"),
            ("a-b-c-d-e", "a-b-c-d-f"),
            ("zzzzzzzz-zzzz-zzzz-zzzz-zzzzzzzzzzza", "zzzzzzzz-zzzz-zzzz-zzzz-zzzzzzzzzzzb"),
            ("/tmp/tmp.Xa81bQ0cZz/a.rs", "/tmp/tmp.Xa81bQ0cZz/b.rs"),
            ("src/tmp_first.rs", "src/tmp_other.rs"),
            ("/tmp/tmp1", "/tmp/tmp2"),
            ("ab c", "a bc"),
        ] {
            assert_ne!(ok(first), ok(second), "{first:?} and {second:?}");
        }
        assert_ne!(ok("same"), digest(&ToolResult::ok("shell", "make all", "same")));
        assert_ne!(ok("same"), digest(&ToolResult::ok("read", "make", "same")));
    }

    #[test]
    fn a_failure_is_the_same_whatever_was_tried() {
        assert_eq!(failed("ls", "sandbox: denied"), failed("cat x", "sandbox: denied"));
        assert_eq!(failed("cat a.txt", "a.txt: not found"), failed("cat b.md", "b.md: not found"));
        assert_eq!(failed("make", "worker 812 died"), failed("make", "worker 90210 died"));
        assert_ne!(failed("make", "12 failed"), failed("make", "11 failed"));
        assert_ne!(failed("make", "error: one"), failed("make", "error: two"));
    }
}
