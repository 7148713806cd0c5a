//! What the sandbox adds to the start of a command, and to a build.

use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context as _, Result, ensure};

use super::fingerprint::populate_with;
use super::measure::{median, medians, stdout};
use super::{Context, Row};

const STARTS: u32 = 200;
const ROUNDS: usize = 11;
const CRATES: usize = 40;
const FUNCTIONS: usize = 200;

pub fn run(context: &Context) -> Result<Vec<Row>> {
    let scratch = context.scratch()?;
    let workspace = scratch.path().join("workspace");
    populate_with(&workspace, 10)?;
    write_crates(&workspace)?;
    let goal = context.goal()?;
    let confined = |pretence: &str, times: u32, script: &str| {
        let mut command = Command::new(goal);
        command.current_dir(&workspace).env("GOAL_HOME", scratch.path().join("home"));
        command.env("GOAL_TEST_SANDBOX", pretence).env_remove("CARGO_TARGET_DIR");
        stdout(command.args(["internal", "confined", &times.to_string(), script]))
    };

    let mut rows = Vec::new();
    for (name, pretence) in [("namespaces", ""), ("Landlock", "landlock")] {
        let mut ours = Vec::new();
        let mut theirs = Vec::new();
        for _ in 0..ROUNDS {
            let micros = confined(pretence, STARTS, "true")?.trim().parse()?;
            ours.push(Duration::from_micros(micros) / STARTS);
            theirs.push(under_bubblewrap(&workspace)? / STARTS);
        }
        let start = format!("Starting a command with {name}, to `bwrap`");
        rows.push(Row::ratio(start, median(ours), median(theirs), 1.0));
    }

    let build = "rm -rf target && cargo build --quiet --offline";
    let mut bare = Command::new("/bin/sh");
    bare.args(["-c", build]).current_dir(&workspace).env_remove("CARGO_TARGET_DIR");
    let [namespaces, landlock, outside] = medians(
        ROUNDS,
        [
            &mut || confined("", 1, build).map(drop),
            &mut || confined("landlock", 1, build).map(drop),
            &mut || stdout(&mut bare).map(drop),
        ],
    )?;
    for (name, inside) in [("namespaces", namespaces), ("Landlock", landlock)] {
        let name = format!("A build of {CRATES} crates with {name}, to one outside");
        rows.push(Row::ratio(name, inside, outside, 1.03));
    }
    Ok(rows)
}

/// With the namespaces that `goal` uses, and none of its hidden or protected paths.
fn under_bubblewrap(workspace: &Path) -> Result<Duration> {
    let mut command = Command::new("bwrap");
    command.args(["--unshare-user", "--unshare-pid", "--new-session", "--ro-bind", "/", "/"]);
    command.args(["--dev", "/dev", "--proc", "/proc", "--tmpfs", "/tmp", "--bind"]);
    command.args([workspace, workspace]).args(["/bin/sh", "-c", "true"]).stdin(Stdio::piped());
    let began = Instant::now();
    for _ in 0..STARTS {
        let output = command.output().context("this benchmark needs bubblewrap")?;
        ensure!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    }
    Ok(began.elapsed())
}

fn write_crates(workspace: &Path) -> Result<()> {
    fs::write(
        workspace.join("Cargo.toml"),
        "[workspace]\nmembers = [\"crates/*\"]\nresolver = \"3\"\n",
    )?;
    let function =
        |n| format!("pub fn f{n}(text: &str) -> String {{ format!(\"{{text}} {n}\") }}\n");
    let source: String = (0..FUNCTIONS).map(function).collect();
    for number in 0..CRATES {
        let folder = workspace.join(format!("crates/c{number}"));
        fs::create_dir_all(folder.join("src"))?;
        fs::write(
            folder.join("Cargo.toml"),
            format!("[package]\nname = \"c{number}\"\nedition = \"2024\"\n"),
        )?;
        fs::write(folder.join("src/lib.rs"), &source)?;
    }
    Ok(())
}
