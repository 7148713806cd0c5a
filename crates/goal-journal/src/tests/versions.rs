//! Earlier versions are read, today's is written, and a later one is refused.

use std::{fs, slice};

use goal_core::{Command, FORMAT_VERSION, Record};

use super::{fixture_folder, fixtures, frames, open};
use crate::frame::{HEAD_LEN, Head, TRAILER_LEN};
use crate::testing::shapes::specimens;
use crate::{Error, Store, codec, repair, verify};

/// The version that the latest release writes.
const RELEASED_VERSION: u8 = 2;
/// How many golden journals the latest release has.
const RELEASED_GOLDENS: usize = 5;

fn fixture(name: &str) -> Vec<u8> {
    fs::read(fixture_folder().join(format!("{name}.journal"))).unwrap()
}

fn versions(bytes: &[u8]) -> Vec<u8> {
    frames(bytes).iter().map(|(head, _)| head.version).collect()
}

#[test]
fn no_variant_is_added_to_a_released_version() {
    let has_released_version =
        |bytes: &[u8]| versions(bytes).iter().all(|&version| version <= RELEASED_VERSION);
    let count = fixtures(true).iter().filter(|(_, bytes)| has_released_version(bytes)).count();
    assert_eq!(count, RELEASED_GOLDENS, "raise FORMAT_VERSION, and write the new journal again");
}

#[test]
fn what_records_fold_to_survives_a_snapshot() {
    let in_a_turn = open(&fixture("crash-in-turn")).unwrap().state().clone();
    let records: Vec<Record> = specimens().collect();
    for run in records.windows(4) {
        let mut state = in_a_turn.clone();
        run.iter().for_each(|record| state.apply(record));
        let stored = codec::encode(slice::from_ref(&state)).unwrap();
        assert_eq!(codec::decode(&stored, 1), Some(vec![state]), "a field has no extra");
    }
}

#[test]
fn an_earlier_journal_keeps_its_frames_and_goes_on_in_todays_version() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("journal");
    let before = fixture("clean");
    fs::write(&path, &before).unwrap();

    Store::open(&path).unwrap().dispatch(Command::suggest("Fix the docs")).unwrap();

    let after = fs::read(&path).unwrap();
    assert!(after.starts_with(&before));
    let mut versions = versions(&after);
    versions.dedup();
    assert_eq!(versions, [1, FORMAT_VERSION]);
    assert!(verify(&path).unwrap().is_sound());
}

#[test]
fn the_next_version_is_refused_even_if_its_payload_would_decode() {
    let clean = fixture("clean");
    let salt = open(&clean).unwrap().reader(0).salt;
    let (last, _) = frames(&clean).pop().unwrap();
    let (earlier, frame) = clean.split_at(last.offset as usize);
    let payload = &frame[HEAD_LEN..frame.len() - TRAILER_LEN];
    let newer = Head { version: FORMAT_VERSION + 1, ..last };
    let bytes = [earlier, &newer.frame(salt, payload)].concat();

    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("journal");
    fs::write(&path, &bytes).unwrap();
    for outcome in [Store::open(&path).map(drop), verify(&path).map(drop), repair(&path).map(drop)]
    {
        assert!(matches!(outcome, Err(Error::NewerVersion { .. })), "{outcome:?}");
    }
    assert_eq!(fs::read(&path).unwrap(), bytes);
}
