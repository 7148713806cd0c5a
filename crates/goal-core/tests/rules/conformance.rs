//! Traces of Qwen Code's Goal runtime, which the rules must match.

use crate::replay::replay_all;

const TRACES: &str = include_str!("../fixtures/traces.jsonl");

#[test]
fn every_trace_passes() {
    assert_eq!(replay_all(TRACES), (TRACES.lines().count(), Vec::new()));
}

#[test]
fn a_wrong_trace_fails_with_its_first_difference() {
    let first = TRACES.lines().next().unwrap();
    let wrong_meter = first.replacen("\"tokensUsed\":999", "\"tokensUsed\":998", 1);
    let lost_ceiling = first.replacen("\"turnBudget\":7,", "", 1);
    let (passed, failures) = replay_all(&format!("{wrong_meter}\n{lost_ceiling}\n{{\n{first}"));
    assert_eq!(passed, 1);
    assert!(failures[0].ends_with("tokensUsed: expected 998, got 999"), "{failures:?}");
    assert!(failures[1].ends_with("turnBudget: expected none, got 7"), "{failures:?}");
    assert!(failures[2].starts_with("line 3: not a trace"), "{failures:?}");
}
