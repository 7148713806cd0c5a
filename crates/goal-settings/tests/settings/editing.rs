//! Saving and removing settings.

use std::{fs, thread};

use goal_settings::{Key, Layer, Scope};

use crate::{Files, file_with, flags, shown};

impl Files {
    fn set(&self, key: Key, words: &[&str]) {
        self.sources().save(Scope::User, &Layer::from_words(key, words).unwrap()).unwrap();
    }

    /// The message, having checked that nothing was written.
    fn refused(&self, scope: Scope, key: Key, words: &[&str]) -> String {
        let contents = || ["user", "workspace"].map(|name| fs::read(self.path(name)).ok());
        let before = contents();
        let error = Layer::from_words(key, words)
            .and_then(|layer| self.sources().save(scope, &layer))
            .unwrap_err();
        assert_eq!(contents(), before);
        self.message(error)
    }
}

#[test]
fn a_new_file_is_nested_and_holds_numbers() {
    let files = Files::new();
    let path = files.path("new/folder/settings.json");
    let sources = files.sources().user_file(&path);
    sources
        .save(Scope::User, &flags(&[(Key::TokenBudget, "1.5m"), (Key::StopHookBlockingCap, "4")]))
        .unwrap();
    assert_eq!(
        fs::read_to_string(path).unwrap(),
        "{\n  \"model\": {\n    \"goalTokenBudget\": 1500000\n  },\n  \"stopHookBlockingCap\": 4\n}\n"
    );
}

#[test]
fn comments_line_endings_and_other_members_stay() {
    let before = "\u{feff}// mine\r\n{\r\n\t\"theme\": 1,\r\n\t\"model\": {\r\n\t\t\"goalMaxTurns\": 5, // few\r\n\t},\r\n}\r\n";
    let files = Files::with_user(before);
    files.set(Key::MaxTurns, &["-1"]);
    files.set(Key::MaxCostUsd, &["2.5"]);
    let after = before.replace("5, // few\r\n", "-1, // few\r\n\t\t\"goalMaxCostUsd\": 2.5,\r\n");
    assert_eq!(files.text("user"), after);
}

