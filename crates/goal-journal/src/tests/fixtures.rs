//! What recovery makes of the committed files in `tests/fixtures`.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use goal_core::{Budget, Host, State, Task};
use serde_json::{Value, to_value};

use super::{fixture_folder, open};
use crate::frame::{HEAD_LEN, TRAILER_LEN};
use crate::reader::{Boundary, Content};
use crate::testing::StoredTypes;
use crate::testing::shapes::{Name, Shape};
use crate::window::Window;
use crate::{Error, Findings, IfNotEmpty, Store, codec, import, repair, verify};

/// The names and bytes of the fixtures that are, or are not, golden journals.
fn fixtures(golden: bool) -> Vec<(String, Vec<u8>)> {
    let files = fs::read_dir(fixture_folder()).unwrap().map(|entry| entry.unwrap().path());
    let named = files.map(|path| {
        (path.file_stem().unwrap().to_str().unwrap().to_owned(), fs::read(path).unwrap())
    });
    let found: Vec<_> = named.filter(|(name, _)| name.starts_with("golden") == golden).collect();
    assert!(!found.is_empty());
    found
}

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

/// Each frame's content with its payload.
fn contents(bytes: &[u8]) -> Vec<(Content, &[u8])> {
    let log = open(bytes).unwrap();
    let (mut reader, mut at, mut contents) = (log.reader(Window::FAR), Boundary::FIRST, Vec::new());
    while at != log.end() {
        let head = reader.frame_after(at).unwrap();
        at = Boundary::after(&head);
        let payload = &bytes[head.offset as usize + HEAD_LEN..head.end() as usize - TRAILER_LEN];
        contents.push((reader.content(&head).unwrap(), payload));
    }
    contents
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
fn golden_journals_have_every_variant_of_every_stored_enum() {
    let types = StoredTypes::trace().unwrap();
    let variants = types
        .enums
        .iter()
        .flat_map(|(&name, variants)| variants.iter().map(move |(variant, _)| (name, *variant)));
    let mut missing: BTreeSet<(Name, Name)> = variants.collect();
    assert!(missing.contains(&("Event", "Created")) && missing.contains(&("Work", "Checkpoint")));
    for (_, bytes) in fixtures(true) {
        for (content, _) in contents(&bytes) {
            let (shape, value) = match content {
                Content::Commit(records) => {
                    (Shape::List(Shape::Named("Record").into()), to_value(records))
                }
                Content::Snapshot(state) | Content::Anchor(state) => {
                    (Shape::Named("Snapshot"), to_value(state))
                }
            };
            strike_variants(&types, &shape, &value.unwrap(), &mut missing);
        }
    }
    assert!(missing.is_empty(), "add a golden journal, as fixture_writer.rs says, for {missing:?}");
}

fn strike_variants(
    types: &StoredTypes,
    shape: &Shape,
    value: &Value,
    missing: &mut BTreeSet<(Name, Name)>,
) {
    let parts: Vec<(&Shape, Value)> = match (shape, value) {
        (Shape::Named(name), _) if let Some(variants) = types.enums.get(name) => {
            let is_this =
                |(variant, _): &&(Name, Shape)| value == variant || value.get(variant).is_some();
            let (variant, shape) = variants.iter().find(is_this).unwrap();
            missing.remove(&(name, variant));
            vec![(shape, value[variant].clone())]
        }
        (Shape::Named(name), _) => vec![(&types.structs[name], value.clone())],
        (Shape::Option(item), _) if !value.is_null() => vec![(item, value.clone())],
        (Shape::List(item), Value::Array(values)) => {
            values.iter().map(|value| (&**item, value.clone())).collect()
        }
        (Shape::Tuple(items), Value::Array(values)) => items.iter().zip(values.clone()).collect(),
        (Shape::Map(key, item), Value::Object(entries)) => entries
            .iter()
            .flat_map(|(name, value)| [(&**key, name.as_str().into()), (item, value.clone())])
            .collect(),
        (Shape::Fields(fields), _) => {
            fields.iter().map(|(name, shape)| (shape, value[name].clone())).collect()
        }
        _ => Vec::new(),
    };
    parts.iter().for_each(|(shape, value)| strike_variants(types, shape, value, missing));
}
