use goal_core::Tokens;
use goal_settings::Permissions;
use serde_json::{Value, json};

use super::updates::{Product, Updates};
use crate::agent::attempt::Outcome;
use crate::agent::bookmark::Bookmark;
use crate::agent::json::Lenient;
use crate::agent::relay::Relay;
use crate::agent::replay::{self, Recorder};
use crate::agent::role::Role;

/// The last frame is the response to the prompt.
fn turn(frames: &[Value], relay: &mut Relay) -> Outcome {
    let mut updates = Updates::new("/workspace".into());
    let (response, frames) = frames.split_last().unwrap();
    for frame in frames {
        match frame["method"].text() {
            "" => updates.product = Product::named(frame["result"]["agentInfo"]["name"].text()),
            "session/request_permission" => drop(updates.choose(&frame["params"], relay)),
            _ => updates.read(frame, relay),
        }
    }
    updates.end_turn(response, relay)
}

fn update(update: Value) -> Value {
    json!({"method": "session/update", "params": {"update": update}})
}

#[test]
fn captured_runs() {
    for agent in ["qwen", "gemini", "claude-agent-acp", "codex-acp"] {
        insta::assert_snapshot!(agent, replay::fixture(agent, turn));
    }
}

#[test]
fn a_turn_reported_by_call_and_as_a_whole_is_charged_once() {
    let usage = json!({"inputTokens": 100, "outputTokens": 10, "totalTokens": 110});
    let call = |meta| update(json!({"sessionUpdate": "agent_message_chunk", "_meta": meta}));
    let frames = [
        call(json!({"usage": usage, "qwenTranscript": {}})),
        call(json!({"usage": usage})),
        update(json!({"sessionUpdate": "usage_update", "used": 5_000})),
        json!({"result": {"usage": usage}}),
    ];
    assert_eq!(replay::play(&frames, turn).0.spent().tokens(), Some(Tokens::new(100, 0, 10)));
}

#[test]
fn a_running_cost_is_charged_by_its_growth_even_if_it_starts_again() {
    let cost = |amount, currency| {
        update(
            json!({"sessionUpdate": "usage_update", "cost": {"amount": amount, "currency": currency}}),
        )
    };
    let costs = [cost(1.0, "USD"), cost(1.5, "USD"), cost(9.0, "EUR"), cost(0.25, "USD")];
    let frames = [&costs[..], &[json!({"result": {}})]].concat();
    assert_eq!(replay::play(&frames, turn).0.spent().cost_micros(), Some(1_750_000));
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
        let choice = Updates::new(workspace.path().into()).choose(&request, &relay).unwrap();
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
