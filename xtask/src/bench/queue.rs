//! What it costs to land tasks whose checks are slow or many, that conflict, or whose repository is large.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};

use anyhow::{Context as _, Result, ensure};
use tempfile::TempDir;

use super::fingerprint::{git, populate_with};
use super::measure::stdout;
use super::{Context, Row};

const TOUCH: &str = "touch $GOAL_NAME";
/// It waits until all have begun, so that all conflict, and keeps both sides of a conflict.
const APPEND: &str = r#"echo $GOAL_NAME >> "$TURNS"
    until [ "$(wc -l < "$TURNS")" -ge 8 ]; do sleep 0.05; done
    sed -i '/^[<=>]/d' list; grep -qx $GOAL_NAME list || echo $GOAL_NAME >> list"#;

pub fn run(context: &Context) -> Result<Vec<Row>> {
    Ok(vec![
        shared_check(context)?,
        own_checks(context)?,
        conflicts(context)?,
        large_repository(context)?,
        large_repository_with_own_checks(context)?,
    ])
}

fn shared_check(context: &Context) -> Result<Row> {
    let project = Project::new(context, 0)?;
    let time = project.land(24, "test -e <task>", &["--exec", TOUCH, "--check", "sleep 2"])?.wall;
    let name = "24 tasks with a shared check of 2 s, against 26 runs of it in a row";
    Ok(Row::ratio(name, time, Duration::from_secs(2) * 26, 0.4))
}

fn own_checks(context: &Context) -> Result<Row> {
    let project = Project::new(context, 0)?;
    let time = project.land(50, "sleep 0.2; test -e <task>", &["--exec", TOUCH])?.wall;
    let name = "50 tasks, each with its own check of 0.2 s, against 1,374 runs in a row";
    Ok(Row::ratio(name, time, Duration::from_millis(200) * 1374, 0.25))
}

fn conflicts(context: &Context) -> Result<Row> {
    let project = Project::new(context, 0)?;
    let shared = context.scratch()?;
    let folder = shared.path().to_str().context("the scratch folder's path is not Unicode")?;
    let agent = format!("TURNS='{folder}/turns'; {APPEND}");
    project.land(8, "grep -qx <task> list", &["--exec", &agent, "--allow-write", folder])?;
    let turns = fs::read_to_string(shared.path().join("turns"))?.lines().count();
    let row = Row::new("Turns of 8 tasks that all append to one file", turns.to_string());
    Ok(row.target("at most 16", turns <= 16))
}

fn large_repository(context: &Context) -> Result<Row> {
    // All have the same check, so that a landing's cost does not hold the checks of other tasks.
    let each = processor_time_of_a_task(context, "test -e $GOAL_NAME")?;
    let row = Row::new("A task's own processor time among 20,000 files", format!("{each:.2?}"));
    Ok(row.target("at most 2.5s", each <= Duration::from_millis(2500)))
}

fn large_repository_with_own_checks(context: &Context) -> Result<Row> {
    let each = processor_time_of_a_task(context, "test -e <task>")?;
    let name = "The same, where each task adds a check that all later ones must pass";
    Ok(Row::new(name, format!("{each:.2?}")))
}

fn processor_time_of_a_task(context: &Context, until: &str) -> Result<Duration> {
    const TASKS: u32 = 24;
    let project = Project::new(context, 20_000)?;
    Ok(project.land(TASKS, until, &["--exec", TOUCH])?.processor / TASKS)
}

struct Project<'a> {
    goal: &'a Path,
    scratch: TempDir,
    workspace: PathBuf,
}

struct Times {
    wall: Duration,
    /// Of `goal` and all that it has started.
    processor: Duration,
}

impl<'a> Project<'a> {
    fn new(context: &'a Context, files: usize) -> Result<Self> {
        let scratch = context.scratch()?;
        let workspace = scratch.path().join("workspace");
        fs::create_dir(&workspace)?;
        fs::write(workspace.join("list"), "first\n")?;
        populate_with(&workspace, files)?;
        Ok(Self { goal: context.goal()?, scratch, workspace })
    }

    /// Runs a plan on 8 jobs. `<task>` in the check `until` stands for each task's name.
    fn land(&self, tasks: u32, until: &str, options: &[&str]) -> Result<Times> {
        let section =
            |name: String| format!("## {name}\nuntil: {}\n", until.replace("<task>", &name));
        let plan: String = (1..=tasks).map(|number| section(format!("t{number}"))).collect();
        fs::write(self.scratch.path().join("plan.md"), plan)?;

        let mut command = Command::new("sh");
        command.current_dir(&self.workspace).env("GOAL_HOME", self.scratch.path().join("home"));
        command.args(["-ec", r#""$@" > /dev/null; times"#, "sh"]).arg(self.goal);
        command.args(["plan", "run", "../plan.md", "--jobs", "8"]).args(options);
        let began = Instant::now();
        let printed = stdout(&mut command)?;
        let wall = began.elapsed();

        git(&self.workspace, &["rev-parse", "--verify", &format!("goal/plan~{tasks}")])?;
        let of_children = printed.lines().nth(1).context("`times` has printed one line")?;
        let processor = of_children.split_whitespace().map(duration).sum::<Result<Duration>>()?;
        ensure!(!processor.is_zero(), "`times` has counted nothing");
        Ok(Times { wall, processor })
    }
}

/// Reads a figure of the shell's `times`, such as `1m2.5s`.
fn duration(figure: &str) -> Result<Duration> {
    let (minutes, seconds) = figure.split_once('m').context("`times` has printed no minutes")?;
    let seconds = Duration::try_from_secs_f64(seconds.trim_end_matches('s').parse()?)?;
    Ok(Duration::from_mins(minutes.parse()?) + seconds)
}
