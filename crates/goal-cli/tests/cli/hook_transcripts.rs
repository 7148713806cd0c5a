//! What the Stop hook finds in subagents' transcripts, and in each form of Codex's.
//!
//! The real agents recorded these against a scripted model that billed 1,010 tokens for a call and
//! 100,010 for a subagent's. `old` is a thread that Codex 0.140 began, whose form later versions keep.

use serde_json::{Value, json};

use crate::hook_chat::Chat;

const CLAUDE_SUBAGENT: &str = include_str!("../fixtures/transcripts/claude-subagent.jsonl");
const CODEX_SUBAGENT: &str = include_str!("../fixtures/transcripts/codex-subagent.jsonl");
const CODEX_OLD: &str = include_str!("../fixtures/transcripts/codex-old.jsonl");
const CODEX_OLD_FORK: &str = include_str!("../fixtures/transcripts/codex-old-fork.jsonl");
const CODEX_SCRIPT: &str = include_str!("../fixtures/transcripts/codex-script.jsonl");
const QWEN_DELEGATING: &str = include_str!("../fixtures/transcripts/qwen-delegating.jsonl");
const QWEN_SUBAGENT: &str = include_str!("../fixtures/transcripts/qwen-subagent.jsonl");

/// Ends a turn of the conversation recorded at `main`, and gives the tokens charged so far.
fn stop(chat: &Chat, main: &str) -> u64 {
    chat.stop_with(json!({"transcript_path": chat.0.out().join(main)})).blocks("");
    chat.0.current()["tokensUsed"].as_u64().unwrap_or_default()
}

/// The failed calls that the Goal's log shows.
fn failures(chat: &Chat) -> Vec<String> {
    let log = chat.0.goal(&["log"]).exits(0).stdout;
    let failed = log.lines().filter_map(|line| line.strip_suffix(" (failed)")?.split_once(": "));
    failed.map(|(_, input)| input.to_owned()).collect()
}

fn head(rollout: &str, field: &str) -> String {
    let record: Value = serde_json::from_str(rollout.lines().next().unwrap()).unwrap();
    record["payload"][field].as_str().unwrap().to_owned()
}

fn filed(day: &str, thread: &str) -> String {
    format!("sessions/2026/{day}/rollout-2026-12-28T23-30-33-{thread}.jsonl")
}

#[test]
fn claude_codes_subagents_are_charged_once_and_only_from_the_goals_start() {
    let chat = Chat::with_goal(&[]);
    chat.record_in("one/subagents/agent-earlier.jsonl", CLAUDE_SUBAGENT);
    assert_eq!(stop(&chat, "one.jsonl"), 0);

    // At this stop its command is running, and the reply that called it may get another block.
    let lines: Vec<_> = CLAUDE_SUBAGENT.split_inclusive('\n').collect();
    chat.record_in("one/subagents/agent-a.jsonl", &lines[..2].concat());
    chat.record_in("two/subagents/agent-b.jsonl", CLAUDE_SUBAGENT);
    assert_eq!(stop(&chat, "one.jsonl"), 100_010);
    chat.record_in("one/subagents/agent-a.jsonl", &lines[1..].concat());
    assert_eq!(stop(&chat, "one.jsonl"), 200_020);
    assert_eq!(failures(&chat), ["sleep 3; echo dug; exit 4"]);

    chat.record_in("one/subagents/workflows/w/agent-c.jsonl", CLAUDE_SUBAGENT);
    assert_eq!(stop(&chat, "one.jsonl"), 400_040);
    assert!(!chat.0.goal(&["journal", "export"]).stdout.contains("SUBTASK"));
}

#[test]
fn a_subagents_results_take_their_place_in_time() {
    let chat = Chat::with_goal(&[]);
    stop(&chat, "one.jsonl");
    chat.record_in("one/subagents/agent-a.jsonl", CLAUDE_SUBAGENT);
    for year in ["2020", "2030"] {
        let own = CLAUDE_SUBAGENT.replace("2026-", &format!("{year}-"));
        chat.record_in("one.jsonl", &own.replace("sleep 3; echo dug; exit 4", year));
    }
    stop(&chat, "one.jsonl");
    assert_eq!(failures(&chat), ["2020", "sleep 3; echo dug; exit 4", "2030"]);
}

