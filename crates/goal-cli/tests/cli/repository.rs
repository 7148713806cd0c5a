//! A sandbox whose workspace is a git repository, and plans in it.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use serde_json::Value;

use crate::harness::{Outcome, Running, Sandbox, eventually};

/// An `--exec` agent that runs the script of its Goal's name. It keeps each prompt as
/// `$OUT/NAME.N`, and gives the script that `$N`.
const BY_NAME: &str = r#"N=1; while [ -e "$OUT/$GOAL_NAME.$N" ]; do N=$((N + 1)); done
cat > "$OUT/$GOAL_NAME.$N"
await() { until [ -e "$OUT/$1" ]; do sleep 0.02; done; }
await_landed() { until git -C "$GOAL_WORKSPACE" log --format=%s goal/plan | grep -q "^$1"; do sleep 0.02; done; }
. "$OUT/$GOAL_NAME.sh""#;

impl Outcome {
    /// The folder that took what a removed worktree held beside its commit.
    pub fn set_aside(&self) -> PathBuf {
        self.stderr.lines().find_map(|line| line.split_once("moved to ")).unwrap().1.into()
    }
}

impl Sandbox {
    /// With one commit, of `base.txt`, on `main`.
    pub fn with_base_commit() -> Self {
        let sandbox = Self::new();
        sandbox.git("init -q -b main");
        sandbox.write("base.txt", "base\n");
        sandbox.commit();
        sandbox
    }

    /// Also with the submodule `lib`, whose second commit adds `new`.
    pub fn with_submodule() -> Self {
        let sandbox = Self::with_base_commit();
        sandbox.git("clone -q . ../out/lib");
        fs::write(sandbox.out().join("lib/new"), "").unwrap();
        sandbox.git("-C ../out/lib add new");
        sandbox.git("-C ../out/lib commit -q -m new");
        sandbox.git(r#"-c protocol.file.allow=always submodule -q add "$PWD/../out/lib" lib"#);
        sandbox.commit();
        sandbox
    }

    pub fn commit(&self) {
        self.git("add --all");
        self.git("commit -q -m base");
    }

    /// The output of `git ARGUMENTS`, which a shell splits.
    #[track_caller]
    pub fn git(&self, arguments: &str) -> String {
        let mut command = Command::new("/bin/sh");
        command.args(["-c", &format!("git -c user.name=t -c user.email=t@localhost {arguments}")]);
        let output = command
            .current_dir(self.workspace())
            .env_clear()
            .env("PATH", "/usr/bin:/bin")
            .output()
            .unwrap();
        assert!(
            output.status.success(),
            "git {arguments}: {}",
            String::from_utf8_lossy(&output.stderr)
        );
        String::from_utf8(output.stdout).unwrap().trim_end().to_owned()
    }

    /// The folders of the worktrees, by their names.
    pub fn worktrees(&self) -> Vec<String> {
        let inside = |folder: PathBuf| {
            fs::read_dir(folder).into_iter().flatten().map(|it| it.unwrap().path())
        };
        let found = inside(self.home().join("worktrees")).flat_map(inside).flat_map(inside);
        let mut found: Vec<String> = found
            .filter(|it| it.with_added_extension("json").exists())
            .map(|it| it.display().to_string())
            .collect();
        found.sort();
        found
    }

    /// The names of the references that keep commits for worktrees.
    pub fn pins(&self) -> String {
        self.git("for-each-ref refs/goal")
    }

    /// Writes `plan.md` beside the workspace, and a script for each task.
    pub fn plan(&self, text: &str, scripts: &[(&str, &str)]) {
        fs::write(self.out().join("plan.md"), text).unwrap();
        for (task, script) in scripts {
            fs::write(self.out().join(format!("{task}.sh")), script).unwrap();
        }
    }

    pub fn plan_command(&self, options: &[&str]) -> Command {
        self.command(&[&["plan", "run", "../out/plan.md", "--exec", BY_NAME], options].concat())
    }

    pub fn start_plan(&self, options: &[&str]) -> Running {
        Running::start(&mut self.plan_command(options))
    }

    pub fn plan_status(&self) -> Value {
        self.goal(&["plan", "status", "--json"]).exits(0).json()
    }

    /// The state of each task.
    pub fn states(&self) -> Vec<String> {
        let tasks = self.plan_status()["tasks"].take();
        tasks
            .as_array()
            .unwrap()
            .iter()
            .map(|task| task["state"].as_str().unwrap().to_owned())
            .collect()
    }

    pub fn await_states(&self, wanted: &[&str]) {
        eventually("a plan", || (self.goal(&["plan", "status"]).code == Some(0)).then_some(()));
        eventually(&format!("{wanted:?}"), || (self.states() == wanted).then_some(()));
    }

    /// The task of each commit on the plan's branch, oldest first.
    pub fn landed(&self) -> Vec<String> {
        let subjects = self.git("log --reverse --format=%s main..goal/plan");
        subjects.lines().map(|subject| subject.split(':').next().unwrap().to_owned()).collect()
    }

    /// How many prompts a task's agent has had.
    pub fn prompts_of(&self, task: &str) -> usize {
        (1..).take_while(|number| self.out().join(format!("{task}.{number}")).exists()).count()
    }

    /// Returns the log's path.
    pub fn append_to_plan_log(&self, text: &str) -> PathBuf {
        let journal = self.goal(&["journal", "path", "--name", "a"]).exits(0).stdout;
        let log = PathBuf::from(journal.trim_end()).with_file_name("plan.plan");
        fs::write(&log, fs::read_to_string(&log).unwrap() + text).unwrap();
        log
    }

    pub fn signal_file(&self, name: &str) {
        fs::write(self.out().join(name), "").unwrap();
    }
}
