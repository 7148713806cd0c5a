//! Ceilings inside a turn, and the bounds of a hand-off.

use goal_core::limits::{HAND_OFF_CALLS, HAND_OFF_TIME};
use goal_core::{
    Actor, AgentTerms, Budget, Command, CutCause, Event, Grant, Rule, Status, ToolResult, Usage,
};

use crate::rig::{COMPLETE, MINUTE, Rig, SECOND, live};

fn with_tokens(agent: AgentTerms) -> Rig {
    Rig::assigned(&[agent], |goal| goal.grant(Grant::tokens(1_000).unwrap()))
}

fn winding_down() -> Rig {
    let mut rig = with_tokens(live("a"));
    rig.act(|permit| Command::add_evidence(permit, ToolResult::failed("sh", "make", "error: E1")));
    rig.spend(1_100);
    rig.finish("", 1);
    assert_eq!(rig.next(), "wind_down");
    rig
}

fn cuts(rig: &Rig) -> Vec<CutCause> {
    let cause = |event: &Event| match event {
        Event::TurnCut { cause, .. } => Some(*cause),
        _ => None,
    };
    rig.history.iter().filter_map(|record| cause(&record.event)).collect()
}

#[test]
fn a_turn_is_asked_to_wrap_up_near_the_ceiling_and_cut_past_the_overrun() {
    let mut rig = with_tokens(live("a"));
    rig.spend(899);
    assert_eq!((rig.turn().wrap_up(), rig.turn().allowance(Budget::Tokens)), (None, Some(201)));
    rig.spend(1);
    assert!(rig.turn().wrap_up().unwrap().contains("token budget"));
    rig.spend(199);
    assert!(!rig.turn().is_cut());
    rig.spend(1);
    assert!(rig.turn().is_cut());
    rig.spend(50);
    assert_eq!(cuts(&rig), [CutCause::Overrun]);
    assert_eq!(rig.count(|event| matches!(event, Event::WrapUpAsked { .. })), 1);
}

#[test]
fn no_turn_is_cut_unless_the_host_gives_an_overrun() {
    let released = Rig::with(|goal| goal.grant(Grant::tokens(1_000).unwrap()));
    for mut rig in [released, with_tokens(AgentTerms::new("a").steerable(true))] {
        rig.spend(1_000_000);
        assert_eq!((rig.turn().is_cut(), rig.turn().wrap_up()), (false, None));
        rig.finish("", 1);
        rig.act(|permit| Command::expect_model_call(permit, 100));
        rig.tick_after(HAND_OFF_TIME * 2);
        assert_eq!((rig.next(), cuts(&rig)), ("wind_down", vec![]));
    }
}

#[test]
fn an_agent_that_cannot_be_steered_is_only_cut() {
    let mut rig = with_tokens(live("a").steerable(false));
    rig.spend(1_099);
    assert_eq!(rig.turn().wrap_up(), None);
    rig.spend(1);
    assert!(rig.turn().is_cut());
}

#[test]
fn a_turn_that_ends_within_the_overrun_is_verified() {
    let mut rig = with_tokens(live("a"));
    rig.spend(1_099);
    rig.finish(COMPLETE, 1);
    assert_eq!(rig.next(), "verify");
}

#[test]
fn cost_and_time_cut_a_turn_too() {
    let mut rig = Rig::assigned(&[live("a")], |goal| goal.grant(Grant::time(10 * MINUTE).unwrap()));
    assert_eq!(rig.state.next_tick(rig.now), Some(9 * MINUTE));
    rig.tick_after(9 * MINUTE);
    assert!(rig.turn().wrap_up().is_some());
    rig.tick_after(2 * MINUTE - SECOND);
    assert_eq!(rig.state.next_tick(rig.now), Some(SECOND));
    rig.tick_after(SECOND);
    assert!(rig.turn().is_cut());

    let dollar = Grant::cost_micros(1_000_000).unwrap();
    let mut rig = Rig::assigned(&[live("a")], |goal| goal.grant(dollar));
    rig.act(|permit| Command::spend(permit, Usage::default().with_cost_micros(1_100_000)));
    assert!(rig.turn().is_cut());
}

