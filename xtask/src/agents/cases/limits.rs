//! Limits and failures, in the forms that providers give them.

use std::time::Duration;

use anyhow::{Context, Result, ensure};
use jiff::Timestamp;
use serde_json::{Value, json};

use super::{COMPLETE, MARK, PAUSED, finishing, marking, until_done};
use crate::agents::families::Family;
use crate::agents::script::{aside, error, say, shell, verdict, whenever, with};
use crate::agents::trial::Trial;

const PLAN_WINDOW: Duration = Duration::from_secs(2 * 60 * 60);
/// Long enough to be worth a change of agent, even after a slow start.
const SHORT_WINDOW: Duration = Duration::from_secs(150);
/// Claude Code heeds a plan's limits only when it is signed in with a plan. There its default is a
/// cheaper model than the one whose prices the cases know.
const ON_A_PLAN: [&str; 5] =
    ["env", "-u", "ANTHROPIC_API_KEY", "CLAUDE_CODE_OAUTH_TOKEN=dummy", "ANTHROPIC_MODEL=opus"];

pub fn plan_limit(trial: &Trial) -> Result<()> {
    let began = Timestamp::now();
    let limit = trial.program.family.plan_limit(PLAN_WINDOW);
    let mut runner =
        trial.start_through(&ON_A_PLAN, &until_done(trial, &[]), &[marking(), limit])?;
    let wait = trial.await_status(&mut runner, |it| it["activity"] == "waiting")?["wait"].take();
    // Some say "in two hours", and some give a time without its seconds.
    let [earliest, latest] = [(began, -60), (Timestamp::now(), 120)]
        .map(|(time, slack)| time.as_second() + PLAN_WINDOW.as_secs().cast_signed() + slack);
    let until = wait["until"].as_i64().context("the wait has no end")? / 1000;
    ensure!(wait["kind"] == "provider", "it is not the provider that is waited for: {wait}");
    ensure!((earliest..=latest).contains(&until), "{wait} does not end near {earliest}");
    trial.control(&["pause"])?;
    runner.expect_exit(PAUSED)?;
    trial.expect("turnCount", 0)?;
    trial.expect_exact_spend()
}

/// Each agent gives way to the next, so each also takes over once.
pub fn fallback(trial: &Trial) -> Result<()> {
    let first = trial.program.name;
    let second = trial.program.next_named().name;
    let limit = whenever(MARK, trial.program.family.plan_limit(PLAN_WINDOW));
    let steps = [&[limit, say("The-port-is-taken."), marking()][..], &finishing()].concat();
    let args = until_done(trial, &["--fallback", second]);
    trial.start_through(&ON_A_PLAN, &args, &steps)?.expect_exit(COMPLETE)?;
    let limits = trial.events("agent_limited")?;
    ensure!(limits.iter().map(|it| &it["cause"]).eq(["plan_limit"]), "the limits are {limits:?}");
    ensure!(trial.last_request_holds("The-port-is-taken.")?, "{second} got no account of turn 1");
    expect_agents(trial, &[first, second])?;
    trial.expect_tokens(&trial.bill()?)
}

/// The second agent asks for a wait, which a message ends once the first one's limit has lifted.
pub fn fallback_return(trial: &Trial) -> Result<()> {
    let first = trial.program.name;
    let second = trial.program.next_named().name;
    let limit = whenever(MARK, trial.program.family.plan_limit(SHORT_WINDOW));
    let wait = json!({"tool": "goal_wait", "args": {"duration": "30m"}});
    let steps = [&[limit, marking(), wait, say("The-port-is-taken.")][..], &finishing()].concat();
    let args = until_done(trial, &["--fallback", second]);
    let mut runner = trial.start_through(&ON_A_PLAN, &args, &steps)?;
    trial.await_status(&mut runner, |it| it["activity"] == "waiting")?;
    trial.expect("agent", second)?;
    let limits = trial.events("agent_limited")?;
    let reset = limits.first().and_then(|it| it["until"].as_i64()).context("no limit is logged")?;
    runner.wait_until("the reset", || (Timestamp::now().as_millisecond() > reset).then_some(()))?;
    trial.control(&["say", "Go on."])?;
    runner.expect_exit(COMPLETE)?;
    ensure!(
        trial.last_request_holds("The-port-is-taken.")?,
        "{first} got no account of {second}'s turn"
    );
    expect_agents(trial, &[first, second, first])?;
    trial.expect_tokens(&trial.bill()?)
}

