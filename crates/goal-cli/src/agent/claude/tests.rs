//! Replays what Claude Code printed against a scripted model, less the fields that nothing reads.
//!
//! A call billed 600 tokens of input, 400 cached and 50 of output, and a subagent's 100,000 and 10.
//! A line that begins with `>` is what it was sent at that point.

use std::fmt::Write;

use goal_core::{Timestamp, Tokens};
use goal_settings::Permissions;
use serde_json::{Value, json};

use super::protocol::Protocol;
use crate::agent::attempt::{INTERRUPTED, Outcome};
use crate::agent::bookmark::Bookmark;
use crate::agent::control::Message;
use crate::agent::driver::{Ending, Retry, Signal};
use crate::agent::json::{self, Lenient};
use crate::agent::relay::Relay;
use crate::agent::replay::{self, Recorder};
use crate::agent::role::Role;

#[derive(Default)]
struct Replay {
    is_resumed: bool,
    cost_limit: Option<u64>,
    recorder: Recorder,
    outcomes: Vec<Outcome>,
    sent: Vec<Value>,
    /// Signals and outcomes, in their order.
    story: String,
}

fn recording(name: &str) -> String {
    replay::recording(&format!("claude/{name}"))
}

impl Replay {
    fn of(name: &str) -> Self {
        Self { is_resumed: name == "killed-job", ..Self::default() }.play(&recording(name))
    }

    fn play(mut self, lines: &str) -> Self {
        let role = Role::Worker(Permissions::Default);
        let relay = &mut Relay::new(&self.recorder, role, Bookmark::default());
        let (mut protocol, mut in_turn, mut told) = (Protocol::new(self.is_resumed), false, 0);
        for line in lines.lines() {
            match line.split(' ').collect::<Vec<_>>()[..] {
                [">", "prompt", uuid] => {
                    assert!(!std::mem::replace(&mut in_turn, true), "the last turn is not over");
                    protocol.begin(uuid.into(), "go", self.cost_limit, relay);
                }
                [">", "message", uuid] => {
                    assert!(protocol.is_working());
                    protocol.steer(uuid.into(), &Message { id: 7, text: "use green".into() });
                }
                [">", "interrupt"] => protocol.stop(INTERRUPTED),
                _ => protocol.read(&json::parse(line).unwrap(), relay),
            }
            self.sent.append(&mut protocol.outbox);
            for signal in self.recorder.signals().iter().skip(told) {
                told += 1;
                if !matches!(signal, Signal::Spent(..) | Signal::Conversation(_)) {
                    writeln!(self.story, "{signal:?}").unwrap();
                }
            }
            if in_turn && protocol.is_over() {
                let outcome = protocol.finish(relay).unwrap();
                writeln!(self.story, "=> {outcome:?}").unwrap();
                self.outcomes.push(outcome);
                in_turn = false;
            }
        }
        self
    }

    fn requests(&self, subtype: &str) -> usize {
        self.sent.iter().filter(|frame| frame["request"]["subtype"] == subtype).count()
    }

    /// Whether it said that some spend is not counted.
    fn is_short(&self) -> bool {
        self.recorder.signals().iter().any(|signal| matches!(signal, Signal::Uncounted(_)))
    }

    fn calls(&self) -> usize {
        self.recorder.signals().iter().filter(|signal| **signal == Signal::ModelCalled).count()
    }
}

/// Each recording with what the scripted model billed: calls, tokens and millionths of a dollar.
const BILLS: &[(&str, usize, u64, u64)] = &[
    ("work", 3, 3_150, 10_440),
    ("refusal", 3, 3_150, 10_440),
    ("subagent", 5, 203_170, 810_840),
    ("nested", 6, 402_140, 1_607_760),
    ("job", 5, 5_250, 17_400),
    ("killed-job", 2, 2_100, 6_960),
    ("compaction", 6, 995_300, 3_976_880),
    ("rate-limit", 3, 3_150, 10_440),
    ("steer", 3, 3_150, 10_440),
    ("late-message", 3, 3_150, 10_440),
    ("interrupt", 4, 4_200, 13_920),
];

