//! One case's server, remote, checkouts and workers, each with a folder of its own.

use std::fs::{self, File};
use std::net::{TcpListener, TcpStream};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail, ensure};
use serde_json::Value;

const PATIENCE: Duration = Duration::from_mins(2);
const POLL: Duration = Duration::from_millis(100);
/// The checkout that has the plan's file.
pub const SENDER: &str = "sender";
pub const RUN: [&str; 3] = ["plan", "run", "../night.md"];

/// What every agent's script can use. `$N` counts a task's prompts over all workers.
const PRELUDE: &str = r#"N=$(($(ls "$OUT" | grep -c "^$GOAL_NAME\.[0-9]*$") + 1)); cat > "$OUT/$GOAL_NAME.$N"
await() { until [ -e "$OUT/$1" ]; do sleep 0.1; done; }
"#;

pub struct Programs {
    pub goal: PathBuf,
    pub temporal: PathBuf,
}

pub struct World<'a> {
    pub programs: &'a Programs,
    pub root: PathBuf,
    port: u16,
    pub server: Option<Process>,
    pub figures: Vec<String>,
}

/// It is killed when it is dropped.
pub struct Process {
    child: Child,
    output: PathBuf,
}

pub struct Ended {
    code: Option<i32>,
    pub output: String,
}

pub fn wait_until<T>(what: &str, mut found: impl FnMut() -> Option<T>) -> Result<T> {
    let began = Instant::now();
    while began.elapsed() < PATIENCE {
        if let Some(found) = found() {
            return Ok(found);
        }
        thread::sleep(POLL);
    }
    bail!("it waited in vain until {what}")
}

impl Process {
    pub fn signal(&self, name: &str) -> Result<()> {
        let sent =
            Command::new("kill").args(["-s", name, &self.child.id().to_string()]).status()?;
        ensure!(sent.success(), "the process of {} is gone", self.output.display());
        Ok(())
    }

    pub fn output(&self) -> String {
        fs::read_to_string(&self.output).unwrap_or_default()
    }

    pub fn await_words(&self, words: &str) -> Result<()> {
        wait_until(&format!("{} had \"{words}\"", self.output.display()), || {
            self.output().contains(words).then_some(())
        })
    }

    pub fn has_ended(&mut self) -> bool {
        !matches!(self.child.try_wait(), Ok(None))
    }

    pub fn wait(mut self) -> Result<Ended> {
        let what = format!("the process of {} had ended", self.output.display());
        let status = wait_until(&what, || self.child.try_wait().ok()?)?;
        Ok(Ended { code: status.code(), output: self.output() })
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
    }
}

impl Ended {
    pub fn exits(self, code: i32) -> Result<Self> {
        ensure!(
            self.code == Some(code),
            "it exited with {:?}, not {code}:\n{}",
            self.code,
            self.output
        );
        Ok(self)
    }

    pub fn says(self, words: &str) -> Result<Self> {
        ensure!(self.output.contains(words), "it did not say \"{words}\":\n{}", self.output);
        Ok(self)
    }
}

impl<'a> World<'a> {
    /// Runs `case` in a new folder, which is kept if it fails. Returns the figures that it took.
    pub fn conduct(programs: &'a Programs, case: fn(&mut World) -> Result<()>) -> Result<String> {
        let folder = tempfile::Builder::new().prefix("goal-fleet-").tempdir()?;
        let port = TcpListener::bind("127.0.0.1:0")?.local_addr()?.port();
        let mut world = Self {
            programs,
            root: folder.path().canonicalize()?,
            port,
            server: None,
            figures: Vec::new(),
        };
        world.shell("", "mkdir out logs; git init -q --bare -b main remote.git; git clone -q remote.git sender 2> /dev/null")?;
        world.shell(
            SENDER,
            "echo base > base.txt; git add .; git commit -qm base; git push -q origin HEAD:main",
        )?;
        case(&mut world).with_context(|| format!("see {}/logs", folder.keep().display()))?;
        let figures = world.figures.join("; ");
        let root = world.root.clone();
        drop(world);
        // The helper of a killed worker may still be writing there.
        _ = fs::remove_dir_all(root);
        Ok(figures)
    }

    /// A command for the user `who`, whose home is its own.
    pub fn command(&self, program: impl AsRef<Path>, who: &str) -> Command {
        let home = self.root.join("homes").join(who);
        _ = fs::create_dir_all(&home);
        let mut command = Command::new(program.as_ref());
        command.current_dir(&self.root).stdin(Stdio::null());
        command
            .env("HOME", &home)
            .env("GOAL_HOME", home.join("goal"))
            .env("OUT", self.root.join("out"));
        command.env("TEMPORAL_ADDRESS", format!("127.0.0.1:{}", self.port));
        for variable in ["AUTHOR_NAME", "AUTHOR_EMAIL", "COMMITTER_NAME", "COMMITTER_EMAIL"] {
            command.env(format!("GIT_{variable}"), "test");
        }
        command
    }

    pub fn spawn(&self, label: &str, command: &mut Command) -> Result<Process> {
        let logs = self.root.join("logs");
        let output = logs.join(format!("{:03}-{label}", fs::read_dir(&logs)?.count()));
        let file = File::create(&output)?;
        Ok(Process { child: command.stdout(file.try_clone()?).stderr(file).spawn()?, output })
    }

