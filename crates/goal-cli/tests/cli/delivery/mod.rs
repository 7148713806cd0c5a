//! What was verified is what is delivered.

mod branch;
mod candidate;
mod landing;
mod own_repository;
mod random;

use std::path::PathBuf;
use std::process::Command;

use crate::harness::{Outcome, Sandbox};

impl Sandbox {
    /// With one more commit, of these files.
    fn with_files(files: &[(&str, &str)]) -> Self {
        let sandbox = Self::with_base_commit();
        for (path, content) in files {
            sandbox.write(path, content);
        }
        sandbox.commit();
        sandbox
    }

    /// Runs `agent` in a worktree, on the branch `goal/x`. It keeps each prompt as `$OUT/prompt.N`,
    /// and has that `$N`.
    fn in_worktree(&self, agent: &str, until: &str, options: &[&str]) -> Outcome {
        let agent = format!("N=$GOAL_TURN_NUMBER; cat > \"$OUT/prompt.$N\"\n{agent}");
        self.run(&agent, &[&["--worktree", "--strict", "--until", until], options].concat())
    }

    fn committed(&self) -> String {
        self.git("diff --name-status main goal/x")
    }

    fn only_worktree(&self) -> PathBuf {
        let [folder] = &self.worktrees()[..] else { panic!("not one worktree") };
        folder.into()
    }

    /// Whether `script` succeeds in a fresh clone of `commit`.
    fn passes_in_clone(&self, commit: &str, script: &str) -> bool {
        let folder = tempfile::tempdir().unwrap();
        let clone = format!(
            "git clone -q --no-checkout \"$GOAL_WORKSPACE\" . && git checkout -q {commit} && {script}"
        );
        let mut command = Command::new("/bin/sh");
        command.args(["-c", &clone]).current_dir(folder.path()).env_clear();
        command.env("PATH", "/usr/bin:/bin").env("OUT", self.out()).env("HOME", self.user_home());
        command.env("GOAL_WORKSPACE", self.workspace()).output().unwrap().status.success()
    }
}
