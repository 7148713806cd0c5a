//! What a repair keeps, and what it owns up to.

use std::fs;

use goal_core::{Command, Host, Status};
use goal_journal::{Error, IfNotEmpty, Repaired, Store, import, repair, verify};

use crate::support::{
    Journal, complete, current, export, history, messages, new_goal, pass_a_snapshot, say,
};

/// Repairs, and checks what every repair of damage promises.
fn repaired(journal: &Journal) -> Repaired {
    let damaged = journal.bytes();
    let repaired = repair(&journal.path).unwrap();
    assert_eq!(fs::read(repaired.original().unwrap()).unwrap(), damaged);
    let findings = verify(&journal.path).unwrap();
    assert!(findings.is_sound());
    assert_eq!(findings.records(), repaired.findings().records());
    repaired
}

fn lost(repaired: &Repaired) -> Vec<Option<u64>> {
    repaired.findings().damage().iter().map(|damage| damage.lost_records()).collect()
}

#[test]
fn a_sound_journal_is_left_alone() {
    let (journal, _) = Journal::with_goal();
    let before = journal.bytes();
    assert!(repair(&journal.path).unwrap().findings().is_sound());
    assert_eq!((journal.bytes(), journal.file_names()), (before, vec!["journal".to_owned()]));
}

#[test]
fn a_torn_write_is_set_aside_without_a_new_file() {
    let (journal, mut store) = Journal::with_goal();
    say(&mut store, "half written");
    journal.spoil("half written");
    let repaired = repair(&journal.path).unwrap();
    assert!(repaired.findings().torn_write().unwrap().saved_to().unwrap().exists());
    assert_eq!(repaired.original(), None);
    assert!(verify(&journal.path).unwrap().is_sound());
}

#[test]
fn the_commits_after_damage_are_kept_and_the_state_is_called_inexact() {
    let (journal, mut store) = Journal::with_goal();
    ["first", "second", "third"].into_iter().for_each(|text| drop(say(&mut store, text)));
    journal.spoil("second");
    assert!(matches!(Store::open(&journal.path), Err(Error::Damaged { .. })));

    let repaired = repaired(&journal);
    assert_eq!((lost(&repaired), repaired.is_state_exact()), (vec![Some(1)], false));
    assert_eq!(messages(&journal.open()), ["first", "third"]);
}

#[test]
fn a_later_snapshot_restores_the_exact_state_and_an_export_keeps_it() {
    let (journal, mut store) = Journal::with_goal();
    say(&mut store, "only in the snapshot");
    pass_a_snapshot(&mut store);
    say(&mut store, "after");
    journal.spoil("only in the snapshot");

    assert!(repaired(&journal).is_state_exact());
    assert_eq!(journal.open().state(), store.state());
    let copy = Journal::new();
    import(&copy.path, export(&journal.open()).as_bytes(), IfNotEmpty::Refuse).unwrap();
    assert_eq!(copy.open().state(), store.state());
}

#[test]
fn a_lost_header_loses_no_record() {
    let (journal, mut store) = Journal::with_goal();
    say(&mut store, "hello");
    let before = history(&store);
    let mut bytes = journal.bytes();
    bytes[..24].fill(0);
    fs::write(&journal.path, bytes).unwrap();

    let repaired = repaired(&journal);
    assert_eq!((lost(&repaired), repaired.is_state_exact()), (vec![Some(0)], true));
    assert_eq!(history(&journal.open()), before);
}

#[test]
fn the_outcome_of_a_goal_whose_creation_is_lost_is_not_given_to_the_one_before() {
    let (journal, mut store) = Journal::with_goal();
    store.dispatch(Command::replace(current(&store), new_goal(2, "The second"))).unwrap();
    complete(&mut store);
    assert_eq!(store.state().goal().unwrap().status(), Status::Complete);
    journal.spoil("The second");

    assert!(!repaired(&journal).is_state_exact());
    assert_eq!(journal.open().state().goal(), None);
}

#[test]
fn a_file_that_is_no_journal_is_never_overwritten() {
    let journal = Journal::new();
    for (number, text) in [(1, "Dear diary, this is no journal at all.\n"), (2, &"\0".repeat(100))]
    {
        fs::write(&journal.path, text).unwrap();
        assert!(matches!(Store::open(&journal.path), Err(Error::Damaged { offset: 0, .. })));
        let repaired = repaired(&journal);
        assert_eq!((lost(&repaired), repaired.is_state_exact()), (vec![None], false));
        assert!(repaired.original().unwrap().ends_with(format!("journal.original-{number}")));
    }
}

#[test]
fn an_open_store_moves_to_the_repaired_file() {
    let (journal, mut store) = Journal::with_goal();
    ["first", "second", "third"].into_iter().for_each(|text| drop(say(&mut store, text)));
    let mut follower = journal.open();
    journal.spoil("second");
    repaired(&journal);

    say(&mut store, "fourth");
    assert!(follower.refresh().unwrap());
    assert_eq!(messages(&follower), ["first", "third", "fourth"]);
}

#[test]
fn repair_and_import_wait_for_the_host_to_leave() {
    let (journal, mut store) = Journal::with_goal();
    store.attach(Host::Resident).unwrap();
    assert!(matches!(repair(&journal.path), Err(Error::LeaseHeld)));
    let imported = import(&journal.path, export(&store).as_bytes(), IfNotEmpty::Replace);
    assert!(matches!(imported, Err(Error::LeaseHeld)));
    assert_eq!(journal.file_names(), ["journal", "journal.lease"]);
}
