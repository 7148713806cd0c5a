//! The JSON that other programs rely on.

use goal_core::view::{EventView, StatusView};
use goal_core::{
    Activity, Assurance, Command, Evidence, Grant, State, Tokens, ToolResult, Usage, Verdict,
};
use insta::assert_snapshot;
use serde_json::json;

use crate::rig::{COMPLETE, Rig, SECOND, new_goal};

#[test]
fn no_goal_is_null() {
    let view = serde_json::to_value(Rig::default().view()).unwrap();
    assert_eq!(view, json!({"goal": null, "activity": "idle", "attached": false}));
}

#[test]
fn usage_is_zero_before_the_first_turn_and_unknown_until_reported() {
    let mut rig = Rig::default();
    rig.send(Command::create(new_goal(1)));
    assert_eq!(rig.view().goal.unwrap().tokens_used, Some(0));
    rig.restart();
    assert_eq!(rig.view().goal.unwrap().tokens_used, None);
    rig.spend(0);
    assert_eq!(
        rig.view().goal.map(|goal| (goal.tokens_used, goal.tokens_by_kind)),
        Some((Some(0), None))
    );
}

#[test]
fn a_dead_runners_goal_is_idle() {
    let mut rig = Rig::running();
    assert_eq!(rig.view().activity, Activity::Running);
    rig.finish(COMPLETE, 1);
    assert_eq!(rig.view().activity, Activity::Verifying);
    let view = StatusView::new(&rig.state, rig.now, false);
    assert_eq!((view.activity, view.host), (Activity::Idle, None));
}

#[test]
fn a_whole_story() {
    let mut rig = Rig::with(|goal| {
        goal.grant(Grant::turns(1).unwrap()).grant(Grant::cost_micros(2_500_000).unwrap())
    });
    let mut lines = Vec::new();
    let mut status = |rig: &Rig| lines.push(serde_json::to_string(&rig.view()).unwrap());
    rig.act(|permit| {
        Command::spend(permit, Usage::from(Tokens::new(60, 40, 5)).with_cost_micros(250_000))
    });
    rig.act(|permit| Command::add_evidence(permit, ToolResult::failed("shell", "make", "no")));
    rig.advance(SECOND);
    rig.finish(COMPLETE, 0);
    rig.act(|permit| Command::add_evidence(permit, Evidence::failed_check("make", "no")));
    rig.verdict(Verdict::reject("not yet"));
    status(&rig);
    rig.finish("Half is done.", 0);
    status(&rig);
    rig.resume();
    rig.send(Command::suggest("Next, the docs"));
    rig.finish("GOAL BLOCKED (authority): which licence?", 1);
    rig.verdict(Verdict::accept(Assurance::Judge, "it is so"));
    status(&rig);
    rig.say("MIT");
    rig.resume();
    rig.finish(COMPLETE, 1);
    rig.say("thanks");
    rig.verdict(Verdict::accept(Assurance::Checks, "make passes"));
    status(&rig);

    for event in rig.history.iter().filter_map(EventView::new) {
        let line = serde_json::to_string(&event).unwrap();
        assert_eq!(serde_json::from_str::<EventView>(&line).unwrap(), event);
        lines.push(line);
    }
    assert_snapshot!(lines.join("\n"));

    let snapshot = serde_json::to_value(&rig.state).unwrap();
    assert!(snapshot.get("V3").is_some());
    assert_eq!(serde_json::from_value::<State>(snapshot).unwrap(), rig.state);
}

#[test]
fn an_offer_outlasts_a_snapshot_of_the_newer_form() {
    let mut rig = Rig::assigned(&[crate::rig::live("a")], |goal| goal);
    rig.send(Command::suggest("Next, the docs"));
    let stored = serde_json::to_string(&rig.state).unwrap();
    assert_eq!(serde_json::from_str::<goal_core::State>(&stored).unwrap(), rig.state);
}
