//! `goal undo` and `goal redo`.

use std::os::unix::fs::PermissionsExt;

use rustix::process::Signal;

use crate::harness::{SLEEPER, Sandbox, assert_ends};

#[test]
fn work_that_git_destroyed_comes_back_and_redo_keeps_the_users_later_edits() {
    let sandbox = Sandbox::repository("echo committed > tracked");
    sandbox.shell("echo mine >> tracked; mkdir empty; echo secret > key; chmod 600 key");
    let start = sandbox.files();
    sandbox.turns(&[
        "git reset -q --hard; git clean -qfd",
        "echo 2 > two; git add .; git commit -qm two",
    ]);
    sandbox.write("later", "edit");
    let (end, head, used) = (sandbox.files(), sandbox.shell("git log"), sandbox.current());

    sandbox
        .goal(&["undo", "--to", "0", "--dry-run"])
        .exits(0)
        .says("key")
        .says("Nothing was changed");
    assert_eq!((sandbox.files(), sandbox.current()), (end.clone(), used.clone()));
    sandbox.goal(&["undo"]).exits(0).says("undid turn 2").says("later").says("commits made");
    sandbox.goal(&["undo"]).exits(0).says("undid turn 1");
    assert_eq!((sandbox.files(), sandbox.shell("git log")), (start, head));
    assert_eq!(
        sandbox.workspace().join("key").metadata().unwrap().permissions().mode() & 0o777,
        0o600
    );
    assert_eq!(sandbox.current()["turnCount"], used["turnCount"]);
    assert!(sandbox.changed(&[]).is_empty());
    sandbox.goal(&["undo"]).exits(6).says("nothing to undo");
    sandbox.goal(&["undo", "--to", "3"]).exits(2).says("from 0 to 2");

    sandbox.goal(&["redo"]).exits(0);
    sandbox.goal(&["redo"]).exits(0);
    assert_eq!(sandbox.files(), end);
    sandbox.goal(&["redo"]).exits(6);
}

#[test]
fn ignored_files_stay_whatever_happens_to_the_rules() {
    let sandbox = Sandbox::new();
    sandbox.shell(
        "printf '.env\ndeps\n*.o\n' > .gitignore; mkdir deps; touch .env deps/a; echo mine > notes",
    );
    let mut expected = sandbox.files();
    sandbox.turns(&[
        "mkdir new; touch new/a.c new/a.o",
        "echo notes > .gitignore; echo theirs > notes",
    ]);
    assert_eq!(sandbox.changed(&[]), [".gitignore", "new/a.c", "new/a.o", "notes"]);
    sandbox.goal(&["undo"]).exits(0);
    sandbox.goal(&["undo"]).exits(0);
    expected.extend(
        sandbox
            .files()
            .into_iter()
            .filter(|(path, _)| path.ends_with("new") || path.ends_with("a.o")),
    );
    assert_eq!(sandbox.files(), expected);
    assert!(sandbox.text("new/a.o").is_some());
}

#[test]
fn a_folder_with_ignored_files_does_not_give_way_to_a_file() {
    let sandbox = Sandbox::new();
    sandbox.shell("echo '*.o' > .gitignore; echo file > thing");
    sandbox.turns(&["rm thing; mkdir thing; touch thing/a.o other"]);
    sandbox.goal(&["undo"]).exits(0).says("left alone: thing");
    assert!(sandbox.text("thing/a.o").is_some() && sandbox.text("other").is_none());
}

#[test]
fn nothing_is_written_through_a_link() {
    let sandbox = Sandbox::new().unconfined();
    sandbox.shell("mkdir folder; for f in folder/file soft hard; do echo ours > $f; done; echo theirs > $OUT/file");
    let start = sandbox.files();
    sandbox.turns(&["rm -r *; ln -s $OUT folder; ln -s $OUT/file soft; ln $OUT/file hard"]);
    sandbox.goal(&["undo"]).exits(0);
    assert_eq!((sandbox.files(), sandbox.read_out("file")), (start, "theirs\n".into()));
}

#[test]
fn it_is_refused_while_any_turn_runs_and_works_once_the_runner_is_dead() {
    let sandbox = Sandbox::new();
    sandbox
        .goal(&["run", "x", "--name", "other", "--exec", "touch other", "--max-turns", "1"])
        .exits(4);
    let agent = format!("touch half; goal undo 2> $OUT/said; echo $? > $OUT/code; {SLEEPER}");
    let runner = sandbox.start(&agent, &[]);
    let agent = sandbox.read_out("pid");
    assert_eq!(sandbox.read_out("code"), "6\n");
    assert!(sandbox.read_out("said").contains("only the user"));
    sandbox.goal(&["undo"]).exits(6).says("goal pause");
    sandbox.goal(&["undo", "--name", "other"]).exits(6).says("same folder");

    runner.signal(Signal::KILL);
    runner.wait();
    assert_ends(&agent);
    sandbox.goal(&["undo", "--dry-run"]).exits(0).says("half");
    sandbox.goal(&["undo"]).exits(0).says("undid turn 1");
    assert!(sandbox.text("half").is_none());
}

#[test]
fn the_next_prompt_alone_tells_of_it() {
    let sandbox = Sandbox::new();
    let agent = "cat > $OUT/$GOAL_TURN_NUMBER; touch $GOAL_TURN_NUMBER";
    sandbox.run(agent, &["--max-turns", "1"]).exits(4);
    sandbox.goal(&["undo", "--to", "1"]).exits(0);
    sandbox.goal(&["resume"]).exits(4);
    let tells = |turn| sandbox.read_out(turn).contains("returned to the end of turn 1");
    assert_eq!(["2", "3", "4"].map(tells), [false, true, false]);
}
