//! A server and the conversation that it holds.

use std::path::PathBuf;

use serde_json::{Value, json};

use super::options::Options;
use super::parts::CUT_SHORT;
use super::server::{self, Server};
use super::settings::TITLE;
use super::turn::Turn;
use crate::agent::attempt::{Attempt, Outcome, heed};
use crate::agent::control::Control;
use crate::agent::driver::Signal;
use crate::agent::json::Lenient;
use crate::agent::live::{self, Vendor};
use crate::agent::relay::Relay;
use crate::agent::role::Role;
use crate::agent::setup::Setup;
use crate::process::Cancel;
use crate::process::clock::now;

/// Tools that wait for a person.
const INTERACTIVE: [&str; 3] = ["question", "plan_enter", "plan_exit"];

pub struct Session {
    server: Server,
    options: Options,
    workspace: PathBuf,
    /// Empty before the first turn.
    id: String,
}

impl Vendor for Options {
    type Session = Session;

    fn open(
        &self,
        setup: &Setup,
        attempt: &Attempt,
        relay: &mut Relay,
    ) -> Result<Session, Outcome> {
        let server = Server::start(setup, &self.for_server, attempt, relay)?;
        let workspace = setup.workspace_inside();
        let mut session = Session { server, options: self.clone(), workspace, id: String::new() };
        if setup.role != Role::ReadOnly {
            session.check_agent(attempt.control, relay)?;
        }
        Ok(session)
    }
}

impl live::Session for Session {
    /// One server can hold any number of conversations.
    fn can_serve(&self, _attempt: &Attempt) -> bool {
        self.server.is_running()
    }

    fn prompt(&mut self, attempt: &Attempt, relay: &mut Relay) -> Outcome {
        if let Err(outcome) = self.enter(attempt, relay) {
            return outcome;
        }
        let mut turn = Turn::new(&self.id, &self.options, attempt.prompt);
        let outcome = self.follow(&mut turn, attempt.control, relay).unwrap_or_else(|lost| lost);
        if turn.close(relay) {
            self.server.end();
        }
        outcome
    }

    fn watch_between_turns(&mut self, relay: &mut Relay, over: &Cancel) {
        let _wake = self.server.wake_on(&Control::cancelled_by(over));
        let mut turn = Turn::between(&self.id, &self.options, now());
        while !over.is_cancelled() {
            turn.advance(now());
            if let Err(outcome) = self.exchange(&mut turn, relay) {
                tracing::debug!(?outcome, "lost opencode between turns");
                self.server.end();
                break;
            }
        }
        turn.close(relay);
    }

    fn retire(self) {
        self.server.retire();
    }
}

impl Session {
    /// As `opencode run` does, goes on with the default agent if the one named cannot lead a turn.
    fn check_agent(&mut self, control: &Control, relay: &Relay) -> Result<(), Outcome> {
        let Some(name) = self.options.prompt.get("agent") else { return Ok(()) };
        let reply = self.server.call("/agent", None, control, relay)?;
        let fits = |agent: &Value| agent["name"] == *name && agent["mode"] != "subagent";
        if reply["body"].as_array().is_some_and(|agents| !agents.iter().any(fits)) {
            relay.notice(&format!("opencode has no primary agent {name}, so its default runs."));
            self.options.prompt.remove("agent");
        }
        Ok(())
    }

    /// Restores or creates the conversation of `attempt`.
    fn enter(&mut self, attempt: &Attempt, relay: &Relay) -> Result<(), Outcome> {
        heed(attempt.control)?;
        let (path, body) = match attempt.resume {
            Some(id) if id == self.id => return Ok(()),
            Some(id) if !is_id(id) => return Err(Outcome::Lost("its id is malformed".into())),
            Some(id) => (format!("/session/{id}"), None),
            None => {
                let deny = |tool| json!({"permission": tool, "action": "deny", "pattern": "*"});
                let title = self.options.title.as_deref().unwrap_or(TITLE);
                (
                    "/session".into(),
                    Some(json!({"title": title, "permission": INTERACTIVE.map(deny)})),
                )
            }
        };
        let reply = self.server.call(&path, body, attempt.control, relay)?;
        let id = reply["body"]["id"].text();
        let folder = reply["body"]["directory"].text();
        if attempt.resume.is_some() && reply["status"] == 404 {
            return Err(Outcome::Lost("opencode no longer has it".into()));
        } else if !server::is_success(&reply) || !is_id(id) {
            return Err(server::complaint(&reply));
        }
        // It would work in that folder, and send its events to those who listen there.
        let real = std::fs::canonicalize;
        if attempt.resume.is_some() && real(folder.into()).ok() != real(self.workspace.clone()).ok()
        {
            return Err(Outcome::Lost(format!("opencode holds it in another folder, {folder}")));
        }
        id.clone_into(&mut self.id);
        if attempt.resume.is_some() {
            self.note_lost_call(attempt.control, relay)?;
        }
        Ok(())
    }

    /// A crash leaves the last call unfinished, and its tokens unreported.
    fn note_lost_call(&mut self, control: &Control, relay: &Relay) -> Result<(), Outcome> {
        let path = format!("/session/{}/message?limit=1", self.id);
        let last = &self.server.call(&path, None, control, relay)?["body"][0]["info"];
        if last["role"] == "assistant" && last["finish"].is_null() && last["error"].is_null() {
            relay.signal(Signal::Uncounted(CUT_SHORT.into()));
        }
        Ok(())
    }

    fn follow(
        &mut self,
        turn: &mut Turn,
        control: &Control,
        relay: &mut Relay,
    ) -> Result<Outcome, Outcome> {
        let _wake = self.server.wake_on(control);
        loop {
            turn.queue(control.take_messages());
            if let Err(outcome) = heed(control) {
                turn.stop(outcome, now());
            }
            if let Some(outcome) = turn.advance(now()) {
                return Ok(outcome);
            }
            self.exchange(turn, relay)?;
        }
    }

    /// Makes the requests of `turn`, and gives it the next frame.
    fn exchange(&mut self, turn: &mut Turn, relay: &mut Relay) -> Result<(), Outcome> {
        for (path, body) in turn.take_requests() {
            self.server.send(path, Some(body))?;
        }
        match self.server.next(relay)? {
            Some(frame) => turn.read(&frame, now(), relay),
            None => Ok(()),
        }
    }
}

/// Whether `id` can stand in a path as it is.
fn is_id(id: &str) -> bool {
    !id.is_empty() && id.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c))
}
