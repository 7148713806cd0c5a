//! Turns that could not finish.

use std::time::Duration;

use goal_core::{Budget, Command, Failure, Grant, PauseKind, Streak};

use crate::rig::{MINUTE, Rig, SECOND};

fn fail(rig: &mut Rig, failure: Failure) -> Option<Duration> {
    rig.act(|permit| Command::fail_turn(permit, failure));
    rig.state.next_tick(rig.now)
}

fn rate_limit(rig: &mut Rig, reset: Duration) -> Option<Duration> {
    fail(rig, Failure::PassingUntil("429".into(), rig.now.after(reset)))
}

#[test]
fn passing_faults_back_off_are_bounded_and_are_neither_turns_nor_quiet() {
    let mut rig = Rig::running();
    let mut seconds = Vec::new();
    while let Some(backoff) = fail(&mut rig, Failure::Passing("overloaded".into())) {
        seconds.push(backoff.as_secs());
        rig.tick_after(backoff);
    }
    assert_eq!(seconds, [1, 2, 4, 8, 16, 32, 64, 128, 256, 300, 300, 300]);
    assert_eq!((rig.used(Budget::Turns), rig.goal().streak(Streak::NoProgress)), (0, 0));
    assert_eq!(rig.pause_kind(), Some(PauseKind::Provider));
    assert_eq!(
        rig.stop().reason(),
        "The provider still fails after 12 retries: overloaded. Resume later."
    );
}

#[test]
fn a_stated_reset_holds_across_a_restart_and_a_message() {
    let mut rig = Rig::running();
    assert_eq!(rate_limit(&mut rig, MINUTE * 360), Some(MINUTE * 360));
    rig.restart();
    rig.say("hurry");
    assert_eq!(rig.next(), "wait");
    rig.tick_after(MINUTE * 360);
    assert_eq!(rate_limit(&mut rig, Duration::ZERO), Some(SECOND * 2));
    rig.tick_after(SECOND * 2);
    assert_eq!(rig.next(), "user");
    rig.finish("done", 1);
    assert_eq!(rate_limit(&mut rig, Duration::ZERO), Some(SECOND));
}

#[test]
fn a_reset_too_far_off_or_past_the_time_ceiling_pauses() {
    let mut rig = Rig::running();
    rate_limit(&mut rig, MINUTE * 360 + SECOND);
    assert_eq!(
        rig.stop().reason(),
        "The provider's limit resets in 361 minutes: 429. Resume after that."
    );

    for (ceiling, reset, pauses) in [(30, 30, false), (30, 31, true), (1, 5, false), (1, 6, true)] {
        let mut rig = Rig::with(|goal| goal.grant(Grant::time(MINUTE * ceiling).unwrap()));
        rate_limit(&mut rig, MINUTE * reset);
        assert_eq!(rig.pause_kind().is_some(), pauses, "{ceiling} {reset}");
    }
}

#[test]
fn other_failures_pause_with_their_own_kind_and_words() {
    for (failure, kind, lead) in [
        (Failure::Agent as fn(String) -> Failure, PauseKind::TurnFailed, "The turn failed"),
        (Failure::Timeout, PauseKind::Timeout, "The turn was cancelled"),
        (Failure::Provider, PauseKind::Provider, "The provider refused"),
    ] {
        let mut rig = Rig::running();
        fail(&mut rig, failure("\x1b[31mits\nwords!".into()));
        assert_eq!((rig.pause_kind(), rig.used(Budget::Turns)), (Some(kind), 0));
        assert!(
            rig.stop().reason().starts_with(&format!("{lead}: its words! ")),
            "{:?}",
            rig.stop()
        );
    }
}
