//! Runs checks in a workspace, and fingerprints it around each.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use goal_core::{Check, CheckRun, Comparison};

use super::board::{Board, Posting};
use super::company::{Company, Purpose};
use super::events::Sink;
use super::folders::check_logs_folder;
use crate::error::OrLog;
use crate::verify::{self, Site};
use crate::workspace::Fingerprinter;

pub struct Checker<'a> {
    pub site: Site<'a>,
    pub sink: &'a dyn Sink,
    pub fingerprinter: &'a mut Fingerprinter,
    /// The journal's scratch folder.
    pub scratch: PathBuf,
    pub board: &'a Board,
    pub company: Option<&'a Company>,
    /// How long the last run of `--until` took.
    pub until_took: &'a mut Duration,
    /// Nothing but checks can change the files, as in a showing.
    pub is_undisturbed: bool,
    /// The latest fingerprint since a check ran. It is reused only while `is_undisturbed` holds.
    pub known: Option<u64>,
}

impl Checker<'_> {
    /// Tells the host, and whoever asks for the status, what runs now.
    pub fn announce(&self, what: &str) -> Posting {
        self.sink.doing(what);
        self.board.post(what)
    }

    /// `None` if the workspace cannot be fingerprinted.
    pub fn workspace(&mut self) -> Option<u64> {
        if self.known.is_none() || !self.is_undisturbed {
            self.known = self.fingerprinter.take().or_log("fingerprint the workspace");
        }
        self.known
    }

    /// Runs a check on the workspace whose fingerprint is `before`. Returns the new one too.
    pub fn run(&mut self, check: &Check, before: Option<u64>) -> (CheckRun, Option<u64>) {
        self.run_for(Purpose::Verdict, check, before)
    }

    pub fn run_for(
        &mut self,
        purpose: Purpose,
        check: &Check,
        before: Option<u64>,
    ) -> (CheckRun, Option<u64>) {
        let _posted = self.announce(&format!("checking: {}", name_of(check)));
        let own = super::checks::all(self.site.settings);
        let log = match own.iter().position(|it| it == check) {
            Some(place) => format!("check-{}.log", place + 1),
            None => "check-on-branch.log".to_owned(),
        };
        let began = Instant::now();
        let run = self.start((check, purpose), &check_logs_folder(&self.scratch).join(log));
        if self.site.settings.until() == Some(check.command()) {
            *self.until_took = began.elapsed();
        }
        let after = before.and_then(|_| self.workspace());
        (run.between(before, after), after)
    }

    /// Runs a check on the mixture of files that `comparison` has put in place.
    pub fn compare(&mut self, comparison: Comparison, check: &Check) -> CheckRun {
        let what = match comparison {
            Comparison::OldTests => "the start's tests on the new code",
            Comparison::OldConfiguration => "with the start's configuration",
            Comparison::NewTests => "the new tests on the start's code",
        };
        let _posted = self.announce(&format!("checking {what}: {}", name_of(check)));
        let purpose = if comparison == Comparison::NewTests {
            Purpose::Counterproof
        } else {
            Purpose::Verdict
        };
        self.start((check, purpose), &check_logs_folder(&self.scratch).join("comparison.log"))
    }

    fn start(&mut self, (check, purpose): (&Check, Purpose), log: &Path) -> CheckRun {
        self.known = None;
        let run = || verify::run_check(&self.site, check, log);
        self.company
            .map_or_else(run, |company| company.run((check, purpose), self.site.cancel, run))
    }
}

/// An agent may get to read what is running.
fn name_of(check: &Check) -> &str {
    if check.is_hidden() { "a hidden check" } else { check.command() }
}
