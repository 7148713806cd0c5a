//! `goal hook stop`, called as an agent calls it.

use std::fs;
use std::time::Duration;

use serde_json::json;

use crate::harness::{Running, SLEEPER, Sandbox, assert_ends, assert_has};
use crate::hook_chat::{Chat, Reply};

/// What the real agents recorded for a prompt, one failing command and a reply, at 1,010 tokens for
/// each of two calls to a scripted model. Records of their own prompts are left out.
const TRANSCRIPTS: [&str; 3] = [
    include_str!("../fixtures/transcripts/claude.jsonl"),
    include_str!("../fixtures/transcripts/codex.jsonl"),
    include_str!("../fixtures/transcripts/qwen.jsonl"),
];

#[test]
fn a_false_claim_is_rejected_and_a_true_one_completes() {
    let check = "test -f done || { echo not-$((6 * 7)); false; }";
    let chat = Chat::with_goal(&["--check", check, "--on-stop", r#"cat >> "$OUT/stops""#]);
    chat.say("GOAL COMPLETE: before any prompt").blocks("paint the fence");
    chat.work("GOAL COMPLETE: surely").blocks("not-42");
    chat.0.write("done", "");
    chat.say("GOAL COMPLETE: now").lets_stop("verified by its checks");
    chat.say("Anything else?").is_silent();
    assert_has(&chat.0.current(), json!({"status": "complete", "turnCount": 2}));
    assert_eq!(chat.0.read_out("stops").lines().count(), 1);
}

#[test]
fn a_budget_ends_in_a_hand_off_and_a_resume_goes_on() {
    let chat = Chat::with_goal(&["--max-turns", "1"]);
    chat.say("Hello.").blocks("turn 1");
    assert_has(&chat.0.status(), json!({"attached": false, "activity": "running"}));
    chat.work("One board.").blocks("hand-off");
    chat.say("Next: the gate.").lets_stop("goal resume --no-run");
    let stopped =
        json!({"limitKind": "turn_budget", "handOff": "Next: the gate.", "tokensUsed": null});
    assert_has(&chat.0.current(), stopped);

    chat.0.goal(&["resume", "--no-run"]).exits(0);
    chat.say("Hello again.").blocks("Next: the gate.");
    assert_has(&chat.0.current(), json!({"turnCount": 2, "turnBudget": 3}));
}

#[test]
fn talk_is_paused_and_missing_usage_is_mentioned_once() {
    let chat = Chat::with_goal(&[]);
    let warned =
        ["a", "b", "c"].map(|it| chat.say(it).blocks("").message().contains("no token usage"));
    assert_eq!(warned, [false, true, false]);
    chat.say("d").lets_stop("paused (no progress)");
}

#[test]
fn a_checks_reports_do_not_hide_that_the_agent_flips_one_file() {
    let check = "echo run >> report.txt; false";
    for (option, closing, pause) in [
        ("--until", "Flipped.", "paused (no progress)"),
        ("--check", "GOAL COMPLETE: flipped", "paused (empty proposals)"),
    ] {
        let chat = Chat::with_goal(&[option, check]);
        chat.0.write("switch", "off");
        chat.say("Hello.").blocks("turn 1");
        for position in ["on", "off", "on"] {
            chat.0.write("switch", position);
            chat.say(closing).blocks("");
        }
        chat.0.write("switch", "off");
        chat.say(closing).lets_stop(pause);
        let reports = fs::read_to_string(chat.0.workspace().join("report.txt")).unwrap();
        assert!(reports.lines().count() >= 3, "{option}: {reports}");
    }
}

#[test]
fn half_an_emoji_loses_neither_the_event_nor_a_record() {
    let chat = Chat::with_goal(&["--check", "true", "--baseline=false"]);
    chat.say("Hello.").blocks("turn 1");
    chat.record(&TRANSCRIPTS[0].replace(r"\nbroken", r"\nbroken \ud83d"));
    let event = chat.event(json!({"last_assistant_message": "GOAL COMPLETE: cut at HALF"}));
    let hook = chat.0.goal_with_input(&["hook", "stop"], event.replace("HALF", r"\ud83d"));
    Reply(hook.exits(0).json()).lets_stop("complete");
    chat.0.goal(&["journal", "export"]).says("broken \u{fffd}").says("cut at \u{fffd}");
}

#[test]
fn each_agents_transcript_gives_tokens_evidence_and_repeats() {
    for turn in TRANSCRIPTS {
        let chat = Chat::with_goal(&[]);
        chat.record(turn);
        chat.stop_with(json!({})).blocks("turn 1");
        for _ in 0..3 {
            chat.record(turn);
            chat.stop_with(json!({})).blocks("");
        }
        chat.record(turn);
        chat.stop_with(json!({})).lets_stop("`echo broken; exit 3` kept failing");
        assert_has(&chat.0.current(), json!({"turnCount": 4, "tokensUsed": 4 * 2020}));
        chat.0.goal(&["journal", "export"]).says("It still fails.").says("try again");
    }
}

#[test]
fn a_reply_in_several_records_and_a_half_written_one_count_once() {
    let reply = |id: &str, output: u64| {
        let usage = json!({"input_tokens": 100, "output_tokens": output});
        let message =
            json!({"id": id, "content": [{"type": "text", "text": "Hm."}], "usage": usage});
        format!("{}\n", json!({"type": "assistant", "message": message}))
    };
    let chat = Chat::with_goal(&[]);
    chat.say("Hello.").blocks("");
    let late = reply("b", 20);
    chat.record(&[&reply("a", 1), "not JSON\n", &reply("a", 7), &late[..30]].concat());
    chat.work("One.").blocks("");
    assert_eq!(chat.0.current()["tokensUsed"], 107);
    chat.record(&late[30..]);
    chat.work("Two.").blocks("");
    assert_eq!(chat.0.current()["tokensUsed"], 227);
}

#[test]
fn a_turn_that_was_never_delivered_is_not_finished() {
    let chat = Chat::with_goal(&[]);
    chat.say("Hello.").blocks("");
    chat.0.goal(&["edit", "paint the shed"]).exits(0);
    chat.record(TRANSCRIPTS[0]);
    chat.work("GOAL COMPLETE: the fence is painted").blocks("paint the shed");
    assert_has(&chat.0.current(), json!({"status": "active", "turnCount": 0, "tokensUsed": 2020}));

    chat.0.goal(&["say", "use green"]).exits(0);
    chat.work("Started.").blocks("use green");
    chat.0.goal(&["pause"]).exits(0);
    chat.record(TRANSCRIPTS[0]);
    chat.work("Green it is.").lets_stop("paused");
    chat.record(TRANSCRIPTS[0]);
    chat.say("Small talk.").is_silent();
    assert_has(&chat.0.current(), json!({"turnCount": 1, "tokensUsed": 4040}));
}

#[test]
fn only_the_first_conversation_drives_until_it_is_unbound() {
    let chat = Chat::with_goal(&[]);
    chat.stop_with(json!({"session_id": "sub", "hook_event_name": "SubagentStop"})).is_silent();
    chat.say("Hello.").blocks("");
    let other = json!({"session_id": "two", "last_assistant_message": "GOAL COMPLETE: mine"});
    chat.stop_with(other.clone()).is_silent();
    chat.0.goal(&["hook", "unbind"]).exits(0);
    chat.stop_with(other).blocks("paint the fence");
    chat.say("Still here.").is_silent();
    assert_eq!(chat.0.current()["turnCount"], 0);
}

#[test]
fn an_event_that_names_no_conversation_binds_nothing() {
    let chat = Chat::with_goal(&[]);
    let before = chat.0.goal(&["journal", "export"]).exits(0).stdout;
    for id in ["", " "] {
        chat.stop_with(json!({"session_id": id})).is_silent();
    }
    assert_eq!(chat.0.goal(&["journal", "export"]).exits(0).stdout, before);
    chat.say("Hello.").blocks("turn 1");
}

#[test]
fn the_goal_goes_on_when_its_conversation_leaves_the_workspace() {
    let chat = Chat::with_goal(&["--check", "test -f done"]);
    let outside = |id: &str, closing: &str| {
        let cwd = chat.0.out();
        chat.stop_with(json!({"session_id": id, "cwd": cwd, "last_assistant_message": closing}))
    };
    outside("one", "Not bound yet.").is_silent();
    chat.say("Hello.").blocks("turn 1");
    outside("one", "Looking around.").blocks("turn 2");
    outside("two", "A bystander.").is_silent();
    chat.0.write("done", "");
    outside("one", "GOAL COMPLETE: from afar").lets_stop("verified by its checks");
}

#[test]
fn a_goal_with_a_runner_and_a_folder_without_one_are_left_alone() {
    let chat = Chat(Sandbox::new());
    chat.say("Hello.").is_silent();
    assert!(!chat.0.home().exists());
    let _runner = chat.0.start(SLEEPER, &[]);
    chat.0.read_out("pid");
    chat.say("GOAL COMPLETE: not mine").is_silent();
    assert_has(&chat.0.status(), json!({"attached": true, "activity": "running"}));
}

#[test]
fn the_blocking_cap_pauses_a_chain_and_a_person_starts_a_new_one() {
    let chat = Chat::with_goal(&[]);
    chat.0.goal(&["config", "set", "stopHookBlockingCap", "3"]).exits(0);
    chat.work("").blocks("turn 1");
    chat.work("").blocks("turn 2");
    chat.stop_with(json!({"stop_hook_active": false})).blocks("turn 3");
    chat.work("").blocks("turn 4");
    chat.work("").lets_stop("stopHookBlockingCap");
    assert_has(&chat.0.current(), json!({"pauseKind": "hook_cap", "turnCount": 4}));
}

#[test]
fn the_session_cap_cuts_a_chain() {
    let chat = Chat::with_goal(&[]);
    chat.0.goal(&["config", "set", "model.maxSessionTurns", "2"]).exits(0);
    chat.work("").blocks("");
    chat.work("").lets_stop("paused (session turns)");
}

#[test]
fn fifty_hops_end_a_chain_but_not_the_goal() {
    let chat = Chat::with_goal(&[]);
    chat.0.goal(&["config", "set", "stopHookBlockingCap", "100"]).exits(0);
    for _ in 0..50 {
        chat.work("On it.").blocks("");
    }
    chat.work("On it.").lets_stop("50 hops");
    chat.stop_with(json!({"stop_hook_active": false})).blocks("turn 51");
}

#[test]
fn a_wait_holds_the_hook_until_a_message_comes() {
    let chat = Chat::with_goal(&[]);
    let reply = chat.say("Hello.");
    let (_, rest) = reply.0["reason"].as_str().unwrap().split_once("`GOAL_TURN=").unwrap();
    let mut wait = chat.0.command(&["wait", "1h"]);
    Running::start(wait.env("GOAL_TURN", rest.split(' ').next().unwrap())).wait().exits(0);

    let hook = chat.start_hook(json!({"last_assistant_message": "Waiting."}));
    chat.0.status_when(|status| status["activity"] == "waiting");
    chat.0.goal(&["say", "it is dry"]).exits(0);
    Reply::of(hook).blocks("it is dry");
}

#[test]
fn a_hook_killed_in_a_check_leaves_no_process_and_verifies_again() {
    let chat = Chat::with_goal(&["--check", &format!("test ! -f slow || {{ {SLEEPER}; }}")]);
    chat.say("Hello.").blocks("");
    chat.0.write("slow", "");
    let hook = chat.start_hook(json!({"last_assistant_message": "GOAL COMPLETE: done"}));
    let check = chat.0.read_out("pid");
    drop(hook);
    assert_ends(&check);
    std::fs::rename(chat.0.workspace().join("slow"), chat.0.workspace().join("quick")).unwrap();
    chat.say("Back again.").lets_stop("complete");
}

#[test]
fn work_is_charged_and_time_between_sittings_is_not() {
    const AWAY: Duration = Duration::from_millis(400);
    let charged_after_a_pause = |transcript: &dyn Fn() -> String, in_a_chain: bool| {
        let chat = Chat::with_goal(&[]);
        chat.say("Hello.").blocks("");
        std::thread::sleep(AWAY);
        let came_back = std::time::Instant::now();
        chat.record(&transcript());
        let before = chat.0.current()["activeTimeMs"].as_u64().unwrap();
        chat.stop_with(json!({"stop_hook_active": in_a_chain})).blocks("");
        let charged = chat.0.current()["activeTimeMs"].as_u64().unwrap() - before;
        (Duration::from_millis(charged), came_back.elapsed())
    };
    let prompt = || {
        let at = jiff::Timestamp::now().to_string();
        format!("{}\n", json!({"type": "user", "timestamp": at, "message": {"content": "go on"}}))
    };
    assert!(charged_after_a_pause(&String::new, true).0 >= AWAY);
    for transcript in [&String::new as &dyn Fn() -> String, &prompt] {
        let (charged, since_coming_back) = charged_after_a_pause(transcript, false);
        assert!(charged <= since_coming_back, "{charged:?} in {since_coming_back:?}");
    }
}

#[test]
fn its_own_failures_never_trap_the_agent() {
    let chat = Chat::with_goal(&[]);
    let reply =
        |args: &[&str], input: &str| Reply(chat.0.goal_with_input(args, input).exits(0).json());
    for input in ["", "{", "[]", r#"{"session_id": 1}"#] {
        reply(&["hook", "stop"], input).lets_stop("no Stop event");
    }
    reply(&["hook", "stop", "--unknown"], "{}").lets_stop("--unknown");

    chat.0.write(".goal/settings.json", r#"{"stopHookBlockingCap": "many"}"#);
    chat.say("Hello.").lets_stop("stopHookBlockingCap");
    let journal = chat.0.goal(&["journal", "path"]).exits(0).stdout;
    fs::write(journal.trim(), "this is no journal, but it is long enough to be taken for one")
        .unwrap();
    chat.say("Hello.").lets_stop("failed");
}

#[test]
fn the_baseline_is_taken_at_the_first_stop_and_work_before_that_is_work() {
    let idle = Chat::with_goal(&["--until", "true"]);
    idle.say("Hello.").blocks("paint the fence");
    idle.say("GOAL COMPLETE: surely").blocks("no file has changed");
    idle.say("GOAL COMPLETE: surely").lets_stop("unverified");

    let eager = Chat::with_goal(&["--until", "test -e board-0"]);
    eager.work("Painted.").blocks("paint the fence");
    eager.say("It is done.").lets_stop("verified by its checks");
}

#[test]
fn the_log_keeps_a_hidden_check_back_while_the_hook_has_a_turn_out() {
    let chat = Chat::with_goal(&["--hidden-check", "echo secret; false"]);
    chat.say("Hello.");
    chat.work("GOAL COMPLETE: surely").blocks("A hidden check failed.");
    assert!(!chat.0.goal(&["log", "--full"]).exits(0).stdout.contains("secret"));
    chat.0.goal(&["pause"]).exits(0);
    chat.0.goal(&["log"]).exits(0).says("secret");
}
