//! A provider's passing fault that meets the judge or the summariser.

use std::time::Duration;

use goal_core::{
    Activity, Assurance, Budget, Command, Evidence, PauseKind, Refusal, Rule, Status, Streak,
    Verdict,
};

use crate::rig::{COMPLETE, MINUTE, Rig, SECOND};

fn verifying() -> Rig {
    let mut rig = Rig::running();
    rig.finish(COMPLETE, 1);
    rig
}

/// Returns how long the wait is, if there is one.
fn postpone(rig: &mut Rig, reset: Option<Duration>) -> Option<Duration> {
    let reset = reset.map(|reset| rig.now.after(reset));
    rig.act(|permit| Command::postpone(permit, "overloaded", reset));
    rig.state.next_tick(rig.now)
}

#[test]
fn the_judge_backs_off_as_a_turn_does_and_as_often() {
    let mut rig = verifying();
    let mut seconds = Vec::new();
    while let Some(backoff) = postpone(&mut rig, None) {
        assert_eq!((rig.next(), rig.view().activity), ("wait", Activity::Waiting));
        seconds.push(backoff.as_secs());
        rig.tick_after(backoff);
        assert_eq!(rig.verification().proposal().reason(), "it works");
    }
    assert_eq!(seconds, [1, 2, 4, 8, 16, 32, 64, 128, 256, 300, 300, 300]);
    assert_eq!((rig.pause_kind(), rig.used(Budget::Turns)), (Some(PauseKind::Provider), 1));
}

#[test]
fn the_proposal_outlasts_a_stated_reset_a_restart_and_a_message() {
    let mut rig = verifying();
    assert_eq!(postpone(&mut rig, Some(MINUTE * 90)), Some(MINUTE * 90));
    rig.restart();
    rig.say("hurry");
    rig.tick_after(MINUTE * 90 - SECOND);
    assert_eq!(rig.next(), "wait");
    rig.tick_after(SECOND);
    rig.verdict(Verdict::accept(Assurance::Judge, "so it is"));
    assert_eq!(rig.goal().status(), Status::Complete);
}

#[test]
fn a_verdict_ends_the_streak_of_faults() {
    let mut rig = verifying();
    postpone(&mut rig, None);
    rig.tick_after(SECOND);
    assert_eq!(rig.goal().streak(Streak::ProviderFaults), 1);
    rig.verdict(Verdict::reject("no"));
    assert_eq!((rig.next(), rig.goal().streak(Streak::ProviderFaults)), ("continuation", 0));
}

#[test]
fn a_reset_that_is_too_far_off_pauses() {
    let mut rig = verifying();
    postpone(&mut rig, Some(MINUTE * 361));
    assert_eq!(rig.pause_kind(), Some(PauseKind::Provider));
}

#[test]
fn a_checkpoint_waits_too_and_is_no_stall_but_a_turn_cannot_be_postponed() {
    let mut rig = Rig::with(|goal| goal.rule(Rule::Checkpoints(true)));
    let in_a_turn = Command::postpone(rig.permit(), "overloaded", None);
    assert_eq!(rig.try_send(in_a_turn), Err(Refusal::StalePermit));
    for _ in 0..40 {
        rig.act(|permit| Command::add_evidence(permit, Evidence::agent_text(&"x".repeat(8_000))));
    }
    rig.finish("", 1);
    assert_eq!(postpone(&mut rig, Some(MINUTE)), Some(MINUTE));
    rig.tick_after(MINUTE);
    assert_eq!((rig.next(), rig.goal().streak(Streak::CheckpointStalls)), ("checkpoint", 0));
}
