//! Sorts a provider's errors by what should happen next.
//!
//! Callers pass only what the agent itself marked as an error, never its prose or a tool's output.

mod phrases;
mod reset;

use jiff::ZonedDateTime;

use self::phrases::{BAD_CREDENTIALS, NOT_IN_THE_PLAN, OVERFLOW, PASSING, USED_UP};
use super::attempt::Outcome;
use super::driver::{Ending, Retry};

/// `status` is the HTTP status, and `retry` says when to try again. Where the agent has no field
/// for one of them, it is looked for in `message`.
pub fn classify(status: Option<u64>, message: &str, retry: Option<Retry>) -> Outcome {
    let lower = message.to_lowercase();
    let mentions = |phrases: &[&str]| phrases.iter().any(|phrase| lower.contains(phrase));
    let status = status.or_else(|| stated_status(&lower));
    let retry = retry.or_else(|| reset::stated(&lower, &ZonedDateTime::now()));
    let message = message.trim().to_owned();
    Outcome::Ended(match status {
        None | Some(400..=429) if mentions(NOT_IN_THE_PLAN) => Ending::ProviderRefused { message },
        Some(401 | 404) => Ending::ProviderRefused { message },
        Some(413) => return Outcome::Overflowed(message),
        // Local servers send an overflow with almost any status, 200 included.
        _ if status != Some(429) && mentions(OVERFLOW) => return Outcome::Overflowed(message),
        None | Some(400..=429) if status == Some(402) || mentions(USED_UP) => match retry {
            Some(_) => Ending::PassingFault { message, retry },
            None => Ending::OutOfQuota { message },
        },
        Some(403) => Ending::ProviderRefused { message },
        None | Some(400) if retry.is_none() && mentions(BAD_CREDENTIALS) => {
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

#[cfg(test)]
mod tests {
    use super::*;

    fn sorted(status: Option<u64>, message: &str) -> String {
        match classify(status, message, None) {
            Outcome::Ended(Ending::PassingFault { retry, .. }) => match retry {
                Some(Retry::After(delay)) => format!("retry in {delay:?}"),
                Some(Retry::At(_)) => "retry at".into(),
                None => "retry".into(),
            },
            Outcome::Ended(Ending::OutOfQuota { .. }) => "used up".into(),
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
            (Some(429), "Usage credits are required for long context requests.", "refused"),
            (Some(429), quota, "used up"),
            (Some(402), "Payment required", "used up"),
            (Some(403), "You've reached your usage limit for this cycle.", "used up"),
            (None, "You've hit your usage limit. Try again later.", "used up"),
            (None, "You've hit your usage limit. Try again at 6:28 AM.", "retry at"),
            (None, "5-hour limit · resets 6:28am (UTC)", "retry at"),
            (Some(400), "API usage limits: you regain access on 2999-01-01 at 00:00", "retry at"),
            (Some(429), &format!("{quota} Please retry in 26.5s."), "retry in 26.5s"),
            (Some(429), "Your quota will reset after 1h2m3s. Upgrade now", "retry in 3723s"),
            (None, "Please try again in 2 days 1 hour.", "retry in 176400s"),
            (None, "exceeded retry limit, last status: 429 Too Many Requests", "retry"),
            (Some(429), "Too many tokens a minute for this context length", "retry"),
            (Some(429), "Rate limit reached for this API key", "retry"),
            (Some(503), "the authentication service is down", "retry"),
            (None, "Connection error.", "retry"),
            (Some(400), "unknown parameter", "failed"),
            (Some(400), "`name` exceeds the maximum allowed length (64)", "failed"),
            (None, "line 429 of the settings is malformed", "failed"),
        ] {
            assert_eq!(sorted(status, message), expected, "{message}");
        }
    }

    #[test]
    fn an_overflow_is_known_in_each_server_s_words_and_with_any_status() {
        for message in [
            "This model's maximum context length is 8192 tokens",
            "request (9000 tokens) exceeds the available context size (8192 tokens)",
            "Context size has been exceeded.",
            "Context is too large to send safely after automatic compression.",
            "The decoder prompt (length 9000) is longer than the maximum model length of 8192.",
            "prompt too long; exceeded max context length by 808 tokens",
            "the model is loaded with context length of only 8192 tokens, which is not enough",
            "Input validation error: `inputs` tokens + `max_new_tokens` must be <= 8192.",
            "Input validation error: `inputs` must have less than 8192 tokens. Given: 9000",
            "Input length (9000 tokens) exceeds the maximum allowed length (8192 tokens).",
        ] {
            for status in [None, Some(200), Some(400), Some(422), Some(500), Some(503)] {
                assert_eq!(sorted(status, message), "overflow", "{status:?} {message}");
            }
        }
        assert_eq!(sorted(None, "413 status code (no body)"), "overflow");
    }
}
