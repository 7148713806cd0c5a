//! The parts of a request, each refused in the API's own form of error.

use axum::body::Bytes;
use axum::extract::rejection::{BytesRejection, QueryRejection};
use axum::extract::{FromRequestParts, Path, Query};
use axum::http::request::Parts;
use goal_core::GoalId;
use goal_core::limits::MAX_OBJECTIVE_BYTES;
use serde::de::DeserializeOwned;

use super::goals;
use super::reply::{Failure, Reply};
use crate::home::Home;

/// Room for the longest objective, even with every character escaped.
pub const MAX_BODY_BYTES: usize = 4 * MAX_OBJECTIVE_BYTES;

pub struct Id(pub GoalId);

impl FromRequestParts<Home> for Id {
    type Rejection = Failure;

    async fn from_request_parts(parts: &mut Parts, home: &Home) -> Reply<Self> {
        let id = Path::from_request_parts(parts, home).await;
        id.map(|Path(id)| Self(id)).map_err(|_| goals::unknown())
    }
}

pub fn query<T>(query: Result<Query<T>, QueryRejection>) -> Reply<T> {
    query.map(|Query(query)| query).map_err(|rejection| Failure::bad_request(rejection.body_text()))
}

pub fn json<T: DeserializeOwned>(
    body: Result<Bytes, BytesRejection>,
    what: &str,
    example: &str,
) -> Reply<T> {
    let body = body.map_err(|rejection| {
        Failure::new(rejection.status(), rejection.body_text())
            .hint(format!("a body may have at most {MAX_BODY_BYTES} bytes"))
    })?;
    serde_json::from_slice(&body).map_err(|cause| {
        Failure::bad_request(format!("the body is not {what}: {cause}"))
            .hint(format!("send JSON such as {example}"))
    })
}
