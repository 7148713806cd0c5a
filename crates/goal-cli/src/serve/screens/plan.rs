//! A plan: one entry in the list, and a screen of its tasks and their shared budget.

use std::collections::HashMap;
use std::path::Path;

use goal_core::{Budget, text};

use super::address::Address;
use super::parts::{Badge, Content, Note, Row, Section, Tile, row, sentence};
use super::standing::{Need, Standing};
use crate::error::Result;
use crate::home::Home;
use crate::ops::plan::{PlanListView, PlanStatus, PlanView, TaskState, TaskView};
use crate::ui::meters::{amount, micros};
use crate::ui::plan::status;
use crate::ui::words::{Tone, spaced};

const ID_PREFIX: &str = "plan-";

pub struct Plans {
    /// Each with its id.
    pub all: Vec<(String, PlanView)>,
    pub problems: Vec<String>,
    /// By the id of a task's Goal, the index of its plan.
    owners: HashMap<String, usize>,
}

impl Plans {
    pub fn read(home: &Home) -> Result<Self> {
        let PlanListView { plans, problems } = PlanListView::read(home, &home.plans()?);
        let owners = plans.iter().enumerate().flat_map(|(index, plan)| {
            plan.tasks.iter().filter_map(move |task| Some((task.goal_id.clone()?, index)))
        });
        let owners = owners.collect();
        let identified = |plan: PlanView| {
            let hash = blake3::hash(format!("{}\0{}", plan.workspace, plan.name).as_bytes());
            (format!("{ID_PREFIX}{:.16}", hash.to_hex().as_str()), plan)
        };
        Ok(Self { all: plans.into_iter().map(identified).collect(), problems, owners })
    }

    pub fn is_named(address: &Address) -> bool {
        address.id.as_ref().is_some_and(|id| id.starts_with(ID_PREFIX))
    }

    pub fn get(&self, id: &str) -> Option<&PlanView> {
        self.all.iter().find(|(own, _)| own == id).map(|(_, plan)| plan)
    }

    /// The plan that the Goal with this id is a task of.
    pub fn owner(&self, goal: &str) -> Option<&(String, PlanView)> {
        self.all.get(*self.owners.get(goal)?)
    }

    pub fn folders(&self) -> impl Iterator<Item = &Path> {
        self.all.iter().map(|(_, plan)| Path::new(&plan.workspace))
    }
}

pub fn title(plan: &PlanView) -> String {
    format!("Plan: {}", plan.name)
}

fn question(task: &TaskView) -> Option<&str> {
    task.status.as_ref()?.question.as_deref()
}

pub fn standing(plan: &PlanView) -> Standing {
    let (word, tone) = status::standing(plan.status);
    // While the others run, a task may have stopped or may be asking.
    let call = plan.tasks.iter().find_map(|task| {
        let words = question(task).or(task.reason.as_deref())?;
        Some(format!("{}: {words}", task.name))
    });
    let why = status::reason(plan).or(call);
    let need = match plan.status {
        PlanStatus::Complete => Need::Complete,
        PlanStatus::Running if why.is_none() => Need::Running,
        _ => Need::Attention,
    };
    let limit = plan.limits.iter().min_by_key(|limit| limit.until);
    let wait = limit.map(|limit| format!("{} is limited: {}", limit.agent, limit.reason));
    let usual = match plan.status {
        PlanStatus::Complete => format!("Every task has landed on {}.", plan.branch),
        PlanStatus::Running => format!("Its tasks land on {}.", plan.branch),
        _ => "It is not running, and has tasks that have not landed.".to_owned(),
    };
    Standing {
        need,
        badge: Badge::new(spaced(word), tone),
        kind: Some(status::progress(plan)),
        until: limit.filter(|_| why.is_none()).map(|limit| limit.until),
        text: text::plain(&why.or(wait).unwrap_or(usual)),
    }
}

pub fn sections(plan: &PlanView) -> Vec<Section> {
    let columns = vec!["task", "after", "tokens", "cost"];
    let tasks = Content::Table { columns, rows: plan.tasks.iter().map(task).collect() };
    let tiles = vec![
        Tile::new(Budget::Time, Some(plan.active_time_ms), plan.active_time_budget_ms),
        Tile::new(Budget::Tokens, plan.tokens_used, plan.token_budget),
        Tile::new(Budget::Cost, plan.cost_usd.map(micros), plan.cost_budget_usd.map(micros)),
    ];
    let limits = plan.limits.iter().map(|limit| Note {
        at: Some(limit.until),
        ..Note::new(&format!("{} It is tried again at:", sentence(&limit.reason)))
            .badge(&text::plain(&limit.agent), Tone::Warning)
    });
    let sections = [
        Section::notes("limits", "Limited agents", limits),
        Some(Section::new("tasks", "Tasks", tasks).aside(status::progress(plan))),
        Some(Section::new("meters", "Used by all tasks", Content::Meters { tiles })),
    ];
    sections.into_iter().flatten().collect()
}

fn task(task: &TaskView) -> Row {
    let (word, tone) = status::state(task.state);
    let asks = question(task).map(|_| Badge::new("asks you", Tone::Warning));
    let detail = match (question(task), task.state) {
        (Some(question), _) => question.to_owned(),
        (None, TaskState::Waiting) => format!("Waits {}", status::detail(task)),
        (None, _) => status::detail(task),
    };
    Row {
        name: task.name.clone(),
        to: task.goal_id.as_ref().map(Address::of),
        cells: vec![
            task.after.join(", "),
            row([task.tokens_used.map(|tokens| amount(Budget::Tokens, tokens))]),
            row([task.cost_usd.map(|dollars| amount(Budget::Cost, micros(dollars)))]),
        ],
        badges: [Badge::new(word, tone)].into_iter().chain(asks).collect(),
        remark: Some(text::plain(&detail)),
    }
}
