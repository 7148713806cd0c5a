//! Which values each kind of setting takes, in files and as text.

use std::time::Duration;

use goal_core::{Budget, Grant};
use goal_settings::{AgentChoice, AgentName, Delegate, Key, Layer, Permissions, Settings};

use crate::{Files, file_with, flags, from_flags, shown};

const BUDGETS: [(Key, u64); 4] = [
    (Key::TokenBudget, 300_000_000),
    (Key::MaxTurns, 10_000),
    (Key::MaxActiveMinutes, 10_080),
    (Key::MaxCostUsd, 10_000),
];

fn refusal(key: Key, text: &str) -> String {
    Layer::new().set_text(key, text).unwrap_err().to_string()
}

#[test]
fn a_budget_is_unlimited_or_positive_up_to_its_largest_grant() {
    for (key, max) in BUDGETS {
        let max = max.to_string();
        let spellings = [("-1", "-1"), ("-1.0", "-1"), ("1", "1"), ("5.0", "5"), ("1e3", "1000")];
        for (json, meaning) in spellings.into_iter().chain([(&*max, &*max)]) {
            assert_eq!(shown(&Files::with_user(file_with(key, json)).load(), key), meaning);
            assert_eq!(shown(&from_flags(&[(key, json)]), key), meaning);
        }
    }
}

