//! The options that stand right under a task's heading or box.

use goal_settings::{Arity, Key};

use super::document::{Kind, Source};
use super::entry::Entry;
use super::lines::{self, Field, Line};
use super::remark::Remark;
use crate::home::Name;

/// A longer value after an unknown word is more likely a sentence than an option's.
const OPTION_WORDS: usize = 2;

/// Whether `body` begins with an option, or with a misspelt one.
pub fn begins_with_option(body: &[Source]) -> bool {
    let first = body.iter().find(|line| !line.is_blank());
    first.filter(|line| line.kind == Kind::Other).is_some_and(|line| match lines::read(line.text) {
        Line::Option(field, _) => {
            !line.text.trim_start().starts_with(['-', '*']) || is_usual(field)
        }
        Line::Misspelt(word, _) => word.starts_with(|c: char| !c.is_uppercase()),
        _ => false,
    })
}

/// A list in ordinary prose may well have an item such as `tests: …`, but hardly one of these.
const fn is_usual(field: Field) -> bool {
    matches!(field, Field::After | Field::Setting(Key::Until | Key::Checks | Key::HiddenChecks))
}

/// Gives `entry` the options at the top of `body`, and returns the lines that follow them.
pub fn take<'a, 'b>(
    entry: &mut Entry,
    body: &'a [Source<'b>],
    warnings: &mut Vec<Remark>,
) -> Result<&'a [Source<'b>], Remark> {
    let mut rest = body;
    while let [Source { number, text, kind: Kind::Other }, below @ ..] = rest {
        let refuse = |why| Err(Remark::at(*number, why));
        let is_amid_options =
            below.first().is_some_and(|it| matches!(lines::read(it.text), Line::Option(..)));
        match lines::read(text) {
            Line::Blank => {}
            Line::Option(Field::After, names) => {
                for given in names.split(',').map(str::trim).filter(|name| !name.is_empty()) {
                    let name =
                        Name::after(given).map_or_else(|| given.to_owned(), |it| it.to_string());
                    entry.after.push((Some(*number), name.as_str().into()));
                }
            }
            Line::Option(Field::Setting(key), value) => {
                let earlier = entry.options.iter().find(|(_, other, _)| *other == key);
                if let Some((line, ..)) = earlier
                    && key.arity() != Arity::Repeating
                {
                    return refuse(format!("this option is given in line {line} already"));
                }
                let is_bare_switch = value.is_empty() && key.arity() == Arity::Switch;
                let value = if is_bare_switch { "true" } else { value };
                entry.options.push((*number, key, value.to_owned()));
            }
            Line::Misspelt(word, meant) => {
                return refuse(format!(
                    "`{word}` is no option; write `{meant}`, or reword the line if it is text"
                ));
            }
            Line::Unknown(word, value)
                if is_amid_options || value.split_whitespace().count() <= OPTION_WORDS =>
            {
                return refuse(format!(
                    "`{word}` is no option that a task can have; if it is text, begin it with a capital"
                ));
            }
            Line::Unknown(word, _) => {
                let why = format!("`{word}` is no option, so this line is text");
                warnings.push(Remark::at(*number, why));
                break;
            }
            Line::Prose => break,
        }
        rest = below;
    }
    warnings.extend(misplaced(rest));
    Ok(rest)
}

/// For a file that was not written for `goal`, where only a clear option is taken for one.
pub fn take_if_any<'a, 'b>(
    entry: &mut Entry,
    body: &'a [Source<'b>],
    warnings: &mut Vec<Remark>,
) -> Result<&'a [Source<'b>], Remark> {
    if begins_with_option(body) { take(entry, body, warnings) } else { Ok(body) }
}

/// The lines of `prose` that were likely meant as an option or a heading.
pub fn misplaced<'a>(prose: &'a [Source]) -> impl Iterator<Item = Remark> + 'a {
    prose.iter().filter_map(|line| {
        let is_option = matches!(lines::read(line.text), Line::Option(..));
        let is_heading =
            line.text.strip_prefix("##").is_some_and(|it| it.starts_with(char::is_alphanumeric));
        let why = match line.kind {
            Kind::Indented if is_option => "an option is not indented",
            Kind::Other if is_option => "an option counts only right under a task's heading",
            Kind::Other if is_heading => "a heading has a blank after `##`",
            _ => return None,
        };
        Some(Remark::at(line.number, format!("this line is text: {why}")))
    })
}