#[test]
fn each_call_is_charged_once() {
    for &(name, calls, tokens, cost) in BILLS {
        let replay = Replay::of(name);
        let spent = replay.recorder.spent();
        let charged = (replay.calls(), spent.tokens().unwrap().total(), spent.cost_micros());
        assert_eq!(charged, (calls, tokens, Some(cost)), "{name}");
        assert!(!replay.is_short(), "{name}");
    }
    let kinds = Replay::of("work").recorder.spent().tokens();
    assert_eq!(kinds, Some(Tokens::new(1_800, 1_200, 150)));
}

#[test]
fn captured_runs() {
    let faults = "bad-key minute-wait context-full too-large local-overflow model-refuses credits";
    let names = BILLS.iter().map(|bill| bill.0).chain(faults.split(' '));
    let stories: Vec<_> =
        names.map(|name| format!("# {name}\n{}", Replay::of(name).story)).collect();
    insta::assert_snapshot!(stories.join("\n"));
}

#[test]
fn a_subagents_cost_is_charged_while_it_runs() {
    let lines = recording("subagent");
    let (until_its_result, _) = lines.split_once("Exit code 4").unwrap();
    let replay = Replay::default().play(until_its_result.rsplit_once('\n').unwrap().0);
    assert_eq!(replay.outcomes, []);
    assert_eq!(replay.recorder.spent().cost_micros(), Some(407_160));
}

#[test]
fn an_interruption_ends_a_subagent_whose_calls_are_all_charged() {
    let replay = Replay::of("runaway-subagent");
    assert_eq!(replay.outcomes, [INTERRUPTED, Outcome::finished("Over to you.")]);
    let spent = replay.recorder.spent();
    assert_eq!((replay.calls(), spent.tokens().unwrap().total()), (17, 17_850));
    assert_eq!(spent.cost_micros(), Some(59_160));
}

#[test]
fn a_call_that_is_cut_short_is_charged_for_its_input_and_said_to_lack_a_cost() {
    let call = json!({"id": "cut", "usage": {"input_tokens": 100, "output_tokens": 0}});
    let start =
        json!({"type": "stream_event", "event": {"type": "message_start", "message": call}});
    let replay = Replay::default()
        .play(&recording("interrupt").replace("> interrupt", &format!("{start}\n> interrupt")));
    assert_eq!(replay.recorder.spent().tokens().unwrap().total(), 4_300);
    assert!(replay.is_short());
}

#[test]
fn a_call_that_is_cut_before_its_answer_is_said_not_to_be_counted() {
    let request = json!({"type": "system", "subtype": "status", "status": "requesting"});
    let lines = recording("interrupt").replace("> interrupt", &format!("{request}\n> interrupt"));
    assert!(Replay::default().play(&lines).is_short());
}

#[test]
fn the_news_of_a_job_starts_no_work_between_turns() {
    let replay = Replay::of("job");
    let answers = replay.sent.iter().map(|frame| &frame["response"]["response"]);
    assert_eq!(answers.filter(|answer| answer["continue"] == false).count(), 1);
    assert_eq!(replay.outcomes, ["Waiting.", "The job is over."].map(Outcome::finished));
}

#[test]
fn the_cost_limit_interrupts_a_turn() {
    for (limit, outcome) in [(407_160, INTERRUPTED), (810_841, Outcome::finished("It is dug."))] {
        let replay = Replay { cost_limit: Some(limit), ..Replay::default() };
        let replay = replay.play(&recording("subagent"));
        assert_eq!(replay.requests("interrupt"), usize::from(outcome == INTERRUPTED));
        if outcome != INTERRUPTED {
            assert_eq!(replay.outcomes, [outcome]);
        }
    }
}

