//! `--agent claude`, against a shell loop that speaks its protocol: the life of the process.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use serde_json::{Value, json};

use crate::harness::{Running, Sandbox, assert_ends, assert_has};

/// Calls the test's `turn` for each prompt, with its number.
const AGENT: &str = r#"#!/bin/sh
send() { printf '{"type":"%s",%s}\n' "$1" "$2"; }
state() { send system '"subtype":"session_state_changed","state":"'$1'"'; }
answer() { send control_response '"response":{"request_id":"'$1'","response":{'"$2"'}}'; }
call() { send stream_event '"event":{"type":"message_start","message":{"usage":{"input_tokens":'$1',"output_tokens":0}}}'; }
result() { send result '"modelUsage":{},"result":"'"$1"'"'"$2"; }
finish() { result "$@"; state idle; }
totals() { answer get_usage '"session":{"model_usage":{}}'; }
interrupted() { :; }
version() { echo '2.1.358 (Claude Code)'; }
serve() {
  [ "$1" = --version ] && echo >> "$OUT/versions" && version && exit
  $IDENTIFY $$ >> "$OUT/pids"; echo "$*" >> "$OUT/arguments"
  while read -r frame; do
    case $frame in
      *'"subtype":"initialize"'*) answer initialize ;;
      *'"subtype":"get_usage"'*) totals ;;
      *'"subtype":"interrupt"'*) interrupted ;;
      *'"type":"user"'*)
        uuid=$(printf %s "$frame" | sed 's/.*"uuid":\("[^"]*"\).*/\1/')
        send command_lifecycle '"state":"started","command_uuid":'$uuid
        state running; send system '"subtype":"init","session_id":"s1"'
        echo >> "$OUT/prompts"; turn $(wc -l < "$OUT/prompts") ;;
    esac
  done
}
"#;

fn start(sandbox: &Sandbox, functions: &str, options: &[&str]) -> Running {
    Running::start(&mut command(sandbox, functions, options))
}

fn command(sandbox: &Sandbox, functions: &str, options: &[&str]) -> Command {
    let program = sandbox.out().join("claude");
    fs::write(&program, format!("{AGENT}{functions}\nserve \"$@\"\n")).unwrap();
    fs::set_permissions(program, fs::Permissions::from_mode(0o755)).unwrap();
    let run = ["run", "x", "--agent", "claude", "--judge", "none"];
    let mut command = sandbox.command(&[&run, options].concat());
    command.env("PATH", format!("{}:/usr/bin:/bin", sandbox.out().display()));
    command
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
    assert_eq!(sandbox.read_out("versions").lines().count(), 1);
    assert_ends(&sandbox.read_out("pids"));
}

#[test]
fn a_version_that_is_too_old_is_refused_before_a_goal_is_made() {
    let sandbox = Sandbox::new();
    let refusal = start(&sandbox, "version() { echo '2.1.150 (Claude Code)'; }", &[]).wait();
    refusal.exits(2).says("claude 2.1.150 is too old: goal needs 2.1.287 or later; upgrade it");
    assert_eq!(sandbox.current(), Value::Null);
}

#[test]
fn a_renamed_count_shows_as_not_counted_with_its_reason_in_the_log() {
    let sandbox = Sandbox::new();
    let turn = r#"turn() {
      send stream_event '"event":{"type":"message_start","message":{"usage":{"in":9,"output_tokens":1}}}'
      finish 'GOAL COMPLETE: yes'
    }"#;
    let run = Running::start(command(&sandbox, turn, &[]).env("GOAL_LOG", "debug"));
    run.wait().exits(0).says("missing field `input_tokens`").says("goal cannot read");
    sandbox.goal(&["status"]).says("in a form that goal cannot read");
    assert_has(&sandbox.current(), json!({"tokensUsed": null}));
}

#[test]
fn the_log_names_children_and_unknown_frames_but_no_argument() {
    let sandbox = Sandbox::new().unconfined();
    let turn = r#"turn() { send novelty '"text":"private"'; finish 'GOAL COMPLETE: yes'; }"#;
    let mut command = command(&sandbox, turn, &["--", "--key", "private"]);
    let outcome = Running::start(command.env("GOAL_LOG", "debug")).wait().exits(0);
    let pid = sandbox.read_out("pids");
    let log = outcome
        .says(&format!("claude\" pid={}", pid.split('@').next().unwrap()))
        .says("novelty")
        .stderr;
    assert!(!log.contains("private"), "{log}");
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
fn a_conversation_that_cannot_be_restored_is_replaced() {
    let sandbox = Sandbox::new();
    let functions = r#"case $* in *--resume*) echo 'No conversation found' >&2; exit 1 ;; esac
      turn() { [ $1 = 1 ] && finish Started && exit; touch done; finish 'Made it.'; }"#;
    let until = r#"while kill -0 $(head -1 "$OUT/pids"); do sleep 0.1; done; test -f done"#;
    let outcome = start(&sandbox, functions, &["--until", until]).wait().exits(0);
    outcome.says("new conversation").says("No conversation found");
}
