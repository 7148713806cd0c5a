//! Whose change a change of the workspace is.

use goal_core::limits::LEDGER_TURNS;
use goal_core::{Authorship, Fingerprint};

/// A workspace as the digests of its source, its report and its log.
fn workspace(source: u64, report: u64, log: u64) -> Fingerprint {
    Fingerprint { whole: source.wrapping_add(report).wrapping_add(log), logs: log }
}

#[test]
fn an_edit_that_is_undone_gives_the_first_state_whatever_a_check_wrote_between() {
    let (old, new) = (u64::MAX, 70);
    let mut authorship = Authorship::default();
    let first = authorship.begin_turn(workspace(old, 0, 0));
    let edited = authorship.end_turn(workspace(new, 0, 0), false);
    assert_ne!(edited, first);
    assert_eq!(authorship.begin_turn(workspace(new, 1_000, 0)), edited);
    assert_eq!(authorship.end_turn(workspace(old, 1_000, 0), false), first);
}

#[test]
fn a_return_to_a_known_workspace_gives_the_state_that_it_had() {
    let mut authorship = Authorship::default();
    let first = authorship.begin_turn(workspace(1, 0, 0));
    authorship.end_turn(workspace(20, 0, 0), false);
    authorship.begin_turn(workspace(20, 1_000, 0));
    // The agent undoes its edit, and removes the report too.
    assert_eq!(authorship.end_turn(workspace(1, 0, 0), false), first);
}

#[test]
fn a_growing_log_is_work_unless_a_call_failed() {
    for a_call_failed in [false, true] {
        let mut authorship = Authorship::default();
        let first = authorship.begin_turn(workspace(1, 0, 30));
        assert_eq!(
            authorship.end_turn(workspace(1, 0, 500), a_call_failed) == first,
            a_call_failed
        );
    }
}

#[test]
fn it_remembers_as_many_turns_as_the_ledger_and_no_more() {
    let mut authorship = Authorship::default();
    for turn in 0..100 {
        authorship.begin_turn(workspace(turn, 1_000 * turn, 0));
        authorship.end_turn(workspace(turn + 1, 1_000 * turn, 0), false);
    }
    let stored = serde_json::to_value(&authorship).unwrap();
    assert_eq!(stored.as_array().unwrap().len(), 2 * LEDGER_TURNS);
}