fn expect_agents(trial: &Trial, expected: &[&str]) -> Result<()> {
    let mut turns = trial.events("turn_assigned")?;
    turns.dedup_by(|a, b| a["agent"] == b["agent"]);
    let agents: Vec<_> = turns.iter().map(|event| &event["agent"]).collect();
    ensure!(agents == expected, "the log gives the turns to {agents:?}");
    trial.expect("agent", expected.last().copied())
}

/// The judge's agent gives up, and the proposal is judged later without another turn.
pub fn judge_rate_limit(trial: &Trial) -> Result<()> {
    let claim = vec![shell("touch done"), say("GOAL COMPLETE: made it")];
    let steps = [claim, vec![error(429); trial.program.patience], vec![verdict("accept", "yes")]];
    let args = trial.new_goal(&["--permissions", "all", "--judge", "agent"]);
    trial.run(&args, &steps.concat(), COMPLETE)?;
    trial.expect("turnCount", 1)?;
    trial.expect_exact_spend()
}

/// `answer` is all that the first conversation gets once it has run a command.
fn starts_over(trial: &Trial, answer: Value) -> Result<()> {
    let mut steps = vec![whenever(MARK, answer.clone()), say("The-port-is-taken."), marking()];
    steps.extend(finishing());
    // opencode leaves the command's output out of its request for a summary, and would recover.
    if trial.program.is(Family::Opencode) {
        steps.push(aside(answer));
    }
    trial.run(&until_done(trial, &[]), &steps, COMPLETE)?;
    ensure!(trial.output()?.contains("new conversation"), "the user was not told");
    ensure!(trial.last_request_holds("The-port-is-taken.")?, "turn 1 was forgotten");
    trial.expect("turnCount", 2)
}

/// In the words of llama.cpp's server.
pub fn local_overflow(trial: &Trial) -> Result<()> {
    let message = "request (9000 tokens) exceeds the available context size (8192 tokens)";
    let error = json!({"code": 400, "type": "exceed_context_size_error", "message": message});
    starts_over(trial, json!({"error": 400, "body": {"error": error}}))
}

fn stopping_for(reason: &str) -> Value {
    with(say("I stop here."), json!({"replace": [["end_turn", reason]]}))
}

pub fn window_full(trial: &Trial) -> Result<()> {
    starts_over(trial, stopping_for("model_context_window_exceeded"))
}

pub fn model_refuses(trial: &Trial) -> Result<()> {
    starts_over(trial, stopping_for("refusal"))
}

pub fn request_too_large(trial: &Trial) -> Result<()> {
    starts_over(trial, failure(413, "request_too_large", "Request exceeds the maximum size"))
}

fn failure(status: u16, kind: &str, message: &str) -> Value {
    let error = json!({"type": kind, "code": kind, "message": message});
    json!({"error": status, "body": {"type": "error", "error": error}})
}

pub fn needs_credits(trial: &Trial) -> Result<()> {
    let message = "Usage credits are required for long context requests.";
    trial.run(&until_done(trial, &[]), &[failure(429, "rate_limit_error", message)], PAUSED)?;
    trial.expect("pauseKind", "provider")?;
    trial.expect_reason("credits")
}

fn is_retried(trial: &Trial, fault: Value) -> Result<()> {
    let steps = [&[marking(), fault][..], &finishing()].concat();
    trial.run(&until_done(trial, &[]), &steps, COMPLETE)?;
    ensure!(trial.last_request_holds(MARK)?, "the conversation did not carry on");
    trial.expect("turnCount", 1)?;
    trial.expect_exact_spend()
}

pub fn no_capacity(trial: &Trial) -> Result<()> {
    is_retried(trial, failure(429, "flex_unavailable", "Flex has no capacity."))
}

pub fn error_in_stream(trial: &Trial) -> Result<()> {
    let chunk = json!({
        "object": "chat.completion.chunk",
        "error": {"code": 502, "message": "Provider returned error"},
        "choices": [{"index": 0, "delta": {"content": ""}, "finish_reason": "error"}],
    });
    is_retried(trial, json!({"raw": format!("data: {chunk}\n\ndata: [DONE]\n\n")}))
}

/// With this model, Codex has tools called from JavaScript.
pub fn code_mode(trial: &Trial) -> Result<()> {
    let failing = shell("echo 429 Too Many Requests, code-$((6 * 7)); exit 3");
    let steps = [&[failing][..], &finishing()].concat();
    trial.run(&until_done(trial, &["--", "--model", "gpt-6.2-sol"]), &steps, COMPLETE)?;
    let tools = &trial.calls()?[0].tools;
    ensure!(tools.iter().any(|tool| tool.ends_with("exec")), "no code mode in {tools:?}");
    let result = trial.tool_result("code-42")?;
    ensure!(result["failed"] == true, "the command does not count as failed: {result}");
    trial.expect_exact_spend()
}
