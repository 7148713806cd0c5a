//! Reads how a prompt ended, and what the provider had to do with it.

use std::time::Duration;

use serde_json::Value;

use crate::agent::attempt::Outcome;
use crate::agent::driver::{Ending, Retry};
use crate::agent::fault;
use crate::agent::json::{Lenient, moment};
use crate::agent::relay::Relay;

/// A longer wait is left to the engine, which shows it and keeps it across a restart.
const LONGEST_OWN_WAIT: Duration = Duration::from_secs(30);

/// What one turn has shown of provider errors.
#[derive(Default)]
pub struct Faults {
    /// The kind of error that the last reply stood for.
    kind: String,
    /// That reply was cut off by the end of the context.
    context_is_full: bool,
    retry: Option<Retry>,
}

impl Faults {
    /// Reads a reply of the main conversation.
    pub fn read_reply(&mut self, frame: &Value) {
        frame["error"].text().clone_into(&mut self.kind);
        self.context_is_full = frame["api_error_params"]["cut"] == "context_window";
        // The event that tells of a limit comes only when that changes.
        if let Some(limit) = frame["api_error_params"].get("rate_limit_info") {
            self.read_limit(limit);
        }
        if self.kind.is_empty() {
            self.retry.take_if(|retry| matches!(retry, Retry::After(_)));
        }
    }

    pub fn read_limit(&mut self, limit: &Value) {
        // A plan that is used up still serves while it draws on credits.
        let blocks = limit["status"] == "rejected" && limit["isUsingOverage"] != true;
        self.retry = if blocks { moment(&limit["resetsAt"]).map(Retry::At) } else { None };
    }

    /// Reads the news of a retry, and gives the turn's outcome if the wait is too long.
    pub fn read_retry(&mut self, frame: &Value, relay: &Relay) -> Option<Outcome> {
        let delay = Duration::from_millis(frame["retry_delay_ms"].count());
        let cause = match frame["error_status"].as_u64() {
            Some(status) => format!("{status} {}", frame["error"].text()),
            None => "connection error".to_owned(),
        };
        let known = self.retry.filter(|retry| matches!(retry, Retry::At(_)));
        let reset = moment(&frame["usage_limit"]["resets_at"]).map(Retry::At);
        self.retry = reset.or(known).or(Some(Retry::After(delay)));
        if delay > LONGEST_OWN_WAIT {
            return Some(fault::classify(None, &cause, self.retry));
        }
        relay.retrying(&format!("{cause} (in {}s)", delay.as_secs().max(1)));
        None
    }

    pub fn verdict(&self, result: &Value) -> Outcome {
        let text = result["result"].text();
        // A provider error has the subtype "success", so `is_error` decides.
        if result["is_error"] != true || result["subtype"] == "error_max_turns" {
            return Outcome::finished(text);
        }
        let errors = result["errors"].items().iter().map(Lenient::text);
        let message = errors.chain([text]).collect::<Vec<_>>().join(" ").trim().to_owned();
        match (result["terminal_reason"].text(), result["api_error"].text()) {
            ("prompt_too_long" | "blocking_limit" | "rapid_refill_breaker", _)
            | (_, "request_too_large") => Outcome::Overflowed(message),
            _ if self.context_is_full => Outcome::Overflowed(message),
            // What was refused stays in the conversation, and would be refused again.
            _ if result["stop_reason"] == "refusal" => {
                Outcome::Lost(format!("the model refused: {message}"))
            }
            (_, "long_context_credits_required") => {
                Outcome::Ended(Ending::ProviderRefused { message })
            }
            (_, "usage_limit_reached") => match fault::classify(Some(429), &message, self.retry) {
                Outcome::Ended(Ending::PassingFault { message, retry: None }) => {
                    Outcome::Ended(Ending::OutOfQuota { message })
                }
                outcome => outcome,
            },
            ("malformed_tool_use_exhausted", _) => Outcome::finished(""),
            _ => error(&self.kind, result["api_error_status"].as_u64(), message, self.retry),
        }
    }
}

/// Sorts an error by the kind that Claude Code gives it.
pub fn error(kind: &str, status: Option<u64>, message: String, retry: Option<Retry>) -> Outcome {
    match kind {
        "account_on_hold"
        | "authentication_failed"
        | "cloud_credential_error"
        | "model_not_found"
        | "oauth_org_not_allowed"
        | "verification_required" => Outcome::Ended(Ending::ProviderRefused { message }),
        "billing_error" => Outcome::Ended(Ending::OutOfQuota { message }),
        // The end of the context has the same kind as a long reply.
        "max_output_tokens" if message.contains("context window") => Outcome::Overflowed(message),
        "max_output_tokens" => Outcome::finished(""),
        "rate_limit" => fault::classify(Some(429), &message, retry),
        "overloaded" | "server_error" => fault::classify(Some(503), &message, retry),
        _ => fault::classify(status, &message, retry),
    }
}
