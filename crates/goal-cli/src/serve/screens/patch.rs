//! One file's patch as numbered lines, in which nothing is hidden.

use goal_core::text;
use schemars::JsonSchema;
use serde::Serialize;

use super::long_lines::{is_long, shortened};

#[derive(Debug, PartialEq, Eq, Serialize, JsonSchema)]
pub struct DiffLine {
    kind: LineKind,
    /// Its number before the change.
    #[serde(skip_serializing_if = "Option::is_none")]
    old: Option<u64>,
    /// Its number after it.
    #[serde(skip_serializing_if = "Option::is_none")]
    new: Option<u64>,
    text: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(rename_all = "snake_case")]
enum LineKind {
    /// Not of the file: where a stretch of changes begins, or a remark.
    Hunk,
    Same,
    Added,
    Removed,
}

pub fn lines(patch: &[u8]) -> Vec<DiffLine> {
    let mut numbers = [0_u64; 2];
    let mut in_header = true;
    let mut lines = Vec::new();
    for line in String::from_utf8_lossy(patch).split_terminator('\n') {
        in_header = line.starts_with("diff ") || in_header && !line.starts_with("@@");
        let (kind, sides, text) = match line.split_at_checked(1) {
            // A link, or a change of the executable bit, shows only in a mode.
            _ if in_header
                && (line.contains("file mode 12")
                    || line.starts_with("old mode")
                    || line.starts_with("new mode")) =>
            {
                (LineKind::Hunk, [false; 2], line)
            }
            _ if in_header => continue,
            Some((" ", text)) => (LineKind::Same, [true; 2], text),
            Some(("-", text)) => (LineKind::Removed, [true, false], text),
            Some(("+", text)) => (LineKind::Added, [false, true], text),
            _ => {
                numbers = starts(line).unwrap_or(numbers);
                (LineKind::Hunk, [false; 2], line)
            }
        };
        let [old, new] = [0, 1].map(|side| sides[side].then_some(numbers[side]));
        numbers = [0, 1].map(|side| numbers[side] + u64::from(sides[side]));
        lines.push(DiffLine { kind, old, new, text: text.to_owned() });
    }
    let is_change = |line: &DiffLine| line.kind != LineKind::Same;
    lines.chunk_by_mut(|one, next| is_change(one) && is_change(next)).for_each(shorten);
    lines
}

/// Pairs the long lines that a change removes with those that it adds, in their order.
fn shorten(change: &mut [DiffLine]) {
    let long = |kind| -> Vec<String> {
        let lines = change.iter().filter(|line| line.kind == kind && is_long(&line.text));
        lines.map(|line| line.text.clone()).collect()
    };
    let mut removed = long(LineKind::Removed).into_iter();
    let mut added = long(LineKind::Added).into_iter();
    for line in change {
        let counterpart = match line.kind {
            LineKind::Removed if is_long(&line.text) => added.next(),
            LineKind::Added if is_long(&line.text) => removed.next(),
            _ => None,
        };
        line.text = text::visible(&shortened(&line.text, counterpart.as_deref()));
    }
}

/// The first line numbers of `@@ -3,7 +3,8 @@`.
fn starts(line: &str) -> Option<[u64; 2]> {
    let (old, new) = line.strip_prefix("@@ -")?.split_once(" +")?;
    let [old, new] = [old, new].map(|span| span.split([',', ' ']).next()?.parse().ok());
    Some([old?, new?])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lines_are_numbered_and_none_is_taken_for_a_header_or_hidden() {
        let patch = "diff --git a/f b/f\nold mode 100644\nnew mode 100755\n--- a/f\n+++ b/f\n\
            @@ -7,2 +9,2 @@\n diff x\n--- a\r\n\\ No newline at end of file\n+++ \u{202e}é\x1b[0m\n";
        let lines = lines(patch.as_bytes());
        let lines: Vec<_> = lines.iter().map(|it| (it.old, it.new, &*it.text)).collect();
        assert_eq!(
            lines,
            [
                (None, None, "old mode 100644"),
                (None, None, "new mode 100755"),
                (None, None, "@@ -7,2 +9,2 @@"),
                (Some(7), Some(9), "diff x"),
                (Some(8), None, "-- a␍"),
                (None, None, "\\ No newline at end of file"),
                (None, Some(10), "++ \\u{202e}é\\u{1b}[0m"),
            ]
        );
    }
}
