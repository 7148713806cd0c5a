//! One `opencode serve`: its process, its events and its replies, read as one stream.

use std::io;
use std::iter;
use std::net::TcpListener;
use std::process::Command;
use std::time::Duration;

use goal_core::text;
use serde_json::{Value, json};

use super::client::{Answer, Client, HOST, USER};
use super::profile::PROFILE;
use super::settings;
use crate::agent::attempt::{Attempt, Outcome, heed};
use crate::agent::control::{Control, Listening};
use crate::agent::json::{self, Lenient};
use crate::agent::link::{EXIT_PATIENCE, Event, FRAME_LIMIT, Link};
use crate::agent::relay::Relay;
use crate::agent::setup::Setup;
use crate::error::OrLog;
use crate::process::{Line, Lines};
use crate::sandbox::serving::Serving;

/// The type of the frame that carries a reply, with the request's `path`, a `status` and a `body`.
pub const REPLY: &str = "goal.reply";
/// The type of the frame that says that a connection broke.
const BROKEN: &str = "goal.broken";
const CONNECTED: &str = "server.connected";
const LISTENING: &str = "server listening on http://127.0.0.1:";
const REPLY_LIMIT: u64 = 1 << 20;
const POLL_INTERVAL: Duration = Duration::from_millis(200);

pub struct Server {
    link: Link,
    client: Client,
    /// Relays connections to the server, if its sandbox has a loopback of its own.
    _relay: Option<Serving>,
}

impl Server {
    /// Returns once its events are being read.
    pub fn start(
        setup: &Setup,
        args: &[String],
        attempt: &Attempt,
        relay: &Relay,
    ) -> Result<Self, Outcome> {
        let random = || getrandom::u64().map_err(io::Error::other);
        let password = format!("{:016x}{:016x}", random()?, random()?);
        // Told to choose, it takes 4096, which the user's own opencode may want.
        let free_port = TcpListener::bind((HOST, 0))?.local_addr()?.port();
        let mut command = settings::command(setup, &attempt.turn.session_env)?;
        command.args(["serve", &format!("--hostname={HOST}"), &format!("--port={free_port}")]);
        command.args(args).env("OPENCODE_SERVER_PASSWORD", &password);
        command.env("OPENCODE_SERVER_USERNAME", USER);
        bypass_proxy(&mut command);
        let mut link = Link::spawn(&setup.supervisor, command)?;
        link.close_input();
        // Until opencode says that it listens, whatever answers at that port is another program.
        let port = await_port(&mut link, attempt.control, relay)?;

        let (port, relay_to_port) = setup.supervisor.reach(port)?;
        let mut server = Self { link, client: Client::new(port, ""), _relay: relay_to_port };
        if server.call("/global/health", None, attempt.control, relay)?["status"] != 401 {
            let version = PROFILE.version_tried;
            return Err(Outcome::failed(format!(
                "this opencode serves without asking for its password; upgrade it to {version}"
            )));
        }
        server.client = Client::new(port, &password);
        let client = server.client.clone();
        server.link.merge(iter::once_with(move || events(&client)).flatten())?;
        let is_first = |frame: &Value| frame["type"] == CONNECTED || frame["type"] == REPLY;
        match server.wait_for(is_first, attempt.control, relay)? {
            refusal if refusal["type"] == REPLY => Err(complaint(&refusal)),
            _ => Ok(server),
        }
    }

    /// Makes a request, whose reply comes as a frame.
    pub fn send(&mut self, path: String, body: Option<Value>) -> Result<(), Outcome> {
        let client = self.client.clone();
        let request = move || reply(&path, client.send(&path, body.as_ref()));
        Ok(self.link.merge(iter::once_with(request))?)
    }

    /// Makes a request and waits for its reply. Events are dropped meanwhile.
    pub fn call(
        &mut self,
        path: &str,
        body: Option<Value>,
        control: &Control,
        relay: &Relay,
    ) -> Result<Value, Outcome> {
        self.send(path.to_owned(), body)?;
        self.wait_for(|frame| frame["type"] == REPLY && frame["path"] == path, control, relay)
    }

