//! One budget, and one view of the provider, for all tasks of a plan.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use serde_json::json;

use crate::harness::{Running, Sandbox, assert_has, eventually};

#[test]
fn a_total_stops_running_tasks_starts_no_other_and_can_be_raised() {
    let sandbox = Sandbox::with_base_commit();
    let spends = r#"await a.1; await b.1; [ $GOAL_TURN_KIND = wind_down ] && exit
        goal report --tokens 100; echo $N > $GOAL_NAME; [ -e "$OUT/enough" ] && echo GOAL COMPLETE: done; true"#;
    sandbox.plan("## a\n## b\n## c", &["a", "b", "c"].map(|task| (task, spends)));
    sandbox
        .start_plan(&["--jobs", "2", "--total-tokens", "500"])
        .wait()
        .exits(4)
        .says("--total-tokens");
    let status = sandbox.plan_status();
    assert_has(&status, json!({"status": "usage_limited", "tokenBudget": 500}));
    let used = status["tokensUsed"].as_u64().unwrap();
    assert!((500..=700).contains(&used), "{used}");
    assert_eq!(sandbox.states(), ["stopped", "stopped", "ready"]);
    let task = sandbox.goal(&["--name", "a", "status"]).says("plan.md --total-tokens ").stdout;
    assert!(!task.to_lowercase().contains("resume"), "{task}");

    sandbox.start_plan(&[]).wait().exits(4);
    assert_has(&sandbox.plan_status(), json!({"tokensUsed": used}));
    sandbox.signal_file("enough");
    sandbox.start_plan(&["--total-tokens", "2k"]).wait().exits(0);
    assert_has(&sandbox.plan_status(), json!({"tokensUsed": used + 300}));
}

#[test]
fn a_total_cuts_a_turn_that_never_ends() {
    let sandbox = Sandbox::with_base_commit();
    let runaway =
        "[ $GOAL_TURN_KIND = wind_down ] || while goal report --cost 0.1; do sleep 0.05; done";
    sandbox.plan("## a", &[("a", runaway)]);
    sandbox.start_plan(&["--total-cost", "0.5"]).wait().exits(4).says("--total-cost");
}

#[test]
fn verified_work_still_lands_when_it_has_spent_the_total() {
    let sandbox = Sandbox::with_base_commit();
    sandbox.plan("## a\nuntil: test -e a\n## b", &[("a", "goal report --tokens 900; touch a")]);
    sandbox.start_plan(&["--total-tokens", "500"]).wait().exits(4);
    assert_eq!(
        (sandbox.states(), sandbox.prompts_of("b")),
        (vec!["landed".to_owned(), "ready".to_owned()], 0)
    );
}

#[test]
fn the_total_minutes_cut_a_silent_task_and_start_no_other() {
    let sandbox = Sandbox::with_base_commit();
    let silent = "[ $GOAL_TURN_KIND = wind_down ] || sleep 600";
    sandbox.plan("## a\nuntil: test -e a", &[("a", "touch a"), ("b", silent)]);
    sandbox.start_plan(&[]).wait().exits(0);
    // Earlier runs have left three seconds.
    let millis = 597_000 - sandbox.plan_status()["activeTimeMs"].as_u64().unwrap();
    let events = json!([{"TimeCharged": {"millis": millis}}]).to_string();
    sandbox.append_to_plan_log(&format!("{:08x} {events}\n", crc32fast::hash(events.as_bytes())));

    sandbox.plan("## a\n## b\n## c", &[]);
    sandbox.start_plan(&["--total-minutes", "10"]).wait().exits(4).says("--total-minutes");
    assert!(sandbox.plan_status()["activeTimeMs"].as_u64().unwrap() >= 600_000);
    assert_eq!(sandbox.states(), ["landed", "stopped", "ready"]);
}

#[test]
fn a_task_whose_setup_outlasts_a_total_starts_no_agent() {
    let sandbox = Sandbox::with_base_commit();
    let plan = "## a\nuntil: test -e a\n## b\nuntil: test -e b\n\
                setup: until git -C $GOAL_WORKSPACE log --format=%s goal/plan | grep -qx a; do sleep 0.02; done";
    sandbox.plan(plan, &[("a", "goal report --tokens 900; touch a"), ("b", "touch b")]);
    sandbox.start_plan(&["--jobs", "2", "--total-tokens", "500"]).wait().exits(4);
    assert_eq!(sandbox.prompts_of("b"), 0);
    sandbox.start_plan(&["--total-tokens", "2k"]).wait().exits(0);
}

