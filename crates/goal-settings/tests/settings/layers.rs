//! Which source wins, and what a workspace's file may do.

use goal_settings::{AgentChoice, Key, Layer, Origin, Settings, Sources};

use crate::{Files, file_with, flags, shown};

#[test]
fn each_source_overrides_those_before_it() {
    let check = |sources: &Sources, value: &str, origin: &str| {
        let settings = sources.load().unwrap();
        assert_eq!(shown(&settings, Key::MaxTurns), value);
        assert_eq!(settings.origin(Key::MaxTurns).as_str(), origin);
    };
    let mut files = Files::new();
    check(&files.sources(), "-1", "default");
    for (name, value) in [("system", "10"), ("user", "20"), ("workspace", "15")] {
        files = files.with(name, file_with(Key::MaxTurns, value));
        check(&files.sources(), value, name);
    }
    let sources = files.sources().environment([("GOAL_MAX_TURNS", "30")]);
    check(&sources, "30", "environment");
    let sources = sources.remembered(flags(&[(Key::MaxTurns, "40")]));
    check(&sources, "40", "remembered");
    check(&sources.flags(flags(&[(Key::MaxTurns, "-1")])), "-1", "flag");
}

#[test]
fn a_bad_value_is_refused_even_when_overridden() {
    let files = Files::with_user(file_with(Key::MaxTurns, "0"));
    let error = files.sources().flags(flags(&[(Key::MaxTurns, "5")])).load().unwrap_err();
    assert_eq!(error.origin(), &Origin::User(files.path("user")));
}

