//! Signals, crashes, faults and timeouts.

use std::process::Stdio;
use std::time::{SystemTime, UNIX_EPOCH};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::json;

use crate::harness::{SLEEPER, Sandbox, WORKER, assert_ends, assert_has, eventually};

#[test]
fn a_signal_ends_the_agents_whole_tree_and_records_whose_pause_it_is() {
    for (signal, code, actor) in [(Signal::INT, 130, "user"), (Signal::TERM, 143, "runtime")] {
        let sandbox = Sandbox::new();
        let runner =
            sandbox.start(&format!(r#"sleep 600 & $IDENTIFY $! > "$OUT/job"; {SLEEPER}"#), &[]);
        let agent = sandbox.read_out("pid");
        runner.signal(signal);
        runner.wait().exits(code).says("goal resume");
        assert_ends(&agent);
        assert_ends(&sandbox.read_out("job"));
        assert_has(
            &sandbox.events("stopped")[0],
            json!({"pauseKind": "interrupted", "actor": actor}),
        );
        assert_has(&sandbox.status(), json!({"attached": false, "activity": "idle"}));
    }
}

#[test]
fn after_kill_9_a_run_goes_on_with_its_meters_and_the_downtime_is_free() {
    let sandbox = Sandbox::new();
    let agent = format!(
        r#"goal report --tokens 100; if [ $GOAL_TURN_NUMBER = 2 ] && [ ! -e "$OUT/pid" ]; then {SLEEPER}; fi; {WORKER}"#
    );
    let runner = sandbox.start(&agent, &["--max-turns", "2"]);
    let orphan = sandbox.read_out("pid");
    runner.signal(Signal::KILL);
    assert_eq!(runner.wait().code, None);
    assert_ends(&orphan);
    sandbox.goal(&["status"]).exits(0).says("not running").says("goal run");
    let before = sandbox.current();
    assert_has(&before, json!({"status": "active", "turnCount": 1, "tokensUsed": 200}));

    let now = || SystemTime::now().duration_since(UNIX_EPOCH).unwrap().as_millis() as u64;
    let died = now();
    eventually("some downtime", || (now() > died + 1_000).then_some(()));
    assert_eq!(sandbox.current(), before);
    let restarted = now();
    sandbox.goal(&["run"]).exits(4).says("the runner had died");
    let (after, lived) = (sandbox.current(), now() - restarted);
    assert_has(&after, json!({"turnCount": 3, "tokensUsed": 400}));
    assert!(
        after["activeTimeMs"].as_u64().unwrap() - before["activeTimeMs"].as_u64().unwrap() <= lived
    );
}

#[test]
fn a_passing_fault_is_retried_and_is_no_turn() {
    let sandbox = Sandbox::new();
    let agent = r#"[ -e "$OUT/tried" ] || { touch "$OUT/tried"; echo busy >&2; exit 75; }; echo 'GOAL COMPLETE: yes'"#;
    sandbox.run(agent, &[]).exits(0).says("retrying in 1s").says("busy");
    assert_has(&sandbox.current(), json!({"turnCount": 1, "assurance": "unverified"}));
}

#[test]
fn any_other_exit_pauses_with_the_commands_own_words() {
    let sandbox = Sandbox::new();
    sandbox
        .run("echo 'GOAL COMPLETE: yes'; echo 'out of cheese' >&2; exit 9", &[])
        .exits(3)
        .says("out of cheese");
    assert_has(&sandbox.current(), json!({"pauseKind": "turn_failed", "turnCount": 0}));
}

#[test]
fn a_turn_that_is_too_long_or_too_quiet_is_ended() {
    let chatter = r#"$IDENTIFY $$ > "$OUT/pid"; while :; do echo busy; sleep 0.1; done"#;
    for (agent, flag) in [(chatter, "--turn-timeout"), (SLEEPER, "--idle-timeout")] {
        let sandbox = Sandbox::new();
        sandbox.run(agent, &[flag, "2s"]).exits(3).says(flag);
        assert_has(&sandbox.current(), json!({"pauseKind": "timeout", "turnCount": 0}));
        assert_ends(&sandbox.read_out("pid"));
    }
}

#[test]
fn a_reader_that_has_stalled_holds_up_neither_on_stop_nor_a_signal() {
    let sandbox = Sandbox::new();
    sandbox.write("longer-than-a-pipe", "word ".repeat(40_000));
    let mut run =
        sandbox.command(&["run", "-f", "longer-than-a-pipe", "--json", "--exec", SLEEPER]);
    run.args(["--on-stop", r#"touch "$OUT/stopped""#]);
    let mut runner = run.stdout(Stdio::piped()).spawn().unwrap();
    sandbox.read_out("pid");
    kill_process(Pid::from_child(&runner), Signal::TERM).unwrap();
    sandbox.read_out("stopped");
    assert_eq!(eventually("its exit", || runner.try_wait().unwrap()).code(), Some(143));
}

#[test]
fn time_for_which_the_runner_was_frozen_counts_towards_no_timeout() {
    let sandbox = Sandbox::new();
    // It speaks until the runner is frozen, and ends its turn a moment after the thaw.
    let agent = r#"touch "$OUT/began"
        until test -e "$OUT/freezing"; do echo busy >&2; sleep 0.1; done
        until test -e "$OUT/thawed"; do sleep 0.1; done; sleep 0.5; touch done"#;
    let runner = sandbox.start(agent, &["--idle-timeout", "6s", "--until", "test -e done"]);
    sandbox.read_out("began");
    runner.signal(Signal::STOP);
    std::fs::write(sandbox.out().join("freezing"), "").unwrap();
    std::thread::sleep(std::time::Duration::from_secs(7));
    runner.signal(Signal::CONT);
    std::fs::write(sandbox.out().join("thawed"), "").unwrap();
    runner.wait().exits(0);
}
