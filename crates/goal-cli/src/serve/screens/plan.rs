//! Where a plan stands, and its screen: its tasks and their shared budget.

use goal_core::view::GoalView;
use goal_core::{Budget, text};

use super::address::Address;
use super::parts::{Badge, Content, Note, Row, Section, Tile, sentence};
use super::plans::Plan;
use super::standing::{Need, Standing};
use crate::ops::plan::{PlanStatus, TaskState, TaskView};
use crate::ui::meters::{amount, micros};
use crate::ui::plan::status;
use crate::ui::words::{Tone, spaced};

fn question(task: &TaskView) -> Option<&str> {
    task.status.as_ref()?.question.as_deref()
}

pub fn standing(plan: &Plan) -> Standing {
    let view = &plan.view;
    // While the others run, a task may have stopped or may be asking.
    let call = view.tasks.iter().find_map(|task| {
        let words = question(task).or(task.reason.as_deref())?;
        Some(format!("{}: {words}", task.name))
    });
    let why = status::reason(view).or(call);
    let limit = view.limits.iter().min_by_key(|limit| limit.until).filter(|_| why.is_none());
    let (word, tone) = status::standing(view.status);
    let usual = Badge::new(spaced(word), tone);
    let landed = format!("Every task has landed on {}.", view.branch);
    let (need, badge, text) = match (view.status, why, limit) {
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

/// Where a task stands if its plan keeps it from running, so that no resume of its own would help.
pub fn hold(plan: &Plan, task: &TaskView) -> Option<Standing> {
    let (word, tone) = status::state(task.state);
    let (need, text) = match (task.state, plan.view.status) {
        (TaskState::Landed, _) => return None,
        (_, PlanStatus::UsageLimited) => (Need::Attention, status::reason(&plan.view)?),
        (TaskState::Ready | TaskState::Waiting, PlanStatus::Running) => {
            (Need::Running, "Its plan goes on with it when its turn comes.".to_owned())
        }
        _ => return None,
    };
    Some(Standing::new(need, Badge::new(word, tone), &text))
}

pub fn sections(plan: &Plan) -> Vec<Section> {
    let view = &plan.view;
    let rows = view.tasks.iter().map(|it| task(plan, it)).collect();
    let tasks = Content::table(&["task", "after", "turns", "changes", "tokens", "cost"], rows);
    let tiles = vec![
        Tile::new(Budget::Time, Some(view.active_time_ms), view.active_time_budget_ms),
        Tile::new(Budget::Tokens, view.tokens_used, view.token_budget),
        Tile::new(Budget::Cost, view.cost_usd.map(micros), view.cost_budget_usd.map(micros)),
    ];
    let limits = view.limits.iter().map(|limit| Note {
        at: Some(limit.until),
        ..Note::new(&format!("{} It is tried again at:", sentence(&limit.reason)))
            .badge(&text::plain(&limit.agent), Tone::Warning)
    });
    let sections = [
        Section::notes("limits", "Limited agents", limits),
        Some(Section::new("tasks", "Tasks", tasks).aside(status::progress(view))),
        Some(Section::new("meters", "Used by all tasks", Content::Meters { tiles })),
    ];
    sections.into_iter().flatten().collect()
}

fn task(plan: &Plan, task: &TaskView) -> Row {
    let (word, tone) = status::state(task.state);
    let badges = [
        Some(Badge::new(word, if status::is_unverified(task) { Tone::Warning } else { tone })),
        question(task).map(|_| Badge::new("asks you", Tone::Warning)),
    ];
    let detail = match (question(task), task.state) {
        (Some(question), _) => question.to_owned(),
        (None, TaskState::Waiting) => format!("Waits {}", status::detail(task)),
        (None, _) => status::detail(task),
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
