//! What is recorded, and `goal diff`.

use std::os::unix::fs::PermissionsExt;

use serde_json::json;

use super::contents;
use crate::harness::{SLEEPER, Sandbox};

#[test]
fn each_turn_has_its_changes_in_the_status_the_log_and_the_diff() {
    let sandbox = Sandbox::new();
    sandbox.write("src/a", "one\ntwo\n");
    sandbox
        .turns(&["echo three >> src/a; echo b > b", "rm b; echo one > src/a; echo é > 'c é'"])
        .says("changed 2 files, +2 -0");
    assert_eq!(sandbox.current()["changes"], json!({"files": 2, "insertions": 1, "deletions": 1}));
    assert_eq!(sandbox.events("workspace_changed")[1]["changes"]["deletions"], 3);
    assert_eq!(sandbox.changed(&[]), ["c é", "src/a"]);
    assert_eq!(sandbox.changed(&["--turn", "1"]), ["b", "src/a"]);
    for narrowed in [&["src/"][..], &["-C", "src", "a"], &["-C", "src", "../src"], &["*/a"]] {
        assert_eq!(sandbox.changed(narrowed), ["src/a"], "{narrowed:?}");
    }
    sandbox.goal(&["diff", "--stat"]).says("changed  +0 -1  src/a\n2 files, +1 -1");
    sandbox.goal(&["diff", "src"]).says("--- a/src/a\n+++ b/src/a\n@@ -1,2 +1 @@\n one\n-two\n");
    sandbox.goal(&["diff", "--turn", "3"]).exits(2).says("from turn 1 to 2");
    sandbox.goal(&["diff", "../out"]).exits(2).says("outside the workspace");
}

#[test]
fn a_cancelled_turn_is_recorded_and_the_users_edit_is_no_turns() {
    let sandbox = Sandbox::new();
    let runner = sandbox.start(&format!("touch cut; {SLEEPER}"), &[]);
    sandbox.read_out("pid");
    sandbox.goal(&["pause"]).exits(0);
    runner.wait().exits(3);
    assert_eq!(sandbox.changed(&["--turn", "1"]), ["cut"]);

    let next = ["resume", "--exec", "touch $GOAL_TURN_NUMBER", "--max-turns", "1"];
    sandbox.goal(&next).exits(4);
    sandbox.write("mine", "x");
    sandbox.goal(&["resume"]).exits(4).says("changed outside any turn: 1 file");
    assert_eq!(sandbox.changed(&["--turn", "3"]), ["3"]);
}

#[test]
fn the_hook_records_too() {
    let sandbox = Sandbox::new();
    sandbox.goal(&["set", "x"]).exits(0);
    let event = json!({"session_id": "one", "stop_hook_active": true}).to_string();
    let stop = || sandbox.goal_with_input(&["hook", "stop"], &event).exits(0);
    stop();
    sandbox.write("first", "x");
    stop();
    sandbox.goal(&["undo"]).exits(6).says("goal pause");
    sandbox.write("second", "x");
    sandbox.goal(&["pause"]).exits(0);
    stop();
    assert_eq!(sandbox.changed(&["--turn", "1"]), ["first"]);
    assert_eq!(sandbox.changed(&["--turn", "2"]), ["second"]);
}

#[test]
fn it_holds_exact_bytes_and_tracked_files_and_needs_nothing_of_git() {
    let sandbox = Sandbox::repository(
        "mkdir -p out/deep .claude; echo kept > out/deep/tracked; echo {} > .claude/settings.json
         git add .; echo out > .gitignore; echo junk > out/junk
         git init -q nested; echo inner > nested/file; git -C nested add .; git -C nested commit -qm first",
    );
    sandbox.shell(
        r#"echo '* text eol=lf filter=spy' > .gitattributes; printf 'a\r\nb\r\n' > crlf
           git config filter.spy.clean "touch $OUT/ran; cat"; git config core.fsmonitor "touch $OUT/ran""#,
    );
    let (before, git) = (sandbox.files(), contents(&sandbox.workspace().join(".git")));
    let edit =
        "for f in crlf out/deep/tracked out/junk nested/file .claude/*; do echo new > $f; done";
    sandbox.turns(&[edit]);
    let changed = [".claude/settings.json", "crlf", "nested/file", "out/deep/tracked"];
    assert_eq!(sandbox.changed(&[]), changed);
    sandbox.goal(&["summary"]).exits(0);
    sandbox.goal(&["undo", "--dry-run"]).exits(0);
    assert_eq!(contents(&sandbox.workspace().join(".git")), git);
    assert!(!sandbox.out().join("ran").exists());

    sandbox.shell("rm -rf .git nested/.git; echo junk > out/junk");
    sandbox.goal(&["undo"]).exits(0);
    assert_eq!(sandbox.files(), before);
}

