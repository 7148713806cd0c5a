//! Grants, ceilings, wind-downs and grace.

use std::time::Duration;

use goal_core::{
    Budget, CancelCause, Command, Event, Grant, LimitKind, Rule, Status, Tokens, Usage,
};

use crate::rig::{MINUTE, Rig, SECOND};

#[test]
fn a_grant_is_positive_and_at_most_the_largest() {
    assert!(Grant::tokens(300_000_000).is_ok() && Grant::tokens(300_000_001).is_err());
    assert!(Grant::turns(10_000).is_ok() && Grant::turns(10_001).is_err());
    assert!(Grant::time(MINUTE * 10_080).is_ok() && Grant::time(MINUTE * 10_081).is_err());
    assert!(Grant::cost_micros(10_000_000_000).is_ok());
    assert_eq!(
        Grant::cost_micros(10_000_000_001).unwrap_err().to_string(),
        "a grant of cost must be above zero and at most $10000.00, or unlimited"
    );
    assert!(Grant::turns(0).is_err() && Grant::time(Duration::ZERO).is_err());
    let defaults = Budget::ALL.iter().map(|budget| Rig::running().goal().meter(*budget).ceiling());
    assert_eq!(defaults.collect::<Vec<_>>(), [Some(30_000_000), None, None, None]);
}

#[test]
fn cost_is_a_budget_like_the_others() {
    let mut rig = Rig::with(|goal| goal.grant(Grant::cost_micros(1_500_000).unwrap()));
    rig.act(|permit| Command::spend(permit, Usage::default().with_cost_micros(1_499_999)));
    rig.finish("work", 1);
    assert_eq!(rig.next(), "continuation");
    rig.act(|permit| Command::spend(permit, Usage::default().with_cost_micros(1)));
    rig.finish("work", 1);
    assert!(rig.prompt().contains("The cost budget is spent"));
    rig.finish("hand-off", 0);
    assert_eq!(rig.stop().kind().limit_kind(), Some(LimitKind::CostBudget));
    assert_eq!(rig.stop().reason(), "The budget of $1.50 is spent. Resume to allow another $1.50.");
    assert_eq!((rig.goal().hand_off(), rig.goal().usage().tokens()), (Some("hand-off"), None));
    rig.resume();
    assert_eq!(rig.goal().meter(Budget::Cost).ceiling(), Some(3_000_000));
}

#[test]
fn tokens_are_kept_apart_counted_once_and_saturate() {
    let mut rig = Rig::running();
    assert_eq!(rig.act(|permit| Command::spend(permit, Usage::default())), []);
    rig.act(|permit| Command::spend(permit, Tokens::new(100, 40, 5)));
    rig.act(|permit| Command::spend(permit, Tokens::new(10, 4, 2)));
    rig.spend(1_000);
    let tokens = rig.goal().usage().tokens().unwrap();
    assert_eq!((tokens.input(), tokens.cached_input(), tokens.output()), (110, 44, 7));
    assert_eq!((rig.used(Budget::Tokens), rig.goal().usage().cost_micros()), (1_161, None));

    rig.spend(u64::MAX);
    rig.finish("work", 1);
    assert!(rig.prompt().contains("The token budget is spent"));
    rig.finish("hand-off", 0);
    rig.resume();
    assert_eq!(rig.goal().meter(Budget::Tokens).ceiling(), Some(u64::MAX));
}

#[test]
fn raising_a_ceiling_opens_a_window_with_its_own_wind_down() {
    let mut rig = Rig::running();
    rig.finish("one", 1);
    rig.set_ceiling(Budget::Turns, 1);
    rig.finish("two", 1);
    rig.set_ceiling(Budget::Turns, 5);
    assert_eq!(rig.next(), "wind_down");
    rig.finish("three, an early hand-off", 0);
    rig.finish("four", 1);
    rig.finish("five", 1);
    assert_eq!(rig.next(), "wind_down");
    rig.finish("", 0);
    assert_eq!(
        rig.stop().reason(),
        "The budget of 5 turns is spent. Resume to go on without that ceiling."
    );
    assert_eq!(rig.goal().hand_off(), Some("three, an early hand-off"));
    rig.resume();
    assert_eq!(rig.goal().meter(Budget::Turns).ceiling(), None);
}

#[test]
fn a_ceiling_that_is_still_spent_owes_no_second_wind_down() {
    let mut rig = Rig::with(|goal| goal.grant(Grant::turns(1).unwrap()));
    rig.finish("one", 1);
    rig.say("one more thing");
    rig.finish("hand-off", 0);
    rig.set_ceiling(Budget::Turns, 2);
    rig.finish("the message's turn", 1);
    assert_eq!(rig.goal().status(), Status::UsageLimited);
}

#[test]
fn a_changed_grant_is_used_by_the_next_rearm_only() {
    let mut rig = Rig::with(|goal| goal.grant(Grant::turns(1).unwrap()));
    assert_eq!(rig.control(|goal| Command::set_grant(goal, Grant::turns(1).unwrap())), []);
    rig.control(|goal| Command::set_grant(goal, Grant::turns(7).unwrap()));
    let meter = rig.goal().meter(Budget::Turns);
    assert_eq!((meter.ceiling(), meter.grant()), (Some(1), Some(7)));
    rig.finish("one", 1);
    rig.finish("hand-off", 0);
    rig.resume();
    assert_eq!(rig.goal().meter(Budget::Turns).ceiling(), Some(9));
}

fn with_grace() -> Rig {
    Rig::with(|goal| goal.grant(Grant::tokens(10).unwrap()).rule(Rule::Grace(Some(SECOND * 30))))
}

#[test]
fn grace_runs_from_the_moment_the_ceiling_is_spent_and_spares_the_wind_down() {
    let mut rig = with_grace();
    rig.tick_after(MINUTE);
    rig.spend(10);
    assert_eq!(rig.state.next_tick(rig.now), Some(SECOND * 30));
    rig.tick_after(SECOND * 29);
    assert_eq!(rig.next(), "continuation");
    rig.tick_after(SECOND);
    assert_eq!((rig.next(), rig.used(Budget::Turns)), ("wind_down", 0));
    assert_eq!(
        rig.count(|event| matches!(event, Event::Cancelled { cause: CancelCause::Grace, .. })),
        1
    );
    assert_eq!(rig.count(|event| matches!(event, Event::GraceSet { .. })), 1);

    let wind_down = rig.permit();
    rig.tick_after(MINUTE);
    rig.tick_after(MINUTE);
    assert!(rig.state.holds(wind_down));
}

#[test]
fn raising_the_ceiling_lifts_the_grace_period() {
    let mut rig = with_grace();
    let turn = rig.permit();
    rig.spend(10);
    rig.set_ceiling(Budget::Tokens, 11);
    assert_eq!(rig.state.next_tick(rig.now), None);
    rig.tick_after(MINUTE);
    assert!(rig.state.holds(turn));
}

#[test]
fn without_grace_the_turn_that_crosses_a_ceiling_finishes() {
    let mut rig = Rig::with(|goal| goal.grant(Grant::time(MINUTE).unwrap()));
    let turn = rig.permit();
    rig.tick_after(MINUTE * 600);
    assert!(rig.state.holds(turn));
    rig.finish("at last", 1);
    assert!(rig.prompt().contains("The time budget is spent"));
}
