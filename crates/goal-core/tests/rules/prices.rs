//! Cost that is estimated from a price, and spend that no meter shows.

use goal_core::{Budget, Command, Price, Tokens, Usage};

use crate::rig::{Rig, live};

/// $2 for a million tokens of input, $0.20 if they are cached, and $10 for output.
fn priced() -> Rig {
    let price = Price::new(2_000_000, 200_000, 10_000_000);
    Rig::assigned(&[live("a").price(Some(price))], |goal| goal)
}

fn spend(rig: &mut Rig, usage: impl Into<Usage>) -> (u64, bool) {
    rig.act(|permit| Command::spend(permit, usage));
    (rig.used(Budget::Cost), rig.view().goal.unwrap().cost_estimated)
}

fn stated(micros: u64) -> Usage {
    Usage::default().with_cost_micros(micros)
}

#[test]
fn tokens_with_no_cost_are_priced_by_their_kind_and_marked_as_an_estimate() {
    assert_eq!(spend(&mut priced(), Tokens::new(1_000, 500, 30)), (2_000 + 100 + 300, true));
    assert_eq!(spend(&mut priced(), Tokens::from_total(1_000)), (2_000, true));
    assert_eq!(spend(&mut priced(), Tokens::new(0, 1, 0)), (1, true), "no call is free");
}

#[test]
fn a_cost_that_the_agent_states_is_taken_as_it_is() {
    let usage = Usage::from(Tokens::from_total(1_000)).with_cost_micros(7);
    assert_eq!(spend(&mut priced(), usage), (7, false));
    assert_eq!(spend(&mut priced(), stated(7)), (7, false));
    assert_eq!(spend(&mut Rig::running(), Tokens::from_total(1_000)), (0, false));
}

#[test]
fn a_cost_that_follows_its_estimate_is_not_charged_twice() {
    let mut rig = priced();
    spend(&mut rig, Tokens::from_total(1_000));
    spend(&mut rig, Tokens::from_total(1_000));
    assert_eq!(spend(&mut rig, stated(3_000)).0, 4_000);
    assert_eq!(spend(&mut rig, stated(1_500)).0, 4_500);
    assert_eq!(spend(&mut rig, stated(100)).0, 4_600);
}

#[test]
fn what_is_not_counted_is_said_once_and_the_list_stays_short() {
    let mut rig = priced();
    for number in [0, 0].into_iter().chain(1..20) {
        rig.act(|permit| Command::note_uncounted(permit, format!("kind {number}")));
    }
    let said = rig.view().goal.unwrap().not_counted;
    assert_eq!((said.len(), &*said[0], &*said[1]), (8, "kind 0", "kind 1"));
}