#[test]
fn edits_to_a_tasks_budget_never_add_up_to_more_than_the_users_limit() {
    let sandbox = Sandbox::with_base_commit();
    let spends = "[ $GOAL_TURN_KIND = wind_down ] || { goal report --tokens 100; touch $N; }";
    for (budget, used) in [(200, 200), (100, 200), (400, 400), (300, 400), (400, 400)] {
        sandbox.plan(&format!("## a\nmax-tokens: {budget}"), &[("a", spends)]);
        sandbox.start_plan(&["--max-tokens", "400"]).wait().exits(4);
        assert_has(&sandbox.plan_status(), json!({"tokensUsed": used}));
    }
}

/// An ACP agent whose plan is used up for two hours.
const LIMITED: &str = r#"while read -r request; do
  id=$(printf '%s\n' "$request" | sed -nE 's/.*"id":([0-9]+).*/\1/p')
  case $request in
    *'"initialize"'*) answer='"result":{"protocolVersion":1}' ;;
    *'"session/new"'*) answer='"result":{"sessionId":"s"}' ;;
    *'"session/prompt"'*) echo $GOAL_NAME >> "$OUT/asked"
      answer='"error":{"code":429,"message":"Rate limit reached. Please try again in 2h."}' ;;
    *) continue ;;
  esac
  echo "{\"jsonrpc\":\"2.0\",\"id\":$id,$answer}"
done"#;

fn start_with(sandbox: &Sandbox, agent: &str, options: &[&str]) -> Running {
    fs::write(sandbox.out().join("limited.sh"), agent).unwrap();
    let run = ["plan", "run", "../out/plan.md", "--acp", r#"sh "$OUT/limited.sh""#];
    let path = format!("{}:/usr/bin:/bin", sandbox.out().display());
    Running::start(sandbox.command(&[&run, options].concat()).env("PATH", path))
}

#[test]
fn one_providers_limit_makes_every_task_wait() {
    let sandbox = Sandbox::with_base_commit().unconfined();
    sandbox.plan("## a\n## b\nsetup: until goal plan status --json | grep -q 'limi[t] reached'; do sleep 0.05; done", &[]);
    let bin = sandbox.out().join("goal");
    std::os::unix::fs::symlink(env!("CARGO_BIN_EXE_goal"), bin).unwrap();
    let _runner = start_with(&sandbox, LIMITED, &["--jobs", "2"]);
    let waits =
        || sandbox.goal(&["status", "--json", "--name", "b"]).json()["activity"] == "waiting";
    eventually("the second task to wait", || waits().then_some(()));
    assert_eq!(sandbox.read_out("asked"), "a\n");
    assert_has(&sandbox.plan_status()["limits"][0], json!({"agent": "acp"}));
}

#[test]
fn one_providers_limit_makes_every_task_fall_back() {
    let sandbox = Sandbox::with_base_commit();
    sandbox.plan("## a\nuntil: test -e a\n## b\nuntil: test -e b", &[]);
    let ([_, agent], gemini) = (
        sandbox.scripted(crate::scripted::Via::Acp, "touch $GOAL_NAME"),
        sandbox.out().join("gemini"),
    );
    fs::write(&gemini, format!("#!/bin/sh\nexec {agent}\n")).unwrap();
    fs::set_permissions(gemini, fs::Permissions::from_mode(0o755)).unwrap();
    start_with(&sandbox, LIMITED, &["--fallback", "gemini"]).wait().exits(0);
    assert_eq!(sandbox.read_out("asked"), "a\n");
}

#[test]
fn a_used_up_credit_stops_every_task_with_one_call_and_one_notice() {
    let sandbox = Sandbox::with_base_commit();
    sandbox.plan("## a\n## b\n## c", &[]);
    let agent = LIMITED
        .replace("Rate limit reached. Please try again in 2h.", "Your credit balance is too low");
    let notify = ["--notify", r#"grep Status >> "$OUT/notices""#];
    start_with(&sandbox, &agent, &notify).wait().exits(3).says("credit balance");
    assert_eq!(sandbox.read_out("asked"), "a\n");
    assert_eq!(sandbox.read_out("notices"), "Status: stopped, 0 of 3 landed\n");
}
