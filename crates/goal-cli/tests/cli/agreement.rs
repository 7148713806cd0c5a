//! What the commands say stays true as a Goal changes.

use crate::harness::{SLEEPER, Sandbox};

#[test]
fn the_reason_for_a_stop_follows_the_ceilings() {
    let sandbox = Sandbox::new();
    let agent = "goal report --cost 6 --progress 1";
    sandbox.run(agent, &["--max-cost", "5"]).exits(4);
    let reason = || sandbox.current()["lastReason"].as_str().unwrap().to_owned();
    assert!(reason().contains("The budget of $5.00 is spent"), "{}", reason());

    let spent = sandbox.goal(&["budget", "--max-cost", "12"]).exits(0);
    spent.says("the ceiling of $12.00 is spent, with $12.00 used; a resume moves it to $17.00");
    assert!(reason().contains("The budget of $12.00 is spent"), "{}", reason());

    let raised = sandbox.goal(&["budget", "--max-cost", "15", "--max-turns", "6"]).exits(0);
    assert_eq!(raised.stderr, "");
    for command in ["status", "list"] {
        let said = sandbox.goal(&[command]).says("there is room for 4 turns and $3.00").stdout;
        assert!(!said.contains("is spent"), "{said}");
    }
    sandbox.goal(&["budget", "--max-cost", "-1", "--max-turns", "-1"]).exits(0);
    assert!(reason().contains("that ceiling is gone"), "{}", reason());
}

#[test]
fn a_goal_that_a_live_runner_takes_is_said_to_run_under_its_own_ceilings() {
    let sandbox = Sandbox::new();
    let _runner = sandbox.start(SLEEPER, &["--max-turns", "3"]);
    sandbox.read_out("pid");
    let set = sandbox.goal(&["set", "next", "--replace", "--max-minutes", "5"]).exits(0);
    set.says("the live runner takes it up").says("turns none, time 5m, tokens 30M, cost none");
    sandbox.goal(&["pause"]).exits(0);
    sandbox.status_when(|status| status["attached"] == false);
    sandbox.goal(&["set", "last", "--replace"]).exits(0).says("The Goal is set. Next: goal run");
}

#[test]
fn the_log_tells_of_what_a_cancelled_turn_spent() {
    let sandbox = Sandbox::new();
    let agent = format!(r#"echo "$GOAL_TURN" > "$OUT/turn"; goal report --tokens 700; {SLEEPER}"#);
    let runner = sandbox.start(&agent, &[]);
    sandbox.read_out("pid");
    sandbox.goal(&["pause"]).exits(0);
    runner.wait().exits(3);
    let mut late = sandbox.command(&["report", "--tokens", "40"]);
    assert!(late.env("GOAL_TURN", sandbox.read_out("turn").trim()).status().unwrap().success());
    let log = sandbox.goal(&["log"]).says("spent outside a turn: 40 tokens");
    log.says("turn 1 was cancelled: the Goal was paused, changed or interrupted · 700 tokens");
}
