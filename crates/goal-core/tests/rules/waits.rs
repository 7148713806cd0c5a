//! Waits that an agent asks for.

use std::time::Duration;

use goal_core::{
    Activity, Background, Command, Grant, PauseKind, Progress, Streak, Task, TurnEnd, Verdict,
    WaitKind,
};

use crate::rig::{COMPLETE, MINUTE, Rig, SECOND};

fn wait(rig: &mut Rig, closing: &str, progress: u64) {
    rig.act(|permit| Command::request_wait(permit, MINUTE * 10, Some("the build")));
    rig.finish(closing, progress);
}

#[test]
fn a_wait_holds_the_next_turn_back_across_a_restart_and_leaves_the_streak_alone() {
    let mut rig = Rig::running();
    rig.finish("talk", 0);
    wait(&mut rig, "waiting", 0);
    let Some(Task::Wait(held)) = rig.state.task() else { panic!("{}", rig.next()) };
    assert_eq!(
        (held.kind(), held.reason(), held.until()),
        (WaitKind::Agent, "the build", rig.now.after(MINUTE * 10))
    );
    assert_eq!(
        (rig.view().activity, rig.goal().streak(Streak::NoProgress)),
        (Activity::Waiting, 1)
    );
    rig.advance(MINUTE);
    rig.restart();
    assert_eq!(rig.state.next_tick(rig.now), Some(MINUTE * 9));
    rig.tick_after(MINUTE * 9 - SECOND);
    assert_eq!(rig.next(), "wait");
    rig.tick_after(SECOND);
    assert_eq!((rig.next(), rig.view().wait), ("continuation", None));
}

#[test]
fn a_message_an_edit_or_a_spent_ceiling_ends_a_wait() {
    let mut rig = Rig::with(|goal| goal.grant(Grant::time(MINUTE).unwrap()));
    wait(&mut rig, "waiting", 0);
    rig.say("never mind");
    assert_eq!(rig.next(), "user");
    wait(&mut rig, "waiting", 0);
    rig.edit("Something else");
    assert_eq!(rig.next(), "continuation");
    wait(&mut rig, "waiting", 0);
    assert_eq!(rig.state.next_tick(rig.now), Some(MINUTE));
    rig.tick_after(MINUTE);
    assert_eq!(rig.next(), "wind_down");
}

#[test]
fn after_twelve_waits_without_progress_a_waiting_turn_is_quiet() {
    let mut rig = Rig::running();
    let mut waits = |count, progress| {
        for _ in 0..count {
            wait(&mut rig, "waiting", progress);
            rig.tick_after(MINUTE * 10);
        }
        (rig.goal().streak(Streak::NoProgress), rig.pause_kind())
    };
    assert_eq!(waits(12, 0), (0, None));
    assert_eq!(waits(1, 0), (1, None));
    assert_eq!(waits(20, 1), (0, None));
    assert_eq!(waits(11, 0), (0, None));
    assert_eq!(waits(3, 0), (3, Some(PauseKind::NoProgress)));
}

#[test]
fn a_proposal_outranks_a_wait() {
    let mut rig = Rig::running();
    wait(&mut rig, COMPLETE, 0);
    rig.verdict(Verdict::reject("no"));
    assert_eq!((rig.next(), rig.goal().streak(Streak::EmptyProposals)), ("continuation", 1));
}

#[test]
fn a_wait_is_up_to_an_hour() {
    let mut rig = Rig::running();
    for duration in [Duration::ZERO, MINUTE * 60 + SECOND] {
        let refusal = rig.refusal(Command::request_wait(rig.permit(), duration, None));
        assert_eq!(refusal, "a wait must be longer than zero and at most 60 minutes");
    }
    rig.act(|permit| Command::request_wait(permit, MINUTE * 60, None));
    rig.finish("waiting", 0);
    assert_eq!(rig.state.next_tick(rig.now), Some(MINUTE * 60));
}

/// Ends a turn with `work` running, and says how long the wait is that follows.
fn leave(rig: &mut Rig, work: Background, closing: &str, progress: u64) -> Option<Duration> {
    let end = TurnEnd::new(closing, Progress::counted(progress)).left_running(work, "the suite");
    rig.act(|permit| Command::finish_turn(permit, end));
    let Some(Task::Wait(wait)) = rig.state.task() else { return None };
    rig.send(Command::end_wait());
    Some(wait.until().since(rig.now))
}

#[test]
fn an_idle_turn_that_leaves_a_command_running_waits_ever_longer_within_the_same_bound() {
    let mut rig = Rig::running();
    assert_eq!(leave(&mut rig, Background::Commands, "started", 1), None);
    let waits = [(); 12].map(|()| leave(&mut rig, Background::Commands, "waiting", 0).unwrap());
    assert_eq!(waits[..4], [SECOND * 2, MINUTE * 10, MINUTE * 20, MINUTE * 40]);
    assert_eq!((&waits[4..], rig.goal().streak(Streak::NoProgress)), (&[MINUTE * 60; 8][..], 0));
    for _ in 0..3 {
        leave(&mut rig, Background::Commands, "waiting", 0);
    }
    assert_eq!(rig.pause_kind(), Some(PauseKind::NoProgress));
}

#[test]
fn a_subagent_is_waited_for_unless_the_turn_proposes_or_names_its_own_wait() {
    let mut rig = Rig::running();
    assert_eq!(leave(&mut rig, Background::Subagents, "delegated", 1), Some(MINUTE * 10));
    rig.act(|permit| Command::request_wait(permit, MINUTE, None));
    assert_eq!(leave(&mut rig, Background::Subagents, "waiting", 0), Some(MINUTE));
    assert_eq!(leave(&mut rig, Background::Subagents, COMPLETE, 1), None);
}

#[test]
fn a_providers_wait_is_not_ended_by_a_job() {
    let mut rig = Rig::running();
    rig.act(|permit| Command::fail_turn(permit, goal_core::Failure::Passing("429".into())));
    rig.send(Command::end_wait());
    assert_eq!(rig.next(), "wait");
}

#[test]
fn a_message_makes_the_wait_for_a_command_brief_again() {
    let mut rig = Rig::running();
    let first = leave(&mut rig, Background::Commands, "", 0);
    rig.say("is it done?");
    rig.finish("", 0);
    assert_eq!((rig.next(), leave(&mut rig, Background::Commands, "", 0)), ("user", first));
}
