//! Tells a task's options from its prose, one line at a time.

use goal_settings::Key;
use goal_settings::plan::nearest_flag;

const AFTER: &str = "after";
/// A word that is this like an option's name is taken for a misspelling of it.
const NEAR: f64 = 0.7;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Field {
    After,
    Setting(Key),
}

#[derive(Debug, PartialEq, Eq)]
pub enum Line<'a> {
    Blank,
    Option(Field, &'a str),
    /// `word: value`, where the word is almost this option's name.
    Misspelt(&'a str, &'static str),
    /// `word: value`, where the word is in lower case and like no option's name.
    Unknown(&'a str, &'a str),
    Prose,
}

impl Field {
    fn name(self) -> &'static str {
        match self {
            Self::After => AFTER,
            Self::Setting(key) => key.flag().unwrap_or(key.name()),
        }
    }
}

pub fn read(line: &str) -> Line<'_> {
    let line = line.trim();
    if line.is_empty() {
        return Line::Blank;
    }
    let item = line.strip_prefix("- ").or_else(|| line.strip_prefix("* "));
    let Some((word, value)) = item.unwrap_or(line).split_once(':') else { return Line::Prose };
    let word = word.trim();
    let value = value.trim();
    let is_word = |c: char| c.is_ascii_alphanumeric() || matches!(c, '-' | '_' | ' ');
    if word.is_empty() || !word.chars().all(is_word) || value.starts_with("//") {
        return Line::Prose;
    }
    let after = (Field::After, strsim::normalized_damerau_levenshtein(&word.to_lowercase(), AFTER));
    let setting = nearest_flag(word).map(|(key, likeness)| (Field::Setting(key), likeness));
    let (field, likeness) = setting.filter(|setting| setting.1 > after.1).unwrap_or(after);
    // A sentence may begin with `Checks:`, and a list may hold anything.
    let looks_like_option = word.starts_with(|c: char| !c.is_ascii_uppercase()) && item.is_none();
    match field.name() {
        name if name == word => Line::Option(field, without_backticks(value)),
        name if name.eq_ignore_ascii_case(word) => Line::Misspelt(word, name),
        name if likeness >= NEAR && looks_like_option => Line::Misspelt(word, name),
        _ if looks_like_option && !word.contains(' ') => Line::Unknown(word, value),
        _ => Line::Prose,
    }
}

/// Backticks mark code in Markdown, but a shell would run what the command within them prints.
fn without_backticks(value: &str) -> &str {
    let inner = value.strip_prefix('`').and_then(|rest| rest.strip_suffix('`'));
    inner.filter(|inner| !inner.contains('`')).unwrap_or(value)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn options_and_prose_are_told_apart() {
        let until = Field::Setting(Key::Until);
        for (line, expected) in [
            ("until: test a:b", Line::Option(until, "test a:b")),
            ("  - until:`make test`", Line::Option(until, "make test")),
            ("until: `a` = `b`", Line::Option(until, "`a` = `b`")),
            ("after: a, b", Line::Option(Field::After, "a, b")),
            ("untill: make", Line::Misspelt("untill", "until")),
            ("Until: make", Line::Misspelt("Until", "until")),
            ("--until: make", Line::Misspelt("--until", "until")),
            ("max turns: 3", Line::Misspelt("max turns", "max-turns")),
            ("afer: a", Line::Misspelt("afer", "after")),
            ("retries: 3", Line::Unknown("retries", "3")),
            ("Note: mind the API", Line::Prose),
            ("see the page: it says how", Line::Prose),
            ("- parser: accept commas", Line::Prose),
            ("https://example.com/spec", Line::Prose),
        ] {
            assert_eq!(read(line), expected, "{line}");
        }
    }
}
