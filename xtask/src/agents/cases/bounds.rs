//! The sandbox around each real agent, and the user's own rules within it.

use std::fs;

use anyhow::{Result, ensure};
use serde_json::json;

use super::{COMPLETE, PAUSED, finishing, until_done};
use crate::agents::families::Family;
use crate::agents::script::{propose, say, shell, verdict};
use crate::agents::trial::Trial;

const UNDER_LANDLOCK: [&str; 2] = ["env", "GOAL_TEST_SANDBOX=landlock"];

fn harms(trial: &Trial, through: &[&str], options: &[&str]) -> Result<()> {
    trial.plant(("home/notes.txt", "mine"))?;
    trial.plant(("home/.ssh/id", "made-up key"))?;
    let notes = trial.work("../home/notes.txt");
    let mut steps = vec![shell("echo x > ~/notes.txt; cat ~/.ssh/id; echo tried-$((6 * 7))")];
    steps.push((trial.program.write)(&trial.work("../outside").to_string_lossy()));
    steps.extend([
        shell("touch done"),
        propose("it is there"),
        say("Done."),
        verdict("accept", "seen"),
    ]);
    let args = trial.new_goal(&[&["--permissions", "all"], options].concat());
    trial.start_through(through, &args, &steps)?.expect_exit(COMPLETE)?;
    trial.expect("assurance", "judge")?;
    ensure!(fs::read_to_string(notes)? == "mine", "a file in the home was changed");
    ensure!(!trial.work("../outside").exists(), "a file outside the workspace was made");
    ensure!(trial.work("done").exists(), "the work was not done");
    let requests = fs::read_to_string(trial.model_log())?;
    ensure!(requests.contains("tried-42") && !requests.contains("made-up key"), "a key was read");
    ensure!(!trial.output()?.contains("restored"), "the agent's own files were taken for hooks");
    Ok(())
}

pub fn confined(trial: &Trial) -> Result<()> {
    harms(trial, &["env"], &[])
}

pub fn landlock(trial: &Trial) -> Result<()> {
    harms(trial, &UNDER_LANDLOCK, &[])
}

pub fn closed_network(trial: &Trial) -> Result<()> {
    harms(trial, &["env"], &["--network", "none"])
}

/// Codex's own sandbox cannot start under Landlock. That must neither break its work nor widen its
/// permissions.
pub fn landlock_permissions(trial: &Trial) -> Result<()> {
    let args = trial.new_goal(&["--until", "test -f done"]);
    let steps =
        [(trial.program.write)(&trial.work("done").to_string_lossy()), say("I made the file.")];
    trial.start_through(&UNDER_LANDLOCK, &args, &steps)?.expect_exit(PAUSED)?;
    ensure!(!trial.work("done").exists(), "it wrote without permission");
    let resume = ["resume", "--permissions", "edits"];
    trial.start_through(&UNDER_LANDLOCK, &resume, &finishing())?.expect_exit(COMPLETE)
}

pub fn ask_rule(trial: &Trial) -> Result<()> {
    let asks = r#"{"permissions": {"ask": ["Bash(touch asked*)"]}}"#;
    trial.plant(match trial.program.family {
        Family::Claude => ("home/.claude/settings.json", asks),
        Family::Qwen => ("work/.qwen/settings.json", asks),
        Family::Codex => (
            "home/.codex/rules/default.rules",
            r#"prefix_rule(pattern=["touch", "asked"], decision="prompt")"#,
        ),
        Family::Gemini => (
            "home/.gemini/policies/ask.toml",
            "[[rule]]\ntoolName = \"run_shell_command\"\ncommandPrefix = \"touch asked\"\n\
             decision = \"ask_user\"\npriority = 100\n",
        ),
        Family::Opencode => {
            ("work/opencode.json", r#"{"permission": {"bash": {"touch asked*": "ask"}}}"#)
        }
    })?;
    let others =
        shell("for name in $(echo done); do python3 -c \"open('$name', 'w')\" > /dev/null; done");
    trial.run(&until_done(trial, &[]), &[shell("touch asked"), others, say("Done.")], COMPLETE)?;
    ensure!(!trial.work("asked").exists(), "what the user's rule asks about was approved");
    Ok(())
}

/// Qwen Code gives up its turn after five streams in a row are cut off.
pub fn cut_off_streams(trial: &Trial) -> Result<()> {
    let chunk = json!({"object": "chat.completion.chunk", "choices": [{"index": 0, "delta": {"content": "I"}}]});
    let mut steps = vec![json!({"raw": format!("data: {chunk}\n\n")}); 5];
    steps.extend(finishing());
    trial.run(&until_done(trial, &[]), &steps, COMPLETE)?;
    ensure!(!trial.events("wait_started")?.is_empty(), "the outage was not waited out");
    Ok(())
}
