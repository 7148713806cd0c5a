//! A workspace and a home for one check, and the commands that run in them.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use serde_json::Value;
use tempfile::{NamedTempFile, TempDir};

/// Only reached by a check that is about to fail.
pub const PATIENCE: Duration = Duration::from_secs(60);

pub struct Sandbox {
    folder: TempDir,
    root: PathBuf,
    /// Whether the release that it is for records the workspace.
    pub is_recorded: bool,
}

impl Sandbox {
    pub fn new(is_recorded: bool) -> Result<Self> {
        let folder = TempDir::with_prefix("goal-compat-")?;
        let sandbox = Self { root: folder.path().canonicalize()?, folder, is_recorded };
        sandbox.make_folders()?;
        Ok(sandbox)
    }

    pub fn keep(self) -> PathBuf {
        self.folder.keep()
    }

    /// A path in the workspace.
    pub fn work(&self, name: &str) -> PathBuf {
        self.root.join("work").join(name)
    }

    /// A path in `$OUT`, where a script can leave things without changing the workspace.
    pub fn out(&self, name: &str) -> PathBuf {
        self.root.join("out").join(name)
    }

    /// A path in `GOAL_HOME`.
    pub fn home(&self, name: &str) -> PathBuf {
        self.root.join("home").join(name)
    }

    /// One build of `goal`, to be run here.
    pub fn with<'a>(&'a self, program: &'a Path) -> Goal<'a> {
        Goal { sandbox: self, program, name: None }
    }

    /// What a git command that succeeds in the workspace prints.
    pub fn git(&self, args: &[&str]) -> Result<String> {
        self.with(Path::new("git")).text(args)
    }

    /// Empties the workspace, `$OUT` and the home, for the same steps under another build.
    pub fn reset(&self) -> Result<()> {
        fs::remove_dir_all(&self.root)?;
        self.make_folders()
    }

    fn make_folders(&self) -> Result<()> {
        fs::create_dir_all(self.work(""))?;
        Ok(fs::create_dir_all(self.out("bin"))?)
    }
}

#[derive(Clone, Copy)]
pub struct Goal<'a> {
    pub sandbox: &'a Sandbox,
    program: &'a Path,
    name: Option<&'a str>,
}

impl<'a> Goal<'a> {
    /// The same build, for the Goal or the task of this name.
    pub const fn named(self, name: &'a str) -> Self {
        Self { name: Some(name), ..self }
    }

    /// With none of the machine's settings.
    pub fn command(self, args: &[&str]) -> Command {
        let Sandbox { root, .. } = self.sandbox;
        let mut command = Command::new(self.program);
        command.args(self.name.iter().flat_map(|name| ["--name", name]));
        command.args(args).current_dir(self.sandbox.work("")).stdin(Stdio::null()).env_clear();
        command.env("PATH", format!("{}:/usr/bin:/bin", self.sandbox.out("bin").display()));
        command.env("OUT", self.sandbox.out("")).env("GOAL_ALLOW_WRITE", self.sandbox.out(""));
        command.env("HOME", root.join("user")).env("GOAL_HOME", self.sandbox.home(""));
        command.env("GOAL_SYSTEM_SETTINGS", root.join("system.json"));
        command
    }

    pub fn start(self, args: &[&str]) -> Result<Running> {
        Running::start(&mut self.command(args))
    }

    pub fn run(self, args: &[&str]) -> Result<Outcome> {
        self.start(args)?.finish()
    }

    pub fn run_with_input(self, args: &[&str], input: &str) -> Result<Outcome> {
        let file = self.sandbox.out("input");
        fs::write(&file, input)?;
        Running::start(self.command(args).stdin(File::open(file)?))?.finish()
    }

    /// What a command that succeeds prints.
    pub fn text(self, args: &[&str]) -> Result<String> {
        Ok(self.run(args)?.exits(0)?.stdout)
    }

    pub fn json(self, args: &[&str]) -> Result<Value> {
        self.run(args)?.exits(0)?.json()
    }

    pub fn status(self) -> Result<Value> {
        self.json(&["status", "--json"])
    }

    pub fn journal(self) -> Result<PathBuf> {
        Ok(self.text(&["journal", "path"])?.trim_end().into())
    }
}

/// A command in the background. Dropping it kills it.
pub struct Running {
    child: Child,
    name: String,
    stdout: NamedTempFile,
    stderr: NamedTempFile,
}

impl Running {
    pub fn start(command: &mut Command) -> Result<Self> {
        let stdout = NamedTempFile::new()?;
        let stderr = NamedTempFile::new()?;
        let name = format!("{} {:?}", command.get_program().display(), command.get_args());
        let child = command.stdout(stdout.reopen()?).stderr(stderr.reopen()?).spawn();
        Ok(Self {
            child: child.with_context(|| format!("cannot run {name}"))?,
            name,
            stdout,
            stderr,
        })
    }

    pub const fn child(&mut self) -> &mut Child {
        &mut self.child
    }

    /// What it has printed so far.
    pub fn stdout(&self) -> Result<String> {
        Ok(fs::read_to_string(&self.stdout)?)
    }

    /// Polls until `probe` gives something. The command must last until then.
    pub fn until<T>(
        &mut self,
        what: &str,
        mut probe: impl FnMut(&Self) -> Result<Option<T>>,
    ) -> Result<T> {
        eventually(what, || {
            let ended = self.child.try_wait()?;
            let found = probe(self)?;
            if let (None, Some(status)) = (&found, ended) {
                let said = fs::read_to_string(&self.stderr)?;
                anyhow::bail!("{} ended with {status} before {what}: {said}", self.name);
            }
            Ok(found)
        })
    }

    pub fn finish(mut self) -> Result<Outcome> {
        let status =
            eventually(&format!("the end of {}", self.name), || Ok(self.child.try_wait()?))?;
        let stdout = self.stdout()?;
        let stderr = fs::read_to_string(&self.stderr)?;
        Ok(Outcome { name: self.name.clone(), code: status.code(), stdout, stderr })
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

pub struct Outcome {
    name: String,
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Outcome {
    pub fn exits(self, expected: i32) -> Result<Self> {
        let Self { name, code, stdout, stderr } = &self;
        ensure!(*code == Some(expected), "{name} gave {code:?}, not {expected}:\n{stdout}{stderr}");
        Ok(self)
    }

    pub fn says(self, words: &str) -> Result<Self> {
        let Self { name, stdout, stderr, .. } = &self;
        let said = format!("{stdout}{stderr}").split_whitespace().collect::<Vec<_>>().join(" ");
        ensure!(said.contains(words), "{name} did not say {words:?}:\n{said}");
        Ok(self)
    }

    pub fn json(&self) -> Result<Value> {
        serde_json::from_str(&self.stdout).with_context(|| format!("{} gave no JSON", self.name))
    }

    /// Each line's value, as an array.
    pub fn json_lines(&self) -> Result<Value> {
        let values: Result<_, _> = self.stdout.lines().map(serde_json::from_str::<Value>).collect();
        values.with_context(|| format!("{} gave no JSON Lines", self.name))
    }
}

pub fn eventually<T>(what: &str, mut probe: impl FnMut() -> Result<Option<T>>) -> Result<T> {
    let start = Instant::now();
    loop {
        if let Some(found) = probe()? {
            return Ok(found);
        }
        ensure!(start.elapsed() < PATIENCE, "gave up waiting for {what}");
        let pause = start.elapsed() / 10;
        std::thread::sleep(pause.clamp(Duration::from_millis(2), Duration::from_millis(100)));
    }
}
