//! Plans whose tasks are the items of a list: boxes to tick, or numbered steps.

use std::ops::Range;
use std::sync::LazyLock;

use regex::bytes::Regex;

use super::document::{Document, Kind, Source, joined};
use super::entry::{Entry, Names, PlanFile, Standing};
use super::options;
use super::remark::{Remark, Shape};
use super::titles::{self, pattern};
use super::validation::Validation;

const TAB_WIDTH: usize = 4;

/// An item of a list, with all that is nested under it.
pub struct Item<'a> {
    /// Positions among the document's lines.
    pub span: Range<usize>,
    mark: Mark,
    has_number: bool,
    words: &'a str,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Mark {
    NoBox,
    /// Also a box such as `[-]`, whose work has only begun.
    Open,
    /// Kiro writes `[ ]*`.
    Optional,
    Ticked,
}

impl<'a> Item<'a> {
    fn on(line: &Source<'a>) -> Option<Self> {
        static START: LazyLock<Regex> = LazyLock::new(|| {
            pattern(
                r"^\s*(?:(?:[-*+]|(?<number>\d+)[.)])\s+)?(?:\[(?<box>[ x~/>-]?)\](?<optional>\\?\*)?\s+)?",
            )
        });
        if line.kind != Kind::Other {
            return None;
        }
        let start = START.captures(line.text.as_bytes())?;
        let mark = match start.name("box").map(|it| it.as_bytes()) {
            None => Mark::NoBox,
            Some(b"x" | b"X") => Mark::Ticked,
            Some(_) if start.name("optional").is_some() => Mark::Optional,
            Some(_) => Mark::Open,
        };
        let words = line.text[start.get_match().end()..].trim();
        let is_item = !line.text[..start.get_match().end()].trim().is_empty() && !words.is_empty();
        let has_number = start.name("number").is_some();
        is_item.then(|| Self { span: line.number - 1..line.number, mark, has_number, words })
    }

    pub fn has_box(&self) -> bool {
        self.mark != Mark::NoBox
    }

    pub fn is_open(&self) -> bool {
        self.mark == Mark::Open
    }

    pub fn is_ticked(&self) -> bool {
        self.mark == Mark::Ticked
    }

    /// The number that its words begin with.
    pub fn label(&self) -> Option<String> {
        titles::label(self.words)
    }

    /// Whether it is a step of a numbered list, with no box.
    pub fn is_step(&self) -> bool {
        self.has_number && !self.has_box()
    }
}

fn indent(line: &Source) -> usize {
    let blanks = line.text.chars().take_while(|c| c.is_whitespace());
    blanks.map(|c| if c == '\t' { TAB_WIDTH } else { 1 }).sum()
}

/// The items of `lines` that are `wanted` and lie in no other such item.
pub fn outermost<'a>(lines: &[Source<'a>], wanted: fn(&Item<'a>) -> bool) -> Vec<Item<'a>> {
    let mut items: Vec<Item> = Vec::new();
    let mut rest = lines;
    while let [first, below @ ..] = rest {
        rest = below;
        let Some(mut item) = Item::on(first).filter(wanted) else { continue };
        let mut follows_blank = false;
        for line in below {
            // Markdown lets a sentence go on in the next line with no indent.
            let goes_on = !follows_blank && line.kind == Kind::Other && Item::on(line).is_none();
            follows_blank = line.is_blank();
            if follows_blank {
                continue;
            }
            if line.is_heading() || indent(line) <= indent(first) && !goes_on {
                break;
            }
            item.span.end = line.number;
        }
        rest = &below[item.span.len() - 1..];
        // Kiro may write `2.1` under `2.` with no indent.
        let is_part_of = |whole: &&mut Item| {
            whole
                .label()
                .zip(item.label())
                .is_some_and(|(whole, own)| own.starts_with(&format!("{whole}.")))
        };
        let is_next = |whole: &&mut Item| {
            lines[whole.span.end + 1 - lines[0].number..item.span.start + 1 - lines[0].number]
                .iter()
                .all(Source::is_blank)
        };
        match items.last_mut().filter(is_part_of).filter(is_next) {
            Some(whole) => whole.span.end = item.span.end,
            None => items.push(item),
        }
    }
    items
}

/// Whether `lines` have boxes, and none of those is open.
pub fn is_all_ticked(lines: &[Source]) -> bool {
    let boxes = outermost(lines, Item::has_box);
    boxes.iter().any(|it| it.mark == Mark::Ticked) && !boxes.iter().any(Item::is_open)
}

/// Makes a task of each of `items`.
pub fn read(
    document: &Document,
    items: &[Item],
    validation: Validation,
) -> Result<PlanFile, Remark> {
    let shape =
        if items.iter().any(Item::has_box) { Shape::Checklist } else { Shape::NumberedList };
    let mut plan = PlanFile::new(shape, Vec::new());
    let mut names = Names::default();
    for item in items {
        let entry = entry(document, item, &mut names, &mut plan)?;
        plan.tasks.push(entry);
    }
    let taken = items.iter().map(|item| item.span.clone()).chain(validation.spans.clone());
    (plan.context, plan.context_titles) = document.context(taken);
    validation.add_to(&mut plan);
    Ok(plan)
}

fn entry(
    document: &Document,
    item: &Item,
    names: &mut Names,
    plan: &mut PlanFile,
) -> Result<Entry, Remark> {
    let unmarked = if item.has_box() { None } else { titles::without_done_mark(item.words) };
    let words = unmarked.as_deref().unwrap_or(item.words);
    let is_labelled = titles::numbering(words).is_some();
    let title = if is_labelled { titles::subject(words) } else { words }.replace("**", "");
    let mut entry = Entry::new(Some(item.span.start + 1), names.for_words(&title), &title, "");
    entry.is_numbered = item.has_number || is_labelled;
    entry.standing = match item.mark {
        Mark::Ticked => Standing::Done,
        Mark::NoBox if unmarked.is_some() => Standing::Done,
        Mark::Optional => Standing::Dropped("marked as optional".to_owned()),
        Mark::Open | Mark::NoBox => Standing::Open,
    };

    let nested = &document.lines[item.span.start + 1..item.span.end];
    let boxes: Vec<Item> = nested.iter().filter_map(Item::on).filter(Item::has_box).collect();
    if entry.standing == Standing::Done
        && let Some(open) = boxes.iter().find(|it| it.is_open())
    {
        let why = "this open box lies under a ticked one; untick that to have it done";
        plan.passed_over.push(Remark::at(open.span.start + 1, why));
    }
    let details = options::take_if_any(&mut entry, nested, &mut plan.warnings)?;
    let heading = document.around_line(item.span.start).next();
    let parts = [
        Some(entry.text.clone()),
        Some(joined(details)).filter(|text| !text.is_empty()),
        legend(details),
        heading.map(|it| format!("\nThe plan lists it under \"{}\".", it.title)),
    ];
    entry.text = parts.into_iter().flatten().collect::<Vec<_>>().join("\n");
    Ok(entry)
}

/// Tells an agent what the marks among `lines` mean, if they have any but open boxes.
pub fn legend(lines: &[Source]) -> Option<String> {
    let has = |mark| lines.iter().filter_map(Item::on).any(|item| item.mark == mark);
    let sentences = [
        has(Mark::Ticked).then_some("The ticked items are done already."),
        has(Mark::Optional).then_some("An item with `*` after its box is optional."),
    ];
    let sentences: Vec<&str> = sentences.into_iter().flatten().collect();
    (!sentences.is_empty()).then(|| format!("\n{}", sentences.join(" ")))
}