#[test]
fn compaction_is_said_to_be_uncounted_and_words_typed_meanwhile_are_evidence() {
    let chat = Chat::with_goal(&[]);
    chat.say("Hello.").blocks("");
    let typed = json!({"type": "queued_command", "prompt": "spare the gate"});
    let typed = json!({"type": "attachment", "attachment": typed});
    chat.record(&format!(
        "{typed}\n{}\n",
        json!({"type": "system", "subtype": "compact_boundary"})
    ));
    chat.work("On it.").blocks("");
    chat.0.goal(&["status"]).says("compact Claude Code's conversation");
    chat.0.goal(&["journal", "export"]).says("spare the gate");
}

#[test]
fn codexs_subagents_are_found_at_any_depth_and_on_later_days() {
    let (main_id, child) = (head(CODEX_SUBAGENT, "parent_thread_id"), head(CODEX_SUBAGENT, "id"));
    let [grandchild, stranger] = ["1", "2"].map(|digit| digit.repeat(36));
    let (chat, main) = (Chat::with_goal(&[]), filed("12/28", &main_id));
    stop(&chat, &main);
    chat.record_in(&filed("12/28", &child), CODEX_SUBAGENT);
    chat.record_in(&filed("12/29", &grandchild), &CODEX_SUBAGENT.replace(&main_id, &child));
    chat.record_in(&filed("12/28", &stranger), &CODEX_SUBAGENT.replace(&main_id, &stranger));
    assert_eq!([stop(&chat, &main), stop(&chat, &main)], [400_040; 2]);
    assert_eq!(failures(&chat), ["echo dug; exit 4"; 2]);
}

#[test]
fn an_old_rollout_is_charged_without_its_repeats_or_what_a_fork_copied() {
    let (chat, main) = (Chat::with_goal(&[]), filed("12/28", &head(CODEX_OLD, "id")));
    stop(&chat, &main);
    chat.record_in(&main, CODEX_OLD);
    chat.record_in(&filed("12/28", &head(CODEX_OLD_FORK, "id")), CODEX_OLD_FORK);
    assert_eq!(stop(&chat, &main), 5 * 1_010);
    assert_eq!(failures(&chat), ["echo broken; exit 3"]);
    chat.0.goal(&["journal", "export"]).says("MAINTASK go").says("Started.");

    let last_count = CODEX_OLD.split_inclusive('\n').rfind(|line| line.contains("token_count"));
    chat.record_in(&main, last_count.unwrap());
    assert_eq!(stop(&chat, &main), 5 * 1_010);
}

#[test]
fn a_command_that_fails_in_codexs_code_mode_is_a_failure() {
    let lines = CODEX_SCRIPT.split_inclusive('\n');
    let without_items: String = lines.filter(|line| !line.contains("CommandExecution")).collect();
    for rollout in [CODEX_SCRIPT, &without_items] {
        let chat = Chat::with_goal(&[]);
        stop(&chat, "one.jsonl");
        chat.record_in("one.jsonl", rollout);
        assert_eq!(stop(&chat, "one.jsonl"), 2_020);
        let failures = failures(&chat);
        assert!(matches!(&failures[..], [one] if one.contains("exit 3")), "{failures:?}");
        assert!(!chat.0.goal(&["journal", "export"]).stdout.contains("chunk_id"));
    }
}

#[test]
fn qwen_codes_subagent_is_charged_once_though_both_transcripts_tell_of_it() {
    let chat = Chat::with_goal(&[]);
    stop(&chat, "chats/one.jsonl");
    chat.record_in("chats/one.jsonl", QWEN_DELEGATING);
    chat.record_in("subagents/one/agent-a.jsonl", QWEN_SUBAGENT);
    assert_eq!(stop(&chat, "chats/one.jsonl"), 4 * 1_010 + 200_020);
    assert_eq!(failures(&chat), ["echo dug; exit 4"]);
}

#[test]
fn a_renamed_count_is_not_counted() {
    for (transcript, field) in [
        (CLAUDE_SUBAGENT, "output_tokens"),
        (CODEX_SCRIPT, "output_tokens"),
        (CODEX_OLD, "last_token_usage"),
        (QWEN_DELEGATING, "input_token_count"),
    ] {
        let chat = Chat::with_goal(&[]);
        stop(&chat, "one.jsonl");
        chat.record_in("one.jsonl", &transcript.replace(field, "renamed"));
        stop(&chat, "one.jsonl");
        assert_eq!(chat.0.current()["tokensUsed"], Value::Null, "{field}");
        chat.0.goal(&["status"]).says("in a form that goal cannot read");
    }
}
