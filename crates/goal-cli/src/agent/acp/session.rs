//! One agent process and the one session that it serves.

use std::time::{Duration, Instant};

use goal_settings::Permissions;
use serde_json::{Value, json};
use tempfile::TempDir;

use super::updates::{Product, Updates};
use super::{Preset, reply};
use crate::agent::attempt::{Attempt, Outcome};
use crate::agent::claude;
use crate::agent::driver::Ending;
use crate::agent::goal_tools::{SERVER, Server};
use crate::agent::json::Lenient;
use crate::agent::link::{EXIT_PATIENCE, Event, Link};
use crate::agent::relay::Relay;
use crate::agent::role::Role;
use crate::agent::setup::Setup;

const PROTOCOL_VERSION: u64 = 1;
const PROMPT: &str = "session/prompt";
/// Some agents say nothing while they retry a model call; after this long the user is told.
const NOTABLE_SILENCE: Duration = Duration::from_secs(45);

pub struct Session {
    link: Link,
    id: String,
    env: Vec<(String, String)>,
    requests: u64,
    updates: Updates,
    _scratch: TempDir,
}

impl Session {
    /// Starts the agent, opens or restores the conversation, and sets its mode.
    pub fn open<P: Preset>(
        setup: &Setup,
        preset: &P,
        attempt: &Attempt,
        relay: &mut Relay,
    ) -> Result<Self, Outcome> {
        let env = attempt.turn.session_env.clone();
        let scratch = tempfile::Builder::new().prefix("goal-agent-").tempdir()?;
        let link = Link::spawn(&setup.supervisor, preset.command(setup, &env, scratch.path())?)?;
        let updates = Updates::new(setup.workspace.clone());
        let id = attempt.resume.unwrap_or_default().to_owned();
        let mut session = Self { link, id, env, requests: 0, updates, _scratch: scratch };

        let client = json!({"name": "goal", "version": env!("CARGO_PKG_VERSION")});
        let hello = json!({"protocolVersion": PROTOCOL_VERSION, "clientCapabilities": {}, "clientInfo": client});
        let agent = session.call("initialize", hello, attempt, relay)?;
        if let Some(version) = agent["protocolVersion"].as_u64().filter(|&v| v != PROTOCOL_VERSION)
        {
            return Err(Outcome::failed(format!(
                "the agent speaks version {version} of ACP, and goal speaks {PROTOCOL_VERSION}"
            )));
        }
        session.updates.product = Product::named(agent["agentInfo"]["name"].text());
        let opened = session.enter(setup, &agent["agentCapabilities"], attempt, relay)?;
        let confined = P::CONFINES || session.updates.product == Product::ClaudeAdapter;
        session.set_mode(&opened, modes_for(setup.role, confined), attempt, relay)?;
        Ok(session)
    }

    pub fn can_serve(&self, attempt: &Attempt) -> bool {
        attempt.resume == Some(&self.id)
            && attempt.turn.session_env == self.env
            && self.link.child.try_wait().is_none()
    }

    pub fn retire(self) {
        self.link.retire();
    }

    pub fn stopped_at_a_refusal(&self) -> bool {
        self.updates.silent_since_refusal
    }

    pub fn prompt(&mut self, attempt: &Attempt, relay: &mut Relay) -> Outcome {
        relay.begin(&self.id);
        self.updates.begin_turn();
        let params =
            json!({"sessionId": self.id, "prompt": [{"type": "text", "text": attempt.prompt}]});
        let outcome = match self.exchange(PROMPT, params, attempt, relay) {
            Ok(response) => self.updates.end_turn(&response, relay),
            Err(outcome) => outcome,
        };
        if attempt.control.cancel.is_cancelled() {
            Outcome::Ended(Ending::Cancelled)
        } else {
            outcome
        }
    }

    fn enter(
        &mut self,
        setup: &Setup,
        capabilities: &Value,
        attempt: &Attempt,
        relay: &mut Relay,
    ) -> Result<Value, Outcome> {
        let server = Server::of(setup, &self.env).map(|Server { command, args, env }| {
            let env: Vec<_> = env.iter().map(|(k, v)| json!({"name": k, "value": v})).collect();
            json!({"name": SERVER, "command": command, "args": args, "env": env})
        });
        let cwd = setup.workspace.to_string_lossy();
        let mut params = json!({"cwd": cwd, "mcpServers": Vec::from_iter(server)});
        if self.updates.product == Product::ClaudeAdapter {
            params["_meta"]["claudeCode"] = claude_adapter_options(setup.role);
        }
        if attempt.resume.is_none() {
            let opened = self.call("session/new", params, attempt, relay)?;
            opened["sessionId"].text().clone_into(&mut self.id);
            if self.id.is_empty() {
                return Err(Outcome::failed("the agent opened a session without an id"));
            }
            return Ok(opened);
        }
        let method = if capabilities["sessionCapabilities"]["resume"].is_object() {
            "session/resume"
        } else if capabilities["loadSession"] == true {
            "session/load"
        } else {
            return Err(Outcome::Lost("this agent cannot restore a conversation".into()));
        };
        params["sessionId"] = self.id.as_str().into();
        self.call(method, params, attempt, relay).map_err(|outcome| match outcome {
            Outcome::Ended(Ending::Failed { message }) => Outcome::Lost(message),
            outcome => outcome,
        })
    }

