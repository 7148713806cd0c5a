//! Runs a worktree's setup: once when it is made, and again for a candidate that changes its input.

use std::process::Command;

use goal_core::delivery::Candidate;
use goal_core::{CommitId, Denial, Verdict};

use super::board::Board;
use super::config::Config;
use super::folders::scratch_folder;
use crate::bounds::{Bounds, Role};
use crate::error::{Error, OrLog, Result};
use crate::process::{Cancel, Exit, capture, shell};
use crate::workspace::worktree::{Offer, Pin, Showing, Worktree};

/// How much of a failed setup's output is shown.
const SETUP_LINES: usize = 30;

impl Config {
    /// Runs the command `line` of `--setup` on a commit of the user's.
    pub(crate) fn run_setup(&self, line: &str, cancel: &Cancel) -> Result {
        self.run_line(&self.bounds(self.supervisor(None)?)?, ("--setup", line), cancel)
    }

    /// Runs the command `line` of `--teardown`. A shutdown waits for it.
    pub(super) fn run_teardown(&self, line: &str) -> Result {
        self.run_on_agents_work(("--teardown", line), &Cancel::new())
    }

    /// The scripts of an agent's work must leave no hook behind.
    fn run_on_agents_work(&self, command: (&str, &str), cancel: &Cancel) -> Result {
        let bounds = self.bounds(self.supervisor(None)?)?;
        let _guard = bounds.guard(&[Role::Setup], self.guard_places())?;
        self.run_line(&bounds, command, cancel)
    }

    fn run_line(&self, bounds: &Bounds, (flag, line): (&str, &str), cancel: &Cancel) -> Result {
        let _posted = Board::open(&scratch_folder(&self.journal)).post(&format!("{flag}: {line}"));
        let mut command = shell(&self.secrets.reveal(line));
        command.current_dir(&self.folder).envs(self.variables.iter().cloned());
        let ran = self.run_as_setup(bounds, command, cancel)?;
        ran.map_err(|(exit, last)| {
            Error::failure(format!("the {flag} command {exit}: {line}\n{last}").trim_end())
        })
    }

    /// Runs a git command that heeds settings which an agent may have written.
    pub(super) fn run_git(&self, git: Command) -> Result {
        let bounds = self.bounds(self.supervisor(None)?)?;
        let ran = self.run_as_setup(&bounds, git, &Cancel::new())?;
        ran.map_err(|(exit, last)| Error::failure(format!("git {exit}: {last}")))
    }

    /// If the command fails, the inner error has its last words, and what the sandbox refused it.
    fn run_as_setup(
        &self,
        bounds: &Bounds,
        command: Command,
        cancel: &Cancel,
    ) -> Result<Result<(), (Exit, String)>> {
        let supervisor = bounds.supervisor(Role::Setup);
        let ran = capture(&supervisor, command, b"", self.settings.check_timeout(), cancel)?;
        if ran.exit.success() {
            return Ok(Ok(()));
        }
        let output = format!("{}\n{}", ran.stdout.trim_end(), ran.stderr);
        let output = self.secrets.masked(output.trim());
        let denials: Vec<String> = bounds.take_denials().iter().map(Denial::sentence).collect();
        let lines: Vec<&str> = output.lines().chain(denials.iter().map(String::as_str)).collect();
        Ok(Err((ran.exit, lines[lines.len().saturating_sub(SETUP_LINES)..].join("\n"))))
    }

    /// Has `worktree` show the `offer` that it has just made, or gives the rejection of one that
    /// breaks the setup.
    pub(super) fn show(
        &self,
        worktree: &Worktree,
        offer: Offer,
        cancel: &Cancel,
    ) -> Result<Result<Showing, Verdict>> {
        let showing =
            worktree.show_offer(offer, self.settings.setup(), &|git| self.run_git(git))?;
        self.renew_setup(showing, cancel)
    }

    /// Shows the worktree's commit, provided that no file has to move for that.
    pub(super) fn show_as_it_is(&self) -> Option<Showing> {
        let shown =
            self.worktree
                .as_ref()?
                .show_as_it_is(&*self.secrets, self.settings.setup(), &|git| self.run_git(git));
        shown.or_log("show the worktree as it is")?
    }

    /// As [`show`](Self::show), for a candidate with a commit that `pin` keeps.
    pub(super) fn show_commit(
        &self,
        worktree: &Worktree,
        shown: (Candidate, CommitId),
        pin: Pin,
        cancel: &Cancel,
    ) -> Result<Result<Showing, Verdict>> {
        let showing = worktree.show(shown, pin, self.settings.setup(), &|git| self.run_git(git))?;
        self.renew_setup(showing, cancel)
    }

    /// Runs the setup again if `showing` needs that.
    fn renew_setup(
        &self,
        mut showing: Showing,
        cancel: &Cancel,
    ) -> Result<Result<Showing, Verdict>> {
        if let Some(line) = self.settings.setup()
            && showing.needs_setup()
        {
            if let Err(error) = self.run_on_agents_work(("--setup", line), cancel) {
                showing.end()?;
                let why = format!("On a fresh checkout of your work, {error}");
                return Ok(Err(Verdict::reject(&why)));
            }
            showing.note_setup()?;
        }
        Ok(Ok(showing))
    }
}
