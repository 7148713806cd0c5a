//! The record when a Goal is cleared, a runner is killed or a folder is deleted.

use std::fs;

use rustix::process::Signal;
use serde_json::json;

use super::noise;
use crate::harness::{SLEEPER, Sandbox, assert_ends, assert_has};

impl Sandbox {
    /// Starts a Goal whose agent runs `script`, and kills its runner after that.
    pub(super) fn kill_after(&self, script: &str, options: &[&str]) {
        let runner = self.start(&format!("{script}; {SLEEPER}"), options);
        let agent = self.read_out("pid");
        runner.signal(Signal::KILL);
        runner.wait();
        assert_ends(&agent);
        self.shell("rm $OUT/pid");
    }

    fn worktree(&self) -> String {
        self.shell("echo $GOAL_HOME/worktrees/*/*/x").trim().to_owned()
    }
}

#[test]
fn a_turn_that_a_clear_or_a_replacement_ends_is_recorded_and_a_scores_attempt_undone() {
    let ways: [&[&str]; 2] = [&["clear"], &["set", "y", "--replace", "--exec", "exit 1"]];
    for (way, is_killed, is_scored) in
        [(0, false, false), (1, false, true), (0, true, true), (1, true, false), (0, false, true)]
    {
        let sandbox = Sandbox::new();
        sandbox.write("draft", "mine");
        let options: &[&str] = if is_scored { &["--maximize", "echo 1"] } else { &[] };
        if is_killed {
            sandbox.kill_after("rm draft", options);
            sandbox.goal(ways[way]).exits(0);
        } else {
            let runner = sandbox.start(&format!("rm draft; {SLEEPER}"), options);
            sandbox.read_out("pid");
            sandbox.goal(ways[way]).exits(0);
            assert_eq!(sandbox.changed(&["--previous", "--turn", "1"]), ["draft"]);
            assert_eq!(runner.wait().stdout.contains("new Goal: y"), way == 1);
        }
        assert_eq!(sandbox.changed(&["--previous", "--turn", "1"]), ["draft"]);
        assert_eq!(sandbox.text("draft").is_some(), is_scored, "{way} {is_killed}");
    }
}

#[test]
fn what_an_earlier_goal_removed_is_still_told_and_can_be_brought_back() {
    let sandbox = Sandbox::repository("echo .env > .gitignore");
    sandbox.shell("echo mine | tee draft .env");
    sandbox.run("rm -f draft .env", &["--max-turns", "1"]).exits(4);
    sandbox.shell("mkdir notes; echo later | tee notes/later own");
    sandbox
        .goal(&["resume", "--exec", "rm -rf notes; touch one; echo GOAL COMPLETE: yes"])
        .exits(0);
    sandbox.turns(&["echo second > two"]);
    let end = sandbox.files();
    sandbox.goal(&["summary"]).says("The Goal before this one").says("`draft`").says("`.env`");
    sandbox.goal(&["summary", "--previous"]).says("The agent removed").says("`draft`");

    sandbox.goal(&["undo", "--previous"]).exits(0);
    assert_eq!(
        sandbox.shell("cat .env draft notes/later own two; ls | wc -l"),
        "mine\nmine\nlater\nlater\nsecond\n4\n"
    );
    assert!(!sandbox.goal(&["summary"]).stdout.contains("The Goal before"));
    sandbox.goal(&["redo", "--previous"]).exits(0);
    assert_eq!(sandbox.files(), end);
    sandbox.write("one", "edited");
    sandbox.goal(&["undo", "--previous"]).exits(0).says("left alone: one (edited since)");
}

#[test]
fn a_start_that_could_not_be_recorded_is_said_to_be_missing() {
    let sandbox = Sandbox::new();
    sandbox.goal(&["config", "set", "record.maxStoreMegabytes", "1"]).exits(0);
    sandbox.write("draft", noise(0, 2_000_000));
    sandbox.turns(&["rm draft", "touch work"]);
    sandbox.goal(&["diff"]).exits(0).says("start is missing");
    sandbox.goal(&["summary"]).says("start is missing");
    sandbox.goal(&["undo", "--to", "0"]).exits(2).says("start is missing");
    sandbox.goal(&["undo"]).exits(0).says("undid turn 2").says("start is missing");
}

#[test]
fn an_edit_that_the_users_own_undo_took_back_is_not_the_agents_doing() {
    let sandbox = Sandbox::repository("echo base > file");
    sandbox.turns(&["echo agent >> file"]);
    sandbox.shell("echo mine >> file");
    sandbox.goal(&["undo"]).exits(0);
    let summary = sandbox.goal(&["summary"]).says("`goal redo` returns it").says("  - `file`");
    assert!(!summary.stdout.contains("The agent removed"), "{summary:?}");
    sandbox.goal(&["redo"]).exits(0);
    assert!(!sandbox.goal(&["summary"]).stdout.contains("  - `file`"));
}

