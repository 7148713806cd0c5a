//! The example hosts.

use std::time::Duration;

use goal_core::{Budget, Command, Event, Host, NewGoal, Status};
use goal_journal::{Store, new_goal_id};

#[path = "../../examples/async_host.rs"]
#[expect(dead_code, reason = "its `main` is not called")]
mod async_host;
#[path = "../../examples/host.rs"]
#[expect(dead_code, reason = "its `main` is not called")]
mod host;

#[test]
fn the_host_takes_over_from_a_dead_one_and_completes_after_a_rejection() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("goal.journal");
    let mut dead = Store::open(&path).unwrap();
    dead.dispatch(Command::create(NewGoal::new(new_goal_id().unwrap(), "Write two notes")))
        .unwrap();
    dead.attach(Host::Resident).unwrap();
    drop(dead);

    for _ in 0..2 {
        assert_eq!(host::run(folder.path()).unwrap(), "Verified: 2 notes.");
    }
    let store = Store::open(&path).unwrap();
    assert_eq!(store.state().goal().unwrap().meter(Budget::Turns).used(), 2);
    assert!(store.read_back().any(|entry| entry.unwrap().record().event == Event::HostLost));
}

#[test]
fn the_host_is_under_a_hundred_lines() {
    assert!(include_str!("../../examples/host.rs").lines().count() < 100);
}

#[tokio::test]
async fn the_async_host_drops_a_turn_that_another_store_has_voided() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("goal.journal");
    let mut user = Store::open(&path).unwrap();
    user.dispatch(Command::create(NewGoal::new(new_goal_id().unwrap(), "Never answer"))).unwrap();
    let edit_once_running = async {
        while user.state().task().is_none() {
            tokio::time::sleep(Duration::from_millis(10)).await;
            user.refresh().unwrap();
        }
        let expected = user.state().goal().unwrap().reference();
        user.dispatch(Command::edit(expected, "Say hello")).unwrap();
    };
    let (state, ()) = tokio::join!(async_host::run(&path), edit_once_running);
    let state = state.unwrap();
    let goal = state.goal().unwrap();
    assert_eq!((goal.status(), goal.revision()), (Status::Complete, 2));
}
