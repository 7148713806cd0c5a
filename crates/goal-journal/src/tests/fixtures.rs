//! What recovery makes of the committed files in `tests/fixtures`.

use std::path::Path;
use std::{fs, slice};

use goal_core::{Budget, FORMAT_VERSION, Host, State, Task};
use serde_json::{Value, json};

use super::{export, fixture_folder, fixtures, frames, open, variants};
use crate::frame::{FileHeader, HEAD_LEN, LAYOUT_VERSION, TRAILER_LEN};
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
fn golden_journals_and_their_exports_read_as_they_always_did() {
    for (name, bytes) in fixtures(true) {
        let stored = fs::read_to_string(fixture_folder().join(format!("{name}.jsonl"))).unwrap();
        let expected: Vec<Value> = json_lines(&stored).into_iter().map(in_todays_form).collect();
        assert_eq!(json_lines(&export(&bytes)), expected, "the journal {name}");

        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("journal");
        import(&path, stored.as_bytes(), IfNotEmpty::Refuse).unwrap();
        let imported = fs::read(&path).unwrap();
        assert_eq!(json_lines(&export(&imported)), expected, "the export {name}");
    }
}

fn json_lines(text: &str) -> Vec<Value> {
    text.lines().map(|line| line.parse().unwrap()).collect()
}

/// A line of an earlier export, with today's version and today's variant of `Snapshot`.
fn in_todays_form(line: Value) -> Value {
    if line.get("goalJournal").is_some() {
        return json!({"goalJournal": {"version": FORMAT_VERSION}});
    }
    if let Some(fields) = line.pointer("/anchor/V2") {
        return json!({"anchor": {"V3": fields}});
    }
    let Some(mut fields) = line.pointer("/anchor/V1").cloned() else { return line };
    fields["extras"] = json!([]);
    json!({"anchor": {"V3": fields}})
}

#[test]
fn golden_records_fold_as_they_always_did() {
    for (_, bytes) in fixtures(true) {
        let mut folded = State::default();
        for (_, content) in frames(&bytes) {
            if let Content::Snapshot(state) = &content {
                assert_eq!(&folded, state);
            }
            content.apply_to(&mut folded);
        }
    }
}

#[test]
fn golden_journals_encode_as_they_always_did() {
    for (name, bytes) in fixtures(true) {
        let salt = open(&bytes).unwrap().reader(0).salt;
        let mut written = FileHeader::encode(LAYOUT_VERSION, salt);
        for (head, content) in frames(&bytes) {
            let stored = &bytes[head.offset as usize + HEAD_LEN..head.end() as usize - TRAILER_LEN];
            match content {
                Content::Commit(records) => assert_eq!(codec::encode(&records).unwrap(), stored),
                Content::Snapshot(state) | Content::Anchor(state) => {
                    let encoded = codec::encode(slice::from_ref(&state)).unwrap();
                    assert_eq!(encoded, as_snapshot_v3(stored));
                }
            }
            written.extend(head.frame(salt, stored));
        }
        assert!(written == bytes, "{name} would now be framed differently");
    }
}

/// A `Snapshot::V1` (tag 0) or `V2` (tag 1) becomes a `V3` (tag 2). The first gains an empty list of extras.
fn as_snapshot_v3(payload: &[u8]) -> Vec<u8> {
    match payload {
        [0, fields @ ..] => [&[2], fields, &[0]].concat(),
        [1, fields @ ..] => [&[2], fields].concat(),
        _ => payload.to_vec(),
    }
}

#[test]
fn golden_journals_have_every_variant_of_every_stored_enum() {
    let types = StoredTypes::trace().unwrap();
    let mut missing = variants::all(&types);
    assert!(missing.contains(&("Event", "Created")) && missing.contains(&("Work", "Checkpoint")));
    // Variants are found by writing a value again, and these are only read. The golden
    // journals of formats 1 and 2 have them.
    missing.remove(&("Snapshot", "V1"));
    missing.remove(&("Snapshot", "V2"));
    for (_, bytes) in fixtures(true) {
        missing = &missing - &variants::in_journal(&types, &bytes);
    }
    assert!(missing.is_empty(), "add a golden journal, as the format's page says, for {missing:?}");
}
