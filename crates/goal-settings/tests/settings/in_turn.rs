//! The overrun, prices, fallbacks and the loop guard.

use goal_core::Price;
use goal_settings::{AgentChoice, AgentName, Key, Layer};

use crate::{Files, file_with, from_flags};

const CODEX: AgentChoice = AgentChoice::Known(AgentName::Codex);

fn refusal(key: Key, text: &str) -> String {
    Layer::new().set_text(key, text).unwrap_err().to_string()
}

#[test]
fn the_overrun_is_off_for_a_command_unless_it_is_given() {
    let overruns = |given: &[(Key, &str)]| {
        let agents =
            [CODEX, AgentChoice::Acp("adapter".into()), AgentChoice::Exec("script".into())];
        agents.map(|agent| from_flags(given).overrun(Some(&agent)))
    };
    assert_eq!(overruns(&[]), [Some(10), Some(10), None]);
    for (text, percent) in [("0", Some(0)), ("25%", Some(25)), ("1000", Some(1000)), ("off", None)]
    {
        assert_eq!(overruns(&[(Key::Overrun, text)]), [percent; 3]);
    }
    for text in ["-1", "1.5", "1001", "none", "%"] {
        assert!(refusal(Key::Overrun, text).contains("from 0 to 1000, or off"), "{text}");
    }
}

#[test]
fn a_workspace_may_only_tighten_the_overrun() {
    for (json, percent) in [("5", 5), ("50", 10), (r#""off""#, 10)] {
        let settings = Files::new().with("workspace", file_with(Key::Overrun, json)).load();
        assert_eq!(settings.overrun(Some(&CODEX)), Some(percent), "{json}");
    }
}

#[test]
fn a_price_that_names_the_agent_outranks_one_that_names_none() {
    let prices = r#"["codex = $1.25, 10, 0.125", "3,15"]"#;
    let settings = Files::with_user(file_with(Key::Prices, prices)).load();
    assert_eq!(settings.price(Some(&CODEX)), Some(Price::new(1_250_000, 125_000, 10_000_000)));
    let qwen = AgentChoice::Known(AgentName::Qwen);
    assert_eq!(settings.price(Some(&qwen)), Some(Price::new(3_000_000, 3_000_000, 15_000_000)));
    assert_eq!(from_flags(&[(Key::Prices, "codex=1,2")]).price(Some(&qwen)), None);
    for text in ["3", "1,2,3,4", "gpt=1,2", "-1,2", "1,nan", "1,1000000"] {
        assert!(refusal(Key::Prices, text).contains("INPUT,OUTPUT"), "{text}");
    }
}

#[test]
fn fallbacks_are_known_agents_in_order() {
    let settings = Files::with_user(file_with(Key::Fallback, r#"["qwen", "codex"]"#)).load();
    assert_eq!(settings.fallbacks(), [AgentName::Qwen, AgentName::Codex]);
    assert!(refusal(Key::Fallback, "cursor").contains("claude, codex"));
}

#[test]
fn the_loop_guard_is_on_unless_it_is_turned_off() {
    assert!(from_flags(&[]).loop_guard());
    assert!(!from_flags(&[(Key::LoopGuard, "off")]).loop_guard());
}
