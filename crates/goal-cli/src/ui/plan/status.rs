//! Where a plan stands, and what to type next.

use std::path::Path;

use console::{Alignment, style};
use goal_core::{Assurance, Budget, text};

use crate::ops::context::Context;
use crate::ops::plan::{PlanStatus, PlanView, TaskState, TaskView};
use crate::ops::target::shell_word;
use crate::process::clock::now;
use crate::ui::meters::{self, against, micros};
use crate::ui::words::Tone;
use crate::ui::{summary, table};

const DETAIL_CHARS: usize = 100;
const COMMIT_CHARS: usize = 9;

/// All that `goal plan status` shows, and how a run ends.
pub fn status(context: &Context, plan: &PlanView) -> String {
    format!("{}\n\n{}", tasks(plan.tasks.iter(), |_| None), summary::labelled(&rows(context, plan)))
}

/// `doing` says what a task is at, if that is known.
pub fn tasks<'a>(
    tasks: impl Iterator<Item = &'a TaskView>,
    doing: impl Fn(&str) -> Option<String>,
) -> String {
    let row = |task: &TaskView| {
        let (word, tone) = state(task.state);
        let tokens = task
            .tokens_used
            .map(|count| format!("{} tokens", meters::amount(Budget::Tokens, count)));
        let cost = task.cost_usd.map(|dollars| meters::amount(Budget::Cost, micros(dollars)));
        let detail = format!("{}  {}", detail(task), doing(&task.name).unwrap_or_default());
        [
            task.name.clone(),
            tone.style().apply_to(word).to_string(),
            cost.or(tokens).unwrap_or_default(),
            text::one_line(&detail, DETAIL_CHARS),
        ]
    };
    let columns = [
        ("TASK", Alignment::Left),
        ("STATE", Alignment::Left),
        ("USED", Alignment::Right),
        ("", Alignment::Left),
    ];
    table::render(columns, &tasks.map(row).collect::<Vec<_>>())
}

pub fn state(state: TaskState) -> (&'static str, Tone) {
    match state {
        TaskState::Waiting => ("waiting", Tone::Faint),
        TaskState::Ready => ("ready", Tone::Plain),
        TaskState::Running => ("running", Tone::Active),
        TaskState::Landing => ("landing", Tone::Active),
        TaskState::Landed => ("landed", Tone::Good),
        TaskState::Stopped => ("stopped", Tone::Warning),
    }
}

pub fn short(commit: &str) -> &str {
    commit.get(..COMMIT_CHARS).unwrap_or(commit)
}

pub fn is_unverified(task: &TaskView) -> bool {
    task.assurance == Some(Assurance::Unverified)
}

pub fn detail(task: &TaskView) -> String {
    let goal = task.status.as_ref().and_then(|status| Some((status.goal.as_ref()?, status)));
    match (task.state, &task.commit, goal) {
        (_, Some(commit), _) if is_unverified(task) => {
            format!("{} (unverified) {}", short(commit), task.title)
        }
        (_, Some(commit), _) => format!("{} {}", short(commit), task.title),
        (TaskState::Waiting, ..) => format!("for {}", task.waits_for.join(", ")),
        (TaskState::Running, _, Some((goal, status))) => summary::activity(goal, status),
        (TaskState::Running, ..) => "preparing its worktree".to_owned(),
        (TaskState::Landing, ..) => String::new(),
        _ => task.reason.as_ref().unwrap_or(&task.title).clone(),
    }
}

/// The summary of the whole plan.
pub fn rows(context: &Context, plan: &PlanView) -> Vec<(&'static str, String)> {
    let (word, tone) = standing(plan.status);
    let mut rows = vec![
        ("Status", format!("{}, {}", tone.style().bold().apply_to(word), progress(plan))),
        ("Plan", format!("{}, on the branch {}", plan.name, plan.branch)),
    ];
    rows.extend(reason(plan).map(|reason| ("Reason", reason)));
    rows.extend(plan.limits.iter().map(|limit| {
        let left =
            meters::amount(Budget::Time, limit.until.as_millis().saturating_sub(now().as_millis()));
        ("Limit", format!("{} is tried again in {left}: {}", limit.agent, limit.reason))
    }));
    rows.push(("Used", used(plan)));
    rows.extend(next_step(context, plan).map(|next| ("Next", style(next).bold().to_string())));
    rows
}