    /// What `script` prints in `folder`, without the last line end.
    pub fn shell(&self, folder: &str, script: &str) -> Result<String> {
        let output = self
            .command("sh", SENDER)
            .args(["-ec", script])
            .current_dir(self.root.join(folder))
            .output()?;
        ensure!(output.status.success(), "{script}: {}", String::from_utf8_lossy(&output.stderr));
        Ok(String::from_utf8(output.stdout)?.trim_end().to_owned())
    }

    pub fn on_remote(&self, script: &str) -> Result<String> {
        self.shell("remote.git", script)
    }

    /// It goes on from its database, if it has run before.
    pub fn start_server(&mut self) -> Result<()> {
        let mut command = self.command(&self.programs.temporal, "server");
        command.args([
            "server",
            "start-dev",
            "--headless",
            "--ip",
            "127.0.0.1",
            "--port",
            &self.port.to_string(),
        ]);
        command.args([
            "--db-filename",
            "temporal.db",
            "--sqlite-pragma",
            "journal_mode=wal",
            "--sqlite-pragma",
            "synchronous=normal",
        ]);
        command.args(["--dynamic-config-value", "frontend.enableServerVersionCheck=false"]);
        self.server = None;
        let server = self.spawn("server", &mut command)?;
        wait_until("the server listened", || TcpStream::connect(("127.0.0.1", self.port)).ok())?;
        wait_until("the server had its namespace", || self.temporal("workflow count").ok())?;
        self.server = Some(server);
        Ok(())
    }

    pub fn temporal(&self, words: &str) -> Result<String> {
        self.shell("", &format!("'{}' {words}", self.programs.temporal.display()))
    }

    /// Starts the server, and writes the plan and the script that every worker has for an agent.
    pub fn begin(&mut self, plan: &str, agent: &str) -> Result<()> {
        fs::write(self.root.join("night.md"), plan)?;
        fs::write(self.root.join("out/agent.sh"), format!("{PRELUDE}{agent}"))?;
        self.start_server()
    }

    pub fn worker_command(&self, name: &str, options: &[&str]) -> Command {
        let mut command = self.command(&self.programs.goal, name);
        command.args(["worker", "--name", name, "--queue", "night", "--repository", "remote.git"]);
        if !options.iter().any(|option| ["--agent", "--exec"].contains(option)) {
            command
                .args(["--exec", r#"sh "$OUT/agent.sh""#, "--allow-write"])
                .arg(self.root.join("out"));
        }
        command.args(options);
        command
    }

    /// Returns once it waits for tasks.
    pub fn worker(&self, name: &str, options: &[&str]) -> Result<Process> {
        let worker = self.spawn(name, &mut self.worker_command(name, options))?;
        worker.await_words("waits for tasks")?;
        Ok(worker)
    }

    /// Starts `goal` with `--queue`, in the checkout of `who`.
    pub fn start(&self, who: &str, args: &[&str]) -> Result<Process> {
        if !self.root.join(who).exists() {
            self.shell("", &format!("git clone -q remote.git {who}"))?;
        }
        let mut command = self.command(&self.programs.goal, who);
        self.spawn(
            who,
            command.current_dir(self.root.join(who)).args(args).args(["--queue", "night"]),
        )
    }

    pub fn goal(&self, who: &str, args: &[&str]) -> Result<Ended> {
        self.start(who, args)?.wait()
    }

    pub fn send(&self, options: &[&str]) -> Result<Process> {
        self.start(SENDER, &[&RUN, options].concat())
    }

    /// As a checkout sees it that has never had the plan's file.
    pub fn status(&self) -> Result<Value> {
        let printed = self.goal("reviewer", &["plan", "status", "--json"])?.exits(0)?.output;
        Ok(serde_json::from_str(&printed[printed.find('{').context("it printed no JSON")?..])?)
    }

    /// A file that an agent has written, once it has.
    pub fn read_out(&self, name: &str) -> Result<String> {
        let read = || {
            fs::read_to_string(self.root.join("out").join(name)).ok().filter(|it| !it.is_empty())
        };
        wait_until(&format!("an agent had written {name}"), read)
    }

    pub fn has_out(&self, name: &str) -> bool {
        self.root.join("out").join(name).exists()
    }

    pub fn give(&self, name: &str) -> Result<()> {
        Ok(fs::write(self.root.join("out").join(name), "x")?)
    }

    pub fn references(&self) -> Result<String> {
        self.on_remote("git for-each-ref --format='%(refname)'")
    }

    /// No work in progress is left, and no other branch was pushed.
    pub fn expect_tidy_remote(&self) -> Result<()> {
        let references = self.references()?;
        let tidy = "refs/goal/plans/night/record\nrefs/heads/goal/night\nrefs/heads/main";
        ensure!(references == tidy, "the remote has:\n{references}");
        Ok(())
    }

    pub fn expect_file(&self, name: &str, content: &str) -> Result<()> {
        let found = self.on_remote(&format!("git show goal/night:{name}"))?;
        ensure!(found == content, "{name} holds {found:?}, not {content:?}");
        Ok(())
    }
}
