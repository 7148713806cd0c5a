//! Finds the words of a tool's output that would be the same if it ran again.

use super::vocabulary::{
    CALENDAR, LABEL_TAILS, OUTCOMES, RETRY_LABELS, RUN_LABELS, THINGS_COUNTED, TIME_UNITS,
    TIMING_ASIDES, WARMING_UP,
};

/// How much of an output is taken for noise.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Sieve {
    /// Only what is plainly a time, an address, a scratch name or a labelled id.
    Coarse,
    /// Also what may be a bare process id, port or request id. In a failure it seldom is more.
    Fine,
}

/// Splits at punctuation, but keeps `0.52s`, `12:30:05` and `2026-01-02` whole.
pub(super) fn words(text: &str) -> impl Iterator<Item = &str> {
    let joins = |c: char| matches!(c, '.' | ':' | '-');
    text.split(move |c: char| !c.is_alphanumeric() && !joins(c)).flat_map(move |piece| {
        let piece = piece.trim_matches(joins);
        let numeric = piece.starts_with(|c: char| c.is_ascii_digit()) || is_uuid(piece);
        piece.split(move |c| !numeric && joins(c)).filter(|word| !word.is_empty())
    })
}

struct Word<'a> {
    text: &'a str,
    is_amount: bool,
}

impl Sieve {
    /// The words of `line` that are not noise.
    pub(super) fn sift(self, line: &str) -> Vec<&str> {
        let line = after_transfer_meter(line);
        let is_dated = words(line).any(is_clock);
        let is_warming_up = self == Self::Fine
            && line.starts_with(' ')
            && words(line).next().is_some_and(|word| WARMING_UP.has(word));
        if is_warming_up {
            return Vec::new();
        }
        let mut kept = Vec::new();
        let mut rest = self.split(line).into_iter().peekable();
        let mut labelled = false;
        while let Some(Word { text, is_amount }) = rest.next() {
            let is_noise = if is_number(text) {
                rest.next_if(|next| TIME_UNITS.has(next.text)).is_some()
                    || is_epoch(text)
                    || (labelled && !is_amount)
            } else {
                is_duration(text)
                    || is_clock(text)
                    || is_address(text)
                    || is_uuid(text)
                    || text.starts_with("127.0.0.1:")
                    || TIMING_ASIDES.has(text)
                    || (is_dated && CALENDAR.has(text))
            };
            if !(is_noise || (self == Self::Fine && !is_amount && may_be_an_id(text))) {
                kept.push(text);
            }
            labelled = RUN_LABELS.has(text)
                || (self == Self::Fine && RETRY_LABELS.has(text))
                || (labelled && LABEL_TAILS.has(text));
        }
        kept
    }

    /// Leaves out what takes more than one word to recognise: progress, speeds and scratch paths.
    fn split(self, line: &str) -> Vec<Word<'_>> {
        let chunks: Vec<&str> = line.split_whitespace().collect();
        let mut found = Vec::new();
        for (index, chunk) in chunks.iter().enumerate() {
            let next = chunks.get(index + 1).copied().unwrap_or_default();
            if is_progress_mark(chunk)
                || is_speed(chunk)
                || (is_speed(next) && is_number(chunk.trim_start_matches('(')))
            {
                continue;
            }
            let has_name =
                chunks[..index].last().is_some_and(|name| name.ends_with(char::is_alphabetic));
            let counts = |thing| THINGS_COUNTED.has(thing) || (OUTCOMES.has(thing) && !has_name);
            let is_amount = (is_number(chunk) && words(next).next().is_some_and(counts))
                || chunk
                    .split_once('/')
                    .is_some_and(|(done, all)| is_number(done) && is_number(all));
            let is_scratch =
                ["/tmp/", "/var/folders/", "\\Temp\\"].iter().any(|root| chunk.contains(root));
            let mut folder = "";
            let parts = chunk.split(['/', '\\']).filter(|part| {
                let folder = std::mem::replace(&mut folder, part);
                !(is_scratch && self.is_scratch_name(folder, part))
            });
            found.extend(parts.flat_map(words).map(|text| Word { text, is_amount }));
        }
        found
    }

    /// Whether one part of a path in a temporary folder is made up anew for each run.
    fn is_scratch_name(self, folder: &str, part: &str) -> bool {
        let name = part.trim_start_matches('.');
        let is_typed = |word: &str| {
            word.starts_with(char::is_alphabetic) && word.chars().skip(1).all(char::is_lowercase)
        };
        let has_extension = name.split_once('.').is_some_and(|(_, rest)| {
            (1..=4).contains(&rest.chars().take_while(char::is_ascii_alphanumeric).count())
        });
        (name.starts_with("tmp") && name.len() >= 9)
            || (self == Self::Fine
                && (folder == "tmp" || !(has_extension || words(name).all(is_typed))))
    }
}

/// curl's meter has twelve columns, three of them clocks. Other output may follow on its line.
fn after_transfer_meter(line: &str) -> &str {
    let rest = line.trim_start_matches(|c: char| c.is_ascii_digit() || " .:-kMG".contains(c));
    let meter = &line[..line.len() - rest.len()];
    if meter.matches(':').count() == 6 && meter.split_whitespace().count() >= 12 {
        rest
    } else {
        line
    }
}

fn is_number(word: &str) -> bool {
    !word.is_empty() && word.bytes().all(|byte| byte.is_ascii_digit() || byte == b'.')
}

/// `..F.F` and `[ 16%]`, which follow the order in which tests end.
fn is_progress_mark(chunk: &str) -> bool {
    chunk.ends_with("%]")
        || (chunk.contains(['.', 'F']) && chunk.chars().all(|c| ".FEsx".contains(c)))
}

/// `MB/s`, `81.5it/s]`, `runs/s,`.
fn is_speed(chunk: &str) -> bool {
    let chunk = chunk.trim_end_matches(|c: char| !c.is_alphanumeric());
    chunk.ends_with("/s") || chunk.ends_with("/sec")
}

/// `4242`, `10.0.0.7:41234`, `9f86d081`, `x7Kq2m`, `worker3`; not `12`, `E0308` or `sha256`.
fn may_be_an_id(word: &str) -> bool {
    let bytes = word.as_bytes();
    let digits = bytes.iter().filter(|byte| byte.is_ascii_digit()).count();
    let switches =
        bytes.windows(2).filter(|pair| pair[0].is_ascii_digit() != pair[1].is_ascii_digit());
    (digits > 0 && RETRY_LABELS.has(word.trim_end_matches(|c: char| c.is_ascii_digit())))
        || (digits >= 3 && bytes[0].is_ascii_digit())
        || (bytes.len() >= 6 && switches.count() >= 2)
        || (bytes.len() >= 7 && bytes.iter().all(u8::is_ascii_hexdigit))
        || (bytes.len() >= 12 && digits > 0)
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
        && word.split(is_digit).all(|unit| {
            unit.is_empty() || (TIME_UNITS.has(unit) && !unit.contains(char::is_uppercase))
        })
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
