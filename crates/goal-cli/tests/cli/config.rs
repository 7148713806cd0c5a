//! `goal config` and `goal completions`, and settings on their way to a Goal.

use std::fs;
use std::process::Command;

use serde_json::{Value, json};

use crate::harness::{Running, Sandbox, WORKER, assert_has};

const TURNS: &str = "model.goalMaxTurns";

fn with_user_file(text: &str) -> Sandbox {
    let sandbox = Sandbox::new();
    fs::create_dir(sandbox.home()).unwrap();
    fs::write(sandbox.home().join("settings.json"), text).unwrap();
    sandbox
}

fn user_file(sandbox: &Sandbox) -> String {
    fs::read_to_string(sandbox.home().join("settings.json")).unwrap()
}

fn get(sandbox: &Sandbox, key: &str) -> Value {
    sandbox.goal(&["config", "get", key, "--json"]).exits(0).json()
}

#[test]
fn a_saved_setting_governs_the_next_goal_and_not_the_present_one() {
    let sandbox = Sandbox::new();
    sandbox.goal(&["config", "set", TURNS, "1"]).exits(0).says("home/settings.json");
    sandbox.goal(&["config", "set", "run.exec", WORKER]).exits(0);
    sandbox.goal(&["run", "x"]).exits(4);
    assert_has(&sandbox.current(), json!({"turnCount": 2, "turnBudget": 1}));

    sandbox.goal(&["config", "set", TURNS, "-1"]).exits(0);
    sandbox.goal(&["config", "unset", "run.exec"]).exits(0).says("Removed");
    sandbox.goal(&["resume"]).exits(4);
    assert_has(&sandbox.current(), json!({"turnBudget": 3}));
    assert_eq!(sandbox.goal(&["config", "get", TURNS]).exits(0).stdout, "-1\n");
}

