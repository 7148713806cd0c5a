//! Claude Code, through `claude -p` with JSON streams in both directions.

use std::collections::HashMap;
use std::io;
use std::process::Command;
use std::time::Duration;

use goal_core::{Timestamp, Tokens};
use goal_settings::Permissions;
use serde_json::{Value, json};

use super::attempt::{Attempt, Outcome};
use super::driver::{Ending, Retry, ToolCall};
use super::fault;
use super::goal_tools::{self, SERVER, Server};
use super::headless::{Dialect, Flow};
use super::json::{Lenient, tool_input};
use super::link::Link;
use super::relay::{Relay, micros, shortfall};
use super::role::{Need, Role};
use super::setup::{Setup, env_default};
use crate::agent::attempt::Agent;
use crate::agent::driver::{Abilities, Profile, Support};
use crate::agent::headless::Headless;

pub const PROFILE: Profile = Profile {
    version_tried: "2.1.358",
    abilities: Abilities {
        tokens: Support::Yes,
        cost: Support::Yes,
        each_call: Support::Yes,
        steering: Support::No,
    },
};

pub fn open(setup: Setup) -> Box<dyn Agent> {
    Box::new(Headless::<Claude>::new(setup))
}

pub const READING_TOOLS: [&str; 3] = ["Read", "Grep", "Glob"];
const WIDENING: &[&str] = &[
    "--agent",
    "--allow-dangerously-skip-permissions",
    "--dangerously-skip-permissions",
    "--mcp-config",
    "--plugin-dir",
    "--plugin-url",
    "--tools",
    "--worktree",
    "-w",
];
/// A longer wait is left to the runner, which shows it and keeps it across a restart.
const LONGEST_OWN_WAIT: Duration = Duration::from_secs(30);

/// Variables for Claude Code, also when it runs behind its ACP adapter.
pub fn set_defaults(command: &mut Command) {
    // By default it retries for three minutes, even a rejected key.
    env_default(command, "CLAUDE_CODE_MAX_RETRIES", "2");
    // A suggestion is a full-context model call that no turn reports.
    env_default(command, "CLAUDE_CODE_ENABLE_PROMPT_SUGGESTION", "false");
}

#[derive(Default)]
pub struct Claude {
    calls: Calls,
    /// Tool calls that have neither a result nor a refusal yet, by id.
    running: HashMap<String, (String, String)>,
    /// The sum of all results so far; background work can add a second.
    settled: Tokens,
    /// The kind of provider error that the last message stood for.
    error_kind: String,
    retry: Option<Retry>,
    outcome: Option<Outcome>,
    gave_up: bool,
}

impl Dialect for Claude {
    fn prepare(setup: &Setup, attempt: &Attempt) -> io::Result<(Command, Self)> {
        let mut command = setup.command(&attempt.turn.turn_env);
        set_defaults(&mut command);
        command.args(setup.user_args(WIDENING)).args([
            "--print",
            "--verbose",
            "--input-format=stream-json",
            "--output-format=stream-json",
            "--include-partial-messages",
            "--permission-prompt-tool=stdio",
            // Both wait for a person.
            "--disallowedTools=AskUserQuestion,EnterPlanMode",
        ]);
        match setup.role {
            Role::Worker(Permissions::Edits) => command.arg("--permission-mode=acceptEdits"),
            // Other requests are approved one by one. Unlike a bypass, that also works as root.
            Role::Worker(Permissions::All) => {
                command.args(["--permission-mode=acceptEdits", "--allowedTools=Bash"])
            }
            Role::Worker(_) => &mut command,
            Role::ReadOnly => command
                .arg(format!("--tools={}", READING_TOOLS.join(",")))
                .args(["--permission-mode=dontAsk", "--safe-mode", "--strict-mcp-config"])
                .arg("--no-session-persistence"),
        };
        if let Some(Server { command: program, args, env }) =
            Server::of(setup, &attempt.turn.turn_env)
        {
            let server = json!({"command": program, "args": args, "env": env});
            command.arg(format!("--mcp-config={}", json!({"mcpServers": {SERVER: server}})));
            command.arg(format!("--allowedTools=mcp__{SERVER}"));
        }
        command.args(attempt.resume.map(|id| format!("--resume={id}")));
        Ok((command, Self::default()))
    }

    /// The input stays open, for answers to permission requests.
    fn send_prompt(link: &mut Link, prompt: &str) {
        link.send(&json!({"type": "user", "message": {"role": "user", "content": prompt}}));
    }