    /// The next frame, if one comes soon. The error says how the server was lost.
    pub fn next(&mut self, relay: &Relay) -> Result<Option<Value>, Outcome> {
        match self.link.next(POLL_INTERVAL, relay) {
            // If it has exited, the rest of its output says more.
            Event::Frame(frame) if frame["type"] == BROKEN => {
                let why = format!("lost the connection to opencode: {}", frame["why"].text());
                let exit = self.link.child.wait_timeout(EXIT_PATIENCE);
                if exit.is_some() { Ok(None) } else { Err(Outcome::failed(why)) }
            }
            Event::Frame(frame) => Ok(Some(frame)),
            Event::Closed => Err(Outcome::failed(self.link.describe_exit())),
            _ => Ok(None),
        }
    }

    pub fn wake_on(&self, control: &Control) -> Listening {
        self.link.wake_on(control)
    }

    pub fn is_running(&self) -> bool {
        self.link.child.try_wait().is_none()
    }

    /// Ends it with all that it started.
    pub fn end(&self) {
        self.link.child.end();
    }

    /// Has it exit by itself. It does not read its input.
    pub fn retire(self) {
        self.link.child.interrupt();
        self.link.retire();
    }

    fn wait_for(
        &mut self,
        is_wanted: impl Fn(&Value) -> bool,
        control: &Control,
        relay: &Relay,
    ) -> Result<Value, Outcome> {
        let _wake = self.wake_on(control);
        loop {
            heed(control)?;
            if let Some(frame) = self.next(relay)?.filter(&is_wanted) {
                return Ok(frame);
            }
        }
    }
}

pub fn is_success(reply: &Value) -> bool {
    (200..300).contains(&reply["status"].count())
}

/// Describes a reply that is no success.
pub fn complaint(reply: &Value) -> Outcome {
    let status = &reply["status"];
    let path = reply["path"].text();
    let body = &reply["body"];
    let body = text::one_line(&body.as_str().map_or_else(|| body.to_string(), str::to_owned), 300);
    Outcome::failed(format!("opencode answered {status} to {path}: {body}"))
}

fn await_port(link: &mut Link, control: &Control, relay: &Relay) -> Result<u16, Outcome> {
    let _wake = link.wake_on(control);
    loop {
        heed(control)?;
        if matches!(link.next(POLL_INTERVAL, relay), Event::Closed) {
            return Err(Outcome::failed(link.describe_exit()));
        }
        if let Some(port) = link.log().find_map(|line| line.split_once(LISTENING)?.1.parse().ok()) {
            return Ok(port);
        }
    }
}

/// Its plugins call the server with the password, and would do so through a proxy.
fn bypass_proxy(command: &mut Command) {
    let value = |name: &str| std::env::var(name).ok().filter(|value| !value.is_empty());
    if value("http_proxy").or_else(|| value("HTTP_PROXY")).is_some() {
        let listed = value("no_proxy").or_else(|| value("NO_PROXY"));
        if listed.as_deref() != Some("*") {
            let hosts = listed.map_or(HOST.to_owned(), |hosts| format!("{hosts},{HOST}"));
            command.env("no_proxy", &hosts).env("NO_PROXY", &hosts);
        }
    }
}

fn events(client: &Client) -> Box<dyn Iterator<Item = Line> + Send> {
    match client.send("/event", None) {
        Ok(Answer { status: 200, body }) => {
            let lines = Lines::new(body.into_reader(), FRAME_LIMIT)
                .map_while(|line| line.or_log("read opencode's events"));
            Box::new(lines.filter_map(event).chain([broken("its events ended")]))
        }
        answer => Box::new(iter::once(reply("/event", answer))),
    }
}

/// Leaves out heartbeats and news of files, which would pass for signs that the agent is at work.
fn event(line: Line) -> Option<Line> {
    match line {
        Line::Whole(line) => {
            let marks = [r#""sessionID""#, "session.error", CONNECTED];
            let data = line.strip_prefix("data: ")?;
            marks.iter().any(|mark| data.contains(mark)).then(|| Line::Whole(data.to_owned()))
        }
        // Diffs can be as long, and are of no use here.
        Line::TooLong { ref head, .. } => {
            head.contains(r#""message.part.updated""#).then_some(line)
        }
    }
}

fn reply(path: &str, answer: io::Result<Answer>) -> Line {
    match answer.and_then(|answer| Ok((answer.status, answer.text(REPLY_LIMIT)?))) {
        Ok((status, text)) => {
            let body = json::parse(&text).unwrap_or(Value::String(text));
            let frame = json!({"type": REPLY, "path": path, "status": status, "body": body});
            Line::Whole(frame.to_string())
        }
        Err(error) => broken(&error.to_string()),
    }
}

fn broken(why: &str) -> Line {
    Line::Whole(json!({"type": BROKEN, "why": why}).to_string())
}
