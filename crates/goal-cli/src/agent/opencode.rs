//! opencode, through `opencode run --format json`. Its ACP mode reports only a turn's last call.

use std::io;
use std::process::Command;
use std::time::Duration;

use goal_core::Tokens;
use goal_settings::Permissions;
use serde_json::{Value, json};

use super::attempt::{Attempt, Outcome};
use super::driver::{Ending, Retry, ToolCall};
use super::fault;
use super::goal_tools::{SERVER, Server, Tool};
use super::headless::{Dialect, Flow};
use super::json::{Lenient, tool_input};
use super::relay::{Relay, micros};
use super::role::Role;
use super::setup::Setup;
use crate::agent::attempt::Agent;
use crate::agent::driver::{Abilities, Profile, Support};
use crate::agent::headless::Headless;

pub const PROFILE: Profile = Profile {
    version_tried: "1.19.5",
    abilities: Abilities {
        tokens: Support::Yes,
        cost: Support::Maybe,
        each_call: Support::Yes,
        steering: Support::No,
    },
};

pub fn open(setup: Setup) -> Box<dyn Agent> {
    Box::new(Headless::<Opencode>::new(setup))
}

/// Settings that opencode lays over those in its files.
const OVERLAY: &str = "OPENCODE_CONFIG_CONTENT";
const READER: &str = "goal-reader";
const WIDENING: &[&str] = &["--agent", "--attach", "--auto", "--command"];
const REFUSALS: [&str; 2] = ["The user rejected permission", "The user has specified a rule"];
/// It compacts after an overflow, and if that does not help, compacts again without end.
const OVERFLOW_LIMIT: u32 = 2;

#[derive(Default)]
pub struct Opencode {
    closing: String,
    /// The last model call left nothing to do. There is no event for the end of a turn.
    at_rest: bool,
    /// A refused tool call also ends the turn.
    tool_failed: bool,
    /// The last error, until the agent shows that it got over it.
    error: Option<Outcome>,
    /// Overflows since the last tool call.
    overflows: u32,
}

impl Dialect for Opencode {
    fn prepare(setup: &Setup, attempt: &Attempt) -> io::Result<(Command, Self)> {
        let mut command = setup.command(&attempt.turn.turn_env);
        command.arg("run").args(setup.user_args(WIDENING));
        // Only its log tells of retries.
        command.args(["--format=json", "--print-logs", "--log-level=ERROR"]);
        match attempt.resume {
            Some(id) => command.arg(format!("--session={id}")),
            None if setup.args.iter().any(|arg| arg.starts_with("--title")) => &mut command,
            // Without a title it has the model write one, and does not report the cost.
            None => command.arg("--title=goal"),
        };
        let mut overlay = json!({});
        match setup.role {
            Role::Worker(Permissions::Edits) => overlay["permission"]["edit"]["*"] = "allow".into(),
            Role::Worker(Permissions::All) => drop(command.arg("--auto")),
            Role::Worker(_) => {}
            Role::ReadOnly => {
                // An agent's rules override the user's, and the last that matches wins.
                let rules = json!({"*": "deny", "glob": "allow", "grep": "allow", "read": "allow"});
                overlay["agent"][READER] = json!({"mode": "primary", "permission": rules});
                command.arg(format!("--agent={READER}"));
            }
        }
        if let Some(Server { command, mut args, env }) = Server::of(setup, &attempt.turn.turn_env) {
            args.insert(0, command);
            overlay["mcp"][SERVER] = json!({"type": "local", "command": args, "environment": env});
            for tool in Tool::ALL.map(Tool::name) {
                overlay["permission"][format!("{SERVER}_{tool}")] = "allow".into();
            }
        }
        let mut settings = match std::env::var(OVERLAY).ok().filter(|text| !text.is_empty()) {
            Some(text) => serde_json::from_str(&text)
                .map_err(|error| io::Error::other(format!("{OVERLAY} is not JSON: {error}")))?,
            None => json!({}),
        };
        // A bare action is short for a rule that matches every tool.
        if let Some(action) = settings.get_mut("permission").filter(|rules| rules.is_string()) {
            *action = json!({"*": action});
        }
        merge(&mut settings, overlay);
        command.env(OVERLAY, settings.to_string());
        Ok((command, Self::default()))
    }

