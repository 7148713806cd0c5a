//! How one text became another, word by word, with the unchanged parts cut short.

use std::mem::take;
use std::time::Duration;

use schemars::JsonSchema;
use serde::Serialize;
use similar::{DiffTag, TextDiff};

/// How much of an unchanged part stays on each side of a change.
const CONTEXT_BYTES: usize = 60;
/// After this, the difference is still right but no longer the smallest.
const PATIENCE: Duration = Duration::from_millis(500);

#[derive(Debug, PartialEq, Eq, Serialize, JsonSchema)]
#[serde(tag = "change", content = "text", rename_all = "snake_case")]
pub enum Stretch {
    Same(String),
    Removed(String),
    Added(String),
}

pub fn between(old: &str, new: &str) -> Vec<Stretch> {
    let diff = TextDiff::configure().timeout(PATIENCE).diff_words(old, new);
    let mut stretches = Vec::new();
    let mut removed = String::new();
    let mut added = String::new();
    for (index, step) in diff.ops().iter().enumerate() {
        let old = diff.old_slices()[step.old_range()].concat();
        let after_change = index > 0;
        let before_change = index + 1 < diff.ops().len();
        // A blank between two changed words would tear both phrases apart.
        let is_inside_change = after_change && before_change && old.trim().is_empty();
        if step.tag() != DiffTag::Equal || is_inside_change {
            removed += &old;
            added += &diff.new_slices()[step.new_range()].concat();
            continue;
        }
        stretches.extend(change(take(&mut removed), take(&mut added)));
        stretches.push(Stretch::Same(shortened(&old, after_change, before_change)));
    }
    stretches.extend(change(removed, added));
    stretches
}

fn change(removed: String, added: String) -> Vec<Stretch> {
    match (removed.is_empty(), added.is_empty()) {
        (true, true) => Vec::new(),
        (false, true) => vec![Stretch::Removed(removed)],
        (true, false) => vec![Stretch::Added(added)],
        (false, false) => {
            vec![Stretch::Removed(removed), Stretch::Same(" ".to_owned()), Stretch::Added(added)]
        }
    }
}

fn shortened(text: &str, keeps_start: bool, keeps_end: bool) -> String {
    let [start, end] = [keeps_start, keeps_end].map(|keeps| usize::from(keeps) * CONTEXT_BYTES);
    if text.len() <= start + end + CONTEXT_BYTES {
        return text.to_owned();
    }
    let start = &text[..text.floor_char_boundary(start)];
    let end = &text[text.ceil_char_boundary(text.len() - end)..];
    // The cuts may have split a word.
    let start = start.rsplit_once(' ').map_or(start, |(words, _)| words);
    let end = end.split_once(' ').map_or(end, |(_, words)| words);
    format!("{start} … {end}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_change_deep_in_a_long_text_is_what_shows() {
        let long = "ein schönes Wort ".repeat(500);
        let stretches =
            between(&format!("{long}old red {long}"), &format!("{long}new blue {long}"));
        let [Stretch::Same(before), removed, Stretch::Same(_), added, Stretch::Same(after)] =
            &stretches[..]
        else {
            panic!("{stretches:?}")
        };
        assert_eq!(
            [removed, added],
            [&Stretch::Removed("old red".into()), &Stretch::Added("new blue".into())]
        );
        assert!(
            before.starts_with(" … ") && after.ends_with(" … ") && before.len() + after.len() < 140
        );
    }
}