#[test]
fn the_overrun_is_a_share_of_the_grant_however_high_the_ceiling_has_moved() {
    let mut rig = winding_down();
    rig.finish("left off", 0);
    rig.resume();
    assert_eq!(rig.turn().allowance(Budget::Tokens), Some(1_100));
    rig.set_ceiling(Budget::Tokens, 1_200);
    assert_eq!(rig.turn().allowance(Budget::Tokens), Some(200));

    let mut lowered = with_tokens(live("a"));
    lowered.set_ceiling(Budget::Tokens, 100);
    assert_eq!(lowered.turn().allowance(Budget::Tokens), Some(110));
}

#[test]
fn a_turn_that_begins_near_the_ceiling_may_work_up_to_it() {
    let mut rig = with_tokens(live("a"));
    rig.spend(950);
    rig.finish("more to do", 1);
    rig.spend(49);
    assert_eq!(rig.turn().wrap_up(), None);
    rig.spend(1);
    assert!(rig.turn().wrap_up().is_some());
}

#[test]
fn a_message_past_the_ceiling_gets_the_overrun_to_answer_in() {
    let mut rig = with_tokens(live("a"));
    rig.say("one more thing");
    rig.spend(5_000);
    rig.finish("", 1);
    assert_eq!((rig.next(), rig.turn().allowance(Budget::Tokens)), ("user", Some(100)));
    rig.spend(100);
    assert!(rig.turn().is_cut());
}

#[test]
fn grace_applies_if_it_comes_before_the_overrun() {
    let grace = Rule::Grace(Some(SECOND));
    let mut rig =
        Rig::assigned(&[live("a")], |it| it.grant(Grant::tokens(1_000).unwrap()).rule(grace));
    rig.spend(1_000);
    rig.tick_after(SECOND);
    assert_eq!((rig.next(), cuts(&rig)), ("wind_down", vec![]));
}

#[test]
fn a_hand_off_is_bounded_by_calls_and_by_time_but_not_by_tokens() {
    let mut rig = winding_down();
    assert!(rig.prompt().contains("use no tool"));
    rig.spend(1_000_000);
    rig.act(|permit| Command::expect_model_call(permit, HAND_OFF_CALLS));
    assert!(!rig.turn().is_cut());
    rig.act(|permit| Command::expect_model_call(permit, HAND_OFF_CALLS + 1));
    assert_eq!(cuts(&rig), [CutCause::Overrun, CutCause::HandOff]);

    let mut rig = winding_down();
    assert_eq!(rig.state.next_tick(rig.now), Some(3 * MINUTE));
    rig.tick_after(3 * MINUTE);
    assert_eq!(cuts(&rig), [CutCause::Overrun, CutCause::HandOff]);
}

#[test]
fn only_a_hand_off_has_its_calls_counted() {
    let mut rig = with_tokens(live("a"));
    assert_eq!(rig.act(|permit| Command::expect_model_call(permit, 1_000)), []);
}

#[test]
fn a_missing_hand_off_is_written_from_the_records_and_says_so() {
    let mut rig = winding_down();
    let records = rig.finish("", 0);
    assert_eq!(rig.goal().status(), Status::UsageLimited);
    let hand_off = rig.goal().hand_off().unwrap();
    for words in ["Written by goal", "`make` (\"error: E1\")", "token ceiling and its overrun"] {
        assert!(hand_off.contains(words), "{hand_off}");
    }
    let written = records.iter().find(|record| matches!(record.event, Event::HandedOff { .. }));
    assert_eq!(written.unwrap().actor, Actor::Runtime);

    let mut rig = winding_down();
    rig.finish("my own words", 0);
    assert_eq!(rig.goal().hand_off(), Some("my own words"));
}

#[test]
fn a_turn_for_a_message_that_begins_under_the_ceiling_has_the_usual_room() {
    let mut rig = with_tokens(live("a"));
    rig.say("use tabs");
    rig.finish("work", 1);
    assert_eq!((rig.next(), rig.turn().allowance(Budget::Tokens)), ("user", Some(1_100)));
}

#[test]
fn a_turn_in_a_loop_is_cut() {
    let mut rig = with_tokens(live("a"));
    rig.act(|permit| Command::cut_loop(permit, "`make` kept failing"));
    assert!(rig.turn().is_cut());
    assert_eq!(cuts(&rig), [CutCause::Loop]);
}
