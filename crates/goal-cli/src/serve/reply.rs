//! Errors as HTTP statuses and JSON.

use std::fmt::{self, Display};

use axum::Json;
use axum::http::StatusCode;
use axum::response::{IntoResponse, Response};
use schemars::JsonSchema;
use serde::Serialize;

use super::detail::DetailView;
use crate::error::{Error, Kind};

pub type Reply<T> = Result<T, Failure>;

/// Why `goal serve` did not do as asked. A 409 also has every field of the Goal as it is now.
#[derive(Serialize, JsonSchema)]
pub struct ErrorView {
    /// The cause.
    error: String,
    /// The way out.
    #[serde(skip_serializing_if = "Option::is_none")]
    hint: Option<String>,
    #[serde(flatten)]
    current: Option<Box<DetailView>>,
}

pub struct Failure {
    pub status: StatusCode,
    view: ErrorView,
}

impl Failure {
    pub fn new(status: StatusCode, cause: impl Display) -> Self {
        Self { status, view: ErrorView { error: cause.to_string(), hint: None, current: None } }
    }

    pub fn bad_request(cause: impl Display) -> Self {
        Self::new(StatusCode::BAD_REQUEST, cause)
    }

    /// For `map_err`, where the error's own kind would give another status.
    pub fn with_status(status: StatusCode) -> impl Fn(Error) -> Self {
        move |error| Self { status, ..error.into() }
    }

    #[must_use]
    pub fn hint(mut self, hint: impl Into<String>) -> Self {
        self.view.hint = Some(hint.into());
        self
    }

    /// The state says more than a hint at a command that would show it.
    #[must_use]
    pub fn with_current(self, current: DetailView) -> Self {
        let view = ErrorView { hint: None, current: Some(Box::new(current)), ..self.view };
        Self { view, ..self }
    }
}

impl<E: Into<Error>> From<E> for Failure {
    fn from(error: E) -> Self {
        let Error { kind, cause, hint } = error.into();
        let status = match kind {
            Kind::Usage => StatusCode::BAD_REQUEST,
            Kind::Refused => StatusCode::CONFLICT,
            _ => StatusCode::INTERNAL_SERVER_ERROR,
        };
        Self { status, view: ErrorView { error: cause, hint, current: None } }
    }
}

impl Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.view.error)?;
        self.view.hint.iter().try_for_each(|hint| write!(f, "; {hint}"))
    }
}

impl IntoResponse for Failure {
    fn into_response(self) -> Response {
        (self.status, Json(self.view)).into_response()
    }
}

/// Runs work that reads or writes files where it holds up no other request.
pub async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Reply<T> + Send + 'static,
) -> Reply<T> {
    tokio::task::spawn_blocking(work).await.map_err(Error::failure)?
}
