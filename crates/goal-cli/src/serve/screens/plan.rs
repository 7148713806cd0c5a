//! Where a plan stands, and its screen: its tasks and their shared budget.

use goal_core::view::GoalView;
use goal_core::{Budget, Status, text};

use super::address::{Address, Tab};
use super::parts::{Badge, Content, Note, Row, Section, Tile, row, sentence};
use super::plans::Plan;
use super::standing::{Need, Standing};
use super::{changes, review};
use crate::error::{OrLog, Result};
use crate::ops::plan::{Follower, PlanStatus, PlanSummaryView, TaskState, TaskView, whole_diff};
use crate::ui::meters::{amount, micros};
use crate::ui::plan::status;
use crate::ui::words::{Tone, spaced};
use crate::workspace::worktree::Repository;

const FILES_CHARS: usize = 400;

fn question(task: &TaskView) -> Option<&str> {
    task.status.as_ref()?.question.as_deref()
}

pub fn standing(plan: &Plan) -> Standing {
    let view = &plan.view;
    // While the others run, a task may have stopped or may be asking.
    let call = view.tasks.iter().find_map(|task| {
        let reason = if task.is_interrupted { None } else { task.reason.as_deref() };
        let words = question(task).or(reason)?;
        Some(format!("{}: {words}", task.name))
    });
    let why = status::reason(view).or(call);
    let limit =
        if why.is_none() { view.limits.iter().min_by_key(|limit| limit.until) } else { None };
    let (word, tone) = status::standing(view);
    let usual = Badge::new(spaced(word), tone);
    let has_rejected = view.tasks.iter().any(|task| task.state == TaskState::Rejected);
    let which = if has_rejected { "task that was not rejected" } else { "task" };
    let landed = format!("Every {which} has landed on {}.", view.branch);
    let (need, badge, text) = match (view.status, why, limit) {
        (PlanStatus::Complete, ..) if plan.folder_is_gone() => {
            (Need::Complete, Badge::new("complete, folder gone", Tone::Warning), landed)
        }
        (PlanStatus::Complete, ..) if view.tasks.iter().any(status::is_unverified) => {
            (Need::Complete, Badge::new("complete, unverified", Tone::Warning), landed)
        }
        (PlanStatus::Complete, ..) => (Need::Complete, usual, landed),
        _ if plan.folder_is_gone() => {
            let text = "Its folder is gone, so it cannot go on.".to_owned();
            (Need::Earlier, Badge::new("folder gone", Tone::Faint), text)
        }
        (_, Some(why), _) => (Need::Attention, usual, why),
        (PlanStatus::Running, _, Some(limit)) => {
            (Need::Running, usual, format!("{} is limited: {}", limit.agent, limit.reason))
        }
        (PlanStatus::Running, ..) => {
            (Need::Running, usual, format!("Its tasks land on {}.", view.branch))
        }
        _ => (Need::Attention, usual, "It is not running, and has tasks left.".to_owned()),
    };
    Standing {
        kind: Some(status::progress(view)),
        until: limit.map(|limit| limit.until),
        ..Standing::new(need, badge, &text)
    }
}

/// The states by which the filter finds it: its own, and those that its unfinished tasks are in.
pub fn states(plan: &Plan) -> Vec<&'static str> {
    let view = &plan.view;
    let mut states = vec![status::standing(view).0];
    let is_unverified = view.tasks.iter().any(status::is_unverified);
    if is_unverified {
        states.push("unverified");
    } else if view.status == PlanStatus::Complete {
        states.push("verified");
    }
    if plan.folder_is_gone() {
        states.push("folder gone");
    }
    for task in &view.tasks {
        if question(task).is_some() {
            states.push("asks you");
        }
        if task.state == TaskState::Stopped {
            let goal = task.status.as_ref().and_then(|status| status.goal.as_ref());
            let status = goal.map(|goal| goal.status).filter(|it| *it != Status::Complete);
            states.extend(status.map(Status::as_str));
        }
    }
    states
}

/// Where a task stands if its plan keeps it from running, so that no resume of its own would help.
pub fn hold(plan: &Plan, task: &TaskView) -> Option<Standing> {
    let (word, tone) = status::state(task);
    let (need, text) = match (task.state, plan.view.status) {
        (TaskState::Landed | TaskState::Rejected, _) => return None,
        (_, PlanStatus::UsageLimited) => (Need::Attention, status::reason(&plan.view)?),
        (TaskState::Ready | TaskState::Waiting, PlanStatus::Running) => {
            (Need::Running, "Its plan goes on with it when its turn comes.".to_owned())
        }
        _ => return None,
    };
    Some(Standing::new(need, Badge::new(word, tone), &text))
}

