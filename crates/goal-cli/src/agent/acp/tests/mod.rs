mod playback;

use std::fmt::Write;

use goal_core::Tokens;
use goal_settings::Permissions;
use serde_json::{Value, json};

use self::playback::Playback;
use super::calls::Calls;
use crate::agent::bookmark::Bookmark;
use crate::agent::driver::Signal;
use crate::agent::relay::Relay;
use crate::agent::replay::{self, Recorder};
use crate::agent::role::Role;

/// Plays what the real `agent` sent against a scripted model. A line `# NAME` begins a run.
fn captured_runs(agent: &str) {
    let mut report = String::new();
    for (title, permissions, lines) in replay::runs(agent) {
        let played = Playback::of(permissions, lines);
        let (spent, calls) = (played.recorder.spent(), played.count(&Signal::ModelCalled));
        let (story, tokens, cost) = (played.story.join("\n"), spent.tokens(), spent.cost_micros());
        writeln!(report, "# {title}\n{story}\n{calls} calls, {tokens:?}, cost {cost:?}\n").unwrap();
    }
    insta::assert_snapshot!(agent, report);
}

#[test]
fn qwen_code_s_captured_runs() {
    captured_runs("qwen");
}

#[test]
fn gemini_cli_s_captured_runs() {
    captured_runs("gemini");
}

#[test]
fn the_captured_runs_of_claude_code_s_adapter() {
    captured_runs("claude-agent-acp");
}

#[test]
fn the_captured_runs_of_codex_s_adapter() {
    captured_runs("codex-acp");
}

#[test]
fn a_renamed_count_of_a_known_agent_is_not_counted() {
    for (agent, run, field) in [
        ("qwen", "subagent", "candidates"),
        ("gemini", "work", "used"),
        ("gemini", "subagent", "thoughts"),
        ("gemini", "compaction", "output_token_count"),
        ("claude-agent-acp", "work", "costUSD"),
        ("codex-acp", "work", "used"),
    ] {
        let mut lines = replay::renamed(&replay::run(agent, run), field);
        lines.retain(|line| line.get("bill").is_none());
        let played = Playback::of(Permissions::All, lines);
        assert!(played.recorder.met_unreadable_usage(), "{agent}: {field}");
    }
}

fn update(update: Value) -> Value {
    json!({"method": "session/update", "params": {"update": update}})
}

fn response(result: Value) -> Value {
    json!({"answers": "session/prompt", "result": result})
}

/// Plays one turn of an agent that is not known by name.
fn turn(frames: &[Value]) -> Playback {
    Playback::of(Permissions::All, [&[json!({"turn": "go"})], frames].concat())
}

#[test]
fn a_renamed_count_or_cost_of_any_agent_is_not_counted() {
    let cost = json!({"sessionUpdate": "usage_update", "cost": {"usd": 1.5, "currency": "USD"}});
    let usage = json!({"usage": {"inputTokens": 100, "completionTokens": 10}});
    for frames in [vec![update(cost), response(json!({}))], vec![response(usage)]] {
        let recorder = turn(&frames).recorder;
        assert!(recorder.met_unreadable_usage() && recorder.spent().is_unknown(), "{frames:?}");
    }
    assert!(!turn(&[response(json!({"usage": null}))]).recorder.met_unreadable_usage());
}

#[test]
fn a_turn_reported_by_call_and_as_a_whole_is_charged_once() {
    let usage = json!({"inputTokens": 100, "outputTokens": 10, "totalTokens": 110});
    let call = |meta| update(json!({"sessionUpdate": "agent_message_chunk", "_meta": meta}));
    let frames = [
        call(json!({"usage": usage, "qwenTranscript": {}})),
        call(json!({"usage": usage})),
        update(json!({"sessionUpdate": "usage_update", "used": 5_000})),
        response(json!({"usage": usage})),
    ];
    assert_eq!(turn(&frames).recorder.spent().tokens(), Some(Tokens::new(100, 0, 10)));
}

#[test]
fn a_running_cost_is_charged_by_its_growth_even_if_it_starts_again() {
    let cost = |amount, currency| {
        update(
            json!({"sessionUpdate": "usage_update", "cost": {"amount": amount, "currency": currency}}),
        )
    };
    let costs = [cost(1.0, "USD"), cost(1.5, "USD"), cost(9.0, "EUR"), cost(0.25, "USD")];
    let frames = [&costs[..], &[response(json!({}))]].concat();
    assert_eq!(turn(&frames).recorder.spent().cost_micros(), Some(1_750_000));
}

#[test]
fn codex_s_adapter_is_charged_by_kind_from_its_rollout_even_if_that_lags() {
    let session = "01a2b266-3636-7511-b3a9-18cc4d5310f5";
    let recorded = |timestamp| {
        let usage = json!({"input_tokens": 1000, "cached_input_tokens": 400, "output_tokens": 50});
        let call = json!({"timestamp": timestamp, "type": "token_usage_record", "payload": {"usage": usage}});
        let file = format!(".codex/sessions/2026/12/26/rollout-{session}.jsonl");
        json!({"file": file, "text": format!("{call}\n")})
    };
    let call = [
        update(json!({"sessionUpdate": "agent_thought_chunk"})),
        update(json!({"sessionUpdate": "usage_update", "used": 1050})),
        recorded("2999-01-01T00:00:00Z"),
    ];
    let opening = [
        json!({"answers": "initialize", "result": {"agentInfo": {"name": "codex-acp"}}}),
        json!({"answers": "session/new", "result": {"sessionId": session}}),
        json!({"turn": "go"}),
        // Another process made this call.
        recorded("2001-01-01T00:00:00Z"),
    ];
    let ending = [response(json!({"stopReason": "cancelled"}))];
    let played = Playback::of(Permissions::All, [&opening[..], &call, &call, &ending].concat());
    assert_eq!(played.recorder.spent().tokens(), Some(Tokens::new(1_200, 800, 100)));
}

