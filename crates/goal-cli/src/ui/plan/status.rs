//! Where a plan stands, and what to type next.

use std::path::Path;

use console::{Alignment, style};
use goal_core::plan::{Plan, Task, TaskName};
use goal_core::{Assurance, Budget, text};

use crate::home::Name;
use crate::ops::context::Context;
use crate::ops::plan::{PlanStatus, PlanView, TaskState, TaskView};
use crate::ops::target::shell_word;
use crate::process::clock::now;
use crate::ui::meters::{self, against, micros};
use crate::ui::words::Tone;
use crate::ui::{summary, table};

const DETAIL_CHARS: usize = 100;
const COMMIT_CHARS: usize = 9;
const SHOWN_HAND_OFFS: usize = 5;

/// All that `goal plan status` shows, and how a run ends.
pub fn status(context: &Context, plan: &PlanView) -> String {
    let doing = |name: &str| running(plan.tasks.iter().find(|task| task.name == name)?);
    format!("{}\n\n{}", tasks(plan.tasks.iter(), doing), summary::labelled(&rows(context, plan)))
}

/// The longest that the task's agent or a check of it has been running.
pub fn running(task: &TaskView) -> Option<String> {
    task.running.first().map(summary::running)
}

/// `doing` says what a task is at, if that is known.
pub fn tasks<'a>(
    tasks: impl Iterator<Item = &'a TaskView>,
    doing: impl Fn(&str) -> Option<String>,
) -> String {
    let row = |task: &TaskView| {
        let (word, tone) = state(task);
        let tokens = task
            .tokens_used
            .map(|count| format!("{} tokens", meters::amount(Budget::Tokens, count)));
        let cost = task.cost_usd.map(|dollars| meters::amount(Budget::Cost, micros(dollars)));
        let detail = format!("{}  {}", detail(task), doing(&task.name).unwrap_or_default());
        [
            task.name.clone(),
            tone.style().apply_to(word).to_string(),
            text::one_line(task.worker.as_deref().unwrap_or_default(), DETAIL_CHARS),
            cost.or(tokens).unwrap_or_else(|| "-".to_owned()),
            text::one_line(&detail, DETAIL_CHARS),
        ]
    };
    let columns = [
        ("TASK", Alignment::Left),
        ("STATE", Alignment::Left),
        ("WORKER", Alignment::Left),
        ("USED", Alignment::Right),
        ("", Alignment::Left),
    ];
    let rows: Vec<_> = tasks.map(row).collect();
    if rows.iter().any(|[_, _, worker, ..]| !worker.is_empty()) {
        return table::render(columns, &rows);
    }
    let [task, state, _, used, detail] = columns;
    let rows = rows.into_iter().map(|[task, state, _, used, detail]| [task, state, used, detail]);
    table::render([task, state, used, detail], &rows.collect::<Vec<_>>())
}

