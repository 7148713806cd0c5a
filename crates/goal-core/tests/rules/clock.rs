//! Which time is charged, and when a host must tick.

use std::time::{Duration, UNIX_EPOCH};

use goal_core::view::StatusView;
use goal_core::{Budget, Command, Event, Grant, Host, NewGoal, Rule, Timestamp};

use crate::rig::{MINUTE, Rig, SECOND, live};

#[test]
fn downtime_is_free_however_the_death_is_noticed() {
    let mut rig = Rig::running();
    rig.tick_after(SECOND * 4);
    rig.advance(MINUTE);
    let active_time =
        |attached| StatusView::new(&rig.state, rig.now, attached).goal.unwrap().active_time_ms;
    assert_eq!((active_time(true), active_time(false)), (64_000, 4_000));
    rig.send(Command::host_lost());
    rig.tick_after(MINUTE);
    rig.restart();
    rig.advance(MINUTE);
    rig.restart();
    assert_eq!(rig.used(Budget::Time), 4_000);
    assert_eq!(rig.count(|event| *event == Event::HostLost), 2);
    rig.advance(SECOND);
    rig.send(Command::detach());
    assert_eq!(rig.used(Budget::Time), 5_000);
}

#[test]
fn a_clock_that_steps_back_charges_nothing_and_then_goes_on() {
    let mut rig = Rig::running();
    rig.now = Timestamp::from_millis(5);
    assert_eq!(rig.state.next_tick(rig.now), Some(Duration::ZERO));
    rig.send(Command::tick());
    assert_eq!((rig.used(Budget::Time), rig.state.next_tick(rig.now)), (0, None));
    rig.tick_after(SECOND);
    assert_eq!(rig.used(Budget::Time), 1_000);
}

#[test]
fn a_sleeping_machine_is_not_charged() {
    let mut rig = Rig::hosted(Host::Heartbeating, |goal| goal);
    rig.advance(SECOND * 2);
    assert_eq!(rig.state.next_tick(rig.now), Some(SECOND * 3));
    rig.tick_after(SECOND * 13);
    assert_eq!(rig.used(Budget::Time), 15_000);
    rig.tick_after(SECOND * 16);
    rig.tick_after(SECOND * 5);
    assert_eq!(rig.used(Budget::Time), 20_000);
    rig.pause();
    assert_eq!((rig.tick_after(SECOND), rig.state.next_tick(rig.now)), (vec![], None));
}

#[test]
fn a_sleep_uses_up_neither_a_grace_period_nor_an_overrun() {
    let minute = Grant::time(MINUTE).unwrap();
    let options = |goal: NewGoal| goal.grant(minute).rule(Rule::Grace(Some(SECOND * 4)));
    let mut rig = Rig::hosted(Host::Heartbeating, options);
    rig.send(Command::declare_agents([live("a")]));
    (0..12).for_each(|_| drop(rig.tick_after(SECOND * 5)));
    rig.tick_after(MINUTE * 60);
    rig.tick_after(SECOND * 3);
    assert_eq!((rig.next(), rig.turn().is_cut()), ("continuation", false));
    rig.tick_after(SECOND);
    assert_eq!(rig.next(), "wind_down");
}

#[test]
fn an_intermittent_host_reports_its_own_time() {
    let mut rig = Rig::hosted(Host::Intermittent, |goal| goal.grant(Grant::time(MINUTE).unwrap()));
    assert_eq!((rig.tick_after(MINUTE * 60), rig.state.next_tick(rig.now)), (vec![], None));
    rig.act(|permit| Command::spend_time(permit, SECOND * 7));
    assert_eq!((rig.used(Budget::Time), rig.view().host), (7_000, Some(Host::Intermittent)));
    rig.restart();
    assert_eq!(rig.count(|event| *event == Event::Detached), 1);
}

#[test]
fn a_tick_is_due_at_the_time_ceiling_once() {
    let mut rig = Rig::with(|goal| goal.grant(Grant::time(MINUTE).unwrap()));
    rig.tick_after(SECOND * 20);
    assert_eq!(rig.state.next_tick(rig.now), Some(SECOND * 40));
    rig.tick_after(SECOND * 40);
    assert_eq!(rig.state.next_tick(rig.now), None);
}

#[test]
fn system_time_converts_and_never_underflows() {
    assert_eq!(Timestamp::from(UNIX_EPOCH + SECOND * 2).as_millis(), 2_000);
    assert_eq!(Timestamp::from(UNIX_EPOCH - SECOND).as_millis(), 0);
}
