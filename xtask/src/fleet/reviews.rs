//! Reading and steering a fleet's plan from a checkout that has not sent it.

use anyhow::{Result, ensure};

use super::world::{SENDER, World, wait_until};

const REVIEWER: &str = "reviewer";

pub fn morning(world: &mut World) -> Result<()> {
    let plan = "# Three files\n## a\nuntil: grep -qx a base.txt\nWrite a.\n## b\nuntil: grep -qx b base.txt\n## c\nafter: a\nuntil: test -e c";
    let agent = r"case $GOAL_NAME.$N in
        [ab].1) await a.1; await b.1; echo $GOAL_NAME >> base.txt;;
        c.1) echo one > c;;
        c.2) echo uno > c; echo GOAL COMPLETE: done;;
        *) sed -i '/^[<=>]/d' base.txt;;
    esac";
    world.begin(plan, agent)?;
    let _workers = [world.worker("one", &[])?, world.worker("two", &[])?];
    let ran = world.send(&["--jobs", "2"])?.wait()?.exits(0)?;
    ran.says("resolves a conflict in base.txt")?.says("git merge origin/goal/night")?;
    world.expect_tidy_remote()?;
    let status = world.status()?;
    let workers = [0, 1].map(|task| status["tasks"][task]["worker"].to_string());
    ensure!(workers[0] != workers[1] && status["status"] == "complete", "{status}");
    world.goal(REVIEWER, &["plan", "diff"])?.exits(0)?.says("+one")?;
    world.goal(REVIEWER, &["plan", "summary"])?.exits(0)?.says("# Three files")?;

    world.goal(REVIEWER, &["plan", "revise", "c", "In Spanish"])?.exits(0)?;
    ensure!(world.read_out("c.2")?.contains("In Spanish"), "the comments were not passed on");
    world.expect_file("c", "uno")?;
    world.goal(REVIEWER, &["plan", "summary"])?.exits(0)?.says("The revision of c: ")?;
    world.goal(REVIEWER, &["plan", "reject", "c"])?.exits(0)?.says("1 rejected")?;
    world.shell(
        SENDER,
        "touch news; git add .; git commit -qm news; git push -q origin HEAD:main",
    )?;
    world.goal(REVIEWER, &["plan", "update"])?.exits(0)?;
    let files = world.on_remote("git ls-tree --name-only goal/night")?;
    ensure!(files == "base.txt\nnews", "the branch has:\n{files}");
    world.send(&[])?.wait()?.exits(0)?;
    world.expect_tidy_remote()
}

/// Each step that a status prints must work as it is printed.
pub fn ways_out(world: &mut World) -> Result<()> {
    let plan = "## a\nuntil: grep -qx a base.txt\n## b\nuntil: grep -qx b base.txt";
    let agent = r"case $GOAL_NAME in
        [ab]) echo $GOAL_NAME >> base.txt;;
        *) echo I cannot resolve that.;;
    esac";
    world.begin(plan, agent)?;
    let _worker = world.worker("one", &[])?;
    for sender in [world.send(&[])?, world.send(&[])?] {
        sender.wait()?.exits(0)?;
    }

    let chore = "night/reject-a-1";
    world.goal(SENDER, &["plan", "reject", "a"])?.says(&format!("goal --name {chore} say"))?;
    world.goal(SENDER, &["say", "--name", chore, "Keep b."])?.exits(0)?;
    world.send(&[])?.wait()?.exits(3)?;
    world.shell(SENDER, r#"grep -q "Keep b." "$OUT"/reject-a-1.*"#)?;
    world.goal(SENDER, &["clear", "--name", "a"])?.says("a is no revision")?;
    world.goal(SENDER, &["clear", "--name", chore])?.exits(0)?.says("complete, 2 of 2")?;

    let tip = world.on_remote("git rev-parse goal/night")?;
    world.on_remote("git update-ref -d refs/heads/goal/night")?;
    let step = format!("git push -f origin {tip}:refs/heads/goal/night");
    world.goal(REVIEWER, &["plan", "status"])?.says(&step)?;
    world.shell(REVIEWER, &step)?;
    world.expect_tidy_remote()
}

pub fn steering(world: &mut World) -> Result<()> {
    let plan = "## asks\nuntil: test -e asks\n## spends\nuntil: false\nmax-turns: 1\n## slow\nuntil: test -e slow";
    let agent = r#"case $GOAL_NAME.$N in
        asks.1) echo 'GOAL BLOCKED (authority): may I?';;
        spends.1) touch half;;
        spends.2) echo I got halfway.;;
        slow.[12]) echo $N >> notes; sleep 600;;
        slow.3) ;;
        *) touch $GOAL_NAME;;
    esac"#;
    world.begin(plan, agent)?;
    let _worker = world.worker("one", &["--jobs", "3"])?;
    world
        .send(&["--jobs", "3", "--detach"])?
        .wait()?
        .exits(0)?
        .says("goal plan status --follow night --queue night")?;
    let stopped =
        |task: usize| world.status().ok().filter(|it| it["tasks"][task]["state"] == "stopped");
    wait_until("two tasks had stopped", || stopped(0).and(stopped(1)))?;
    let status = world.goal(REVIEWER, &["plan", "status"])?.exits(0)?;
    status.says("WORKER")?.says("may I?")?.says("spends: I got halfway.")?;

    let attached = world.send(&[])?;
    attached.await_words("is running already")?;
    world.goal(REVIEWER, &["say", "--name", "asks", "You may."])?.exits(0)?;
    attached.await_words("asks landed")?;
    ensure!(
        world.read_out("asks.2")?.contains("You may."),
        "a stopped task did not get its message"
    );
    world.goal(REVIEWER, &["say", "--name", "slow", "--interrupt", "Hurry."])?.exits(0)?;
    ensure!(world.read_out("slow.2")?.contains("Hurry."), "a running task did not get its message");

    world.goal(REVIEWER, &["plan", "pause"])?.exits(0)?.says("paused")?;
    attached.wait()?.says("paused")?;
    world
        .goal(REVIEWER, &["say", "--name", "slow", "Finish."])?
        .exits(0)?
        .says("when the plan goes on")?;
    world.send(&[])?.wait()?.exits(4)?.says("2 of 3 landed")?;
    ensure!(world.read_out("slow.4")?.contains("Finish."), "a paused task did not get its message");
    ensure!(!world.has_out("spends.3"), "running again has bought a task a new budget");
    world.expect_file("notes", "1\n2")
}

/// Each turn costs a dollar. Each of the four tasks may finish its turn, and then sum up in one more.
pub fn totals(world: &mut World) -> Result<()> {
    let plan: String = (1..=6).map(|number| format!("## t{number}\nuntil: false\n")).collect();
    world.begin(&plan, r#"goal report --cost 1; echo >> "$OUT/dollars"; echo $N > $GOAL_NAME"#)?;
    let _workers = [world.worker("one", &["--jobs", "2"])?, world.worker("two", &["--jobs", "2"])?];
    world
        .send(&["--jobs", "4", "--total-cost", "10"])?
        .wait()?
        .exits(4)?
        .says("--total-cost is spent")?;
    let spent = world.read_out("dollars")?.len();
    let counted = world.status()?["costUsd"].as_f64().unwrap_or_default();
    world.figures.push(format!("${spent} spent of a total of $10"));
    ensure!(counted == spent as f64, "${counted} are counted of ${spent}");
    ensure!((10..=10 + 2 * 4).contains(&spent), "${spent} were spent");
    Ok(())
}
