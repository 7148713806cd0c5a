//! `--on-stop`.

use rustix::process::Signal;
use serde_json::{Value, json};

use crate::harness::{SLEEPER, Sandbox, WORKER, assert_has};

const RECORD: [&str; 2] = ["--on-stop", r#"cat >> "$OUT/stops""#];

fn stops(sandbox: &Sandbox) -> Vec<Value> {
    let lines = sandbox.read_out("stops");
    lines.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()["goal"].take()).collect()
}

#[test]
fn it_runs_once_for_each_stop_with_the_status_on_stdin() {
    let sandbox = Sandbox::new();
    sandbox.run("echo hm", &RECORD).exits(3);
    assert_eq!(stops(&sandbox), [sandbox.current()]);
    sandbox.goal(&["run"]).exits(3);
    sandbox.goal(&["resume", "--exec", WORKER, "--max-turns", "1"]).exits(4);
    sandbox.goal(&["run"]).exits(4);
    sandbox.goal(&["resume", "--exec", "echo 'GOAL BLOCKED (external): down'"]).exits(5);
    sandbox.goal(&["resume", "--until", "true"]).exits(0);
    sandbox.goal(&["run"]).exits(0);
    let statuses: Vec<Value> = stops(&sandbox).iter().map(|goal| goal["status"].clone()).collect();
    assert_eq!(statuses, ["paused", "usage_limited", "blocked", "complete"]);
}

#[test]
fn it_runs_for_a_pause_from_elsewhere_and_for_a_signal() {
    let sandbox = Sandbox::new();
    let runner = sandbox.start(SLEEPER, &RECORD);
    sandbox.read_out("pid");
    sandbox.goal(&["pause"]).exits(0);
    runner.wait().exits(3);

    let runner = sandbox.spawn(&["resume"]);
    sandbox.status_when(|status| status["activity"] == "running");
    runner.signal(Signal::TERM);
    runner.wait().exits(143);
    let kinds: Vec<Value> = stops(&sandbox).iter().map(|goal| goal["pauseKind"].clone()).collect();
    assert_eq!(kinds, ["command", "interrupted"]);
}

#[test]
fn a_stop_that_no_runner_saw_is_reported_by_the_next_run() {
    let sandbox = Sandbox::new();
    let runner = sandbox.start(SLEEPER, &RECORD);
    sandbox.read_out("pid");
    runner.signal(Signal::KILL);
    runner.wait();
    sandbox.goal(&["pause"]).exits(0);
    for _ in 0..2 {
        sandbox.goal(&["run"]).exits(3);
        assert_eq!(stops(&sandbox).len(), 1);
    }
}

#[test]
fn its_failure_and_its_output_leave_the_exit_code_and_the_json_alone() {
    let sandbox = Sandbox::new();
    let options =
        ["--until", "true", "--baseline=false", "--json", "--on-stop", "echo chatter; exit 9"];
    let outcome = sandbox.run(WORKER, &options).exits(0).says("--on-stop command failed");
    assert!(outcome.json_lines().iter().any(|event| event["type"] == "stopped"));
}

#[test]
fn it_is_the_users_own_and_may_use_the_controls() {
    let sandbox = Sandbox::new();
    sandbox.run("echo hm", &["--on-stop", "goal edit y"]).exits(3);
    assert_has(&sandbox.current(), json!({"objective": "y"}));
}
