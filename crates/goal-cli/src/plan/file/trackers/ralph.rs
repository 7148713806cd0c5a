//! Ralph's `prd.json`: stories that are done one after another, by their priority.

use serde::Deserialize;
use serde_json::Value;

use super::fields::{each, id_text, paragraphs};
use crate::home::Name;
use crate::plan::file::entry::{Entry, Names, PlanFile, Standing};
use crate::plan::file::remark::{Remark, Shape};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Story {
    id: Option<Value>,
    title: Option<String>,
    description: Option<String>,
    #[serde(alias = "steps")]
    acceptance_criteria: Option<Vec<String>>,
    priority: Option<f64>,
    #[serde(alias = "complete")]
    passes: Option<bool>,
    notes: Option<String>,
    depends_on: Option<Vec<Value>>,
}

pub fn read(file: &Value) -> Result<PlanFile, Remark> {
    let stories = file["userStories"].as_array();
    let stories = stories.ok_or_else(|| Remark::general("`userStories` must be a list"))?;
    let about =
        paragraphs(&[("Project", file["project"].as_str()), ("", file["description"].as_str())]);
    Ok(PlanFile { context: goal_core::text::plain(&about), ..read_stories(stories)? })
}

/// Some write the file as a bare list of stories, which have only a description and steps.
pub fn read_stories(stories: &[Value]) -> Result<PlanFile, Remark> {
    let mut stories: Vec<Story> = each("story", stories)?;
    if let Some(position) =
        stories.iter().position(|it| it.title.is_none() && it.description.is_none())
    {
        return Err(Remark::general(format!(
            "story {} has neither a title nor a description",
            position + 1
        )));
    }
    let priority = |story: &Story| story.priority.unwrap_or(f64::INFINITY);
    stories.sort_by(|one, other| priority(one).total_cmp(&priority(other)));
    // Once any story says what it needs, the priorities no longer stand in for that.
    let is_in_order = stories.iter().all(|story| story.depends_on.is_none());
    let mut names = Names::default();
    let entries =
        stories.iter().map(|story| Entry { is_numbered: is_in_order, ..entry(story, &mut names) });
    Ok(PlanFile::new(Shape::Ralph, entries.collect()))
}

fn name(id: &str) -> Name {
    Name::after(id).unwrap_or_default()
}

fn entry(story: &Story, names: &mut Names) -> Entry {
    let criteria = story.acceptance_criteria.iter().flatten().map(|it| format!("- {it}\n"));
    let details = paragraphs(&[
        ("", story.title.as_ref().and(story.description.as_deref())),
        ("Acceptance criteria", Some(&criteria.collect::<String>())),
        ("Notes", story.notes.as_deref()),
    ]);
    let title = story.title.as_ref().or(story.description.as_ref()).map_or("", String::as_str);
    let own = story.id.as_ref().map_or_else(|| names.for_words(title), |id| name(&id_text(id)));
    let needs = story.depends_on.iter().flatten();
    Entry {
        after: needs.map(|id| (None, name(&id_text(id)).as_str().into())).collect(),
        standing: if story.passes == Some(true) { Standing::Done } else { Standing::Open },
        ..Entry::new(None, own, title, &details)
    }
}
