//! A check that the agent is not shown.

use std::fs;

use serde_json::json;

use crate::harness::{Running, Sandbox, assert_has};
use crate::scripted::Via;

const CHECK: &str = "seq 9000; echo secret-$((6 * 7)); grep -q 9 a.c";
/// All that an agent can ask of `goal`, and its own variables.
const LOOK: &str = r#"{
    env; goal status; goal status --json; goal log --full; goal log --json; goal journal export
    goal summary; goal summary --json; goal list --json
    goal config list --json; goal config get run.hiddenChecks; grep -r secret "$GOAL_JOURNAL.scratch"/checks
} >> "$OUT/seen" 2>&1"#;

#[test]
fn the_agent_learns_only_that_it_failed_and_the_user_sees_it_all() {
    let sandbox = Sandbox::new().unconfined();
    sandbox.goal(&["config", "set", "run.hiddenChecks", "echo secret of the file"]).exits(0);
    // The last turn says nothing, so that `goal` writes the hand-off.
    let script = format!(r#"{LOOK}; echo $N > a.c; [ $N -ge 3 ] || echo GOAL COMPLETE: done"#);
    let [flag, agent] = sandbox.scripted(Via::Exec, &script);
    let mut run = sandbox.command(&["run", "x", &flag, &agent, "--max-turns", "2"]);
    Running::start(run.env("GOAL_HIDDEN_CHECK", CHECK)).wait().exits(4).says("secret-42");

    assert!(sandbox.prompt(2).contains("A hidden check failed."));
    let seen = sandbox.read_out("seen");
    assert!(seen.contains("hidden check failed") && seen.contains("not exported"), "{seen}");
    for text in
        [seen, sandbox.current().to_string()].into_iter().chain((1..=3).map(|n| sandbox.prompt(n)))
    {
        assert!(!text.contains("secret"), "{text}");
    }
    sandbox.goal(&["log"]).exits(0).says("hidden check failed: seq 9000").says("secret-42");
    assert_has(&sandbox.events("hidden_check")[1], json!({"command": CHECK, "passed": false}));

    sandbox.scripted(Via::Exec, "echo 9 > a.c; echo GOAL COMPLETE: done");
    let judge = r#"cat > "$OUT/request"; echo '{"decision": "accept"}'"#;
    sandbox.goal(&["resume", "--judge", judge]).exits(0);
    assert!(!fs::read_to_string(sandbox.out().join("request")).unwrap().contains("secret"));
}

#[test]
fn it_must_pass_too_when_until_proposes() {
    let sandbox = Sandbox::new();
    let options = ["--until", "test -e a.c", "--hidden-check", "grep -q 2 a.c"];
    sandbox.drive(Via::Exec, "echo $N > a.c", &options).exits(0);
    assert_has(&sandbox.current(), json!({"assurance": "checks", "turnCount": 2}));
}
