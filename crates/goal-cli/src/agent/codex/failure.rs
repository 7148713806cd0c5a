//! Sorts Codex's typed errors. The server spells their names in camel case, a rollout in snake case.

use goal_core::Timestamp;
use serde_json::Value;

use crate::agent::attempt::Outcome;
use crate::agent::driver::{Ending, Retry};
use crate::agent::fault;
use crate::agent::json::moment;

const MINUTE_IN_MILLIS: u64 = 60_000;

/// When the last of the plan's used-up windows starts again.
pub fn reset(limits: &Value) -> Option<Timestamp> {
    let windows = [&limits["primary"], &limits["secondary"]].into_iter();
    let resets = windows.filter_map(|window| {
        let used = window.get("usedPercent").or(window.get("used_percent"))?.as_f64()?;
        let resets_at = window.get("resetsAt").or(window.get("resets_at"))?;
        if used >= 100.0 { moment(resets_at) } else { None }
    });
    resets.max()
}

/// `kind` is a name, or an object that has the name as its one key.
pub fn sort(kind: &Value, message: &str, reset: Option<Timestamp>) -> Outcome {
    let detail = kind.as_object().and_then(|kind| kind.iter().next());
    let name = detail.map_or(kind.as_str().unwrap_or_default(), |(name, _)| name);
    let status = match name.replace('_', "").to_lowercase().as_str() {
        "contextwindowexceeded" => return Outcome::Overflowed(message.to_owned()),
        "usagelimitexceeded" => return Outcome::Ended(plan_limit(message, reset)),
        name if name.ends_with("spendlimitexceeded") => Some(402),
        "unauthorized" => Some(401),
        "modelnotfound" => Some(404),
        "ratelimitexceeded" => Some(429),
        "flexunavailable"
        | "internalservererror"
        | "policycapacityunavailable"
        | "serveroverloaded" => Some(503),
        _ => detail.and_then(|(_, detail)| {
            detail.get("httpStatusCode").or(detail.get("http_status_code"))?.as_u64()
        }),
    };
    // A used-up window stops no account that has credits, so it says nothing about other errors.
    let retry = if status == Some(429) { reset.map(Retry::At) } else { None };
    fault::classify(status, message, retry)
}

/// The provider's `resets_at` comes only in words, cut to the minute. The windows are exact, but
/// may be missing, or be those of another limit.
fn plan_limit(message: &str, reset: Option<Timestamp>) -> Ending {
    let stated = match fault::classify(Some(429), message, None) {
        Outcome::Ended(Ending::PassingFault { retry, .. }) => retry,
        _ => None,
    };
    let retry = match stated {
        Some(Retry::At(minute)) => {
            let next = Timestamp::from_millis(minute.as_millis().saturating_add(MINUTE_IN_MILLIS));
            Some(Retry::At(reset.filter(|exact| (minute..next).contains(exact)).unwrap_or(next)))
        }
        stated => stated.or(reset.map(Retry::At)),
    };
    let message = message.to_owned();
    match retry {
        Some(_) => Ending::PassingFault { message, retry },
        // The plan does not include Codex at all.
        None if message.starts_with("To use Codex") => Ending::ProviderRefused { message },
        None => Ending::OutOfQuota { message },
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    /// 2030-01-02 03:04:00 UTC, in seconds.
    const MINUTE: u64 = 1_893_553_440;

    fn waits_until(message: &str, used_percent: u64, resets_at: u64) -> Option<u64> {
        let limits = json!({"secondary": {"usedPercent": used_percent, "resetsAt": resets_at}});
        match sort(&json!("usageLimitExceeded"), message, reset(&limits)) {
            Outcome::Ended(Ending::PassingFault { retry: Some(Retry::At(at)), .. }) => {
                Some(at.as_millis() / 1000)
            }
            Outcome::Ended(Ending::OutOfQuota { .. }) => None,
            other => panic!("{other:?}"),
        }
    }

    #[test]
    fn a_plan_limit_is_never_tried_before_its_reset() {
        let timed = "You’ve hit your usage limit. Try again at Jan 2nd, 2030 3:04 AM UTC.";
        assert_eq!(waits_until(timed, 100, MINUTE + 17), Some(MINUTE + 17));
        assert_eq!(waits_until(timed, 99, MINUTE + 17), Some(MINUTE + 60));
        assert_eq!(waits_until(timed, 100, MINUTE - 9_000), Some(MINUTE + 60));
        let untimed = "You’ve hit your usage limit. Try again later.";
        assert_eq!(waits_until(untimed, 100, MINUTE), Some(MINUTE));
        assert_eq!(waits_until(untimed, 99, MINUTE), None);
    }

    #[test]
    fn the_kind_decides_in_either_spelling_and_a_reset_delays_only_a_rate_limit() {
        let (message, at) = (String::from("no"), Timestamp::from_millis(MINUTE * 1000));
        let passing = |retry| Ending::PassingFault { message: message.clone(), retry };
        for (kind, ending) in [
            (json!("flexUnavailable"), passing(None)),
            (json!("flex_unavailable"), passing(None)),
            (json!({"httpConnectionFailed": {"httpStatusCode": 502}}), passing(None)),
            (json!({"x": {"http_status_code": 429}}), passing(Some(Retry::At(at)))),
            (json!("projectSpendLimitExceeded"), Ending::OutOfQuota { message: message.clone() }),
            (json!("modelNotFound"), Ending::ProviderRefused { message: message.clone() }),
            (json!("cyberPolicy"), Ending::Failed { message: message.clone() }),
        ] {
            assert_eq!(sort(&kind, &message, Some(at)), Outcome::Ended(ending), "{kind}");
        }
    }
}
