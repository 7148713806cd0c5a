//! Who may ask. A page elsewhere on the web can make a browser send requests to this machine, even
//! under a name of its own that resolves here, and other users of the machine can connect too.

use axum::extract::{Request, State};
use axum::http::StatusCode;
use axum::http::header::{self, HeaderMap, HeaderName, HeaderValue};
use axum::response::Response;
use constant_time_eq::constant_time_eq;

use super::reply::{Failure, Reply};
use crate::error::{Error, Result};

/// The page loads only its own files, and the browser refuses to make markup of any string.
const CONTENT_POLICY: &str = "default-src 'none'; script-src 'self'; style-src 'self'; \
    img-src 'self'; connect-src 'self'; base-uri 'none'; form-action 'none'; \
    frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'";

#[derive(Clone)]
pub struct Guard {
    port: u16,
    token: String,
}

impl Guard {
    pub fn new(port: u16) -> Result<Self> {
        let random = || getrandom::u64().map_err(Error::failure);
        Ok(Self { port, token: format!("{:016x}{:016x}", random()?, random()?) })
    }

    pub fn link(&self) -> String {
        format!("http://127.0.0.1:{}/?token={}", self.port, self.token)
    }

    fn is_own(&self, authority: &str) -> bool {
        let (host, port) = authority.split_once(':').unwrap_or((authority, "80"));
        port.parse() == Ok(self.port)
            && (host == "127.0.0.1" || host.eq_ignore_ascii_case("localhost"))
    }
}

fn text(headers: &HeaderMap, name: HeaderName) -> Option<&str> {
    headers.get(name).map(|value| value.to_str().unwrap_or_default())
}

pub async fn check_address(State(guard): State<Guard>, request: Request) -> Reply<Request> {
    let is_own_origin =
        |origin: &str| origin.strip_prefix("http://").is_some_and(|rest| guard.is_own(rest));
    let wrong = if !text(request.headers(), header::HOST).is_some_and(|host| guard.is_own(host)) {
        "Host"
    } else if !text(request.headers(), header::ORIGIN).is_none_or(is_own_origin) {
        "Origin"
    } else {
        return Ok(request);
    };
    Err(Failure::new(
        StatusCode::FORBIDDEN,
        format!("the {wrong} header does not name this server"),
    )
    .hint(format!("use 127.0.0.1:{0} or localhost:{0}", guard.port)))
}

pub async fn check_token(State(guard): State<Guard>, request: Request) -> Reply<Request> {
    let given = text(request.headers(), header::AUTHORIZATION).and_then(|it| it.split_once(' '));
    if let Some((scheme, token)) = given
        && scheme.eq_ignore_ascii_case("Bearer")
        && constant_time_eq(token.trim().as_bytes(), guard.token.as_bytes())
    {
        return Ok(request);
    }
    Err(Failure::new(StatusCode::UNAUTHORIZED, "the token is missing or wrong")
        .hint("send `Authorization: Bearer TOKEN`, with the token that `goal serve` printed"))
}

pub async fn add_headers(mut response: Response) -> Response {
    let challenge = (response.status() == StatusCode::UNAUTHORIZED)
        .then_some((header::WWW_AUTHENTICATE, "Bearer"));
    let always = [
        (header::CONTENT_SECURITY_POLICY, CONTENT_POLICY),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (header::REFERRER_POLICY, "no-referrer"),
        (header::CACHE_CONTROL, "no-store"),
    ];
    for (name, value) in always.into_iter().chain(challenge) {
        response.headers_mut().insert(name, HeaderValue::from_static(value));
    }
    response
}
