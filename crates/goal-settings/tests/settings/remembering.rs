//! What a Goal keeps of its settings.

use goal_settings::{AgentChoice, AgentName, Key, Layer, ModelProposed, Settings, Sources};

use crate::{Files, file_with, flags, from_flags, shown};

/// Journals hold text like this for ever: never change it.
const FIRST_RELEASE: &str = r#"{"model.goalMaxActiveMinutes":30,"model.goalMaxCostUsd":0.25,"model.goalMaxTurns":-1,"model.goalTokenBudget":500000,"model.maxSessionTurns":4,"run.agentArgs":["-q",""],"run.checkTimeout":"30m","run.checkpoints":"none","run.checks":["make","make test"],"run.exec":"./agent","run.fresh":true,"run.grace":"1m 30s","run.idleTimeout":"off","run.judge":"agent","run.noProgressLimit":5,"run.onStop":null,"run.permissions":"all","run.protect":["tests/**"],"run.turnTimeout":"off","run.until":"test -f done"}"#;

fn busy() -> Settings {
    from_flags(&[
        (Key::MaxActiveMinutes, "30"),
        (Key::MaxCostUsd, "0.25"),
        (Key::TokenBudget, "500k"),
        (Key::MaxSessionTurns, "4"),
        (Key::Exec, "./agent"),
        (Key::AgentArgs, "-q"),
        (Key::AgentArgs, ""),
        (Key::Checks, "make"),
        (Key::Checks, "make test"),
        (Key::Fresh, "true"),
        (Key::Grace, "90s"),
        (Key::IdleTimeout, "off"),
        (Key::Judge, "agent"),
        (Key::NoProgressLimit, "5"),
        (Key::Permissions, "all"),
        (Key::Protect, "tests/**"),
        (Key::Until, "test -f done"),
    ])
}

fn resuming(sources: Sources, json: &str) -> Sources {
    sources.remembered(Layer::from_remembered(json).unwrap())
}

#[test]
fn what_any_release_remembered_gives_the_same_values() {
    let from_later_release = FIRST_RELEASE.replacen('{', r#"{"run.novelty":[1],"#, 1);
    for json in [FIRST_RELEASE, &busy().remember(), &from_later_release] {
        let resumed = resuming(Sources::new(), json).load().unwrap();
        for &key in Key::ALL {
            assert_eq!(shown(&resumed, key), shown(&busy(), key), "{key}");
        }
        assert_eq!(resumed.remember(), busy().remember());
    }
}

#[test]
fn later_files_do_not_change_a_goal_but_do_change_the_session() {
    let started = Files::with_user(file_with(Key::MaxSessionTurns, "9")).load();
    let files = Files::with_user(
        r#"{"model": {"goalMaxTurns": 1, "maxSessionTurns": 2}, "stopHookBlockingCap": 3,
            "goals": {"modelProposed": "disabled"}, "run": {"until": "x", "checks": ["y"]}}"#,
    );
    let resumed = resuming(files.sources(), &started.remember()).load().unwrap();
    assert_eq!(resumed.remember(), started.remember());
    assert_eq!(resumed.max_session_turns().unwrap().get(), 2);
    assert_eq!(resumed.stop_hook_blocking_cap(), 3);
    assert_eq!(resumed.model_proposed(), ModelProposed::Disabled);
}

#[test]
fn a_goal_set_without_an_agent_takes_the_one_configured_later() {
    let files = Files::with_user(r#"{"run": {"agent": "qwen", "agentArgs": ["-y"]}}"#);
    let resumed = resuming(files.sources(), &Settings::default().remember()).load().unwrap();
    assert_eq!(resumed.agent(), Some(AgentChoice::Known(AgentName::Qwen)));
    assert_eq!(resumed.agent_args(), ["-y"]);
}

#[test]
fn a_flag_turns_a_remembered_option_off() {
    let off = [Key::Until, Key::Checks, Key::Protect, Key::Judge, Key::Grace].map(|key| (key, ""));
    let mut off = flags(&off);
    off.set_text(Key::Fresh, "false").unwrap();
    let resumed = resuming(Sources::new(), FIRST_RELEASE).flags(off).load().unwrap();
    assert_eq!((resumed.until(), resumed.judge(), resumed.grace()), (None, None, None));
    assert!(resumed.checks().is_empty() && resumed.protect().is_empty() && !resumed.fresh());
}

#[test]
fn damaged_options_are_an_error() {
    let error = Layer::from_remembered(r#"{"model.goalMaxTurns":0}"#).unwrap_err().to_string();
    assert!(error.starts_with("the Goal's remembered options: model.goalMaxTurns must be"));
}
