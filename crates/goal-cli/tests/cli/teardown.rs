//! `--teardown` runs once for each setup, however the worktree ends.

use rustix::process::Signal;

use crate::harness::{SLEEPER, Sandbox, assert_ends};

const TEARDOWN: [&str; 2] = ["--teardown", r#"echo down$GOAL_SLOT >> "$OUT/log""#];

fn options(after_setup: &str) -> Vec<String> {
    let setup = format!(r#"echo up$GOAL_SLOT >> "$OUT/log"; {after_setup}"#);
    [&["--until", "test -e done", "--setup", &setup][..], &TEARDOWN]
        .concat()
        .iter()
        .map(ToString::to_string)
        .collect()
}

fn log(sandbox: &Sandbox) -> String {
    sandbox.read_out("log").trim().replace('\n', " ")
}

fn run(sandbox: &Sandbox, script: &str, after_setup: &str) -> crate::harness::Running {
    let options = options(after_setup);
    sandbox.start(
        script,
        &options.iter().map(String::as_str).chain(["--worktree"]).collect::<Vec<_>>(),
    )
}

#[test]
fn it_follows_a_completion_a_clear_and_a_failed_setup_but_no_pause() {
    let sandbox = Sandbox::with_base_commit();
    run(&sandbox, "touch done", "").wait().exits(0);
    sandbox.goal(&["run"]).exits(0);
    assert_eq!(log(&sandbox), "up down");
    run(&sandbox, "true", "").wait().exits(3);
    assert_eq!(log(&sandbox), "up down up");
    sandbox.goal(&["clear"]).exits(0);
    run(&sandbox, "true", "false").wait().exits(1);
    sandbox.goal(&["prune", "--all", "--older-than", "0"]).exits(0);
    assert_eq!(log(&sandbox), "up down up down up down");
}

#[test]
fn after_a_kill_in_the_setup_it_comes_before_the_next_setup() {
    let sandbox = Sandbox::with_base_commit();
    sandbox.plan("## a", &[("a", "touch done")]);
    let options = options(&format!(r#"[ -e "$OUT/pid" ] || {{ {SLEEPER}; }}"#));
    let runner = sandbox.start_plan(&options.iter().map(String::as_str).collect::<Vec<_>>());
    let setup = sandbox.read_out("pid");
    runner.signal(Signal::KILL);
    runner.wait();
    assert_ends(&setup);
    sandbox.start_plan(&[]).wait().exits(0);
    sandbox.start_plan(&[]).wait().exits(0);
    assert_eq!(log(&sandbox), "up1 down1 up1 down1");
}

#[test]
fn one_that_fails_is_told_and_the_work_is_still_delivered() {
    let sandbox = Sandbox::with_base_commit();
    let options = ["--worktree", "--until", "test -e done", "--teardown", "echo busy; false"];
    sandbox.run("touch done", &options).exits(0).says("the --teardown command").says("busy");
    assert!(sandbox.worktrees().is_empty());
}
