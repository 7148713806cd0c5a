//! Reads a plan's Markdown: the opening text, then a section for each task.

use std::ops::Range;

use goal_core::plan::{Flaw, Outline, TaskName, order};
use goal_core::text;
use goal_settings::{Arity, Key};
use pulldown_cmark::{CodeBlockKind, Event, HeadingLevel, Parser, Tag};

use super::lines::{self, Field, Line};
use crate::home::Name;

const MAX_TASKS: usize = 5_000;
const TITLE_CHARS: usize = 72;
/// A longer value after an unknown word is more likely a sentence than an option's.
const OPTION_WORDS: usize = 2;

/// Something to say about a line, which is counted from 1.
pub type Remark = (usize, String);

#[derive(Debug)]
pub struct PlanFile {
    pub opening: String,
    pub sections: Vec<Section>,
    /// Positions in `sections`, in the order in which one job would take them.
    pub order: Vec<usize>,
    pub warnings: Vec<Remark>,
}

#[derive(Debug)]
pub struct Section {
    pub line: usize,
    pub name: Name,
    /// Each with its line.
    after: Vec<(usize, TaskName)>,
    pub options: Vec<(usize, Key, String)>,
    /// The heading, then the prose.
    pub text: String,
    title: String,
}

impl Section {
    pub fn outline(&self) -> Outline {
        let after = self.after.iter().map(|(_, name)| name.clone()).collect();
        Outline { name: self.name.as_str().into(), title: self.title.clone(), after }
    }
}

/// A line of the file.
#[derive(Clone, Copy)]
struct Source<'a> {
    number: usize,
    text: &'a str,
    kind: Kind,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    Heading,
    /// In a fenced code block or a comment.
    Verbatim,
    /// In an indented code block, which its author may not have meant as one.
    Indented,
    Other,
}

pub fn parse(text: &str) -> Result<PlanFile, Remark> {
    let text = text::plain(text);
    let lines = classify(&text)?;
    let mut parts = lines.chunk_by(|_, next| next.kind != Kind::Heading).peekable();
    let opening = parts.next_if(|part| part[0].kind != Kind::Heading).unwrap_or_default();
    let mut warnings: Vec<Remark> = misplaced(opening).collect();
    let mut sections = Vec::new();
    for part in parts {
        if sections.len() == MAX_TASKS {
            return Err((part[0].number, format!("a plan may have up to {MAX_TASKS} tasks")));
        }
        sections.push(section(part[0], &part[1..], &mut warnings)?);
    }
    if sections.is_empty() {
        return Err((1, "there is no task; begin each with a line such as `## parser`".to_owned()));
    }
    let outlines: Vec<Outline> = sections.iter().map(Section::outline).collect();
    let order = order(&outlines).map_err(|flaw| explain(flaw, &sections))?;
    Ok(PlanFile { opening: joined(opening), sections, order, warnings })
}

fn classify(text: &str) -> Result<Vec<Source<'_>>, Remark> {
    let starts: Vec<usize> =
        [0].into_iter().chain(text.match_indices('\n').map(|(at, _)| at + 1)).collect();
    let index = |offset: usize| starts.partition_point(|start| *start <= offset) - 1;
    let span =
        |bytes: &Range<usize>| index(bytes.start)..=index(bytes.end.max(bytes.start + 1) - 1);
    let mut lines: Vec<Source> = (1..)
        .zip(text.split('\n'))
        .map(|(number, text)| Source { number, text, kind: Kind::Other })
        .collect();
    let is_heading = |line: &Source| line.text.trim_start().starts_with("##");
    let mut depth = 0;
    // A sentence that begins with `<form>` would take the next heading for a part of that.
    let without_tags =
        text.split("<!--").map(|it| it.replace('<', "(")).collect::<Vec<_>>().join("<!--");
    for (event, bytes) in Parser::new(&without_tags).into_offset_iter() {
        let Event::Start(tag) = event else {
            depth -= usize::from(matches!(event, Event::End(_)));
            continue;
        };
        let covered = &mut lines[span(&bytes)];
        match tag {
            // Text above a line of dashes is a heading too, but nobody means a task by it.
            Tag::Heading { level: HeadingLevel::H2, .. }
                if depth == 0 && is_heading(&covered[0]) =>
            {
                covered[0].kind = Kind::Heading;
            }
            Tag::CodeBlock(CodeBlockKind::Indented) => {
                covered.iter_mut().for_each(|line| line.kind = Kind::Indented);
            }
            Tag::CodeBlock(_) | Tag::HtmlBlock
                if !is_closed(&tag, covered) && covered.iter().any(is_heading) =>
            {
                let what = if tag == Tag::HtmlBlock { "comment" } else { "code block" };
                let why = format!("this {what} is never closed, so it swallows the tasks below it");
                return Err((covered[0].number, why));
            }
            Tag::CodeBlock(_) | Tag::HtmlBlock => {
                covered.iter_mut().for_each(|line| line.kind = Kind::Verbatim);
            }
            _ => {}
        }
        depth += 1;
    }
    Ok(lines)
}

