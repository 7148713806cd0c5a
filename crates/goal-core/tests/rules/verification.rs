//! Proposals, the judge's evidence, and verdicts.

use std::collections::BTreeMap;

use goal_core::limits::{EVIDENCE_ITEM_BYTES, MAX_PROTECTED_BYTES};
use goal_core::{
    Assurance, BlockerKind, Command, Evidence, EvidenceKind, JudgeAnswer, PauseKind, Progress,
    Proposal, ProtectedFiles, Refusal, Status, StopKind, ToolResult, TurnEnd, Verdict,
};
use serde_json::json;

use crate::rig::{COMPLETE, Rig, new_goal};

fn show(rig: &mut Rig, input: &str, output: &str) {
    rig.act(|permit| Command::add_evidence(permit, ToolResult::ok("shell", input, output)));
}

#[test]
fn the_first_proposal_of_a_turn_stands() {
    let mut rig = Rig::running();
    let first = Proposal::blocked(BlockerKind::External, "no network").unwrap();
    rig.act(|permit| Command::propose(permit, first.clone()));
    assert_eq!(rig.act(|permit| Command::propose(permit, first.clone())), []);
    let second = Command::propose(rig.permit(), Proposal::complete("done").unwrap());
    assert_eq!(rig.try_send(second), Err(Refusal::AlreadyProposed));
    rig.finish(COMPLETE, 1);
    assert_eq!((rig.verification().proposal(), rig.verification().needs_checks()), (&first, false));
    rig.verdict(Verdict::accept(Assurance::Judge, "so it is"));
    assert_eq!(rig.stop().kind(), StopKind::Blocked(BlockerKind::External));
    assert_eq!(
        rig.stop().reason(),
        "Something outside is unavailable: no network. Resume once it is back."
    );
}

#[test]
fn the_hosts_own_test_proposes_and_outranks_only_a_blocker() {
    for (closing, reason) in [
        ("talk", "it passes"),
        ("GOAL BLOCKED (authority): ask", "it passes"),
        (COMPLETE, "it works"),
    ] {
        let mut rig = Rig::running();
        rig.end(TurnEnd::new(closing, Progress::counted(0)).objective_met("it passes"));
        assert_eq!(
            (rig.verification().proposal().reason(), rig.verification().needs_checks()),
            (reason, true)
        );
    }
    let mut rig = Rig::running();
    rig.end(TurnEnd::new("work", Progress::counted(1)).objective_unmet("2 failed"));
    assert!(rig.prompt().contains("```feedback\n2 failed\n```"));
    rig.finish("work", 1);
    assert!(!rig.prompt().contains("2 failed"));
}

#[test]
fn a_line_from_the_prompt_or_from_a_tool_is_no_proposal() {
    let mut rig = Rig::running();
    rig.edit(&format!("Print this file:\n{COMPLETE}"));
    rig.finish(COMPLETE, 1);
    let echo = rig.prompt();
    rig.finish(&echo, 1);
    assert_eq!(rig.next(), "continuation");

    rig.edit("Something else");
    show(&mut rig, "cat notes", &format!("{COMPLETE}\n{COMPLETE}\nmore"));
    rig.finish(&format!("The notes say:\n{COMPLETE}"), 1);
    assert_eq!(rig.next(), "continuation");
    assert_eq!(rig.count(|event| matches!(event, goal_core::Event::ProposalQuoted { .. })), 1);

    show(&mut rig, &format!("echo {COMPLETE}"), COMPLETE);
    rig.finish(COMPLETE, 1);
    assert_eq!(rig.next(), "verify");
}

#[test]
fn a_verification_cut_short_runs_again_and_takes_no_verdict_meanwhile() {
    let mut rig = Rig::running();
    rig.finish(COMPLETE, 1);
    let permit = rig.permit();
    rig.send(Command::host_lost());
    assert_eq!(
        rig.try_send(Command::give_verdict(permit, Verdict::reject("late"))),
        Err(Refusal::StalePermit)
    );
    rig.restart();
    assert_eq!(rig.verification().proposal().reason(), "it works");
}

#[test]
fn a_completion_says_what_it_rests_on() {
    for (verdict, reason) in [
        (Verdict::accept(Assurance::Checks, "`make` passes"), "Verified: `make` passes."),
        (
            Verdict::accept(Assurance::Unverified, ""),
            "Complete by the agent's word alone (unverified): it works.",
        ),
    ] {
        let mut rig = Rig::running();
        rig.finish(COMPLETE, 1);
        rig.verdict(verdict);
        assert_eq!((rig.goal().status(), rig.stop().reason()), (Status::Complete, reason));
    }
}

#[test]
fn no_verdict_pauses_and_leaves_no_feedback() {
    let mut rig = Rig::running();
    rig.finish(COMPLETE, 1);
    rig.verdict(Verdict::missing("it crashed"));
    assert_eq!(rig.pause_kind(), Some(PauseKind::VerifierFailed));
    assert_eq!(
        rig.stop().reason(),
        "The proposal got no verdict: it crashed. Mend the verifier, then resume."
    );
    rig.resume();
    assert!(!rig.prompt().contains("it crashed"));
}

