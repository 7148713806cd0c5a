//! Files as people save them, and files that nobody should have.

use std::fs;

use goal_settings::Key;

use crate::{Files, shown};

#[test]
fn a_file_as_people_save_it_reads_like_a_clean_one() {
    for text in [
        r#"{"model": {"goalMaxTurns": 5}}"#,
        "\u{feff}{\r\n  // 五回\r\n  \"model\": {\r\n    \"goalMaxTurns\": 5, /* ok */\r\n  },\r\n}\r\n",
        "\n\t {\u{a0}\" model\" : { \"goalMaxTurns \" : 5 } }  \n\n",
        r#"{"$schema": "settings.schema.json", "model.goalMaxTurns": 5}"#,
        r#"{"model": {"goalMaxTurns": 5}, "model": {"goalMaxCostUsd": 1}}"#,
        r#"{"model": {"goalMaxTurns": 5, "goalMaxTurns": 5.0}}"#,
    ] {
        let settings = Files::with_user(text).load();
        assert_eq!(shown(&settings, Key::MaxTurns), "5", "{text}");
        assert_eq!(settings.warnings(), [], "{text}");
    }
}

#[test]
fn a_file_without_settings_sets_nothing() {
    for text in ["", " \r\n", "\u{feff}", "// later\n", "{}", r#"{"model": {}}"#] {
        assert_eq!(Files::with_user(text).load(), Files::new().load(), "{text:?}");
    }
}

#[test]
fn a_file_of_the_wrong_shape_is_refused_with_its_cause() {
    for (text, message) in [
        ("[]", "user: must hold one JSON object"),
        ("null", "user: must hold one JSON object"),
        (r#"{"model": 5}"#, "user:1: model must be an object"),
        ("{\n\"a\": 1\n\"b\": 2}", "user:2: not valid JSON at column 7: Expected comma"),
        ("{'a': 1}", "user:1: not valid JSON at column 2: Single-quoted"),
        ("{} {}", "user:1: not valid JSON"),
        (&"[".repeat(100_000), "user:1: not valid JSON at column 513: Maximum nesting depth"),
        (&" ".repeat(1024 * 1024 + 1), "user: is larger than the 1024 KiB"),
    ] {
        let error = Files::with_user(text).error();
        assert!(error.starts_with(message), "{error}");
    }
}

#[test]
fn two_values_for_one_setting_are_refused() {
    let files = Files::with_user("{\"model\": {\"goalMaxTurns\": 5},\n\"model.goalMaxTurns\": 50}");
    assert_eq!(files.error(), "user:2: model.goalMaxTurns has another value on line 1; keep one");
}

#[test]
fn utf16_is_named_as_the_cause() {
    for text in ["\u{feff}{}", "{}"] {
        let bytes: Vec<u8> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
        assert!(Files::with_user(bytes).error().contains("UTF-16"));
    }
}

#[test]
fn a_file_that_cannot_be_read_is_an_error() {
    let files = Files::new();
    fs::create_dir(files.path("user")).unwrap();
    assert_eq!(files.error(), "user: cannot be read: it is not a regular file");
    assert!(files.sources().load().unwrap_err().is_io());
}

#[test]
fn unknown_names_are_warned_of_and_the_rest_is_read() {
    let files = Files::with_user(
        r#"{"model": {"goalMaxTurn": 1, "goalMaxTurns": 2},
            "modle": {"goalMaxCostUsd": 3},
            "\u001b[2J": {"a": {"b": 4}}}"#,
    );
    assert_eq!(shown(&files.load(), Key::MaxTurns), "2");
    assert_eq!(
        files.warnings(),
        [
            "user:1: ignored: `model.goalMaxTurn` is not a setting; did you mean `model.goalMaxTurns`?",
            "user:2: ignored: `modle.goalMaxCostUsd` is not a setting; did you mean `model.goalMaxCostUsd`?",
            r"user:3: ignored: `\u{1b}[2J.a` is not a setting",
        ]
    );
}

#[test]
fn a_flood_of_unknown_names_is_summed_up() {
    let members: String = (0..10_000).map(|n| format!("\"name{n}\": 1,\n")).collect();
    let warnings = Files::with_user(format!("{{{members}}}")).warnings();
    assert_eq!(warnings[25..], ["user: ignored: 9975 more entries"]);
}

#[test]
fn inspecting_finds_every_error_and_keeps_the_good_values() {
    let files = Files::with_user(r#"{"model": {"goalMaxTurns": 0, "goalMaxCostUsd": 2}}"#)
        .with("workspace", r#"{"stopHookBlockingCap": "many"}"#);
    let (settings, errors) = files.sources().inspect();
    let found: Vec<_> = errors.iter().map(|error| (error.origin().as_str(), error.key())).collect();
    assert_eq!(
        found,
        [("user", Some(Key::MaxTurns)), ("workspace", Some(Key::StopHookBlockingCap))]
    );
    assert_eq!(shown(&settings, Key::MaxCostUsd), "2");
}
