//! The routes to the record of a Goal's work. Each answers as its command does with `--json`.

use axum::body::Bytes;
use axum::extract::rejection::{BytesRejection, QueryRejection};
use axum::extract::{Query, State};
use axum::http::StatusCode;
use axum::routing::{get, post};
use axum::{Json, Router};
use goal_core::GoalId;
use schemars::JsonSchema;
use serde::Deserialize;

use super::goals;
use super::reply::{Failure, Reply, blocking};
use super::request::{self, Id};
use crate::home::Home;
use crate::ops::context::Current;
use crate::ops::record::diff::{Binaries, DiffView};
use crate::ops::record::summary::SummaryView;
use crate::ops::record::undo::{Move, UndoView, restore};

/// The body of `POST /api/goals/{id}/undo` and of `…/redo`.
#[derive(Deserialize, JsonSchema)]
#[serde(rename_all = "camelCase", deny_unknown_fields)]
pub struct UndoRequest {
    /// For an undo, the turn to whose end it returns; 0 is the start. Without it, the last is undone.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    to: Option<u64>,
    /// Only say what would change.
    dry_run: bool,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Part {
    turn: Option<u64>,
    path: Option<String>,
}

type Body = Result<Bytes, BytesRejection>;

pub fn routes() -> Router<Home> {
    Router::new()
        .route("/goals/{id}/summary", get(summary))
        .route("/goals/{id}/diff", get(diff))
        .route("/goals/{id}/patch", get(patch))
        .route("/goals/{id}/undo", post(undo))
        .route("/goals/{id}/redo", post(redo))
}

async fn summary(State(home): State<Home>, Id(id): Id) -> Reply<Json<SummaryView>> {
    blocking(move || {
        let Current { place, store, goal } = goals::current(&goals::find(&home, id)?)?;
        Ok(Json(SummaryView::of(&goals::context(&place)?, &place, &store, &goal)?))
    })
    .await
}

async fn diff(
    State(home): State<Home>,
    Id(id): Id,
    part: Result<Query<Part>, QueryRejection>,
) -> Reply<Json<DiffView>> {
    let Part { turn, path: None } = request::query(part)? else {
        return Err(
            Failure::bad_request("this route takes no path").hint("/patch has one file's diff")
        );
    };
    blocking(move || Ok(Json(goals::diff(&goals::find(&home, id)?, turn)?.view()?))).await
}

async fn patch(
    State(home): State<Home>,
    Id(id): Id,
    part: Result<Query<Part>, QueryRejection>,
) -> Reply<String> {
    let Part { turn, path } = request::query(part)?;
    blocking(move || {
        let diff = goals::diff(&goals::find(&home, id)?, turn)?;
        let mut patch = Vec::new();
        let place = diff.paths().position(|known| Some(known) == path).ok_or_else(|| {
            Failure::new(StatusCode::NOT_FOUND, "no changed file has this path")
                .hint("give ?path= one of the paths that /diff lists")
        })?;
        diff.write_patch(place, Binaries::Named, &mut patch)?;
        Ok(String::from_utf8_lossy(&patch).into_owned())
    })
    .await
}

async fn undo(State(home): State<Home>, Id(id): Id, body: Body) -> Reply<Json<UndoView>> {
    let UndoRequest { to, dry_run } = read(body)?;
    blocking(move || go(&home, id, to.map_or(Move::Undo, Move::UndoTo), dry_run)).await
}

async fn redo(State(home): State<Home>, Id(id): Id, body: Body) -> Reply<Json<UndoView>> {
    let UndoRequest { to: None, dry_run } = read(body)? else {
        return Err(Failure::bad_request("a redo takes no `to`"));
    };
    blocking(move || go(&home, id, Move::Redo, dry_run)).await
}

fn read(body: Body) -> Reply<UndoRequest> {
    request::json(body, "an undo or a redo", r#"{"dryRun": true}"#)
}

fn go(home: &Home, id: GoalId, to: Move, dry_run: bool) -> Reply<Json<UndoView>> {
    let current = goals::controlled_by_request(home, id)?;
    Ok(Json(restore(&goals::context(&current.place)?, current, to, dry_run)?))
}