    fn read(&mut self, frame: &Value, relay: &mut Relay) -> Flow {
        relay.begin(frame["sessionID"].text());
        let part = &frame["part"];
        match frame["type"].text() {
            "step_start" => (self.at_rest, self.tool_failed) = (false, false),
            "step_finish" => {
                relay.charge(tokens(&part["tokens"]), micros(&part["cost"]));
                self.at_rest = part["reason"] != "tool-calls" || self.tool_failed;
                self.error.take_if(|_| self.overflows < OVERFLOW_LIMIT);
            }
            // A synthetic text is opencode's own prompt after a compaction.
            "text" if part["synthetic"] == true => self.closing.clear(),
            "text" => {
                part["text"].text().clone_into(&mut self.closing);
                relay.said(&self.closing);
            }
            "tool_use" => {
                self.overflows = 0;
                self.tool_failed |= part["state"]["status"] == "error";
                tool_used(part, relay);
            }
            "error" => {
                let error = self.error.insert(failure(&frame["error"]));
                self.overflows += u32::from(matches!(error, Outcome::Overflowed(_)));
                if self.overflows >= OVERFLOW_LIMIT {
                    return Flow::CutShort;
                }
            }
            _ => {}
        }
        Flow::More
    }

    fn read_log(&mut self, line: &str, relay: &mut Relay) {
        if line.contains(r#"message="stream error""#)
            && let Some((_, error)) = line.split_once("error.error=")
        {
            relay.notice(&format!("A model call failed: {}", error.trim_matches('"')));
        }
    }

    fn finish(self, _relay: &mut Relay) -> Option<Outcome> {
        self.error.or_else(|| self.at_rest.then(|| Outcome::finished(self.closing)))
    }
}

/// A call is only printed once it has ended.
fn tool_used(part: &Value, relay: &Relay) {
    let (tool, state) = (part["tool"].text().to_owned(), &part["state"]);
    let (input, error) = (tool_input(&state["input"]), state["error"].text());
    if is_refusal(error) {
        return relay.refused(&tool, &input);
    }
    relay.tool_started(&tool, &input);
    // A command that fails still has the status "completed".
    let failed = state["status"] == "error" || state["metadata"]["exit"].as_i64().unwrap_or(0) != 0;
    let output = state["output"].as_str().unwrap_or(error).to_owned();
    relay.tool_finished(ToolCall { tool, input, output, failed });
}

fn is_refusal(error: &str) -> bool {
    REFUSALS.iter().any(|refusal| error.starts_with(refusal))
}

fn tokens(counts: &Value) -> Tokens {
    Tokens::new(
        counts["input"].count().saturating_add(counts["cache"]["write"].count()),
        counts["cache"]["read"].count(),
        counts["output"].count().saturating_add(counts["reasoning"].count()),
    )
}

fn failure(error: &Value) -> Outcome {
    let (name, data) = (error["name"].text(), &error["data"]);
    let message = data["message"].as_str().unwrap_or(name).to_owned();
    let delay = data["responseHeaders"]["retry-after"].text().parse().map(Duration::from_secs);
    let status = data["statusCode"].as_u64().or((data["isRetryable"] == true).then_some(503));
    match name {
        "ContextOverflowError" => Outcome::Overflowed(message),
        "ProviderAuthError" => Outcome::Ended(Ending::ProviderRefused { message }),
        "MessageOutputLengthError" => Outcome::finished(""),
        // Its loop detector asks for permission to go on.
        _ if is_refusal(&message) => Outcome::finished(""),
        _ => fault::classify(status, &message, delay.ok().map(Retry::After)),
    }
}

fn merge(base: &mut Value, overlay: Value) {
    match (base, overlay) {
        (Value::Object(base), Value::Object(overlay)) => {
            for (key, value) in overlay {
                merge(base.entry(key).or_insert(Value::Null), value);
            }
        }
        (base, overlay) => *base = overlay,
    }
}

#[cfg(test)]
mod tests {
    use super::Opencode;
    use crate::agent::replay::{self, headless};

    #[test]
    fn captured_runs() {
        insta::assert_snapshot!(replay::fixture("opencode", headless::<Opencode>));
    }
}
