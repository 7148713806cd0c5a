//! A stop with background work running, under the Stop hook.

use serde_json::{Value, json};

use crate::harness::{Running, assert_has};
use crate::hook_chat::{Chat, Reply};

/// As Claude Code lists them.
fn command() -> Value {
    json!({"id": "boprvlrxd", "type": "shell", "status": "running", "description": "the suite"})
}

fn subagent() -> Value {
    json!({"id": "ad6e9d49", "type": "subagent", "status": "running", "description": "dig"})
}

fn leaving(task: Value) -> Value {
    json!({"last_assistant_message": "Waiting.", "background_tasks": [task]})
}

fn begun(options: &[&str]) -> Chat {
    let chat = Chat::with_goal(options);
    chat.say("Hello.").blocks("turn 1");
    chat
}

#[test]
fn the_agent_is_left_to_wait_for_a_subagent_and_what_it_then_does_is_a_turn() {
    let as_qwen_lists_it = json!({"status": "running", "agent_type": "a", "description": "dig"});
    for task in [subagent(), as_qwen_lists_it] {
        let chat = begun(&["--check", "test -f done"]);
        chat.0.write("board", "painted");
        chat.stop_with(leaving(task)).lets_stop("waits for background work (dig)");
        assert_eq!(chat.0.status()["activity"], "waiting");
        chat.0.write("done", "");
        chat.say("GOAL COMPLETE: it is dug").lets_stop("verified by its checks");
        assert_eq!(chat.0.current()["turnCount"], 2);
    }
}

#[test]
fn twelve_such_stops_are_excused_and_then_they_are_quiet() {
    let chat = begun(&[]);
    for _ in 0..14 {
        chat.stop_with(leaving(subagent())).lets_stop("waits for");
    }
    chat.stop_with(leaving(subagent())).lets_stop("paused (no progress)");
}

#[test]
fn work_that_has_ended_excuses_nothing() {
    let chat = begun(&[]);
    for tasks in [json!([{"status": "completed", "agent_type": "a"}]), json!("none")] {
        chat.stop_with(json!({"background_tasks": tasks})).blocks("");
    }
    chat.stop_with(json!({"background_tasks": null})).lets_stop("paused (no progress)");
}

#[test]
fn a_server_holds_up_no_turn_that_did_something_and_one_idle_turn_only_briefly() {
    let chat = begun(&[]);
    chat.0.write("board", "painted");
    chat.stop_with(leaving(command())).blocks("turn 2");
    assert_eq!(chat.0.events("wait_started").len(), 0);
    chat.stop_with(leaving(command())).blocks("turn 3");
    assert_eq!(chat.0.events("wait_started").len(), 1);
    chat.stop_with(leaving(command())).lets_stop("waits for background work (the suite)");
}

#[test]
fn the_hook_stays_until_a_command_that_it_can_watch_reports() {
    let chat = begun(&[]);
    chat.record("{\"toolUseResult\": {\"backgroundTaskId\": \"boprvlrxd\"}}\n");
    let hold = |turns: u64| {
        let hook = chat.start_hook(leaving(command()));
        chat.0.status_when(|it| it["activity"] == "waiting" && it["goal"]["turnCount"] == turns);
        hook
    };
    chat.stop_with(leaving(command())).blocks("turn 2");
    let hook = hold(2);
    chat.0.goal(&["say", "it hangs"]).exits(0);
    Reply::of(hook).blocks("it hangs");

    chat.stop_with(leaving(command())).blocks("turn 4");
    let hook = hold(4);
    chat.record("{\"type\": \"queue-operation\", \"operation\": \"enqueue\"}\n");
    Reply::of(hook).lets_stop("waits for");
    chat.work("It passed.").blocks("turn 6");
}

#[test]
fn news_that_came_during_the_wait_reaches_the_agent_before_its_claim_counts() {
    for control in [["say", "use green"], ["edit", "use green"]] {
        let chat = begun(&["--check", "true"]);
        chat.stop_with(leaving(subagent())).lets_stop("waits for");
        chat.0.goal(&control).exits(0);
        chat.work("GOAL COMPLETE: it is red").blocks("use green");
        assert_has(&chat.0.current(), json!({"status": "active", "turnCount": 1}));
    }
}

#[test]
fn the_next_conversation_does_not_wait_for_the_last_ones_work() {
    let chat = begun(&[]);
    chat.stop_with(leaving(subagent())).lets_stop("waits for");
    chat.0.goal(&["hook", "unbind"]).exits(0);
    chat.stop_with(json!({"session_id": "two"})).blocks("turn 2");
}

#[test]
fn a_wait_that_the_agent_asked_for_is_sat_out_whatever_its_reason_says() {
    let chat = Chat::with_goal(&[]);
    let prompt = chat.say("Hello.").blocks("turn 1").0["reason"].take();
    let (_, rest) = prompt.as_str().unwrap().split_once("GOAL_TURN=").unwrap();
    let mut wait = chat.0.command(&["wait", "1s", "--reason", "background work (dig)"]);
    Running::start(wait.env("GOAL_TURN", rest.split(' ').next().unwrap())).wait().exits(0);
    chat.stop_with(leaving(subagent())).blocks("turn 2");
}
