//! Every plan, with the Goals of its tasks.

use std::collections::HashMap;

use goal_core::Goal;

use crate::error::Result;
use crate::home::{Home, PlanPlace};
use crate::ops::catalog::Catalog;
use crate::ops::context::Context;
use crate::ops::plan::{PlanView, TaskView};
use crate::ops::target::Target;

pub struct Plans<'a> {
    /// The most recently active first.
    pub all: Vec<Plan<'a>>,
    pub problems: Vec<String>,
}

pub struct Plan<'a> {
    pub id: String,
    pub place: PlanPlace,
    pub view: PlanView,
    /// Those of its tasks, by id.
    goals: HashMap<String, &'a Goal>,
}

impl<'a> Plans<'a> {
    pub fn read(home: &Home, catalog: &'a Catalog) -> Result<Self> {
        let goals = catalog.goals.iter().map(|listed| listed.found.goal());
        let mut goals: HashMap<_, _> = goals.map(|goal| (goal.id().to_string(), goal)).collect();
        let mut all = Vec::new();
        let mut problems = Vec::new();
        for place in home.plans()? {
            let view = PlanView::read(home, &place).map_err(|it| problems.push(it.to_string()));
            let Ok(Some(view)) = view else { continue };
            let hash = blake3::hash(format!("{}\0{}", view.workspace, view.name).as_bytes());
            let id = format!("plan-{:.16}", hash.to_hex().as_str());
            let own = view.tasks.iter().filter_map(|it| goals.remove_entry(it.goal_id.as_ref()?));
            all.push(Plan { id, place, goals: own.collect(), view });
        }
        all.sort_by_key(|plan| std::cmp::Reverse(plan.view.updated_at));
        Ok(Self { all, problems })
    }

    pub fn get(&self, id: &str) -> Option<&Plan<'a>> {
        self.all.iter().find(|plan| plan.id == id)
    }

    /// The plan that the Goal with this id is a task of.
    pub fn owner(&self, goal: &str) -> Option<&Plan<'a>> {
        self.all.iter().find(|plan| plan.goals.contains_key(goal))
    }
}

impl Plan<'_> {
    pub fn title(&self) -> String {
        format!("Plan: {}", self.view.name)
    }

    pub fn goal_of(&self, task: &TaskView) -> Option<&Goal> {
        self.goals.get(task.goal_id.as_ref()?).copied()
    }

    pub fn folder_is_gone(&self) -> bool {
        !self.place.workspace.is_dir()
    }

    /// As if a command had been given its folder with `-C`. It is made often, and so does not warn.
    pub fn context(&self) -> Result<Context> {
        Context::new(
            Target { directory: Some(self.place.workspace.clone()), name: None, fleet: None },
            drop,
        )
    }
}
