//! A command of the user's that is told of something: `--on-stop` or `--notify`.

use std::io::{self, Seek, Write};
use std::path::PathBuf;
use std::process::Stdio;
use std::time::Duration;

use super::config::Config;
use crate::agent::driver::Variables;
use crate::process::clock::Stopwatch;
use crate::process::shell;

const POLL: Duration = Duration::from_millis(10);
const NOTIFY_LIMIT: Duration = Duration::from_secs(30);

pub struct UserCommand {
    flag: &'static str,
    line: String,
    folder: PathBuf,
    variables: Variables,
    /// How long the command may run, and what an error calls that limit.
    limit: Option<(Duration, &'static str)>,
}

impl UserCommand {
    pub(super) fn on_stop(config: &Config) -> Option<Self> {
        let limit = config.settings.check_timeout().map(|limit| (limit, "--check-timeout"));
        Some(Self::new("--on-stop", config.settings.on_stop()?, config, limit))
    }

    pub fn notify(config: &Config) -> Option<Self> {
        Some(Self::new(
            "--notify",
            config.settings.notify()?,
            config,
            Some((NOTIFY_LIMIT, "its time")),
        ))
    }

    fn new(
        flag: &'static str,
        line: &str,
        config: &Config,
        limit: Option<(Duration, &'static str)>,
    ) -> Self {
        let folder = config.project.clone();
        let variables = config.variables.clone();
        Self { flag, line: config.secrets.reveal(line), folder, variables, limit }
    }

    pub(super) fn with_variables(self, variables: Variables) -> Self {
        Self { variables, ..self }
    }

    /// `output` takes both of its streams. Its failure is only a warning, which is returned.
    pub fn run(&self, input: &str, output: impl Fn() -> Stdio) -> Option<String> {
        let error = self.try_run(input, output).err()?;
        Some(format!("the {} command failed: {error}", self.flag))
    }

    /// Unsupervised, because it is the user's own, and what it starts may outlive the run.
    fn try_run(&self, text: &str, output: impl Fn() -> Stdio) -> io::Result<()> {
        // A file, unlike a pipe, need not be read.
        let mut input = tempfile::tempfile()?;
        input.write_all(format!("{text}\n").as_bytes())?;
        input.rewind()?;
        let mut command = shell(&self.line);
        command.current_dir(&self.folder).envs(self.variables.iter().cloned());
        let mut child = command.stdin(input).stdout(output()).stderr(output()).spawn()?;
        let mut watch = Stopwatch::start();
        loop {
            match (child.try_wait()?, self.limit) {
                (Some(exit), _) if exit.success() => return Ok(()),
                (Some(exit), _) => return Err(io::Error::other(exit.to_string())),
                (None, Some((limit, name))) if watch.elapsed() >= limit => {
                    child.kill()?;
                    child.wait()?;
                    return Err(io::Error::other(format!("it ran past {name}")));
                }
                (None, _) => std::thread::sleep(POLL),
            }
        }
    }
}