pub fn state(task: &TaskView) -> (&'static str, Tone) {
    match task.state {
        TaskState::Stopped if task.is_interrupted => ("paused", Tone::Plain),
        TaskState::Rejected => ("rejected", Tone::Faint),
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
    task.state == TaskState::Landed && task.assurance == Some(Assurance::Unverified)
}

pub fn detail(task: &TaskView) -> String {
    let goal = task.status.as_ref().and_then(|status| Some((status.goal.as_ref()?, status)));
    match (task.state, &task.commit, goal) {
        (_, Some(commit), _) if is_unverified(task) => {
            format!("{} (unverified) {}", short(commit), task.title)
        }
        (_, Some(commit), _) => format!("{} {}", short(commit), task.title),
        (TaskState::Waiting, ..) => format!("for {}", task.waits_for.join(", ")),
        (TaskState::Ready, ..) if let Some(comments) = &task.revision => {
            format!("to be revised: {comments}")
        }
        (TaskState::Running, ..) if task.awaits_worker => "waiting for a worker".to_owned(),
        (TaskState::Running, ..) if task.worker.is_some() => task.title.clone(),
        (TaskState::Running, _, Some((goal, status))) => summary::activity(goal, status),
        (TaskState::Running, ..) => "preparing its worktree".to_owned(),
        (TaskState::Landing, ..) => task
            .held_by
            .as_ref()
            .map(|other| format!("after {other}, which resolves a conflict"))
            .unwrap_or_default(),
        _ if task.is_interrupted => task.title.clone(),
        _ => task.reason.as_ref().unwrap_or(&task.title).clone(),
    }
}

/// The summary of the whole plan.
pub fn rows(context: &Context, plan: &PlanView) -> Vec<(&'static str, String)> {
    let (word, tone) = standing(plan);
    let mut rows = vec![
        ("Status", format!("{}, {}", tone.style().bold().apply_to(word), progress(plan))),
        ("Plan", format!("{}, on the branch {}", plan.name, plan.branch)),
    ];
    rows.extend(reason(plan).map(|reason| ("Reason", reason)));
    let hand_off = |task: &TaskView| {
        Some(("Hand-off", format!("{}: {}", task.name, text::plain(task.hand_off.as_ref()?))))
    };
    rows.extend(plan.tasks.iter().filter_map(hand_off).take(SHOWN_HAND_OFFS));
    rows.extend(plan.limits.iter().map(|limit| {
        let left =
            meters::amount(Budget::Time, limit.until.as_millis().saturating_sub(now().as_millis()));
        ("Limit", format!("{} is tried again in {left}: {}", limit.agent, limit.reason))
    }));
    rows.push(("Used", used(plan)));
    rows.extend(next_step(context, plan).map(|next| ("Next", style(next).bold().to_string())));
    rows
}

pub fn standing(plan: &PlanView) -> (&'static str, Tone) {
    match plan.status {
        PlanStatus::Stopped if plan.paused => ("paused", Tone::Plain),
        PlanStatus::Running => ("running", Tone::Active),
        PlanStatus::Complete => ("complete", Tone::Good),
        PlanStatus::UsageLimited => ("usage limited", Tone::Warning),
        PlanStatus::Stopped => ("stopped", Tone::Warning),
    }
}

fn first_stop(plan: &PlanView) -> Option<&TaskView> {
    let first = plan.tasks.iter().filter(|task| Some(&task.name) == plan.first_stop.as_ref());
    let others = plan
        .tasks
        .iter()
        .filter(|task| plan.first_stop.is_some() && task.state == TaskState::Stopped);
    // A pause of the plan is no reason of a task's own.
    first.chain(others).find(|task| !(plan.paused && task.is_interrupted))
}

/// Why tasks have not landed.
pub fn reason(plan: &PlanView) -> Option<String> {
    if plan.lost_commit.is_some() {
        return Some(format!("{} has lost tasks that had landed on it.", plan.branch));
    }
    if let Some(budget) = plan.spent_total {
        return Some(format!("The plan's {} is spent.", total_flag(budget)));
    }
    if let Some(task) = first_stop(plan) {
        return task
            .reason
            .as_ref()
            .map(|reason| format!("{}: {}", task.name, text::plain(reason)));
    }
    let (task, rejected) = behind_rejected(plan)?;
    Some(format!(
        "{} comes after {}, which is rejected. Revise that, or take it out of the plan's file.",
        task.name, rejected.name
    ))
}

/// A task that waits for one which is rejected, and that one.
fn behind_rejected(plan: &PlanView) -> Option<(&TaskView, &TaskView)> {
    let mut rejected = plan.tasks.iter().filter(|task| task.state == TaskState::Rejected);
    rejected.find_map(|rejected| {
        let waits = |task: &&TaskView| {
            task.state == TaskState::Waiting && task.waits_for.contains(&rejected.name)
        };
        Some((plan.tasks.iter().find(waits)?, rejected))
    })
}

pub fn progress(plan: &PlanView) -> String {
    let count = |is_so: fn(&TaskView) -> bool| {
        plan.tasks.iter().filter(|it| !it.is_chore && is_so(it)).count()
    };
    let landed = count(|task| task.state == TaskState::Landed);
    let remarks = [
        (count(is_unverified), "unverified"),
        (count(|task| task.state == TaskState::Rejected), "rejected"),
    ];
    let remarks: Vec<String> = remarks
        .iter()
        .filter(|(count, _)| *count > 0)
        .map(|(count, what)| format!("{count} {what}"))
        .collect();
    let remarks =
        if remarks.is_empty() { String::new() } else { format!(" ({})", remarks.join(", ")) };
    format!("{landed} of {} landed{remarks}", count(|_| true))
}

pub fn used(plan: &PlanView) -> String {
    let mut parts = vec![
        against(Budget::Time, Some(plan.active_time_ms), plan.active_time_budget_ms),
        against(Budget::Tokens, plan.tokens_used, plan.token_budget),
    ];
    let cost = (plan.cost_usd.map(micros), plan.cost_budget_usd.map(micros));
    parts.extend((cost != (None, None)).then(|| against(Budget::Cost, cost.0, cost.1)));
    parts.join(meters::SEPARATOR)
}

pub fn total_flag(budget: Budget) -> &'static str {
    match budget {
        Budget::Tokens => "--total-tokens",
        Budget::Cost => "--total-cost",
        _ => "--total-minutes",
    }
}