#[test]
fn a_subscription_is_asked_for_its_totals_only_as_a_cost_limit_needs() {
    let on_plan = recording("work").replace("_available\":false", "_available\":true");
    let asked = [None, Some(1_000_000), Some(12_000)].map(|cost_limit| {
        let replay = Replay { cost_limit, ..Replay::default() }.play(&on_plan);
        assert_eq!(replay.recorder.spent().cost_micros(), Some(10_440));
        replay.requests("get_usage")
    });
    assert_eq!(asked[..2], [1, 2]);
    assert!(asked[2] > 2);
}

#[test]
fn a_plan_limit_is_retried_when_it_resets() {
    let lines = recording("plan-limit");
    let is_event = |line: &&str| line.contains("rate_limit_event");
    let event: Value = json::parse(lines.lines().find(is_event).unwrap()).unwrap();
    let reset = Timestamp::from_millis(event["rate_limit_info"]["resetsAt"].count() * 1000);
    let unannounced: Vec<_> = lines.lines().filter(|line| !is_event(line)).collect();
    for lines in [&lines, &unannounced.join("\n")] {
        let outcomes = Replay::default().play(lines).outcomes;
        let [Outcome::Ended(Ending::PassingFault { retry, .. })] = outcomes[..] else {
            panic!("{outcomes:?}");
        };
        assert_eq!(retry, Some(Retry::At(reset)));
    }
}

#[test]
fn half_an_emoji_does_not_lose_the_closing_line() {
    let closing = Outcome::finished("GOAL COMPLETE: cut at \u{fffd}");
    assert!(recording("half-emoji").contains(r"\ud83d"));
    assert_eq!(Replay::of("half-emoji").outcomes, [closing]);
}

#[test]
fn a_renamed_count_or_cost_is_not_counted() {
    let renamed = |field| {
        let lines = recording("work").replace(&format!(r#""{field}":"#), r#""renamed":"#);
        Replay::default().play(&lines).recorder
    };
    for field in ["input_tokens", "output_tokens", "cacheReadInputTokens", "modelUsage", "costUSD"]
    {
        assert!(renamed(field).met_unreadable_usage(), "{field}");
    }
    let spent = renamed("costUSD").spent();
    assert_eq!((spent.tokens(), spent.cost_micros()), (Some(Tokens::new(1_800, 1_200, 150)), None));
}

#[test]
fn a_result_with_only_a_running_total_is_charged_or_said_not_to_be() {
    let lines = recording("work").replace("model_usage_since_last_result", "renamed");
    let lines: Vec<_> = lines.lines().filter(|line| !line.contains("get_usage")).collect();
    let new = Replay::default().play(&lines.join("\n"));
    assert_eq!((new.recorder.spent().cost_micros(), new.is_short()), (Some(10_440), false));
    let resumed = Replay { is_resumed: true, ..Replay::default() }.play(&lines.join("\n"));
    assert_eq!((resumed.recorder.spent().cost_micros(), resumed.is_short()), (None, true));
}

#[test]
fn the_result_adds_only_what_the_stream_did_not_show() {
    let call = json!({"usage": {"input_tokens": 100, "output_tokens": 1}});
    let start =
        json!({"type": "stream_event", "event": {"type": "message_start", "message": call}});
    let used = |input: u64, written: u64, output: u64, cost: f64| {
        json!({"inputTokens": input, "cacheCreationInputTokens": written,
            "cacheReadInputTokens": 0, "outputTokens": output, "costUSD": cost})
    };
    let models = json!({"main": used(100, 0, 10, 0.5), "subagent": used(30, 20, 0, 0.25)});
    let result =
        json!({"type": "result", "modelUsage": models, "model_usage_since_last_result": models});
    let spent = Replay::default().play(&format!("> prompt 1\n{start}\n{result}")).recorder.spent();
    assert_eq!(spent.tokens(), Some(Tokens::new(150, 0, 10)));
    assert_eq!(spent.cost_micros(), Some(750_000));
}
