//! HTTP to the server on loopback. Its calls block, so they belong on threads of their own.

use std::io::{self, Read};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::Value;
use ureq::http::Response;
use ureq::{Agent, Body};

pub const HOST: &str = "127.0.0.1";
pub const USER: &str = "opencode";

#[derive(Clone)]
pub struct Client {
    agent: Agent,
    origin: String,
    authorization: String,
}

pub struct Answer {
    pub status: u16,
    pub body: Body,
}

impl Client {
    pub fn new(port: u16, password: &str) -> Self {
        let config = Agent::config_builder()
            // The password and the prompts go to this port and nowhere else.
            .proxy(None)
            .max_redirects(0)
            .http_status_as_error(false)
            // The server closes an idle connection, perhaps under the next request.
            .max_idle_connections(0);
        Self {
            agent: config.build().into(),
            origin: format!("http://{HOST}:{port}"),
            authorization: format!("Basic {}", STANDARD.encode(format!("{USER}:{password}"))),
        }
    }

    /// Posts `body`, or gets `path` if there is none.
    pub fn send(&self, path: &str, body: Option<&Value>) -> io::Result<Answer> {
        let url = format!("{}{path}", self.origin);
        let key = &self.authorization;
        let response = match body {
            None => self.agent.get(url).header("authorization", key).call(),
            Some(body) => {
                let request = self.agent.post(url).header("authorization", key);
                request.content_type("application/json").send(body.to_string())
            }
        };
        let (head, body) = response.map(Response::into_parts).map_err(ureq::Error::into_io)?;
        Ok(Answer { status: head.status.as_u16(), body })
    }
}

impl Answer {
    /// The body, cut at `limit` bytes.
    pub fn text(self, limit: u64) -> io::Result<String> {
        let mut bytes = Vec::new();
        self.body.into_reader().take(limit).read_to_end(&mut bytes)?;
        Ok(String::from_utf8_lossy(&bytes).into_owned())
    }
}