#[test]
fn a_call_that_claude_code_s_adapter_drops_for_a_message_is_said_not_to_be_counted() {
    let passed_on = |frame| json!({"method": "_claude/sdkMessage", "params": {"message": frame}});
    let is_said = |meanwhile: &[Value]| {
        let opening = [
            json!({"answers": "initialize", "result": {"agentInfo": {"name": "claude-agent-acp"}}}),
            json!({"turn": "go"}),
            passed_on(json!({"type": "system", "subtype": "status", "status": "requesting"})),
        ];
        let ending = [
            passed_on(
                json!({"type": "result", "terminal_reason": "aborted_streaming", "modelUsage": {}}),
            ),
            response(json!({"stopReason": "end_turn"})),
        ];
        let story = Playback::of(Permissions::All, [&opening, meanwhile, &ending].concat()).story;
        story.iter().any(|line| line.starts_with("Uncounted"))
    };
    assert!(is_said(&[]));
    let end = json!({"type": "message_delta", "usage": {"output_tokens": 1}});
    assert!(!is_said(&[passed_on(json!({"type": "stream_event", "event": end}))]));
}

#[test]
fn an_interruption_is_said_to_hide_a_call_unless_it_meets_a_running_command() {
    let command = |status| {
        update(
            json!({"sessionUpdate": "tool_call", "toolCallId": "c", "kind": "execute", "status": status}),
        )
    };
    let (interrupt, end) =
        (json!({"interrupt": true}), response(json!({"stopReason": "cancelled"})));
    for (frames, is_said) in [
        (vec![interrupt.clone()], true),
        (vec![command("in_progress"), interrupt.clone(), command("failed")], false),
        (vec![command("in_progress"), interrupt, command("completed")], true),
    ] {
        let story = turn(&[frames, vec![end.clone()]].concat()).story;
        assert_eq!(story.iter().any(|line| line.starts_with("Uncounted")), is_said, "{story:?}");
    }
}

#[test]
fn qwen_code_is_known_to_wait_after_a_failed_call_until_another_succeeds() {
    let totals = |asked: u64, failed: u64| {
        let api = json!({"totalRequests": asked, "totalErrors": failed});
        let tokens = json!({"prompt": 0, "cached": 0, "candidates": 0, "total": 0});
        let models = json!({"m": {"api": api, "tokens": tokens}});
        json!({"answers": "qwen/status/session/stats", "result": {"models": models}})
    };
    let gives_up = |later: &[Value]| {
        let opening = [
            json!({"answers": "initialize", "result": {"agentInfo": {"name": "qwen-code"}}}),
            // A restored conversation brings its own errors.
            totals(5, 2),
            json!({"turn": "go"}),
        ];
        let ending = [json!({"long silence": true}), response(json!({"stopReason": "cancelled"}))];
        let story = Playback::of(Permissions::All, [&opening, later, &ending].concat()).story;
        let has_given_up = story.last().unwrap().contains("PassingFault");
        assert!(!has_given_up || story.iter().any(|line| line.starts_with("Retrying")));
        has_given_up
    };
    assert!(!gives_up(&[totals(5, 2)]));
    assert!(gives_up(&[totals(7, 3), totals(7, 3)]));
    assert!(!gives_up(&[totals(6, 3), totals(7, 3)]));
}

#[test]
fn requests_are_answered_by_role() {
    let workspace = tempfile::tempdir().unwrap();
    let answer = |role, call: &Value| {
        let options = ["allow_always", "allow_once", "reject_once"];
        let options = options.map(|kind| json!({"kind": kind, "optionId": kind}));
        let recorder = Recorder::default();
        let relay = Relay::new(&recorder, role, Bookmark::default());
        let request = json!({"toolCall": call, "options": options});
        let choice = Calls::new(workspace.path().into()).choose(&request, &relay).unwrap();
        assert_eq!(recorder.signals().len(), usize::from(choice == "reject_once"));
        choice == "allow_once"
    };
    let at = |kind, path| json!({"kind": kind, "locations": [{"path": path}]});
    let roles = [Permissions::Default, Permissions::Edits, Permissions::All].map(Role::Worker);
    let roles = [Role::ReadOnly, roles[0], roles[1], roles[2]];
    for (call, expected) in [
        (json!({"name": "mcp__goal__goal_propose"}), [false, true, true, true]),
        (json!({"kind": "execute", "title": "goal_propose ; rm x"}), [false, false, false, true]),
        (at("read", "notes.txt"), [true, false, true, true]),
        (at("edit", "src/new.rs"), [false, false, true, true]),
        (at("edit", "src/../../new.rs"), [false, false, false, true]),
        (at("edit", "/elsewhere/new.rs"), [false, false, false, true]),
    ] {
        assert_eq!(roles.map(|role| answer(role, &call)), expected, "{call}");
    }
}
