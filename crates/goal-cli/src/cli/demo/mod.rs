//! `goal demo`: the real command, journal and checks, with a scripted agent in a scratch folder.

pub mod agent;

use std::fs;
use std::path::Path;
use std::process::Command;

use console::style;
use goal_settings::Key;

use super::exit::Exit;
use crate::error::{Error, Result};
use crate::home::HOME_VARIABLE;
use crate::ops::target::shell_word;
use crate::ui::{self};

pub const EXAMPLE: &str =
    r#"goal run "make the tests pass" --until "cargo test" --permissions all"#;
const OBJECTIVE: &str = "Fix the calculator so that its tests pass";
const TESTS: &str = r#". ./calculator.sh
failed=0
expect() {
  [ "$($1 6 3)" = "$2" ] || { echo "FAIL $1 6 3: expected $2, got $($1 6 3)"; failed=1; }
}
expect add 9
expect subtract 3
expect multiply 18
exit $failed
"#;

pub fn run() -> Result {
    let scratch = tempfile::Builder::new().prefix("goal-demo-").tempdir()?;
    let workspace = scratch.path().join("calculator");
    let home = scratch.path().join("home");
    fs::create_dir(&workspace)?;
    fs::write(workspace.join("test.sh"), TESTS)?;
    fs::write(workspace.join(agent::CALCULATOR), agent::calculator(0))?;

    narrate(
        "This agent is scripted: no model is called, and its token counts are made up. The runner, \
         the journal and the checks are real.\nIt has three bugs to fix and a budget of 10,000 tokens. \
         It will claim to be done too early, and then start a turn that never ends.",
    )?;
    let agent =
        format!("goal report --tokens {}; goal internal scripted-agent", agent::MADE_UP_TOKENS);
    let run = ["run", OBJECTIVE, "--exec", &agent, "--check", "sh test.sh"];
    let limits = ["--protect", "test.sh", "--max-tokens", "10k", "--overrun", "10"];
    goal(&workspace, &home, &[&run[..], &limits].concat(), Exit::UsageLimited)?;
    narrate(
        "The false \"done\" was rejected, the runaway turn was cut at 10% past the ceiling, and \
         the agent left a hand-off. A resume grants 10,000 tokens more.",
    )?;
    goal(&workspace, &home, &["resume"], Exit::Success)?;
    narrate(
        "Complete, because the check passed and not because the agent said so. Now try your own:",
    )?;
    ui::print(format!("\n  {}", EXAMPLE))
}

fn narrate(words: &str) -> Result {
    let width = usize::from(console::Term::stdout().size().1).min(100).saturating_sub(8);
    let mut lines = vec![String::new()];
    for paragraph in words.lines() {
        lines.extend(
            ui::wrap(paragraph, width)
                .into_iter()
                .map(|line| format!("{} {line}", style("demo:").magenta().bold())),
        );
    }
    ui::print(lines.join("\n"))
}

fn goal(workspace: &Path, home: &Path, args: &[&str], expected: Exit) -> Result {
    let typed: Vec<String> = args.iter().map(|arg| shell_word(arg)).collect();
    ui::print(format!("\n{}", style(format!("$ goal {}", typed.join(" "))).bold()))?;
    let mut command = Command::new(std::env::current_exe()?);
    // The user's own settings and Goals stay out of it.
    for (name, _) in std::env::vars_os().filter(|(name, _)| {
        name.to_string_lossy().starts_with("GOAL_") && name != Key::Sandbox.env()
    }) {
        command.env_remove(name);
    }
    let status = command.args(args).current_dir(workspace).env(HOME_VARIABLE, home).status()?;
    if status.code() != Some(expected as i32) {
        return Err(Error::failure(format!("the demo stopped early ({status})")));
    }
    Ok(())
}
