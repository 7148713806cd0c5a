//! Replays what Codex 0.177.3 did against a scripted model, less the frames and fields that nothing
//! here reads, and with shorter ids. A run begins with `# NAME` and the model's bill. Then each line
//! is a frame from the server, a record of a thread's rollout, a request of the engine, or a frame
//! that `goal` sent.

use std::fmt::Write;
use std::time::Instant;

use goal_settings::Permissions;
use serde_json::Value;

use crate::agent::attempt::Outcome;
use crate::agent::codex::records::Records;
use crate::agent::codex::records::tests::append;
use crate::agent::codex::server::dialogue::{Dialogue, Prompting};
use crate::agent::control::Message;
use crate::agent::driver::{Ending, Retry, Signal};
use crate::agent::json::Lenient;
use crate::agent::relay::Relay;
use crate::agent::replay::{self, Recorder};

const RUNS: &str = "codex-server";

fn play(permissions: Permissions, lines: &[Value]) -> Recorder {
    replay::play_with(permissions, lines, feed).0
}

/// Each turn's outcome is signalled as a notice, which shows when the turn ended.
fn feed(lines: &[Value], relay: &mut Relay) -> Outcome {
    let (home, now) = (tempfile::tempdir().unwrap(), Instant::now());
    let thread = lines[0]["main"].text().to_owned();
    let mut records = Records::new(home.path().into(), jiff::Timestamp::UNIX_EPOCH);
    records.follow_new(&thread);
    let mut dialogue = Dialogue::new(Prompting { thread, ..Prompting::default() }, records);
    let mut sent = Vec::new();
    for line in &lines[1..] {
        match line["engine"].text() {
            "prompt" => dialogue.begin(line["text"].text(), relay),
            "message" => {
                dialogue.post(Message { id: line["id"].count(), text: line["text"].text().into() });
            }
            "interrupt" => dialogue.interrupt(),
            _ if line["payload"].is_object() => append(home.path(), line["thread"].text(), line),
            _ if line.get("sent").is_some() => {}
            _ => dialogue.read(line, now, relay),
        }
        sent.extend(dialogue.advance(now));
        if dialogue.turn.is_some() && dialogue.is_over(now) {
            let outcome = described(dialogue.end(now, relay));
            relay.signal(Signal::Notice(format!("== {outcome}")));
        }
    }
    let sent = sent.iter().map(|frame| frame.get("method").unwrap_or(&frame["result"]));
    assert_eq!(Vec::from_iter(sent), Vec::from_iter(lines.iter().filter_map(|it| it.get("sent"))));
    Outcome::finished("")
}

/// Codex states a reset in local time, so the moment depends on where and when the test runs.
fn described(outcome: Outcome) -> String {
    match outcome {
        Outcome::Ended(Ending::PassingFault { message, retry: Some(Retry::At(_)) }) => {
            format!("Waits for the reset: {message}")
        }
        outcome => format!("{outcome:?}"),
    }
}

#[test]
fn recorded_runs() {
    let mut report = String::new();
    for (name, permissions, lines) in replay::runs(RUNS) {
        writeln!(report, "\n# {name}").unwrap();
        for signal in play(permissions, &lines).signals() {
            match signal {
                Signal::Conversation(_) => Ok(()),
                Signal::Spent(usage, _) => {
                    writeln!(report, "Spent({})", usage.tokens().unwrap().total())
                }
                Signal::Notice(text) if text.starts_with("==") => writeln!(report, "{text}"),
                signal => writeln!(report, "{signal:?}"),
            }
            .unwrap();
        }
    }
    insta::assert_snapshot!(report);
}

/// The calls and tokens that were charged, and whether some were said to be uncounted.
fn charged(permissions: Permissions, lines: &[Value]) -> ([u64; 2], bool) {
    let recorder = play(permissions, lines);
    let signals = recorder.signals();
    let calls = signals.iter().filter(|&signal| *signal == Signal::ModelCalled).count();
    let tokens = recorder.spent().tokens().unwrap_or_default().total();
    ([calls as u64, tokens], signals.iter().any(|signal| matches!(signal, Signal::Uncounted(_))))
}

#[test]
fn the_bill_is_charged_and_what_an_interruption_hides_is_said() {
    for (name, permissions, mut lines) in replay::runs(RUNS) {
        let bill = ["calls", "tokens"].map(|field| lines[0][field].count());
        let was_interrupted = lines.iter().any(|line| line["engine"] == "interrupt");
        let (with_rollouts, is_said) = charged(permissions, &lines);
        match lines[0]["cutOff"].as_u64() {
            None => assert_eq!(with_rollouts, bill, "{name}"),
            Some(lost) => assert!(is_said && with_rollouts == [bill[0] - 1, bill[1] - lost]),
        }

        lines.retain(|line| line.get("payload").is_none());
        let (without, is_said) = charged(permissions, &lines);
        assert_eq!(is_said, was_interrupted, "{name}");
        assert!(without == bill || is_said && without[1] <= bill[1], "{name}: {without:?}");
    }
}

#[test]
fn a_renamed_count_is_not_counted() {
    let lines = replay::run(RUNS, "work");
    let of_server = replay::renamed(&lines, "outputTokens");
    let of_rollout = replay::renamed(&lines, "output_tokens");
    let of_both = replay::renamed(&of_server, "output_tokens");
    for (lines, tokens) in [(of_server, Some(770)), (of_rollout, Some(770)), (of_both, None)] {
        let recorder = play(Permissions::All, &lines);
        assert!(recorder.met_unreadable_usage());
        assert_eq!(recorder.spent().tokens().map(|tokens| tokens.total()), tokens);
    }
}
