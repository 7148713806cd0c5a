//! Ceilings, wind-downs and re-arming.

use serde_json::json;

use crate::harness::{SLEEPER, Sandbox, WORKER, assert_ends, assert_has};

#[test]
fn a_turn_budget_ends_in_a_hand_off_and_resume_moves_only_that_ceiling() {
    let sandbox = Sandbox::new();
    let agent = format!(r#"echo "$GOAL_TURN_NUMBER $GOAL_TURN_KIND" >> "$OUT/turns"; {WORKER}"#);
    sandbox.run(&agent, &["--max-turns", "2", "--max-minutes", "30"]).exits(4).says("goal resume");
    assert_eq!(sandbox.read_out("turns"), "1 continuation\n2 continuation\n3 wind_down\n");
    let stopped = json!({
        "status": "usage_limited", "limitKind": "turn_budget", "turnCount": 3, "turnBudget": 2,
        "handOff": "did turn 3", "tokensUsed": null, "noProgressTurns": null,
    });
    assert_has(&sandbox.current(), stopped.clone());

    sandbox.goal(&["run", "--max-turns", "9"]).exits(4).says("did turn 3").says("change nothing");
    assert_has(&sandbox.current(), stopped);

    sandbox.goal(&["resume", "--no-run"]).exits(0);
    assert_has(
        &sandbox.current(),
        json!({
            "status": "active", "limitKind": null, "turnCount": 3, "turnBudget": 5,
            "tokenBudget": 30_000_000, "activeTimeBudgetMs": 1_800_000, "costBudgetUsd": null,
        }),
    );
    sandbox.goal(&["run"]).exits(4);
    assert_has(&sandbox.current(), json!({"turnCount": 6, "turnBudget": 5}));
}

#[test]
fn reported_tokens_and_cost_spend_their_budgets() {
    let agent = format!("goal report --tokens 400 --cost 0.1; goal report --tokens 200; {WORKER}");
    let sandbox = Sandbox::new();
    sandbox.run(&agent, &["--max-tokens", "1k"]).exits(4);
    assert_has(
        &sandbox.current(),
        json!({"limitKind": "token_budget", "tokensUsed": 1800, "costUsd": 0.3, "turnCount": 3}),
    );
    let silent = sandbox.run(WORKER, &["--max-cost", "0.25", "--max-turns", "1", "--replace"]);
    silent.exits(4).says("unless it calls `goal report --cost`");
    let reporting = sandbox.run(&agent, &["--max-cost", "0.25", "--replace"]).exits(4);
    assert!(!reporting.stderr.contains("unless it calls"), "{}", reporting.stderr);
    assert_has(
        &sandbox.current(),
        json!({"limitKind": "cost_budget", "costBudgetUsd": 0.25, "turnCount": 4}),
    );
}

#[test]
fn budget_adds_moves_and_removes_ceilings_and_keeps_the_meters() {
    let sandbox = Sandbox::new();
    sandbox.run(WORKER, &["--max-turns", "1"]).exits(4);
    sandbox
        .goal(&["budget", "--max-turns", "3", "--max-tokens", "-1", "--max-cost", "2"])
        .exits(0)
        .says("2/3 turns");
    sandbox.goal(&["budget", "--max-turns", "0"]).exits(2).says("--max-turns");
    sandbox.goal(&["resume"]).exits(4);
    assert_has(
        &sandbox.current(),
        json!({"turnCount": 4, "turnBudget": 3, "tokenBudget": null, "costBudgetUsd": 2.0, "handOff": "did turn 4"}),
    );
}

#[test]
fn a_new_grant_applies_at_once_and_the_same_grant_again_adds_nothing() {
    let sandbox = Sandbox::new();
    sandbox.run("echo talk", &[]).exits(3);
    sandbox.goal(&["resume", "--max-turns", "10"]).exits(3);
    assert_has(&sandbox.current(), json!({"turnCount": 6, "turnBudget": 13}));
    sandbox.goal(&["resume", "--max-turns", "10", "--no-run"]).exits(0);
    assert_has(&sandbox.current(), json!({"turnBudget": 13}));
}

#[test]
fn grace_cancels_a_turn_that_has_spent_its_budget() {
    let sandbox = Sandbox::new();
    let agent = format!(
        r#"[ $GOAL_TURN_KIND = wind_down ] && {{ echo left off; exit; }}; goal report --tokens 50; {SLEEPER}"#
    );
    sandbox.run(&agent, &["--max-tokens", "10", "--grace", "1s"]).exits(4);
    assert_has(
        &sandbox.current(),
        json!({"turnCount": 1, "tokensUsed": 50, "handOff": "left off"}),
    );
    assert_has(&sandbox.events("cancelled")[0], json!({"cause": "grace", "actor": "runtime"}));
    assert_ends(&sandbox.read_out("pid"));
}
