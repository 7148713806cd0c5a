//! What every driver needs to start its agent.

use std::path::PathBuf;
use std::process::Command;

use super::role::Role;
use crate::process::Supervisor;

pub type Env = [(String, String)];

#[derive(Clone)]
pub struct Setup {
    pub program: PathBuf,
    pub args: Vec<String>,
    pub workspace: PathBuf,
    pub role: Role,
    pub supervisor: Supervisor,
    /// The `goal` program that serves the Goal's tools, if they are to be offered.
    pub tool_server: Option<PathBuf>,
}

impl Setup {
    /// The workspace, by the path that the agent has for it.
    pub fn workspace_inside(&self) -> PathBuf {
        self.supervisor.inside(&self.workspace)
    }

    /// Places `command` in the workspace, with the turn's variables.
    pub fn place(&self, mut command: Command, env: &Env) -> Command {
        // opencode believes PWD over the real working directory.
        command.current_dir(&self.workspace).env("PWD", &self.workspace).envs(env.iter().cloned());
        command
    }

    /// The agent's program, with no arguments yet.
    pub fn command(&self, env: &Env) -> Command {
        self.place(Command::new(&self.program), env)
    }

    /// The user's arguments. A read-only conversation does not get the `widening` flags.
    pub fn user_args(&self, widening: &[&str]) -> Vec<&str> {
        self.args_without(if self.role == Role::ReadOnly { widening } else { &[] })
    }

    pub fn args_without(&self, flags: &[&str]) -> Vec<&str> {
        without(&self.args, flags)
    }
}

/// Sets a variable unless the user has.
pub fn env_default(command: &mut Command, name: &str, value: &str) {
    if std::env::var_os(name).is_none() {
        command.env(name, value);
    }
}

/// Drops each of `flags` with its values. The prompt is never an argument, so every word up to the
/// next flag is a value.
fn without<'a>(args: &'a [String], flags: &[&str]) -> Vec<&'a str> {
    let mut dropping = false;
    let kept = args.iter().map(String::as_str).filter(|arg| {
        if arg.starts_with('-') {
            let name = if arg.starts_with("--") { arg.split('=').next() } else { arg.get(..2) };
            dropping = name.is_some_and(|name| flags.contains(&name));
        }
        !dropping
    });
    kept.collect()
}

/// `args` with `model` in place of any that they name. Every named agent takes it by the same flag.
pub fn with_model(args: &[String], model: &str) -> Vec<String> {
    let mut all = vec!["--model".to_owned(), model.to_owned()];
    all.extend(without(args, &["--model", "-m"]).into_iter().map(String::from));
    all
}

#[cfg(test)]
mod tests {
    use super::without;

    #[test]
    fn a_dropped_flag_takes_its_values_along() {
        let args = "--tools Bash Edit -m big --tools=Write -sfull --toolset x -s full";
        let args: Vec<String> = args.split(' ').map(str::to_owned).collect();
        assert_eq!(without(&args, &["--tools", "-s"]), ["-m", "big", "--toolset", "x"]);
    }
}
