//! Plans whose tasks are sections, which run side by side unless one says `after:`.

use goal_core::delivery::subject_line;
use goal_core::text;

use super::checklist::is_all_ticked;
use super::document::{Document, Kind, Section, Source, joined};
use super::entry::{Entry, PlanFile, Standing};
use super::options;
use super::remark::{Remark, Shape};
use super::titles;
use super::validation::Validation;
use crate::home::Name;

pub const NO_TASK: &str = "there is no task; begin each with a line such as `## parser` or `- [ ] Fix the parser`, \
    or have `goal plan draft` make a plan of this file";

/// The shape of a plan that is written for `goal`: the opening text, then a task for each `##`.
pub fn read_all(document: &Document) -> Result<PlanFile, Remark> {
    let is_start = |line: &Source| line.kind == Kind::Heading(2);
    let validation =
        Validation::find(document, |it| it.level == 2 && titles::is_validation(it.title));
    let mut parts = document.lines.chunk_by(|_, next| !is_start(next)).peekable();
    let opening = parts.next_if(|part| !is_start(&part[0])).unwrap_or_default();
    let mut plan = PlanFile::new(Shape::Sections, Vec::new());
    plan.context = joined(opening);
    plan.warnings.extend(options::misplaced(opening));
    for part in parts {
        let heading = &part[0];
        let body = &part[1..];
        if validation.spans.iter().any(|span| span.start + 1 == heading.number) {
            continue;
        }
        let task = task(heading, body, &mut plan.warnings)?;
        let doubt = if is_all_ticked(body) {
            Some("its boxes are all ticked; remove it if it is done")
        } else if is_reference(heading.text.trim_start_matches(['#', ' ']))
            && !options::begins_with_option(body)
        {
            Some("its heading reads like reference; text for all tasks goes above the first `##`")
        } else {
            None
        };
        let warning = |doubt| task.remark(format!("{} is a task, although {doubt}", task.name));
        plan.warnings.extend(doubt.map(warning));
        plan.tasks.push(task);
    }
    if plan.tasks.is_empty() {
        return Err(Remark::at(1, NO_TASK));
    }
    validation.add_to(&mut plan);
    Ok(plan)
}

/// A task's name is usually in lower case, and a document's heading is not.
pub fn is_reference(title: &str) -> bool {
    !title.starts_with(char::is_lowercase)
        && (titles::is_reference(title) || titles::holds_no_work(title))
}

/// Makes a task of each of `sections`. All else is context.
pub fn read(
    document: &Document,
    sections: &[&Section],
    validation: Validation,
) -> Result<PlanFile, Remark> {
    let mut plan = PlanFile::new(Shape::Sections, Vec::new());
    for section in sections {
        let body = document.body(section);
        let mut task = task(&document.lines[section.span.start], body, &mut plan.warnings)?;
        if is_all_ticked(body)
            || titles::without_done_mark(section.title).is_some()
            || titles::lists_finished_work(section.title)
        {
            task.standing = Standing::Done;
        } else if says_nothing_is_here(&joined(body)) {
            task.standing = Standing::Dropped("empty".to_owned());
        }
        plan.tasks.push(task);
    }
    let taken = sections.iter().map(|it| it.span.clone()).chain(validation.spans.clone());
    (plan.context, plan.context_titles) = document.context(taken);
    validation.add_to(&mut plan);
    Ok(plan)
}

/// Whether `text` is one line such as `_None yet._`.
fn says_nothing_is_here(text: &str) -> bool {
    text.lines().count() == 1
        && ["_No", "*No", "(no", "None"].iter().any(|start| text.starts_with(start))
}

fn task(heading: &Source, body: &[Source], warnings: &mut Vec<Remark>) -> Result<Entry, Remark> {
    let words = heading.text.trim().trim_start_matches('#').trim();
    let name = Name::after(words).ok_or_else(|| {
        Remark::at(heading.number, "a task's heading is its name, so it needs a letter or a digit")
    })?;
    let mut entry = Entry::new(Some(heading.number), name, words, "");
    let prose = joined(options::take(&mut entry, body, warnings)?);
    // A heading of one word is only a name.
    if !words.contains(' ') && !prose.is_empty() {
        entry.title = subject_line(&text::unwrapped_first_line(&prose));
    }
    entry.text = format!("## {words}\n{prose}").trim_end().to_owned();
    Ok(entry)
}