/// What the tab at `address` rests on. A diff is not made again for each second that the plan runs.
pub fn shown(plan: &Plan, address: &Address) -> Result<Vec<u8>> {
    if address.tab.unwrap_or_default() == Tab::Summary {
        return Ok(serde_json::to_vec(&plan.view)?);
    }
    let tip = Repository::of(&plan.place.workspace)
        .tip(&plan.view.branch)
        .or_log("look at the plan's branch");
    let states: Vec<TaskState> = plan.view.tasks.iter().map(|task| task.state).collect();
    Ok(serde_json::to_vec(&(tip.flatten().map(|tip| tip.commit), states))?)
}

pub fn sections(plan: &Plan, address: &Address) -> Result<Vec<Section>> {
    let sections = match address.tab.unwrap_or_default() {
        Tab::Changes => {
            let diff = whole_diff(&plan.place, Follower::caught_up(&plan.place)?.plan())?;
            changes::sections("Changes", &diff, address)?
        }
        Tab::PullRequest => pull_request(&PlanSummaryView::of(&plan.context()?, &plan.place)?),
        _ => overview(plan),
    };
    Ok(sections.into_iter().flatten().collect())
}

fn pull_request(summary: &PlanSummaryView) -> Vec<Option<Section>> {
    let commits = summary.commits.iter().map(|commit| {
        Note::new(&format!("{}\n\n{}", commit.subject, commit.body))
            .badge(status::short(&commit.commit), Tone::Faint)
    });
    let markdown =
        Note { output: Some(summary.markdown()), ..Note::new("As `goal plan summary` prints it.") };
    vec![
        Section::notes("attention", "Deserves a look", summary.attention.iter().map(review::point)),
        Section::notes("commits", &summary.title, commits),
        Section::notes("markdown", "For a pull request", [markdown]),
    ]
}

fn conflicts(task: &TaskView) -> impl Iterator<Item = Note> {
    task.conflicts.iter().map(|conflict| {
        let with = if conflict.with.is_empty() {
            "the branch".to_owned()
        } else {
            conflict.with.join(", ")
        };
        let files = text::one_line(&conflict.files.join(", "), FILES_CHARS);
        Note::new(&format!("{} conflicted with {with} in {files}.", task.name))
    })
}

fn overview(plan: &Plan) -> Vec<Option<Section>> {
    let view = &plan.view;
    let rows = view.tasks.iter().map(|it| task(plan, it)).collect();
    let tasks = Content::table(&["task", "after", "turns", "changes", "tokens", "cost"], rows);
    let tiles =
        status::totals(view).map(|(budget, used, total)| Tile::new(budget, used, total)).into();
    let limits = view.limits.iter().map(|limit| Note {
        at: Some(limit.until),
        ..Note::new(&format!("{} It is tried again at:", sentence(&limit.reason)))
            .badge(&text::plain(&limit.agent), Tone::Warning)
    });
    let refusal =
        view.refusal.iter().map(|why| Note::new(&sentence(why)).badge("refused", Tone::Warning));
    vec![
        Section::notes("refusal", "Your last request", refusal),
        Some(Section::new("meters", "Used by all tasks", Content::Meters { tiles })),
        Section::notes("limits", "Limited agents", limits),
        Some(Section::new("tasks", "Tasks", tasks).aside(status::progress(view))),
        Section::notes("conflicts", "Conflicts", view.tasks.iter().flat_map(conflicts)),
    ]
}

fn task(plan: &Plan, task: &TaskView) -> Row {
    let (word, tone) = status::state(task);
    let badges = [
        Some(Badge::new(word, if status::is_unverified(task) { Tone::Warning } else { tone })),
        question(task).map(|_| Badge::new("asks you", Tone::Warning)),
    ];
    let detail = match (question(task), task.state) {
        (Some(question), _) => question.to_owned(),
        (None, TaskState::Waiting) => format!("Waits {}", status::detail(task)),
        (None, _) => row([Some(status::detail(task)), status::running(task)]),
    };
    let goal = plan.goal_of(task).map(GoalView::from);
    let cells = [
        Some(task.after.join(", ")),
        goal.as_ref().map(|goal| goal.turn_count.to_string()),
        goal.as_ref().and_then(|goal| Some(goal.changes?.to_string())),
        task.tokens_used.map(|tokens| amount(Budget::Tokens, tokens)),
        task.cost_usd.map(|dollars| amount(Budget::Cost, micros(dollars))),
    ];
    Row {
        name: task.name.clone(),
        to: goal.map(|goal| Address::of(goal.goal_id)),
        cells: cells.map(Option::unwrap_or_default).into(),
        badges: badges.into_iter().flatten().collect(),
        remark: Some(text::plain(&detail)),
    }
}
