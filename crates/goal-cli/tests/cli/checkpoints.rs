//! `--checkpoints`.

use rustix::process::Signal;
use serde_json::{Value, json};

use crate::harness::{SLEEPER, Sandbox, assert_has};
use crate::scripted::Via;

const SUMMARY: &str = r#"echo '{"claims": [{"text": "the lexer is ported", "sources": [1]}]}'"#;
const JUDGE: [&str; 2] = ["--judge", r#"cat > "$OUT/judged"; echo '{"decision": "accept"}'"#];
const CLAIM: &str = "echo GOAL COMPLETE: ported";

/// Tool calls of nearly 8,000 bytes each: 28 make a checkpoint due, and 34 overflow the window.
fn reads(count: u32) -> String {
    format!(r#"text=$(seq 2000); for i in $(seq {count}); do result read "$N/$i" "$text"; done"#)
}

fn reads_then_claims() -> String {
    format!("if [ $N = 1 ]; then {}; else {CLAIM}; fi", reads(28))
}

fn json_in(sandbox: &Sandbox, name: &str) -> Value {
    serde_json::from_str(&sandbox.read_out(name)).unwrap()
}

#[test]
fn claims_reach_the_judge_and_a_fresh_agent() {
    let sandbox = Sandbox::new();
    let summariser = format!(r#"cat > "$OUT/request"; {SUMMARY}"#);
    let options = [&JUDGE[..], &["--checkpoints", &summariser, "--fresh"]].concat();
    sandbox.drive(Via::Acp, &reads_then_claims(), &options).exits(0);

    let request = json_in(&sandbox, "request");
    assert_has(&request, json!({"objective": "x", "maxClaims": 32, "maxClaimBytes": 16_000}));
    assert_eq!(request["evidence"].as_array().unwrap().len(), 28);
    assert!(sandbox.prompt(2).contains("the lexer is ported"));
    let claims = json!([{"text": "the lexer is ported", "sources": [1], "kind": "tool_result"}]);
    assert_has(&json_in(&sandbox, "judged"), json!({"claims": claims, "evidence": []}));
}

#[test]
fn the_agent_can_summarise_and_is_charged_for_it() {
    let sandbox = Sandbox::new();
    let script = format!("case $N in 1) {};; 2) {SUMMARY};; *) {CLAIM};; esac", reads(28));
    sandbox.drive(Via::Acp, &script, &[&JUDGE[..], &["--checkpoints", "agent"]].concat()).exits(0);
    assert!(sandbox.prompt(2).starts_with("Summarise"));
    assert_has(&sandbox.current(), json!({"turnCount": 2, "tokensUsed": 300}));
    assert_eq!(json_in(&sandbox, "judged")["claims"][0]["text"], "the lexer is ported");
}

#[test]
fn there_is_no_checkpoint_unless_asked_for_and_due() {
    for (count, summariser) in [(34, "none"), (20, SUMMARY)] {
        let sandbox = Sandbox::new();
        let script = format!("if [ $N = 1 ]; then {}; else {CLAIM}; fi", reads(count));
        let options = [&JUDGE[..], &["--checkpoints", summariser]].concat();
        sandbox.drive(Via::Acp, &script, &options).exits(0);
        assert!(sandbox.events("checkpoint_started").is_empty());
    }
}

#[test]
fn a_summary_that_cites_what_it_was_not_shown_loses_no_evidence() {
    let sandbox = Sandbox::new();
    let summariser = SUMMARY.replace("[1]", "[99]");
    let options = [&JUDGE[..], &["--checkpoints", &summariser]].concat();
    sandbox.drive(Via::Acp, &reads_then_claims(), &options).exits(0).says("evidence 99");
    assert_eq!(json_in(&sandbox, "judged")["evidence"].as_array().unwrap().len(), 28);
}

#[test]
fn three_stalls_stop_the_goal_and_a_resume_starts_an_empty_window() {
    let sandbox = Sandbox::new();
    let script = format!("case $N in 1) {};; 4) {CLAIM};; *) {};; esac", reads(34), reads(1));
    sandbox.drive(Via::Acp, &script, &[&JUDGE[..], &["--checkpoints", "false"]].concat()).exits(4);
    assert_has(&sandbox.current(), json!({"limitKind": "evidence_catalog", "turnCount": 3}));
    sandbox.goal(&["resume"]).exits(0);
    let empty = json!({"evidence": [], "omitted": {"items": 0, "bytes": 0}});
    assert_has(&json_in(&sandbox, "judged"), empty);
}

#[test]
fn a_checkpoint_cut_short_by_a_crash_runs_again() {
    let sandbox = Sandbox::new();
    let hangs_once = format!(r#"[ -e "$OUT/pid" ] || {{ {SLEEPER}; }}; {SUMMARY}"#);
    let options = [&JUDGE[..], &["--checkpoints", &hangs_once]].concat();
    let runner = sandbox.start_driving(Via::Acp, &reads_then_claims(), &options);
    sandbox.read_out("pid");
    runner.signal(Signal::KILL);
    runner.wait();
    sandbox.goal(&["run"]).exits(0);
    assert_eq!(json_in(&sandbox, "judged")["claims"][0]["text"], "the lexer is ported");
}
