//! Ralph's `prd.json`: stories that are done one after another, by their priority.

use serde::Deserialize;
use serde_json::Value;

use super::{each, id_text, paragraphs};
use crate::home::Name;
use crate::plan::file::entry::{Entry, PlanFile, Standing};
use crate::plan::file::remark::{Remark, Shape};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Story {
    id: Option<Value>,
    title: String,
    description: Option<String>,
    acceptance_criteria: Option<Vec<String>>,
    priority: Option<f64>,
    passes: Option<bool>,
    notes: Option<String>,
    depends_on: Option<Vec<Value>>,
}

pub fn read(file: &Value) -> Result<PlanFile, Remark> {
    let stories = file["userStories"].as_array();
    let stories = stories.ok_or_else(|| Remark::general("`userStories` must be a list"))?;
    let mut stories: Vec<Story> = each("story", stories)?;
    let priority = |story: &Story| story.priority.unwrap_or(f64::INFINITY);
    stories.sort_by(|one, other| priority(one).total_cmp(&priority(other)));
    // Once any story says what it needs, the priorities no longer stand in for that.
    let is_in_order = stories.iter().all(|story| story.depends_on.is_none());
    let entries = stories.iter().map(|story| Entry { is_numbered: is_in_order, ..entry(story) });
    let mut plan = PlanFile::new(Shape::Ralph, entries.collect());
    let about =
        paragraphs(&[("Project", file["project"].as_str()), ("", file["description"].as_str())]);
    plan.context = goal_core::text::plain(&about);
    Ok(plan)
}

fn name(id: &str) -> Name {
    Name::after(id).unwrap_or_default()
}

fn entry(story: &Story) -> Entry {
    let criteria = story.acceptance_criteria.iter().flatten().map(|it| format!("- {it}\n"));
    let details = paragraphs(&[
        ("", story.description.as_deref()),
        ("Acceptance criteria", Some(&criteria.collect::<String>())),
        ("Notes", story.notes.as_deref()),
    ]);
    let id = story.id.as_ref().map_or_else(|| story.title.clone(), id_text);
    let needs = story.depends_on.iter().flatten();
    Entry {
        after: needs.map(|id| (None, name(&id_text(id)).as_str().into())).collect(),
        standing: if story.passes == Some(true) { Standing::Done } else { Standing::Open },
        ..Entry::new(None, name(&id), &story.title, &details)
    }
}
