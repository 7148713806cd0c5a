//! Ways in which an undo, a check or a second Goal could cost the user a file.

use std::os::unix::fs::PermissionsExt;

use rustix::process::Signal;
use serde_json::json;

use crate::harness::{SLEEPER, Sandbox, assert_ends};

impl Sandbox {
    pub(super) fn permissions(&self, path: &str) -> u32 {
        self.workspace().join(path).metadata().unwrap().permissions().mode() & 0o777
    }

    /// An undo that dies as it writes a file of over 2 MB.
    fn crash_in_undo(&self) {
        self.shell("ulimit -c 0; ulimit -f 2000; ! $GOAL undo");
        self.goal(&["summary"]).says("was cut short");
    }
}

#[test]
fn an_ignored_file_outlasts_the_undo_of_the_line_that_ignored_it() {
    let sandbox = Sandbox::new();
    sandbox.turns(&["touch one", "printf '.env\ndata\n' > .gitignore"]);
    sandbox.shell("echo secret > .env; mkdir data; touch data/a data/b");
    let end = sandbox.files();
    sandbox.goal(&["undo"]).exits(0);
    sandbox.goal(&["undo"]).exits(0).says("left alone: .env").says("left alone: data (");
    assert!(sandbox.text("data/b").is_some() && sandbox.text("one").is_none());
    sandbox.goal(&["redo"]).exits(0);
    sandbox.goal(&["redo"]).exits(0);
    assert_eq!(sandbox.files(), end);
}

#[test]
fn an_ignored_file_outlasts_a_crash_that_has_laid_it_bare() {
    let sandbox = Sandbox::new();
    sandbox.write("large", vec![0; 3_000_000]);
    sandbox.turns(&["echo .env > .gitignore; rm large"]);
    sandbox.write(".env", "secret");
    sandbox.crash_in_undo();
    assert!(sandbox.text(".gitignore").is_none());
    sandbox.goal(&["undo"]).exits(0);
    assert_eq!(sandbox.shell("ls -A"), ".env\nlarge\n");
}

#[test]
fn what_a_crash_has_laid_bare_is_recorded_before_it_is_replaced() {
    let sandbox = Sandbox::new();
    sandbox.write("large", vec![0; 3_000_000]);
    sandbox.turns(&["echo theirs > notes", "echo notes > .gitignore; rm large"]);
    sandbox.write("notes", "mine");
    sandbox.crash_in_undo();
    sandbox.goal(&["undo"]).exits(0);
    assert_eq!(sandbox.text("notes").unwrap(), "theirs\n");
    sandbox.goal(&["redo"]).exits(0);
    assert_eq!(sandbox.text("notes").unwrap(), "mine");
}

#[test]
fn a_read_only_folder_is_no_obstacle_and_a_private_one_comes_back_private() {
    let sandbox = Sandbox::new();
    sandbox.shell("mkdir locked; mkdir -m 700 keys; echo mine | tee locked/file keys/key");
    let start = sandbox.files();
    sandbox.turns(&[
        "rm -r keys; echo x > locked/file; mkdir -p mod/v1; touch mod/v1/a; chmod -R a-w mod locked",
    ]);
    // Permissions do not bind root, unless it gives up the right to pass them by.
    sandbox.shell(
        "[ $(id -u) != 0 ] || as_user='setpriv --bounding-set -dac_override'; $as_user $GOAL undo",
    );
    assert_eq!(sandbox.files(), start);
    assert_eq!([sandbox.permissions("locked"), sandbox.permissions("keys")], [0o755, 0o700]);
}

#[test]
fn what_a_check_does_is_recorded_as_neither_the_agents_work_nor_the_users() {
    let sandbox = Sandbox::repository("touch committed");
    sandbox.write("notes", "mine");
    let start = sandbox.files();
    let check = "rm -f notes; touch report$(ls | wc -l); false";
    sandbox.run("touch work", &["--until", check, "--max-turns", "1"]).exits(4);
    assert_eq!(sandbox.changed(&["--turn", "1"]), ["work"]);
    sandbox.goal(&["resume", "--exec", "rm -f report*", "--until", "false"]).exits(4);
    let summary = sandbox.goal(&["summary"]).says("A check deleted files").says("  - `notes`");
    assert!(!summary.stdout.contains("The agent removed"), "{summary:?}");
    sandbox.goal(&["undo", "--to", "0"]).exits(0);
    assert_eq!(sandbox.files(), start);
}

