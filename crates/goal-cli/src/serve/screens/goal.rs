//! The head of a Goal's or a plan's screen: what it is, where it stands, and what can be done about it.

use std::path::Path;

use goal_core::text;
use goal_journal::index::Tenure;
use schemars::JsonSchema;
use serde::Serialize;

use super::address::{Address, Tab};
use super::forms::{self, Offers};
use super::list::ago;
use super::parts::{Link, row};
use super::plans::Plan;
use super::standing::Standing;
use super::{plan, plan_controls};
use crate::ops::catalog::Listed;
use crate::ops::subject::first_line;
use crate::serve::goals;
use crate::serve::reply::Reply;
use crate::ui::plan::status;
use crate::ui::{meters, summary};

const TITLE_CHARS: usize = 200;
const TABS: [(&str, Tab); 4] = [
    ("Summary", Tab::Summary),
    ("Changes", Tab::Changes),
    ("Turns", Tab::Turns),
    ("Timeline", Tab::Timeline),
];

const PLAN_TABS: [(&str, Tab); 3] =
    [("Tasks", Tab::Summary), ("Changes", Tab::Changes), ("Summary", Tab::PullRequest)];

#[derive(Serialize, JsonSchema)]
pub struct Screen {
    id: String,
    folder: String,
    /// Its name, age and revision.
    facts: String,
    title: String,
    /// The whole objective, if the title is not.
    #[serde(skip_serializing_if = "Option::is_none")]
    objective: Option<String>,
    /// The plan that it is a task of.
    #[serde(skip_serializing_if = "Option::is_none")]
    parent: Option<Link>,
    standing: Standing,
    #[serde(flatten)]
    offers: Offers,
    /// The command that moves it on.
    #[serde(skip_serializing_if = "Option::is_none")]
    next: Option<String>,
    tabs: Vec<Link>,
    /// The index of the open one.
    tab: usize,
    /// Changes whenever the sections of a tab may have.
    stamp: String,
}

impl Screen {
    pub fn of_plan(plan: &Plan, address: &Address) -> Reply<Self> {
        let view = &plan.view;
        let context = plan.context()?;
        let file = Path::new(&view.file);
        let file = file.strip_prefix(&view.workspace).unwrap_or(file).display().to_string();
        let facts = [file, format!("branch {}", view.branch), ago(view.updated_at)];
        Ok(Self {
            id: plan.id.clone(),
            folder: text::plain(&view.workspace),
            facts: text::plain(&row(facts.map(Some))),
            title: plan.title(),
            objective: None,
            parent: None,
            standing: plan::standing(plan),
            offers: plan_controls::offers(&context, plan),
            next: if plan.folder_is_gone() { None } else { status::next_step(&context, view) },
            tabs: PLAN_TABS
                .iter()
                .map(|&(label, tab)| Link::new(label, address.tab(tab)))
                .collect(),
            tab: PLAN_TABS.iter().position(|(_, tab)| Some(*tab) == address.tab).unwrap_or(0),
            stamp: blake3::hash(&plan::shown(plan, address)?).to_string(),
        })
    }

    pub fn new(listed: &Listed, owner: Option<&Plan>, address: &Address) -> Reply<Self> {
        let view = listed.view();
        let context = goals::context(&listed.place)?;
        let goal = view.status.goal.as_ref().ok_or_else(goals::unknown)?;
        let name = &listed.place.name;
        let task =
            owner.and_then(|plan| plan.view.tasks.iter().find(|it| it.name == name.own().as_str()));
        let title = match task {
            Some(task) => format!("{name}: {}", task.title),
            None => text::one_line(first_line(listed.subject()), TITLE_CHARS),
        };
        let facts = [
            view.workspace_is_gone.then(|| "folder gone".to_owned()),
            (!name.is_default()).then(|| format!("--name {name}")),
            goal.agent.as_ref().map(|agent| format!("agent: {agent}")),
            goal.branch.as_ref().map(|branch| format!("branch {branch}")),
            Some(format!("created {}", ago(goal.created_at))),
            (goal.revision > 1).then(|| format!("revision {}", goal.revision)),
        ];
        let copies = listed.also_in.iter().map(|place| Some(format!("a copy is in {place}")));
        let is_current = view.tenure == Tenure::Current;
        let hold = match (owner, task) {
            (Some(owner), Some(task)) if is_current => plan::hold(owner, task),
            _ => None,
        };
        let next = match owner {
            Some(plan) if hold.is_some() => status::next_step(&context, &plan.view),
            _ if is_current => summary::next_step(&context, &view.status),
            _ => None,
        };
        let offers = forms::offers(&context, listed, hold.is_some());
        let standing = hold.unwrap_or_else(|| Standing::of(goal, &view));
        let mut tabs = TABS.to_vec();
        tabs.retain(|(_, tab)| goal.changes.is_some() || *tab != Tab::Changes);
        let (open, progress) = match address.tab.unwrap_or_default() {
            Tab::Changes | Tab::Undo | Tab::Redo => (
                Tab::Changes,
                format!("{:?} {}", listed.found.goal().recorded(), view.status.attached),
            ),
            tab => (tab, format!("{} {}", listed.found.last(), meters::line(goal))),
        };
        Ok(Self {
            id: goal.goal_id.clone(),
            folder: text::plain(&view.workspace),
            facts: text::plain(&row(facts.into_iter().chain(copies))),
            objective: (title != goal.objective).then(|| goal.objective.clone()),
            title,
            parent: owner.map(|it| Link::new(format!("← {}", it.title()), Address::of(&it.id))),
            stamp: format!("{} {} {progress}", view.tenure.as_str(), standing.badge.text),
            standing,
            offers,
            next,
            tab: tabs.iter().position(|(_, tab)| *tab == open).unwrap_or(0),
            tabs: tabs.iter().map(|&(label, tab)| Link::new(label, address.tab(tab))).collect(),
        })
    }
}