#[test]
fn a_patch_applies_where_the_workspace_is_a_part_of_a_repository() {
    let sandbox = Sandbox::repository("mkdir app; echo old > app/file");
    sandbox
        .goal(&["-C", "app", "run", "x", "--exec", "echo new > file", "--max-turns", "1"])
        .exits(4);
    assert_eq!(sandbox.changed(&["-C", "app"]), ["file"]);
    sandbox.shell("cd app; $GOAL diff | git apply -R");
    assert_eq!(sandbox.text("app/file").unwrap(), "old\n");
}

#[test]
fn a_goal_that_was_replaced_or_cleared_can_still_be_taken_back() {
    let sandbox = Sandbox::new();
    sandbox.write("notes", "mine");
    sandbox.turns(&["rm notes"]);
    sandbox.goal(&["diff", "--previous"]).exits(6);
    sandbox.turns(&["touch other"]);
    assert_eq!(sandbox.changed(&["--previous", "--turn", "1"]), ["notes"]);
    sandbox.shell("$GOAL diff --previous | git apply -R");
    assert_eq!(sandbox.text("notes").unwrap(), "mine");
    sandbox.goal(&["clear"]).exits(0);
    assert_eq!(sandbox.changed(&["--previous"]), ["other"]);
}

#[test]
fn only_its_owner_can_read_it() {
    let sandbox = Sandbox::new();
    let runner = sandbox.start(SLEEPER, &[]);
    sandbox.read_out("pid");
    let folder = sandbox.record_folder();
    for path in contents(&folder).into_keys().map(|name| folder.join(name)).chain([folder.clone()])
    {
        assert_eq!(path.metadata().unwrap().permissions().mode() & 0o077, 0, "{path:?}");
    }
    drop(runner);
}

#[test]
#[cfg(target_os = "linux")]
fn at_a_terminal_it_is_coloured_paged_and_harmless() {
    let sandbox = Sandbox::new();
    sandbox.turns(&[r"printf 'a\033]0;title\007b\n' > text; printf '\0' > binary"]);
    sandbox.shell(r#"TERM=xterm PAGER='cat > $OUT/paged' script -qec "$GOAL diff" /dev/null"#);
    let paged = sandbox.read_out("paged");
    assert!(
        paged.contains("\u{1b}[32m+ab\u{1b}[0m\n") && paged.contains("Binary files"),
        "{paged:?}"
    );
}

#[test]
fn what_a_plan_merges_into_a_task_as_it_lands_is_not_among_its_changes() {
    let sandbox = Sandbox::with_base_commit();
    let plan = "## a\nuntil: test -e a\n## b\nuntil: test -e b\ncheck: true";
    sandbox.plan(plan, &[("a", "await b.1; touch a"), ("b", "await_landed a; touch b")]);
    sandbox.start_plan(&["--jobs", "2"]).wait().exits(0);
    assert_eq!(sandbox.changed(&["--name", "b"]), ["b"]);
}

#[test]
fn a_renamed_file_is_shown_as_renamed_and_its_patch_applies() {
    let sandbox =
        Sandbox::repository("seq 20 > edited; echo same > 'old name'; echo gone > deleted");
    let start = sandbox.files();
    sandbox.turns(&["mv edited moved; echo 21 >> moved; mv 'old name' 'new name'; rm deleted; echo come > added"]);
    sandbox
        .goal(&["diff", "--stat"])
        .says("renamed  +1 -0  edited -> moved")
        .says("4 files, +2 -1");
    sandbox.goal(&["status"]).says("4 files, +2 -1");
    sandbox.goal(&["summary"]).says("`new name` (renamed from `old name`");
    assert_eq!(sandbox.changed(&["edited"]), ["moved"]);
    sandbox.shell("$GOAL diff | git apply -R");
    assert_eq!(sandbox.files(), start);
}

#[test]
fn an_agents_instructions_and_settings_in_the_project_are_work() {
    let sandbox = Sandbox::repository("touch committed");
    sandbox.turns(&[r#"mkdir .claude; echo rule > .claude/CLAUDE.md; echo '{"model": "big"}' > .claude/settings.json"#]);
    assert_eq!(sandbox.changed(&[]), [".claude/CLAUDE.md", ".claude/settings.json"]);
    sandbox.goal(&["undo"]).exits(0);
    assert_eq!(sandbox.shell("ls -A"), ".git\ncommitted\n");
}

#[test]
fn the_documented_way_takes_back_a_file_that_git_filters() {
    let sandbox = Sandbox::repository(
        "git config filter.lfs.clean 'git hash-object --stdin'; echo '*.bin filter=lfs' > .gitattributes; printf 'a\\0' > model.bin",
    );
    let start = sandbox.files();
    sandbox.turns(&["echo more >> model.bin"]);
    sandbox.shell("$GOAL diff model.bin | git --git-dir=/dev/null apply -R");
    assert_eq!(sandbox.files(), start);
}
