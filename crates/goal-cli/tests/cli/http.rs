//! Starts `goal serve` and speaks HTTP/1.0 to it, whose bodies simply end with the connection.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::Command;
use std::time::Duration;

use serde_json::Value;

use crate::harness::{Running, Sandbox, eventually};

pub struct Server {
    pub running: Running,
    pub port: u16,
    pub token: String,
}

pub struct Response {
    pub status: u16,
    /// In lower case.
    pub head: String,
    body: BufReader<TcpStream>,
}

pub fn serve_command(sandbox: &Sandbox) -> Command {
    sandbox.command(&["serve", "--port", "0"])
}

impl Server {
    pub fn new(sandbox: &Sandbox) -> Self {
        Self::start(&mut serve_command(sandbox))
    }

    pub fn start(command: &mut Command) -> Self {
        let running = Running::start(command);
        let link = eventually("the link", || Some(running.stdout().split_once('\n')?.0.to_owned()));
        let rest = link.strip_prefix("http://127.0.0.1:").unwrap();
        let (port, token) = rest.split_once("/?token=").unwrap();
        Self { running, port: port.parse().unwrap(), token: token.to_owned() }
    }

    /// `headers` take the place of the right Host and token; an empty one is left out.
    pub fn send(&self, request: &str, headers: &[(&str, &str)], body: &str) -> Response {
        let (host, bearer) = (format!("127.0.0.1:{}", self.port), format!("Bearer {}", self.token));
        let usual = [("Host", &*host), ("Authorization", &*bearer)];
        let kept = usual.iter().filter(|(name, _)| headers.iter().all(|(other, _)| other != name));
        let lines: String = (kept.chain(headers).filter(|(_, value)| !value.is_empty()))
            .map(|(name, value)| format!("{name}: {value}\r\n"))
            .collect();
        let mut stream = TcpStream::connect(("127.0.0.1", self.port)).unwrap();
        stream.set_read_timeout(Some(Duration::from_secs(60))).unwrap();
        let length = body.len();
        let text = format!("{request} HTTP/1.0\r\n{lines}Content-Length: {length}\r\n\r\n{body}");
        // It may refuse without reading it all.
        let _ = stream.write_all(text.as_bytes());
        let (mut body, mut head) = (BufReader::new(stream), String::new());
        while body.read_line(&mut head).unwrap() > "\r\n".len() {}
        let status = head.split(' ').nth(1).unwrap().parse().unwrap();
        Response { status, head: head.to_lowercase(), body }
    }

    pub fn get(&self, path: &str) -> Response {
        self.send(&format!("GET {path}"), &[], "")
    }

    pub fn post(&self, path: &str, body: Value) -> Response {
        self.send(&format!("POST {path}"), &[], &body.to_string())
    }
}

/// The route of the sandbox's current Goal.
pub fn route(sandbox: &Sandbox) -> String {
    format!("/api/goals/{}", sandbox.current()["goalId"].as_str().unwrap())
}

impl Response {
    #[track_caller]
    pub fn text(mut self, status: u16) -> String {
        let mut text = String::new();
        // A request that was not read to its end resets the connection, after the answer.
        let _ = self.body.read_to_string(&mut text);
        assert_eq!(self.status, status, "{text}");
        text
    }

    #[track_caller]
    pub fn json(self, status: u16) -> Value {
        serde_json::from_str(&self.text(status)).unwrap()
    }

    /// Asserts an error whose cause or hint has `words`.
    #[track_caller]
    pub fn fails(self, status: u16, words: &str) -> Value {
        let body = self.json(status);
        let said = [&body["error"], &body["hint"]].map(|text| text.as_str().unwrap_or_default());
        assert!(said.join(" ").contains(words), "no {words:?} in {body}");
        body
    }

    /// The next line of a stream, or `None` at its end.
    pub fn line(&mut self) -> Option<String> {
        (&mut self.body).lines().next().map(Result::unwrap)
    }

    /// The server-sent events, each with its id.
    pub fn events(mut self) -> impl Iterator<Item = (u64, Value)> {
        const MOST_KEEP_ALIVE_LINES: usize = 24;

        assert!(self.head.contains("content-type: text/event-stream"), "{}", self.head);
        std::iter::from_fn(move || {
            for _ in 0..MOST_KEEP_ALIVE_LINES {
                if let Some(id) = self.line()?.strip_prefix("id: ") {
                    let data = self.line()?;
                    let event = serde_json::from_str(data.strip_prefix("data: ").unwrap());
                    return Some((id.parse().unwrap(), event.unwrap()));
                }
            }
            panic!("gave up waiting for an event");
        })
    }
}