    /// Sets the first of `wanted` that the agent offers. Agents forget it on a resume.
    fn set_mode(
        &mut self,
        opened: &Value,
        wanted: &[&str],
        attempt: &Attempt,
        relay: &mut Relay,
    ) -> Result<(), Outcome> {
        let offered = opened["modes"]["availableModes"].items();
        let Some(mode) = wanted.iter().find(|&&id| offered.iter().any(|mode| mode["id"] == id))
        else {
            return Ok(());
        };
        let params = json!({"sessionId": self.id, "modeId": mode});
        let response = self.exchange("session/set_mode", params, attempt, relay)?;
        match response.get("error") {
            None => self.updates.mode_is_set = true,
            Some(error) if relay.role() == Role::ReadOnly => return Err(reply::failure(error)),
            // A worker can do without: its requests are answered by the same rule.
            Some(error) => relay.notice(&format!(
                "The agent would not switch to its {mode} mode: {}",
                reply::message(error)
            )),
        }
        Ok(())
    }

    fn call(
        &mut self,
        method: &str,
        params: Value,
        attempt: &Attempt,
        relay: &mut Relay,
    ) -> Result<Value, Outcome> {
        let mut response = self.exchange(method, params, attempt, relay)?;
        match response.get("error") {
            Some(error) => Err(reply::failure(error)),
            None => Ok(response["result"].take()),
        }
    }

    /// Sends a request and serves the agent until it responds.
    fn exchange(
        &mut self,
        method: &str,
        params: Value,
        attempt: &Attempt,
        relay: &mut Relay,
    ) -> Result<Value, Outcome> {
        self.requests += 1;
        let id = self.requests;
        self.send(json!({"id": id, "method": method, "params": params}));
        let _wake = self.link.wake_on(attempt.control);
        let prompting = method == PROMPT;
        let mut give_up = None;
        let mut heard = Some(Instant::now());
        loop {
            if attempt.control.cancel.is_cancelled() && give_up.is_none() {
                self.send(json!({"method": "session/cancel", "params": {"sessionId": self.id}}));
                give_up =
                    Some(Instant::now() + if prompting { EXIT_PATIENCE } else { Duration::ZERO });
            }
            let patience =
                give_up.map_or(NOTABLE_SILENCE, |at| at.saturating_duration_since(Instant::now()));
            if patience.is_zero() {
                return Err(Outcome::Ended(Ending::Cancelled));
            }
            match self.link.next(patience, relay) {
                Event::Frame(frame) if frame.get("method").is_none() => {
                    if frame["id"] == id {
                        return Ok(frame);
                    }
                }
                Event::Frame(frame) => {
                    heard = Some(Instant::now());
                    if frame.get("id").is_some() {
                        self.answer(&frame, give_up.is_some(), relay);
                    } else if prompting {
                        // Updates that come before the prompt are replayed history.
                        self.updates.read(&frame, relay);
                    }
                }
                Event::Closed if attempt.control.cancel.is_cancelled() => {
                    return Err(Outcome::Ended(Ending::Cancelled));
                }
                Event::Closed => return Err(Outcome::failed(self.link.describe_exit())),
                Event::Log(_) | Event::Nothing => {
                    let silent = heard.take_if(|at| at.elapsed() >= NOTABLE_SILENCE).is_some();
                    if silent && !self.updates.runs_a_tool() {
                        relay.notice("The agent is silent; it may be retrying a model call.");
                    }
                }
            }
        }
    }

    fn answer(&mut self, request: &Value, cancelled: bool, relay: &Relay) {
        let id = &request["id"];
        let response = if request["method"] == "session/request_permission" {
            let choice =
                if cancelled { None } else { self.updates.choose(&request["params"], relay) };
            let outcome = match choice {
                Some(option) => json!({"outcome": "selected", "optionId": option}),
                None => json!({"outcome": "cancelled"}),
            };
            json!({"id": id, "result": {"outcome": outcome}})
        } else {
            json!({"id": id, "error": {"code": -32601, "message": "Method not found"}})
        };
        self.send(response);
    }

    fn send(&self, mut frame: Value) {
        frame["jsonrpc"] = "2.0".into();
        self.link.send(&frame);
    }
}

/// The ids that agents give to the mode for `role`, best first.
fn modes_for(role: Role, confined: bool) -> &'static [&'static str] {
    match role {
        // Claude's adapter offers no bypass to root; there each request is approved instead.
        Role::Worker(Permissions::All) => {
            &["yolo", "bypassPermissions", "agent-full-access", "full-access", "acceptEdits"]
        }
        Role::Worker(Permissions::Edits) => {
            &["auto-edit", "autoEdit", "acceptEdits", "workspace-write"]
        }
        Role::Worker(_) => &[],
        // A planning mode asks the model for a plan, so it is only used where nothing else holds.
        Role::ReadOnly if confined => &["default"],
        Role::ReadOnly => &["read-only", "plan", "ask", "default"],
    }
}

fn claude_adapter_options(role: Role) -> Value {
    // The adapter's own figures come at the end of a turn, and not at all after an error.
    let mut meta = json!({"emitRawSDKMessages": [{"type": "stream_event"}]});
    if role == Role::ReadOnly {
        meta["options"] = json!({
            "tools": claude::READING_TOOLS,
            "strictMcpConfig": true,
            "extraArgs": {"safe-mode": null},
        });
    }
    meta
}
