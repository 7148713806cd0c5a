//! `--worktree`, `--setup`, `--follow-up` and `--continue`.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

use rustix::process::Signal;
use serde_json::json;

use crate::harness::{Running, SLEEPER, Sandbox, WORKER, assert_ends, assert_has};
use crate::scripted::Via;

const DONE: [&str; 3] = ["--worktree", "--until", "test -s work.txt"];

#[test]
fn the_work_goes_to_a_branch_and_the_users_checkout_stays_as_it_is() {
    let sandbox = Sandbox::with_base_commit();
    sandbox.write("base.txt", "mine\n");
    sandbox.write("staged.txt", "mine\n");
    sandbox.git("add staged.txt");
    let checkout = || (sandbox.git("status --porcelain=v2 --branch"), sandbox.git("diff HEAD"));
    let before = checkout();
    let agent = r#"cat base.txt > work.txt; mkdir __pycache__; touch __pycache__/a.pyc"#;
    let options = [&DONE[..], &["--on-stop", r#"git show goal/x:work.txt > "$OUT/seen""#]].concat();
    sandbox.run(agent, &options).exits(0).says("uncommitted").says("staged.txt");
    assert_eq!(checkout(), before);
    assert_has(&sandbox.current(), json!({"status": "complete", "branch": "goal/x"}));
    assert_eq!(sandbox.git("diff --name-only main goal/x"), "work.txt");
    assert_eq!(sandbox.git("log --format=%s main..goal/x"), "x");
    assert!(sandbox.git("log -1 --format=%b goal/x").contains("Verified: "));
    sandbox.goal(&["diff", "--name-only"]).exits(0).says("work.txt");
    sandbox.goal(&["undo"]).exits(6).says("goal/x");
    assert_eq!((sandbox.read_out("seen"), sandbox.worktrees()), ("base\n".to_owned(), vec![]));

    sandbox.run(WORKER, &DONE).exits(0);
    assert_has(&sandbox.current(), json!({"branch": "goal/x-2"}));
}

#[test]
fn after_any_other_stop_it_stays_and_is_steered_from_the_project() {
    let sandbox = Sandbox::with_base_commit();
    let setup = r#"echo ran >> "$OUT/setups""#;
    sandbox.run(WORKER, &["--worktree", "--max-turns", "1", "--setup", setup]).exits(4);
    let [folder] = &sandbox.worktrees()[..] else { panic!("not one worktree") };
    assert!(
        Path::new(folder).starts_with(sandbox.home())
            && !sandbox.workspace().join("work.txt").exists()
    );
    sandbox.goal(&["-C", folder, "status"]).exits(0).says("goal/x");
    sandbox.goal(&["resume", "--worktree=false"]).exits(2);
    sandbox.goal(&["say", "go on"]).exits(0);
    sandbox.goal(&["resume", "--until", "test -s work.txt"]).exits(0);
    assert_eq!(sandbox.git("show goal/x:work.txt").lines().count(), 3);
    assert_eq!(sandbox.read_out("setups"), "ran\n");
}

#[test]
fn a_failed_or_killed_setup_starts_no_agent_and_leaves_nothing() {
    let sandbox = Sandbox::with_base_commit();
    let runner = sandbox.start("touch $OUT/ran", &["--worktree", "--setup", SLEEPER]);
    let setup = sandbox.read_out("pid");
    runner.signal(Signal::KILL);
    assert_ends(&setup);
    let run = [
        "run",
        "y",
        "--exec",
        "touch $OUT/ran",
        "--worktree",
        "--setup",
        "echo no lock file; false",
    ];
    sandbox.goal(&run).exits(1).says("no lock file");
    assert!(!sandbox.out().join("ran").exists() && sandbox.worktrees().is_empty());
    assert_eq!(sandbox.git("branch --list 'goal/*'"), "");
}

#[test]
fn what_the_setup_made_is_not_committed_and_what_git_ignores_is_not_deleted() {
    let sandbox = Sandbox::with_base_commit();
    sandbox.write(".gitignore", "*.bin\ndeps/\nout/\n");
    sandbox.commit();
    let options =
        [&DONE[..], &["--setup", "echo secret > .env; mkdir deps out; touch deps/a out/a"]]
            .concat();
    let outcome = sandbox
        .run("cat .env > work.txt; echo weights > model.bin; echo results > out/a", &options)
        .exits(0);
    assert_eq!(sandbox.git("diff --name-only main goal/x"), "work.txt");
    let kept = fs::read_dir(outcome.set_aside()).unwrap().map(|entry| entry.unwrap().file_name());
    assert_eq!(BTreeSet::from_iter(kept), ["model.bin", "out"].map(Into::into).into());
}

#[test]
fn work_that_cannot_be_committed_stays_until_it_can() {
    let sandbox = Sandbox::with_base_commit().unconfined();
    let options = [&DONE[..], &["--notify", r#"cat >> "$OUT/notices""#]].concat();
    let agent = r#"echo a > work.txt; git -C "$GOAL_WORKSPACE" switch -q goal/x"#;
    sandbox.run(agent, &options).exits(1).says("is not on goal/x");
    assert!(sandbox.read_out("notices").starts_with("Status: failed"));
    sandbox.goal(&["status"]).says("does not have this work yet");

    // What is delivered is what was verified, and not what the folder holds by then.
    fs::write(Path::new(&sandbox.worktrees()[0]).join("work.txt"), "later").unwrap();
    sandbox.git("switch -q main");
    let aside = sandbox.goal(&["run"]).exits(0).set_aside();
    assert_eq!(
        (sandbox.git("show goal/x:work.txt"), sandbox.worktrees()),
        ("a".to_owned(), vec![])
    );
    assert_eq!(fs::read_to_string(aside.join("work.txt")).unwrap(), "later");
}

#[test]
fn clearing_or_replacing_its_goal_keeps_a_worktree_and_says_where() {
    let sandbox = Sandbox::with_base_commit();
    sandbox.run(WORKER, &["--worktree", "--max-turns", "1"]).exits(4);
    let first = sandbox.worktrees().remove(0);
    sandbox.run(WORKER, &["--worktree", "--max-turns", "1", "--replace"]).exits(4).says(&first);
    sandbox.goal(&["clear"]).exits(0).says("stays in its worktree");
    assert!(
        sandbox.worktrees().iter().map(|it| Path::new(it).join("work.txt").exists()).eq([true; 2])
    );
}

#[test]
fn a_runner_leaves_a_replacement_that_belongs_in_another_folder() {
    let sandbox = Sandbox::with_base_commit();
    let runner = sandbox.start(SLEEPER, &["--worktree"]);
    sandbox.read_out("pid");
    sandbox
        .goal(&["set", "y", "--replace", "--exec", WORKER, "--until", "test -s work.txt"])
        .exits(0);
    runner.wait().exits(3);
    sandbox.goal(&["run"]).exits(0);
    assert!(sandbox.workspace().join("work.txt").exists());
}

#[test]
fn a_project_below_the_top_works_in_its_counterpart() {
    let sandbox = Sandbox::with_base_commit();
    sandbox.write("app/a.txt", "a");
    sandbox.commit();
    sandbox
        .goal(&[&["-C", "app", "run", "x", "--exec", "cp a.txt work.txt"], &DONE[..]].concat())
        .exits(0);
    assert_eq!(sandbox.git("diff --name-only main goal/x"), "app/work.txt");

    sandbox.write(".gitignore", "scratch\n");
    sandbox.write("scratch/a.txt", "a");
    sandbox
        .goal(&["-C", "scratch", "run", "x", "--exec", WORKER, "--worktree"])
        .exits(2)
        .says("ignores");
}

#[test]
fn it_needs_a_repository_with_a_commit() {
    let sandbox = Sandbox::new();
    sandbox.run(WORKER, &DONE).exits(2).says("git init");
    sandbox.git("init -q");
    sandbox.run(WORKER, &DONE).exits(2).says("no commit");
    assert!(sandbox.current().is_null());
}

#[test]
fn a_follow_up_keeps_the_options_the_conversation_and_the_branch() {
    let sandbox = Sandbox::with_base_commit();
    sandbox.goal(&["run", "y", "--follow-up"]).exits(2).says("no Goal to follow up");
    let [flag, agent] =
        sandbox.scripted(Via::Acp, "echo $N >> work.txt; touch made-$GOAL_TURN_NUMBER-$N");
    let agent = format!(r#"tee -a "$OUT/requests" | {agent}"#);
    sandbox
        .goal(
            &[
                &[
                    "run",
                    "x",
                    &flag,
                    &agent,
                    "--max-turns",
                    "7",
                    "--baseline=false",
                    "--trust-exit-status",
                ],
                &DONE[..],
            ]
            .concat(),
        )
        .exits(0);
    let first = sandbox.current();
    sandbox.goal(&["run", "now rename it", "--follow-up"]).exits(0);
    let second = sandbox.current();
    assert_has(
        &second,
        json!({"branch": "goal/x", "turnBudget": 7, "turnCount": 1, "tokensUsed": 100}),
    );
    assert_ne!(first["goalId"], second["goalId"]);
    assert!(sandbox.prompt(2).contains("now rename it"));
    assert_eq!(sandbox.read_out("requests").matches("session/new").count(), 1);
    assert_eq!(sandbox.git("log --format=%s main..goal/x"), "now rename it\nx");

    sandbox.git("switch -q goal/x");
    sandbox.goal(&["run", "z", "--follow-up"]).exits(6).says("is checked out");
}

#[test]
fn continue_needs_a_conversation_of_a_known_agent() {
    let sandbox = Sandbox::with_base_commit();
    sandbox.run(WORKER, &["--continue"]).exits(2).says("--agent");
    std::os::unix::fs::symlink("/bin/false", sandbox.out().join("codex")).unwrap();
    for (flag, words) in [("--json", "no conversation in"), ("--worktree", "--worktree=false")] {
        let mut command = sandbox.command(&["run", "x", "--agent", "codex", "--continue", flag]);
        Running::start(command.env("PATH", sandbox.out())).wait().exits(2).says(words);
    }
    assert!(sandbox.current().is_null());
}
