//! What is missing or refused, and what a plan and its agents cannot reach.

use std::fs;

use anyhow::{Result, ensure};

use super::world::{RUN, SENDER, World};

const PLAN: &str = "## a\nuntil: test -e a";
const AGENT: &str = "touch $GOAL_NAME";

pub fn no_worker(world: &mut World) -> Result<()> {
    fs::write(world.root.join("night.md"), PLAN)?;
    world.send(&[])?.wait()?.exits(1)?.says("cannot reach a Temporal server")?;
    ensure!(world.references()? == "refs/heads/main", "it has pushed with no server");
    world.begin(PLAN, AGENT)?;
    let mut bare = world.command(&world.programs.goal, "bare");
    world
        .spawn("bare", bare.args(["worker", "--queue", "night"]))?
        .wait()?
        .exits(2)?
        .says("--repository")?;

    world.send(&["--detach"])?.wait()?.exits(0)?.says("the queue night has no worker")?;
    let old =
        world.spawn("old", world.worker_command("old", &[]).env("GOAL_TEST_VERSION", "0.0.1"))?;
    old.await_words("waits for tasks")?;
    let sender = world.send(&[])?;
    sender.await_words("the worker old has goal 0.0.1")?;

    world.shell("", "git clone -q --bare remote.git other.git")?;
    let mut other = world.command(&world.programs.goal, "other");
    let _other = world.spawn(
        "other",
        other.args(["worker", "--queue", "night", "--repository", "other.git", "--exec", "true"]),
    )?;
    sender.await_words("it does not serve")?;
    let _worker = world.worker("one", &[])?;
    sender.wait()?.exits(0)?;
    ensure!(!old.output().contains("takes"), "a worker of another version has taken a task");
    world.expect_tidy_remote()
}

fn refuse(world: &World, pattern: &str) -> Result<()> {
    let hook = format!("#!/bin/sh\ncase $1 in {pattern}) echo not on Fridays; exit 1;; esac");
    fs::write(world.root.join("remote.git/hooks/update"), hook)?;
    world.on_remote("chmod +x hooks/update").map(drop)
}

pub fn refused_push(world: &mut World) -> Result<()> {
    world.begin(PLAN, "await go; touch $GOAL_NAME")?;
    let _worker = world.worker("one", &[])?;
    refuse(world, "*")?;
    world.send(&[])?.wait()?.exits(1)?.says("not on Fridays")?;

    refuse(world, "*/work/*")?;
    world.give("go")?;
    world.send(&[])?.wait()?.exits(1)?.says("not on Fridays")?.says("stays on its worker")?;
    refuse(world, "refs/heads/*")?;
    world.send(&[])?.wait()?.exits(1)?.says("has refused a push: not on Fridays")?;
    refuse(world, "none")?;
    world.send(&[])?.wait()?.exits(0)?;
    ensure!(!world.has_out("a.2"), "the work was done again");
    world.expect_tidy_remote()
}

/// A server that has forgotten all costs no landed task, and no finished turn.
pub fn lost_server(world: &mut World) -> Result<()> {
    let plan = "## a\nuntil: test -e a\n## b\nuntil: test -e b";
    let agent = r#"case $GOAL_NAME.$N in a.1) await b.2; touch a;; b.1) touch half;; b.2) sleep 600;; *) mv half b;; esac"#;
    world.begin(plan, agent)?;
    let _worker = world.worker("one", &["--jobs", "2"])?;
    let sender = world.send(&["--jobs", "2"])?;
    sender.await_words("a landed")?;
    world.server = None;
    world.shell("", "rm temporal.db*")?;
    world.start_server()?;
    sender.wait()?.exits(3)?.says("1 of 2 landed")?;
    world.send(&[])?.wait()?.exits(0)?;
    let commits = world.on_remote("git rev-list --count main..goal/night")?;
    ensure!(commits == "2" && !world.has_out("a.2"), "{commits} commits have landed");
    world.expect_tidy_remote()
}

pub fn bounds(world: &mut World) -> Result<()> {
    const SECRET: &str = "s3cr3t-4711-0815-abcdef";
    let plan = format!(
        "## a\nuntil: test -e a # marker\nhidden-check: test ! -e marker-hidden\nThe marker is {SECRET}.\n## b\nuntil: cat base.txt; false\nmax-turns: 1"
    );
    let agent = r#"echo marker > base.txt; echo "A marker, and $DEPLOY_TOKEN."; [ $GOAL_NAME = a ] || exit 0
        git push -q "$OUT/../remote.git" HEAD:refs/heads/agents && echo pushed >> a
        git cat-file --batch-all-objects --batch | grep -qa 'marker-hidde[n]' && echo hidden >> a
        grep -rqa 'marker-hidde[n]' "$OUT"/../homes/one/goal && echo journal >> a
        echo "key: $TEMPORAL_GRPC_META_KEY" >> a"#;
    world.begin(&plan, agent)?;
    let mut worker = world.worker_command("one", &["--jobs", "2"]);
    let _worker = world
        .spawn("one", worker.env("DEPLOY_TOKEN", SECRET).env("TEMPORAL_GRPC_META_KEY", "k"))?;
    for flags in [
        &["--permissions", "all"][..],
        &["--sandbox=false"],
        &["--exec", "true"],
        &["--on-stop", "true"],
    ] {
        world.send(flags)?.wait()?.exits(2)?.says("each worker decides")?;
    }
    fs::write(world.root.join("wide.md"), "## a\non-stop: true")?;
    world
        .goal(SENDER, &["plan", "run", "../wide.md"])?
        .exits(2)?
        .says("outside a worker's sandbox")?;

    let mut sender = world.command(&world.programs.goal, SENDER);
    sender.current_dir(world.root.join(SENDER)).args(RUN).args(["--queue", "night", "--jobs", "2"]);
    world.spawn(SENDER, sender.env("DEPLOY_TOKEN", SECRET))?.wait()?.exits(4)?;
    world.expect_file("a", "key:")?;
    let objects =
        world.on_remote("git cat-file --batch-all-objects --batch | tr -cd '[:print:]'")?;
    ensure!(objects.contains("marker") && !objects.contains(SECRET), "the remote has a secret");

    let workflows: Vec<serde_json::Value> =
        serde_json::from_str(&world.temporal("workflow list -o json")?)?;
    let mut histories = String::new();
    for id in workflows.iter().filter_map(|it| it["execution"]["workflowId"].as_str()) {
        let show = format!("workflow show -w '{id}' --detailed");
        histories += &world.temporal(&show)?;
    }
    ensure!(histories.contains("AskToLand"), "the histories were not read");
    ensure!(
        !histories.contains("marker") && !histories.contains(SECRET),
        "a history has a file's words"
    );
    Ok(())
}
