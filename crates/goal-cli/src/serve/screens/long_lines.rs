//! Shortens the long lines of a patch so that what has changed in them stays.

/// The rest of a longer line is left to `goal diff`.
const LINE_CHARS: usize = 1_000;
/// How much of what is unchanged stays on each side of a change.
const CONTEXT_CHARS: usize = 60;

pub fn is_long(line: &str) -> bool {
    line.chars().nth(LINE_CHARS).is_some()
}

/// `counterpart` is the line that this one replaces, or is replaced by.
pub fn shortened(line: &str, counterpart: Option<&str>) -> String {
    if !is_long(line) {
        return line.to_owned();
    }
    let own: Vec<char> = line.chars().collect();
    let other: Vec<char> = counterpart.unwrap_or_default().chars().collect();
    let is_same = |(one, other): &(&char, &char)| one == other;
    let same_start = own.iter().zip(&other).take_while(is_same).count();
    let ends = own[same_start..].iter().rev().zip(other[same_start..].iter().rev());
    let same_end = ends.take_while(is_same).count();

    let (before, rest) = own.split_at(same_start.saturating_sub(CONTEXT_CHARS));
    let (changed, after) = rest.split_at(rest.len() - same_end.saturating_sub(CONTEXT_CHARS));
    [gap(before.len(), "unchanged "), both_ends(changed), gap(after.len(), "unchanged ")].concat()
}

fn both_ends(characters: &[char]) -> String {
    let Some(excess @ 1..) = characters.len().checked_sub(LINE_CHARS) else {
        return String::from_iter(characters);
    };
    let (start, rest) = characters.split_at(LINE_CHARS / 2);
    [String::from_iter(start), gap(excess, "more "), String::from_iter(&rest[excess..])].concat()
}

fn gap(count: usize, kind: &str) -> String {
    if count == 0 { String::new() } else { format!("[… {count} {kind}characters …]") }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_change_shows_wherever_it_is_in_a_long_line() {
        for place in [0, 700, 1_500, 3_000] {
            let line = |word| format!("{}{word}{}", "é".repeat(place), "z".repeat(3_000 - place));
            let shown = shortened(&line("new"), Some(&line("old")));
            assert!(shown.contains("new") && shown.chars().count() < 250, "{shown}");
        }
        let alone = shortened(&format!("start{}end", "x".repeat(3_000)), None);
        assert!(
            alone.starts_with("start") && alone.ends_with("end") && alone.contains("2008 more")
        );
    }
}
