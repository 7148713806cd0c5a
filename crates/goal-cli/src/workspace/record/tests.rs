use std::fs;
use std::path::Path;

use goal_core::{GoalId, Recorded, TreeId};

use super::{Archive, Limits, Recorder, Restoration, Spared};
use crate::error::Result;
use crate::workspace::Fingerprinter;

fn state_of(workspace: &Path, recorder: &mut Recorder, limits: Limits) -> Result<TreeId> {
    let goal = (GoalId::from_u128(1), &Recorded::default());
    Ok(recorder.take(&mut Fingerprinter::new(workspace), goal, limits)?.recording.tree().clone())
}

#[test]
fn it_leaves_room_on_the_disk_and_a_state_that_fails_takes_none() {
    let (workspace, record) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    let mut noise = vec![0; 6_000_000];
    blake3::Hasher::new().finalize_xof().fill(&mut noise);
    fs::write(workspace.path().join("noise"), noise).unwrap();
    let mut recorder = Recorder::new(Archive::open(record.path()).unwrap());
    for (limits, cause) in [
        (Limits { spare_disk_bytes: u64::MAX, ..Limits::NONE }, "too full"),
        (Limits { store_bytes: 5_000_000, ..Limits::NONE }, "size limit"),
    ] {
        let error = state_of(workspace.path(), &mut recorder, limits).unwrap_err();
        assert!(error.cause.contains(cause), "{error}");
        assert!(Archive::size(record.path()) < 100_000, "{cause}");
    }
    state_of(workspace.path(), &mut recorder, Limits::NONE).unwrap();
}

#[test]
fn a_file_that_is_edited_after_the_present_was_recorded_is_left_alone() {
    let (workspace, home) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    let file = |name: &str| workspace.path().join(name);
    let write = |names: &[&str], text| {
        names.iter().for_each(|name| fs::write(file(name), text).unwrap());
    };
    let mut recorder = Recorder::new(Archive::open(&home.path().join("record")).unwrap());
    let mut take = || state_of(workspace.path(), &mut recorder, Limits::NONE).unwrap();
    write(&["changed", "deleted", "untouched"], "first");
    let start = take();
    fs::remove_file(file("deleted")).unwrap();
    write(&["added", "changed", "untouched"], "second");
    let present = take();

    let way_back = recorder.archive.compare(&present, &start).unwrap();
    let mut restoration = Restoration::of_work(way_back);
    let edited = ["added", "changed", "deleted"];
    write(&edited, "third");
    restoration.apply(&recorder.archive, workspace.path()).unwrap();
    assert_eq!(restoration.left_alone, edited.map(|name| (name.into(), Spared::Edited)));
    assert_eq!(edited.map(|name| fs::read_to_string(file(name)).unwrap()), ["third"; 3]);
    assert_eq!(fs::read_to_string(file("untouched")).unwrap(), "first");
}