fn is_closed(tag: &Tag, block: &[Source]) -> bool {
    block[1..].last().is_some_and(|last| match tag {
        Tag::HtmlBlock => last.text.contains("-->"),
        _ => ["```", "~~~"].iter().any(|it| last.text.trim_end().ends_with(it)),
    })
}

fn section(
    heading: Source,
    body: &[Source],
    warnings: &mut Vec<Remark>,
) -> Result<Section, Remark> {
    let words = heading.text.trim().trim_start_matches('#').trim();
    let name = Name::after(words).ok_or_else(|| {
        (heading.number, "a task's heading is its name, so it needs a letter or a digit".to_owned())
    })?;
    let (mut after, mut options) = (Vec::new(), Vec::<(usize, Key, String)>::new());
    let mut rest = body;
    while let [Source { number, text, kind: Kind::Other }, below @ ..] = rest {
        let is_amid_options =
            below.first().is_some_and(|it| matches!(lines::read(it.text), Line::Option(..)));
        match lines::read(text) {
            Line::Blank => {}
            Line::Option(Field::After, names) => {
                for given in names.split(',').map(str::trim).filter(|name| !name.is_empty()) {
                    let name =
                        Name::after(given).map_or_else(|| given.to_owned(), |it| it.to_string());
                    after.push((*number, name.as_str().into()));
                }
            }
            Line::Option(Field::Setting(key), value) => {
                let earlier = options.iter().find(|(_, other, _)| *other == key);
                if let Some((line, ..)) = earlier.filter(|_| key.arity() != Arity::Repeating) {
                    return Err((*number, format!("this option is given in line {line} already")));
                }
                let is_bare_switch = value.is_empty() && key.arity() == Arity::Switch;
                options.push((
                    *number,
                    key,
                    if is_bare_switch { "true" } else { value }.to_owned(),
                ));
            }
            Line::Misspelt(word, meant) => {
                let why = format!(
                    "`{word}` is no option; write `{meant}`, or reword the line if it is text"
                );
                return Err((*number, why));
            }
            Line::Unknown(word, value)
                if is_amid_options || value.split_whitespace().count() <= OPTION_WORDS =>
            {
                let why =
                    "is no option that a task can have; if it is text, begin it with a capital";
                return Err((*number, format!("`{word}` {why}")));
            }
            Line::Unknown(word, _) => {
                warnings.push((*number, format!("`{word}` is no option, so this line is text")));
                break;
            }
            Line::Prose => break,
        }
        rest = below;
    }
    warnings.extend(misplaced(rest));
    let prose = joined(rest);
    // A heading of one word is only a name.
    let title = prose.lines().next().filter(|_| !words.contains(' ')).unwrap_or(words);
    Ok(Section {
        line: heading.number,
        name,
        after,
        options,
        title: text::one_line(title, TITLE_CHARS),
        text: format!("## {words}\n{prose}").trim_end().to_owned(),
    })
}

/// The lines of `prose` that were likely meant as an option or a heading.
fn misplaced<'a>(prose: &'a [Source]) -> impl Iterator<Item = Remark> + 'a {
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
        Some((line.number, format!("this line is text: {why}")))
    })
}

fn joined(lines: &[Source]) -> String {
    let lines: Vec<&str> = lines.iter().map(|line| line.text).collect();
    lines.join("\n").trim_start_matches('\n').trim_end().to_owned()
}

fn explain(flaw: Flaw, sections: &[Section]) -> Remark {
    let line_of = |task: &Section, name: &str| {
        task.after
            .iter()
            .find(|(_, other)| other.as_str() == name)
            .map_or(task.line, |(line, _)| *line)
    };
    match flaw {
        Flaw::Repeated(first, second) => {
            let Section { name, line, .. } = &sections[first];
            (
                sections[second].line,
                format!("the name `{name}` is repeated: line {line} has it too"),
            )
        }
        Flaw::Unknown(task, name) => (
            line_of(&sections[task], name.as_str()),
            format!("unknown name: no task is called `{name}`"),
        ),
        Flaw::Cycle(tasks) => {
            let round = tasks.iter().chain(&tasks[..1]);
            let names: Vec<String> = round.map(|task| sections[*task].name.to_string()).collect();
            let why = format!("these tasks are in a cycle: {}", names.join(" after "));
            (line_of(&sections[tasks[0]], &names[1]), why)
        }
    }
}

#[cfg(test)]
mod tests;
