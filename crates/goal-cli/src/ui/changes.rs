//! Changed files and patches, for a person.

use console::{Style, style};
use goal_core::text;

use crate::ops::record::view::{ChangeKind, ChangedFile, LeftOutFile};

/// A line for each file.
pub fn list(files: &[ChangedFile]) -> impl Iterator<Item = String> {
    let width = files.iter().map(|file| file.amount().len()).max().unwrap_or(0);
    files.iter().map(move |file| {
        let look = match file.kind {
            ChangeKind::Added => Style::new().green(),
            ChangeKind::Changed | ChangeKind::Renamed => Style::new(),
            ChangeKind::Deleted => Style::new().red(),
        };
        let kind = look.apply_to(file.kind.word());
        let amount = style(file.amount()).dim();
        let from = file.from.as_ref().map(|from| format!("{from} -> ")).unwrap_or_default();
        format!("{kind:7}  {amount:width$}  {}", text::plain(&format!("{from}{}", file.path)))
    })
}

pub fn left_out(file: &LeftOutFile) -> String {
    format!("{} ({})", text::plain(&file.path), file.reason.words())
}

/// One file's patch, coloured, and with nothing in it that a terminal would obey.
pub fn patch(bytes: &[u8]) -> String {
    let mut shown = String::new();
    let mut in_header = true;
    for line in String::from_utf8_lossy(bytes).lines() {
        in_header = line.starts_with("diff ") || in_header && !line.starts_with("@@");
        let look = match line.chars().next() {
            _ if in_header => Style::new().bold(),
            Some('@') => Style::new().cyan(),
            Some('+') => Style::new().green(),
            Some('-') => Style::new().red(),
            _ => Style::new(),
        };
        // A carriage return would begin a line without its sign.
        shown += &format!("{}\n", look.apply_to(text::plain(&line.replace('\r', "^M"))));
    }
    shown
}

/// As in `12.5 MB`.
pub fn size(bytes: u64) -> String {
    match bytes {
        ..1_000_000 => format!("{} kB", bytes.div_ceil(1_000)),
        1_000_000..1_000_000_000 => format!("{:.1} MB", bytes as f64 / 1e6),
        _ => format!("{:.1} GB", bytes as f64 / 1e9),
    }
}
