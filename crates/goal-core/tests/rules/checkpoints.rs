//! Evidence checkpoints, and the order of stops.

use goal_core::{
    Budget, CheckpointRequest, Claims, Command, Evidence, InputError, LimitKind, PauseKind, Rule,
    Streak, Task, ToolResult,
};
use serde_json::{Value, json};

use crate::rig::{COMPLETE, MINUTE, Rig};

/// Items of 8,000 bytes that pass four fifths of the window, and that overflow it.
const DUE: usize = 26;
const OVERFLOW: usize = 33;

fn summarising() -> Rig {
    Rig::with(|goal| goal.rule(Rule::Checkpoints(true)))
}

fn pile_up(rig: &mut Rig, items: usize) {
    for _ in 0..items {
        rig.act(|permit| Command::add_evidence(permit, Evidence::agent_text(&"x".repeat(8_000))));
    }
}

fn request(rig: &Rig) -> CheckpointRequest {
    let Some(Task::Checkpoint(task)) = rig.state.task() else { panic!("next: {}", rig.next()) };
    task.request(rig.newest_first()).unwrap()
}

fn read(rig: &Rig, claims: Value) -> Result<Claims, InputError> {
    request(rig).read_answer(serde_json::from_value(json!({ "claims": claims })).unwrap())
}

fn summarise(rig: &mut Rig, count: usize) {
    let newest = serde_json::to_value(request(rig)).unwrap()["evidence"][0]["id"].clone();
    let claims =
        read(rig, vec![json!({"text": "a fact", "sources": [newest]}); count].into()).unwrap();
    rig.act(|permit| Command::finish_checkpoint(permit, claims));
}

fn fail(rig: &mut Rig) {
    rig.act(|permit| Command::fail_checkpoint(permit, "it crashed"));
}

fn stalls(rig: &Rig) -> u32 {
    rig.goal().streak(Streak::CheckpointStalls)
}

#[test]
fn a_checkpoint_is_due_past_four_fifths_after_a_turn_with_no_proposal() {
    let mut off = Rig::running();
    pile_up(&mut off, OVERFLOW);
    off.finish("", 1);
    assert_eq!(off.next(), "continuation");

    let mut rig = summarising();
    pile_up(&mut rig, DUE - 1);
    rig.finish(&"x".repeat(4_800), 1);
    assert_eq!(rig.next(), "continuation");
    rig.finish("x\nGOAL BLOCKED: not yet audited", 1);
    assert_eq!(rig.next(), "continuation");
    rig.finish("x", 1);
    assert_eq!(rig.next(), "checkpoint");
    rig.restart();
    assert_eq!(rig.next(), "checkpoint");
}

#[test]
fn the_judge_and_a_fresh_agent_get_the_claims_and_newer_evidence() {
    let mut rig = summarising();
    pile_up(&mut rig, DUE);
    rig.act(|permit| Command::add_evidence(permit, ToolResult::ok("shell", "make", "built")));
    rig.finish("", 1);
    let offered =
        json!([{"text": "It builds", "sources": [1, 27]}, {"text": "It is fast", "sources": [2]}]);
    let claims = read(&rig, offered).unwrap();
    rig.act(|permit| Command::finish_checkpoint(permit, claims));
    let fresh = rig.turn().prompt().for_new_conversation().to_string();
    assert!(
        fresh.contains("- It builds (tool_result, from [1, 27])")
            && !rig.prompt().contains("It builds")
    );

    rig.finish(&format!("Newer.\n{COMPLETE}"), 1);
    let request = rig.judge_json();
    assert_eq!(
        request["claims"][1],
        json!({"text": "It is fast", "sources": [2], "kind": "agent_text"})
    );
    assert_eq!(request["evidence"], json!([{"id": 28, "kind": "agent_text", "text": "Newer."}]));
    assert_eq!(request["omitted"]["items"], 0);

    rig.verdict(goal_core::Verdict::reject("no"));
    pile_up(&mut rig, DUE);
    rig.finish("", 1);
    assert!(read(&rig, json!([{"text": "It builds", "sources": [27]}])).is_ok());
    assert!(read(&rig, json!([{"text": "Folded away", "sources": [3]}])).is_err());
}