#[test]
fn both_attempts_at_a_scored_turn_are_told_apart_read_and_restored() {
    let sandbox = Sandbox::new();
    let options = ["--maximize", "ls | wc -l", "--target", "1"];
    let runner = sandbox.start(&format!("echo 1 > first; {SLEEPER}"), &options);
    sandbox.read_out("pid");
    sandbox.goal(&["pause"]).exits(0);
    runner.wait();
    sandbox.goal(&["resume", "--exec", "echo 2 > second"]).exits(0);
    let turns = sandbox.goal(&["summary", "--json"]).json()["turns"].take();
    assert_has(&turns[0], json!({"turn": 1, "attempt": 1, "undone": true}));
    assert_has(&turns[1], json!({"turn": 1, "attempt": 2, "undone": false}));
    assert_eq!(sandbox.changed(&["--turn", "1", "--attempt", "1"]), ["first"]);
    assert_eq!(sandbox.changed(&["--turn", "1"]), ["second"]);
    sandbox.goal(&["undo", "--to", "1", "--attempt", "1"]).exits(0);
    assert_eq!(sandbox.shell("ls"), "first\n");
}

#[test]
fn a_deleted_worktree_is_rebuilt_by_a_resume_or_an_undo() {
    let sandbox = Sandbox::repository("echo results > .gitignore; touch old");
    let agent = "echo $GOAL_TURN_NUMBER | tee -a work results; rm -f old";
    sandbox.run(agent, &["--worktree", "--max-turns", "1"]).exits(4);
    let worktree = sandbox.worktree();
    fs::remove_dir_all(&worktree).unwrap();
    sandbox.goal(&["undo"]).exits(0).says("rebuilt");
    assert_eq!(
        sandbox.shell(&format!("cd {worktree}; cat work results; ls")),
        "1\n1\nresults\nwork\n"
    );
    sandbox.shell("rm -r $GOAL_HOME/worktrees");
    sandbox.goal(&["resume", "--exec", "test -e results && echo GOAL COMPLETE: yes"]).exits(0);
    assert_eq!(sandbox.git("diff --name-status HEAD goal/x"), "D\told\nA\twork");
}

#[test]
fn a_deleted_project_is_rebuilt_by_a_resume_or_an_undo() {
    let sandbox = Sandbox::new();
    sandbox.shell("echo .env > .gitignore; echo mine | tee .env draft");
    let start = sandbox.files();
    sandbox.run("echo $GOAL_TURN_NUMBER >> work", &["--max-turns", "1"]).exits(4);
    let folder = sandbox.workspace();
    let elsewhere = sandbox.out();
    fs::remove_dir_all(&folder).unwrap();
    let undo = ["-C", folder.to_str().unwrap(), "undo", "--to", "0"];
    sandbox.goal_in(elsewhere, &undo).exits(0).says("rebuilt");
    assert_eq!(sandbox.files(), start);

    sandbox.goal(&["redo"]).exits(0);
    sandbox.goal(&["summary"]).exits(0);
    fs::remove_dir_all(&folder).unwrap();
    fs::create_dir(&folder).unwrap();
    sandbox.goal(&["resume", "--exec", "echo GOAL COMPLETE: yes"]).exits(0).says("rebuilt");
    assert_eq!(sandbox.shell("cat .env draft work"), "mine\nmine\n1\n2\n");

    sandbox.goal(&["clear"]).exits(0);
    fs::remove_dir_all(&folder).unwrap();
    sandbox
        .goal_in(sandbox.out(), &["-C", folder.to_str().unwrap(), "undo", "--previous"])
        .exits(0);
    assert_eq!(sandbox.files(), start);
}

#[test]
fn a_killed_turns_edit_is_the_progress_of_the_turn_that_runs_again() {
    let sandbox = Sandbox::new();
    sandbox.kill_after("touch work", &["--no-progress-limit", "1"]);
    sandbox.goal(&["run", "--exec", "true"]).exits(3);
    let progress =
        sandbox.events("turn_finished").into_iter().map(|it| it["progress"].as_u64().unwrap());
    assert_eq!(progress.take(2).collect::<Vec<_>>(), [1, 0]);
}

