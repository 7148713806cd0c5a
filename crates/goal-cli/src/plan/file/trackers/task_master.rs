//! Task Master's `tasks.json`: a list of tasks for each tag.

use serde::Deserialize;
use serde_json::Value;

use super::fields::{each, id_text, paragraphs};
use crate::home::Name;
use crate::plan::file::entry::{Entry, PlanFile, Standing};
use crate::plan::file::remark::{Remark, Shape};

const DEFAULT_TAG: &str = "master";

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Task {
    id: Value,
    title: String,
    description: Option<String>,
    details: Option<String>,
    test_strategy: Option<String>,
    status: Option<String>,
    dependencies: Option<Vec<Value>>,
    subtasks: Option<Vec<Task>>,
}

/// Each tag with its tasks, if the file is Task Master's. Early versions had no tags.
pub fn tags(file: &Value) -> Option<Vec<(&str, &[Value])>> {
    if let Some(tasks) = file["tasks"].as_array() {
        return Some(vec![(DEFAULT_TAG, tasks)]);
    }
    let tags = file.as_object()?.iter();
    let tags: Vec<_> = tags
        .filter_map(|(tag, it)| Some((tag.as_str(), it["tasks"].as_array()?.as_slice())))
        .collect();
    (!tags.is_empty()).then_some(tags)
}

pub fn read(tags: &[(&str, &[Value])]) -> Result<PlanFile, Remark> {
    let mut lists = Vec::new();
    for (tag, tasks) in tags {
        let entries: Vec<Entry> = each("task", tasks)?.iter().map(entry).collect();
        lists.push((*tag, entries));
    }
    let has_work = |entries: &[Entry]| entries.iter().any(|it| it.standing == Standing::Open);
    let open: Vec<&str> =
        lists.iter().filter(|(_, it)| has_work(it)).map(|(tag, _)| *tag).collect();
    let chosen = match open[..] {
        [] => tags[0].0,
        [only] => only,
        _ if open.contains(&DEFAULT_TAG) => DEFAULT_TAG,
        [first, ..] => {
            return Err(Remark::general(format!(
                "this is ambiguous: the tags {} all have open tasks; save one to a file of its own, as \
                 with `jq '.[\"{first}\"]'`",
                open.join(", ")
            )));
        }
    };
    let entries = lists.into_iter().filter(|(tag, _)| *tag == chosen).flat_map(|(_, it)| it);
    let mut plan = PlanFile::new(Shape::TaskMaster, entries.collect());
    let others = open.iter().filter(|tag| **tag != chosen);
    plan.passed_over = others
        .map(|tag| Remark::general(format!("the tag {tag}: only {chosen} is read")))
        .collect();
    Ok(plan)
}

/// An id such as `3.2` names a subtask, which is done with its task.
fn name(id: &Value) -> Name {
    let id = id_text(id);
    Name::after(&format!("task-{}", id.split('.').next().unwrap_or_default())).unwrap_or_default()
}

fn standing(task: &Task) -> Standing {
    match task.status.as_deref().unwrap_or("pending") {
        // Work that is in review has been written.
        "done" | "completed" | "review" => Standing::Done,
        status @ "cancelled" => Standing::Dropped(status.to_owned()),
        status @ ("deferred" | "blocked") => Standing::OnHold(status.to_owned()),
        _ => Standing::Open,
    }
}

fn details(task: &Task) -> String {
    let subtask = |subtask: &Task| {
        let text = details(subtask).replace('\n', "\n  ");
        match standing(subtask) {
            Standing::Open => Some(format!("- [ ] {}\n  {text}\n", subtask.title)),
            Standing::Done => Some(format!("- [x] {} (done already)\n", subtask.title)),
            Standing::Dropped(_) | Standing::OnHold(_) => None,
        }
    };
    let subtasks: String = task.subtasks.iter().flatten().filter_map(subtask).collect();
    paragraphs(&[
        ("", task.description.as_deref()),
        ("", task.details.as_deref()),
        ("How to test it", task.test_strategy.as_deref()),
        ("Subtasks", Some(&subtasks)),
    ])
}

fn entry(task: &Task) -> Entry {
    let own = name(&task.id);
    let needs = task.dependencies.iter().flatten().map(name).filter(|other| *other != own);
    Entry {
        after: needs.map(|name| (None, name.as_str().into())).collect(),
        standing: standing(task),
        ..Entry::new(None, own.clone(), &task.title, &details(task))
    }
}