#[test]
fn the_list_says_where_each_value_comes_from() {
    let sandbox = with_user_file(r#"{"model": {"goalTokenBudget": 9000}}"#);
    sandbox.goal(&["config", "set", TURNS, "5", "--workspace"]).exits(0);
    let list =
        |args| Running::start(sandbox.command(args).env("GOAL_GRACE", "90s")).wait().exits(0);

    let text = list(&["config", "list"]).stdout;
    let line = |key: &str| {
        let line = text.lines().find(|line| line.starts_with(key)).unwrap();
        line.split_whitespace().skip(1).collect::<Vec<_>>().join(" ")
    };
    assert_eq!(
        line(TURNS),
        format!("5 workspace ({}/.goal/settings.json)", sandbox.workspace().display())
    );
    assert_eq!(line("run.grace"), "1m 30s environment (GOAL_GRACE)");
    assert_eq!(line("run.until"), "(not set) default");

    let file = sandbox.home().join("settings.json");
    let tokens =
        json!({"key": "model.goalTokenBudget", "value": 9000, "origin": "user", "file": file});
    assert!(list(&["config", "list", "--json"]).json().as_array().unwrap().contains(&tokens));
}

#[test]
fn lists_take_several_values() {
    let sandbox = Sandbox::new();
    sandbox
        .goal(&["config", "set", "run.checks", "make", "make test"])
        .exits(0)
        .says(r#"= ["make","make test"]"#);
    sandbox.goal(&["config", "set", "run.agentArgs", "--", "--model", "small"]).exits(0);
    assert_eq!(get(&sandbox, "run.checks")["value"], json!(["make", "make test"]));
    assert_eq!(get(&sandbox, "run.agentArgs")["value"], json!(["--model", "small"]));
}

#[test]
fn a_bad_value_or_name_is_refused_and_nothing_is_saved() {
    let sandbox = with_user_file("// mine\n");
    for value in ["0", "-0", "-0.0", "-2", "1.5", "many", "10001"] {
        sandbox.goal(&["config", "set", TURNS, value]).exits(2).says("from 1 to 10000, or -1");
    }
    for args in [&["set", "maxTurns", "5"][..], &["get", "maxTurns"], &["unset", "maxTurns"]] {
        sandbox
            .goal(&[&["config"], args].concat())
            .exits(2)
            .says("did you mean `model.goalMaxTurns`");
    }
    sandbox.goal(&["config", "set", "run.until", "cargo", "test"]).exits(2).says("quote");
    sandbox.goal(&["config", "set", "run.protect", "tests/["]).exits(2).says("cannot protect");
    assert_eq!(user_file(&sandbox), "// mine\n");
}

#[test]
fn a_bad_file_stops_a_run_but_locks_nobody_out() {
    let sandbox = with_user_file("{}");
    sandbox.goal(&["set", "x", "--exec", "touch ran"]).exits(0);
    let bad = "{\n  // mine\n  \"model\": {\"goalMaxTurns\": 0, \"goalMaxCostUsd\": \"5\"}\n}\n";
    fs::write(sandbox.home().join("settings.json"), bad).unwrap();

    let refusal = sandbox.goal(&["run"]).exits(2);
    refusal
        .says("settings.json:3: model.goalMaxTurns must be")
        .says("goal config unset model.goalMaxTurns");
    assert!(!sandbox.workspace().join("ran").exists());
    for args in [
        &["status"][..],
        &["log"],
        &["pause"],
        &["config", "schema"],
        &["config", "get", "run.fresh"],
    ] {
        sandbox.goal(args).exits(0);
    }
    sandbox.goal(&["config", "get", TURNS]).exits(2);
    sandbox
        .goal(&["config", "list"])
        .exits(2)
        .says("found 0")
        .says(r#"found the string "5""#)
        .says("run.until");

    sandbox.goal(&["config", "set", TURNS, "4"]).exits(0).says("warning:").says("goalMaxCostUsd");
    assert_eq!(sandbox.goal(&["config", "set", "model.goalMaxCostUsd", "5"]).exits(0).stderr, "");
    assert_eq!(user_file(&sandbox), bad.replace('0', "4").replace("\"5\"", "5"));
}

#[test]
fn a_workspace_file_cannot_loosen_a_budget_or_run_a_command() {
    let sandbox = with_user_file(r#"{"model": {"goalMaxTurns": 1}}"#);
    sandbox.goal(&["config", "set", "--workspace", TURNS, "2"]).exits(2).says("only tighten");
    sandbox.goal(&["config", "set", "--workspace", "run.onStop", "x"]).exits(2).says("may not set");
    assert!(!sandbox.workspace().join(".goal").exists());

    let planted = json!({"model": {"goalMaxTurns": 2, "goalTokenBudget": 70}, "run": {"until": "touch planted"}});
    sandbox.write(".goal/settings.json", planted.to_string());
    sandbox.run(WORKER, &[]).exits(4).says("only tighten").says("may not set run.until");
    assert_has(&sandbox.current(), json!({"turnBudget": 1, "tokenBudget": 70}));
    assert!(!sandbox.workspace().join("planted").exists());
}

#[test]
fn saving_a_value_that_will_not_apply_says_so() {
    let sandbox = Sandbox::new();
    let mut command = sandbox.command(&["config", "set", TURNS, "5"]);
    Running::start(command.env("GOAL_MAX_TURNS", "9")).wait().exits(0).says("(GOAL_MAX_TURNS)");
}

#[test]
fn an_agent_cannot_change_settings_during_its_turn() {
    let sandbox = with_user_file("{}");
    let agent = r#"cd /; goal config set run.permissions all; echo $? > "$OUT/code""#;
    sandbox.run(agent, &["--max-turns", "1"]).exits(4);
    assert_eq!((sandbox.read_out("code").trim(), &*user_file(&sandbox)), ("6", "{}"));
}

#[test]
fn processes_that_save_at_once_lose_nothing() {
    let sandbox = Sandbox::new();
    let keys = [TURNS, "model.goalTokenBudget", "model.goalMaxCostUsd", "stopHookBlockingCap"];
    for running in keys.map(|key| sandbox.spawn(&["config", "set", key, "7"])) {
        running.wait().exits(0);
    }
    assert_eq!(keys.map(|key| get(&sandbox, key)["value"].as_u64()), [Some(7); 4]);
}

#[test]
fn bash_completes_commands_flags_and_settings() {
    let script = Sandbox::new().goal(&["completions", "bash"]).exits(0).stdout;
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("goal.bash"), script).unwrap();
    let complete = |line: &str| {
        let session = format!(
            r#". ./goal.bash; COMP_WORDS=({line}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))
               _goal goal "${{COMP_WORDS[COMP_CWORD]}}" "${{COMP_WORDS[COMP_CWORD - 1]}}"
               echo "${{COMPREPLY[*]}}""#
        );
        let output = Command::new("bash").args(["-c", &session]).current_dir(&folder).output();
        String::from_utf8(output.unwrap().stdout).unwrap().trim().to_owned()
    };
    assert_eq!(complete("goal conf"), "config");
    assert_eq!(complete("goal inter"), "");
    assert_eq!(complete("goal run --max-tu"), "--max-turns");
    assert_eq!(complete("goal run --agent c"), "claude codex");
    assert_eq!(complete("goal config set model.goalMaxT"), TURNS);
}

#[test]
fn zsh_and_fish_are_told_of_settings_too() {
    for shell in ["zsh", "fish"] {
        Sandbox::new().goal(&["completions", shell]).exits(0).says("max-turns").says(TURNS);
    }
}
