//! How much a log reads, writes and syncs.

use goal_core::{Actor, Event, Record, Timestamp};

use crate::frame::Kind;
use crate::log::{Log, PREALLOCATION};
use crate::testing::Workload;
use crate::testing::disk::Disk;

/// A record that leaves the state small.
fn filler(bytes: usize) -> Vec<Record> {
    let event = Event::CheckpointFailed { reason: "x".repeat(bytes) };
    vec![Record { at: Timestamp::default(), actor: Actor::Runtime, event }]
}

#[test]
fn a_steady_commit_is_one_write_and_one_sync() {
    let disk = Disk::new(0);
    let mut log = Log::new(disk.storage());
    let mut workload = Workload::new(0).terse();
    log.begin().unwrap();
    let before = disk.machine().operations;
    for _ in 0..5 {
        let records = workload.next_commit(log.state());
        log.begin().unwrap().commit(records).unwrap();
        log.begin().unwrap().commit(Vec::new()).unwrap();
    }
    assert_eq!(disk.machine().operations - before, 10);
    assert!(disk.machine().bytes_read < 200, "the zeros are not read again");
    assert_eq!(disk.machine().cache.len() as u64, PREALLOCATION);
}

#[test]
fn a_follower_syncs_what_is_new_and_nothing_else() {
    let disk = Disk::new(0);
    let (mut writer, mut follower) = (Log::new(disk.storage()), Log::new(disk.storage()));
    let mut poll = || {
        let before = disk.machine().operations;
        let is_new = follower.refresh().unwrap();
        (is_new, disk.machine().operations - before)
    };
    assert_eq!(poll(), (false, 0));
    writer.begin().unwrap();
    assert!(!poll().0, "a header is no news");
    writer.begin().unwrap().commit(filler(1)).unwrap();
    assert_eq!([poll(), poll()], [(true, 1), (false, 0)]);
}

#[test]
fn a_snapshot_is_due_by_count_alone_and_by_bytes_alone() {
    for (bytes, commits) in [(1, 64), (12 << 10, 3)] {
        let mut log = Log::new(Disk::new(0).storage());
        let snapshots = (1..=2 * commits).filter(|_| {
            log.begin().unwrap().commit(filler(bytes)).unwrap();
            log.reader(0).frame_before(log.end()).unwrap().kind() == Some(Kind::Snapshot)
        });
        assert_eq!(snapshots.collect::<Vec<_>>(), [commits, 2 * commits]);
    }
}
