//! Runs a worktree's setup: once when it is made, and again for a candidate that changes its input.

use goal_core::Verdict;
use goal_core::delivery::Candidate;

use super::config::Config;
use crate::error::{Error, Result};
use crate::process::{Cancel, capture, shell};
use crate::workspace::worktree::{Pin, Showing, Worktree};

/// How much of a failed setup's output is shown.
const SETUP_LINES: usize = 30;

impl Config {
    /// Runs the command `line` of `--setup`.
    pub(crate) fn run_setup(&self, line: &str, cancel: &Cancel) -> Result {
        let mut command = shell(line);
        command.current_dir(&self.folder).envs(self.variables.iter().cloned());
        let ran =
            capture(&self.supervisor(None)?, command, b"", self.settings.check_timeout(), cancel)?;
        if ran.exit.success() {
            return Ok(());
        }
        let lines: Vec<&str> = ran.stdout.lines().chain(ran.stderr.lines()).collect();
        let last = lines[lines.len().saturating_sub(SETUP_LINES)..].join("\n");
        Err(Error::failure(format!("the --setup command {}: {line}\n{last}", ran.exit).trim_end()))
    }

    /// Has `worktree` show `candidate`, or gives the rejection of one that breaks the setup.
    pub(super) fn show(
        &self,
        worktree: &Worktree,
        (candidate, pin): (Candidate, Pin),
        cancel: &Cancel,
    ) -> Result<Result<Showing, Verdict>> {
        let line = self.settings.setup();
        let mut showing = worktree.show(candidate, pin, line)?;
        if let Some(line) = line
            && showing.needs_setup()
        {
            if let Err(error) = self.run_setup(line, cancel) {
                showing.end()?;
                let why = format!("On a fresh checkout of your work, {error}");
                return Ok(Err(Verdict::reject(&why)));
            }
            showing.note_setup()?;
        }
        Ok(Ok(showing))
    }
}
