//! The pieces of a pull request. What others wrote adds no link, image or HTML to it.

use goal_core::text;

/// A pull request's text has a limit. The JSON has everything.
const MAX_ITEMS: usize = 100;

/// Nothing, if there is no `body`.
pub fn section(heading: &str, body: &str) -> Option<String> {
    (!body.is_empty()).then(|| format!("## {heading}\n\n{body}"))
}

/// `body`, which a reader sees only on opening `label`.
pub fn folded(label: &str, body: &str) -> String {
    format!("<details>\n<summary>{label}</summary>\n\n{body}\n\n</details>")
}

/// Paragraphs as their author wrote them, but for headings and code that is never closed.
pub fn prose(words: &str) -> String {
    let plain = text::plain(words);
    let has_fences = plain.contains("```") || plain.contains("~~~");
    if has_fences {
        return quote(words);
    }
    let line = |line: &str| {
        let indent = &line[..line.len() - line.trim_start().len()];
        let is_heading =
            line.trim_start().starts_with(['#', '=']) || line.trim_start().starts_with("--");
        format!("{indent}{}{}", if is_heading { "\\" } else { "" }, inline(line))
    };
    plain.lines().map(line).collect::<Vec<_>>().join("\n")
}

pub fn list(items: impl ExactSizeIterator<Item = String>, indent: &str) -> String {
    let more = items.len().checked_sub(MAX_ITEMS + 1).map(|more| format!("and {} more", more + 1));
    let items = items.take(MAX_ITEMS).chain(more);
    items.map(|item| format!("{indent}- {item}")).collect::<Vec<_>>().join("\n")
}

pub fn code(name: &str) -> String {
    let longest = name.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest + 1);
    let gap = if longest > 0 { " " } else { "" };
    format!("{fence}{gap}{}{gap}{fence}", text::plain(name))
}

/// Several lines, within a block that ends whatever they leave open.
pub fn quote(words: &str) -> String {
    let plain = text::plain(words);
    let lines = plain.lines().map(|line| format!("> {}", defused(line)).trim_end().to_owned());
    lines.collect::<Vec<_>>().join("\n")
}

/// One line, whose simple code spans stay as they are.
pub fn inline(words: &str) -> String {
    let line = text::one_line(words, usize::MAX);
    let is_simple =
        line.matches('`').count().is_multiple_of(2) && !line.contains("``") && !line.contains('\\');
    let pieces = line.split('`').enumerate();
    let pieces = pieces
        .map(|(n, piece)| if is_simple && n % 2 == 1 { piece.into() } else { defused(piece) });
    pieces.collect::<Vec<_>>().join("`")
}

fn defused(words: &str) -> String {
    words.replace('<', "&lt;").replace("](", "]&#40;").replace("]:", "]&#58;")
}
