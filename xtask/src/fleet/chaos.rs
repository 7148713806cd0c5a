//! Thirty tasks on three workers, while workers, the sender and the server are killed and frozen.

use std::thread;
use std::time::Duration;

use anyhow::{Context, Result, ensure};

use super::world::{Process, World};

const TASKS: usize = 30;
const WORKERS: [&str; 3] = ["one", "two", "three"];
const JOBS: [&str; 2] = ["--jobs", "3"];
const SEED_VARIABLE: &str = "GOAL_TEST_SEED";
/// Each task takes two turns. Every fifth also adds to one list, and so conflicts with the others that do.
const AGENT: &str = r#"sleep 0.5; [ -e $GOAL_NAME.half ] || [ -e $GOAL_NAME ] || { touch $GOAL_NAME.half; exit; }
    rm -f $GOAL_NAME.half; touch $GOAL_NAME; sed -i '/^[<=>]/d' base.txt
    case $GOAL_NAME in *[05]) grep -qx $GOAL_NAME base.txt || echo $GOAL_NAME >> base.txt;; esac"#;
const SHARED_CHECK: &str = "for task in $(grep -v base base.txt); do test -e $task || exit 1; done";

#[derive(Clone, Copy)]
enum Fault {
    KillWorker,
    FreezeWorker,
    KillSender,
    FreezeSender,
    KillServer,
    FreezeServer,
}

/// A linear congruential generator, so that a seed gives the same faults everywhere.
struct Dice(u64);

impl Dice {
    fn below(&mut self, limit: usize) -> usize {
        self.0 =
            self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (self.0 >> 33) as usize % limit
    }

    fn rest(&mut self, seconds: usize) {
        thread::sleep(Duration::from_millis(self.below(seconds * 1000) as u64));
    }
}

pub fn run(world: &mut World) -> Result<()> {
    let seed = std::env::var(SEED_VARIABLE).map_or(Ok(1), |seed| seed.parse())?;
    let plan: String =
        (1..=TASKS).map(|task| format!("## t{task}\nuntil: test -e t{task}\n")).collect();
    world.begin(&plan, AGENT)?;
    let mut workers =
        WORKERS.iter().map(|name| world.worker(name, &JOBS)).collect::<Result<Vec<_>>>()?;
    let options = ["--jobs", "9", "--check", SHARED_CHECK];
    let mut sender = world.send(&options)?;
    sender.await_words("started")?;

    use Fault::*;
    let mut dice = Dice(seed);
    let mut faults = vec![
        KillWorker,
        KillWorker,
        KillWorker,
        FreezeWorker,
        FreezeWorker,
        KillSender,
        FreezeSender,
        KillServer,
        FreezeServer,
    ];
    let mut count = 0;
    while !faults.is_empty() && !sender.has_ended() {
        dice.rest(4);
        let worker = dice.below(WORKERS.len());
        match faults.swap_remove(dice.below(faults.len())) {
            KillWorker => {
                workers[worker].signal("KILL")?;
                workers[worker] = world.worker(WORKERS[worker], &JOBS)?;
            }
            FreezeWorker => freeze(&workers[worker], &mut dice, 30)?,
            KillSender => sender = world.send(&options)?,
            FreezeSender => freeze(&sender, &mut dice, 3)?,
            KillServer => world.start_server()?,
            FreezeServer => {
                freeze(world.server.as_ref().context("there is no server")?, &mut dice, 6)?
            }
        }
        count += 1;
    }
    world.figures.push(format!("{count} faults with {SEED_VARIABLE}={seed}"));
    drop(sender);
    world.send(&options)?.wait()?.exits(0)?;
    expect_green_branch(world)?;
    world.expect_tidy_remote()
}

fn freeze(process: &Process, dice: &mut Dice, seconds: usize) -> Result<()> {
    process.signal("STOP")?;
    dice.rest(seconds);
    process.signal("CONT")
}

/// Each commit brings the file of one more task, and passes the checks of all up to it.
fn expect_green_branch(world: &World) -> Result<()> {
    world.shell("", "git clone -q -b goal/night remote.git landed")?;
    let commits = world.shell("landed", "git rev-list --reverse origin/main..HEAD")?;
    ensure!(commits.lines().count() == TASKS, "these have landed:\n{commits}");
    for (commit, count) in commits.lines().zip(1..) {
        let tasks = world.shell(
            "landed",
            &format!("git switch -q --detach {commit}; {SHARED_CHECK}; ls | grep -c '^t'"),
        )?;
        ensure!(tasks == count.to_string(), "commit {count} has the files of {tasks} tasks");
    }
    let listed = world.shell("landed", "grep -c '^t' base.txt")?;
    ensure!(listed == (TASKS / 5).to_string(), "the list has {listed} tasks");
    Ok(())
}