    fn read(&mut self, frame: &Value, relay: &mut Relay) -> Flow {
        match (frame["type"].text(), frame["subtype"].text()) {
            ("system", "init") => relay.begin(frame["session_id"].text()),
            ("system", "api_retry") => return self.retrying(frame, relay),
            ("system", "permission_denied") => self.denied(frame, relay),
            ("stream_event", _) => self.calls.read(frame, relay),
            ("assistant", _) => self.assistant(frame, relay),
            ("user", _) => self.tool_results(frame, relay),
            ("control_request", _) => return Flow::Reply(self.answer(frame, relay)),
            ("rate_limit_event", _) => {
                let limit = &frame["rate_limit_info"];
                let reset = limit["resetsAt"].as_u64().filter(|_| limit["status"] == "rejected");
                let at = |seconds: u64| Timestamp::from_millis(seconds.saturating_mul(1000));
                self.retry = reset.map(at).map(Retry::At);
            }
            ("result", _) => {
                self.result(frame, relay);
                return Flow::Done;
            }
            _ => {}
        }
        Flow::More
    }

    fn finish(self, _relay: &mut Relay) -> Option<Outcome> {
        self.outcome
    }
}

impl Claude {
    fn retrying(&mut self, frame: &Value, relay: &Relay) -> Flow {
        let delay = Duration::from_millis(frame["retry_delay_ms"].count());
        let cause = match frame["error_status"].as_u64() {
            Some(status) => format!("{status} {}", frame["error"].text()),
            None => "connection error".to_owned(),
        };
        if !matches!(self.retry, Some(Retry::At(_))) {
            self.retry = Some(Retry::After(delay));
        }
        if delay > LONGEST_OWN_WAIT {
            self.outcome = Some(fault::classify(None, &cause, self.retry));
            self.gave_up = true;
            return Flow::CutShort;
        }
        relay.notice(&format!("The agent is retrying in {}s: {cause}", delay.as_secs().max(1)));
        Flow::More
    }

    fn assistant(&mut self, frame: &Value, relay: &Relay) {
        frame["error"].text().clone_into(&mut self.error_kind);
        if !self.error_kind.is_empty() {
            return;
        }
        self.retry.take_if(|retry| matches!(retry, Retry::After(_)));
        for block in frame["message"]["content"].items() {
            match block["type"].text() {
                "text" => relay.said(block["text"].text()),
                "tool_use" => {
                    let (tool, input) = (block["name"].text(), tool_input(&block["input"]));
                    relay.tool_started(tool, &input);
                    self.running.insert(block["id"].text().to_owned(), (tool.to_owned(), input));
                }
                _ => {}
            }
        }
    }

    fn tool_results(&mut self, frame: &Value, relay: &Relay) {
        for meta in frame["tool_result_meta"].items() {
            if meta["permission_decision"]["decision"] == "reject" {
                self.denied(&json!({"tool_use_id": meta["id"]}), relay);
            }
        }
        for block in frame["message"]["content"].items() {
            if let Some((tool, input)) = self.running.remove(block["tool_use_id"].text()) {
                let (output, failed) = (block["content"].prose(), block["is_error"] == true);
                relay.tool_finished(ToolCall { tool, input, output, failed });
            }
        }
    }

    fn denied(&mut self, denial: &Value, relay: &Relay) {
        if let Some((tool, input)) = self.running.remove(denial["tool_use_id"].text()) {
            relay.refused(&tool, &input);
        }
    }

    fn answer(&mut self, frame: &Value, relay: &Relay) -> Value {
        let request = &frame["request"];
        let tool = request["tool_name"].text();
        // What the mode leaves open, such as an edit of a settings file, is not a plain edit.
        let need = if goal_tools::is_tool(tool) { Need::GoalTool } else { Need::Other };
        let mut response = if request["subtype"] != "can_use_tool" {
            json!({"subtype": "error", "error": "not supported"})
        } else if relay.permits(need, tool, &tool_input(&request["input"])) {
            let allow = json!({"behavior": "allow", "updatedInput": request["input"]});
            json!({"subtype": "success", "response": allow})
        } else {
            self.running.remove(request["tool_use_id"].text());
            let deny = json!({"behavior": "deny", "message": "Permission was not given."});
            json!({"subtype": "success", "response": deny})
        };
        response["request_id"] = frame["request_id"].clone();
        json!({"type": "control_response", "response": response})
    }

    fn result(&mut self, frame: &Value, relay: &mut Relay) {
        // Unlike `usage`, this covers subagents and compaction.
        if let Some(models) = frame["model_usage_since_last_result"].as_object() {
            let mut cost = 0_u64;
            for used in models.values() {
                let count = |field: &str| used[field].count();
                let input = count("inputTokens").saturating_add(count("cacheCreationInputTokens"));
                let tokens =
                    Tokens::new(input, count("cacheReadInputTokens"), count("outputTokens"));
                self.settled = self.settled + tokens;
                cost = cost.saturating_add(micros(&used["costUSD"]));
            }
            relay.settle_prompt(self.settled, cost);
        } else {
            self.settled = self.settled + api_tokens(&frame["usage"]);
            relay.settle_prompt(self.settled, 0);
            relay.settle_cost(micros(&frame["total_cost_usd"]));
        }
        if !self.gave_up {
            self.outcome = Some(self.verdict(frame));
        }
    }

