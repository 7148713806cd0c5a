//! What reaches an ACP agent in its running turn, and what keeps that turn open.

use serde_json::json;

use crate::acp::{received, start};
use crate::harness::{Sandbox, assert_ends, assert_has};

/// `answer` responds to the request that was received last, in the middle of a turn.
pub const STEERABLE: &str = r#"
extensions=',"_meta":{"steering":{"supported":true}}'
answer() { (id=${frame#*\"id\":}; id=${id%%,*}; result "$1"); }
"#;

/// Which of the prompts so far hold `text`.
pub fn prompts_with(sandbox: &Sandbox, text: &str) -> Vec<bool> {
    let prompts = received(sandbox, "session/prompt");
    prompts.iter().map(|prompt| prompt.to_string().contains(text)).collect()
}

#[test]
fn a_message_goes_into_the_turn_or_else_gets_the_next_but_never_both() {
    for (outcome, next_turn_has_it) in [("injected", false), ("promptRequired", true)] {
        let sandbox = Sandbox::new();
        let agent = format!(
            r#"{STEERABLE} turn() {{ case $1 in
              1) touch "$OUT/busy"; receive; answer '"outcome":"{outcome}"'; say one ;;
              *) say 'GOAL COMPLETE: yes' ;;
            esac; finish; }}"#
        );
        let runner = start(&sandbox, &agent, &[]);
        sandbox.read_out("busy");
        sandbox.goal(&["say", "mind the gap"]).exits(0).says("running turn");
        runner.wait().exits(0);
        let steered = received(&sandbox, "_session/steering");
        assert!(steered.len() == 1 && steered[0].to_string().contains("mind the gap"));
        assert_eq!(prompts_with(&sandbox, "mind the gap"), [false, next_turn_has_it], "{outcome}");
    }
}

#[test]
fn an_agent_that_cannot_be_steered_gets_a_message_in_its_next_turn() {
    let sandbox = Sandbox::new();
    let agent = r#"turn() { case $1 in
      1) touch "$OUT/busy"; until [ -e "$OUT/go" ]; do sleep 0.05; done; say one ;;
      *) say 'GOAL COMPLETE: yes' ;;
    esac; finish; }"#;
    let runner = start(&sandbox, agent, &[]);
    sandbox.read_out("busy");
    sandbox.goal(&["say", "mind the gap"]).exits(0).says("next turn");
    std::fs::write(sandbox.out().join("go"), "").unwrap();
    runner.wait().exits(0);
    assert!(received(&sandbox, "_session/steering").is_empty());
    assert_eq!(prompts_with(&sandbox, "mind the gap"), [false, true]);
}

#[test]
fn an_interruption_keeps_the_process_its_jobs_and_the_spend() {
    let sandbox = Sandbox::new();
    let agent = r#"turn() { case $1 in
      1) sleep 600 & job=$!; touch "$OUT/busy"
         receive; result '"stopReason":"cancelled","usage":{"inputTokens":70,"outputTokens":7}' ;;
      *) kill -0 $job && say 'GOAL COMPLETE: yes'; finish ;;
    esac; }"#;
    let runner = start(&sandbox, agent, &[]);
    sandbox.read_out("busy");
    sandbox.goal(&["say", "--interrupt", "mind the gap"]).exits(0);
    runner.wait().exits(0);
    assert_eq!(sandbox.read_out("pids").lines().count(), 1);
    assert_eq!(prompts_with(&sandbox, "mind the gap"), [false, true]);
    assert_has(&sandbox.current(), json!({"tokensUsed": 77}));
}

#[test]
fn an_agent_that_ignores_an_interruption_is_ended_and_its_conversation_restored() {
    let sandbox = Sandbox::new();
    let agent = r#"turn() { case $1 in
      1) touch "$OUT/busy"; sleep 600 ;;
      *) say 'GOAL COMPLETE: yes'; finish ;;
    esac; }"#;
    let runner = start(&sandbox, agent, &[]);
    sandbox.read_out("busy");
    sandbox.goal(&["say", "--interrupt", "mind the gap"]).exits(0);
    runner.wait().exits(0);
    sandbox.read_out("pids").lines().for_each(assert_ends);
    assert_eq!(received(&sandbox, "session/load").len(), 1);
}

/// A subagent that the agent announces as the session `s2`.
const DELEGATING: &str = r#"
subagent() { update '"sessionUpdate":"subagent_update","sessionId":"s2","state":{"state":"'$1'"}'; }
its_update() { send '"method":"session/update","params":{"sessionId":"s2","update":{'"$1"'}}'; }
"#;

#[test]
fn a_turn_lasts_until_its_subagent_ends_whose_results_count_and_whose_words_do_not() {
    let sandbox = Sandbox::new();
    let agent = format!(
        r#"{DELEGATING} turn() {{
          subagent running; say 'GOAL COMPLETE: yes'; finish
          sleep 0.5; touch made
          its_update '"sessionUpdate":"tool_call","toolCallId":"c","title":"make made","status":"completed"'
          its_update '"sessionUpdate":"agent_message_chunk","messageId":"m","content":{{"text":"not mine"}}'
          subagent idle
        }}"#
    );
    let options = ["--check", "test -f made", "--max-turns", "1"];
    let outcome = start(&sandbox, &agent, &options).wait().exits(0).says("make made");
    assert!(!outcome.stdout.contains("not mine") && !outcome.stderr.contains("not mine"));
    sandbox.goal(&["status"]).says("Not counted").says("subagents");
}

#[test]
fn a_turn_waits_for_a_subagent_that_starts_only_after_the_agents_last_word() {
    let sandbox = Sandbox::new();
    let agent = format!(
        r#"{DELEGATING} turn() {{
          update '"sessionUpdate":"subagent_update","sessionId":"s2"'
          say 'GOAL COMPLETE: yes'; finish
          sleep 0.5; subagent running; touch made; subagent idle
        }}"#
    );
    let outcome = start(&sandbox, &agent, &["--check", "test -f made"]).wait().exits(0);
    assert_eq!(received(&sandbox, "session/prompt").len(), 1, "{outcome:#?}");
}

#[test]
fn an_interruption_reaches_a_subagent_that_outlives_the_prompt() {
    let sandbox = Sandbox::new();
    let agent = format!(
        r#"{DELEGATING} turn() {{ case $1 in
          1) subagent running; finish; touch "$OUT/busy"
             while receive; do case $frame in *session/cancel*s2*) break ;; esac; done
             subagent idle ;;
          *) say 'GOAL COMPLETE: yes'; finish ;;
        esac; }}"#
    );
    let runner = start(&sandbox, &agent, &[]);
    sandbox.read_out("busy");
    sandbox.goal(&["say", "--interrupt", "enough"]).exits(0);
    runner.wait().exits(0);
    assert_eq!(sandbox.read_out("pids").lines().count(), 1);
}

#[test]
fn a_frame_with_half_an_emoji_is_read() {
    let sandbox = Sandbox::new();
    let agent = r#"turn() { say 'GOAL COMPLETE: cut \ud83d here'; finish; }"#;
    start(&sandbox, agent, &[]).wait().exits(0).says("cut \u{fffd} here");
}