pub fn next_step(context: &Context, plan: &PlanView) -> Option<String> {
    if let Some(commit) = &plan.lost_commit {
        return Some(context.git(&context.repository().how_to_move(&plan.branch, commit)));
    }
    let again = run_again(context, plan);
    // What running the plan again does not mend needs the user's word on that task.
    let own = first_stop(plan).filter(|task| task.needs_user).and_then(|task| {
        if context.fleet().is_none() {
            return summary::next_step(
                &context.named(task.goal_name.clone()),
                task.status.as_ref()?,
            );
        }
        // A message starts a fleet's task again, but gives it no new budget.
        let has_budget =
            task.status.as_ref()?.goal.as_ref()?.status != goal_core::Status::UsageLimited;
        let name = Name::parse_with_plan(&format!("{}/{}", plan.name, task.name)).ok();
        has_budget.then(|| context.named(name).command("say \"MESSAGE\""))
    });
    let can_go_on =
        plan.tasks.iter().any(|it| matches!(it.state, TaskState::Ready | TaskState::Stopped));
    match (plan.status, behind_rejected(plan)) {
        (PlanStatus::Complete, _) => context.merge(&plan.branch),
        (PlanStatus::Running, _) => own,
        _ if plan.spent_total.is_some() => Some(raise_totals(context, plan)),
        (_, Some((_, rejected))) if !can_go_on => Some(
            context.named(None).command(&format!("plan revise {} \"COMMENTS\"", rejected.name)),
        ),
        _ => own.or(Some(again)),
    }
}

pub fn run_again(context: &Context, plan: &PlanView) -> String {
    // With -C, a plan's file is looked for in that folder first.
    let here = if context.is_elsewhere() {
        plan.workspace.clone().into()
    } else {
        std::env::current_dir().unwrap_or_default()
    };
    let file = Path::new(&plan.file);
    let file = shell_word(&file.strip_prefix(&here).unwrap_or(file).to_string_lossy());
    // A plan belongs to the folder that it ran in.
    let folder = if here == Path::new(&plan.workspace) {
        String::new()
    } else {
        format!(" -C {}", shell_word(&plan.workspace))
    };
    context.named(None).command(&format!("plan run {file}{folder}"))
}

/// Each budget with what is used of it and its total, in its own unit.
pub fn totals(plan: &PlanView) -> [(Budget, Option<u64>, Option<u64>); 3] {
    [
        (Budget::Time, Some(plan.active_time_ms), plan.active_time_budget_ms),
        (Budget::Tokens, plan.tokens_used, plan.token_budget),
        (Budget::Cost, plan.cost_usd.map(micros), plan.cost_budget_usd.map(micros)),
    ]
}

/// The command that gives the plan as much again of each total that is spent.
pub fn raise_totals(context: &Context, plan: &PlanView) -> String {
    let raised = totals(plan).into_iter().filter_map(|(budget, used, total)| {
        let (used, total) = used.zip(total).filter(|(used, total)| used >= total)?;
        Some(format!(" {} {}", total_flag(budget), as_typed(budget, used.saturating_add(total))))
    });
    run_again(context, plan) + &raised.collect::<String>()
}

/// An amount as a flag takes it, rounded up.
pub fn as_typed(budget: Budget, amount: u64) -> String {
    match budget {
        Budget::Time => amount.div_ceil(60_000).to_string(),
        Budget::Cost => {
            let cents = amount.div_ceil(10_000);
            format!("{}.{:02}", cents / 100, cents % 100)
        }
        _ => amount.to_string(),
    }
}

/// Names the tasks that come after those which are to be `rejected`, if there are any.
pub fn dependents(plan: &Plan, rejected: &[TaskName]) -> Option<String> {
    let describe = |task: &&Task| {
        let standing = if task.is_on_branch() { "landed" } else { "will wait" };
        format!("{} ({standing})", task.outline.name)
    };
    let dependents: Vec<String> = plan.dependents(rejected).iter().map(describe).collect();
    (!dependents.is_empty())
        .then(|| format!("These tasks depend on it: {}.", dependents.join(", ")))
}