#[test]
fn any_other_budget_is_refused_with_file_key_and_range() {
    for (key, max) in BUDGETS {
        let over = (max + 1).to_string();
        let numbers = ["0", "-0", "-0.0", "0.0", "-2", "-0.5", "1e-9", "1e999", "-1e999", &over];
        let huge = ["4294967301", "18446744073709551621", "307445734561825861"];
        let others = [r#""5""#, r#""500k""#, "true", "null", "[5]", "{}"];
        for json in numbers.into_iter().chain(huge).chain(others) {
            let error = Files::with_user(file_with(key, json)).error();
            assert!(error.starts_with(&format!("user:1: {key} must be ")), "{error}");
            assert!(error.contains(&format!("to {max}, or -1 ")), "{error}");
            assert!(error.ends_with(json), "{error}");
            assert!(refusal(key, json).contains(&format!("to {max}, or -1 ")));
        }
    }
}

#[test]
fn only_cost_takes_fractions() {
    for key in [Key::TokenBudget, Key::MaxTurns, Key::MaxActiveMinutes, Key::NoProgressLimit] {
        assert!(Files::with_user(file_with(key, "1.5")).error().contains("a whole number"));
    }
    for (text, micros) in
        [("0.07", 70_000), ("$2.50", 2_500_000), ("0.000001", 1), ("8.2", 8_200_000)]
    {
        assert_eq!(
            flags(&[(Key::MaxCostUsd, text)]).grants(),
            [Grant::cost_micros(micros).unwrap()]
        );
    }
}

#[test]
fn minutes_become_a_grant_of_time() {
    let grants = flags(&[(Key::MaxActiveMinutes, "90"), (Key::TokenBudget, "-1")]).grants();
    let ninety = Grant::time(Duration::from_mins(90)).unwrap();
    assert_eq!(grants, [Grant::unlimited(Budget::Tokens), ninety]);
}

#[test]
fn typed_tokens_take_a_suffix() {
    for (text, count) in [("500k", 500_000), ("2M", 2_000_000), ("1.1m", 1_100_000), (" 7 ", 7)] {
        assert_eq!(flags(&[(Key::TokenBudget, text)]).grants(), [Grant::tokens(count).unwrap()]);
    }
    for text in ["", "k", "0k", "-1k", "1.0005k", "301m", "2mm", "1,000", "nan", "inf", "５"] {
        assert!(refusal(Key::TokenBudget, text).starts_with("--max-tokens must be"), "{text}");
    }
    assert_eq!(
        refusal(Key::MaxTurns, "5k"),
        "--max-turns must be a whole number from 1 to 10000, or -1 for no limit; found `5k`"
    );
}

#[test]
fn counts_have_a_range_and_only_the_session_cap_can_be_lifted() {
    assert_eq!(from_flags(&[(Key::StopHookBlockingCap, "100")]).stop_hook_blocking_cap(), 100);
    assert_eq!(from_flags(&[(Key::NoProgressLimit, "1")]).no_progress_limit(), 1);
    assert_eq!(from_flags(&[(Key::MaxSessionTurns, "2")]).max_session_turns().unwrap().get(), 2);
    assert_eq!(from_flags(&[(Key::MaxSessionTurns, "-1")]).max_session_turns(), None);
    for text in ["0", "-1", "101", "4294967297"] {
        assert!(refusal(Key::StopHookBlockingCap, text).contains("from 1 to 100;"), "{text}");
    }
}

#[test]
fn durations_need_a_unit() {
    for (text, seconds) in [("90s", 90), ("1h30m", 5400), ("1.5h", 5400), ("7d", 604_800)] {
        let timeout = from_flags(&[(Key::TurnTimeout, text)]).turn_timeout();
        assert_eq!(timeout, Some(Duration::from_secs(seconds)));
    }
    assert_eq!(from_flags(&[(Key::IdleTimeout, "off")]).idle_timeout(), None);
    assert_eq!(from_flags(&[(Key::Grace, "0s")]).grace(), Some(Duration::ZERO));
    for text in
        ["90", "0s", "-1", "8d", "soon", "99999999999999999999s", "18446744073709551615s 1000ms"]
    {
        assert!(refusal(Key::CheckTimeout, text).contains("such as 90s"), "{text}");
    }
    assert!(Files::with_user(file_with(Key::Grace, "90")).error().contains("such as 90s"));
}

#[test]
fn defaults() {
    let settings = Settings::default();
    let half_an_hour = Some(Duration::from_mins(30));
    assert_eq!((settings.grace(), settings.turn_timeout()), (None, None));
    assert_eq!((settings.idle_timeout(), settings.check_timeout()), (half_an_hour, half_an_hour));
    assert_eq!((settings.no_progress_limit(), settings.stop_hook_blocking_cap()), (3, 8));
    assert_eq!((settings.agent(), settings.judge()), (None, None));
    assert_eq!(settings.checkpoints(), Delegate::None);
    assert_eq!((settings.permissions(), settings.fresh()), (Permissions::Default, false));
}

#[test]
fn names_and_commands_reach_their_getters() {
    let settings = from_flags(&[
        (Key::Agent, "codex"),
        (Key::AgentArgs, "--tools"),
        (Key::AgentArgs, ""),
        (Key::Checks, "make"),
        (Key::Checks, "[ -f done ]"),
        (Key::Judge, "./judge.sh"),
        (Key::Checkpoints, "agent"),
        (Key::Permissions, "edits"),
        (Key::OnStop, "notify"),
    ]);
    assert_eq!(settings.agent(), Some(AgentChoice::Known(AgentName::Codex)));
    assert_eq!(settings.agent_args(), ["--tools", ""]);
    assert_eq!(settings.checks(), ["make", "[ -f done ]"]);
    assert_eq!(settings.judge(), Some(Delegate::Command("./judge.sh".into())));
    assert_eq!(settings.checkpoints(), Delegate::Agent);
    assert_eq!(settings.permissions(), Permissions::Edits);
    assert_eq!(settings.on_stop(), Some("notify"));
}

#[test]
fn what_could_not_be_run_is_refused() {
    assert_eq!(refusal(Key::Exec, " "), "--exec must be a command; found ` `");
    assert!(refusal(Key::Agent, "clod").contains("one of claude, codex, qwen, gemini, opencode"));
    assert!(refusal(Key::Until, "a\0b").ends_with(r"`a\0b`"));
    assert!(Files::with_user(file_with(Key::Checks, r#""make""#)).error().contains("a list"));
    assert!(Files::with_user(file_with(Key::Checks, r#"["make", 1]"#)).error().contains("a list"));
}
