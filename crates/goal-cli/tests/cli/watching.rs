//! What runs now, one turn's log, and the prompts that were sent.

use std::fs;

use serde_json::Value;

use crate::acp;
use crate::harness::{Sandbox, WORKER, eventually};
use crate::scripted::Via;

const AWAIT_GO: &str = r#"until [ -e "$OUT/go" ]; do sleep 0.05; done"#;

fn running(status: &Value) -> Vec<&str> {
    let all = status["running"].as_array().into_iter().flatten();
    all.filter_map(|it| it["what"].as_str()).collect()
}

#[test]
fn a_check_is_named_for_as_long_as_it_runs() {
    let sandbox = Sandbox::new();
    let runner = sandbox.start("touch done", &["--until", AWAIT_GO, "--baseline=false"]);
    sandbox.status_when(|it| running(it) == [format!("checking: {AWAIT_GO}")]);
    sandbox.goal(&["status"]).says(&format!("Running   checking: {AWAIT_GO} (for "));
    let follower = sandbox.spawn(&["log", "--follow"]);
    eventually("the log to name it", || {
        follower.stdout().contains("checking: until").then_some(())
    });
    sandbox.signal_file("go");
    runner.wait().exits(0);
    assert!(running(&sandbox.status()).is_empty());
}

#[test]
fn a_setup_is_named_before_there_is_a_goal() {
    let sandbox = Sandbox::with_base_commit();
    let runner = sandbox.start("echo GOAL COMPLETE: x", &["--worktree", "--setup", AWAIT_GO]);
    sandbox.status_when(|it| running(it) == [format!("--setup: {AWAIT_GO}")]);
    sandbox.goal(&["status"]).says("preparing its Goal").says("--setup: until");
    sandbox.goal(&["pause"]).exits(6).says("still preparing");
    sandbox.signal_file("go");
    runner.wait().exits(0);
}

#[test]
fn a_hidden_check_is_not_named_and_a_dead_runner_runs_nothing() {
    let sandbox = Sandbox::new();
    let runner = sandbox.start("true", &["--hidden-check", AWAIT_GO]);
    sandbox.status_when(|it| running(it) == ["checking: a hidden check"]);
    runner.signal(rustix::process::Signal::KILL);
    sandbox.status_when(|it| running(it).is_empty());
}

#[test]
fn each_tool_call_is_named_until_it_ends() {
    let sandbox = Sandbox::new();
    let agent = format!(
        r#"call() {{ update '"sessionUpdate":"'$1'","toolCallId":"'$2'","title":"make '$2'","kind":"execute","status":"'$3'"'; }}
        turn() {{
          call tool_call a in_progress; call tool_call b in_progress; {AWAIT_GO}
          call tool_call_update b completed; sleep 600
        }}"#
    );
    let _runner = acp::start(&sandbox, &agent, &[]);
    sandbox.status_when(|it| running(it).len() == 2);
    sandbox.signal_file("go");
    let status = sandbox.status_when(|it| running(it).len() == 1);
    assert!(running(&status)[0].ends_with("make a"), "{status}");
}

#[test]
fn one_turn_is_shown_with_the_prompt_that_was_sent() {
    let sandbox = Sandbox::new();
    sandbox.drive(Via::Exec, WORKER, &["--max-turns", "2"]).exits(4);
    let brief = sandbox.goal(&["log", "--turn", "2"]).exits(0).says("did turn 2").stdout;
    assert!(!["turn 1", "turn 3", "objective"].iter().any(|it| brief.contains(it)), "{brief}");

    let full = sandbox.goal(&["log", "--turn", "2", "--full"]).exits(0).stdout;
    let quoted: String = sandbox.prompt(2).lines().map(|line| format!("│ {line}\n")).collect();
    assert!(full.contains(&quoted), "{full}");
    sandbox.goal(&["log", "--turn", "9"]).exits(2).says("no turn 9");
}

#[test]
fn a_conversation_gets_its_rules_and_a_long_failure_once() {
    let until = "seq 200; echo took $$ms; false";
    for (via, is_one_conversation) in [(Via::Acp, true), (Via::Exec, false)] {
        let sandbox = Sandbox::new();
        sandbox.drive(via, WORKER, &["--until", until, "--max-turns", "3"]).exits(4);
        let [first, third] = [1, 3].map(|turn| sandbox.prompt(turn));
        for said_once in ["How to work", "\n199\n"] {
            assert!(first.contains(said_once), "{first}");
            assert_eq!(third.contains(said_once), !is_one_conversation, "{third}");
        }
        assert!(third.contains("GOAL COMPLETE") && third.contains("seq 200"), "{third}");
    }
}

#[test]
fn a_follow_up_is_told_of_the_goal_before_it() {
    let sandbox = Sandbox::new();
    let [flag, agent] = sandbox.scripted(Via::Exec, "echo I chose blue $N; echo GOAL COMPLETE: x");
    sandbox.goal(&["run", "Paint the shed", &flag, &agent]).exits(0);
    sandbox.goal(&["run", "Now the door", "--follow-up"]).exits(0);
    let prompt = sandbox.prompt(2);
    assert!(prompt.contains("Paint the shed") && prompt.contains("I chose blue 1"), "{prompt}");
}

#[test]
fn a_journal_that_was_cut_to_nothing_is_named() {
    let sandbox = Sandbox::new();
    sandbox.goal(&["set", "x"]).exits(0);
    fs::write(sandbox.goal(&["journal", "path"]).stdout.trim(), "").unwrap();
    sandbox.goal(&["journal", "verify"]).exits(1).says("is empty");
    assert_eq!(sandbox.goal(&["journal", "verify", "--json"]).json()["ok"], false);
    sandbox.goal(&["doctor"]).exits(1).says("it is empty");
    sandbox.goal(&["list"]).says("the journal is empty");
    sandbox.goal(&["status"]).says("is empty");
    sandbox.goal(&["journal", "repair"]).exits(0);
    sandbox.goal(&["journal", "verify"]).exits(0);
}
