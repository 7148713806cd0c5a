//! The reason for a stop at a ceiling follows the ceilings as they move.

use goal_core::{Budget, Command, Grant};

use crate::rig::Rig;

fn reason(rig: &Rig) -> String {
    rig.view().goal.unwrap().last_reason.unwrap()
}

fn out_of_turns(turns: u64, tokens: Option<u64>) -> Rig {
    let mut rig = Rig::with(|goal| goal.grant(Grant::turns(turns).unwrap()));
    tokens.into_iter().for_each(|tokens| rig.spend(tokens));
    while rig.goal().stop().is_none() {
        rig.finish("work", 1);
    }
    rig
}

#[test]
fn it_names_the_ceiling_as_that_is_now() {
    let mut rig = out_of_turns(12, Some(50));
    assert_eq!(reason(&rig), rig.stop().reason());
    rig.set_ceiling(Budget::Tokens, 40);
    rig.set_ceiling(Budget::Turns, 2);
    assert!(reason(&rig).starts_with("The budget of 2 turns is spent"), "{}", reason(&rig));
    rig.set_ceiling(Budget::Turns, 20);
    assert!(reason(&rig).starts_with("The budget of 40 tokens is spent"), "{}", reason(&rig));
    rig.set_ceiling(Budget::Tokens, 60);
    assert!(reason(&rig).contains("room for 10 tokens and 7 turns."), "{}", reason(&rig));
}

#[test]
fn room_leaves_out_tokens_that_nobody_counts() {
    let mut rig = out_of_turns(1, None);
    rig.set_ceiling(Budget::Turns, 5);
    assert!(reason(&rig).contains("there is room for 3 turns."), "{}", reason(&rig));
    rig.control(|goal| Command::set_ceiling(goal, Budget::Turns, None));
    assert!(reason(&rig).contains("that ceiling is gone"), "{}", reason(&rig));
}