#[test]
fn any_command_survives_a_save() {
    let command = "grep \"a\\b\" 'é'\n\t\u{1b}\u{2028} // 完了";
    let files = Files::with_user("// nothing yet");
    files.set(Key::Until, &[command]);
    files.set(Key::Checks, &[command, "make"]);
    files.set(Key::Protect, &[r#"["a", "b"]"#]);
    let settings = files.load();
    assert_eq!(settings.until(), Some(command));
    assert_eq!(settings.checks(), [command, "make"]);
    assert_eq!(settings.protect(), ["a", "b"]);
    assert!(files.text("user").starts_with("// nothing yet"));
}

#[test]
fn what_start_up_would_refuse_is_not_saved() {
    let files = Files::with_user(file_with(Key::Exec, r#""x""#));
    assert!(files.refused(Scope::User, Key::MaxTurns, &["0"]).contains("from 1 to 10000"));
    assert!(files.refused(Scope::User, Key::MaxTurns, &["1", "2"]).contains("takes one value"));
    assert!(files.refused(Scope::User, Key::Agent, &["qwen"]).contains("both name the agent"));
}

#[test]
fn what_start_up_would_ignore_in_a_workspace_is_not_saved() {
    let files = Files::with_user(file_with(Key::MaxTurns, "10"));
    assert!(files.refused(Scope::Workspace, Key::Until, &["make"]).contains("may not set"));
    assert!(files.refused(Scope::Workspace, Key::MaxTurns, &["11"]).contains("only tighten"));
    // The limit is the user's value, not the workspace's own last one.
    for turns in ["3", "9"] {
        files.sources().save(Scope::Workspace, &flags(&[(Key::MaxTurns, turns)])).unwrap();
        assert_eq!(shown(&files.load(), Key::MaxTurns), turns);
    }
}

#[test]
fn setting_a_value_repairs_it() {
    for text in [
        r#"{"model": {"goalMaxTurns": 0}}"#,
        r#"{"model": {"goalMaxTurns": {"a": [1e999]}}}"#,
        r#"{"model": null}"#,
        r#"{"model": {"goalMaxTurns": 1, "goalMaxTurns": 2}}"#,
        r#"{"model.goalMaxTurns": 1, "model": {}, "model": {" goalMaxTurns": 2}}"#,
    ] {
        let files = Files::with_user(text);
        assert!(files.sources().load().is_err(), "{text}");
        files.set(Key::MaxTurns, &["7"]);
        assert_eq!(shown(&files.load(), Key::MaxTurns), "7", "{text}");
    }
}

#[test]
fn several_bad_values_are_repaired_one_at_a_time() {
    let files =
        Files::with_user(r#"{"model": {"goalMaxTurns": 0, "goalMaxCostUsd": "x", "typo": 1}}"#);
    files.set(Key::MaxTurns, &["7"]);
    for name in ["model.goalMaxCostUsd", "model.typo"] {
        assert!(files.sources().unset(Scope::User, name).unwrap());
        assert!(!files.sources().unset(Scope::User, name).unwrap());
    }
    assert_eq!(files.warnings(), [""; 0]);
    assert_eq!(shown(&files.load(), Key::MaxTurns), "7");
}

#[test]
fn a_file_that_cannot_be_understood_is_never_overwritten() {
    for (bytes, cause) in [
        (&b"{\"a\": "[..], "not valid JSON"),
        (b"[1]", "one JSON object"),
        (b"\xff\xfe{\0", "UTF-16"),
    ] {
        let message = Files::with_user(bytes).refused(Scope::User, Key::MaxTurns, &["7"]);
        assert!(message.contains(cause), "{message}");
    }
}

#[test]
fn a_file_with_too_many_members_is_left_to_an_editor() {
    let files = Files::with_user(format!(r#"{{"model": {{{}}}}}"#, r#""a": 1,"#.repeat(1000)));
    assert!(files.refused(Scope::User, Key::MaxTurns, &["7"]).contains("over 1000 members"));
}

#[test]
fn removing_from_no_file_creates_nothing() {
    let files = Files::new();
    let sources = files.sources().user_file(files.path("folder/user"));
    assert!(!sources.unset(Scope::User, "run.until").unwrap());
    assert!(!files.path("folder").exists());
}

#[test]
fn concurrent_edits_lose_nothing_and_readers_see_whole_files() {
    let keys = [Key::TokenBudget, Key::MaxTurns, Key::MaxCostUsd, Key::MaxSessionTurns];
    let files = &Files::new();
    thread::scope(|scope| {
        for key in keys {
            scope.spawn(move || {
                for value in (1..=10).map(|value| value.to_string()) {
                    files.set(key, &[&value]);
                    assert_eq!(shown(&files.load(), key), value);
                }
            });
        }
    });
    assert_eq!(keys.map(|key| shown(&files.load(), key)), ["10"; 4]);
}

#[cfg(unix)]
#[test]
fn a_linked_file_is_edited_where_it_lives_and_keeps_its_mode() {
    use std::os::unix::fs::{PermissionsExt, symlink};

    let files = Files::new();
    let real = files.path("dotfiles/goal.json");
    symlink("dotfiles/goal.json", files.path("user")).unwrap();
    files.set(Key::MaxTurns, &["1"]);
    fs::set_permissions(&real, PermissionsExt::from_mode(0o640)).unwrap();
    files.set(Key::MaxTurns, &["2"]);

    assert!(files.path("user").is_symlink());
    assert!(files.text("dotfiles/goal.json").contains(": 2"));
    assert_eq!(fs::metadata(&real).unwrap().permissions().mode() & 0o777, 0o640);
    assert_eq!(fs::read_dir(files.path("dotfiles")).unwrap().count(), 1);

    fs::set_permissions(&real, PermissionsExt::from_mode(0o440)).unwrap();
    assert!(files.refused(Scope::User, Key::MaxTurns, &["3"]).contains("read-only"));
}
