//! The examples in documentation that run as tests. They cannot be taken apart from their code.

use std::collections::BTreeSet;

/// Whether an example of `old` is no longer in `new` as it was.
pub fn has_lost_any(path: &str, old: &str, new: &str) -> bool {
    !all_in(path, old).is_subset(&all_in(path, new))
}

pub fn all_in<'a>(path: &str, text: &'a str) -> BTreeSet<[&'a str; 2]> {
    if path.ends_with(".rs") { rust_assertions(text) } else { python_sessions(text) }
}

/// The assertions in doc comments, each with its block's opening fence, where `ignore` turns it off.
fn rust_assertions(text: &str) -> BTreeSet<[&str; 2]> {
    let mut found = BTreeSet::new();
    let mut fence = None;
    for line in text.lines().map(str::trim) {
        let Some(line) = line.strip_prefix("///").or_else(|| line.strip_prefix("//!")) else {
            continue;
        };
        match (line.trim(), fence) {
            (line, None) if line.starts_with("```") => fence = Some(line),
            (line, Some(_)) if line.starts_with("```") => fence = None,
            (line, Some(fence)) if line.contains("assert") && !fence.contains("ignore") => {
                found.insert([fence, line]);
            }
            _ => {}
        }
    }
    found
}

/// Each prompt with the line that answers it.
fn python_sessions(text: &str) -> BTreeSet<[&str; 2]> {
    let lines: Vec<&str> = text.lines().map(str::trim).collect();
    let is_answer =
        |line: &str| !line.is_empty() && !line.starts_with(">>>") && !line.starts_with("\"\"\"");
    let pairs = lines.array_windows().copied();
    pairs.filter(|[prompt, answer]| prompt.starts_with(">>> ") && is_answer(answer)).collect()
}
