//! The routes of the API, and what guards every route.

use axum::body::Bytes;
use axum::extract::rejection::{BytesRejection, QueryRejection};
use axum::extract::{DefaultBodyLimit, Query, State};
use axum::http::{HeaderMap, Method, StatusCode, Uri};
use axum::middleware::{map_request_with_state, map_response};
use axum::response::Response;
use axum::routing::get;
use axum::{Json, Router};
use goal_journal::index::Filter;
use serde::Deserialize;

use super::control::{ControlRequest, ControlledView};
use super::detail::DetailView;
use super::feed::{self, Feed, NumberedEvent, Start};
use super::goals;
use super::guard::{self, Guard};
use super::reply::{Failure, Reply, blocking};
use super::request::{self, Id, MAX_BODY_BYTES};
use super::{events, page, record};
use crate::home::Home;
use crate::ops::catalog::{Catalog, ListView};
use crate::ops::plan::PlanListView;

/// How many past events a new stream begins with, unless it asks otherwise.
const BACKLOG: usize = 1_000;

pub fn all(home: Home, guard: Guard) -> Router {
    let api = Router::new()
        .route("/goals", get(list))
        .route("/plans", get(plans))
        .route("/goals/{id}", get(show).post(steer))
        .route("/goals/{id}/events", get(follow))
        .route("/goals/{id}/turns", get(turns))
        .merge(record::routes())
        .merge(page::data_routes())
        .method_not_allowed_fallback(wrong_method)
        .layer(DefaultBodyLimit::max(MAX_BODY_BYTES))
        .layer(map_request_with_state(guard.clone(), guard::check_token));
    page::routes()
        .method_not_allowed_fallback(wrong_method)
        .nest("/api", api.with_state(home))
        .fallback(no_route)
        .layer(map_request_with_state(guard, guard::check_address))
        .layer(map_response(guard::add_headers))
}

async fn list(State(home): State<Home>) -> Reply<Json<ListView>> {
    blocking(move || Ok(Catalog::read(&home, &Filter::default())?.view())).await.map(Json)
}

async fn plans(State(home): State<Home>) -> Reply<Json<PlanListView>> {
    blocking(move || Ok(PlanListView::read(&home, &home.plans()?))).await.map(Json)
}

async fn show(State(home): State<Home>, Id(id): Id) -> Reply<Json<DetailView>> {
    blocking(move || goals::detail(&home, id)).await.map(Json)
}

async fn steer(
    State(home): State<Home>,
    Id(id): Id,
    body: Result<Bytes, BytesRejection>,
) -> Reply<Json<ControlledView>> {
    let example = r#"{"action": "pause", "expectedRevision": 1}"#;
    let control: ControlRequest = request::json(body, "a control", example)?;
    blocking(move || control.apply(&home, id)).await.map(Json)
}

#[derive(Deserialize)]
struct Backlog {
    last: Option<usize>,
}

async fn follow(
    State(home): State<Home>,
    Id(id): Id,
    query: Result<Query<Backlog>, QueryRejection>,
    headers: HeaderMap,
) -> Reply<Response> {
    let backlog = request::query(query)?;
    let start = match headers.get("last-event-id").filter(|value| !value.is_empty()) {
        None => Start::Last(backlog.last.unwrap_or(BACKLOG)),
        Some(value) => {
            let number = value.to_str().ok().and_then(|text| text.parse::<u64>().ok());
            let wrong = || Failure::bad_request("Last-Event-ID is not the id of an event");
            Start::After(number.ok_or_else(wrong)?.into())
        }
    };
    events::stream(blocking(move || Feed::open(&home, id, start)).await?).await
}

async fn turns(State(home): State<Home>, Id(id): Id) -> Reply<Json<Vec<NumberedEvent>>> {
    blocking(move || feed::turns(&home, id)).await.map(Json)
}

async fn wrong_method(method: Method) -> Failure {
    Failure::new(StatusCode::METHOD_NOT_ALLOWED, format!("this route does not take {method}"))
}

async fn no_route(uri: Uri) -> Failure {
    Failure::new(StatusCode::NOT_FOUND, format!("there is nothing at {}", uri.path()))
        .hint("the page is at /, and the API begins at /api/goals")
}
