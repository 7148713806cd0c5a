//! The issues of beads, as in `.beads/issues.jsonl` or from `bd list --json`.

use std::collections::{BTreeMap, BTreeSet};

use serde::Deserialize;
use serde_json::Value;

use super::fields::{each, paragraphs};
use crate::home::Name;
use crate::plan::file::entry::{Entry, PlanFile, Standing};
use crate::plan::file::remark::{Remark, Shape};

const USUAL_PRIORITY: i64 = 2;

#[derive(Deserialize)]
struct Issue {
    id: String,
    title: String,
    description: Option<String>,
    design: Option<String>,
    acceptance_criteria: Option<String>,
    notes: Option<String>,
    status: String,
    /// 0 is the most urgent.
    priority: Option<i64>,
    issue_type: Option<String>,
    dependencies: Option<Vec<Dependency>>,
}

#[derive(Deserialize)]
struct Dependency {
    #[serde(alias = "id")]
    depends_on_id: String,
    #[serde(rename = "type", alias = "dependency_type")]
    kind: Option<String>,
}

impl Issue {
    /// A tombstone stands for an issue that was deleted.
    fn is_over(&self) -> bool {
        matches!(self.status.as_str(), "closed" | "tombstone")
    }

    fn linked(&self, kind: &'static str) -> impl Iterator<Item = &str> {
        let links = self.dependencies.iter().flatten();
        let links = links.filter(move |link| link.kind.as_deref().unwrap_or("blocks") == kind);
        links.map(|link| link.depends_on_id.as_str())
    }
}

struct Tracker<'a> {
    issues: BTreeMap<&'a str, &'a Issue>,
    /// The issues of each epic that has any and is not closed.
    children: BTreeMap<&'a str, Vec<&'a str>>,
}

pub fn read(values: &[Value]) -> Result<PlanFile, Remark> {
    let mut issues: Vec<Issue> = each("issue", values)?;
    issues.sort_by_key(|issue| issue.priority.unwrap_or(USUAL_PRIORITY));
    let mut tracker = Tracker {
        issues: issues.iter().map(|it| (it.id.as_str(), it)).collect(),
        children: BTreeMap::new(),
    };
    for issue in &issues {
        for epic in tracker.epics_of(issue) {
            tracker.children.entry(&epic.id).or_default().push(&issue.id);
        }
    }
    Ok(PlanFile::new(Shape::Beads, issues.iter().map(|issue| tracker.entry(issue)).collect()))
}

fn name(id: &str) -> Name {
    Name::after(id).unwrap_or_default()
}

impl<'a> Tracker<'a> {
    fn epics_of(&self, issue: &Issue) -> Vec<&'a Issue> {
        let parents = issue.linked("parent-child").filter_map(|id| self.issues.get(id).copied());
        parents.filter(|it| it.issue_type.as_deref() == Some("epic") && !it.is_over()).collect()
    }

    /// The issues that block `issue` or its epic. An epic stands for the issues in it.
    fn blockers(&self, issue: &'a Issue) -> BTreeSet<&'a str> {
        let blocked = [issue].into_iter().chain(self.epics_of(issue));
        let mut pending: Vec<&str> = blocked.flat_map(|it| it.linked("blocks")).collect();
        let mut blockers = BTreeSet::new();
        while let Some(id) = pending.pop() {
            if blockers.insert(id) {
                pending.extend(self.children.get(id).into_iter().flatten());
            }
        }
        blockers.retain(|id| *id != issue.id);
        blockers
    }

    fn entry(&self, issue: &'a Issue) -> Entry {
        let epic = self.epics_of(issue).into_iter().next();
        let epic = epic
            .map(|it| format!("{}\n{}", it.title, it.description.as_deref().unwrap_or_default()));
        let details = paragraphs(&[
            ("", issue.description.as_deref()),
            ("Design", issue.design.as_deref()),
            ("Acceptance criteria", issue.acceptance_criteria.as_deref()),
            ("Notes", issue.notes.as_deref()),
            ("It is one part of this epic", epic.as_deref()),
        ]);
        let blockers = self.blockers(issue);
        let has_open_blocker =
            blockers.iter().any(|id| self.issues.get(id).is_some_and(|it| !it.is_over()));
        let unlisted = blockers.iter().find(|id| !self.issues.contains_key(*id));
        let standing = match (issue.status.as_str(), unlisted) {
            _ if issue.is_over() => Standing::Done,
            _ if self.children.contains_key(issue.id.as_str()) => {
                Standing::Dropped("an epic, whose own issues are the tasks".to_owned())
            }
            (_, Some(id)) => {
                Standing::OnHold(format!("blocked by {id}, which is not in this file"))
            }
            ("open" | "in_progress", _) => Standing::Open,
            ("blocked", _) if has_open_blocker => Standing::Open,
            (status, _) => Standing::OnHold(status.to_owned()),
        };
        Entry {
            after: blockers.into_iter().map(|id| (None, name(id).as_str().into())).collect(),
            standing,
            ..Entry::new(None, name(&issue.id), &issue.title, &details)
        }
    }
}
