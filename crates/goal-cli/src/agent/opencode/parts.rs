//! Reads the parts of opencode's messages, and its errors.

use std::time::Duration;

use goal_core::{Timestamp, Tokens};
use serde::Deserialize;
use serde_json::Value;

use crate::agent::attempt::Outcome;
use crate::agent::driver::{Ending, Retry, ToolCall};
use crate::agent::fault;
use crate::agent::json::{self, Lenient, tool_input};
use crate::agent::relay::Relay;
use crate::agent::usage::Dollars;

/// The tool that starts a subagent.
pub const TASK: &str = "task";
/// How a tool's error begins when a request for permission was answered with no.
pub const REJECTED: &str = "The user rejected permission";
/// How a tool's error begins when the settings forbid the call.
const FORBIDDEN: &str = "The user has specified a rule";
pub const CUT_SHORT: &str = "model calls that were cut short, which opencode does not report";
/// opencode compacts after an overflow, and if that does not help, compacts again without end.
pub const OVERFLOW_LIMIT: u32 = 2;

/// The tokens of one model call. No count holds another.
#[derive(Deserialize)]
struct StepUsage {
    input: u64,
    output: u64,
    reasoning: u64,
    cache: CacheUsage,
}

#[derive(Deserialize)]
struct CacheUsage {
    read: u64,
    write: u64,
}

impl StepUsage {
    fn tokens(self) -> Tokens {
        let input = self.input.saturating_add(self.cache.write);
        Tokens::new(input, self.cache.read, self.output.saturating_add(self.reasoning))
    }
}

/// Charges the model call that a `step-finish` part ends.
pub fn charge(part: &Value, relay: &mut Relay) {
    // Either is charged even if the other is unreadable.
    let tokens = relay.read_usage(&part["tokens"]).map(StepUsage::tokens);
    let cost = relay.read_usage(&part["cost"]).map(Dollars::micros);
    relay.charge(tokens.unwrap_or_default(), cost.unwrap_or_default());
}

/// The call that a `tool` part has ended.
pub fn tool_call(part: &Value) -> ToolCall {
    let state = &part["state"];
    // A command that fails has the status "completed", and one that times out has a null exit.
    let exit = state["metadata"].get("exit");
    ToolCall {
        tool: part["tool"].text().to_owned(),
        input: tool_input(&state["input"]),
        output: state["output"].as_str().unwrap_or(state["error"].text()).to_owned(),
        failed: state["status"] == "error" || exit.is_some_and(|exit| exit != 0),
    }
}

pub fn is_refusal(error: &str) -> bool {
    error.starts_with(REJECTED) || error.starts_with(FORBIDDEN)
}

pub fn failure(error: &Value) -> Outcome {
    let name = error["name"].text();
    let data = &error["data"];
    let message = data["message"].as_str().unwrap_or(name).to_owned();
    let status = data["statusCode"].as_u64().or((data["isRetryable"] == true).then_some(503));
    match name {
        "ContextOverflowError" => Outcome::Overflowed(message),
        "ProviderAuthError" => Outcome::Ended(Ending::ProviderRefused { message }),
        "MessageOutputLengthError" => Outcome::finished(""),
        // Its loop detector asks for permission to go on.
        _ if is_refusal(&message) => Outcome::finished(""),
        _ => fault::classify(status, &message, retry(data)),
    }
}

fn retry(data: &Value) -> Option<Retry> {
    // A ChatGPT plan names its reset in the body, which opencode does not read.
    let body: Value = json::parse(data["responseBody"].text()).unwrap_or_default();
    let reset = json::moment(&body["error"]["resets_at"]);
    let delay = data["responseHeaders"]["retry-after"].text().parse().map(Duration::from_secs);
    reset.map(Retry::At).or(delay.ok().map(Retry::After))
}

/// The fault behind a `retry` status, if opencode would have to wait beyond `patience` for it.
pub fn lasting_fault(status: &Value, now: Timestamp, patience: Duration) -> Option<Outcome> {
    let is_far = |moment: Timestamp| moment.since(now) > patience;
    let next = Some(Timestamp::from_millis(status["next"].count())).filter(|&next| is_far(next));
    // The status has no HTTP code, and only a limit comes with a long wait.
    let fault = fault::classify(Some(429), status["message"].text(), next.map(Retry::At));
    let lasts = match fault {
        Outcome::Ended(Ending::PassingFault { retry: Some(Retry::At(reset)), .. }) => is_far(reset),
        Outcome::Ended(Ending::PassingFault { retry: Some(Retry::After(delay)), .. }) => {
            delay > patience
        }
        _ => next.is_some(),
    };
    lasts.then_some(fault)
}
