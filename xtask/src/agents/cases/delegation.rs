//! Model calls that are not the agent's own next step are charged too.

use anyhow::{Result, ensure};
use serde_json::json;

use super::{COMPLETE, finishing, until_done};
use crate::agents::families::{Family, Place};
use crate::agents::script::{INNER_TASK, aside, by_subagent, say, shell, with};
use crate::agents::trial::Trial;

const FAILING: &str = "touch done; echo dug-$((6 * 7)); exit 3";

fn expect_charged_and_heard(trial: &Trial) -> Result<()> {
    trial.expect("turnCount", 1)?;
    trial.expect_exact_spend()?;
    let results = trial.events("tool_result")?;
    let is_its_own = |result: &&serde_json::Value| result["input"].to_string().contains("exit 3");
    let [result] = results.iter().filter(is_its_own).collect::<Vec<_>>()[..] else {
        anyhow::bail!("the subagent's command is not in the evidence once: {results:?}");
    };
    ensure!(result["output"].to_string().contains("dug-42"), "its output is missing: {result}");
    ensure!(result["failed"] == true, "it does not count as failed: {result}");
    Ok(())
}

pub fn subagent(trial: &Trial) -> Result<()> {
    let family = trial.program.family;
    let task = by_subagent([shell(FAILING), family.hand_in()]);
    let steps = [family.delegate(Place::Foreground), task, vec![say("It is made.")]].concat();
    trial.run(&until_done(trial, &[]), &steps, COMPLETE)?;
    expect_charged_and_heard(trial)
}

pub fn nested(trial: &Trial) -> Result<()> {
    let family = trial.program.family;
    let mut options: &[&str] = &[];
    match family {
        Family::Codex => options = &["--", "-c", "agents.max_depth=2"],
        Family::Opencode => trial.plant((
            "work/opencode.json",
            r#"{"subagent_depth": 2, "agent": {"general": {"permission": {"task": "allow"}}}}"#,
        ))?,
        _ => {}
    }
    let inner =
        [shell(FAILING), family.hand_in()].map(|step| with(step, json!({"by": INNER_TASK})));
    let steps = [
        family.delegate(Place::Foreground),
        by_subagent(family.delegate_as(INNER_TASK, Place::Foreground)),
        inner.to_vec(),
        by_subagent([family.hand_in()]),
        vec![say("It is made.")],
    ];
    trial.run(&until_done(trial, options), &steps.concat(), COMPLETE)?;
    expect_charged_and_heard(trial)
}

/// The subagent begins its work well after the agent has had its last word.
pub fn background(trial: &Trial) -> Result<()> {
    let family = trial.program.family;
    let task = by_subagent([with(shell(FAILING), json!({"hang": 15})), family.hand_in()]);
    let steps = [family.delegate(Place::Background), task, vec![say("It is at work.")]].concat();
    let variable = "OPENCODE_EXPERIMENTAL_BACKGROUND_SUBAGENTS=true";
    trial
        .start_through(&["env", variable], &until_done(trial, &[]), &steps)?
        .expect_exit(COMPLETE)?;
    expect_charged_and_heard(trial)
}

pub fn compaction(trial: &Trial) -> Result<()> {
    // Qwen Code takes what the summary's call read for the room that it has gained.
    let (input, read) =
        if trial.program.family == Family::Qwen { (190_000, 185_000) } else { (990_000, 5_000) };
    let nearly_full = json!({"usage": {"input": input, "cached": 0, "output": 50}});
    let summary = say("<summary><state_snapshot>So-far-so-good.</state_snapshot></summary>");
    let long_talk = [
        aside(with(summary, json!({"usage": {"input": read, "cached": 0, "output": 70}}))),
        shell("seq 3000 | tee one"),
        say("One."),
        shell("seq 4000 | tee two"),
        with(say("Two."), nearly_full),
    ];
    trial.run(&until_done(trial, &[]), &[&long_talk[..], &finishing()].concat(), COMPLETE)?;
    ensure!(trial.last_request_holds("So-far-so-good.")?, "the agent did not compact");
    trial.expect_exact_spend()
}
