//! The example hosts that a release's `docs/embedding.md` names, built against today's crates.

use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};

use super::released::Builds;
use super::sandbox::Sandbox;
use super::scripted;
use crate::cargo;

pub fn still_run(builds: &Builds, sandbox: &Sandbox) -> Result<()> {
    let page = builds.released_file("docs/embedding.md")?;
    let links = page.split("](../").filter_map(|rest| Some(rest.split_once(')')?.0));
    let examples: Vec<&str> = links.filter(|link| link.contains("/examples/")).collect();
    ensure!(!examples.is_empty(), "the page names no example");
    for example in examples {
        let program = build(builds, example).with_context(|| example.to_owned())?;
        run(sandbox, example, &program).with_context(|| example.to_owned())?;
    }
    Ok(())
}

/// Builds `example` as the program of a project outside the workspace.
fn build(builds: &Builds, example: &str) -> Result<PathBuf> {
    let project = builds.target.join("compat/host");
    fs::create_dir_all(project.join("src"))?;
    fs::write(project.join("src/main.rs"), builds.released_file(example)?)?;
    fs::write(project.join("Cargo.toml"), manifest(&builds.checkout))?;
    fs::copy(builds.checkout.join("Cargo.lock"), project.join("Cargo.lock"))?;
    cargo::build_in(&project, &["--quiet", "--target-dir", builds.target_text()?])
}

fn manifest(checkout: &Path) -> String {
    let path = |name| checkout.join("crates").join(name);
    let [cli, core, journal, settings] =
        ["goal-cli", "goal-core", "goal-journal", "goal-settings"].map(path);
    format!(
        r#"
        [workspace]
        [package]
        name = "released-host"
        edition = "2024"
        [dependencies]
        goal-cli = {{ path = {cli:?}, default-features = false }}
        goal-core = {{ path = {core:?} }}
        goal-journal = {{ path = {journal:?}, default-features = false }}
        goal-settings = {{ path = {settings:?} }}
        serde_json = "1"
        tempfile = "3"
        tokio = {{ version = "1", features = ["rt", "time", "macros"] }}
        [profile.dev]
        debug = false
        "#
    )
}

fn run(sandbox: &Sandbox, example: &str, program: &Path) -> Result<()> {
    let (args, last_words): (&[&str], _) = match example {
        "crates/goal-core/examples/own_store.rs" => (&[], "usage_limited"),
        "crates/goal-journal/examples/host.rs" => (&["host"], "Verified: 2 notes."),
        "crates/goal-journal/examples/async_host.rs" => (&[], "I said it"),
        "crates/goal-cli/examples/run_agent.rs" => {
            scripted::install_acp_agent(sandbox)?;
            scripted::set_step(sandbox, scripted::FINISH)?;
            (
                &[scripted::ACP_AGENT, "paint the fence", "test -f done", "../out/journal"],
                "Verified",
            )
        }
        _ => bail!("nothing here says how to run it"),
    };
    sandbox.with(program).run(args)?.exits(0)?.says(last_words).map(drop)
}