#[test]
fn after_any_two_crashes_an_undo_or_a_redo_ends_in_the_documented_state() {
    for last in ["undo", "redo"] {
        for crashes in ["undo redo", "undo undo", "whole-undo redo", "whole-undo redo undo"] {
            let sandbox = Sandbox::new();
            sandbox.shell("mkdir locked; truncate -s 3M locked/large; truncate -s 2M b; echo 0 > a; chmod a-w locked");
            let turn = |n: u8| format!("echo {n} | tee a z; echo {n} | tee -a b locked/large");
            sandbox.turns(&[&turn(1), &turn(2)]);
            // In blocks of 512 bytes. The first crash comes at the larger file, the second at the smaller.
            let mut limits = [5000, 2000].into_iter();
            for command in crashes.split(' ') {
                match command {
                    "whole-undo" => sandbox.shell("$GOAL undo"),
                    _ => sandbox.shell(&format!(
                        "ulimit -c 0; ulimit -f {}; ! $GOAL {command}",
                        limits.next().unwrap()
                    )),
                };
            }
            sandbox.goal(&[last]).exits(0);
            let expected = if last == "undo" { "1\n1\n1\nlarge\n" } else { "2\n2\n2\nlarge\n" };
            assert_eq!(
                sandbox.shell("cat a z; tail -c 2 locked/large; ls -A locked"),
                expected,
                "{crashes} {last}"
            );
            assert_eq!(sandbox.permissions("locked"), 0o555);
            sandbox.shell("chmod u+w locked");
        }
    }
}

#[test]
fn a_removed_worktree_keeps_a_submodules_results_and_not_what_its_checks_built() {
    let sandbox = Sandbox::repository(
        "git init -q $OUT/part; echo results > $OUT/part/.gitignore; git -C $OUT/part add -A; git -C $OUT/part commit -qm part
         git config --global protocol.file.allow always; git submodule -q add $OUT/part part; printf 'dist\nbuild\n' > .gitignore",
    );
    let agent =
        "mkdir -p part/results build; echo precious | tee part/results/run build/notes; touch work";
    let check = "mkdir -p dist; echo built > dist/bundle; test -e work";
    sandbox
        .run(agent, &["--worktree", "--setup", "git submodule update --init", "--until", check])
        .exits(0);
    assert_eq!(
        sandbox.shell("cd $GOAL_HOME/worktrees/*/*/x.ignored/*; find . -type f | sort"),
        "./build/notes\n./part/results/run\n"
    );
}

#[test]
fn doctor_counts_and_prune_frees_all_and_first_names_the_only_copies() {
    let sandbox = Sandbox::repository("echo results > .gitignore");
    fs::write(sandbox.out().join("noise"), noise(0, 1_000_000)).unwrap();
    sandbox
        .run("cp $OUT/noise results; touch work", &["--worktree", "--until", "test -e work"])
        .exits(0);
    sandbox
        .run("cp $OUT/noise work", &["--worktree", "--max-turns", "1", "--name", "left"])
        .exits(4);
    let disk = || sandbox.goal(&["doctor", "--json"]).json()["disk"].take();
    for (kind, least) in [("setAside", 1), ("worktree", 1), ("record", 1), ("total", 3)] {
        assert!(disk()[format!("{kind}Bytes")].as_u64().unwrap() >= least * 1_000_000, "{kind}");
    }
    sandbox.goal(&["prune"]).exits(0).says("Nothing to free");
    let first = sandbox.goal(&["prune", "--all"]).exits(0).says("x.ignored");
    assert!(first.stdout.starts_with("Each of these may be the only copy"), "{first:?}");
    assert_eq!(sandbox.changed(&["--name", "left"]), ["work"]);

    sandbox.goal(&["clear", "--name", "left"]).exits(0);
    sandbox.goal(&["prune", "--all", "--dry-run"]).exits(0).says("the worktree of a Goal");
    assert!(disk()["worktreeBytes"].as_u64().unwrap() > 1_000_000);
    sandbox.goal(&["prune", "--all"]).exits(0);
    assert!(disk()["totalBytes"].as_u64().unwrap() < 100_000, "{}", disk());
    assert_eq!(sandbox.git("for-each-ref refs/goal"), "");
}

#[test]
fn prune_takes_nothing_from_a_run_that_goes_on() {
    let sandbox = Sandbox::new();
    sandbox.goal(&["run", "x", "--detach", "--exec", SLEEPER]).exits(0);
    let agent = sandbox.read_out("pid");
    let pruned = sandbox.goal(&["prune", "--all"]);
    sandbox.goal(&["clear"]).exits(0);
    assert_ends(&agent);
    pruned.exits(0).says("Nothing to free");
    sandbox.goal(&["summary", "--previous"]).says("Cleared or replaced before");
}
