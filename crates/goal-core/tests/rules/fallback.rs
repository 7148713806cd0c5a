//! Another agent takes over from one that is limited.

use std::time::Duration;

use goal_core::limits::{LASTING_LIMIT, MAX_AGENTS, OUTAGE_FAULTS};
use goal_core::{Budget, Command, Event, Failure, PauseKind};

use crate::rig::{MINUTE, Rig, SECOND, live};

fn pair() -> Rig {
    Rig::assigned(&[live("first"), live("second")], |goal| goal)
}

fn fail(rig: &mut Rig, failure: Failure) {
    rig.act(|permit| Command::fail_turn(permit, failure));
}

fn limit_for(rig: &mut Rig, duration: Duration) {
    fail(rig, Failure::PassingUntil("plan limit".into(), rig.now.after(duration)));
}

fn sit_out_wait(rig: &mut Rig) {
    rig.tick_after(rig.state.next_tick(rig.now).unwrap());
}

#[track_caller]
fn working(rig: &Rig) -> &str {
    assert_eq!(rig.next(), "continuation");
    rig.goal().agent().unwrap()
}

#[test]
fn the_next_agent_goes_on_at_a_plan_limit_until_the_reset_has_passed() {
    let mut rig = pair();
    rig.spend(10);
    limit_for(&mut rig, 60 * MINUTE);
    assert_eq!((working(&rig), rig.turn().follows_other_agent()), ("second", true));
    rig.spend(5);
    rig.finish("work", 1);
    assert_eq!((working(&rig), rig.turn().follows_other_agent()), ("second", false));

    rig.tick_after(60 * MINUTE);
    assert_eq!(working(&rig), "second", "a running turn keeps its agent");
    rig.finish("work", 1);
    assert_eq!((working(&rig), rig.turn().follows_other_agent()), ("first", true));
    assert_eq!(rig.used(Budget::Tokens), 15);
}

#[test]
fn a_short_limit_is_waited_for() {
    let mut rig = pair();
    limit_for(&mut rig, LASTING_LIMIT - SECOND);
    sit_out_wait(&mut rig);
    assert_eq!(working(&rig), "first");
}

#[test]
fn when_all_are_limited_the_earliest_is_waited_for() {
    for (first, second, earliest) in [(20, 90, "first"), (90, 20, "second")] {
        let mut rig = pair();
        let began = rig.now;
        limit_for(&mut rig, first * MINUTE);
        limit_for(&mut rig, second * MINUTE);
        sit_out_wait(&mut rig);
        assert_eq!((working(&rig), rig.now.since(began).as_secs() / 60), (earliest, 20));
    }
}

#[test]
fn a_limit_outlasts_a_crash_and_a_resume_forgets_it() {
    let mut rig = pair();
    limit_for(&mut rig, 60 * MINUTE);
    rig.restart();
    rig.send(Command::declare_agents([live("first"), live("second")]));
    assert_eq!(working(&rig), "second");
    rig.pause();
    rig.resume();
    assert_eq!(working(&rig), "first");
}

#[test]
fn an_agent_that_is_added_ends_the_wait_for_a_limited_one() {
    let mut rig = Rig::assigned(&[live("first")], |goal| goal);
    limit_for(&mut rig, 60 * MINUTE);
    rig.send(Command::declare_agents([live("first").steerable(false)]));
    assert_eq!(rig.next(), "wait");
    rig.send(Command::declare_agents([live("first"), live("second")]));
    assert_eq!(working(&rig), "second");
}

#[test]
fn faults_in_a_row_are_an_outage() {
    let mut rig = pair();
    for _ in 0..OUTAGE_FAULTS {
        assert_eq!(working(&rig), "first");
        fail(&mut rig, Failure::Passing("overloaded".into()));
        sit_out_wait(&mut rig);
    }
    assert_eq!(working(&rig), "second");
    rig.advance(14 * MINUTE);
    rig.finish("early work", 1);
    assert_eq!(working(&rig), "second");
    rig.advance(MINUTE);
    rig.finish("work", 1);
    assert_eq!(working(&rig), "first");
}

#[test]
fn an_outage_of_all_pauses_the_goal_in_the_end() {
    let mut rig = pair();
    for _ in 0..100 {
        fail(&mut rig, Failure::Passing("no network".into()));
        if rig.pause_kind().is_some() {
            break;
        }
        sit_out_wait(&mut rig);
    }
    assert_eq!(rig.pause_kind(), Some(PauseKind::Provider));
}

#[test]
fn a_spent_quota_pauses_the_goal_only_when_no_agent_is_left() {
    let no_credit = || Failure::OutOfQuota("no credit".into());
    let mut rig = pair();
    fail(&mut rig, no_credit());
    assert_eq!(working(&rig), "second");
    rig.advance(59 * MINUTE);
    rig.finish("work", 1);
    assert_eq!(working(&rig), "second");
    rig.advance(MINUTE);
    fail(&mut rig, no_credit());
    assert_eq!(working(&rig), "first");
    fail(&mut rig, no_credit());
    assert_eq!(rig.pause_kind(), Some(PauseKind::Provider));
}

#[test]
fn a_fault_that_is_the_agents_own_is_not_passed_on() {
    let mut rig = pair();
    fail(&mut rig, Failure::Agent("crashed".into()));
    assert_eq!(rig.pause_kind(), Some(PauseKind::TurnFailed));
}

#[test]
fn too_many_agents_are_refused() {
    let agents = |count| Command::declare_agents((0..count).map(|n| live(&format!("agent {n}"))));
    let mut rig = Rig::running();
    rig.send(agents(MAX_AGENTS));
    assert!(rig.refusal(agents(MAX_AGENTS + 1)).contains("up to 16 agents"));
}

#[test]
fn a_lone_agent_is_never_passed_over_for_an_outage_or_a_quota() {
    let mut rig = Rig::assigned(&[live("only")], |goal| goal);
    for _ in 0..OUTAGE_FAULTS {
        fail(&mut rig, Failure::Passing("overloaded".into()));
        sit_out_wait(&mut rig);
    }
    fail(&mut rig, Failure::OutOfQuota("no credit".into()));
    assert_eq!(rig.count(|event| matches!(event, Event::AgentLimited { .. })), 0);
    assert_eq!(rig.pause_kind(), Some(PauseKind::Provider));
}

#[test]
fn a_running_turn_keeps_its_agent_when_the_terms_change_and_the_log_tells_of_each_change() {
    let mut rig = pair();
    assert_eq!(rig.send(Command::declare_agents([live("first"), live("second")])), []);
    rig.send(Command::declare_agents([live("second"), live("first").steerable(false)]));
    assert_eq!(working(&rig), "first");
    rig.finish("work", 1);
    rig.finish("work", 1);
    let changes = rig.history.iter().filter_map(|record| match record.event {
        Event::TurnAssigned { changed, .. } => Some(changed),
        _ => None,
    });
    assert_eq!(Vec::from_iter(changes), [true, false, true, false]);
}
