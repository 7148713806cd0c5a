//! The example of a host with its own store.

use goal_core::{Budget, Status};

#[path = "../../examples/own_store.rs"]
#[expect(dead_code, reason = "its `main` is not called")]
mod own_store;

#[test]
fn a_host_with_its_own_store_reaches_a_hand_off_across_restarts() {
    let state = own_store::run().unwrap();
    let goal = state.goal().unwrap();
    assert_eq!((goal.status(), goal.meter(Budget::Turns).used()), (Status::UsageLimited, 3));
    assert_eq!(goal.hand_off(), Some("The lexer is ported. Next: expressions."));
}
