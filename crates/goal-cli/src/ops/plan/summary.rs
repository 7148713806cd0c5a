//! A plan's branch as one pull request.

use goal_core::delivery::without_triggers;
use goal_core::plan::{Plan, Task};
use goal_core::{Budget, CommitId};
use schemars::JsonSchema;
use serde::Serialize;

use super::attention::attention_of;
use super::changes::whole_diff;
use super::find::never_begun;
use super::view::{PlanView, TaskState, TaskView, with_users_reverts};
use crate::error::{OrLog, Result};
use crate::home::PlanPlace;
use crate::ops::context::Context;
use crate::ops::markdown::{folded, inline, list, prose, section};
use crate::ops::record::summary::{Attention, attention_section, changes_section};
use crate::ops::record::view::ChangedFile;
use crate::plan::log;
use crate::workspace::worktree::Repository;

/// What `goal plan summary --json` prints.
#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct PlanSummaryView {
    /// One line, for a pull request.
    pub title: String,
    /// As in the plan's status.
    pub plan: PlanView,
    /// The commits of the tasks that are on the branch, oldest first.
    pub commits: Vec<CommitSummary>,
    /// What deserves a look in any of them, the most pressing first.
    pub attention: Vec<Attention>,
    /// What the branch changes, as in `goal plan diff`.
    pub files: Vec<ChangedFile>,
}

/// One commit of a task.
#[derive(Serialize, JsonSchema)]
pub struct CommitSummary {
    /// Its id.
    pub commit: String,
    /// The name of its task.
    pub task: String,
    /// The first line of its message.
    pub subject: String,
    /// The rest of its message.
    pub body: String,
}

impl PlanSummaryView {
    pub fn of(context: &Context, place: &PlanPlace) -> Result<Self> {
        let is_running = log::is_running(place);
        let repository = place.repository();
        let logged = log::read(place)?;
        let plan = &*with_users_reverts(&repository, place, &logged);
        let view = PlanView::of(&context.home, place, plan, is_running)
            .ok_or_else(|| never_begun(place))?;
        let on_branch: Vec<&Task> =
            plan.tasks().iter().filter(|task| task.is_on_branch()).collect();
        let names: Vec<_> = on_branch
            .iter()
            .filter(|it| it.chore.is_none())
            .map(|it| it.outline.name.clone())
            .collect();
        let commits: Vec<_> = plan
            .commits_of(&names)
            .iter()
            .map(|it| CommitSummary::of(&repository, plan, it))
            .collect();
        let mut attention: Vec<Attention> =
            on_branch.iter().flat_map(|it| attention_of(context, place, it)).collect();
        attention.sort_by_key(|point| point.kind);
        let title = match (plan.terms().and_then(|terms| terms.title.clone()), &commits[..]) {
            (Some(title), _) => title,
            (None, [only]) => only.subject.clone(),
            (None, _) => place.name.as_str().replace(['-', '_'], " "),
        };
        let files = whole_diff(place, plan)?.view()?.files;
        Ok(Self { title: without_triggers(&title), plan: view, commits, attention, files })
    }

    pub fn markdown(&self) -> String {
        let mut parts = vec![format!("# {}", inline(&self.title))];
        for CommitSummary { subject, body, .. } in &self.commits {
            parts.push(format!("### {}\n\n{}", inline(subject), prose(body)).trim_end().to_owned());
        }
        parts.extend(attention_section(self.attention.iter()));
        let left: Vec<String> = self.plan.tasks.iter().filter_map(left_out).collect();
        parts.extend(section("Not in this branch", &list(left.into_iter(), "")));
        parts.extend(changes_section(&self.files));
        parts.push(folded("Tasks and spend", &self.history()));
        without_triggers(&parts.join("\n\n"))
    }

    fn history(&self) -> String {
        let spend = |tokens: Option<u64>, dollars: Option<f64>| {
            let cost = dollars.map(|it| Budget::Cost.describe((it * 1e6).round() as u64));
            let tokens = tokens.map(|it| Budget::Tokens.describe(it));
            tokens.into_iter().chain(cost).map(|it| format!(", {it}")).collect::<String>()
        };
        let PlanView { tasks, active_time_ms, tokens_used, cost_usd, .. } = &self.plan;
        let tasks = tasks
            .iter()
            .map(|it| format!("{}{}", inline(&it.name), spend(it.tokens_used, it.cost_usd)));
        let time = match active_time_ms {
            ..60_000 => "under a minute".to_owned(),
            _ => Budget::Time.describe(*active_time_ms),
        };
        format!("{}\n\nSpent: {time}{}.", list(tasks, ""), spend(*tokens_used, *cost_usd))
    }
}

impl CommitSummary {
    fn of(repository: &Repository, plan: &Plan, commit: &CommitId) -> Self {
        let task = plan.author_of(commit).and_then(|name| plan.task(name));
        // A rebase may have replaced it.
        let message = repository.message_of(commit).or_log("read a commit's message");
        let message = message.or_else(|| Some(task?.outline.title.clone())).unwrap_or_default();
        let (subject, body) = message.split_once('\n').unwrap_or((&message, ""));
        Self {
            commit: commit.to_string(),
            task: task.map(|task| task.outline.name.to_string()).unwrap_or_default(),
            subject: subject.to_owned(),
            body: body.trim().to_owned(),
        }
    }
}

fn left_out(task: &TaskView) -> Option<String> {
    let name = inline(&task.name);
    let title = inline(&task.title);
    Some(match (task.state, &task.revision) {
        (TaskState::Landed, _) => return None,
        (TaskState::Rejected, _) => format!("{name}, which was rejected: {title}"),
        (_, Some(comments)) => format!("The revision of {name}: {}", inline(comments)),
        (_, None) => format!("{name}, which has not landed: {title}"),
    })
}
