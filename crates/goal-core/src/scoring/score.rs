//! A score, and how one is read from what a command prints.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::text;

/// A finite number. It is stored as the bits of an `f64`, so that it comes back exactly.
#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub struct Score(u64);

impl Score {
    pub(super) const ZERO: Self = Self(0);

    /// `None` unless `value` is finite.
    pub fn new(value: f64) -> Option<Self> {
        // Adding zero turns -0 into 0.
        value.is_finite().then(|| Self((value + 0.0).to_bits()))
    }

    /// The number.
    pub const fn get(self) -> f64 {
        f64::from_bits(self.0)
    }

    /// The last number in `output`, such as `-3`, `1,024`, `.5` or `2e-3`. Digits in a name, such
    /// as `p95`, are no number, and a `nan` or `inf` in the last place is no score.
    pub fn last_in(output: &str) -> Option<Self> {
        let output = text::plain(output).replace('\u{2212}', "-");
        let mut at = 0;
        let mut last = None;
        while let Some(first) = output[at..].chars().next() {
            let (before, rest) = output.split_at(at);
            let stands_alone = !before.ends_with(|c: char| c.is_ascii_alphanumeric() || c == '.');
            let number = number_at(rest, stands_alone);
            let mut words = rest.split(|c: char| !c.is_ascii_alphanumeric() && c != '_');
            let name =
                (stands_alone && first.is_ascii_alphabetic()).then(|| words.next()).flatten();
            let token = number.or(name);
            last = token.and_then(|token| token.replace(',', "").parse().ok()).or(last);
            at += token.map_or(first.len_utf8(), str::len);
        }
        Self::new(last?)
    }
}

/// The number that `text` begins with. A sign or a point is its own only if it `stands_alone`.
fn number_at(text: &str, stands_alone: bool) -> Option<&str> {
    let digits = |at: usize| text[at..].bytes().take_while(u8::is_ascii_digit).count();
    let start = usize::from(stands_alone && text.starts_with('-'));
    let whole = digits(start);
    let mut end = start + whole;
    while (1..=3).contains(&whole) && text[end..].starts_with(',') && digits(end + 1) == 3 {
        end += 4;
    }
    if (whole > 0 || stands_alone) && text[end..].starts_with('.') && digits(end + 1) > 0 {
        end += 1 + digits(end + 1);
    }
    if end == start {
        return None;
    }
    if let Some(exponent) = text[end..].strip_prefix(['e', 'E']) {
        let first_digit = end + 1 + usize::from(exponent.starts_with(['-', '+']));
        if digits(first_digit) > 0 {
            end = first_digit + digits(first_digit);
        }
    }
    Some(&text[..end])
}

impl fmt::Display for Score {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.get() {
            value if value == 0.0 || (1e-6..1e16).contains(&value.abs()) => write!(f, "{value}"),
            value => write!(f, "{value:e}"),
        }
    }
}

impl fmt::Debug for Score {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}
