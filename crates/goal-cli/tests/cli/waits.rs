//! `goal wait`.

use rustix::process::Signal;
use serde_json::{Value, json};

use crate::harness::{Running, Sandbox, assert_has};
use crate::scripted::Via;

const WAITS_ONCE: &str = "if [ $N = 1 ]; then goal wait 1h --reason 'the build'; else echo GOAL COMPLETE: $GOAL_TURN_KIND; fi";

fn waiting(sandbox: &Sandbox) -> (Running, Value) {
    let runner = sandbox.start_driving(Via::Exec, WAITS_ONCE, &[]);
    (runner, sandbox.status_when(|status| status["activity"] == "waiting"))
}

fn second_turn(sandbox: &Sandbox) -> Value {
    sandbox.events("turn_started")[1]["kind"].take()
}

#[test]
fn a_message_ends_a_wait() {
    let sandbox = Sandbox::new();
    let (runner, status) = waiting(&sandbox);
    assert_has(&status["wait"], json!({"kind": "agent", "reason": "the build"}));
    assert_has(&status["goal"], json!({"turnCount": 1, "noProgressTurns": null}));
    sandbox.goal(&["say", "it is built"]).exits(0);
    runner.wait().exits(0);
    assert_eq!(second_turn(&sandbox), "user");
}

#[test]
fn a_spent_ceiling_ends_a_wait() {
    let sandbox = Sandbox::new();
    let (runner, _) = waiting(&sandbox);
    sandbox.goal(&["budget", "--max-turns", "1"]).exits(0);
    runner.wait().exits(0);
    assert_eq!(second_turn(&sandbox), "wind_down");
}

#[test]
fn a_wait_outlasts_a_restart() {
    let sandbox = Sandbox::new();
    let (runner, before) = waiting(&sandbox);
    runner.signal(Signal::KILL);
    runner.wait();
    let _runner = sandbox.spawn(&["run"]);
    let after = sandbox.status_when(|_| sandbox.events("attached").len() == 2);
    assert_eq!(after["wait"], before["wait"]);
    assert_eq!(sandbox.events("turn_started").len(), 1);
}

#[test]
fn a_pause_and_a_resume_end_a_wait() {
    let sandbox = Sandbox::new();
    let (runner, _) = waiting(&sandbox);
    sandbox.goal(&["pause"]).exits(0);
    runner.wait().exits(3);
    sandbox.goal(&["resume"]).exits(0);
    assert_eq!(second_turn(&sandbox), "continuation");
}

#[test]
fn after_twelve_idle_waits_a_waiting_turn_is_quiet() {
    for (progress, turns) in [(":", 15), ("[ $N = 5 ] && touch a.c", 19)] {
        let sandbox = Sandbox::new();
        sandbox.drive(Via::Exec, &format!("{progress}; goal wait 1ms"), &[]).exits(3);
        assert_has(&sandbox.current(), json!({"pauseKind": "no_progress", "turnCount": turns}));
    }
}

#[test]
fn a_wait_of_no_time_or_over_an_hour_is_refused() {
    let sandbox = Sandbox::new();
    let script = r#"for time in 0 61m soon; do goal wait $time; echo $? >> "$OUT/codes"; done"#;
    sandbox.drive(Via::Exec, script, &["--no-progress-limit", "1"]).exits(3);
    assert_eq!(sandbox.read_out("codes"), "2\n2\n2\n");
    assert!(sandbox.events("wait_started").is_empty());
}

#[test]
fn a_job_outlives_new_options_unless_they_need_another_agent_process() {
    let agent = r#"if [ $N = 1 ]; then
          sleep 600 > /dev/null 2>&1 & echo $! > "$OUT/job"; goal wait 1h > /dev/null
        else
          case $(ps -o stat= -p $(cat "$OUT/job")) in S*) echo lives ;; *) echo ended ;; esac > "$OUT/seen"
          echo GOAL COMPLETE: looked
        fi"#;
    for via in Via::BOTH {
        for (option, seen) in [("--max-turns=50", "lives\n"), ("--permissions=all", "ended\n")] {
            let sandbox = Sandbox::new();
            let runner = sandbox.start_driving(via, agent, &["--judge", "none"]);
            sandbox.status_when(|status| status["activity"] == "waiting");
            sandbox.goal(&["set", option]).exits(0);
            sandbox.goal(&["say", "look"]).exits(0);
            runner.wait().exits(0);
            assert_eq!(sandbox.read_out("seen"), seen, "{via:?} {option}");
        }
    }
}
