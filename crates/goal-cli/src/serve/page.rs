//! The page's files, which are part of the binary. They hold no data, and so need no token.

use axum::Router;
use axum::http::header::CONTENT_TYPE;
use axum::routing::get;

macro_rules! embed {
    ($($name:literal),* $(,)?) => {
        &[$((concat!("/", $name), include_str!(concat!("page/", $name)))),*]
    };
}

/// Each media type, with the paths and texts of its files.
const FILES: [(&str, &[(&str, &str)]); 4] = [
    ("text/html; charset=utf-8", &[("/", include_str!("page/index.html"))]),
    ("image/svg+xml", embed!["icon.svg"]),
    ("text/css; charset=utf-8", embed!["base.css", "detail.css", "overview.css"]),
    (
        "text/javascript; charset=utf-8",
        embed![
            "api.js",
            "chart.js",
            "controls.js",
            "detail.js",
            "dom.js",
            "format.js",
            "forms.js",
            "keys.js",
            "list.js",
            "main.js",
            "meters.js",
            "notices.js",
            "standing.js",
            "story.js",
            "timeline.js",
            "turns.js",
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
