//! Every Goal of every workspace, as `list`, `stats` and the server see them.

use std::collections::HashMap;
use std::fmt;
use std::path::Path;

use goal_core::view::StatusView;
use goal_core::{Budget, GoalId, Timestamp};
use goal_journal::index::{Filter, Index, IndexedGoal, Listing, Tenure};
use schemars::JsonSchema;
use serde::Serialize;

use super::context::filled_in;
use super::subject::section;
use super::target::Target;
use crate::error::Result;
use crate::home::{Home, Place};
use crate::process::clock::now;

pub struct Catalog {
    /// The most recently active first, and each once, however many journals hold it.
    pub goals: Vec<Listed>,
    pub problems: Vec<Problem>,
}

pub struct Listed {
    pub place: Place,
    pub found: IndexedGoal,
    /// The other places where an import has left it as the current Goal.
    pub also_in: Vec<Place>,
}

/// A journal whose Goals may be missing or out of date.
pub struct Problem {
    pub description: String,
    /// Shows the damage and the way out, from any folder.
    pub command: String,
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}; see `{}`", self.description, self.command)
    }
}

type Places<'a> = HashMap<&'a Path, &'a Place>;

impl Catalog {
    pub fn read(home: &Home, filter: &Filter) -> Result<Self> {
        Self::read_latest(home, filter, None)
    }

    /// With no more than `limit` Goals.
    pub fn read_latest(home: &Home, filter: &Filter, limit: Option<u32>) -> Result<Self> {
        let places = home.places()?;
        let list = |spare: usize| {
            let limit = limit.map(|limit| limit.saturating_add(spare as u32));
            let filter = limit.into_iter().fold(filter.clone(), Filter::limit);
            Index::new(home.index()).list(places.iter().map(|place| &place.journal), &filter)
        };
        let mut listing = list(0)?;
        // The copies that are passed over must not use up the limit.
        if limit.is_some() && !listing.copies().is_empty() {
            listing = list(listing.copies().len())?;
        }
        let emptied = places.iter().filter(|place| place.is_emptied()).map(|place| Problem {
            description: format!("in {place}, the journal is empty, so its Goals are lost"),
            command: Target::of(place).command("journal verify"),
        });
        let places: Places<'_> = places.iter().map(|place| (&*place.journal, place)).collect();
        let problems = listing.problems().iter().filter_map(|problem| {
            let place = places.get(problem.journal())?;
            Some(Problem {
                description: format!("in {place}, Goals may be missing or out of date: {problem}"),
                command: Target::of(place).command("journal verify"),
            })
        });
        let problems = problems.chain(emptied).collect();
        let chosen = choose_copies(&listing, &places);
        let goals = listing.into_goals().into_iter().filter_map(|found| {
            let place = *places.get(found.journal())?;
            let also_in = match chosen.get(&found.goal().id()) {
                Some((meant, _)) if *meant != place => return None,
                Some((_, others)) => others.clone(),
                None => Vec::new(),
            };
            Some(Listed { place: place.clone(), found, also_in })
        });
        let goals = goals.take(limit.map_or(usize::MAX, |limit| limit as usize)).collect();
        Ok(Self { goals, problems })
    }

    pub fn problem_lines(&self) -> Vec<String> {
        self.problems.iter().map(ToString::to_string).collect()
    }

    pub fn view(&self) -> ListView {
        ListView {
            goals: self.goals.iter().map(Listed::view).collect(),
            problems: self.problem_lines(),
        }
    }
}

/// For each Goal that is in several journals, the place that is meant, and the others where it
/// could go on. Meant is the copy that can go on, then the one that got furthest, then the import.
fn choose_copies<'a>(
    listing: &Listing,
    places: &Places<'a>,
) -> HashMap<GoalId, (&'a Place, Vec<Place>)> {
    let choose = |copies: &[IndexedGoal]| {
        let ranked = copies.iter().filter_map(|copy| {
            let place = *places.get(copy.journal())?;
            let has_folder = place.workspace.is_dir();
            let can_go_on = has_folder && copy.tenure() == Tenure::Current;
            let work = [Budget::Turns, Budget::Time].map(|budget| copy.goal().meter(budget).used());
            let written = place.journal.metadata().and_then(|file| file.modified()).ok();
            Some((can_go_on, (work, has_folder, copy.updated_at(), written), place))
        });
        let mut ranked: Vec<_> = ranked.collect();
        ranked.sort_by_key(|&(can_go_on, rank, _)| (can_go_on, rank));
        let (.., meant) = ranked.pop()?;
        let others = ranked.into_iter().filter(|(can_go_on, ..)| *can_go_on);
        Some((copies.first()?.goal().id(), (meant, others.map(|(.., it)| it.clone()).collect())))
    };
    listing.copies().chunk_by(|a, b| a.goal().id() == b.goal().id()).filter_map(choose).collect()
}

impl Listed {
    /// Its objective, but for the opening text that it shares with a plan's other tasks.
    pub fn subject(&self) -> &str {
        let goal = self.found.goal();
        let all = goal.objective();
        goal.plan().and_then(|_| section(all, &self.place.name)).unwrap_or(all)
    }

    pub fn view(&self) -> ListedView {
        ListedView {
            status: filled_in(
                self.found.status(now()),
                Some(self.found.goal()),
                &self.place.journal,
            ),
            workspace: self.place.workspace.to_string_lossy().into_owned(),
            name: self.place.name.to_string(),
            tenure: self.found.tenure(),
            updated_at: self.found.updated_at(),
            workspace_is_gone: !self.place.workspace.is_dir(),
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
    /// Whether that folder has been deleted or moved.
    pub workspace_is_gone: bool,
    /// The Goal's `--name`.
    pub name: String,
    /// Whether it is still that workspace's Goal of that name.
    pub tenure: Tenure,
    /// The time of its last record, in milliseconds since 1970.
    pub updated_at: Timestamp,
}