#[test]
fn a_summary_keeps_to_its_limits_and_cites_what_it_saw() {
    let mut rig = summarising();
    pile_up(&mut rig, DUE);
    rig.finish("", 1);
    let claim =
        |bytes: usize, sources: Value| json!({"text": "x".repeat(bytes), "sources": sources});
    assert!(read(&rig, json!([claim(16_000, json!([1]))])).is_ok());
    for (claims, complaint) in [
        (json!([]), "0 claims"),
        (vec![claim(1, json!([1])); 33].into(), "33 claims"),
        (json!([claim(16_001, json!([1]))]), "too long"),
        (json!([claim(1, json!([]))]), "cites no evidence"),
        (json!([claim(1, json!([1, 99]))]), "evidence 99"),
    ] {
        let error = read(&rig, claims).unwrap_err().to_string();
        assert!(error.contains(complaint), "{error}");
    }
}

#[test]
fn only_an_overflow_that_finds_no_room_stalls() {
    for (items, claims, stalled) in [
        (OVERFLOW, None, 1),
        (OVERFLOW, Some(32), 1),
        (OVERFLOW, Some(31), 0),
        (OVERFLOW - 1, None, 0),
        (DUE, Some(32), 0),
    ] {
        let mut rig = summarising();
        pile_up(&mut rig, items);
        rig.finish("", 1);
        match claims {
            Some(count) => summarise(&mut rig, count),
            None => fail(&mut rig),
        }
        assert_eq!((stalls(&rig), rig.next()), (stalled, "continuation"), "{items} {claims:?}");
    }
}

#[test]
fn three_stalls_stop_the_goal_and_resume_starts_an_empty_window() {
    let mut rig = summarising();
    pile_up(&mut rig, OVERFLOW);
    for _ in 0..2 {
        rig.finish("more", 1);
        fail(&mut rig);
    }
    rig.finish("", 1);
    assert_eq!((rig.next(), stalls(&rig)), ("continuation", 2));
    rig.finish("more", 1);
    fail(&mut rig);
    assert_eq!(rig.stop().kind().limit_kind(), Some(LimitKind::EvidenceCatalog));
    let reason = rig.view().goal.unwrap().last_reason.unwrap();
    assert!(
        reason == rig.stop().reason() && reason.contains("Resume to start with an empty window")
    );
    assert!(goal_core::plan::awaits_user(rig.goal()));
    rig.resume();
    rig.finish(COMPLETE, 1);
    assert_eq!((stalls(&rig), &rig.judge_json()["evidence"]), (0, &json!([])));
}

#[test]
fn a_checkpoint_with_room_clears_the_streak_and_any_other_resume_keeps_the_evidence() {
    let mut rig = summarising();
    pile_up(&mut rig, OVERFLOW);
    rig.finish("", 1);
    summarise(&mut rig, 32);
    rig.finish("a little", 1);
    summarise(&mut rig, 3);
    assert_eq!(stalls(&rig), 0);
    rig.pause();
    rig.resume();
    rig.finish(COMPLETE, 1);
    assert_eq!(rig.judge_json()["claims"].as_array().unwrap().len(), 3);
}

#[test]
fn a_wait_follows_the_checkpoint() {
    let mut rig = summarising();
    pile_up(&mut rig, DUE);
    rig.act(|permit| Command::request_wait(permit, MINUTE, None));
    rig.finish("", 1);
    assert_eq!(rig.state.next_tick(rig.now), None);
    summarise(&mut rig, 1);
    assert_eq!(rig.next(), "wait");
}

/// Every way in which the four can coincide at the end of one turn with a checkpoint due.
#[test]
fn a_message_outranks_a_spent_budget_a_stall_streak_and_a_quiet_streak_in_that_order() {
    for case in 0..16 {
        let [message, spent, stalling, quiet] = [8, 4, 2, 1].map(|bit| case & bit != 0);
        let mut rig = summarising();
        rig.finish("", 0);
        pile_up(&mut rig, if stalling { OVERFLOW } else { DUE });
        rig.finish("", 0);
        fail(&mut rig);
        if message {
            rig.say("hello");
        }
        if spent {
            rig.set_ceiling(Budget::Turns, 3);
        }
        rig.finish("talk", u64::from(!quiet));

        let expected = match () {
            () if message => ("user", None),
            () if spent => ("wind_down", None),
            () if quiet && !stalling => ("none", Some(PauseKind::NoProgress)),
            () => ("checkpoint", None),
        };
        assert_eq!((rig.next(), rig.pause_kind()), expected, "case {case:04b}");
        if spent && !message {
            rig.finish("hand-off", 0);
            assert_eq!(rig.stop().kind().limit_kind(), Some(LimitKind::TurnBudget));
        }
    }
}
