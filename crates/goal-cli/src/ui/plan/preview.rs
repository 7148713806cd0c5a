//! What `goal plan check` shows: the order, and every command that would run.

use console::style;
use goal_core::text;
use goal_settings::{Key, Origin, Settings};
use serde_json::Value;

use crate::ops::plan::{Request, TaskSpec};
use crate::plan::file::Remark;
use crate::ui::words::counted;

const LIST_CHARS: usize = 300;

/// Lists the tasks in order, with their commands. Hidden checks are listed only with `reveals`.
pub fn preview(request: &Request, reveals: bool) -> String {
    let task = |(number, position): (usize, &usize)| {
        describe(request, number, &request.tasks[*position], reveals)
    };
    let tasks: Vec<String> = (1..).zip(&request.order).map(task).collect();
    let list = match tasks.len() {
        0 => "No task is left to do.".to_owned(),
        count => format!(
            "{} for the branch {}, in this order:\n\n{}",
            counted(count, "task"),
            request.place.branch(),
            tasks.join("\n")
        ),
    };
    format!("{}\n\n{list}", reading(request))
}

/// How the file was read, and what in it is no task.
pub fn reading(request: &Request) -> String {
    let Request { reading, file, .. } = request;
    let mut lines = vec![format!("{} is read as {}.", file.display(), reading.shape.words())];
    if !reading.context.is_empty() {
        lines.push(format!(
            "Context for every task: {}.",
            text::one_line(&reading.context.join(", "), LIST_CHARS)
        ));
    }
    if !reading.finished.is_empty() {
        let titles = text::one_line(&reading.finished.join("; "), LIST_CHARS);
        lines.push(format!(
            "Passed over {} that the file marks as done: {titles}",
            counted(reading.finished.len(), "task")
        ));
    }
    for Remark { line, text } in &reading.passed_over {
        let line = line.map(|line| format!("line {line}, ")).unwrap_or_default();
        lines.push(format!("Passed over {line}{text}."));
    }
    text::plain(&lines.join("\n"))
}

fn describe(request: &Request, number: usize, task: &TaskSpec, reveals: bool) -> String {
    let mut lines = vec![format!("{number}. {}  {}", style(&task.name).bold(), task.outline.title)];
    if request.has_landed(task) {
        lines.push("It has landed, and will not run again.".to_owned());
        return lines.join("\n   ");
    }
    if !task.outline.after.is_empty() {
        lines.push(format!(
            "after: {}",
            task.outline.after.iter().map(|name| name.as_str()).collect::<Vec<_>>().join(", ")
        ));
    }
    let settings = &task.settings;
    lines.extend(options(settings, reveals));
    if settings.until().is_none()
        && settings.checks().is_empty()
        && settings.hidden_checks().is_empty()
    {
        let warning = "It has no check, so later tasks could break its work unseen.";
        lines.push(style(warning).yellow().to_string());
    }
    lines.join("\n   ")
}

/// A task's options as they would stand in the plan's file. A command is never shortened, since
/// this is where the user reviews the commands of a plan that someone else wrote.
fn options(settings: &Settings, reveals: bool) -> impl Iterator<Item = String> {
    let chosen = Key::ALL.iter().filter(|key| *settings.origin(**key) != Origin::Default);
    chosen.filter(move |key| reveals || **key != Key::HiddenChecks).flat_map(|key| {
        let values = match serde_json::to_value(settings.value(*key)) {
            Ok(Value::Array(items)) => {
                items.iter().filter_map(Value::as_str).map(str::to_owned).collect()
            }
            Ok(Value::String(text)) => vec![text],
            _ => vec![settings.value(*key).to_string()],
        };
        let name = key.flag().unwrap_or(key.name());
        values.into_iter().map(move |value| format!("{name}: {}", text::plain(&value)))
    })
}
