//! What a Goal remembers of its checks' runs.

use serde::{Deserialize, Serialize};

use super::counts::{TestCounts, TestReport};
use super::doubt::Doubt;
use super::run::{BaselineDetails, Check, CheckOutcome, CheckResult, CheckRun, Workspace};
use crate::limits::{CANNOT_START_TURNS, MAX_PAUSE_REASON_CHARS, PASSES_AGAINST_LUCK};
use crate::{Event, text};

/// How many different runs of each check are remembered beside its baseline, and how many doubts.
const REMEMBERED: usize = 32;
/// How many of the tests that failed at the baseline are remembered by name, and how long a name.
const REMEMBERED_FAILURES: usize = 50;
const NAME_BYTES: usize = 200;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
struct Sample {
    turn: u64,
    outcome: CheckOutcome,
    workspace: Option<Workspace>,
}

/// The runs of one check.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
struct Track {
    /// The latest run. It and the baseline keep output only if the check could not start.
    latest: CheckResult,
    baseline: Option<CheckResult>,
    /// The runs after the baseline, oldest first.
    runs: Vec<Sample>,
}

/// The baselines, the latest runs and the doubts.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct CheckMemory {
    tracks: Vec<Track>,
    /// The workspace before the agent could touch it.
    pub(crate) origin: Option<u64>,
    /// The sum of what all checks have added to the fingerprint.
    written: u64,
    /// The doubts about the last claim of completion.
    pub(crate) doubts: Vec<Doubt>,
    /// The doubts that the agent has been told of, and so has had a chance to remove.
    told: Vec<Doubt>,
}

impl CheckMemory {
    /// Whether [`apply`](Self::apply) would do anything, so that a shared memory is seldom copied.
    pub(crate) const fn heeds(&self, event: &Event) -> bool {
        match event {
            Event::OriginMarked { .. } | Event::CheckRan { .. } | Event::DoubtsSet { .. } => true,
            Event::Resumed | Event::Edited { .. } => !self.tracks.is_empty(),
            _ => false,
        }
    }

    pub(crate) fn apply(&mut self, event: &Event) {
        match event {
            Event::OriginMarked { workspace } => self.origin = Some(*workspace),
            Event::CheckRan { result } => self.remember(result),
            Event::DoubtsSet { doubts } => {
                self.told.retain(|told| !doubts.contains(told));
                self.told.drain(..self.told.len().saturating_sub(REMEMBERED));
                self.told.extend_from_slice(doubts);
                self.doubts.clone_from(doubts);
            }
            Event::Resumed => self.forget_failures_to_start(),
            Event::Edited { .. } => {
                self.forget_failures_to_start();
                self.doubts.clear();
                self.told.clear();
            }
            _ => {}
        }
    }

    /// What to store of `run`, which is the next after those that are remembered.
    pub(crate) fn result_of(&self, run: &CheckRun, turn: u64) -> CheckResult {
        let needs_output = run.check.is_hidden() || run.outcome == CheckOutcome::CannotStart;
        CheckResult {
            check: run.check.clone(),
            turn,
            outcome: run.outcome,
            output: if needs_output { run.output.clone() } else { String::new() },
            workspace: run.before.map(|whole| self.workspace(whole)),
            wrote: run
                .after
                .zip(run.before)
                .map_or(0, |(after, before)| after.wrapping_sub(before)),
            tests: run.tests.as_ref().map(TestReport::counts),
            yardstick: None,
        }
    }

    pub(crate) fn baseline_of(&self, run: &CheckRun, turn: u64) -> CheckResult {
        let report = run.tests.clone().unwrap_or_default();
        let failed = report.failed.into_iter().filter(|name| name.len() <= NAME_BYTES);
        let yardstick = Some(BaselineDetails {
            parts: report.parts.len() as u64,
            unreached: report.unreached,
            failed_tests: failed.take(REMEMBERED_FAILURES).collect(),
            setup: 0,
        });
        CheckResult { output: run.output.clone(), yardstick, ..self.result_of(run, turn) }
    }

    pub(crate) fn remember(&mut self, result: &CheckResult) {
        self.written = self.written.wrapping_add(result.wrote);
        let output = match result.outcome {
            CheckOutcome::CannotStart => complaint(&result.output),
            _ => String::new(),
        };
        let latest = CheckResult { output, ..result.clone() };
        let known = self.tracks.iter().position(|track| track.latest.check == result.check);
        let known = known.map(|index| self.tracks.remove(index));
        let (mut baseline, mut runs) = known.map(|it| (it.baseline, it.runs)).unwrap_or_default();
        if result.yardstick.is_some() {
            baseline = Some(latest.clone());
        } else if runs.last() != Some(&result.into()) {
            runs.push(result.into());
            runs.drain(..runs.len().saturating_sub(REMEMBERED));
        }
        let latest = CheckResult { yardstick: None, ..latest };
        self.tracks.push(Track { latest, baseline, runs });
    }

    pub(crate) fn forget(&mut self, check: &Check) {
        self.tracks.retain(|track| track.latest.check != *check);
    }

    /// Later runs of `check` are compared with `baseline`, or else with nothing.
    pub(crate) fn replace_baseline(&mut self, check: &Check, baseline: Option<&CheckRun>) {
        if let Some(track) = self.tracks.iter_mut().find(|track| track.latest.check == *check) {
            track.baseline = None;
        }
        if let Some(run) = baseline {
            self.remember(&self.baseline_of(run, 0));
        }
    }

    /// The tests of the last run of `check`.
    pub(crate) fn tests_of(&self, check: &Check) -> Option<TestCounts> {
        self.track(check)?.latest.tests
    }

