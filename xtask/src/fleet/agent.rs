//! A plan on Claude Code with the scripted model, whose task changes workers halfway.

use std::fs;
use std::process::Command;

use anyhow::{Context, Result, ensure};

use super::world::World;
use crate::agents::WITH_AGENTS;
use crate::agents::script::{say, script, shell};

/// It is set once this case runs inside the wrapper.
const INSIDE_VARIABLE: &str = "INSIDE_WITH_AGENTS";

/// The wrapper has a loopback of its own, so the whole case starts again inside it.
pub fn run(world: &mut World) -> Result<()> {
    if std::env::var_os(INSIDE_VARIABLE).is_some() {
        return inside(world);
    }
    let steps = [
        shell("touch half"),
        say("The password is evening-42."),
        shell(r#"echo up > "$OUT/slow"; sleep 600"#),
        shell("mv half a"),
        say("Done."),
        shell("cp a b"),
        say("Done."),
    ];
    let file = world.root.join("script.json");
    fs::write(&file, script(&steps).to_string())?;
    let mut wrapper = Command::new(WITH_AGENTS);
    wrapper.env("AGENTS_HOME", world.root.join("agents")).arg(file);
    wrapper.args(["env", &format!("{INSIDE_VARIABLE}=1")]).arg(std::env::current_exe()?);
    wrapper.args(["fleet", "agent", "--goal"]).arg(&world.programs.goal);
    world.spawn("inside", &mut wrapper)?.wait()?.exits(0)?;
    let requests = fs::read_to_string(world.root.join("agents/requests.jsonl"))?;
    let after_takeover = requests
        .lines()
        .find(|it| it.contains(r#""shell": "mv half a""#))
        .context("the model was not asked")?;
    ensure!(
        after_takeover.contains("evening-42"),
        "the second worker's agent knew nothing of the first turn"
    );
    Ok(())
}

fn inside(world: &mut World) -> Result<()> {
    world.begin("## a\nuntil: test -e a\n## b\nafter: a\nuntil: test -e b", "")?;
    let out = world.root.join("out").to_string_lossy().into_owned();
    let options = ["--agent", "claude", "--permissions", "all", "--allow-write", &out];
    let first = world.worker("first", &options)?;
    let sender = world.send(&[])?;
    world.read_out("slow")?;
    first.signal("TERM")?;
    first.wait()?.exits(0)?;
    let _second = world.worker("second", &options)?;
    sender.wait()?.exits(0)?;
    let status = world.status()?;
    ensure!(status["costUsd"].as_f64().is_some_and(|cost| cost > 0.0), "{status}");
    world.expect_tidy_remote()
}
