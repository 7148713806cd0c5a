//! The index says what the journals say, whatever has become of it.

use std::fs;
use std::thread;

use goal_core::{Activity, Budget, Command, Event, GoalId, Host, Status, Timestamp, Tokens};
use goal_journal::index::{Filter, Index, Listing, Tenure};
use goal_journal::{Store, repair};

use crate::support::{Journal, complete, current, new_goal, pass_a_snapshot, permit, say};

fn list(journal: &Journal, filter: &Filter) -> Listing {
    Index::new(journal.folder().join("index")).list([&journal.path], filter).unwrap()
}

fn all(journal: &Journal) -> Listing {
    list(journal, &Filter::default())
}

fn summary(listing: &Listing) -> Vec<(&str, Status, Tenure)> {
    let goals = listing.goals().iter();
    goals.map(|found| (found.goal().objective(), found.goal().status(), found.tenure())).collect()
}

const THREE_GOALS: [(&str, Status, Tenure); 3] = [
    ("Third", Status::Active, Tenure::Current),
    ("Second ÉTÉ 100%", Status::Paused, Tenure::Cleared),
    ("Fix the build", Status::Complete, Tenure::Replaced),
];

/// Calls `between` after each step, so that a test can have the index read bit by bit.
fn three_goals(between: impl Fn(&Journal)) -> (Journal, Store) {
    let (journal, mut store) = Journal::with_goal();
    between(&journal);
    complete(&mut store);
    store.dispatch(Command::replace(current(&store), new_goal(2, THREE_GOALS[1].0))).unwrap();
    between(&journal);
    pass_a_snapshot(&mut store);
    let goal = current(&store);
    store.dispatch_all([Command::pause(goal, None), Command::clear(goal)]).unwrap();
    between(&journal);
    store.dispatch(Command::create(new_goal(3, "Third"))).unwrap();
    (journal, store)
}

#[test]
fn past_goals_are_listed_with_their_stretch_of_the_journal() {
    for (journal, store) in [three_goals(|_| {}), three_goals(|journal| drop(all(journal)))] {
        let listing = all(&journal);
        assert_eq!(summary(&listing), THREE_GOALS);
        let mut next = store.position();
        for found in listing.goals() {
            let first = store.read_after(found.first().previous()).next().unwrap().unwrap();
            assert!(
                matches!(first.record().event, Event::Created { id, .. } if id == found.goal().id())
            );
            assert_eq!(found.last(), next);
            next = found.first().previous();
        }
    }
}

#[test]
fn only_a_changed_journal_is_read_and_no_change_is_missed() {
    let (journal, mut store) = Journal::with_goal();
    for round in 1..=5 {
        say(&mut store, "the file keeps its length");
        let listing = all(&journal);
        assert_eq!(listing.goals()[0].goal().unanswered_messages().count(), round);
        assert_eq!((listing.journals_read(), all(&journal).journals_read()), (1, 0));
    }
    fs::remove_file(&journal.path).unwrap();
    assert!(all(&journal).goals().is_empty());
}

#[test]
fn filters_narrow_the_list() {
    let journal = Journal::new();
    let mut store = journal.open();
    let at = Timestamp::from_millis;
    store.dispatch_at(Command::create(new_goal(1, "Été 100%")), at(10)).unwrap();
    store.dispatch_at(Command::pause(current(&store), None), at(20)).unwrap();
    store.dispatch_at(Command::replace(current(&store), new_goal(2, "Winter")), at(30)).unwrap();
    let any = Filter::default;
    for (filter, expected) in [
        (any().status(Status::Paused), &["Été 100%"][..]),
        (any().status(Status::Paused).status(Status::Active), &["Winter", "Été 100%"]),
        (any().containing("éTÉ"), &["Été 100%"]),
        (any().containing("%"), &["Été 100%"]),
        (any().containing("' OR 1 --"), &[]),
        (any().active_since(at(20)), &["Winter", "Été 100%"]),
        (any().active_since(at(21)), &["Winter"]),
        (any().created_before(at(30)), &["Été 100%"]),
        (any().id(GoalId::from_u128(1)), &["Été 100%"]),
        (any().limit(1), &["Winter"]),
        (any().containing("winter").status(Status::Paused), &[]),
    ] {
        let listing = list(&journal, &filter);
        let found: Vec<_> =
            summary(&listing).into_iter().map(|(objective, ..)| objective).collect();
        assert_eq!(found, expected, "{filter:?}");
    }
}

#[test]
fn late_spend_is_charged_to_the_replaced_goal_which_has_no_host() {
    let (journal, mut store) = Journal::with_goal();
    store.attach(Host::Resident).unwrap();
    let voided = permit(&store);
    store.dispatch(Command::replace(current(&store), new_goal(2, "Next"))).unwrap();
    all(&journal);
    store.dispatch(Command::spend(voided, Tokens::from_total(70))).unwrap();

    let listing = all(&journal);
    let seen = listing.goals().iter().map(|found| {
        let status = found.status(found.updated_at());
        (found.goal().meter(Budget::Tokens).used(), status.attached, status.activity)
    });
    assert_eq!(
        seen.collect::<Vec<_>>(),
        [(0, true, Activity::Running), (70, false, Activity::Idle)]
    );
}

#[test]
fn a_spoiled_index_is_rebuilt_or_done_without() {
    let (journal, _store) = three_goals(|_| {});
    let file = journal.folder().join("index");
    all(&journal);
    let good = fs::read(&file).unwrap();
    let mut altered = good.clone();
    for at in (0..good.len() - 5).filter(|&at| good[at..].starts_with(b"Third")) {
        altered[at] = b'W';
    }
    for spoiled in [&b"not a database"[..], &[], &good[..good.len() / 2], &altered] {
        fs::write(&file, spoiled).unwrap();
        assert_eq!(summary(&all(&journal)), THREE_GOALS);
        assert_eq!(all(&journal).journals_read(), 0);
    }
    fs::remove_file(&file).unwrap();
    fs::create_dir(&file).unwrap();
    assert_eq!(summary(&all(&journal)), THREE_GOALS);
}

#[test]
fn damage_is_reported_every_time_until_it_is_repaired() {
    let (journal, _store) = three_goals(|_| {});
    journal.spoil("it builds");
    for journals_read in [1, 0] {
        let listing = all(&journal);
        assert!(
            matches!(listing.problems(), [problem] if problem.to_string().contains("is damaged at byte"))
        );
        assert_eq!(
            (summary(&listing)[0], listing.journals_read()),
            (THREE_GOALS[0], journals_read)
        );
    }
    repair(&journal.path).unwrap();
    let listing = all(&journal);
    assert_eq!((summary(&listing), listing.problems()), (THREE_GOALS.to_vec(), &[][..]));
}

#[test]
fn a_journal_restored_from_a_backup_is_read_afresh() {
    let (journal, mut store) = Journal::with_goal();
    let backup = journal.bytes();
    store.dispatch(Command::replace(current(&store), new_goal(2, "One way"))).unwrap();
    all(&journal);
    fs::write(&journal.path, backup).unwrap();
    let mut store = journal.open();
    store.dispatch(Command::replace(current(&store), new_goal(3, "Another"))).unwrap();
    let listing = all(&journal);
    assert_eq!((summary(&listing)[0].0, listing.goals().len()), ("Another", 2));
}

#[test]
fn several_listers_share_one_index() {
    let (journal, _store) = three_goals(|_| {});
    thread::scope(|scope| {
        for _ in 0..4 {
            scope.spawn(|| assert_eq!(summary(&all(&journal)), THREE_GOALS));
        }
    });
}
