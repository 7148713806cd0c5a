//! How a check is run, and what the agent is told of it.

use std::fs;
use std::path::Path;

use serde_json::json;

use crate::harness::{Sandbox, assert_ends, assert_has};
use crate::scripted::Via;

const WORK: &str = "echo $N > a.c; echo GOAL COMPLETE: it passes";

#[test]
fn a_pipe_hides_no_failure_or_else_the_user_is_warned() {
    let sandbox = Sandbox::new();
    let check = "yes | head -1 && { echo ran; grep -q 2 a.c; } | tail -5";
    sandbox.drive(Via::Exec, WORK, &["--until", check]).exits(0);
    assert_has(&sandbox.current(), json!({"assurance": "checks", "turnCount": 2}));
    assert!(sandbox.prompt(2).contains("in a pipeline, `{ echo ran; grep -q 2 a.c; }` failed"));

    for (check, warning) in
        [("sh -c 'make | tail'", "may go unseen"), ("cargo test | tail", "cannot be counted")]
    {
        Sandbox::new().goal(&["set", "x", "--check", check]).exits(0).says(warning);
    }
}

#[test]
fn an_argument_after_a_pipeline_is_not_taken_for_a_command() {
    let sandbox = Sandbox::new();
    let check = "grep -q 2 a.c | tail -5 && echo lint --fix false";
    sandbox.drive(Via::Exec, WORK, &["--until", check]).exits(0);
    assert_has(&sandbox.current(), json!({"assurance": "checks", "turnCount": 2}));
}

#[test]
fn a_check_that_cannot_start_pauses_in_the_third_turn_and_no_sooner() {
    for (flag, check, why) in
        [("--until", "no-such-tool | cat", "not found"), ("--check", "./a.c", "denied")]
    {
        let sandbox = Sandbox::new();
        sandbox.drive(Via::Exec, WORK, &[flag, check]).exits(3);
        let goal = sandbox.current();
        assert_has(&goal, json!({"pauseKind": "check_cannot_start", "turnCount": 3}));
        assert!(goal["lastReason"].as_str().unwrap().contains(why), "{goal:#}");
    }
    let written_late = format!("[ $N != 3 ] || {{ echo true > t; chmod +x t; }}; {WORK}");
    Sandbox::new().drive(Via::Exec, &written_late, &["--until", "./t"]).exits(0);
}

#[test]
fn a_failure_in_the_middle_of_a_long_output_reaches_the_agent() {
    let check =
        r#"seq -f 'test case_%g ... ok' 3000; echo "FAILED: wanted $((6 * 7))"; seq 3000; false"#;
    let sandbox = Sandbox::new();
    sandbox.drive(Via::Exec, WORK, &["--until", check, "--max-turns", "1"]).exits(4);
    for prompt in [sandbox.prompt(1), sandbox.prompt(2)] {
        assert!(prompt.contains("case_3000 ... ok\nFAILED: wanted 42\n1\n"), "{prompt}");
        let path =
            prompt.split("(The whole output is in ").nth(1).unwrap().split(")\n").next().unwrap();
        assert!(Path::new(path).starts_with(sandbox.home()));
        assert_eq!(fs::read_to_string(path).unwrap().lines().count(), 6001);
    }
}

#[test]
fn a_flood_is_kept_within_the_stated_size() {
    let sandbox = Sandbox::new();
    let check = "head -c 6000000 /dev/zero | tr '\\0' x; echo; echo the end; false";
    sandbox.drive(Via::Exec, "exit 1", &["--until", check]).exits(3);
    let prompt = sandbox.prompt(1);
    let path = prompt.split("of the output is in ").nth(1).unwrap().split(")\n").next().unwrap();
    let kept = fs::read_to_string(path).unwrap();
    assert!(kept.len() < (4 << 20) + 100 && kept.ends_with("the end\n") && prompt.len() < 8_000);
}

#[test]
fn a_server_that_a_check_starts_ends_with_it() {
    let check = r#"for pid in $(cat "$OUT/servers"); do ps -o stat= -p $pid | grep -v Z >> "$OUT/found"; done
        sleep 600 & $IDENTIFY $! >> "$OUT/servers"
        setsid sleep 600 > /dev/null 2>&1 & $IDENTIFY $! >> "$OUT/servers"
        grep -q 2 a.c"#;
    let sandbox = Sandbox::new();
    sandbox.drive(Via::Exec, WORK, &["--until", check]).exits(0);
    assert_eq!(sandbox.read_out("found"), "");
    let servers = sandbox.read_out("servers");
    assert_eq!(servers.lines().count(), 6);
    servers.lines().for_each(assert_ends);
}
