//! Keeps text from users and agents harmless and bounded.

use std::iter::Peekable;
use std::str::Chars;

const ESCAPE: char = '\u{1b}';

/// `text` without anything that could steer a terminal or reorder what a reader sees.
///
/// Escape sequences and control characters go; tabs stay, and every line break becomes `\n`.
///
/// ```
/// assert_eq!(goal_core::text::plain("\x1b[31mred\x1b[0m\r\nnext"), "red\nnext");
/// ```
pub fn plain(text: &str) -> String {
    let mut kept = String::with_capacity(text.len());
    let mut rest = text.chars().peekable();
    while let Some(character) = rest.next() {
        match character {
            ESCAPE => skip_escape_sequence(&mut rest),
            '\r' if rest.peek() == Some(&'\n') => {}
            '\r' | '\n' => kept.push('\n'),
            '\t' => kept.push('\t'),
            '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{feff}' => {}
            _ if character.is_control() => {}
            _ => kept.push(character),
        }
    }
    kept
}

/// No sequence reaches past its line, so an unfinished one cannot hide the rest of the text.
fn skip_escape_sequence(rest: &mut Peekable<Chars<'_>>) {
    let mut skip = |wanted: fn(&char) -> bool| rest.next_if(wanted).is_some();
    if skip(|c| *c == '[') {
        while skip(|c| (' '..='?').contains(c)) {}
        skip(|c| ('@'..='~').contains(c));
    } else if skip(|c| matches!(c, ']' | 'P' | 'X' | '^' | '_')) {
        while skip(|c| !matches!(*c, '\u{7}' | ESCAPE | '\n')) {}
    } else {
        while skip(|c| (' '..='/').contains(c)) {}
        skip(|c| ('0'..='~').contains(c));
    }
}

/// `text` with each character spelled out that would be unseen, or would reorder the others.
pub fn visible(text: &str) -> String {
    let mut shown = String::new();
    for character in text.chars() {
        let is_plain = || !plain(character.encode_utf8(&mut [0; 4])).is_empty();
        match character {
            '\r' => shown.push('␍'),
            ' '..='~' => shown.push(character),
            _ if is_plain() => shown.push(character),
            _ => shown.extend(character.escape_unicode()),
        }
    }
    shown
}

/// [`plain`] text on one line of at most `max_chars` characters, ending in `…` if it was cut.
pub fn one_line(text: &str, max_chars: usize) -> String {
    let line = plain(text).split_whitespace().collect::<Vec<_>>().join(" ");
    if line.chars().count() <= max_chars {
        return line;
    }
    line.chars().take(max_chars.saturating_sub(1)).chain(['…']).collect()
}

/// The first line of `text`, joined with those that a wrapped sentence goes on in.
#[doc(hidden)]
pub fn unwrapped_first_line(text: &str) -> String {
    /// A shorter line was ended on purpose.
    const WRAPPED_CHARS: usize = 60;

    let mut lines = text.lines().map(str::trim);
    let mut last = lines.next().unwrap_or_default();
    let mut whole = last.to_owned();
    for line in lines {
        let is_wrapped =
            last.chars().count() >= WRAPPED_CHARS && !last.ends_with(['.', '!', '?', ':']);
        if !is_wrapped || line.is_empty() || line.starts_with(['-', '*', '#', '|', '>']) {
            break;
        }
        whole = format!("{whole} {line}");
        last = line;
    }
    whole
}

/// [`plain`], trimmed text of at most `max_bytes`, with the middle replaced by a marker if need be.
pub(crate) fn bounded(text: &str, max_bytes: usize) -> String {
    /// Room for the marker with a count of any size.
    const MARKER_BYTES: usize = 48;

    let text = plain(text);
    let text = text.trim();
    if text.len() <= max_bytes {
        return text.to_owned();
    }
    let half = max_bytes.saturating_sub(MARKER_BYTES) / 2;
    let head = text.floor_char_boundary(half);
    let tail = text.ceil_char_boundary(text.len() - half);
    format!("{}\n[… {} bytes cut …]\n{}", &text[..head], tail - head, &text[tail..])
}

/// `text` in a Markdown fence that is longer than any run of backticks inside, so cannot be closed
/// from within.
pub fn fenced(label: &str, text: &str) -> String {
    let text = plain(text);
    let longest_run = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest_run.max(2) + 1);
    format!("{fence}{label}\n{text}\n{fence}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn plain_removes_every_kind_of_sequence() {
        for (raw, clean) in [
            ("a\x1b[1;31mb\x1b[?25lc", "abc"),
            ("a\x1b]0;title\x07b", "ab"),
            ("a\x1b]8;;http://x\x1b\\link", "alink"),
            ("a\x1b]never closed\nnext", "a\nnext"),
            ("a\x1b(Bb\x1bcc", "abc"),
            ("a\0\x08\u{9b}\u{202e}\u{2066}b\tc", "ab\tc"),
            ("\u{feff}one\r\ntwo\rthree", "one\ntwo\nthree"),
            ("目標 \u{200d}é", "目標 \u{200d}é"),
        ] {
            assert_eq!(plain(raw), clean, "{raw:?}");
        }
    }

    #[test]
    fn one_line_cuts_by_characters() {
        assert_eq!(one_line(" a\n b ", 3), "a b");
        assert_eq!(one_line("ééééé", 4), "ééé…");
    }

    #[test]
    fn bounded_keeps_both_ends_and_counts_the_rest() {
        assert_eq!(bounded(&"x".repeat(100), 100).len(), 100);
        let cut = bounded(&format!("head{}tail", "é".repeat(100)), 66);
        assert_eq!(cut, "headéé\n[… 192 bytes cut …]\néétail");
    }

    #[test]
    fn a_fence_outgrows_its_text() {
        assert_eq!(fenced("x", "a"), "```x\na\n```");
        assert_eq!(fenced("x", "``\x1b[m``"), "`````x\n````\n`````");
    }
}
