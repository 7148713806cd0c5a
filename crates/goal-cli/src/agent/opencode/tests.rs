//! Turns against the server's recorded events. A line `{"user": …}` is what the user did meanwhile.

use std::time::Duration;

use goal_core::Timestamp;
use goal_settings::Permissions;
use serde_json::{Value, json};

use super::options::Options;
use super::parts;
use super::server::REPLY;
use super::turn::Turn;
use crate::agent::attempt::{INTERRUPTED, Outcome};
use crate::agent::control::Message;
use crate::agent::driver::{Ending, Retry, Signal};
use crate::agent::json::Lenient;
use crate::agent::relay::Relay;
use crate::agent::replay;

const MAIN: &str = "ses_1";

/// Plays a turn and the time after it. Its requests and its end show as notices.
fn serve(frames: &[Value], relay: &mut Relay) -> Outcome {
    let (options, mut now) = (Options::default(), Timestamp::from_millis(0));
    let (mut turn, mut outcome) = (Turn::new(MAIN, &options, "go"), None);
    advance(&mut turn, now, relay);
    for frame in frames {
        match frame["user"].text() {
            "say" => turn.queue(vec![Message { id: 7, text: "steer now".into() }]),
            "interrupt" => turn.stop(INTERRUPTED, now),
            "wait" => now = now.after(Duration::from_secs(frame["seconds"].count())),
            _ => turn.read(frame, now, relay).unwrap(),
        }
        if let Some(end) = advance(&mut turn, now, relay).filter(|_| outcome.is_none()) {
            let ended = std::mem::replace(&mut turn, Turn::between(MAIN, &options, now));
            let must_end_server = ended.close(relay);
            relay.notice(if must_end_server { "> over, with the server" } else { "> over" });
            outcome = Some(end);
        }
    }
    outcome.unwrap_or(Outcome::failed("the turn did not end"))
}

fn advance(turn: &mut Turn, now: Timestamp, relay: &mut Relay) -> Option<Outcome> {
    let outcome = turn.advance(now);
    for (path, body) in turn.take_requests() {
        relay.notice(&format!("> {path} {}", body.to_string().replace('"', "")));
        turn.read(&json!({"type": REPLY, "path": path, "status": 200}), now, relay).unwrap();
    }
    outcome
}

fn status(session: &str, status: &str) -> Value {
    json!({"type": "session.status", "properties": {"sessionID": session, "status": {"type": status}}})
}

/// The prompt is stored, and a model call reads it.
fn begun() -> Vec<Value> {
    let part =
        json!({"type": "text", "metadata": {"goal": 1}, "messageID": "a", "sessionID": MAIN});
    let call = json!({"id": "b", "parentID": "a", "role": "assistant", "sessionID": MAIN});
    vec![
        json!({"type": "message.part.updated", "properties": {"part": part}}),
        status(MAIN, "busy"),
        json!({"type": "message.updated", "properties": {"info": call}}),
    ]
}

fn wait(seconds: u64) -> Value {
    json!({"user": "wait", "seconds": seconds})
}

fn play(after_beginning: &[Value]) -> (Vec<Signal>, Outcome) {
    let frames = [&begun(), after_beginning].concat();
    let (recorder, outcome) = replay::play_with(Permissions::Default, &frames, serve);
    (recorder.signals(), outcome)
}

#[test]
fn captured_turns() {
    insta::assert_snapshot!(replay::fixture("opencode-serve", serve));
}

#[test]
fn a_renamed_count_or_cost_is_not_counted() {
    for field in ["reasoning", "write", "cost"] {
        let frames = replay::renamed(&replay::run("opencode-serve", "work"), field);
        let (recorder, _) = replay::play(&frames, serve);
        assert!(recorder.met_unreadable_usage(), "{field}");
        assert_eq!(recorder.spent().tokens().is_some(), field == "cost");
        assert_eq!(recorder.spent().cost_micros().is_none(), field == "cost");
    }
}

#[test]
fn a_server_that_ignores_an_interruption_is_ended() {
    let interrupt = json!({"user": "interrupt"});
    assert_ne!(play(&[interrupt.clone(), wait(14)]).1, INTERRUPTED);
    let (signals, outcome) = play(&[interrupt, wait(15)]);
    assert_eq!(outcome, INTERRUPTED);
    assert!(signals.contains(&Signal::Notice("> over, with the server".into())));
}

#[test]
fn a_message_that_is_never_stored_is_not_delivered_and_holds_up_no_turn() {
    let (signals, outcome) = play(&[json!({"user": "say"}), status(MAIN, "idle"), wait(10)]);
    assert_eq!(outcome, Outcome::finished(""));
    assert!(!signals.contains(&Signal::Delivered(7)));
}

#[test]
fn work_that_begins_between_turns_is_stopped() {
    let (signals, _) = play(&[status(MAIN, "idle"), status("ses_2", "busy")]);
    let last = ["> over", "> /session/ses_2/abort {}"].map(|text| Signal::Notice(text.into()));
    assert!(signals.ends_with(&last), "{signals:?}");
}

#[test]
fn a_reset_in_the_body_of_an_error_comes_before_its_header() {
    let body = json!({"error": {"type": "usage_limit_reached", "resets_at": 1_800_000_000}});
    let data = json!({
        "message": "The usage limit has been reached",
        "statusCode": 429,
        "responseHeaders": {"retry-after": "1"},
        "responseBody": body.to_string(),
    });
    let Outcome::Ended(Ending::PassingFault { retry, .. }) =
        parts::failure(&json!({"name": "APIError", "data": data}))
    else {
        panic!("it is not waited for");
    };
    assert_eq!(retry, Some(Retry::At(Timestamp::from_millis(1_800_000_000_000))));
}
