//! `GOAL_LOG`, the diagnostic log.

use std::fs::{self, File};

use serde_json::json;

use crate::harness::{Outcome, Running};
use crate::hook_chat::Chat;

/// A Stop event whose folder is gone. The hook drops that error, and goes by its own folder.
fn stop_in_a_lost_folder(level: Option<&str>) -> Outcome {
    let chat = Chat::with_goal(&[]);
    let event = chat.0.out().join("event");
    fs::write(&event, chat.event(json!({"cwd": chat.0.out().join("gone")}))).unwrap();
    let mut hook = chat.0.command(&["hook", "stop"]);
    hook.stdin(File::open(event).unwrap()).envs(level.map(|level| ("GOAL_LOG", level)));
    let outcome = Running::start(&mut hook).wait().exits(0);

    let answer = outcome.json();
    assert_eq!(answer["decision"], "block");
    assert!(answer["reason"].as_str().unwrap().contains("paint the fence"), "{answer}");
    assert!(!outcome.stdout.contains("cannot enter"), "{answer}");
    outcome
}

#[test]
fn a_dropped_error_goes_to_stderr_and_leaves_the_answer_of_a_hook_whole() {
    let log = stop_in_a_lost_folder(Some("debug")).stderr;
    let line = log.lines().find(|line| line.contains("cannot enter the agent's folder")).unwrap();
    assert!(line.contains("hook/stop.rs") && line.contains("No such file"), "{line}");
}

#[test]
fn nothing_is_logged_unless_it_is_asked_for() {
    for level in [None, Some(""), Some("error")] {
        assert_eq!(stop_in_a_lost_folder(level).stderr, "", "{level:?}");
    }
}

#[test]
fn the_json_of_a_command_is_the_same_with_the_log() {
    let chat = Chat::with_goal(&[]);
    chat.say("Hello.").blocks("turn 1");
    chat.work("One board.").blocks("turn 2");
    let workspace = chat.0.workspace();
    fs::remove_dir_all(&workspace).unwrap();
    let diff = |level| {
        let mut diff = chat.0.command(&["-C", workspace.to_str().unwrap(), "diff", "--json"]);
        Running::start(diff.current_dir("/").env("GOAL_LOG", level)).wait().exits(0)
    };
    let logged = diff("debug");
    assert!(logged.stderr.contains("cannot find the current folder"), "{}", logged.stderr);
    assert_eq!(logged.json()["files"][0]["path"], "board-0");
    assert_eq!(logged.stdout, diff("").stdout);
}
