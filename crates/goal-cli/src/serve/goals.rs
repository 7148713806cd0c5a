//! Finds a Goal by its id, in whichever workspace it is.

use axum::http::StatusCode;
use goal_core::GoalId;
use goal_journal::Store;
use goal_journal::index::{Filter, Tenure};

use super::detail::DetailView;
use super::reply::{Failure, Reply};
use crate::error::Result;
use crate::home::{Home, Place};
use crate::ops::catalog::{Catalog, Listed};
use crate::ops::context::Context;
use crate::ops::target::Target;
use crate::ui::{self, summary};

pub fn unknown() -> Failure {
    Failure::new(StatusCode::NOT_FOUND, "no Goal has this id")
}

/// An import can leave one Goal in two journals: the one that can still be run is meant.
pub fn find(home: &Home, id: GoalId) -> Reply<Listed> {
    let Catalog { goals, problems } = Catalog::read(home, &Filter::default().id(id))?;
    let unusable = |listed: &Listed| {
        (listed.found.tenure() != Tenure::Current, !listed.place.workspace.is_dir())
    };
    goals.into_iter().min_by_key(unusable).ok_or_else(|| {
        if problems.is_empty() { unknown() } else { unknown().hint(problems.join("; ")) }
    })
}

pub fn detail(home: &Home, id: GoalId) -> Reply<DetailView> {
    let goal = find(home, id)?;
    let (listed, context) = (goal.view(), context(&goal.place)?);
    let next = summary::next_step(&context, &listed.status);
    Ok(DetailView { next: next.filter(|_| listed.tenure == Tenure::Current), listed })
}

pub fn open(place: &Place) -> Reply<Store> {
    Store::open_existing(&place.journal)?.ok_or_else(unknown)
}

/// As if a command had been given the place's `-C` and `--name`.
pub fn context(place: &Place) -> Result<Context> {
    Context::new(
        Target { directory: Some(place.workspace.clone()), name: Some(place.name.clone()) },
        ui::warn,
    )
}
