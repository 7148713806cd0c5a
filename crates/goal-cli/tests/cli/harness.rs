//! Runs the real `goal` binary in a workspace and a home of its own.

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;
use tempfile::TempDir;

/// Only ever reached by a test that is about to fail.
const PATIENCE: Duration = Duration::from_secs(60);

/// Set it to `landlock` to run any test under that mechanism.
pub const PRETENCE: &str = "GOAL_TEST_SANDBOX";

/// An `--exec` agent that changes the workspace in every turn.
pub const WORKER: &str = r#"echo "$GOAL_TURN" >> work.txt; echo "did turn $GOAL_TURN_NUMBER""#;
/// An `--exec` agent that names its process in `$OUT/pid` and never ends its turn.
pub const SLEEPER: &str =
    r#"$IDENTIFY $$ > "$OUT/pid.new"; mv "$OUT/pid.new" "$OUT/pid"; exec sleep 600"#;

/// `$IDENTIFY PID` names a process for [`assert_ends`]. In a namespace an id alone says too little.
const IDENTIFY: &str = r#"echo "$1@$(cut -d' ' -f22 "/proc/$1/stat" 2>/dev/null)@$(dirname "$0")""#;

pub struct Sandbox {
    root: TempDir,
    /// For every `goal` that it starts.
    variables: Vec<(&'static str, String)>,
}

#[derive(Debug)]
pub struct Outcome {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

/// A `goal` in the background. It is killed when dropped.
pub struct Running {
    child: Child,
    output: TempDir,
}

impl Sandbox {
    pub fn new() -> Self {
        let sandbox = Self { root: tempfile::tempdir().unwrap(), variables: Vec::new() };
        for folder in [sandbox.workspace(), sandbox.out()] {
            fs::create_dir(folder).unwrap();
        }
        fs::write(sandbox.folder("identify"), IDENTIFY).unwrap();
        sandbox
    }

    pub fn with_variable(mut self, name: &'static str, value: &str) -> Self {
        self.variables.push((name, value.to_owned()));
        self
    }

    /// With `--sandbox=false`, as for a script that plays the user's part.
    pub fn unconfined(self) -> Self {
        self.with_variable("GOAL_SANDBOX", "false")
    }

    pub fn folder(&self, name: &str) -> PathBuf {
        self.root.path().canonicalize().unwrap().join(name)
    }

    pub fn workspace(&self) -> PathBuf {
        self.folder("workspace")
    }

    /// `GOAL_HOME`.
    pub fn home(&self) -> PathBuf {
        self.folder("home")
    }

    /// `HOME`. It does not exist.
    pub fn user_home(&self) -> PathBuf {
        self.folder("user")
    }

    /// `$OUT`: where a script can leave things without changing the workspace.
    pub fn out(&self) -> PathBuf {
        self.folder("out")
    }

    /// Writes a file in the workspace.
    pub fn write(&self, path: impl AsRef<Path>, content: impl AsRef<[u8]>) {
        let path = self.workspace().join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, content).unwrap();
    }

    /// Reads a file from `$OUT`, once it is there.
    pub fn read_out(&self, name: &str) -> String {
        eventually(name, || fs::read_to_string(self.out().join(name)).ok())
    }

    /// `goal ARGS`, with none of the machine's settings and, on PATH, only the system's folders.
    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_goal"));
        command.args(args).current_dir(self.workspace()).stdin(Stdio::null()).env_clear();
        command.env("PATH", "/usr/bin:/bin").env("TZ", "UTC").env("OUT", self.out());
        command.env("HOME", self.user_home()).env("GOAL_HOME", self.home());
        command.env("GOAL_SYSTEM_SETTINGS", self.folder("system.json"));
        command.env("GOAL_ALLOW_WRITE", self.out());
        command.env("IDENTIFY", format!("/bin/sh {}", self.folder("identify").display()));
        command.envs(std::env::var_os(PRETENCE).map(|pretence| (PRETENCE, pretence)));
        command.envs(self.variables.iter().cloned());
        command
    }

    pub fn goal(&self, args: &[&str]) -> Outcome {
        self.spawn(args).wait()
    }

    /// As [`goal`](Self::goal), in another folder than the workspace.
    pub fn goal_in(&self, folder: impl AsRef<Path>, args: &[&str]) -> Outcome {
        Running::start(self.command(args).current_dir(folder)).wait()
    }

    pub fn goal_with_input(&self, args: &[&str], input: impl AsRef<[u8]>) -> Outcome {
        let mut running = Running::start(self.command(args).stdin(Stdio::piped()));
        // It may refuse without reading it all.
        let _ = running.child.stdin.take().unwrap().write_all(input.as_ref());
        running.wait()
    }

    /// `goal run x --exec SCRIPT OPTIONS`.
    pub fn run(&self, script: &str, options: &[&str]) -> Outcome {
        self.start(script, options).wait()
    }

