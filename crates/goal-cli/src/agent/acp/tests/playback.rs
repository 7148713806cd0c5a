//! Plays what an agent sent to a client, as a connection would, and tells what the client did.
//!
//! A response names the method that it `answers`. Between the frames stand the engine's acts
//! (`turn`, `send`, `interrupt`), a `long silence`, what the agent appended to a `file`, and the
//! model's `bill`.

use std::fs::{self, File};
use std::io::Write;

use goal_settings::Permissions;
use serde_json::{Value, json};
use tempfile::TempDir;

use crate::agent::acp::client::Client;
use crate::agent::acp::dialect::{Progress, Stage};
use crate::agent::acp::dialects;
use crate::agent::attempt::Outcome;
use crate::agent::bookmark::Bookmark;
use crate::agent::control::Message;
use crate::agent::driver::{Ending, Retry, Signal};
use crate::agent::json::{self, Lenient};
use crate::agent::relay::Relay;
use crate::agent::replay::Recorder;
use crate::agent::role::Role;

/// Requests that are made on a timer or at every turn, and would crowd out the others.
const ROUTINE: [&str; 2] = ["qwen/status/session/stats", "qwen/status/session/tasks"];

pub struct Playback {
    pub recorder: Recorder,
    /// Signals, frames sent and outcomes, in order.
    pub story: Vec<String>,
}

impl Playback {
    pub fn of(permissions: Permissions, lines: impl IntoIterator<Item = impl ToString>) -> Self {
        let (recorder, home) = (Recorder::default(), tempfile::tempdir().unwrap());
        let mut player = Player {
            client: Client::new(dialects::unknown(), "/workspace".into()),
            relay: Relay::new(&recorder, Role::Worker(permissions), Bookmark::default()),
            recorder: &recorder,
            story: Vec::new(),
            told: 0,
            home,
        };
        for line in lines {
            let home = json!(player.home.path()).to_string();
            player.play(
                json::parse(&line.to_string().replace("$HOME", home.trim_matches('"'))).unwrap(),
            );
        }
        player.end_turn();
        let home = player.home.path().to_string_lossy();
        let story = player.story.iter().map(|line| line.replace(&*home, "$HOME")).collect();
        Self { story, recorder }
    }

    pub fn count(&self, signal: &Signal) -> usize {
        self.recorder.signals().iter().filter(|&seen| seen == signal).count()
    }
}

struct Player<'a> {
    client: Client,
    relay: Relay<'a>,
    recorder: &'a Recorder,
    story: Vec<String>,
    /// How many signals the story holds.
    told: usize,
    home: TempDir,
}

impl Player<'_> {
    fn play(&mut self, line: Value) {
        if let Some(prompt) = line["turn"].as_str() {
            self.begin_turn(prompt);
        } else if let Some(text) = line["send"].as_str() {
            self.client.steer(vec![Message { id: line["id"].count(), text: text.into() }]);
        } else if line["interrupt"] == true {
            self.client.stop();
        } else if line["long silence"] == true {
            self.client.give_up_on_a_retry();
        } else if let Some(name) = line["file"].as_str() {
            self.append(name, line["text"].text());
        } else if let Some(bill) = line["bill"].as_u64() {
            self.end_turn();
            let charged = self.recorder.spent().tokens().map_or(0, |tokens| tokens.total());
            assert_eq!(charged, bill, "{:#?}", self.story);
        } else if let Some(method) = line["answers"].as_str() {
            self.respond(method, &line);
        } else {
            self.client.read(line, &mut self.relay);
        }
        let client = &mut self.client;
        client.steer(Vec::new());
        if client.poll_interval().is_some_and(|interval| interval.is_zero()) {
            client.dialect.poll(&mut client.context, &mut self.relay);
        }
        self.tell();
        if self.client.progress() == Progress::Over {
            self.end_turn();
        }
    }

    fn begin_turn(&mut self, prompt: &str) {
        self.end_turn();
        self.client.begin_turn(prompt);
    }

    fn end_turn(&mut self) {
        if matches!(self.client.context.stage, Stage::Turn | Stage::Stopping) {
            assert_ne!(self.client.progress(), Progress::Working, "{:#?}", self.story);
            let outcome = self.client.end_turn(&mut self.relay);
            self.tell();
            self.story.push(match outcome {
                // A stated time may lack its day or year, which then depend on the clock.
                Outcome::Ended(Ending::PassingFault { message, retry: Some(Retry::At(_)) }) => {
                    format!("Retried at the stated time: {message:?}")
                }
                outcome => format!("{outcome:?}"),
            });
        }
    }

    fn append(&mut self, name: &str, text: &str) {
        let path = self.home.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        let mut file = File::options().create(true).append(true).open(path).unwrap();
        file.write_all(text.as_bytes()).unwrap();
        if self.client.context.stage != Stage::Opening {
            self.client.dialect.poll(&mut self.client.context, &mut self.relay);
        }
    }

    fn respond(&mut self, method: &str, response: &Value) {
        let (client, result, home) = (&mut self.client, &response["result"], self.home.path());
        if method == "initialize" {
            client.takes_steering = dialects::announces_steering(result);
            client.dialect = dialects::of(result, home, |name| Some(home.join(format!(".{name}"))));
        } else if method == "session/new" {
            client.context.peer.session = result["sessionId"].text().into();
            client.dialect.open(&mut client.context, &self.relay);
        } else if let Some(poll) = ROUTINE.into_iter().find(|&poll| poll == method) {
            client.context.peer.request(poll, json!({}));
        }
        // A recording keeps one of several equal answers.
        while let Some(id) = client.context.peer.awaited(method) {
            let mut response = response.clone();
            response["id"] = id.into();
            client.read(response, &mut self.relay);
        }
    }

    fn tell(&mut self) {
        let signals = self.recorder.signals();
        for signal in &signals[std::mem::replace(&mut self.told, signals.len())..] {
            if !matches!(signal, Signal::Spent(..) | Signal::ModelCalled) {
                self.story.push(format!("{signal:?}"));
            }
        }
        for frame in self.client.context.peer.outbox.drain(..) {
            let (params, result) = (&frame["params"], &frame["result"]);
            self.story.push(match frame["method"].as_str() {
                Some(method) if ROUTINE.contains(&method) => continue,
                Some(method) => {
                    format!("> {method} {}", params["prompt"].prose()).trim_end().into()
                }
                None if result["messages"] == json!([]) => continue,
                None => format!("> {result}"),
            });
        }
    }
}
