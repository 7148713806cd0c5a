//! Dispatching, following, recovery and the lease.

use std::fs::{self, File};
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::Duration;

use goal_core::limits::MAX_MESSAGE_BYTES;
use goal_core::{Budget, Command, Event, Host, Refusal, State, Status, ToolResult};
use goal_journal::{Entry, Error, History, Position, Store, new_goal_id, verify};

use crate::support::{Journal, current, export, history, messages, pass_a_snapshot, permit, say};

#[test]
fn a_reopened_store_has_the_state_that_its_history_folds_to() {
    let (journal, mut store) = Journal::with_goal();
    say(&mut store, "before");
    pass_a_snapshot(&mut store);
    say(&mut store, "after");

    let reopened = Store::open_existing(&journal.path).unwrap().unwrap();
    let mut folded = State::default();
    history(&reopened).iter().for_each(|entry| folded.apply(entry.record()));
    assert_eq!((reopened.state(), reopened.position()), (store.state(), store.position()));
    assert_eq!(reopened.state(), &folded);
    assert_eq!(reopened.recovery(), None);
}

#[test]
fn open_existing_creates_nothing() {
    let journal = Journal::new();
    assert!(Store::open_existing(journal.folder().join("no/such")).unwrap().is_none());
    assert!(journal.file_names().is_empty());
}

#[cfg(unix)]
#[test]
fn files_and_folders_are_private() {
    use std::os::unix::fs::PermissionsExt;

    let journal = Journal::new();
    Store::open(journal.folder().join("a/b/journal")).unwrap().take_lease().unwrap();
    let mode =
        |path| fs::metadata(journal.folder().join(path)).unwrap().permissions().mode() & 0o777;
    let modes = ["a", "a/b", "a/b/journal", "a/b/journal.lease"].map(mode);
    assert_eq!(modes, [0o700, 0o700, 0o600, 0o600]);
}

#[test]
fn a_command_is_decided_against_what_others_have_committed() {
    let (journal, mut stale) = Journal::with_goal();
    let seen = current(&stale);
    journal.open().dispatch(Command::edit(seen, "Fix the tests")).unwrap();
    let refusal = stale.dispatch(Command::pause(seen, None)).unwrap_err();
    assert!(matches!(refusal, Error::Refused(Refusal::Conflict { .. })), "{refusal}");
    assert_eq!(stale.state().goal().unwrap().objective(), "Fix the tests");
}

#[test]
fn a_batch_sees_its_own_effects_and_is_refused_whole() {
    let (journal, mut store) = Journal::with_goal();
    let (goal, before, bytes) = (current(&store), store.state().clone(), journal.bytes());
    let twice = [Command::say(goal, "hi"), Command::pause(goal, None), Command::pause(goal, None)];
    assert!(matches!(store.dispatch_all(twice), Err(Error::Refused(Refusal::Invalid { .. }))));
    assert!(store.dispatch(Command::tick()).unwrap().is_empty());
    assert_eq!((store.state(), journal.bytes()), (&before, bytes));

    store.dispatch_all([Command::pause(goal, None), Command::resume(goal)]).unwrap();
    assert_eq!(verify(&journal.path).unwrap().commits(), 2);
}

#[test]
fn a_follower_sees_each_record_once_from_any_position() {
    let (journal, mut writer) = Journal::with_goal();
    let mut follower = journal.open();
    let mut seen = history(&follower);
    for _ in 0..6 {
        assert!(!follower.refresh().unwrap());
        let cursor = follower.position();
        pass_a_snapshot(&mut writer);
        say(&mut follower, "mine");
        say(&mut writer, "theirs");
        assert!(follower.refresh().unwrap());
        seen.extend(follower.read_after(cursor).map(Result::unwrap));
    }
    assert_eq!(seen, history(&writer));
    assert!(writer.read_back().map(Result::unwrap).eq(seen.iter().rev().cloned()));
    for (index, entry) in seen.iter().enumerate() {
        assert_eq!(u64::from(entry.position()), index as u64 + 1);
        assert_eq!(&writer.read_after(entry.position().previous()).next().unwrap().unwrap(), entry);
    }
    assert_eq!(writer.read_after(writer.position()).count(), 0);
    for unknown in [seen.len() as u64 + 1, u64::MAX] {
        let answer: Vec<_> = writer.read_after(Position::from(unknown)).collect();
        assert!(matches!(answer[..], [Err(Error::UnknownPosition(_))]));
    }
}

#[test]
fn a_torn_write_is_reported_by_readers_and_set_aside_by_the_next_writer() {
    let (journal, mut store) = Journal::with_goal();
    say(&mut store, "kept");
    say(&mut store, "half written");
    journal.spoil("half written");
    let torn = journal.bytes();

    let mut store = Store::open_existing(&journal.path).unwrap().unwrap();
    assert_eq!(messages(&store), ["kept"]);
    assert_eq!(store.recovery().unwrap().saved_to(), None);
    assert!(!verify(&journal.path).unwrap().is_sound());
    assert_eq!(journal.bytes(), torn);

    say(&mut store, "next");
    let recovery = store.recovery().unwrap();
    let saved = fs::read(recovery.saved_to().unwrap()).unwrap();
    assert_eq!(saved, torn[recovery.offset() as usize..][..recovery.size() as usize]);
    assert_eq!(messages(&journal.open()), ["kept", "next"]);
    let findings = verify(&journal.path).unwrap();
    assert!(findings.is_sound());
    assert_eq!(findings.set_aside(), [recovery.saved_to().unwrap()]);
}

