//! One case for one agent: its folders, and the commands run in them.

use std::cell::RefCell;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use super::programs::{self, Program};
use super::runner::Runner;
use super::script::{self, OBJECTIVE};

pub const WITH_AGENTS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/agents/with-agents");

/// Has the wrapper install the agents, before several cases race to.
pub fn install_agents() -> Result<()> {
    let folder = tempfile::tempdir()?;
    let script = folder.path().join("script.json");
    fs::write(&script, script::script(&[]).to_string())?;
    let mut command = Command::new(WITH_AGENTS);
    let status = command.arg(script).arg("true").env("AGENTS_HOME", folder.path()).status()?;
    ensure!(
        status.success(),
        "with-agents failed; it needs root, micromamba, python3 and iproute2"
    );
    Ok(())
}

pub struct Trial<'a> {
    pub program: &'a Program,
    goal: &'a Path,
    released: Option<&'a Path>,
    root: PathBuf,
    figures: RefCell<Vec<String>>,
}

impl<'a> Trial<'a> {
    /// Runs `case` in a new folder, which is kept if it fails.
    pub fn conduct<T>(
        goal: &Path,
        released: Option<&Path>,
        program: &Program,
        case: impl Fn(&Trial) -> Result<T>,
    ) -> Result<T> {
        let folder = tempfile::Builder::new().prefix("goal-agents-").tempdir()?;
        let root = folder.path().canonicalize()?;
        let trial = Trial { program, goal, released, root, figures: RefCell::default() };
        fs::create_dir(trial.work(""))?;
        case(&trial)
            .and_then(|found| trial.expect_no_litter().map(|()| found))
            .and_then(|found| trial.expect_readable_usage().map(|()| found))
            .with_context(|| format!("see {}/output.txt", folder.keep().display()))
    }

    /// Notes a figure, to be shown beside the case's verdict.
    pub fn measured(&self, figure: String) {
        self.figures.borrow_mut().push(figure);
    }

    pub fn figures(&self) -> String {
        self.figures.borrow().join("; ")
    }

    /// The last release's `goal`.
    pub fn released(&self) -> Result<&Path> {
        self.released.context("the release was not built for this case")
    }

    pub fn model_log(&self) -> PathBuf {
        self.root.join("home/requests.jsonl")
    }

    pub fn work(&self, name: &str) -> PathBuf {
        self.root.join("work").join(name)
    }

    pub fn plant(&self, (path, text): programs::File) -> Result<()> {
        let path = self.root.join(path);
        fs::create_dir_all(path.parent().context("a planted file has a folder")?)?;
        Ok(fs::write(path, text)?)
    }

    /// Deletes all that the agent keeps, its conversations included.
    pub fn wipe_agent_home(&self) -> Result<()> {
        Ok(fs::remove_dir_all(self.root.join("home"))?)
    }

    /// The arguments that create a Goal for this agent, followed by `options`.
    pub fn new_goal<'o>(&self, options: &[&'o str]) -> Vec<&'o str> {
        [&["run", OBJECTIVE], &self.program.choice[..], options].concat()
    }

    /// Runs `goal` to its end while the model follows `steps`.
    pub fn run(&self, args: &[&str], steps: &[Value], exit_code: i32) -> Result<()> {
        self.start(args, steps)?.expect_exit(exit_code)
    }

    pub fn start(&self, args: &[&str], steps: &[Value]) -> Result<Runner> {
        self.start_program(self.goal, args, steps)
    }

    /// Has the command `through`, such as `env`, start `goal`.
    pub fn start_through(
        &self,
        through: &[&str],
        args: &[&str],
        steps: &[Value],
    ) -> Result<Runner> {
        let goal = self.goal.to_str().context("the path of goal is not Unicode")?;
        self.start_program(through[0].as_ref(), &[&through[1..], &[goal], args].concat(), steps)
    }

    pub fn start_program(&self, program: &Path, args: &[&str], steps: &[Value]) -> Result<Runner> {
        let script = self.root.join("script.json");
        let pid_file = self.root.join("runner.pid");
        fs::write(&script, script::script(steps).to_string())?;
        let output =
            File::options().create(true).append(true).open(self.root.join("output.txt"))?;
        let wrapper = self
            .command(WITH_AGENTS.as_ref())
            .env("AGENTS_HOME", self.root.join("home"))
            .arg(script)
            .args(["sh", "-c", r#"echo $$ >"$0" && exec "$@""#])
            .args([&pid_file, program])
            .args(args)
            .stdout(output.try_clone()?)
            .stderr(output)
            .spawn()?;
        Ok(Runner { wrapper, pid_file })
    }

    /// Runs a command of `goal` that starts no agent, and returns what it prints.
    pub fn control(&self, args: &[&str]) -> Result<String> {
        let output = self.command(self.goal).args(args).output()?;
        ensure!(output.status.success(), "{args:?}: {}", String::from_utf8_lossy(&output.stderr));
        Ok(String::from_utf8(output.stdout)?)
    }

    pub fn output(&self) -> Result<String> {
        Ok(fs::read_to_string(self.root.join("output.txt"))?)
    }

    fn command(&self, program: &Path) -> Command {
        let mut command = Command::new(program);
        command.current_dir(self.work("")).env("GOAL_HOME", self.root.join("goal"));
        command.env_remove("GOAL_TURN").stdin(Stdio::null());
        command
    }
}
