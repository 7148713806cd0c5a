//! The page: its files, which hold no data and so need no token, and the routes that it draws.

use axum::body::Bytes;
use axum::extract::rejection::{BytesRejection, PathRejection, QueryRejection};
use axum::extract::{Path, Query, State};
use axum::http::header::CONTENT_TYPE;
use axum::routing::{get, post};
use axum::{Extension, Json, Router};

use super::reply::{Reply, blocking};
use super::screens::{self, Address, Frame, Histories, Receipt, Section, Submission};
use super::{goals, request};
use crate::home::Home;

macro_rules! embed {
    ($($name:literal),* $(,)?) => {
        &[$((concat!("/", $name), include_str!(concat!("page/", $name)))),*]
    };
}

/// Each media type, with the paths and texts of its files.
const FILES: [(&str, &[(&str, &str)]); 4] = [
    ("text/html; charset=utf-8", &[("/", include_str!("page/index.html"))]),
    ("image/svg+xml", embed!["icon.svg"]),
    ("text/css; charset=utf-8", embed!["base.css", "detail.css", "overview.css", "sections.css"]),
    (
        "text/javascript; charset=utf-8",
        embed![
            "address.js",
            "api.js",
            "chart.js",
            "controls.js",
            "dom.js",
            "drafts.js",
            "files.js",
            "form.js",
            "format.js",
            "keys.js",
            "list.js",
            "live.js",
            "main.js",
            "notices.js",
            "parts.js",
            "screen.js",
            "search.js",
            "sections.js",
            "storage.js",
            "token.js",
        ],
    ),
];

pub fn routes() -> Router {
    let mut router = Router::new();
    for (media_type, files) in FILES {
        for &(path, text) in files {
            router = router.route(path, get(([(CONTENT_TYPE, media_type)], text)));
        }
    }
    router
}

/// To be nested behind the token.
pub fn data_routes() -> Router<Home> {
    Router::new()
        .route("/page", get(frame))
        .route("/page/sections", get(sections))
        .route("/page/controls/{id}", post(submit))
        .layer(Extension(Histories::default()))
}

async fn frame(
    State(home): State<Home>,
    address: Result<Query<Address>, QueryRejection>,
) -> Reply<Json<Frame>> {
    // A mistyped address must still leave the reader a list to go on from.
    let address = request::query(address).unwrap_or_else(|_| Address::of(""));
    blocking(move || screens::frame(&home, &address)).await.map(Json)
}

async fn sections(
    State(home): State<Home>,
    Extension(histories): Extension<Histories>,
    address: Result<Query<Address>, QueryRejection>,
) -> Reply<Json<Vec<Section>>> {
    let address = request::query(address)?;
    blocking(move || screens::sections(&home, &histories, &address)).await.map(Json)
}

async fn submit(
    State(home): State<Home>,
    id: Result<Path<String>, PathRejection>,
    body: Result<Bytes, BytesRejection>,
) -> Reply<Json<Receipt>> {
    let Path(id) = id.map_err(|_| goals::unknown())?;
    let example = r#"{"action": "pause", "fields": {}, "resume": false}"#;
    let submission: Submission = request::json(body, "a submission", example)?;
    blocking(move || screens::submit(&home, &id, submission)).await.map(Json)
}
