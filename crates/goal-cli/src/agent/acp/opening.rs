//! The requests that come before the first prompt: greeting, session and mode.

use std::path::Path;

use goal_settings::Permissions;
use serde_json::{Value, json};

use super::calls::Ruled;
use super::connection::Connection;
use super::{dialects, reply};
use crate::agent::attempt::{Attempt, Outcome};
use crate::agent::driver::{Ending, Signal, Support};
use crate::agent::files;
use crate::agent::goal_tools::{SERVER, Server};
use crate::agent::json::Lenient;
use crate::agent::relay::Relay;
use crate::agent::role::{Role, Widening};
use crate::agent::setup::Setup;

const CODEX_EDITS: &str = "workspace-write";
const CODEX_FULL_ACCESS: &str = "agent-full-access";
const PROTOCOL_VERSION: u64 = 1;

pub struct Opening<'a, 'r> {
    pub connection: &'a mut Connection,
    pub setup: &'a Setup,
    pub attempt: &'a Attempt<'a>,
    pub relay: &'a mut Relay<'r>,
}

impl Opening<'_, '_> {
    /// `confined` says that the command already keeps a read-only conversation to reading.
    pub fn run(mut self, confined: bool, scratch: &Path) -> Result<(), Outcome> {
        let agent = self.greet(scratch)?;
        let opened = self.enter(&agent["agentCapabilities"])?;
        let confined = confined || self.connection.client.dialect.confines();
        let dialect = &self.connection.client.dialect;
        let shows_rules = dialect.shows_ruled_requests();
        let mut modes = Vec::from(modes_for(self.setup.role, confined));
        if self.setup.role.widening() == Widening::All
            && dialect.full_access_overrules(&self.setup.workspace)
        {
            // Each request is then approved here, but for those that the rules are about.
            modes = vec!["auto-edit"];
        }
        if !self.setup.supervisor.lets_sandboxes_nest() && modes.contains(&CODEX_EDITS) {
            // Codex's sandbox cannot start here, and `goal`'s holds it to the workspace.
            modes.retain(|mode| *mode != CODEX_EDITS);
            modes.push(CODEX_FULL_ACCESS);
        }
        let mode = self.set_mode(&opened, &modes)?;
        self.connection.client.calls.ruled = match mode {
            _ if !shows_rules => Ruled::Unknown,
            Some("yolo" | "bypassPermissions") => Ruled::All,
            Some(_) => Ruled::ThoseWithoutAlways,
            None => Ruled::Unknown,
        };
        let client = &mut self.connection.client;
        client.dialect.open(&mut client.context, self.relay);
        while self.connection.client.context.peer.awaits_any() {
            self.connection.response(self.attempt.control, self.relay)?;
        }
        Ok(())
    }

    fn greet(&mut self, scratch: &Path) -> Result<Value, Outcome> {
        let hello = json!({
            "protocolVersion": PROTOCOL_VERSION,
            "clientCapabilities": {"subagents": {}},
            "clientInfo": {"name": "goal", "version": env!("CARGO_PKG_VERSION")},
            "_meta": dialects::greeting(),
        });
        let agent = self.call("initialize", hello)?;
        if let Some(version) = agent["protocolVersion"].as_u64().filter(|&v| v != PROTOCOL_VERSION)
        {
            return Err(Outcome::failed(format!(
                "the agent speaks version {version} of ACP, and goal speaks {PROTOCOL_VERSION}"
            )));
        }
        let client = &mut self.connection.client;
        client.dialect = dialects::of(&agent, scratch, files::own_folder);
        client.takes_steering = dialects::announces_steering(&agent);
        let mut abilities = client.dialect.abilities();
        if client.takes_steering {
            abilities.steering = Support::Yes;
        }
        self.relay.signal(Signal::Abilities(abilities));
        Ok(agent)
    }

    fn enter(&mut self, capabilities: &Value) -> Result<Value, Outcome> {
        let server = Server::of(self.setup, &self.attempt.turn.session_env);
        let server = server.map(|Server { command, args, env }| {
            let env: Vec<_> = env.iter().map(|(k, v)| json!({"name": k, "value": v})).collect();
            json!({"name": SERVER, "command": command, "args": args, "env": env})
        });
        let workspace = self.setup.workspace_inside();
        let cwd = workspace.to_string_lossy();
        let mut params = json!({"cwd": cwd, "mcpServers": Vec::from_iter(server)});
        if let Some(options) = self.connection.client.dialect.session_options(self.setup.role) {
            params["_meta"] = options;
        }
        let Some(id) = self.attempt.resume else {
            let opened = self.call("session/new", params)?;
            let id = opened["sessionId"].text();
            if id.is_empty() {
                return Err(Outcome::failed("the agent opened a session without an id"));
            }
            id.clone_into(&mut self.connection.client.context.peer.session);
            return Ok(opened);
        };
        let method = if capabilities["sessionCapabilities"]["resume"].is_object() {
            "session/resume"
        } else if capabilities["loadSession"] == true {
            "session/load"
        } else {
            return Err(Outcome::Lost("this agent cannot restore a conversation".into()));
        };
        id.clone_into(&mut self.connection.client.context.peer.session);
        self.call(method, params).map_err(|outcome| match outcome {
            Outcome::Ended(Ending::Failed { message }) => Outcome::Lost(message),
            outcome => outcome,
        })
    }

    /// Sets the first of `wanted` that the agent offers, and returns it. Agents forget it on a resume.
    fn set_mode(
        &mut self,
        opened: &Value,
        wanted: &[&'static str],
    ) -> Result<Option<&'static str>, Outcome> {
        let offered = opened["modes"]["availableModes"].items();
        let Some(mode) = wanted.iter().find(|&&id| offered.iter().any(|mode| mode["id"] == id))
        else {
            return Ok(None);
        };
        match self.exchange("session/set_mode", json!({"modeId": mode}))?.get("error") {
            None => self.connection.client.calls.mode_is_set = true,
            Some(error) if self.setup.role == Role::ReadOnly => return Err(reply::failure(error)),
            // A worker can do without: its requests are answered by the same rule.
            Some(error) => self.relay.notice(&format!(
                "The agent would not switch to its {mode} mode: {}",
                reply::message(error)
            )),
        }
        Ok(self.connection.client.calls.mode_is_set.then_some(*mode))
    }

    fn call(&mut self, method: &'static str, params: Value) -> Result<Value, Outcome> {
        let mut response = self.exchange(method, params)?;
        match response.get("error") {
            Some(error) => Err(reply::failure(error)),
            None => Ok(response["result"].take()),
        }
    }

    fn exchange(&mut self, method: &'static str, params: Value) -> Result<Value, Outcome> {
        self.connection.client.context.peer.request(method, params);
        self.connection.response(self.attempt.control, self.relay)
    }
}

/// The ids that agents give to the mode for `role`, best first.
fn modes_for(role: Role, confined: bool) -> &'static [&'static str] {
    match role {
        // Claude's adapter offers no bypass to root; there each request is approved instead.
        Role::Worker(Permissions::All) => {
            &["yolo", "bypassPermissions", CODEX_FULL_ACCESS, "full-access", "acceptEdits"]
        }
        Role::Worker(Permissions::Edits) => &["auto-edit", "autoEdit", "acceptEdits", CODEX_EDITS],
        Role::Worker(_) => &[],
        // A planning mode asks the model for a plan, so it is only used where nothing else holds.
        Role::ReadOnly if confined => &["default"],
        Role::ReadOnly => &["read-only", "plan", "ask", "default"],
    }
}