#[cfg(unix)]
#[test]
fn a_suspended_writer_neither_hangs_a_reader_nor_looks_torn() {
    let (journal, mut store) = Journal::with_goal();
    say(&mut store, "in flight");
    let whole = journal.bytes();
    journal.spoil("in flight");
    let writer = File::open(&journal.path).unwrap();
    writer.lock().unwrap();

    let mut reader = Store::open_existing(&journal.path).unwrap().unwrap();
    assert_eq!((messages(&reader).len(), reader.recovery()), (0, None));
    fs::write(&journal.path, whole).unwrap();
    writer.unlock().unwrap();
    assert!(reader.refresh().unwrap());
    assert_eq!(messages(&reader), ["in flight"]);
}

#[test]
fn nothing_is_committed_to_a_journal_that_was_deleted() {
    let (journal, mut store) = Journal::with_goal();
    fs::remove_file(&journal.path).unwrap();
    let error = store.dispatch(Command::say(current(&store), "into the void")).unwrap_err();
    assert!(matches!(error, Error::Io { .. }), "{error}");
}

#[test]
fn a_large_state_does_not_blow_up_the_file() {
    let (journal, mut store) = Journal::with_goal();
    let message = "m".repeat(MAX_MESSAGE_BYTES);
    (0..8).for_each(|_| drop(say(&mut store, &message)));
    store.attach(Host::Resident).unwrap();
    let evidence =
        Command::add_evidence(permit(&store), ToolResult::ok("sh", "", "e".repeat(7000)));
    (0..60).for_each(|_| drop(store.dispatch_all(vec![evidence.clone(); 10]).unwrap()));

    let payload = export(&store).len();
    let file = journal.bytes().len();
    assert!((payload * 5 / 4..payload * 2).contains(&file), "{file} bytes for {payload}");
    assert_eq!(journal.open().state(), store.state());
}

#[test]
fn a_commit_that_a_reader_would_refuse_is_not_written() {
    let (journal, mut store) = Journal::with_goal();
    let (id, before) = (current(&store).id(), journal.bytes());
    let notes =
        (0..70).map(|n| Command::note(id, "k", Some(format!("{n}{}", "v".repeat(1_000_000)))));
    assert!(matches!(store.dispatch_all(notes), Err(Error::TooLarge { .. })));
    assert_eq!(journal.bytes(), before);
    say(&mut store, "the store goes on");
}

#[test]
fn one_store_at_a_time_holds_the_lease() {
    let (journal, mut first) = Journal::with_goal();
    let mut second = journal.open();
    assert!(!second.is_attached());
    first.attach(Host::Resident).unwrap();
    assert!(first.is_attached() && second.is_attached());
    assert!(matches!(second.attach(Host::Resident), Err(Error::LeaseHeld)));
    assert!(matches!(second.detach(), Err(Error::LeaseHeld)));
    assert!(!has_host_lost(&say(&mut second, "the host is alive")));

    first.detach().unwrap();
    assert!(!first.is_attached());
    assert!(!has_host_lost(&second.attach(Host::Resident).unwrap()));
}

#[test]
fn a_dead_host_is_recorded_before_the_next_command_and_its_downtime_is_free() {
    let (journal, mut host) = Journal::with_goal();
    let last_seen = host.attach(Host::Resident).unwrap()[0].record().at;
    drop(host);

    let mut store = journal.open();
    let pause = Command::pause(current(&store), None);
    let entries = store.dispatch_at(pause, last_seen.after(Duration::from_secs(3600))).unwrap();
    assert_eq!(entries[0].record().event, Event::HostLost);
    let goal = store.state().goal().unwrap();
    assert_eq!((goal.status(), goal.meter(Budget::Time).used()), (Status::Paused, 0));
    assert_eq!(verify(&journal.path).unwrap().commits(), 3);
}

#[test]
fn a_new_lease_does_not_bring_a_dead_host_back_to_life() {
    let (journal, mut host) = Journal::with_goal();
    host.attach(Host::Resident).unwrap();
    host.release_lease();
    let mut successor = journal.open();
    successor.take_lease().unwrap();
    assert!(has_host_lost(&history(&successor)));
    assert_eq!(journal.open().state().host(), None);
}

fn has_host_lost(entries: &[Entry]) -> bool {
    entries.iter().any(|entry| entry.record().event == Event::HostLost)
}

#[test]
fn probes_disturb_neither_each_other_nor_a_starting_host() {
    let (journal, mut host) = Journal::with_goal();
    host.take_lease().unwrap();
    host.release_lease();
    let probe = File::open(journal.folder().join("journal.lease")).unwrap();
    probe.lock_shared().unwrap();
    assert!(!host.is_attached(), "a probe caught in the act is no host");
    probe.unlock().unwrap();

    let done = AtomicBool::new(false);
    thread::scope(|scope| {
        for prober in [journal.open(), journal.open()] {
            let done = &done;
            scope.spawn(move || {
                while !done.load(Ordering::Relaxed) {
                    prober.is_attached();
                }
            });
        }
        let outcome = (0..200).try_for_each(|_| host.take_lease().map(|()| host.release_lease()));
        done.store(true, Ordering::Relaxed);
        outcome.unwrap();
    });
}

#[test]
fn goal_ids_differ_and_handles_cross_threads() {
    fn crosses_threads<T: Send + Sync + 'static>() {}
    crosses_threads::<(Store, History, Error)>();
    assert_ne!(new_goal_id().unwrap(), new_goal_id().unwrap());
}
