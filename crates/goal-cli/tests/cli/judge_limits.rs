//! A rate limit that meets the judge or the summariser.

use goal_core::limits::JUDGE_TIMEOUT;
use rustix::process::Signal;
use serde_json::{Value, json};

use crate::harness::{Sandbox, assert_has};
use crate::scripted::Via;

const ACCEPT: &str = r#"echo '{"decision": "accept"}'"#;
const SUMMARY: &str = r#"echo '{"claims": [{"text": "it is read", "sources": [1]}]}'"#;
const CLAIM: &str = "touch a.c; echo GOAL COMPLETE: it builds";
/// Enough evidence to make a checkpoint due.
const READS: &str = r#"text=$(seq 2000); for i in $(seq 28); do result read $i "$text"; done"#;

/// Has the scripted agent answer this prompt with an error, ahead of its usual reply.
fn limited(message: &str) -> String {
    let error = format!(r#"{{"code":429,"message":"{message}"}}"#);
    format!(
        r#"printf '{{"jsonrpc":"2.0","id":%s,"error":%s}}\n' "$(field id '([0-9]+)')" '{error}' >&3"#
    )
}

fn start(sandbox: &Sandbox, script: &str, options: &[&str]) -> crate::harness::Running {
    let [flag, agent] = sandbox.scripted(Via::Acp, script);
    sandbox.spawn(&[&["run", "x", &flag, &format!("{agent} 3>&1")], options].concat())
}

fn waited_millis(event: &Value) -> u128 {
    (event["wait"]["until"].as_u64().unwrap() - event["at"].as_u64().unwrap()).into()
}

#[test]
fn a_judge_is_asked_again_with_no_new_turn_and_no_new_run_of_the_checks() {
    let busy_once =
        format!(r#"[ -e "$OUT/asked" ] || {{ touch "$OUT/asked"; exit 75; }}; {ACCEPT}"#);
    let limit = limited("Rate limit reached");
    let script = format!("case $N in 1) {CLAIM};; 2) {limit};; *) {ACCEPT};; esac");
    for judge in ["agent", &busy_once] {
        let sandbox = Sandbox::new();
        start(&sandbox, &script, &["--judge", judge, "--check", "test -e a.c"]).wait().exits(0);
        assert_has(&sandbox.current(), json!({"assurance": "judge", "turnCount": 1}));
        assert_eq!(sandbox.events("wait_started")[0]["wait"]["kind"], "provider");
        for once in ["wait_started", "proposed", "check", "verdict"] {
            assert_eq!(sandbox.events(once).len(), 1, "{once} with {judge}");
        }
    }
}

#[test]
fn a_summariser_is_asked_again() {
    let (sandbox, limit) = (Sandbox::new(), limited("Please try again in 1.5s."));
    let script = format!("case $N in 1) {READS};; 2) {limit};; 3) {SUMMARY};; *) {CLAIM};; esac");
    start(&sandbox, &script, &["--checkpoints", "agent", "--judge", "none"]).wait().exits(0);
    assert_eq!(sandbox.events("wait_started").len(), 1);
    assert_eq!(sandbox.events("checkpoint_finished")[0]["claims"], json!(["it is read"]));
    assert!(sandbox.events("checkpoint_failed").is_empty());
}

#[test]
fn a_reset_beyond_the_time_for_an_answer_is_waited_for_and_outlasts_a_crash() {
    let limit = limited("You have hit your usage limit. Try again in 2 hours.");
    for (first, ending) in [(CLAIM, "verdict"), (READS, "checkpoint_failed")] {
        let sandbox = Sandbox::new();
        let script = format!("if [ $N = 1 ]; then {first}; else {limit}; fi");
        let runner = start(&sandbox, &script, &["--checkpoints", "agent"]);
        let before = sandbox.status_when(|status| status["activity"] == "waiting");
        assert_eq!(before["wait"]["kind"], "provider");
        assert!(waited_millis(&sandbox.events("wait_started")[0]) > 50 * JUDGE_TIMEOUT.as_millis());

        runner.signal(Signal::KILL);
        runner.wait();
        let _runner = sandbox.spawn(&["run"]);
        let after = sandbox.status_when(|status| status["host"] == "heartbeating");
        assert_has(&after, json!({"activity": "waiting", "wait": before["wait"]}));
        assert!(sandbox.events(ending).is_empty() && sandbox.events("cancelled").is_empty());
    }
}
