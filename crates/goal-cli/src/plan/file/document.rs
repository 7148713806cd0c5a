//! A Markdown file as lines, and as the sections that its headings make.

use std::ops::Range;

use pulldown_cmark::{CodeBlockKind, Event, Parser, Tag};

use super::remark::Remark;
use super::titles::numbering;

/// A line of the file.
#[derive(Clone, Copy)]
pub struct Source<'a> {
    pub number: usize,
    pub text: &'a str,
    pub kind: Kind,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    /// With its number of `#`.
    Heading(usize),
    /// In a fenced code block.
    Code,
    Comment,
    /// In an indented code block, which its author may not have meant as one.
    Indented,
    Other,
}

pub struct Document<'a> {
    pub lines: Vec<Source<'a>>,
    /// In the order of their headings.
    pub sections: Vec<Section<'a>>,
}

/// A heading and all that stands beneath it.
#[derive(Clone)]
pub struct Section<'a> {
    pub level: usize,
    pub title: &'a str,
    /// Positions among the document's lines, from the heading to the end of the last subsection.
    pub span: Range<usize>,
    /// The position of the section that it lies in.
    parent: Option<usize>,
}

impl<'a> Document<'a> {
    pub fn parse(text: &'a str) -> Result<Self, Remark> {
        let lines = classify(text)?;
        let mut sections: Vec<Section> = Vec::new();
        let mut unclosed: Vec<usize> = Vec::new();
        for (position, line) in lines.iter().enumerate() {
            let Kind::Heading(level) = line.kind else { continue };
            while let Some(closed) = unclosed.pop_if(|open| sections[*open].level >= level) {
                sections[closed].span.end = position;
            }
            let title = line.text.trim().trim_start_matches('#').trim();
            let parent = unclosed.last().copied();
            unclosed.push(sections.len());
            sections.push(Section { level, title, span: position..lines.len(), parent });
        }
        Ok(Self { lines, sections })
    }

    /// The lines beneath a section's heading.
    pub fn body(&self, section: &Section) -> &[Source<'a>] {
        &self.lines[section.span.start + 1..section.span.end]
    }

    /// The lines between a section's heading and its first subsection.
    pub fn introduction(&self, section: &Section) -> &[Source<'a>] {
        self.body(section).split(Source::is_heading).next().unwrap_or_default()
    }

    /// Whether its heading is the file's title, which says nothing of what lies beneath it.
    fn is_title(&self, section: &Section) -> bool {
        let is_first = self.sections.first().is_some_and(|first| first.span == section.span);
        let is_one_of_several =
            numbering(section.title).is_some() && section.span.end < self.lines.len();
        is_first && section.level == 1 && !is_one_of_several
    }

    /// The sections that `section` lies in, the nearest first.
    pub fn around(&self, section: &Section) -> impl Iterator<Item = &Section<'a>> {
        let parent = |section: &Section| Some(&self.sections[section.parent?]);
        std::iter::successors(parent(section), move |section| parent(section))
            .filter(|it| !self.is_title(it))
    }

    /// The sections that the line at `position` lies in, the nearest first.
    pub fn around_line(&self, position: usize) -> impl Iterator<Item = &Section<'a>> {
        let begun = self.sections.partition_point(|section| section.span.start <= position);
        let nearest = self.sections[..begun].last().filter(|it| !self.is_title(it));
        nearest.into_iter().flat_map(|section| [section].into_iter().chain(self.around(section)))
    }

    /// Every section but that of the file's title.
    pub fn below_title(&self) -> &[Section<'a>] {
        match self.sections.split_first() {
            Some((first, rest)) if self.is_title(first) => rest,
            _ => &self.sections,
        }
    }

    /// The text outside the `taken` lines, without the headings that then have nothing beneath them,
    /// and the titles of its sections.
    pub fn context(&self, taken: impl IntoIterator<Item = Range<usize>>) -> (String, Vec<String>) {
        let mut is_kept = vec![true; self.lines.len()];
        taken.into_iter().for_each(|span| is_kept[span].fill(false));
        let mut titles = Vec::new();
        for section in self.below_title() {
            let has_text = section.span.clone().any(|position| {
                let line = &self.lines[position];
                is_kept[position] && !line.is_heading() && line.text.contains(char::is_alphanumeric)
            });
            if !has_text {
                is_kept[section.span.clone()].fill(false);
            } else if section.level <= 2 {
                titles.push(section.title.to_owned());
            }
        }
        let mut kept: Vec<Source> =
            self.lines.iter().filter(|line| is_kept[line.number - 1]).copied().collect();
        kept.dedup_by(|line, above| line.is_blank() && above.is_blank() && line.kind != Kind::Code);
        (joined(&kept), titles)
    }
}

impl Section<'_> {
    pub const fn line(&self) -> usize {
        self.span.start + 1
    }

    pub fn holds(&self, other: &Self) -> bool {
        self.span.start < other.span.start && other.span.end <= self.span.end
    }
}

impl Source<'_> {
    pub const fn is_heading(&self) -> bool {
        matches!(self.kind, Kind::Heading(_))
    }

    pub fn is_blank(&self) -> bool {
        self.text.trim().is_empty()
    }
}

pub fn joined(lines: &[Source]) -> String {
    let lines: Vec<&str> = lines.iter().map(|line| line.text).collect();
    lines.join("\n").trim_start_matches('\n').trim_end().to_owned()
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
    let may_be_task = |line: &Source| {
        ["##", "- [ ]"].iter().any(|start| line.text.trim_start().starts_with(start))
    };
    let mut depth = 0;
    // Tags are hidden from the parser, which would otherwise take a sentence that begins with
    // `<form>` for a block of HTML, and the next heading for a part of that block.
    let without_tags =
        text.split("<!--").map(|it| it.replace('<', "(")).collect::<Vec<_>>().join("<!--");
    for (event, bytes) in Parser::new(&without_tags).into_offset_iter() {
        let Event::Start(tag) = event else {
            depth -= usize::from(matches!(event, Event::End(_)));
            continue;
        };
        let covered = &mut lines[span(&bytes)];
        let kind = match tag {
            Tag::CodeBlock(CodeBlockKind::Indented) => Some(Kind::Indented),
            Tag::CodeBlock(_) => Some(Kind::Code),
            Tag::HtmlBlock => Some(Kind::Comment),
            // Text above a line of dashes is a heading too, but nobody means a task by it.
            Tag::Heading { level, .. } if depth == 0 && covered[0].text.trim().starts_with('#') => {
                covered[0].kind = Kind::Heading(level as usize);
                None
            }
            _ => None,
        };
        if let Some(kind) = kind {
            if !is_closed(kind, covered) && covered.iter().any(may_be_task) {
                let what = if kind == Kind::Comment { "comment" } else { "code block" };
                let why = format!("this {what} is never closed, so it swallows the tasks below it");
                return Err(Remark::at(covered[0].number, why));
            }
            covered.iter_mut().for_each(|line| line.kind = kind);
        }
        depth += 1;
    }
    Ok(lines)
}

fn is_closed(kind: Kind, block: &[Source]) -> bool {
    let is_fence =
        |line: &Source| ["```", "~~~"].iter().any(|it| line.text.trim_end().ends_with(it));
    match kind {
        Kind::Comment => block.last().is_some_and(|last| last.text.contains("-->")),
        Kind::Code => block[1..].last().is_some_and(is_fence),
        _ => true,
    }
}