pub fn standing(status: PlanStatus) -> (&'static str, Tone) {
    match status {
        PlanStatus::Running => ("running", Tone::Active),
        PlanStatus::Complete => ("complete", Tone::Good),
        PlanStatus::UsageLimited => ("usage_limited", Tone::Warning),
        PlanStatus::Stopped => ("stopped", Tone::Warning),
    }
}

fn first_stop(plan: &PlanView) -> Option<&TaskView> {
    plan.first_stop.as_ref().and_then(|name| plan.tasks.iter().find(|it| it.name == *name))
}

/// Why tasks have not landed.
pub fn reason(plan: &PlanView) -> Option<String> {
    if plan.lost_commit.is_some() {
        return Some(format!("{} has lost tasks that had landed on it.", plan.branch));
    }
    match (plan.spent_total, first_stop(plan)) {
        (Some(budget), _) => Some(format!("The plan's {} is spent.", total_flag(budget))),
        (_, Some(task)) => {
            task.reason.as_ref().map(|reason| format!("{}: {}", task.name, text::plain(reason)))
        }
        _ => None,
    }
}

pub fn progress(plan: &PlanView) -> String {
    let landed = plan.tasks.iter().filter(|task| task.state == TaskState::Landed).count();
    let progress = format!("{landed} of {} landed", plan.tasks.len());
    match plan.tasks.iter().filter(|task| is_unverified(task)).count() {
        0 => progress,
        unverified => format!("{progress} ({unverified} unverified)"),
    }
}

pub fn used(plan: &PlanView) -> String {
    let mut parts = vec![
        against(Budget::Time, Some(plan.active_time_ms), plan.active_time_budget_ms),
        format!("{} tokens", against(Budget::Tokens, plan.tokens_used, plan.token_budget)),
    ];
    let cost = (plan.cost_usd.map(micros), plan.cost_budget_usd.map(micros));
    parts.extend((cost != (None, None)).then(|| against(Budget::Cost, cost.0, cost.1)));
    parts.join(meters::SEPARATOR)
}

fn total_flag(budget: Budget) -> &'static str {
    match budget {
        Budget::Tokens => "--total-tokens",
        Budget::Cost => "--total-cost",
        _ => "--total-minutes",
    }
}

pub fn next_step(context: &Context, plan: &PlanView) -> Option<String> {
    if let Some(commit) = &plan.lost_commit {
        return Some(context.git(&format!("branch -f {} {commit}", shell_word(&plan.branch))));
    }
    // With -C, a plan's file is looked for in that folder first.
    let elsewhere = context.is_elsewhere().then_some(&plan.workspace);
    let here = elsewhere.map(Into::into).or(std::env::current_dir().ok()).unwrap_or_default();
    let file = Path::new(&plan.file);
    let file = shell_word(&file.strip_prefix(&here).unwrap_or(file).to_string_lossy());
    let again = context.named(None).command(&format!("plan run {file}"));
    // What running the plan again does not mend needs the user's word on that task.
    let own = first_stop(plan).filter(|task| task.needs_user).and_then(|task| {
        summary::next_step(&context.named(task.goal_name.clone()), task.status.as_ref()?)
    });
    match (plan.status, plan.spent_total) {
        (PlanStatus::Complete, _) => context.merge(&plan.branch),
        (PlanStatus::Running, _) => own,
        (_, Some(budget)) => Some(format!("{again} {} MORE", total_flag(budget))),
        _ => own.or(Some(again)),
    }
}
