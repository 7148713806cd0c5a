//! Sorts a provider's errors by what should happen next.
//!
//! Callers pass only what the agent itself marked as an error, never its prose or a tool's output.

use std::time::Duration;

use super::attempt::Outcome;
use super::driver::{Ending, Retry};

const OVERFLOW: &[&str] = &[
    "context length",
    "context_length",
    "context window",
    "prompt is too long",
    "exceeds the maximum number of tokens",
    "range of input length",
];
const NEEDS_A_PERSON: &[&str] = &[
    "api key",
    "api_key",
    "authentication",
    "billing",
    "credit balance",
    "daily quota",
    "insufficient balance",
    "insufficient_quota",
    "quota exceeded",
    "quota exhausted",
    "usage limit",
];
const PASSING: &[&str] = &[
    "at capacity",
    "cannot connect",
    "connection",
    "econnre",
    "enotfound",
    "error sending request",
    "fetch failed",
    "high demand",
    "overloaded",
    "rate limit",
    "stream disconnected",
    "timed out",
    "unable to connect",
];

/// `status` is the HTTP status, where the agent has a field for it; so is `retry`.
pub fn classify(status: Option<u64>, message: &str, retry: Option<Retry>) -> Outcome {
    let lower = message.to_lowercase();
    let mentions = |phrases: &[&str]| phrases.iter().any(|phrase| lower.contains(phrase));
    let status = status.or_else(|| stated_status(&lower));
    let retry = retry.or_else(|| stated_delay(&lower).map(Retry::After));
    let message = message.trim().to_owned();
    Outcome::Ended(match status {
        Some(401..=404) => Ending::ProviderRefused { message },
        None | Some(400 | 413 | 500) if mentions(OVERFLOW) => return Outcome::Overflowed(message),
        // A quota that names the moment it comes back is a rate limit.
        None | Some(400 | 429) if retry.is_none() && mentions(NEEDS_A_PERSON) => {
            Ending::ProviderRefused { message }
        }
        Some(408 | 409 | 425 | 429 | 500..=599) => Ending::PassingFault { message, retry },
        None if retry.is_some() || mentions(PASSING) => Ending::PassingFault { message, retry },
        _ => Ending::Failed { message },
    })
}

/// The status in "429 Too Many…", "last status: 429" or "API Error: 429".
fn stated_status(message: &str) -> Option<u64> {
    let after = |marker| message.split_once(marker).map(|(_, rest)| rest);
    let candidates = [Some(message), after("status"), after("api error")];
    candidates.into_iter().flatten().find_map(|rest| {
        let word = rest.trim_start_matches([' ', ':']).split([' ', ':', ',']).next()?;
        word.parse().ok().filter(|status| (400..600).contains(status))
    })
}

/// The delay in "retry in 26.5s", "try again in 20 seconds" or "reset after 1h2m3s".
fn stated_delay(message: &str) -> Option<Duration> {
    let markers = ["retry in ", "retry after ", "try again in ", "reset after ", "resets in "];
    let rest = markers.iter().find_map(|marker| Some(message.split_once(marker)?.1))?;
    let words: Vec<&str> = rest.split_whitespace().take(6).collect();
    (1..=words.len()).rev().find_map(|length| {
        let phrase = words[..length].join(" ");
        let span: jiff::Span = phrase.trim_end_matches(['.', ',', ')', '"', '}']).parse().ok()?;
        let delay = span.to_duration(jiff::SpanRelativeTo::days_are_24_hours()).ok()?;
        delay.try_into().ok()
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sorted(status: Option<u64>, message: &str) -> String {
        match classify(status, message, None) {
            Outcome::Ended(Ending::PassingFault { retry: Some(Retry::After(delay)), .. }) => {
                format!("retry in {delay:?}")
            }
            Outcome::Ended(Ending::PassingFault { .. }) => "retry".into(),
            Outcome::Ended(Ending::ProviderRefused { .. }) => "refused".into(),
            Outcome::Overflowed(_) => "overflow".into(),
            _ => "failed".into(),
        }
    }

    #[test]
    fn errors_are_sorted_by_what_to_do_next() {
        let quota = "You exceeded your current quota, please check your plan and billing details.";
        for (status, message, expected) in [
            (None, "401 bad key", "refused"),
            (None, "unexpected status 403 Forbidden: no, url: http://x", "refused"),
            (Some(400), "API key not valid.", "refused"),
            (Some(429), quota, "refused"),
            (Some(429), &format!("{quota} Please retry in 26.5s."), "retry in 26.5s"),
            (Some(429), "Your quota will reset after 1h2m3s. Upgrade now", "retry in 3723s"),
            (None, "Please try again in 2 days 1 hour.", "retry in 176400s"),
            (None, "exceeded retry limit, last status: 429 Too Many Requests", "retry"),
            (Some(503), "the authentication service is down", "retry"),
            (None, "Connection error.", "retry"),
            (None, "400 This model's maximum context length is 8192 tokens", "overflow"),
            (Some(400), "unknown parameter", "failed"),
            (None, "line 429 of the settings is malformed", "failed"),
        ] {
            assert_eq!(sorted(status, message), expected, "{message}");
        }
    }
}
