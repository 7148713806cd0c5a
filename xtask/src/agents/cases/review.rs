//! A checklist's night on a real agent, and the morning after it.

use std::fs;
use std::process::Command;

use anyhow::{Result, ensure};
use serde_json::Value;

use super::COMPLETE;
use crate::agents::script::{say, shell, verdict};
use crate::agents::trial::Trial;

/// The repository holds this project's own files.
const PROJECT: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/..");

const CHECKLIST: &str = "\
# Recipes for the manual

## Notes
Each recipe is a page in docs/recipes, and the index there lists it.

## To do
- [x] Think of recipes
- [ ] Begin the index
  until: test -s docs/recipes/index
- [ ] Add flaky
  until: grep -qx flaky docs/recipes/index
- [ ] Add lint
  until: grep -qx lint docs/recipes/index
- [ ] Add a banner
  until: test -f BANNER
- [ ] Add upgrade
  until: grep -qx upgrade docs/recipes/index
- [ ] Link to the recipes
  until: grep -q docs/recipes README.md

## Validation commands
- `for page in $(cat docs/recipes/index); do test -s docs/recipes/$page.md || exit 1; done`
";

const PAGES_EXIST: &str =
    "for page in $(cat docs/recipes/index); do test -s docs/recipes/$page.md; done";

fn recipe(name: &str) -> String {
    format!(
        "mkdir -p docs/recipes; echo '# {name}' > docs/recipes/{name}.md; echo {name} >> docs/recipes/index"
    )
}

/// One turn that runs `command`, and ends with a note for the commit.
fn turn(command: &str, subject: &str) -> [Value; 2] {
    [
        shell(command),
        say(&format!("Done.\n\n```commit\n{subject}\n\nReaders asked for it. Closes #1\n```")),
    ]
}

pub fn morning(trial: &Trial) -> Result<()> {
    let git = |script: &str| -> Result<String> {
        let mut command = Command::new("sh");
        let output = command.args(["-ec", script]).current_dir(trial.work("")).output()?;
        ensure!(output.status.success(), "{script}: {}", String::from_utf8_lossy(&output.stderr));
        Ok(String::from_utf8(output.stdout)?)
    };
    git(&format!(
        "git init -qb main; git config user.name n; git config user.email e
        git -C '{PROJECT}' archive HEAD | tar x; git add .; git commit -qm base"
    ))?;
    fs::write(trial.work("../recipes.md"), CHECKLIST)?;

    let night = [
        turn(&recipe("first"), "Begin an index of recipes"),
        turn(&recipe("flaky"), "Add a recipe for flaky tests"),
        turn(&recipe("lint"), "Add a recipe for lints"),
        turn("echo HELLO > BANNER", "Add a banner"),
        turn(&recipe("upgrade"), "Add a recipe for upgrades"),
        turn("echo 'See docs/recipes.' >> README.md", "Link to the recipes"),
    ];
    let run = ["plan", "run", "../recipes.md", "--permissions", "all"];
    trial.run(&[&run, &trial.program.choice[..]].concat(), night.as_flattened(), COMPLETE)?;

    trial.run(&["plan", "reject", "add-a-banner"], &[], COMPLETE)?;

    let revision = turn("echo 'Run clippy.' >> docs/recipes/lint.md", "Name the linter");
    let steps = [&revision[..], &[verdict("accept", "it names the linter")]].concat();
    trial.run(&["plan", "revise", "add-lint", "Say which linter-42."], &steps, COMPLETE)?;
    ensure!(trial.last_request_holds("linter-42")?, "the comments were not passed on");

    git("echo 'News from main.' >> README.md; git commit -qam news")?;
    let resolution = turn("sed -i '/^[<=>]\\{7\\}/d' README.md", "Keep both last lines");
    let steps = [&resolution[..], &[verdict("accept", "both lines are there")]].concat();
    trial.run(&["plan", "update"], &steps, COMPLETE)?;

    let commits = git("git rev-list --first-parent main..goal/recipes")?;
    ensure!(commits.lines().count() == 9, "the branch has these commits:\n{commits}");
    for commit in commits.lines() {
        git(&format!(
            "git switch -q --detach {commit}; test -s docs/recipes/index; {PAGES_EXIST}"
        ))?;
    }
    let messages = git("git log main..goal/recipes")?;
    ensure!(messages.contains("Add a recipe for lints"), "the agent's note is lost:\n{messages}");
    ensure!(!messages.contains("Closes #1"), "a message would close an issue:\n{messages}");
    git("git switch -q main; git merge -q --ff-only goal/recipes
        test ! -e BANNER; grep -q clippy docs/recipes/lint.md
        grep -q 'News from main' README.md; grep -q docs/recipes README.md")?;
    fs::remove_dir_all(trial.work(""))?;
    Ok(fs::create_dir(trial.work(""))?)
}
