//! Plans whose tasks are numbered headings, which run in order.

use std::collections::BTreeSet;

use super::checklist::{Item, is_all_ticked, legend, outermost};
use super::document::{Document, Section, joined};
use super::entry::{Entry, Names, PlanFile, Standing};
use super::options;
use super::remark::{Remark, Shape};
use super::titles::{self, Numbering};
use super::validation::Validation;
use crate::home::Name;

/// The sections that are numbered work. None lies in another.
pub fn find<'a>(document: &'a Document) -> Vec<&'a Section<'a>> {
    let has_boxes =
        |section: &Section| !outermost(document.body(section), Item::has_box).is_empty();
    let lies_in_reference = |section: &Section| {
        let mut around = document.around(section);
        around.any(|it| titles::numbering(it.title).is_none() && titles::is_any_reference(it.title))
    };
    let numbered = document.below_title().iter();
    let numbered: Vec<_> =
        numbered.filter_map(|it| Some((it, titles::numbering(it.title)?))).collect();
    let of_kind = |wanted: &dyn Fn(&Section, Numbering) -> bool| -> Vec<&Section> {
        numbered.iter().filter(|(it, kind)| wanted(it, *kind)).map(|(it, _)| *it).collect()
    };

    let tasks = of_kind(&|_, kind| kind == Numbering::Task);
    let is_work = |section: &Section, kind| match kind {
        Numbering::Task | Numbering::Step => true,
        Numbering::Phase => !holds_any(section, &tasks),
        Numbering::Bare => false,
    };
    let mut found = of_kind(&|it, kind| is_work(it, kind) && !lies_in_reference(it));
    if found.is_empty() {
        found = of_kind(&is_work);
    }
    if found.is_empty() {
        let bare = of_kind(&|it, _| {
            has_boxes(it) || !lies_in_reference(it) && !titles::is_any_reference(it.title)
        });
        let is_mere_group = |it: &Section| titles::is_group(it.title) && holds_any(it, &bare);
        found = bare
            .iter()
            .copied()
            .filter(|it| !is_mere_group(it) && !titles::holds_no_work(it.title))
            .collect();
    }
    found.dedup_by(|section, above| above.holds(section));

    // Where the work is in boxes, a phase or a chapter without any only describes it.
    if found.iter().any(|it| has_boxes(it)) {
        found.retain(|it| {
            has_boxes(it)
                || matches!(titles::numbering(it.title), Some(Numbering::Task | Numbering::Step))
        });
        let level = found.iter().map(|it| it.level).min().unwrap_or_default();
        let is_unnumbered_work = |it: &&Section| {
            it.level == level
                && titles::numbering(it.title).is_none()
                && !titles::is_any_reference(it.title)
                && !titles::is_group(it.title)
                && !lies_in_reference(it)
                && has_boxes(it)
                && !holds_any(it, &found)
        };
        let others: Vec<_> = document.below_title().iter().filter(is_unnumbered_work).collect();
        if others.len() < found.len() {
            found.extend(others);
            found.sort_by_key(|it| it.span.start);
        }
    }
    found
}

/// `others` must be in the order of the file.
fn holds_any(section: &Section, others: &[&Section]) -> bool {
    let next = others.partition_point(|other| other.span.start <= section.span.start);
    others.get(next).is_some_and(|other| section.holds(other))
}

/// Whether the line at `position` lies in one of `sections`, which must be in the order of the file.
fn cover(sections: &[&Section], position: usize) -> bool {
    let begun = sections.partition_point(|it| it.span.start <= position);
    sections[..begun].last().is_some_and(|it| it.span.contains(&position))
}

