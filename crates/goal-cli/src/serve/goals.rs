//! Finds a Goal by its id, in whichever workspace it is.

use axum::http::StatusCode;
use goal_core::GoalId;
use goal_journal::index::{Filter, Tenure};

use super::detail::DetailView;
use super::reply::{Failure, Reply};
use crate::error::{Error, Result};
use crate::home::{Home, Place};
use crate::ops::catalog::{Catalog, Listed};
use crate::ops::context::{Context, Current, Found, refuse_inside_turn};
use crate::ops::record::diff::{Diff, Part};
use crate::ops::target::Target;
use crate::ui::{self, summary};

pub fn unknown() -> Failure {
    Failure::new(StatusCode::NOT_FOUND, "no Goal has this id")
}

pub fn find(home: &Home, id: GoalId) -> Reply<Listed> {
    let mut catalog = Catalog::read(home, &Filter::default().id(id))?;
    catalog.goals.pop().ok_or_else(|| match &catalog.problem_lines()[..] {
        [] => unknown(),
        problems => unknown().hint(problems.join("; ")),
    })
}

pub fn detail(home: &Home, id: GoalId) -> Reply<DetailView> {
    let goal = find(home, id)?;
    let listed = goal.view();
    let context = context(&goal.place)?;
    let next = summary::next_step(&context, &listed.status);
    let next = if listed.tenure == Tenure::Current { next } else { None };
    Ok(DetailView { next, listed })
}

/// The Goal with its journal, if it is still that journal's current one.
pub fn current(listed: &Listed) -> Result<Current> {
    let store = listed.place.open()?;
    let ended = match (
        listed.found.tenure(),
        Found { place: listed.place.clone(), store }.into_current(),
    ) {
        (Tenure::Current, Ok(current)) if current.goal.id() == listed.found.goal().id() => {
            return Ok(current);
        }
        (Tenure::Current, Ok(_)) => Tenure::Replaced,
        (Tenure::Current, Err(_)) => Tenure::Cleared,
        (past, _) => past,
    };
    Err(Error::refused(format!("this Goal was {}", ended.as_str())))
}

/// The current Goal with its journal. It is refused if this process runs inside the Goal's turn.
pub fn controlled(listed: &Listed) -> Result<Current> {
    let current = current(listed)?;
    refuse_inside_turn(current.store.state())?;
    Ok(current)
}

/// The current Goal with this id, for a control of the API. A server that runs inside the Goal's
/// turn answers 403, where other refusals are 409.
pub fn controlled_by_request(home: &Home, id: GoalId) -> Reply<Current> {
    let current = current(&find(home, id)?)?;
    refuse_inside_turn(current.store.state())
        .map_err(Failure::with_status(StatusCode::FORBIDDEN))?;
    Ok(current)
}

/// What a present or past Goal has changed, in all or in one `turn`.
pub fn diff(listed: &Listed, turn: Option<u64>) -> Result<Diff> {
    let store = listed.place.open()?;
    Diff::of(
        &store.ok_or_else(|| Error::refused("its journal is gone"))?,
        listed.found.goal(),
        turn.map_or(Part::Whole, Part::Turn),
    )
}

/// As if a command had been given the place's `-C` and `--name`.
pub fn context(place: &Place) -> Result<Context> {
    Context::new(Target::of(place), ui::warn)
}
