//! Every Goal of every workspace, as `list`, `stats` and the server see them.

use std::collections::HashMap;
use std::path::Path;

use goal_core::Timestamp;
use goal_core::view::StatusView;
use goal_journal::index::{Filter, Index, IndexedGoal, Tenure};
use schemars::JsonSchema;
use serde::Serialize;

use crate::error::Result;
use crate::home::{Home, Place};
use crate::process::clock::now;

pub struct Catalog {
    /// The most recently active first.
    pub goals: Vec<Listed>,
    /// Why Goals may be missing or out of date.
    pub problems: Vec<String>,
}

pub struct Listed {
    pub place: Place,
    pub found: IndexedGoal,
}

impl Catalog {
    pub fn read(home: &Home, filter: &Filter) -> Result<Self> {
        let places = home.places()?;
        let listing =
            Index::new(home.index()).list(places.iter().map(|place| &place.journal), filter)?;
        let places: HashMap<&Path, &Place> =
            places.iter().map(|place| (&*place.journal, place)).collect();
        let problems =
            listing.problems().iter().map(|problem| match places.get(problem.journal()) {
                Some(place) => {
                    format!("in {place}, Goals may be missing or out of date: {problem}")
                }
                None => problem.to_string(),
            });
        let problems = problems.collect();
        let goals = listing.into_goals().into_iter().filter_map(|found| {
            Some(Listed { place: (*places.get(found.journal())?).clone(), found })
        });
        Ok(Self { goals: goals.collect(), problems })
    }

    pub fn view(&self) -> ListView {
        ListView {
            goals: self.goals.iter().map(Listed::view).collect(),
            problems: self.problems.clone(),
        }
    }
}

impl Listed {
    pub fn view(&self) -> ListedView {
        ListedView {
            status: self.found.status(now()),
            workspace: self.place.workspace.to_string_lossy().into_owned(),
            name: self.place.name.to_string(),
            tenure: self.found.tenure(),
            updated_at: self.found.updated_at(),
        }
    }
}

/// Present and past Goals.
#[derive(Debug, Serialize, JsonSchema)]
pub struct ListView {
    /// The most recently active first.
    pub goals: Vec<ListedView>,
    /// A message for each journal that could not be read to its end.
    pub problems: Vec<String>,
}

/// A Goal's status, as it is or as it was at its end, and where the Goal belongs.
#[derive(Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct ListedView {
    #[serde(flatten)]
    pub status: StatusView,
    /// The workspace's folder.
    pub workspace: String,
    /// The Goal's `--name`.
    pub name: String,
    /// Whether it is still that workspace's Goal of that name.
    pub tenure: Tenure,
    /// The time of its last record, in milliseconds since 1970.
    pub updated_at: Timestamp,
}
