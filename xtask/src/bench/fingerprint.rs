//! The workspace fingerprint against `git status`, each as a whole process with its cache on disk.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Result, ensure};

use super::measure::{medians, stdout};
use super::{Context, Row};

const FILES: usize = 100_000;
const FILES_PER_FOLDER: usize = 20;
const GITIGNORE: &str = "/target\nnode_modules/\n*.log\n*.py[cod]\n.env*\n**/build/*.tmp\n";

pub fn run(context: &Context) -> Result<Vec<Row>> {
    let scratch = context.scratch()?;
    let workspace = scratch.path().join("workspace");
    populate(&workspace)?;

    let mut goal = Command::new(context.goal()?);
    goal.args(["internal", "fingerprint"]).arg(&workspace).arg(scratch.path().join("cache"));
    let first = stdout(&mut goal)?;
    let mut ours = || {
        ensure!(stdout(&mut goal)? == first, "the fingerprint of unchanged files changed");
        Ok(())
    };
    let [ours, theirs] = medians(21, [&mut ours, &mut || git(&workspace, &["status"]).map(drop)])?;

    fs::write(workspace.join("part7/module7/file0.rs"), "edited")?;
    ensure!(stdout(&mut goal)? != first, "the fingerprint missed an edit");
    Ok(vec![Row::ratio(
        "Fingerprint of 100,000 unchanged files, to `git status`",
        ours,
        theirs,
        1.5,
    )])
}

pub fn git(workspace: &Path, arguments: &[&str]) -> Result<String> {
    let mut git = Command::new("git");
    git.env("GIT_CONFIG_GLOBAL", "/dev/null").args(["-c", "gc.auto=0", "-c", "core.fsync=none"]);
    git.args(["-c", "user.name=bench", "-c", "user.email=bench@localhost"]);
    stdout(git.current_dir(workspace).args(arguments))
}

/// Makes a repository with all its files committed.
pub fn populate(workspace: &Path) -> Result<()> {
    populate_with(workspace, FILES)
}

pub fn populate_with(workspace: &Path, files: usize) -> Result<()> {
    fs::create_dir_all(workspace)?;
    for module in 0..files / FILES_PER_FOLDER {
        let folder = workspace.join(format!("part{}/module{module}", module % 50));
        fs::create_dir_all(&folder)?;
        for file in 0..FILES_PER_FOLDER {
            fs::write(folder.join(format!("file{file}.rs")), format!("// {file}\n").repeat(100))?;
        }
    }
    fs::write(workspace.join(".gitignore"), GITIGNORE)?;
    git(workspace, &["init"])?;
    git(workspace, &["add", "."])?;
    git(workspace, &["commit", "--quiet", "--message=files"]).map(drop)
}
