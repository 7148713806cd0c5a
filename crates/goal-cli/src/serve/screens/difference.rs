//! How one text became another, word by word, with the unchanged parts cut short.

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
    for (index, step) in diff.ops().iter().enumerate() {
        let old = diff.old_slices()[step.old_range()].concat();
        let new = diff.new_slices()[step.new_range()].concat();
        if step.tag() == DiffTag::Equal {
            let (after_change, before_change) = (index > 0, index + 1 < diff.ops().len());
            stretches.push(Stretch::Same(shortened(&old, after_change, before_change)));
            continue;
        }
        stretches.extend((!old.is_empty()).then_some(Stretch::Removed(old)));
        stretches.extend((!new.is_empty()).then_some(Stretch::Added(new)));
    }
    stretches
}

fn shortened(text: &str, keeps_start: bool, keeps_end: bool) -> String {
    let [start, end] = [keeps_start, keeps_end].map(|keeps| usize::from(keeps) * CONTEXT_BYTES);
    if text.len() <= start + end + CONTEXT_BYTES {
        return text.to_owned();
    }
    let (start, end) = (text.floor_char_boundary(start), text.ceil_char_boundary(text.len() - end));
    format!("{} … {}", &text[..start], &text[end..])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_change_deep_in_a_long_text_is_what_shows() {
        let long = "ein schönes Wort ".repeat(500);
        let stretches = between(&format!("{long}old {long}"), &format!("{long}new {long}"));
        let [Stretch::Same(before), removed, added, Stretch::Same(after)] = &stretches[..] else {
            panic!("{stretches:?}")
        };
        assert_eq!(
            [removed, added],
            [&Stretch::Removed("old".into()), &Stretch::Added("new".into())]
        );
        assert!(
            before.starts_with(" … ") && after.ends_with(" … ") && before.len() + after.len() < 140
        );
    }
}
