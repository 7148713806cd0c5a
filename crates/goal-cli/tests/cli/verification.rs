//! Checks, judges and blockers.

use rustix::process::Signal;
use serde_json::{Value, json};

use crate::harness::{SLEEPER, Sandbox, assert_ends, assert_has};
use crate::scripted::Via;

const CLAIM: &str = "echo $N > a.c; echo I did it.; echo GOAL COMPLETE: it builds";
const ACCEPT: &str = r#"echo '{"decision": "accept", "reason": "I saw it"}'"#;
const REJECT: &str = r#"echo '{"decision": "reject", "reason": "show me"}'"#;

/// A judge that keeps its last request in `$OUT/request`.
fn recording(answer: &str) -> String {
    format!(r#"cat > "$OUT/request"; {answer}"#)
}

fn request(sandbox: &Sandbox) -> Value {
    serde_json::from_str(&sandbox.read_out("request")).unwrap()
}

#[test]
fn a_failing_check_is_fed_back_and_a_passing_one_completes() {
    let sandbox = Sandbox::new();
    let check = "grep -q 2 a.c || { echo expected two >&2; exit 7; }";
    sandbox
        .drive(Via::Exec, CLAIM, &["--check", "true", "--check", check])
        .exits(0)
        .says("verified by its checks");
    assert_has(&sandbox.current(), json!({"assurance": "checks", "turnCount": 2}));
    assert!(sandbox.prompt(1).contains(check));
    assert!(sandbox.prompt(2).contains("expected two\n(it exited with status 7)"));
}

#[test]
fn a_check_runs_only_for_a_claim_of_completion() {
    let sandbox = Sandbox::new();
    sandbox.drive(Via::Exec, "echo hm", &["--check", "true"]).exits(3);
    assert!(sandbox.events("check").is_empty());
}

#[test]
fn until_runs_once_after_each_turn_and_stands_in_for_a_judge_that_nobody_named() {
    let sandbox = Sandbox::new();
    let options = ["--until", "echo at $(cat a.c); grep -q 3 a.c"];
    sandbox.drive(Via::Acp, "echo $N > a.c", &options).exits(0);
    assert_has(&sandbox.current(), json!({"assurance": "checks", "turnCount": 3}));
    assert_eq!(sandbox.events("check").len(), 3);
    assert_has(&sandbox.events("proposed")[0], json!({"actor": "runtime"}));
    assert!(sandbox.prompt(3).contains("at 2"));
}

#[test]
fn until_must_pass_for_the_agents_own_claim_and_checks_must_pass_for_untils() {
    for options in
        [["--until", "false", "--check", "true"], ["--until", "true", "--check", "false"]]
    {
        let sandbox = Sandbox::new();
        sandbox
            .drive(Via::Exec, "echo GOAL COMPLETE: done", &options)
            .exits(3)
            .says("`false` failed");
    }
}

#[test]
fn a_passing_until_outranks_a_blocker_and_can_end_a_wind_down() {
    let blocked = "touch a.c; echo 'GOAL BLOCKED (external): no network'";
    Sandbox::new().drive(Via::Exec, blocked, &["--until", "test -e a.c"]).exits(0);
    let options = ["--until", "grep -q 2 a.c", "--max-turns", "1"];
    Sandbox::new().drive(Via::Exec, "echo $N > a.c", &options).exits(0);
}

#[test]
fn a_check_past_its_timeout_is_ended_and_rejects() {
    let sandbox = Sandbox::new();
    let check = format!("grep -q 2 a.c || {{ {SLEEPER}; }}");
    sandbox.drive(Via::Exec, CLAIM, &["--check", &check, "--check-timeout", "1s"]).exits(0);
    assert!(sandbox.prompt(2).contains("--check-timeout"));
    assert_ends(&sandbox.read_out("pid"));
}

#[test]
fn with_neither_check_nor_judge_a_completion_is_shown_as_unverified() {
    for (via, options) in [(Via::Exec, &[][..]), (Via::Acp, &["--judge", "none"])] {
        let sandbox = Sandbox::new();
        sandbox.drive(via, CLAIM, options).exits(0).says("unverified");
        assert_has(&sandbox.current(), json!({"assurance": "unverified"}));
        assert!(!sandbox.out().join("prompt.2").exists());
    }
}

#[test]
fn a_judge_reads_the_claim_and_the_evidence_newest_first() {
    let sandbox = Sandbox::new();
    let script = format!("result read a.c 'int a;'; {CLAIM}");
    let options = ["--judge", &recording(ACCEPT), "--check", "echo fine"];
    sandbox.drive(Via::Acp, &script, &options).exits(0).says("I saw it");
    assert_has(&sandbox.current(), json!({"assurance": "judge"}));
    let expected = json!({
        "objective": "x",
        "proposal": {"status": "complete", "reason": "it builds"},
        "claims": [],
        "evidence": [
            {"id": 3, "kind": "tool_result", "text": "check: echo fine\nsucceeded, with output:\nfine"},
            {"id": 2, "kind": "agent_text", "text": "I did it."},
            {"id": 1, "kind": "tool_result", "text": "read: a.c\nsucceeded, with output:\nint a;"},
        ],
        "omitted": {"items": 0, "bytes": 0},
    });
    let mut request = request(&sandbox);
    let diff = request.as_object_mut().unwrap().remove("diff").unwrap();
    let doubts = request.as_object_mut().unwrap().remove("doubts").unwrap();
    assert_eq!(doubts[0]["kind"], "unproven");
    assert!(diff.as_str().unwrap().ends_with("+++ b/a.c\n@@ -0,0 +1 @@\n+1\n"), "{diff}");
    assert_eq!(request, expected);
}

#[test]
fn a_judges_evidence_is_bounded_and_it_is_told_what_is_missing() {
    let sandbox = Sandbox::new();
    let script = format!(r#"for i in $(seq 40); do result read $i "$(seq 5000)"; done; {CLAIM}"#);
    sandbox.drive(Via::Acp, &script, &["--judge", &recording(ACCEPT)]).exits(0);
    let request = request(&sandbox);
    let items = request["evidence"].as_array().unwrap();
    let texts: Vec<&str> = items.iter().map(|item| item["text"].as_str().unwrap()).collect();
    assert!(texts.iter().all(|text| text.len() <= 8_000));
    assert!((248_000..=256_000).contains(&texts.concat().len()));
    assert!(texts[1].starts_with("read: 40\n") && texts[1].ends_with("\n5000"));
    assert!(texts[1].contains("bytes cut"));
    assert_eq!(request["omitted"]["items"], 41 - texts.len());
}

#[test]
fn after_an_edit_a_judge_sees_only_the_new_revisions_evidence() {
    let sandbox = Sandbox::new();
    let script = "echo said $N; [ $N = 4 ] && echo GOAL COMPLETE: done";
    sandbox.drive(Via::Exec, script, &["--judge", &recording(ACCEPT)]).exits(3);
    sandbox.goal(&["edit", "y"]).exits(0);
    sandbox.goal(&["say", "hurry"]).exits(0);
    sandbox.goal(&["resume"]).exits(0);
    let evidence = json!([
        {"id": 5, "kind": "agent_text", "text": "said 4"},
        {"id": 4, "kind": "user_input", "text": "hurry"},
    ]);
    assert_has(&request(&sandbox), json!({"objective": "y", "evidence": evidence}));
}

#[test]
fn a_rejection_reaches_the_next_prompt_and_a_failing_check_spares_the_judge() {
    let sandbox = Sandbox::new();
    let judge =
        format!(r#"cat a.c >> "$OUT/judged"; if grep -q 3 a.c; then {ACCEPT}; else {REJECT}; fi"#);
    sandbox.drive(Via::Exec, CLAIM, &["--judge", &judge, "--check", "! grep -q 1 a.c"]).exits(0);
    assert_eq!(sandbox.read_out("judged"), "2\n3\n");
    assert!(sandbox.prompt(3).contains("show me"));
}

#[test]
fn a_judge_without_a_verdict_pauses_the_goal_until_it_is_mended() {
    for (judge, why) in [
        ("echo looks good", "looks good"),
        ("true", "JSON"),
        (r#"echo '{"decision": "maybe"}'"#, "maybe"),
        (&format!("{ACCEPT}; echo out of credit >&2; exit 9"), "out of credit"),
        ("no-such-judge", "no-such-judge"),
    ] {
        let sandbox = Sandbox::new();
        sandbox.drive(Via::Exec, CLAIM, &["--judge", judge]).exits(3);
        let goal = sandbox.current();
        assert_has(&goal, json!({"pauseKind": "verifier_failed", "turnCount": 1}));
        assert!(goal["lastReason"].as_str().unwrap().contains(why), "{goal:#}");
        sandbox.goal(&["resume", "--judge", ACCEPT]).exits(0);
    }
}

#[test]
fn the_agent_judges_by_default_and_its_tokens_are_charged() {
    let sandbox = Sandbox::new();
    let script =
        format!("case $N in 2) {REJECT};; 4) echo I looked.; {ACCEPT};; *) {CLAIM};; esac");
    sandbox.drive(Via::Acp, &script, &[]).exits(0);
    assert_has(
        &sandbox.current(),
        json!({"assurance": "judge", "turnCount": 2, "tokensUsed": 400}),
    );
    assert!(
        sandbox.prompt(2).contains("independent judge") && sandbox.prompt(2).contains("I did it.")
    );
    assert!(sandbox.prompt(3).contains("show me"));
}

#[test]
fn a_command_can_be_its_own_judge_but_cannot_propose_as_one() {
    let sandbox = Sandbox::new();
    let judge = format!(r#"goal propose complete --reason me; echo $? > "$OUT/code"; {ACCEPT}"#);
    let script = format!("if [ $N = 1 ]; then {CLAIM}; else {judge}; fi");
    sandbox.drive(Via::Exec, &script, &["--judge", "agent"]).exits(0);
    assert_eq!(sandbox.read_out("code"), "6\n");
}

#[test]
fn a_blocker_with_a_kind_is_judged_at_once_and_without_the_checks() {
    for (kind, advice) in [
        ("authority", "Send your decision"),
        ("external", "once it is back"),
        ("infeasible", "Edit the objective"),
    ] {
        let sandbox = Sandbox::new();
        let script = format!("goal propose blocked --kind {kind} --reason 'no way'");
        let options = ["--judge", &recording(ACCEPT), "--check", "false"];
        sandbox.drive(Via::Exec, &script, &options).exits(5).says("no way").says(advice);
        assert_has(&sandbox.current(), json!({"blockerKind": kind, "turnCount": 1}));
        let proposal = json!({"status": "blocked", "blockerKind": kind, "reason": "no way"});
        assert_eq!(request(&sandbox)["proposal"], proposal);
    }
}

#[test]
fn a_repeated_blocker_is_verified_only_in_its_third_turn_in_a_row() {
    let sandbox = Sandbox::new();
    let script = "echo $N > a.c; [ $N = 3 ] || echo GOAL BLOCKED: the linker crashes";
    sandbox.drive(Via::Exec, script, &[]).exits(5);
    assert_has(&sandbox.current(), json!({"blockerKind": "repeated", "turnCount": 6}));
    assert_eq!(sandbox.events("verification_started").len(), 1);
    assert!(sandbox.prompt(6).contains("in 2 of the 3 turns"));

    let idle = Sandbox::new();
    idle.drive(Via::Exec, "echo GOAL BLOCKED: the linker crashes", &[]).exits(5);
    assert_has(&idle.current(), json!({"turnCount": 3}));
}

#[test]
fn a_verification_cut_short_by_a_crash_runs_again() {
    let hangs_once =
        format!(r#"test -e a.c || exit; [ -e "$OUT/pid" ] || {{ {SLEEPER}; }}; {ACCEPT}"#);
    for flag in ["--check", "--judge"] {
        let sandbox = Sandbox::new();
        let runner = sandbox.start_driving(Via::Exec, CLAIM, &[flag, &hangs_once]);
        let pid = sandbox.read_out("pid");
        assert_has(&sandbox.status(), json!({"activity": "verifying"}));
        runner.signal(Signal::KILL);
        runner.wait();
        assert_ends(&pid);
        sandbox.goal(&["run"]).exits(0);
        assert_eq!(sandbox.events("turn_started").len(), 1);
    }
}

#[test]
fn a_pause_voids_a_verification() {
    let sandbox = Sandbox::new();
    let runner = sandbox.start_driving(Via::Exec, CLAIM, &["--check", SLEEPER]);
    let pid = sandbox.read_out("pid");
    sandbox.goal(&["pause"]).exits(0);
    runner.wait().exits(3);
    assert_ends(&pid);
    assert!(sandbox.events("verdict").is_empty());
}
