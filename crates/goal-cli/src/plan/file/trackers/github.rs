//! The output of `gh issue list --json`.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::bytes::Regex;
use serde::Deserialize;
use serde_json::Value;

use super::fields::each;
use crate::home::Name;
use crate::plan::file::entry::{Entry, PlanFile, Standing};
use crate::plan::file::remark::{Remark, Shape};
use crate::plan::file::titles::pattern;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Issue {
    number: u64,
    title: String,
    body: Option<String>,
    state: Option<String>,
    /// A list of issues, by itself or as `nodes`.
    #[serde(default)]
    blocked_by: Value,
}

pub fn read(values: &[Value]) -> Result<PlanFile, Remark> {
    let issues: Vec<Issue> = each("issue", values)?;
    let listed: BTreeSet<u64> = issues.iter().map(|issue| issue.number).collect();
    let mut plan = PlanFile::new(Shape::GithubIssues, Vec::new());
    for issue in &issues {
        let body = issue.body.as_deref().unwrap_or_default();
        let mut entry = Entry::new(None, name(issue.number), &issue.title, body);
        if issue.state.as_ref().is_some_and(|state| !state.eq_ignore_ascii_case("open")) {
            entry.standing = Standing::Done;
        }
        for blocker in blockers(issue) {
            if listed.contains(&blocker) {
                entry.after.push((None, name(blocker).as_str().into()));
            } else if entry.standing == Standing::Open {
                let why = format!(
                    "{} depends on issue {blocker}, which is not listed and is taken as closed",
                    entry.name
                );
                plan.warnings.push(Remark::general(why));
            }
        }
        plan.tasks.push(entry);
    }
    Ok(plan)
}

fn name(number: u64) -> Name {
    Name::after(&format!("issue-{number}")).unwrap_or_default()
}

/// Those that GitHub knows of, and those that the body names as in "Depends on #3 and #4".
fn blockers(issue: &Issue) -> BTreeSet<u64> {
    static PHRASE: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"\b(depends on|blocked by)[:*\s]*(#\d+(,|\s|and)*)+"));
    let body = issue.body.as_deref().unwrap_or_default();
    let phrases = PHRASE.find_iter(body.as_bytes()).map(|phrase| &body[phrase.range()]);
    let numbers = phrases.flat_map(|phrase| phrase.split(|c: char| !c.is_ascii_digit()));
    let linked = issue.blocked_by.as_array().or_else(|| issue.blocked_by["nodes"].as_array());
    let linked = linked.into_iter().flatten().filter_map(|other| other["number"].as_u64());
    let all = numbers.filter_map(|number| number.parse().ok()).chain(linked);
    all.filter(|number| *number != issue.number).collect()
}
