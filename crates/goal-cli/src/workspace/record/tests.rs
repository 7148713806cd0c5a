use std::collections::HashSet;
use std::fs;

use goal_core::{GoalId, Recorded};

use super::{Archive, Limits, Recorder, Restoration, Spared};
use crate::workspace::Fingerprinter;

#[test]
fn a_file_that_is_edited_after_the_present_was_recorded_is_left_alone() {
    let (workspace, home) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    let file = |name: &str| workspace.path().join(name);
    let write = |names: &[&str], text| {
        names.iter().for_each(|name| fs::write(file(name), text).unwrap());
    };
    let mut recorder = Recorder::new(Archive::open(&home.path().join("record")).unwrap());
    let mut take = || {
        let limits = Limits { file_bytes: u64::MAX, store_bytes: u64::MAX };
        let goal = (GoalId::from_u128(1), &Recorded::default());
        let taken = recorder.take(&mut Fingerprinter::new(&workspace), goal, limits);
        taken.unwrap().recording.tree().clone()
    };
    write(&["changed", "deleted", "untouched"], "first");
    let start = take();
    fs::remove_file(file("deleted")).unwrap();
    write(&["added", "changed", "untouched"], "second");
    let present = take();

    let way_back = recorder.archive.compare(&present, &start).unwrap();
    let mut restoration = Restoration::new(way_back, &HashSet::new(), |_| false);
    let edited = ["added", "changed", "deleted"];
    write(&edited, "third");
    restoration.apply(&recorder.archive, workspace.path()).unwrap();
    assert_eq!(restoration.left_alone, edited.map(|name| (name.into(), Spared::Edited)));
    assert_eq!(edited.map(|name| fs::read_to_string(file(name)).unwrap()), ["third"; 3]);
    assert_eq!(fs::read_to_string(file("untouched")).unwrap(), "first");
}
