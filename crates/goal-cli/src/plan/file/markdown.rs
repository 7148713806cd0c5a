//! Decides what the tasks of a Markdown file are. The first shape that fits is taken.

use super::checklist::{self, Item, outermost};
use super::document::{Document, Section};
use super::entry::{PlanFile, Standing};
use super::options::begins_with_option;
use super::remark::Remark;
use super::sections::{self, NO_TASK, is_reference};
use super::validation::Validation;
use super::{headings, titles};

pub fn read(document: &Document) -> Result<PlanFile, Remark> {
    let chapters: Vec<&Section> = document.sections.iter().filter(|it| it.level == 2).collect();
    if chapters.iter().any(|it| begins_with_option(document.body(it))) {
        return sections::read_all(document);
    }
    let has_group = chapters.iter().any(|it| is_capitalised_group(it));
    let has_reference = chapters
        .iter()
        .any(|it| is_reference(it.title) || has_group && titles::is_any_reference(it.title));

    let numbered = headings::find(document);
    let is_mere_name = |it: &&&Section| {
        titles::numbering(it.title).is_none()
            && !titles::is_any_reference(it.title)
            && !titles::is_group(it.title)
    };
    let numbers_are_chance = !has_reference
        && numbered.iter().all(|it| it.level == 2)
        && chapters.iter().filter(is_mere_name).count() > numbered.len();
    if !numbered.is_empty() && !numbers_are_chance {
        let plan = headings::read(document, &numbered)?;
        let is_finished = plan.tasks.iter().all(|task| task.standing != Standing::Open);
        let (_, mut backlog) = headings::boxes_outside(document, &numbered);
        backlog.retain(|item| {
            document
                .around_line(item.span.start)
                .next()
                .is_some_and(|it| titles::is_group(it.title))
        });
        if !is_finished || !backlog.iter().any(Item::is_open) {
            return Ok(plan);
        }
        let mut left = checklist::read(document, &backlog, Validation::default())?;
        left.tasks.splice(..0, plan.tasks);
        return Ok(PlanFile {
            checks: plan.checks,
            context: plan.context,
            context_titles: plan.context_titles,
            ..left
        });
    }

    let validation = Validation::find(document, |it| {
        has_reference || it.level <= 2 && titles::is_validation(it.title)
    });
    let boxes = boxes_of_work(document, &validation);
    if !boxes.is_empty() && !are_details(document, &boxes) {
        return checklist::read(document, &boxes, validation);
    }
    if let Some(steps) = numbered_steps(document, &chapters, has_reference) {
        return checklist::read(document, &steps, validation);
    }
    if boxes.is_empty() && !has_reference && !has_group {
        return sections::read_all(document);
    }

    let mut tasks = Vec::new();
    for chapter in chapters {
        let is_context = has_reference && titles::is_any_reference(chapter.title)
            || validation.spans.iter().any(|span| span.start == chapter.span.start);
        if holds_tasks(document, chapter) {
            tasks.extend(subsections(document, chapter).filter(|it| !is_reference(it.title)));
        } else if !is_context || chapter.title.starts_with(char::is_lowercase) {
            tasks.push(chapter);
        }
    }
    if tasks.is_empty() {
        return Err(Remark::at(1, NO_TASK));
    }
    sections::read(document, &tasks, validation)
}

/// The outermost boxes, but for those that list criteria or checks.
fn boxes_of_work<'a>(document: &Document<'a>, validation: &Validation) -> Vec<Item<'a>> {
    let mut boxes = outermost(&document.lines, Item::has_box);
    boxes.retain(|item| {
        let position = item.span.start;
        !validation.spans.iter().any(|span| span.contains(&position))
            && !document.around_line(position).any(|it| titles::holds_no_work(it.title))
    });
    boxes
}

/// Whether `boxes` only spell out tasks that are sections: each lies in one that first says in
/// prose what is to be done, and whose heading is no category.
fn are_details(document: &Document, boxes: &[Item]) -> bool {
    boxes.iter().all(|item| {
        let chapter = document.around_line(item.span.start).find(|it| it.level == 2);
        chapter.is_some_and(|chapter| {
            let first = document.introduction(chapter).iter().find(|line| !line.is_blank());
            let begins_with_prose =
                first.is_some_and(|line| line.text.starts_with(char::is_alphabetic));
            begins_with_prose
                && !titles::is_group(chapter.title)
                && !is_reference(chapter.title)
                && item.label().is_none()
        })
    })
}

/// The items of a numbered list under a heading such as `## Steps`, or in a file with no sections.
fn numbered_steps<'a>(
    document: &Document<'a>,
    chapters: &[&Section],
    has_reference: bool,
) -> Option<Vec<Item<'a>>> {
    let steps = if chapters.is_empty() {
        outermost(&document.lines, Item::is_step)
    } else {
        let has_other_work = !has_reference
            && chapters
                .iter()
                .any(|it| !titles::is_group(it.title) && !titles::is_any_reference(it.title));
        let lists = chapters.iter().filter(|it| !has_other_work && is_capitalised_group(it));
        lists.flat_map(|it| outermost(document.introduction(it), Item::is_step)).collect()
    };
    (!steps.is_empty()).then_some(steps)
}

fn is_capitalised_group(section: &Section) -> bool {
    !section.title.starts_with(char::is_lowercase) && titles::is_group(section.title)
}

/// Whether it is one such as `## Tasks`, whose subsections are the tasks.
fn holds_tasks(document: &Document, chapter: &Section) -> bool {
    is_capitalised_group(chapter) && subsections(document, chapter).next().is_some()
}

fn subsections<'a>(
    document: &'a Document,
    section: &'a Section,
) -> impl Iterator<Item = &'a Section<'a>> {
    let next = document.sections.partition_point(|it| it.span.start <= section.span.start);
    let within = document.sections[next..].iter().take_while(|it| section.holds(it));
    within.filter(|it| it.level == section.level + 1)
}
