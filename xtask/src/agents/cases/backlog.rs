//! A night's work on a real agent: a plan, and a conversation that the user began.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use crate::agents::calls;
use crate::agents::programs::Program;
use crate::agents::script::{say, shell};
use crate::agents::trial::Trial;

const PLAN: &str = "\
# Three files

## first
until: test -f first

## second
after: first
until: test -f second

## third
until: test -f third
";

/// The third task breaks the first one's check, is told so, and mends it.
pub fn plan(trial: &Trial) -> Result<()> {
    let git = |script: &str| -> Result<String> {
        let output =
            Command::new("sh").args(["-ec", script]).current_dir(trial.work("")).output()?;
        ensure!(output.status.success(), "{script}: {}", String::from_utf8_lossy(&output.stderr));
        Ok(String::from_utf8(output.stdout)?)
    };
    fs::write(trial.work("plan.md"), PLAN)?;
    git("git init -q; git add .; git -c user.name=n -c user.email=e commit -qm base")?;
    let commands = ["touch first", "cp first second", "mv first third", "cp third first"];
    let steps: Vec<Value> =
        commands.into_iter().flat_map(|command| [shell(command), say("Done.")]).collect();
    let args =
        [&["plan", "run", "plan.md", "--permissions", "all"], &trial.program.choice[..]].concat();
    trial.run(&args, &steps, 0)?;

    ensure!(trial.last_request_holds("test -f first")?, "the agent was not told what it broke");
    let landed = git("git log --reverse --format= --name-status HEAD..goal/plan")?;
    ensure!(landed == "A\tfirst\nA\tsecond\nA\tthird\n", "the branch holds:\n{landed}");
    let status: Value = serde_json::from_str(&trial.control(&["plan", "status", "--json"])?)?;
    let billed = calls::tokens(&trial.bill()?);
    ensure!(
        status["tokensUsed"] == billed,
        "{} tokens are counted of {billed}",
        status["tokensUsed"]
    );
    Ok(fs::remove_dir_all(trial.work(".git"))?)
}

/// The arguments with which `program` answers one prompt without `goal`.
pub fn alone(program: &Program) -> Option<&'static [&'static str]> {
    Some(match program.name {
        "claude" => &["--print", "hello"],
        "codex" => &["exec", "--skip-git-repo-check", "hello"],
        "qwen" => &["hello"],
        "gemini" => &["--prompt", "hello"],
        "opencode" => &["run", "hello"],
        _ => return None,
    })
}

pub fn continued(trial: &Trial) -> Result<()> {
    let program = Path::new(trial.program.name);
    let args = alone(trial.program).context("it cannot run alone")?;
    trial.start_program(program, args, &[say("The password is evening-42.")])?.expect_exit(0)?;
    let earlier = trial.bill()?.len();
    let args = trial.new_goal(&["--continue", "--permissions", "all", "--until", "test -f done"]);
    trial.run(&args, &[shell("touch done"), say("I made the file.")], 0)?;
    ensure!(trial.last_request_holds("evening-42")?, "the conversation did not carry on");
    trial.expect_tokens(&trial.bill()?[earlier..])
}