    /// As [`run`](Self::run), in the background.
    pub fn start(&self, script: &str, options: &[&str]) -> Running {
        self.spawn(&[&["run", "x", "--exec", script], options].concat())
    }

    pub fn spawn(&self, args: &[&str]) -> Running {
        Running::start(&mut self.command(args))
    }

    pub fn status(&self) -> Value {
        self.goal(&["status", "--json"]).exits(0).json()
    }

    /// The `goal` field of the status.
    pub fn current(&self) -> Value {
        self.status()["goal"].take()
    }

    /// Waits for a status that satisfies `wanted`.
    pub fn status_when(&self, wanted: impl Fn(&Value) -> bool) -> Value {
        eventually("a status", || Some(self.status()).filter(&wanted))
    }

    /// The logged events of one `type`.
    pub fn events(&self, kind: &str) -> Vec<Value> {
        let all = self.goal(&["log", "--json"]).exits(0).json_lines();
        all.into_iter().filter(|event| event["type"] == kind).collect()
    }
}

impl Running {
    pub fn start(command: &mut Command) -> Self {
        let output = tempfile::tempdir().unwrap();
        let file = |name| fs::File::create(output.path().join(name)).unwrap();
        Self {
            child: command.stdout(file("stdout")).stderr(file("stderr")).spawn().unwrap(),
            output,
        }
    }

    pub fn id(&self) -> u32 {
        self.child.id()
    }

    pub fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.child), signal).unwrap();
    }

    /// What it has printed so far.
    pub fn stdout(&self) -> String {
        self.read("stdout")
    }

    fn read(&self, name: &str) -> String {
        String::from_utf8_lossy(&fs::read(self.output.path().join(name)).unwrap()).into_owned()
    }

    pub fn wait(mut self) -> Outcome {
        let status = eventually("`goal` to exit", || self.child.try_wait().unwrap());
        Outcome { code: status.code(), stdout: self.read("stdout"), stderr: self.read("stderr") }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

impl Outcome {
    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "stdout:\n{}\nstderr:\n{}", self.stdout, self.stderr);
        self
    }

    /// Asserts that `words` are on stdout or stderr.
    #[track_caller]
    pub fn says(self, words: &str) -> Self {
        let said = self.stdout.contains(words) || self.stderr.contains(words);
        assert!(said, "no {words:?} in\nstdout:\n{}\nstderr:\n{}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap()
    }

    pub fn json_lines(&self) -> Vec<Value> {
        self.stdout.lines().map(|line| serde_json::from_str(line).unwrap()).collect()
    }
}

/// Polls until `probe` gives something.
#[track_caller]
pub fn eventually<T>(what: &str, mut probe: impl FnMut() -> Option<T>) -> T {
    let began = Instant::now();
    loop {
        if let Some(found) = probe() {
            return found;
        }
        assert!(began.elapsed() < PATIENCE, "gave up waiting for {what}");
        std::thread::sleep(
            Duration::from_millis(2).max(began.elapsed() / 20).min(Duration::from_millis(100)),
        );
    }
}

/// Waits until a process has ended. It is named by `$IDENTIFY`, or outside a sandbox by its id.
#[track_caller]
pub fn assert_ends(process: &str) {
    eventually("a process to end", || (!is_running(process)).then_some(()));
}

pub fn is_running(process: &str) -> bool {
    outer_id(process).is_some_and(|id| {
        let listing = Command::new("ps").args(["-o", "stat=", "-p", &id]).output().unwrap();
        !matches!(listing.stdout.trim_ascii().first(), None | Some(b'Z'))
    })
}

/// The id that a process has outside its sandbox, unless it is gone.
pub fn outer_id(process: &str) -> Option<String> {
    let (id, started, root) = match process.trim().split('@').collect::<Vec<_>>()[..] {
        [id] | [id, "", _] => return Some(id.to_owned()),
        [id, started, root] => (id, started, root),
        _ => panic!("{process:?} names no process"),
    };
    let is_it = |outer: &String| {
        let read = |file| fs::read_to_string(format!("/proc/{outer}/{file}")).unwrap_or_default();
        let has_id =
            |line: &str| line.starts_with("NSpid:") && line.split('\t').next_back() == Some(id);
        read("stat").rsplit(") ").next().unwrap().split(' ').nth(19) == Some(started)
            && read("status").lines().any(has_id)
            && (outer == id || read("mountinfo").contains(root))
    };
    let entries = fs::read_dir("/proc").unwrap().flatten();
    entries.filter_map(|entry| entry.file_name().into_string().ok()).find(is_it)
}

/// Asserts that `actual` has every field of `expected`; a null there means absent.
#[track_caller]
pub fn assert_has(actual: &Value, expected: Value) {
    for (field, value) in expected.as_object().unwrap() {
        assert_eq!(&actual[field], value, "{field} of {actual:#}");
    }
}