#[test]
fn the_environment_is_read_like_flags() {
    let load = |name: &str, value: &str| Sources::new().environment([(name, value)]).load();
    assert_eq!(shown(&load("GOAL_MAX_TOKENS", "1.5m").unwrap(), Key::TokenBudget), "1500000");
    assert_eq!(load("GOAL_CHECK", "[ -f done ]").unwrap().checks(), ["[ -f done ]"]);
    assert_eq!(load("GOAL_CHECK", r#"["a", "b"]"#).unwrap().checks(), ["a", "b"]);
    assert_eq!(load("GOAL_IDLE_TIMEOUT", "").unwrap(), Settings::default());
    let error = |name, value| load(name, value).unwrap_err().to_string();
    assert!(error("GOAL_MAX_TURNS", "0").starts_with("GOAL_MAX_TURNS must be a whole number"));
    assert!(error("GOAL_AGENT_ARGS", "--model small").contains(r#"["--model", "small"]"#));
}

#[test]
fn a_workspace_tightens_a_limit_but_never_loosens_it() {
    for (key, tight, usual, loose, lifted) in [
        (Key::TokenBudget, "5", "6", "7", "-1"),
        (Key::MaxTurns, "5", "6", "7", "-1"),
        (Key::MaxActiveMinutes, "5", "6", "7", "-1"),
        (Key::MaxCostUsd, "0.5", "0.6", "0.7", "-1"),
        (Key::MaxSessionTurns, "5", "6", "7", "-1"),
        (Key::NoProgressLimit, "5", "6", "7", "8"),
        (Key::StopHookBlockingCap, "5", "6", "7", "100"),
        (Key::Grace, r#""0s""#, r#""1m""#, r#""61s""#, r#""off""#),
        (Key::TurnTimeout, r#""5s""#, r#""1m""#, r#""61s""#, r#""off""#),
        (Key::IdleTimeout, r#""5s""#, r#""1m""#, r#""61s""#, r#""off""#),
        (Key::CheckTimeout, r#""5s""#, r#""1m""#, r#""61s""#, r#""off""#),
    ] {
        for (asked, got) in [(tight, tight), (usual, usual), (loose, usual), (lifted, usual)] {
            let files = Files::with_user(file_with(key, usual));
            let settings = files.with("workspace", file_with(key, asked)).load();
            assert_eq!(shown(&settings, key), got.trim_matches('"'), "{key}");
            assert_eq!(settings.warnings().len(), usize::from(asked != got), "{key}");
        }
    }
}

#[test]
fn a_workspace_cannot_loosen_a_default_either() {
    let files = Files::new().with("workspace", file_with(Key::TokenBudget, "-1"));
    assert_eq!(files.load().grants(), Settings::default().grants());
    assert!(files.warnings()[0].contains("-1 is looser than 30000000"));
}

#[test]
fn a_workspace_never_chooses_what_runs_or_what_is_allowed() {
    for (key, json) in [
        (Key::Agent, r#""claude""#),
        (Key::Acp, r#""x""#),
        (Key::Exec, r#""x""#),
        (Key::AgentArgs, r#"["x"]"#),
        (Key::Checks, r#"["x"]"#),
        (Key::Until, r#""x""#),
        (Key::Judge, r#""none""#),
        (Key::Checkpoints, r#""x""#),
        (Key::OnStop, r#""x""#),
        (Key::Permissions, r#""all""#),
        (Key::ModelProposed, r#""disabled""#),
        (Key::ModelProposed, "7"),
    ] {
        for text in [file_with(key, json), format!(r#"{{"{key}": {json}}}"#)] {
            let files = Files::with_user(file_with(Key::Agent, r#""qwen""#));
            let before = files.load();
            let files = files.with("workspace", text);
            assert_eq!(files.load().remember(), before.remember(), "{key}");
            assert_eq!(files.load().model_proposed(), before.model_proposed());
            assert!(files.warnings()[0].contains(&format!("may not set {key}")));
        }
    }
}

#[test]
fn a_workspace_only_adds_protected_files() {
    for (json, globs) in [(r#"["b", "a"]"#, &["a", "b"][..]), ("[]", &["a"])] {
        let files = Files::with_user(file_with(Key::Protect, r#"["a"]"#));
        assert_eq!(files.with("workspace", file_with(Key::Protect, json)).load().protect(), globs);
    }
}

#[test]
fn the_users_file_is_not_also_a_workspaces() {
    let files = Files::with_user(file_with(Key::Until, r#""make""#));
    let settings = files.sources().workspace_file(files.path("./user")).load().unwrap();
    assert_eq!((settings.until(), settings.warnings()), (Some("make"), &[][..]));
}

#[test]
fn the_highest_agent_wins_and_takes_no_arguments_meant_for_another() {
    let files = Files::with_user(r#"{"run": {"agent": "claude", "agentArgs": ["--fast"]}}"#);
    let load = |given: &[(Key, &str)]| files.sources().flags(flags(given)).load().unwrap();
    assert_eq!(load(&[]).agent_args(), ["--fast"]);
    assert_eq!(load(&[(Key::Agent, "claude")]).agent_args(), ["--fast"]);
    assert!(load(&[(Key::Agent, "codex")]).agent_args().is_empty());
    assert_eq!(load(&[(Key::Agent, "codex"), (Key::AgentArgs, "-q")]).agent_args(), ["-q"]);

    let exec = load(&[(Key::Exec, "./agent")]);
    assert_eq!(exec.agent(), Some(AgentChoice::Exec("./agent".into())));
    assert!(exec.agent_args().is_empty());
}

#[test]
fn arguments_given_without_an_agent_go_only_to_a_known_one() {
    let files = Files::with_user(file_with(Key::AgentArgs, r#"["--fast"]"#));
    let load = |key, text| files.sources().flags(flags(&[(key, text)])).load().unwrap();
    assert_eq!(load(Key::Agent, "qwen").agent_args(), ["--fast"]);
    assert!(load(Key::Acp, "./agent").agent_args().is_empty());
}

#[test]
fn two_agents_in_one_source_are_refused() {
    let mut layer: Layer = flags(&[(Key::Agent, "claude")]);
    let error = layer.set_text(Key::Exec, "x").unwrap_err();
    assert_eq!(error.to_string(), "--agent and --exec both name the agent; keep one");

    let files = Files::with_user(r#"{"run": {"acp": "x", "exec": "y"}}"#);
    assert_eq!(files.error(), "user:1: run.acp and run.exec both name the agent; keep one");
    assert!(Sources::new().environment([("GOAL_ACP", "x"), ("GOAL_EXEC", "y")]).load().is_err());
}