    fn forget_failures_to_start(&mut self) {
        for track in &mut self.tracks {
            track.runs.retain(|run| run.outcome != CheckOutcome::CannotStart);
        }
    }

    pub(crate) const fn workspace(&self, whole: u64) -> Workspace {
        Workspace { whole, authored: whole.wrapping_sub(self.written) }
    }

    fn track(&self, check: &Check) -> Option<&Track> {
        self.tracks.iter().find(|track| track.latest.check == *check)
    }

    pub(crate) fn baseline(&self, check: &Check) -> Option<&CheckResult> {
        self.track(check)?.baseline.as_ref()
    }

    /// Whether the baseline of `check` passed before any turn had finished. A later baseline does
    /// not count, since it may have passed because the work was done.
    pub(crate) fn passed_from_the_start(&self, check: &Check) -> bool {
        self.baseline(check).is_some_and(|it| it.outcome == CheckOutcome::Passed && it.turn == 0)
    }

    /// Whether the baseline of `check` is a pass on the files as the Goal found them.
    pub(crate) fn passed_before_any_work(&self, check: &Check) -> bool {
        self.passed_from_the_start(check)
            && self.baseline(check).is_some_and(|it| self.met_origin(it))
    }

    /// Whether the baseline of `check` failed. It must have run on the files as the Goal found them,
    /// unless the check was added after a turn. Then it speaks for the work that followed.
    pub(crate) fn failed_before_the_work(&self, check: &Check) -> bool {
        let failure = self.baseline(check).filter(|it| it.outcome != CheckOutcome::Passed);
        failure.is_some_and(|it| it.turn > 0 || self.met_origin(it))
    }

    /// Whether `baseline` ran on the files as the Goal found them, as far as is known. Under a Stop
    /// hook it may not have, since the agent has a turn before any baseline is taken.
    fn met_origin(&self, baseline: &CheckResult) -> bool {
        let origin = self.origin.map(|whole| Workspace { whole, authored: whole });
        origin.zip(baseline.workspace).is_none_or(|(origin, met)| origin.is_same(met))
    }

    pub(crate) fn has_told(&self, doubt: &Doubt) -> bool {
        self.told.contains(doubt)
    }

    /// Whether the workspace is as the Goal found it, but for what checks wrote.
    pub(crate) fn is_untouched(&self, workspace: u64) -> bool {
        let origin = self.origin.map(|whole| Workspace { whole, authored: whole });
        origin.is_some_and(|origin| origin.is_same(self.workspace(workspace)))
    }

    /// How many passes in a row show that `check` does not pass on `workspace` by luck.
    ///
    /// One is enough unless it has failed here, or anywhere has failed after it had passed. Each
    /// time that it did that here it needs more, or else trying often enough would get it through.
    pub(crate) fn passes_against_luck(&self, check: &Check, workspace: u64) -> u32 {
        let Some(track) = self.track(check) else { return 1 };
        let here = self.workspace(workspace);
        let runs = track.baseline.iter().map(Sample::from).chain(track.runs.iter().copied());
        let mut is_suspect = false;
        let mut relapses_here = 0;
        let mut passed_on: Vec<Workspace> = Vec::new();
        for run in runs {
            let Some(there) = run.workspace else { continue };
            if run.outcome == CheckOutcome::Passed {
                passed_on.push(there);
                continue;
            }
            let is_relapse = passed_on.iter().any(|passed| passed.is_same(there));
            passed_on.retain(|passed| !passed.is_same(there));
            is_suspect |= is_relapse || there.is_same(here);
            relapses_here += u32::from(is_relapse && there.is_same(here));
        }
        if is_suspect { PASSES_AGAINST_LUCK * (1 + relapses_here) } else { 1 }
    }

    /// The last run of a check that could not start after `turn`, nor after the turns before it
    /// that ran it.
    pub(crate) fn unable_to_start(&self, turn: u64) -> Option<&CheckResult> {
        let track = self.tracks.iter().find(|track| {
            let newest = track.runs.iter().rev();
            let newest = newest.take_while(|run| run.outcome == CheckOutcome::CannotStart);
            let mut turns: Vec<u64> = newest.map(|run| run.turn).collect();
            turns.dedup();
            turns.first() == Some(&turn) && turns.len() >= CANNOT_START_TURNS as usize
        });
        track.map(|track| &track.latest)
    }

    /// The tests of the checks that counted any in the latest turn, then those of their baselines.
    /// Hidden checks are left out.
    pub(crate) fn tests(&self) -> [Option<TestCounts>; 2] {
        let counting = self.tracks.iter().filter(|track| !track.latest.check.is_hidden());
        let counting = counting.filter(|track| track.latest.tests.is_some());
        let turn = counting.clone().map(|track| track.latest.turn).max();
        let newest = counting.filter(|track| Some(track.latest.turn) == turn);
        let add = |sum, more| [sum, more].into_iter().sum();
        [
            newest.clone().filter_map(|track| track.latest.tests).reduce(add),
            newest.filter_map(|track| track.baseline.as_ref()?.tests).reduce(add),
        ]
    }
}

impl From<&CheckResult> for Sample {
    fn from(result: &CheckResult) -> Self {
        Self { turn: result.turn, outcome: result.outcome, workspace: result.workspace }
    }
}

/// The last lines of `output` as one line. That is where a shell says why it could not start a
/// program.
fn complaint(output: &str) -> String {
    let last: Vec<&str> = output.lines().rev().take(3).collect();
    let last: Vec<&str> = last.into_iter().rev().collect();
    text::one_line(&last.join(" "), MAX_PAUSE_REASON_CHARS)
}
