//! What recovery makes of the committed files in `tests/fixtures`.

use std::fs;
use std::path::Path;

use goal_core::{Budget, Host, State, Task};

use super::{contents, fixtures, open, variants};
use crate::fold::Fold;
use crate::frame::{FileHeader, Kind, LAYOUT_VERSION};
use crate::reader::Content;
use crate::testing::StoredTypes;
use crate::{Error, Findings, IfNotEmpty, Store, codec, import, repair, verify};

#[test]
fn recovery_reports_the_same_of_each_fixture() {
    for (name, bytes) in fixtures(false) {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("journal");
        fs::write(&path, &bytes).unwrap();
        let mut report = vec![
            line("open", Store::open_existing(&path).map(|store| describe_store(&store.unwrap()))),
            line("verify", verify(&path).map(|findings| describe_findings(&findings))),
        ];
        assert_eq!(fs::read(&path).unwrap(), bytes, "reading changed {name}");

        let repaired = repair(&path).map(|repaired| {
            let exact = if repaired.is_state_exact() { "exact" } else { "inexact" };
            let kept = repaired
                .original()
                .or(repaired.findings().torn_write().and_then(|torn| torn.saved_to()));
            format!("{exact} state, kept {:?}", kept.and_then(Path::file_name))
        });
        let attached = Store::open(&path)
            .and_then(|mut store| store.attach(Host::Resident).map(|_| describe_store(&store)));
        if attached.is_err() {
            assert_eq!(fs::read(&path).unwrap(), bytes, "a refusal changed {name}");
        }
        report.extend([line("repair", repaired), line("attach", attached)]);
        insta::with_settings!({ omit_expression => true, prepend_module_to_snapshot => false }, {
            insta::assert_snapshot!(name, report.join("\n"));
        });
    }
}

fn line(step: &str, outcome: Result<String, Error>) -> String {
    match outcome {
        Ok(text) => format!("{step}: {text}"),
        Err(Error::Damaged { offset, .. }) => format!("{step}: refused, damaged at byte {offset}"),
        Err(Error::NewerVersion { .. }) => format!("{step}: refused, newer version"),
        Err(error) => panic!("{step}: {error}"),
    }
}

fn describe_store(store: &Store) -> String {
    let torn = store.recovery().map(|torn| format!("\n  {torn}")).unwrap_or_default();
    format!("{} records; {}{torn}", store.position(), describe_state(store.state()))
}

fn describe_state(state: &State) -> String {
    let Some(goal) = state.goal() else { return "no Goal".to_owned() };
    let task = match state.task() {
        Some(Task::Turn(turn)) => format!("{} turn {}", turn.kind(), turn.number()),
        Some(Task::Verify(verification)) => {
            format!("verify {:?}", verification.proposal().reason())
        }
        other => format!("{other:?}"),
    };
    let [turns, tokens, time] =
        [Budget::Turns, Budget::Tokens, Budget::Time].map(|budget| goal.meter(budget).used());
    let (status, messages) = (goal.status(), goal.unanswered_messages().count());
    format!(
        "{status}, {turns} turns, {tokens} tokens, {time} ms, {messages} messages; task: {task}"
    )
}

fn describe_findings(findings: &Findings) -> String {
    let torn = findings.torn_write().map(ToString::to_string);
    let faults = findings.damage().iter().map(ToString::to_string).chain(torn);
    let intact = format!("{} records in {} commits", findings.records(), findings.commits());
    [intact].into_iter().chain(faults).collect::<Vec<_>>().join("\n  ")
}

#[test]
fn golden_journals_read_as_they_always_did() {
    for (name, bytes) in fixtures(true) {
        let log = open(&bytes).unwrap();
        let mut export = Vec::new();
        crate::transfer::export(&log, &mut export).unwrap();
        insta::with_settings!({ omit_expression => true, prepend_module_to_snapshot => false }, {
            insta::assert_snapshot!(name, String::from_utf8_lossy(&export));
        });

        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("journal");
        import(&path, &export[..], IfNotEmpty::Refuse).unwrap();
        let mut again = Vec::new();
        Store::open(&path).unwrap().export(&mut again).unwrap();
        assert!(again == export, "JSON loses something");
    }
}

#[test]
fn golden_records_encode_and_fold_as_they_always_did() {
    for (_, bytes) in fixtures(true) {
        let mut folded = State::default();
        for (content, payload) in contents(&bytes) {
            match &content {
                Content::Commit(records) => assert_eq!(codec::encode(records).unwrap(), payload),
                Content::Snapshot(state) => assert_eq!(&folded, state),
                Content::Anchor(_) => {}
            }
            content.apply_to(&mut folded);
        }
    }
}

#[test]
fn golden_journals_are_written_again_byte_for_byte() {
    for (name, bytes) in fixtures(true) {
        let salt = open(&bytes).unwrap().reader(0).salt;
        let (mut fold, mut written) = (Fold::default(), FileHeader::encode(LAYOUT_VERSION, salt));
        for (content, _) in contents(&bytes) {
            let frame = match &content {
                Content::Commit(records) => fold.commit_frame(salt, records),
                Content::Snapshot(_) => fold.state_frame(salt, Kind::Snapshot),
                Content::Anchor(state) => {
                    fold.state = state.clone();
                    fold.state_frame(salt, Kind::Anchor)
                }
            };
            let frame = frame.unwrap();
            content.apply_to(&mut fold.state);
            fold.pass(&frame.head);
            written.extend(frame.bytes);
        }
        assert!(written == bytes, "{name} would now be written differently");
    }
}

#[test]
fn golden_journals_have_every_variant_of_every_stored_enum() {
    let types = StoredTypes::trace().unwrap();
    let mut missing = variants::all(&types);
    assert!(missing.contains(&("Event", "Created")) && missing.contains(&("Work", "Checkpoint")));
    if types.enums["Extra"].is_empty() {
        missing.remove(&("Snapshot", "V2"));
    }
    for (_, bytes) in fixtures(true) {
        missing = &missing - &variants::in_journal(&types, &bytes);
    }
    assert!(missing.is_empty(), "add a golden journal, as the format's page says, for {missing:?}");
}
