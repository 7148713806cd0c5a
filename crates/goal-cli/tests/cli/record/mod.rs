//! The record of the work: what it holds, and the commands that use it.

mod diff;
mod hazards;
mod ignored;
mod limits;
mod mishaps;
mod model;
mod round_trip;
mod score;
mod summary;
mod undo;

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::harness::{Outcome, Sandbox};

#[derive(Clone, Debug, PartialEq, Eq)]
enum Node {
    Folder,
    Link(Vec<u8>),
    File { executable: bool, content: Vec<u8> },
}

/// All that `root` holds, but for git's own files.
fn contents(root: &Path) -> BTreeMap<PathBuf, Node> {
    let (mut found, mut folders) = (BTreeMap::new(), vec![root.to_owned()]);
    while let Some(folder) = folders.pop() {
        for entry in fs::read_dir(folder).unwrap().map(Result::unwrap) {
            let (path, metadata) = (entry.path(), entry.metadata().unwrap());
            let node = if entry.file_name() == ".git" {
                continue;
            } else if metadata.is_symlink() {
                Node::Link(path.read_link().unwrap().into_os_string().into_vec())
            } else if metadata.is_dir() {
                folders.push(path.clone());
                Node::Folder
            } else {
                let executable = metadata.permissions().mode() & 0o100 != 0;
                Node::File { executable, content: fs::read(&path).unwrap() }
            };
            found.insert(path.strip_prefix(root).unwrap().to_owned(), node);
        }
    }
    found
}

/// Bytes that do not compress.
fn noise(seed: u64, bytes: usize) -> Vec<u8> {
    let mut noise = vec![0; bytes];
    blake3::Hasher::new().update(&seed.to_le_bytes()).finalize_xof().fill(&mut noise);
    noise
}

impl Sandbox {
    /// Runs a script in the workspace, as its user would.
    #[track_caller]
    pub fn shell(&self, script: &str) -> String {
        let mut shell = Command::new("sh");
        let environment = self.command(&[]);
        shell.env_clear().envs(environment.get_envs().filter_map(|(name, it)| Some((name, it?))));
        shell.env("GOAL", env!("CARGO_BIN_EXE_goal")).current_dir(self.workspace());
        let output = shell.args(["-ec", script]).output().unwrap();
        assert!(output.status.success(), "{script}: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8_lossy(&output.stdout).into_owned()
    }

    /// A repository in which what `script` makes is committed.
    fn repository(script: &str) -> Self {
        let sandbox = Self::new();
        sandbox.shell(&format!(
            "mkdir $HOME; git config --global user.name test; git config --global user.email test@localhost
             git init -q; {script}; git add -A; git commit -qm first"
        ));
        sandbox
    }

    /// A Goal whose turns run `scripts`, and that is complete after the last.
    #[track_caller]
    fn turns(&self, scripts: &[&str]) -> Outcome {
        let cases = scripts.iter().zip(1..).map(|(script, turn)| format!("{turn}) {script} ;;\n"));
        let script = format!(
            "set -e; case $GOAL_TURN_NUMBER in\n{}esac; echo \"did step $GOAL_TURN_NUMBER\"
             [ $GOAL_TURN_NUMBER -lt {} ] || echo 'GOAL COMPLETE: done'",
            cases.collect::<String>(),
            scripts.len()
        );
        self.run(&script, &["--no-progress-limit", "99"]).exits(0)
    }

    fn files(&self) -> BTreeMap<PathBuf, Node> {
        contents(&self.workspace())
    }

    fn text(&self, path: &str) -> Option<String> {
        fs::read_to_string(self.workspace().join(path)).ok()
    }

    #[track_caller]
    fn changed(&self, options: &[&str]) -> Vec<String> {
        let listed = self.goal(&[&["diff", "--name-only"], options].concat()).exits(0);
        listed.stdout.lines().map(str::to_owned).collect()
    }

    fn record_folder(&self) -> PathBuf {
        let checkup = self.goal(&["doctor", "--json"]).json();
        checkup["record"]["path"].as_str().unwrap().into()
    }

    fn record_bytes(&self) -> u64 {
        self.goal(&["doctor", "--json"]).json()["record"]["bytes"].as_u64().unwrap()
    }
}
