//! Quoting what a file or a flag held in a message.

const EXCERPT_CHARS: usize = 60;

/// Someone else's text, made short and safe to print, with invisible characters spelled out.
pub(crate) fn excerpt(text: &str) -> String {
    let mut chars = text.chars();
    let mut shown = String::new();
    for c in chars.by_ref().take(EXCERPT_CHARS) {
        match c {
            '"' | '\'' | '\\' => shown.push(c),
            _ => shown.extend(c.escape_debug()),
        }
    }
    if chars.next().is_some() {
        shown.push('…');
    }
    shown
}