#[test]
fn under_the_hook_the_record_begins_before_the_agents_first_reply() {
    let sandbox = Sandbox::repository("touch committed");
    sandbox.write("notes", "mine");
    let start = sandbox.files();
    sandbox.goal(&["set", "x"]).exits(0);
    sandbox.shell("git clean -qf");
    sandbox.goal_with_input(&["hook", "stop"], json!({"session_id": "one"}).to_string()).exits(0);
    sandbox.goal(&["pause"]).exits(0);
    sandbox.goal(&["summary"]).says("The agent removed").says("  - `notes`");
    sandbox.goal(&["undo"]).exits(6).says("--to");
    sandbox.goal(&["undo", "--to", "0"]).exits(0);
    assert_eq!(sandbox.files(), start);

    sandbox.goal(&["set", "y", "--replace"]).exits(0);
    sandbox.write("before the runner", "mine");
    sandbox.goal(&["run", "--exec", "touch work", "--max-turns", "1"]).exits(4);
    assert_eq!(sandbox.changed(&[]), ["work"]);
}

#[test]
fn a_score_undoes_a_killed_turn_but_not_what_the_user_has_edited_since() {
    let sandbox = Sandbox::new();
    sandbox.shell("echo 10 > score; echo 0 > bonus");
    let agent = format!("echo 0 > score; touch half; {SLEEPER}");
    let runner = sandbox.start(&agent, &["--maximize", "expr $(cat score) + $(cat bonus)"]);
    let agent = sandbox.read_out("pid");
    runner.signal(Signal::KILL);
    runner.wait();
    assert_ends(&agent);
    sandbox.shell("echo 5 > bonus; echo mine > notes; touch -t 210001010000 bonus notes");
    sandbox
        .goal(&["run", "--exec", "touch ran", "--target", "15"])
        .exits(0)
        .says("edited since or is not recorded: bonus, notes");
    assert_eq!(sandbox.changed(&[]), ["bonus", "notes"]);
    assert_eq!(sandbox.current()["turnCount"], 0);
}

#[test]
fn what_is_edited_while_a_turn_is_scored_stays_in_reach() {
    let sandbox = Sandbox::new();
    let score = "if [ -e 1 ]; then echo mine > notes; fi; echo 1";
    sandbox.run("touch $GOAL_TURN_NUMBER", &["--maximize", score, "--max-turns", "2"]).exits(4);
    assert!(sandbox.files().is_empty());
    sandbox.goal(&["undo", "--to", "1"]).exits(0);
    assert_eq!(sandbox.text("notes").unwrap(), "mine\n");
}

#[test]
fn nothing_is_undone_beside_another_goal_even_in_a_subfolder() {
    let score = ["--maximize", "echo 1"];
    let sandbox = Sandbox::new();
    sandbox.turns(&["mkdir inner"]);
    let inner = sandbox.spawn(&["-C", "inner", "run", "x", "--exec", SLEEPER]);
    sandbox.read_out("pid");
    sandbox.goal(&["undo"]).exits(6).says("inner pause");
    sandbox.run("touch ran", &score).exits(6).says("--worktree");
    sandbox.goal(&[&["set", "x"], &score[..]].concat()).exits(0);
    let event = json!({"session_id": "one"}).to_string();
    sandbox.goal_with_input(&["hook", "stop"], event).exits(0).says("same folder");
    drop(inner);

    let sandbox = Sandbox::new();
    let _scored = sandbox.start(SLEEPER, &score);
    sandbox.read_out("pid");
    sandbox.run("touch ran", &["--name", "other"]).exits(6).says("would undo");
}