pub fn read(document: &Document, sections: &[&Section]) -> Result<PlanFile, Remark> {
    refuse_alternatives(document, sections)?;
    let validation = Validation::find(document, |it| !cover(sections, it.span.start));
    let mut plan = PlanFile::new(Shape::NumberedHeadings, Vec::new());
    let (index, others) = boxes_outside(document, sections);
    let ticked: BTreeSet<String> =
        index.iter().filter(|it| it.is_ticked()).filter_map(Item::label).collect();
    plan.passed_over.extend(passed_over(document, sections, others, &validation)?);
    let mut names = Names::default();
    for section in sections {
        let body = document.body(section);
        let unmarked = titles::without_done_mark(section.title);
        let heading = unmarked.as_deref().unwrap_or(section.title);
        let name = names.unused(Name::after(heading));
        let mut entry = Entry::new(Some(section.line()), name, titles::subject(heading), "");
        let details = options::take_if_any(&mut entry, body, &mut plan.warnings)?;
        entry.text =
            format!("## {heading}\n{}\n{}", joined(details), legend(details).unwrap_or_default());
        entry.text.truncate(entry.text.trim_end().len());
        if Name::after(heading).as_ref() != Some(&entry.name) {
            entry.text.replace_range(.."## ".len(), super::entry::OWN_HEADING);
        }
        entry.is_numbered = true;
        let is_marked_done = unmarked.is_some()
            || titles::label(heading).is_some_and(|label| ticked.contains(&label))
            || document.introduction(section).iter().any(|line| titles::says_done(line.text))
            || document.around(section).any(|it| titles::without_done_mark(it.title).is_some());
        if is_marked_done || is_all_ticked(body) {
            entry.standing = Standing::Done;
        }
        plan.tasks.push(entry);
    }
    let taken = sections.iter().map(|it| it.span.clone()).chain(validation.spans.clone());
    (plan.context, plan.context_titles) = document.context(taken);
    validation.add_to(&mut plan);
    Ok(plan)
}

fn refuse_alternatives(document: &Document, sections: &[&Section]) -> Result<(), Remark> {
    let mut ways = sections
        .iter()
        .filter_map(|it| document.around(it).find(|it| titles::is_alternative(it.title)));
    let Some(first) = ways.next() else { return Ok(()) };
    let Some(other) = ways.find(|other| other.span != first.span) else { return Ok(()) };
    let why = format!(
        "this is ambiguous: \"{}\" and \"{}\" both have steps; keep only the one that you want",
        first.title, other.title
    );
    Err(Remark::at(other.line(), why))
}

/// The boxes under none of `sections`: those that stand for one of them, as an index, and the others.
pub fn boxes_outside<'a>(
    document: &Document<'a>,
    sections: &[&Section],
) -> (Vec<Item<'a>>, Vec<Item<'a>>) {
    let labels: BTreeSet<String> =
        sections.iter().filter_map(|it| titles::label(it.title)).collect();
    let mut boxes = outermost(&document.lines, Item::has_box);
    boxes.retain(|it| !cover(sections, it.span.start));
    boxes.into_iter().partition(|it| it.label().is_some_and(|label| labels.contains(&label)))
}

/// Names the open boxes `outside` any task, and refuses a file that is mostly those.
fn passed_over(
    document: &Document,
    sections: &[&Section],
    mut outside: Vec<Item>,
    validation: &Validation,
) -> Result<Option<Remark>, Remark> {
    let inside: usize =
        sections.iter().map(|it| outermost(document.body(it), Item::has_box).len()).sum();
    outside.retain(|it| {
        it.is_open() && !validation.spans.iter().any(|span| span.contains(&it.span.start))
    });
    let Some(first) = outside.first() else { return Ok(None) };
    let may_be_work = |item: &&Item| {
        !document.around_line(item.span.start).any(|it| titles::is_any_reference(it.title))
    };
    let rivals: Vec<_> = outside.iter().filter(may_be_work).collect();
    if rivals.len() > inside.max(sections.len()) {
        let why = format!(
            "this is ambiguous: the tasks could be the open boxes from here on, or the numbered \
             headings from line {}; move the boxes under those headings, or take the numbers out",
            sections[0].line()
        );
        return Err(Remark::at(rivals[0].span.start + 1, why));
    }
    let why =
        format!("open boxes under no numbered heading are only context ({} in all)", outside.len());
    Ok(Some(Remark::at(first.span.start + 1, why)))
}
