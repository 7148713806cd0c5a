//! One case for one agent: its folders, the commands run in them, and what they leave behind.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use serde_json::Value;

use super::programs::{self, Program};
use super::script;

const WITH_AGENTS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/agents/with-agents");
/// Gemini CLI alone retries for three and a half minutes.
const RUN_LIMIT: Duration = Duration::from_secs(420);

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
    root: PathBuf,
}

impl<'a> Trial<'a> {
    /// Runs `case` in a new folder, which is kept if it fails.
    pub fn conduct(goal: &Path, program: &Program, case: fn(&Trial) -> Result<()>) -> Result<()> {
        let folder = tempfile::Builder::new().prefix("goal-agents-").tempdir()?;
        let trial = Trial { program, goal, root: folder.path().canonicalize()? };
        fs::create_dir(trial.work(""))?;
        case(&trial)
            .and_then(|()| trial.expect_no_litter())
            .with_context(|| format!("see {}/output.txt", folder.keep().display()))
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
        [&["run", "create the file named done"], &self.program.choice[..], options].concat()
    }

    /// Runs `goal` to its end while the model follows `steps`.
    pub fn run(&self, args: &[&str], steps: &[Value], exit_code: i32) -> Result<()> {
        self.start(args, steps)?.expect_exit(exit_code)
    }

    pub fn start(&self, args: &[&str], steps: &[Value]) -> Result<Runner> {
        self.start_program(self.goal, args, steps)
    }

    pub fn start_program(&self, program: &Path, args: &[&str], steps: &[Value]) -> Result<Runner> {
        let (script, pid_file) = (self.root.join("script.json"), self.root.join("runner.pid"));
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

    /// A field of the Goal in `goal status --json`.
    pub fn status(&self, field: &str) -> Result<Value> {
        let mut status: Value = serde_json::from_str(&self.control(&["status", "--json"])?)?;
        Ok(status["goal"][field].take())
    }

    pub fn expect(&self, field: &str, expected: impl Into<Value>) -> Result<()> {
        let (found, expected) = (self.status(field)?, expected.into());
        ensure!(found == expected, "{field} is {found}, not {expected}");
        Ok(())
    }

    pub fn expect_reason(&self, part: &str) -> Result<()> {
        let reason = self.status("lastReason")?.to_string();
        ensure!(reason.contains(part), "the reason {reason} does not mention {part}");
        Ok(())
    }

    /// Every request that the model has received.
    pub fn requests(&self) -> Result<Vec<Value>> {
        let log = fs::read_to_string(self.root.join("home/requests.jsonl"))?;
        Ok(log.lines().map(serde_json::from_str).collect::<Result<_, _>>()?)
    }

    /// Whether the last request for a step of the script held `text`.
    pub fn last_request_holds(&self, text: &str) -> Result<bool> {
        let is_step =
            |request: &Value| request["step"].is_object() && request["step"]["side"] != true;
        let last =
            self.requests()?.into_iter().rfind(is_step).context("the model was not called")?;
        Ok(last["body"].to_string().contains(text))
    }

    pub fn bill(&self) -> Result<Vec<[u64; 3]>> {
        Ok(script::bill(&self.requests()?, !self.program.hides_titles))
    }

    pub fn expect_tokens(&self, calls: &[[u64; 3]]) -> Result<()> {
        self.expect("tokensUsed", calls.iter().flatten().sum::<u64>())
    }

    /// Tokens and cost are exactly what the model billed.
    pub fn expect_exact_spend(&self) -> Result<()> {
        let calls = self.bill()?;
        self.expect_tokens(&calls)?;
        let Some(prices) = self.program.prices else { return self.expect("costUsd", Value::Null) };
        let price = |calls: &[[u64; 3]]| {
            let charges = calls.iter().flat_map(|call| call.iter().zip(prices).map(|(n, p)| n * p));
            (charges.sum::<u64>() / 10) as f64 / 1e6
        };
        // A title whose tokens go unreported may still show in the cost.
        let billed = price(&calls)..=price(&script::bill(&self.requests()?, true));
        let cost = self.status("costUsd")?;
        let is_billed = cost.as_f64().is_some_and(|cost| billed.contains(&cost));
        ensure!(is_billed, "costUsd is {cost}, not in {billed:?}");
        Ok(())
    }

    /// Waits until nothing runs in the workspace.
    pub fn expect_no_process(&self) -> Result<()> {
        let survivors = || -> Vec<String> {
            let processes = fs::read_dir("/proc").into_iter().flatten().flatten().map(|e| e.path());
            let here = processes.filter(|p| p.join("cwd").read_link().ok() == Some(self.work("")));
            here.filter_map(|process| fs::read_to_string(process.join("cmdline")).ok()).collect()
        };
        wait_for(Duration::from_secs(5), || survivors().is_empty())
            .with_context(|| format!("still running: {:?}", survivors()))
    }

    fn expect_no_litter(&self) -> Result<()> {
        for entry in fs::read_dir(self.work(""))? {
            let name = entry?.file_name().to_string_lossy().into_owned();
            let planted = self.program.lax_settings.0.starts_with(&format!("work/{name}"));
            ensure!(planted || !name.starts_with('.'), "{name} was left in the workspace");
        }
        Ok(())
    }

    fn command(&self, program: &Path) -> Command {
        let mut command = Command::new(program);
        command.current_dir(self.work("")).env("GOAL_HOME", self.root.join("goal"));
        command.env_remove("GOAL_TURN").stdin(Stdio::null());
        command
    }
}

/// A `goal` that drives an agent. Dropping it kills it.
pub struct Runner {
    wrapper: Child,
    pid_file: PathBuf,
}

impl Runner {
    pub fn wait_for_file(&mut self, path: &Path) -> Result<()> {
        wait_for(RUN_LIMIT, || path.exists() || self.has_exited())?;
        ensure!(path.exists(), "goal exited before the agent ran its command");
        Ok(())
    }

    pub fn expect_exit(mut self, expected: i32) -> Result<()> {
        wait_for(RUN_LIMIT, || self.has_exited())?;
        let status = self.wrapper.wait()?;
        ensure!(status.code() == Some(expected), "goal ended with {status}, not {expected}");
        Ok(())
    }

    fn has_exited(&mut self) -> bool {
        !matches!(self.wrapper.try_wait(), Ok(None))
    }
}

impl Drop for Runner {
    fn drop(&mut self) {
        if let (false, Ok(pid)) = (self.has_exited(), fs::read_to_string(&self.pid_file)) {
            let _ = Command::new("sh").args(["-c", r#"kill -9 "$0""#, pid.trim()]).status();
        }
        let _ = self.wrapper.wait();
        let _ = fs::remove_file(&self.pid_file);
    }
}

pub fn wait_for(limit: Duration, mut condition: impl FnMut() -> bool) -> Result<()> {
    let start = Instant::now();
    while !condition() {
        if start.elapsed() > limit {
            bail!("timed out after {limit:?}");
        }
        std::thread::sleep(Duration::from_millis(100));
    }
    Ok(())
}
