//! Export and import.

use std::fs;
use std::io::{self, BufReader, Read};

use goal_journal::{Error, IfNotEmpty, Store, import, verify};

use crate::support::{Journal, complete, export, history, pass_a_snapshot, say};

fn eventful() -> (Journal, Store) {
    let (journal, mut store) = Journal::with_goal();
    pass_a_snapshot(&mut store);
    complete(&mut store);
    store.dispatch(goal_core::Command::suggest("two\nlines, \"quoted\", 目標 \u{2028}")).unwrap();
    (journal, store)
}

#[test]
fn export_then_import_gives_the_same_state_history_and_commits() {
    let (journal, store) = eventful();
    let text = export(&store);
    let as_an_editor_saves_it = format!("\u{feff}{}\r\n", text.replace('\n', "\r\n"));
    for input in [&text, &as_an_editor_saves_it, text.trim_end()] {
        let copy = Journal::new();
        let path = copy.folder().join("new/folder/journal");
        let imported = import(&path, input.as_bytes(), IfNotEmpty::Refuse).unwrap();
        assert_eq!((imported.records(), imported.original()), (store.position().into(), None));

        let imported = Store::open(&path).unwrap();
        assert_eq!((imported.state(), history(&imported)), (store.state(), history(&store)));
        assert_eq!(export(&imported), text);
        assert_eq!(verify(&path).unwrap().commits(), verify(&journal.path).unwrap().commits());
    }
}

#[test]
fn a_history_is_replaced_only_on_request_and_is_then_kept() {
    let (_source, source) = eventful();
    let (journal, mut store) = Journal::with_goal();
    say(&mut store, "precious");
    let before = journal.bytes();

    let refused = import(&journal.path, export(&source).as_bytes(), IfNotEmpty::Refuse);
    assert!(matches!(refused, Err(Error::NotEmpty { .. })));
    assert_eq!(journal.bytes(), before);

    let imported = import(&journal.path, export(&source).as_bytes(), IfNotEmpty::Replace).unwrap();
    assert_eq!(fs::read(imported.original().unwrap()).unwrap(), before);
    assert!(store.refresh().unwrap());
    assert_eq!(store.state(), source.state());
}

#[test]
fn what_is_not_a_whole_export_imports_nothing() {
    let text = export(&Journal::with_goal().1);
    let [first, commit, end] = text.lines().collect::<Vec<_>>()[..] else { panic!("{text}") };
    let renamed = commit.replace("Created", "Invented");
    let newer = format!(r#"{{"goalJournal":{{"version":{}}}}}"#, goal_core::FORMAT_VERSION + 1);
    for (lines, expected) in [
        (vec![], "line 1 of the export: an export is UTF-8 text that begins with"),
        (vec![r#"{"goalJournal":{"version":0}}"#], "line 1 of the export: an export is"),
        (vec![commit, end], "line 1 of the export: an export is"),
        (vec![first, commit], "line 3 of the export: it was cut short"),
        (vec![first, &commit[..40]], "line 2 of the export: EOF while parsing"),
        (vec![first, end], "records but has 0"),
        (vec![first, &renamed, end], "line 2 of the export: unknown variant `Invented`"),
        (vec![first, first], "line 2 of the export: a second export begins"),
        (vec![first, commit, end, commit], "line 4 of the export: there is more after its end"),
        (vec![&newer], "written by a newer version"),
        (vec![r#"{"goalJournal":{"version":257}}"#], "written by a newer version"),
    ] {
        let journal = Journal::new();
        let error = import(&journal.path, lines.join("\n").as_bytes(), IfNotEmpty::Replace);
        let message = error.unwrap_err().to_string();
        assert!(message.contains(expected), "{message}");
        assert!(journal.file_names().is_empty());
    }
}

#[test]
fn what_is_no_export_is_refused_from_its_start_however_long_its_line() {
    let first = "{\"goalJournal\":{\"version\":1}}\n";
    let whole = export(&Journal::with_goal().1);
    for (start, line) in [("", 1), (first, 2), (&whole, 4)] {
        let journal = Journal::new();
        let mut rest = io::repeat(b'x').take(1 << 30);
        let input = BufReader::new(start.as_bytes().chain(&mut rest));
        let error = import(&journal.path, input, IfNotEmpty::Refuse).unwrap_err();
        assert!(matches!(error, Error::BadExport { line: at, .. } if at == line), "{error}");
        assert!((1 << 30) - rest.limit() < 2 << 20, "it read on");
        assert!(journal.file_names().is_empty());
    }
}

#[test]
fn a_refusal_quotes_little_of_its_line() {
    let input = format!("{{\"goalJournal\":{{\"version\":1}}}}\n{:?}", "x".repeat(100_000));
    let error = import(Journal::new().path, input.as_bytes(), IfNotEmpty::Refuse).unwrap_err();
    let message = error.to_string();
    assert!(message.contains("unknown variant `xxx") && message.len() < 3_000, "{message}");
}

#[test]
fn a_damaged_history_does_not_export_as_a_whole_one() {
    let (journal, _) = eventful();
    journal.spoil("Fix the build");
    let mut text = Vec::new();
    assert!(matches!(journal.open().export(&mut text), Err(Error::Damaged { offset: 24, .. })));
    assert!(import(Journal::new().path, &text[..], IfNotEmpty::Refuse).is_err());
}

#[test]
fn a_follower_is_told_of_an_import_even_of_the_same_length() {
    let (_journal, mut store) = eventful();
    import(store.path(), export(&store).as_bytes(), IfNotEmpty::Replace).unwrap();
    assert_eq!([store.refresh().unwrap(), store.refresh().unwrap()], [true, false]);
}
