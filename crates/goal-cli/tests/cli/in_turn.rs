//! What acts while a turn runs: ceilings, the loop guard and interruptions; and what a new
//! conversation or another agent is then told.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use serde_json::json;

use crate::harness::{Running, SLEEPER, Sandbox, WORKER, assert_ends, assert_has};
use crate::scripted::Via;

/// Spends 1,200 tokens and never ends its turn. In a wind-down it says nothing.
fn runaway() -> String {
    format!("[ $GOAL_TURN_KIND = wind_down ] && exit; goal report --tokens 1200; {SLEEPER}")
}

#[test]
fn a_turn_is_cut_past_the_overrun_and_goal_writes_the_missing_hand_off() {
    let sandbox = Sandbox::new();
    sandbox
        .run(&runaway(), &["--max-tokens", "1k", "--overrun", "20"])
        .exits(4)
        .says("the turn is cut: the token ceiling and its overrun are spent")
        .says("Written by goal");
    assert_ends(&sandbox.read_out("pid"));
    let goal = sandbox.current();
    assert_has(&goal, json!({"limitKind": "token_budget", "turnCount": 2, "agent": "exec"}));
    assert!(goal["handOff"].as_str().unwrap().starts_with("Written by goal"));
    assert_has(&sandbox.events("turn_cut")[0], json!({"cause": "overrun"}));
}

#[test]
fn a_command_is_cut_only_once_it_has_an_overrun() {
    let sandbox = Sandbox::new();
    let runner = sandbox.start(&runaway(), &["--max-tokens", "1k"]);
    sandbox.read_out("pid");
    assert_has(&sandbox.status(), json!({"activity": "running", "turnKind": "continuation"}));
    assert!(sandbox.events("turn_cut").is_empty());
    drop(runner);
    sandbox.goal(&["run", "--overrun", "0"]).exits(4);
}

#[test]
fn a_price_makes_a_cost_ceiling_bind_and_is_shown_as_an_estimate() {
    let sandbox = Sandbox::new();
    let options = ["--max-cost", "1", "--price", "1000,1000", "--overrun", "10"];
    sandbox.run(&runaway(), &options).exits(4).says("$1.20/$1.00 (estimate)");
    assert_has(&sandbox.current(), json!({"limitKind": "cost_budget", "costEstimated": true}));
}

const SAME_FAILURE: &str = "for _ in 1 2 3 4 5 6 7 8; do failure shell make 'no such target'; done";

#[test]
fn a_turn_that_repeats_itself_is_cut_and_the_goal_then_pauses() {
    let sandbox = Sandbox::new();
    sandbox
        .drive(Via::Acp, SAME_FAILURE, &[])
        .exits(3)
        .says("the turn is cut: `make` kept failing");
    assert_has(&sandbox.current(), json!({"pauseKind": "no_progress", "turnCount": 3}));
    assert_eq!(sandbox.events("turn_cut").len(), 3);

    sandbox.drive(Via::Acp, SAME_FAILURE, &["--loop-guard", "off", "--replace"]).exits(3);
    assert!(sandbox.events("turn_cut").len() <= 3, "none since the replacement");
    assert_has(&sandbox.current(), json!({"turnCount": 4}));
}

#[test]
fn say_tells_how_the_message_travels_and_can_end_the_turn() {
    let sandbox = Sandbox::new();
    let agent = format!("if [ $N = 1 ]; then {SLEEPER}; fi; echo GOAL COMPLETE: done");
    let runner = sandbox.start_driving(Via::Exec, &agent, &[]);
    let sleeper = sandbox.read_out("pid");
    let said = sandbox.goal(&["say", "first", "--json"]).exits(0).json();
    assert_has(&said, json!({"delivery": "next_turn", "activity": "running"}));
    sandbox.goal(&["say", "second", "--next-turn"]).exits(0).says("queued for the next turn");
    sandbox.goal(&["say", "third", "--interrupt"]).exits(0).says("being ended");
    assert_ends(&sleeper);
    runner.wait().exits(0);
    for message in ["first", "second", "third"] {
        assert!(sandbox.prompt(2).contains(&format!("\n{message}\n")), "{message}");
    }
    assert_has(&sandbox.current(), json!({"unansweredMessages": null}));
}

#[test]
fn a_new_conversation_still_has_a_message_from_many_turns_ago() {
    let sandbox = Sandbox::new();
    sandbox.drive(Via::Acp, WORKER, &["--fresh", "--max-turns", "1"]).exits(4);
    sandbox.goal(&["say", "leave the database alone"]).exits(0);
    sandbox.goal(&["resume", "--max-turns", "4"]).exits(4);
    assert!(sandbox.prompt(6).contains("leave the database alone"));
}

/// Puts a scripted agent on the PATH that [`with_agents`] gives.
fn install(sandbox: &Sandbox, name: &str, script: &str) {
    let [_, command] = sandbox.scripted(Via::Acp, "");
    let program = sandbox.out().join(name);
    fs::write(program.with_extension("sh"), script).unwrap();
    let command = command.replace("/script\"", &format!("/{name}.sh\""));
    fs::write(&program, format!("#!/bin/sh\necho \"$*\" > \"$0.args\"\nexec {command}\n")).unwrap();
    fs::set_permissions(program, fs::Permissions::from_mode(0o755)).unwrap();
}

fn with_agents(sandbox: &Sandbox, args: &[&str]) -> Running {
    let path = format!("{}:/usr/bin:/bin", sandbox.out().display());
    Running::start(sandbox.command(args).env("PATH", path))
}

#[test]
fn a_fallback_takes_over_from_an_outage_with_the_memory_and_without_the_arguments() {
    let sandbox = Sandbox::new();
    install(&sandbox, "gemini", "echo GOAL COMPLETE: taken over");
    let first = r#"[ $GOAL_TURN_NUMBER = 1 ] || exit 75; touch half; echo "the parser is done" #"#;
    let run = ["run", "x", "--exec", first, "--fallback", "gemini", "--judge", "none", "--", "-m9"];
    with_agents(&sandbox, &run).wait().exits(0).says("exec cannot work").says("agent: gemini");
    assert!(sandbox.prompt(1).contains("the parser is done"));
    assert!(!sandbox.read_out("gemini.args").contains("-m9"));
    assert_has(&sandbox.current(), json!({"agent": "gemini", "turnCount": 2}));
}

#[test]
fn a_fallback_that_is_not_installed_is_refused_before_a_goal_is_made() {
    let sandbox = Sandbox::new();
    sandbox.run(WORKER, &["--fallback", "qwen"]).exits(2).says("qwen");
    assert!(sandbox.current().is_null());
}
