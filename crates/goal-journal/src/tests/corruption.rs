//! Bytes that changed after they were committed.

use super::{Sample, open, verify};
use crate::frame::{Head, Kind};
use crate::history::History;
use crate::log::Log;
use crate::testing::Workload;
use crate::testing::disk::Disk;
use crate::{Error, Position, codec};

/// Opening a changed file may fail, or miss damage that it has no need to read, or report a torn
/// last commit. It may not give an older state without a word.
fn assert_never_silently_wrong(sample: &Sample, file: &[u8], what: &str) {
    match open(file) {
        Ok(log) => {
            let len = log.torn().map_or(usize::MAX, |torn| torn.offset() as usize);
            assert_eq!((log.state().clone(), log.end().sequence), sample.within(len), "{what}");
            assert!(len >= sample.steps[sample.steps.len() - 2].end, "{what}: too much was torn");
        }
        Err(error) => assert!(matches!(error, Error::Damaged { .. }), "{what}: {error}"),
    }
}

#[test]
fn every_single_bit_flip_is_found() {
    let sample = Sample::small();
    let mut file = [&sample.bytes[..], &[0; 16]].concat();
    assert!(verify(&file).unwrap().is_sound());
    for (byte, bit) in (0..file.len()).flat_map(|byte| (0..8).map(move |bit| (byte, bit))) {
        let what = format!("bit {bit} of byte {byte}");
        file[byte] ^= 1 << bit;
        let findings = verify(&file).unwrap();
        let damage = findings.damage().iter().map(|damage| (damage.offset(), damage.size()));
        let torn = findings.torn_write().map(|torn| (torn.offset(), torn.size()));
        let [(offset, size)] = damage.chain(torn).collect::<Vec<_>>()[..] else {
            panic!("{what}: {findings:?}")
        };
        // A torn write is measured to its last byte that is not zero.
        assert!((offset..=offset + size).contains(&(byte as u64)), "{what}: {findings:?}");
        if byte % 8 == bit {
            assert_never_silently_wrong(&sample, &file, &what);
        }
        file[byte] ^= 1 << bit;
    }
}

#[test]
fn zeros_before_a_good_frame_are_damage_and_never_a_short_history() {
    let sample = Sample::small();
    let last_frame = sample.steps[sample.steps.len() - 2].end;
    for start in (0..last_frame - 40).step_by(7) {
        for len in [40, 512, usize::MAX] {
            let mut file = sample.bytes.clone();
            file[start..start.saturating_add(len).min(last_frame)].fill(0);
            let what = format!("{len} zeros at {start}");
            assert!(!verify(&file).unwrap().damage().is_empty(), "{what}");
            assert_never_silently_wrong(&sample, &file, &what);
            if let Ok(log) = open(&file) {
                for history in [History::after(&log, Position::START), History::backward(&log)] {
                    assert!(matches!(history.last(), Some(Err(Error::Damaged { .. }))), "{what}");
                }
            }
        }
    }
}

#[test]
fn two_bad_frames_at_the_end_are_more_than_a_crash_explains() {
    let Sample { mut bytes, steps } = Sample::small();
    let [.., third_last, second_last, last] = &steps[..] else { panic!() };
    bytes[second_last.end - 9] ^= 1;
    bytes[last.end - 9] ^= 1;
    let disk = Disk::holding(0, &bytes);
    let error = Log::new(disk.storage()).begin().err().unwrap();
    assert!(matches!(error, Error::Damaged { offset, .. } if offset == third_last.end as u64));
    assert_eq!(disk.machine().operations, 0, "damage is left as it is");
}

#[test]
fn a_frame_is_valid_only_where_it_was_written() {
    let Sample { bytes, steps } = Sample::small();
    let [.., second_last, last] = &steps[..] else { panic!() };
    let log = open(&[&bytes[..], &bytes[second_last.end..]].concat()).unwrap();
    assert_eq!(log.end().sequence, last.records);
    assert_eq!(log.torn().map(|torn| torn.offset()), Some(bytes.len() as u64));
}

#[test]
fn a_gap_in_the_sequence_is_damage_from_either_end() {
    let Sample { mut bytes, .. } = Sample::small();
    let whole = open(&bytes).unwrap();
    let state = codec::encode(std::slice::from_ref(whole.state())).unwrap();
    let (offset, sequence) = (whole.end().offset, whole.end().sequence + 1);
    let head = Head::new(offset, Kind::Snapshot, sequence, 0, &state).unwrap();
    bytes.extend(head.frame(whole.reader(0).salt, &state));
    let log = open(&bytes).unwrap();
    for history in [History::after(&log, Position::START), History::backward(&log)] {
        assert!(matches!(history.last(), Some(Err(Error::Damaged { .. }))));
    }
}

#[test]
fn an_open_log_notices_that_its_history_was_taken_away() {
    let sample = Sample::small();
    let lost_from = sample.steps[sample.steps.len() - 2].end;
    let shorten = |file: &mut Vec<u8>| file.truncate(lost_from);
    let blank = |file: &mut Vec<u8>| file[lost_from..].fill(0);
    for spoil in [&shorten as &dyn Fn(&mut Vec<u8>), &blank] {
        let disk = Disk::holding(0, &sample.bytes);
        let mut log = Log::new(disk.storage());
        let records = Workload::new(0).next_commit(&sample.within(usize::MAX).0);
        log.begin().unwrap().commit(records).unwrap();
        spoil(&mut disk.machine().cache);
        assert!(matches!(log.begin().err(), Some(Error::Damaged { .. })));
        assert!(matches!(log.refresh(), Err(Error::Damaged { .. })));
    }
}

#[test]
fn opening_and_seeking_read_little_of_a_long_journal() {
    let mut workload = Workload::new(3);
    let sample =
        Sample::of(|log| (log.end().offset < 4 << 20).then(|| workload.next_commit(log.state())));
    let disk = Disk::holding(0, &sample.bytes);
    let bytes_read = || std::mem::take(&mut disk.machine().bytes_read);
    let mut log = Log::new(disk.storage());
    log.glance().unwrap();
    assert_eq!(log.state(), &sample.steps.last().unwrap().state);
    assert!(bytes_read() < 200_000);

    assert_eq!(History::backward(&log).take(3).count(), 3);
    assert!(bytes_read() < 100_000);

    let all: Vec<_> = History::after(&log, Position::START).map(Result::unwrap).collect();
    for (skipped, expected) in all.iter().enumerate().step_by(37) {
        bytes_read();
        let first = History::after(&log, (skipped as u64).into()).next().unwrap().unwrap();
        assert_eq!(&first, expected);
        assert!(bytes_read() < 800_000, "after {skipped}");
    }
}
