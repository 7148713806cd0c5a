//! A task that goes from one worker to another.

use std::thread;
use std::time::Duration;

use anyhow::{Context, Result, ensure};

use super::world::{Process, World, wait_until};

const PLAN: &str = "## a\nuntil: test -e done";
/// Its third turn is the one that is cut short.
const AGENT: &str = r#"goal report --cost 1; echo $N >> turns
case $N in
    1) rm base.txt; echo "The password is evening-42.";;
    3) await go; echo late > late; touch done;;
    4) touch done;;
esac"#;

/// The first worker, in the third turn, and the sender.
fn until_third_turn(world: &mut World) -> Result<(Process, Process)> {
    world.begin(PLAN, AGENT)?;
    let first = world.worker("first", &[])?;
    let sender = world.send(&[])?;
    wait_until("the third turn's cost was counted", || {
        world.status().ok().filter(|it| it["costUsd"] == 3.0)
    })?;
    Ok((first, sender))
}

fn expect_landing(world: &World, sender: Process, turns: &str) -> Result<()> {
    sender.wait()?.exits(0)?;
    world.expect_file("turns", turns)?;
    let files = world.on_remote("git ls-tree --name-only goal/night")?;
    ensure!(files == "done\nturns", "the branch has:\n{files}");
    let status = world.status()?;
    let task = &status["tasks"][0];
    ensure!(
        status["costUsd"] == 4.0 && task["worker"] == "second" && task["assurance"] == "checks",
        "{status}"
    );
    world.expect_tidy_remote()
}

pub fn killed(world: &mut World) -> Result<()> {
    let (first, sender) = until_third_turn(world)?;
    drop(first);
    // It has another agent, and the journal must not bring the first one's along.
    let agent = r#"touch "$OUT/second"; sh "$OUT/agent.sh""#;
    let out = world.root.join("out");
    let _second =
        world.worker("second", &["--exec", agent, "--allow-write", &out.to_string_lossy()])?;
    expect_landing(world, sender, "1\n2\n4")?;
    ensure!(world.has_out("second"), "the second worker ran the first one's agent");
    ensure!(world.read_out("a.4")?.contains("evening-42"), "the task has lost its memory");
    Ok(())
}

pub fn frozen(world: &mut World) -> Result<()> {
    let (first, sender) = until_third_turn(world)?;
    first.signal("STOP")?;
    world.give("go")?;
    let _second = world.worker("second", &[])?;
    expect_landing(world, sender, "1\n2\n4")?;
    let before = world.on_remote("git for-each-ref")?;
    first.signal("CONT")?;
    first.await_words("night/a\n")?;
    wait_until("the late worker had given up", || {
        (first.output().matches("night/a").count() == 2).then_some(())
    })?;
    ensure!(
        world.on_remote("git for-each-ref")? == before,
        "the late worker has changed the remote"
    );
    Ok(())
}

pub fn handed_back(world: &mut World) -> Result<()> {
    let (first, sender) = until_third_turn(world)?;
    first.signal("TERM")?;
    first.wait()?.exits(0)?.says("hands back night/a")?;
    let _second = world.worker("second", &[])?;
    expect_landing(world, sender, "1\n2\n3\n4")
}

pub fn cut_off(world: &mut World) -> Result<()> {
    world.begin(
        PLAN,
        r#"while [ $N = 1 ]; do echo >> "$OUT/spending"; sleep 0.2; done; touch done"#,
    )?;
    let worker = world.worker("first", &[])?;
    let sender = world.send(&[])?;
    world.read_out("spending")?;
    let server = world.server.as_ref().context("there is no server")?;
    server.signal("STOP")?;
    worker.await_words("gives up night/a")?;
    let spent = world.read_out("spending")?;
    thread::sleep(Duration::from_secs(1));
    ensure!(world.read_out("spending")? == spent && !world.has_out("a.2"), "an agent still runs");
    server.signal("CONT")?;
    sender.wait()?.exits(0)?;
    world.expect_tidy_remote()
}

/// The second worker has no record of the best state, and must still return to it.
pub fn score(world: &mut World) -> Result<()> {
    let plan = "## a\nmaximize: grep -c . base.txt\ntarget: 3";
    let agent =
        "case $N in 1|4) echo $N >> base.txt;; 2) await go;; 3) echo worse > base.txt;; esac";
    world.begin(plan, agent)?;
    let first = world.worker("first", &[])?;
    let sender = world.send(&[])?;
    world.read_out("a.2")?;
    first.signal("TERM")?;
    first.wait()?;
    let _second = world.worker("second", &[])?;
    sender.wait()?.exits(0)?;
    world.expect_file("base.txt", "base\n1\n4")
}
