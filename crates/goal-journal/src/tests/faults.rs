//! Failing operations, full disks and power cuts.

use super::Sample;
use crate::Error;
use crate::log::{Log, PREALLOCATION};
use crate::testing::disk::{Disk, Fault};
use crate::testing::schedule::World;
use crate::testing::{Tally, Workload, run_schedule};

#[test]
fn seeded_crash_schedules_keep_every_promise() {
    let mut tally = Tally::default();
    for seed in 0..400 {
        run_schedule(seed, &mut tally).unwrap();
    }
    let Tally { commits, failures, full_disks, power_cuts, torn_writes, unacknowledged_kept } =
        tally;
    let counts = [commits, failures, full_disks, power_cuts, torn_writes, unacknowledged_kept];
    assert!(counts.iter().all(|&count| count > 50), "too tame: {tally:?}");
}

#[test]
fn every_operation_may_fail_or_be_the_last() {
    let run = |faults: Vec<(usize, Fault)>, cut_power: bool| {
        let mut tally = Tally::default();
        let mut world = World::new(7, &mut tally);
        world.disk.machine().faults.clone_from(&faults);
        for turn in 0..24 {
            world.commit(turn / 4 % 2).unwrap_or_else(|broken| panic!("{faults:?}: {broken}"));
            if world.just_failed && cut_power {
                world.cut_power().unwrap_or_else(|broken| panic!("{faults:?}: {broken}"));
            }
        }
        let operations = world.disk.machine().operations;
        world.finish().unwrap_or_else(|broken| panic!("{faults:?}: {broken}"));
        operations
    };
    for operation in 0..run(Vec::new(), false) {
        for fault in [Fault::Error, Fault::Death] {
            run(vec![(operation, fault)], false);
            run(vec![(operation, fault)], true);
        }
    }
}

#[test]
fn a_file_cut_at_any_byte_recovers_the_commits_before_the_cut() {
    let sample = Sample::small();
    for cut in 0..=sample.bytes.len() {
        let short = &sample.bytes[..cut];
        // The file has only a header until the first commit, so zeros never follow half of one.
        let padded = [short, &[0; 300][..if cut < 24 { 0 } else { 300 }]].concat();
        for file in [short, &padded] {
            let kept = file.iter().zip(&sample.bytes).take_while(|(a, b)| a == b).count();
            let disk = Disk::holding(0, file);
            let mut log = Log::new(disk.storage());
            log.begin().unwrap_or_else(|error| panic!("cut at {cut}: {error}"));
            assert_eq!(
                (log.state().clone(), log.end().sequence),
                sample.within(kept),
                "cut at {cut}"
            );

            let machine = disk.machine();
            assert_eq!(machine.set_aside.len(), usize::from(log.torn().is_some()));
            if let Some((offset, bytes)) = machine.set_aside.first() {
                let (saved, rest) = file[*offset as usize..].split_at(bytes.len());
                assert!(saved == bytes && rest.iter().all(|&byte| byte == 0), "cut at {cut}");
            } else {
                assert!(file.iter().skip(log.end().offset as usize).all(|&byte| byte == 0));
            }
        }
    }
}

#[test]
fn a_failed_sync_poisons_the_log_and_is_never_retried() {
    let disk = Disk::new(0);
    let mut log = Log::new(disk.storage());
    let records = Workload::new(0).next_commit(log.state());
    log.begin().unwrap();
    let write = disk.machine().operations;
    disk.machine().faults.push((write + 1, Fault::Error));

    let failure = log.begin().unwrap().commit(records).unwrap_err();
    assert!(matches!(failure, Error::Io { action: "sync", .. }), "{failure}");
    assert_eq!(disk.machine().operations, write + 3, "a write, a sync and taking the write back");
    assert!(matches!(log.begin().err(), Some(Error::Poisoned)));
    assert!(matches!(log.refresh(), Err(Error::Poisoned)));
    assert_eq!(disk.machine().operations, write + 3);
}

#[test]
fn a_full_disk_has_its_own_error_and_the_same_log_goes_on() {
    let disk = Disk::new(0);
    disk.machine().capacity = PREALLOCATION as usize + 100;
    let mut log = Log::new(disk.storage());
    let mut workload = Workload::new(0);
    let (records, error) = loop {
        let records = workload.next_commit(log.state());
        if let Err(error) = log.begin().unwrap().commit(records.clone()) {
            break (records, error);
        }
    };
    assert!(matches!(error, Error::DiskFull { .. }), "{error}");
    assert!(super::verify(&disk.machine().cache).unwrap().is_sound());

    let before = log.end().sequence;
    disk.machine().capacity = usize::MAX;
    let entries = log.begin().unwrap().commit(records).unwrap();
    assert_eq!(u64::from(entries[0].position()), before + 1);
}
