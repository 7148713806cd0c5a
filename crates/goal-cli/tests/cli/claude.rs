//! `--agent claude`, against a shell loop that speaks its protocol: the life of the process.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use serde_json::json;

use crate::harness::{Running, Sandbox, assert_ends, assert_has};

/// Calls the test's `turn` for each prompt, with its number.
const AGENT: &str = r#"#!/bin/sh
send() { printf '{"type":"%s",%s}\n' "$1" "$2"; }
state() { send system '"subtype":"session_state_changed","state":"'$1'"'; }
answer() { send control_response '"response":{"request_id":"'$1'","response":{'"$2"'}}'; }
call() { send stream_event '"event":{"type":"message_start","message":{"usage":{"input_tokens":'$1'}}}'; }
result() { send result '"result":"'"$1"'"'"$2"; }
finish() { result "$@"; state idle; }
totals() { answer get_usage '"session":{"model_usage":{}}'; }
interrupted() { :; }
serve() {
  echo $$ >> "$OUT/pids"; echo "$*" >> "$OUT/arguments"
  while read -r frame; do
    case $frame in
      *'"subtype":"initialize"'*) answer initialize ;;
      *'"subtype":"get_usage"'*) totals ;;
      *'"subtype":"interrupt"'*) interrupted ;;
      *'"type":"user"'*)
        state running; send system '"subtype":"init","session_id":"s1"'
        echo >> "$OUT/prompts"; turn $(wc -l < "$OUT/prompts") ;;
    esac
  done
}
"#;

fn start(sandbox: &Sandbox, functions: &str, options: &[&str]) -> Running {
    let program = sandbox.out().join("claude");
    fs::write(&program, format!("{AGENT}{functions}\nserve \"$@\"\n")).unwrap();
    fs::set_permissions(program, fs::Permissions::from_mode(0o755)).unwrap();
    let run = ["run", "x", "--agent", "claude", "--judge", "none"];
    let mut command = sandbox.command(&[&run, options].concat());
    Running::start(command.env("PATH", format!("{}:/usr/bin:/bin", sandbox.out().display())))
}

fn arguments(sandbox: &Sandbox) -> Vec<String> {
    sandbox.read_out("arguments").lines().map(str::to_owned).collect()
}

#[test]
fn one_process_serves_every_turn_with_the_users_arguments() {
    let sandbox = Sandbox::new();
    let turn = r#"turn() { call 10; [ $1 = 3 ] && finish 'GOAL COMPLETE: cut \ud83d' || finish "said $1"; }"#;
    start(&sandbox, turn, &["--", "--model", "big"]).wait().exits(0).says("cut \u{fffd}");
    assert_has(&sandbox.current(), json!({"turnCount": 3, "tokensUsed": 30}));
    assert!(matches!(&arguments(&sandbox)[..], [only] if only.starts_with("--model big ")));
    assert_ends(&sandbox.read_out("pids"));
}

#[test]
fn a_version_that_stays_busy_with_a_command_holds_up_no_turn() {
    let sandbox = Sandbox::new();
    let turn = r#"turn() {
      send system '"subtype":"task_started","task_id":"b1","task_type":"local_bash"'
      [ $1 = 2 ] && result 'GOAL COMPLETE: it serves' || result Started
    }"#;
    start(&sandbox, turn, &[]).wait().exits(0);
    assert_eq!((arguments(&sandbox).len(), &sandbox.current()["turnCount"]), (1, &json!(2)));
}

#[test]
fn an_interruption_keeps_the_process_unless_it_is_ignored() {
    let turn = "turn() { [ $1 = 1 ] && call 5000 || finish 'Over to you.'; }";
    let obeys = r#"interrupted() { answer interrupt; finish '' ',"is_error":true'; }"#;
    for (reaction, processes) in [(obeys, 1), ("", 2)] {
        let sandbox = Sandbox::new();
        start(&sandbox, &format!("{turn}\n{reaction}"), &["--max-tokens", "1000"]).wait().exits(4);
        assert_has(&sandbox.current(), json!({"tokensUsed": 5000, "handOff": "Over to you."}));
        let arguments = arguments(&sandbox);
        assert_eq!(arguments.len(), processes);
        assert!(arguments[1..].iter().all(|later| later.ends_with("--resume=s1")));
    }
}

#[test]
fn a_version_that_withholds_its_running_cost_gets_a_budget_of_its_own() {
    let sandbox = Sandbox::new();
    let functions = r#"totals() { answer get_usage; }
      interrupted() { answer interrupt; }
      turn() {
        [ $1 = 2 ] && finish 'Over to you.' && return
        finish '' ',"subtype":"error_max_budget_usd","is_error":true,"total_cost_usd":1.12'
      }"#;
    start(&sandbox, functions, &["--max-cost", "1"]).wait().exits(4).says("started anew");
    assert_has(&sandbox.current(), json!({"costUsd": 1.12, "handOff": "Over to you."}));
    let has_budget = arguments(&sandbox).into_iter().map(|it| it.contains("--max-budget-usd=1.1"));
    assert_eq!(Vec::from_iter(has_budget), [false, true, false]);
}

#[test]
fn a_conversation_that_cannot_be_restored_is_replaced() {
    let sandbox = Sandbox::new();
    let functions = r#"case $* in *--resume*) echo 'No conversation found' >&2; exit 1 ;; esac
      turn() { [ $1 = 1 ] && finish Started && exit; touch done; finish 'Made it.'; }"#;
    let until = r#"while kill -0 $(head -1 "$OUT/pids"); do sleep 0.1; done; test -f done"#;
    let outcome = start(&sandbox, functions, &["--until", until]).wait().exits(0);
    outcome.says("new conversation").says("No conversation found");
}