    fn verdict(&self, result: &Value) -> Outcome {
        let text = result["result"].text();
        // A provider error has the subtype "success", so `is_error` decides.
        if result["is_error"] != true || result["subtype"] == "error_max_turns" {
            return Outcome::finished(text);
        }
        let errors = result["errors"].items().iter().map(Lenient::text);
        let message = errors.chain([text]).collect::<Vec<_>>().join(" ").trim().to_owned();
        match result["terminal_reason"].text() {
            "prompt_too_long" | "blocking_limit" | "rapid_refill_breaker" => {
                Outcome::Overflowed(message)
            }
            "malformed_tool_use_exhausted" => Outcome::finished(""),
            _ => error(&self.error_kind, result["api_error_status"].as_u64(), message, self.retry),
        }
    }
}

/// Sorts an error by the kind that Claude Code gives it.
pub fn error(kind: &str, status: Option<u64>, message: String, retry: Option<Retry>) -> Outcome {
    match kind {
        "account_on_hold"
        | "authentication_failed"
        | "billing_error"
        | "cloud_credential_error"
        | "model_not_found"
        | "oauth_org_not_allowed"
        | "verification_required" => Outcome::Ended(Ending::ProviderRefused { message }),
        "max_output_tokens" => Outcome::finished(""),
        "rate_limit" => fault::classify(Some(429), &message, retry),
        "overloaded" | "server_error" => fault::classify(Some(503), &message, retry),
        _ => fault::classify(status, &message, retry),
    }
}

/// Charges each model call as its stream begins and ends.
#[derive(Default)]
pub struct Calls {
    /// What each open stream was charged, by the subagent it belongs to.
    open: HashMap<String, Tokens>,
}

impl Calls {
    pub fn read(&mut self, frame: &Value, relay: &mut Relay) {
        let (event, stream) = (&frame["event"], frame["parent_tool_use_id"].text());
        match event["type"].text() {
            "message_start" => {
                let tokens = api_tokens(&event["message"]["usage"]);
                self.open.insert(stream.to_owned(), tokens);
                relay.charge(tokens, 0);
            }
            // Its counts are totals for the call, and may leave out the input.
            "message_delta" => {
                let charged = self.open.entry(stream.to_owned()).or_default();
                let stated = api_tokens(&event["usage"]);
                let total = if stated.total() > stated.output() {
                    stated
                } else {
                    Tokens::new(charged.input(), charged.cached_input(), stated.output())
                };
                let more = shortfall(total, *charged);
                *charged = *charged + more;
                relay.charge(more, 0);
            }
            "message_stop" => drop(self.open.remove(stream)),
            _ => {}
        }
    }
}

pub fn api_tokens(usage: &Value) -> Tokens {
    let count = |field: &str| usage[field].count();
    let input = count("input_tokens").saturating_add(count("cache_creation_input_tokens"));
    Tokens::new(input, count("cache_read_input_tokens"), count("output_tokens"))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::agent::replay::{self, headless};

    #[test]
    fn captured_runs() {
        insta::assert_snapshot!(replay::fixture("claude", headless::<Claude>));
    }

    #[test]
    fn a_plan_limit_is_retried_when_it_resets() {
        let frames = [
            json!({"type": "rate_limit_event", "rate_limit_info": {"status": "rejected", "resetsAt": 7}}),
            json!({"type": "assistant", "error": "rate_limit"}),
            json!({"type": "result", "is_error": true, "result": "usage limit reached"}),
        ];
        let retry = Some(Retry::At(Timestamp::from_millis(7_000)));
        let expected = Ending::PassingFault { message: "usage limit reached".into(), retry };
        assert_eq!(replay::play(&frames, headless::<Claude>).1, Outcome::Ended(expected));
    }

    #[test]
    fn a_long_wait_is_left_to_the_runner() {
        let frames = [
            json!({"type": "system", "subtype": "api_retry", "retry_delay_ms": 600_000,
                "error_status": 429, "error": "rate_limit"}),
            json!({"type": "result", "is_error": true, "terminal_reason": "aborted_streaming"}),
        ];
        let retry = Some(Retry::After(Duration::from_secs(600)));
        let expected = Ending::PassingFault { message: "429 rate_limit".into(), retry };
        assert_eq!(replay::play(&frames, headless::<Claude>).1, Outcome::Ended(expected));
    }

    #[test]
    fn the_result_adds_only_what_the_stream_did_not_show() {
        let call = json!({"usage": {"input_tokens": 100, "output_tokens": 1}});
        let frames = [
            json!({"type": "stream_event", "event": {"type": "message_start", "message": call}}),
            json!({"type": "result", "model_usage_since_last_result": {
                "main": {"inputTokens": 100, "outputTokens": 10, "costUSD": 0.5},
                "subagent": {"inputTokens": 30, "cacheCreationInputTokens": 20, "costUSD": 0.25},
            }}),
        ];
        let spent = replay::play(&frames, headless::<Claude>).0.spent();
        assert_eq!(spent.tokens(), Some(Tokens::new(150, 0, 10)));
        assert_eq!(spent.cost_micros(), Some(750_000));
    }
}