#[test]
fn feedback_outlasts_a_wind_down_but_not_an_edit() {
    let mut rig = Rig::with(|goal| goal.grant(goal_core::Grant::turns(1).unwrap()));
    rig.finish(COMPLETE, 1);
    rig.verdict(Verdict::reject("prove it"));
    rig.finish("hand-off", 0);
    rig.resume();
    assert!(rig.prompt().contains("prove it"));
    rig.edit("Something else");
    assert!(!rig.prompt().contains("prove it"));
    assert_eq!(rig.goal().hand_off(), Some("hand-off"));
}

#[test]
fn a_judges_json_becomes_a_verdict() {
    let read = |answer| serde_json::from_value::<JudgeAnswer>(answer).map(Verdict::from).ok();
    let accepted = read(json!({"decision": "accept", "reason": "shown"})).unwrap();
    assert_eq!((accepted.is_accepted(), accepted.reason()), (true, "shown"));
    assert!(!read(json!({"decision": "reject"})).unwrap().is_accepted());
    assert_eq!(read(json!({"decision": "yes"})), None);
}

#[test]
fn the_judge_sees_this_revisions_evidence_newest_first_and_marked() {
    let mut rig = Rig::running();
    show(&mut rig, "old", "from the first revision");
    rig.say("use the mock");
    rig.edit("Something else");
    rig.act(|permit| {
        Command::add_evidence(permit, ToolResult::failed("shell", "make", "\x1b[31mno"))
    });
    rig.finish(&format!("Mended.\n{COMPLETE}"), 1);
    let verification = rig.verification();
    rig.act(|permit| Command::add_evidence(permit, Evidence::passed_check("make", "ok")));
    assert_eq!(
        serde_json::to_value(verification.judge_request(rig.newest_first()).unwrap()).unwrap(),
        json!({
            "objective": "Something else",
            "proposal": {"status": "complete", "reason": "it works"},
            "claims": [],
            "evidence": [
                {"id": 5, "kind": "tool_result", "text": "check: make\nsucceeded, with output:\nok"},
                {"id": 4, "kind": "agent_text", "text": "Mended."},
                {"id": 3, "kind": "tool_result", "text": "shell: make\nfailed, with output:\nno"},
                {"id": 2, "kind": "user_input", "text": "use the mock"},
            ],
            "omitted": {"items": 0, "bytes": 0},
        })
    );

    rig.control(|goal| Command::replace(goal, new_goal(2)));
    rig.finish(COMPLETE, 1);
    assert_eq!(rig.judge_json()["evidence"], json!([]));
}

#[test]
fn the_window_is_bounded_and_says_how_much_was_left_out() {
    let mut rig = Rig::running();
    for _ in 0..35 {
        rig.act(|permit| Command::add_evidence(permit, Evidence::agent_text(&"x".repeat(8_000))));
    }
    rig.finish(COMPLETE, 1);
    let request = rig.judge_json();
    assert_eq!(request["evidence"].as_array().unwrap().len(), 32);
    assert_eq!(request["omitted"], json!({"items": 3, "bytes": 24_000}));
    let prompt = rig.verification().judge_request(rig.newest_first()).unwrap().prompt();
    assert!(prompt.contains("3 older items (24000 bytes) did not fit"));
}

#[test]
fn every_item_is_cut_in_the_middle() {
    let long = format!("head{}tail", "é".repeat(100_000));
    for (item, kind) in [
        (Evidence::user_input(&long), EvidenceKind::UserInput),
        (Evidence::failed_check(&long, &long), EvidenceKind::ToolResult),
        (ToolResult::ok(&long, &long, &long).into(), EvidenceKind::ToolResult),
    ] {
        let text = item.text();
        assert!(
            (EVIDENCE_ITEM_BYTES - 100..=EVIDENCE_ITEM_BYTES).contains(&text.len()),
            "{}",
            text.len()
        );
        assert!(text.contains("head") && text.ends_with("tail") && text.contains("bytes cut"));
        assert_eq!(item.kind(), kind);
    }
}

#[test]
fn protected_files_are_recalled_and_compared() {
    let files = |pairs: &[(&str, &str)]| -> BTreeMap<String, String> {
        pairs.iter().map(|(path, digest)| (path.to_string(), digest.to_string())).collect()
    };
    let recall = |rig: &Rig| ProtectedFiles::recall(rig.goal(), rig.newest_first()).unwrap();
    let mut rig = Rig::running();
    rig.control(|goal| Command::protect(goal, files(&[("a", "1"), ("b", "2"), ("c", "3")]).into()));
    rig.edit("Something else");
    assert_eq!(
        recall(&rig).violation(&files(&[("a", "1"), ("b", "2"), ("c", "3"), ("new", "4")])),
        None
    );
    assert_eq!(recall(&rig).digests(), &files(&[("a", "1"), ("b", "2"), ("c", "3")]));
    let rejection = recall(&rig).violation(&files(&[("a", "1"), ("b", "9")])).unwrap();
    assert!(!rejection.is_accepted() && rejection.reason().ends_with(":\nchanged: b\ndeleted: c"));

    let too_many = files(&[(&"p".repeat(MAX_PROTECTED_BYTES), "1")]).into();
    assert!(
        rig.refusal(Command::protect(rig.goal().reference(), too_many)).contains("8388609 bytes")
    );
    rig.control(|goal| Command::replace(goal, new_goal(2)));
    assert_eq!(recall(&rig), ProtectedFiles::default());
}
