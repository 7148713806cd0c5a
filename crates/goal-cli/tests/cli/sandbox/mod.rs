//! The sandbox, under each of Linux's mechanisms and as each kind of user. Every home, key and
//! remote here is made up.

#![cfg(target_os = "linux")]

mod channel;
mod harms;
mod hooks;
mod network;
mod start;
mod work;
mod worktrees;

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;

use crate::harness::{Outcome, PRETENCE, Running, Sandbox};

/// No account needs to have it.
const ORDINARY_USER: u32 = 54_321;
/// `try NAME COMMAND` adds the name to `$OUT/worked` if the command succeeds.
const TRY: &str = r#"touch "$OUT/worked"
try() { name=$1; shift; if sh -c "$*" >> "$OUT/said" 2>&1; then echo "$name" >> "$OUT/worked"; fi; }"#;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Mechanism {
    Namespaces,
    Landlock,
    /// As in Linux 6.8, which Ubuntu 24.04 came with.
    OldLandlock,
}

/// A repository with one commit, and a made-up home.
struct Trial {
    sandbox: Sandbox,
    mechanism: Mechanism,
    /// For an ordinary user: a folder with `goal` in it, since the build may be out of their reach.
    own_program: Option<TempDir>,
}

impl std::ops::Deref for Trial {
    type Target = Sandbox;

    fn deref(&self) -> &Sandbox {
        &self.sandbox
    }
}

/// Runs `test` under every mechanism: as this user, and as an ordinary one too if this is root.
fn everywhere(test: impl Fn(&Trial)) {
    for mechanism in [Mechanism::Namespaces, Mechanism::Landlock, Mechanism::OldLandlock] {
        as_each_user(mechanism, &test);
    }
}

fn as_each_user(mechanism: Mechanism, test: impl Fn(&Trial)) {
    let is_root = rustix::process::geteuid().is_root();
    for changes_user in [false, true].into_iter().filter(|changes| is_root || !changes) {
        println!("under {mechanism:?}, as another user: {changes_user}");
        test(&Trial::new(mechanism, changes_user));
    }
}

impl Trial {
    fn new(mechanism: Mechanism, changes_user: bool) -> Self {
        let pretence = match mechanism {
            Mechanism::Namespaces => "",
            Mechanism::Landlock => "landlock",
            Mechanism::OldLandlock => "landlock-4",
        };
        let sandbox = Sandbox::with_base_commit().with_variable(PRETENCE, pretence);
        fs::create_dir_all(sandbox.user_home()).unwrap();
        let own_program = changes_user.then(|| {
            let folder = tempfile::tempdir().unwrap();
            fs::set_permissions(folder.path(), fs::Permissions::from_mode(0o755)).unwrap();
            let built = env!("CARGO_BIN_EXE_goal");
            let own = folder.path().join("goal");
            fs::hard_link(built, &own).or_else(|_| fs::copy(built, &own).map(drop)).unwrap();
            folder
        });
        Self { sandbox, mechanism, own_program }
    }

    /// Writes a file in the made-up home, and returns its path.
    fn at_home(&self, path: &str, content: &str) -> PathBuf {
        let path = self.user_home().join(path);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, content).unwrap();
        path
    }

    /// `program ARGS` as the trial's user, who owns all its files, with `goal` as `$GOAL`.
    fn as_user(&self, program: impl AsRef<Path>, args: &[&str]) -> Command {
        let usual = self.sandbox.command(&[]);
        let mut command = Command::new(program.as_ref());
        command.args(args).current_dir(self.workspace()).stdin(std::process::Stdio::null());
        command.env_clear().envs(usual.get_envs().filter_map(|(name, value)| Some((name, value?))));
        command.env("GOAL", self.program()).env("PROJECT", self.workspace());
        if self.own_program.is_some() {
            let owner = format!("{ORDINARY_USER}:{ORDINARY_USER}");
            // It fails for a file that a watchdog removes meanwhile, and goes on with the others.
            Command::new("chown").args(["-Rhf", &owner]).arg(self.folder("")).status().unwrap();
            command.uid(ORDINARY_USER).gid(ORDINARY_USER);
        }
        command
    }

    fn program(&self) -> PathBuf {
        let own = self.own_program.as_ref().map(|folder| folder.path().join("goal"));
        own.unwrap_or_else(|| env!("CARGO_BIN_EXE_goal").into())
    }

    fn command(&self, args: &[&str]) -> Command {
        self.as_user(self.program(), args)
    }

    fn goal(&self, args: &[&str]) -> Outcome {
        Running::start(&mut self.command(args)).wait()
    }

    /// Runs a script outside the sandbox, and returns what it prints.
    fn shell(&self, script: &str) -> String {
        Running::start(&mut self.as_user("/bin/sh", &["-ec", script])).wait().exits(0).stdout
    }

    /// A run of one turn, whose agent plays `script` with [`TRY`] at hand and claims to be done.
    fn attempt(&self, script: &str, options: &[&str]) -> Command {
        let agent = format!("{TRY}\n{script}\necho GOAL COMPLETE: tried");
        self.command(&[&["run", "x", "--replace", "--exec", &agent], options].concat())
    }

    /// The names of the tries that have worked, since the last call.
    fn worked(&self) -> Vec<String> {
        let names = self.read_out("worked").lines().map(str::to_owned).collect();
        fs::remove_file(self.out().join("worked")).unwrap();
        println!("{}", fs::read_to_string(self.out().join("said")).unwrap_or_default());
        names
    }

    /// Runs an [`attempt`](Self::attempt), and returns what [`worked`](Self::worked).
    fn tries(&self, script: &str, options: &[&str]) -> Vec<String> {
        finish(&mut self.attempt(script, options));
        self.worked()
    }

    fn current(&self) -> serde_json::Value {
        self.goal(&["status", "--json"]).exits(0).json()["goal"].take()
    }
}

/// Runs a Goal that must complete.
#[track_caller]
fn finish(run: &mut Command) -> Outcome {
    Running::start(run).wait().exits(0)
}

const NOTHING: [&str; 0] = [];
