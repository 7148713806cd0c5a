//! Each value has the lowest version that can hold it, and a journal's version never falls.

use std::path::Path;
use std::{fs, slice};

use goal_core::{Command, FORMAT_VERSION, GoalId, NewGoal, Record, State, Timestamp, decide};

use super::variants::{self, Variants};
use super::{fixture_folder, open};
use crate::fold::Fold;
use crate::frame::{FileHeader, HEAD_LEN, Head, Kind, LAYOUT_VERSION, Salt};
use crate::reader::Boundary;
use crate::testing::shapes::specimens;
use crate::testing::{StoredTypes, Workload, append};
use crate::window::Window;
use crate::{Error, IfNotEmpty, Store, codec, import, repair, verify};

/// Each version that has been released, and the number of the last golden journal that it wrote.
const RELEASED: [(u8, u32); 1] = [(1, 1)];

fn fixture(name: &str) -> Vec<u8> {
    fs::read(fixture_folder().join(format!("{name}.journal"))).unwrap()
}

#[test]
fn a_value_has_the_version_of_the_first_release_that_could_read_it() {
    let types = StoredTypes::trace().unwrap();
    let releases = RELEASED.map(|(version, last)| {
        let goldens = (1..=last).map(|number| fixture(&format!("golden-{number}")));
        let known: Variants =
            goldens.flat_map(|bytes| variants::in_journal(&types, &bytes)).collect();
        (version, known)
    });
    let check = |version: u8, found: Variants| {
        let first = releases.iter().find(|(_, known)| found.is_subset(known));
        assert_eq!(version, first.map_or(FORMAT_VERSION, |(version, _)| *version), "{found:?}");
    };
    for record in specimens::<Record>() {
        check(record.format_version(), variants::in_record(&types, &record));
    }
    for state in specimens::<State>() {
        check(state.format_version(), variants::in_state(&types, &state));
    }
}

#[test]
fn what_records_fold_to_survives_a_snapshot_of_their_own_version() {
    let in_a_turn = open(&fixture("crash-in-turn")).unwrap().state().clone();
    let records: Vec<Record> = specimens().collect();
    for run in records.windows(4) {
        let (mut state, mut version) = (in_a_turn.clone(), 1);
        for record in run {
            state.apply(record);
            version = version.max(record.format_version());
            assert!(state.format_version() <= version, "an older event set a newer field: {run:?}");
        }
        let stored = codec::encode(slice::from_ref(&state)).unwrap();
        assert_eq!(codec::decode(&stored, 1), Some(vec![state]), "a field has no extra");
    }
}

/// Writes a journal of two commits, as if one record of the second needed `version`.
fn raised_to(version: u8, path: &Path) {
    let salt = Salt::new(7);
    let (mut fold, mut bytes) = (Fold::default(), FileHeader::encode(LAYOUT_VERSION, salt));
    let create = Command::create(NewGoal::new(GoalId::from_u128(1), "Fix the build"));
    for (command, version) in [(create, 1), (Command::suggest("Fix the tests"), version)] {
        let records = decide(&fold.state, command, Timestamp::default()).unwrap();
        let version_of = |record: &Record| if record == &records[0] { version } else { 1 };
        let frame = fold.frame(salt, Kind::Commit, &records, version_of).unwrap();
        fold.pass_commit(&frame.head, &records);
        bytes.extend(frame.bytes);
    }
    fs::write(path, bytes).unwrap();
}

/// Commits past two snapshots, each time as a new writer.
fn go_on(path: &Path) {
    let mut workload = Workload::new(1).terse();
    while heads(path).iter().filter(|head| head.kind() == Some(Kind::Snapshot)).count() < 2 {
        append(path, |state| workload.next_commit(state)).unwrap();
    }
    append(path, |state| workload.next_commit(state)).unwrap();
}

fn heads(path: &Path) -> Vec<Head> {
    let log = open(&fs::read(path).unwrap()).unwrap();
    let (mut reader, mut at, mut heads) = (log.reader(Window::FAR), Boundary::FIRST, Vec::new());
    while at != log.end() {
        let head = reader.frame_after(at).unwrap();
        at = Boundary::after(&head);
        heads.push(head);
    }
    heads
}

/// The versions of the frames, without repeats.
fn versions(path: &Path) -> Vec<u8> {
    let mut versions: Vec<u8> = heads(path).iter().map(|head| head.version).collect();
    versions.dedup();
    versions
}

fn export(path: &Path) -> String {
    let mut text = Vec::new();
    Store::open(path).unwrap().export(&mut text).unwrap();
    String::from_utf8(text).unwrap()
}

#[test]
fn a_version_lasts_through_writers_snapshots_export_import_and_repair() {
    for (version, expected) in [(1, &[1][..]), (FORMAT_VERSION, &[1, FORMAT_VERSION])] {
        let folder = tempfile::tempdir().unwrap();
        let [path, copy] = ["journal", "copy"].map(|name| folder.path().join(name));
        raised_to(version, &path);
        go_on(&path);
        assert_eq!(versions(&path), expected);
        assert!(verify(&path).unwrap().is_sound());

        let text = export(&path);
        assert!(text.starts_with(&format!(r#"{{"goalJournal":{{"version":{version}}}}}"#)));
        import(&copy, text.as_bytes(), IfNotEmpty::Refuse).unwrap();
        assert_eq!((&versions(&copy)[..], export(&copy)), (expected, text));

        // Even the loss of the commit that raised it.
        let mut bytes = fs::read(&path).unwrap();
        bytes[heads(&path)[1].offset as usize + HEAD_LEN] ^= 1;
        fs::write(&path, bytes).unwrap();
        assert!(repair(&path).unwrap().original().is_some());
        assert_eq!(versions(&path), expected);
    }
}

#[test]
fn a_store_that_was_open_takes_on_the_version_of_another_writer() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("journal");
    raised_to(FORMAT_VERSION, &path);
    let whole = fs::read(&path).unwrap();
    fs::write(&path, &whole[..heads(&path)[1].offset as usize]).unwrap();
    let mut store = Store::open(&path).unwrap();

    fs::write(&path, whole).unwrap();
    store.dispatch(Command::suggest("Fix the docs")).unwrap();
    assert_eq!(heads(&path)[2].version, FORMAT_VERSION);
}

#[test]
fn the_next_version_is_refused_even_if_its_payload_would_decode() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("journal");
    raised_to(FORMAT_VERSION + 1, &path);
    let before = fs::read(&path).unwrap();
    for outcome in [Store::open(&path).map(drop), verify(&path).map(drop), repair(&path).map(drop)]
    {
        assert!(matches!(outcome, Err(Error::NewerVersion { .. })), "{outcome:?}");
    }
    assert_eq!(fs::read(&path).unwrap(), before);
}
