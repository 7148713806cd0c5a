//! Records the workspace around each turn. A failure to do so is said once, and stops nothing.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use bstr::BString;
use goal_core::delivery::{Candidate, OwnChange};
use goal_core::facts::Fact;
use goal_core::{
    Budget, Changes, Command, Fingerprint, Goal, GoalId, Host, Recorded, Recording, text,
};
use goal_settings::Settings;

use super::config::Config;
use super::environment::fingerprinter;
use super::job::Job;
use super::journal::Journal;
use crate::error::{Error, OrLog, Result};
use crate::workspace::Fingerprinter;
use crate::workspace::record::{Archive, Binaries, Limits, Patch, Recorder, Taken, display_paths};

/// After a failure that took longer than this, the next attempt waits many times as long.
const SLOW_FAILURE: Duration = Duration::from_secs(2);
const SPARE_DISK_BYTES: u64 = 16_000_000;
/// What a state keeps of ignored files, unless the record may be very small or very large.
const USUAL_IGNORED_BYTES: u64 = 500_000_000;
const NAMES_CHARS: usize = 600;

pub fn limits(settings: &Settings) -> Limits {
    let store_bytes = settings.record_store_bytes();
    Limits {
        file_bytes: settings.record_file_bytes(),
        store_bytes,
        ignored_bytes: (store_bytes / 2).min(USUAL_IGNORED_BYTES).max(store_bytes / 10),
        spare_disk_bytes: SPARE_DISK_BYTES,
    }
}

/// For a state that must be stored, however full the record is.
pub(super) fn unlimited(settings: &Settings) -> Limits {
    Limits { store_bytes: u64::MAX, spare_disk_bytes: 0, ..limits(settings) }
}

/// Records the workspace for a Goal that may go to a Stop hook, whose agent is at work before the
/// first turn. A failure is left for that turn to tell of.
pub fn state_when_set(config: &Config, journal: &Path, goal: GoalId) -> Option<Command> {
    if !config.settings.record() || config.worktree.is_some() {
        return None;
    }
    let taken = fingerprinter(config, journal).and_then(|mut fingerprinter| {
        RecordKeeper::new(journal).take((goal, &Recorded::default()), (config, &mut fingerprinter))
    });
    let tree = taken.or_log("record the workspace")?.recording.tree().clone();
    Some(Command::set_fact(goal, Fact::StateWhenSet(tree)))
}

/// As many of `paths` as fit into a notice.
pub(super) fn names<'a>(paths: impl IntoIterator<Item = &'a BString>) -> String {
    display_paths(paths, NAMES_CHARS)
}

pub struct RecordKeeper {
    folder: PathBuf,
    /// Opened at its first use.
    recorder: Option<Recorder>,
    has_explained: bool,
    retry_at: Option<Instant>,
}

impl RecordKeeper {
    pub fn new(journal: &Path) -> Self {
        Self {
            folder: Archive::folder(journal),
            recorder: None,
            has_explained: false,
            retry_at: None,
        }
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    pub fn recorder(&mut self) -> Result<&mut Recorder> {
        let recorder = self.recorder.take();
        let recorder =
            recorder.map_or_else(|| Archive::open(&self.folder).map(Recorder::new), Ok)?;
        Ok(self.recorder.insert(recorder))
    }

    /// Records the workspace, and commits that together with `then`. Returns its fingerprint, unless
    /// nothing was recorded.
    pub fn record(
        &mut self,
        job: &Job,
        (config, fingerprinter): (&Config, &mut Fingerprinter),
        then: Option<Command>,
    ) -> Result<Option<Fingerprint>> {
        if config.settings.record()
            && let Some(start) = self.noted_start(job)
        {
            job.journal.report([start])?;
        }
        let state = job.journal.state();
        let began = Instant::now();
        let is_due = config.settings.record() && self.retry_at.is_none_or(|at| at <= began);
        let Some(goal) = state.goal().filter(|goal| is_due && goal.id() == job.permit.goal().id())
        else {
            return Ok(None);
        };
        let note = |problem| Command::set_fact(goal.id(), Fact::RecordingProblem(problem));
        if goal.recorded().start().is_none() {
            job.sink.doing("recording the workspace");
        }
        let taken = self.take((goal.id(), goal.recorded()), (config, fingerprinter));
        job.sink.doing("");
        match taken {
            Ok(Taken { recording, fingerprint, oversized }) => {
                if !oversized.is_empty() {
                    job.sink.notice(too_large(&oversized));
                }
                let recorded = Command::record_workspace(goal.id(), recording);
                let has_worked = goal.meter(Budget::Turns).used() > 0
                    || goal.recording_problem().is_some()
                    || state.host() == Some(Host::Intermittent);
                let is_late = has_worked && goal.recorded().start().is_none();
                let late = is_late.then(|| Command::set_fact(goal.id(), Fact::RecordedLate));
                job.journal.report([recorded, note(None)].into_iter().chain(late).chain(then))?;
                self.follow_own_change(job.journal, config)?;
                Ok(Some(fingerprint))
            }
            Err(error) => {
                if goal.aim().is_some() {
                    let why = format!("a score needs the record, which failed: {error}");
                    return job.fail(why).map(|()| None);
                }
                let took = began.elapsed();
                self.retry_at = (took > SLOW_FAILURE).then(|| began + took * 20);
                // Each call of a Stop hook is a new process.
                let was_noted =
                    state.host() == Some(Host::Intermittent) && goal.recording_problem().is_some();
                if !std::mem::replace(&mut self.has_explained, true) && !was_noted {
                    job.sink.notice(format!(
                        "the work is not being recorded, so it cannot be undone: {error} \
                         (--record=false stops trying)"
                    ));
                }
                job.journal
                    .report([note(Some(text::one_line(&error.to_string(), NAMES_CHARS)))])?;
                Ok(None)
            }
        }
    }

    /// Under a Stop hook, the command that makes the files from when the Goal was set its first
    /// recorded state. A runner needs none: it starts its own agent, so all that has changed since
    /// the Goal was set is the user's.
    fn noted_start(&mut self, job: &Job) -> Option<Command> {
        let state = job.journal.state();
        let is_hooked = state.host() == Some(Host::Intermittent);
        let goal = state.goal().filter(|goal| is_hooked && goal.recorded().start().is_none())?;
        let tree = goal.state_when_set()?.clone();
        let none = Changes::default();
        let archive = &self.recorder().or_log("open the record")?.archive;
        let oversized = archive.oversized(&tree).or_log("read the first state")?;
        if !oversized.is_empty() {
            job.sink.notice(too_large(&oversized));
        }
        Some(Command::record_workspace(goal.id(), Recording::new(tree, none, none)))
    }

    fn take(
        &mut self,
        goal: (GoalId, &Recorded),
        (config, fingerprinter): (&Config, &mut Fingerprinter),
    ) -> Result<Taken> {
        let root = fingerprinter.root();
        if root.parent().is_none() || config.user_home.iter().any(|home| home.starts_with(root)) {
            return Err(Error::usage(format!("{} is a home folder, or holds one", root.display()))
                .hint("run the Goal in a project's own folder"));
        }
        self.recorder()?.take(fingerprinter, goal, limits(&config.settings))
    }

    /// Keeps the change that `candidate` makes. `None` if nothing is being recorded.
    pub fn own_change(
        &mut self,
        config: &Config,
        goal: GoalId,
        candidate: &Candidate,
    ) -> Option<OwnChange> {
        if !config.settings.record() {
            return None;
        }
        let worktree = config.worktree.as_ref()?;
        let archive = &self.recorder().or_log("open the record")?.archive;
        let change =
            archive.import(goal, &worktree.repository, candidate, limits(&config.settings));
        change.or_log("record a candidate's change")
    }

    /// Once others' work is in a Goal's files, its recorded states no longer tell what is its own.
    pub fn follow_own_change(&mut self, journal: &Journal, config: &Config) -> Result {
        let state = journal.state();
        let is_due = |goal: &&Goal| goal.delivery().has_merged && goal.delivery().change.is_none();
        let Some((goal, worktree)) = state.goal().filter(is_due).zip(config.worktree.as_ref())
        else {
            return Ok(());
        };
        let offer = worktree.offer(&*config.secrets).or_log("make a tree of the worktree's files");
        let change = offer.and_then(|offer| self.own_change(config, goal.id(), &offer.candidate));
        journal.report(change.map(|change| Command::record_change(goal.id(), change)))
    }

    /// The change of `candidate`, or else the Goal's so far, for a model to read. Files whose patch
    /// does not fit into `max_bytes` are only named. `None` without a record.
    pub fn patch(
        &mut self,
        config: &Config,
        goal: &Goal,
        candidate: Option<&Candidate>,
        max_bytes: usize,
    ) -> Option<String> {
        let own = match candidate {
            Some(candidate) => self.own_change(config, goal.id(), candidate),
            None => goal.delivery().change.clone(),
        };
        let (start, latest) = match &own {
            Some(own) => (&own.from, &own.to),
            None if config.settings.record() => {
                goal.recorded().start().zip(goal.recorded().latest())?
            }
            None => return None,
        };
        let archive = &self.recorder().or_log("open the record")?.archive;
        let patch = Patch { archive, prefix: "", binaries: Binaries::Named };
        let mut shown = Vec::new();
        let mut omitted = Vec::new();
        let files = archive.compare(start, latest).and_then(|it| archive.with_renames(it.files));
        for change in files.or_log("compare two states")? {
            let before = shown.len();
            patch.write(&change, &mut shown).or_log("write a patch")?;
            if shown.len() > max_bytes {
                shown.truncate(before);
                omitted.push(change.change.path);
            }
        }
        let mut shown = text::plain(&String::from_utf8_lossy(&shown));
        if !omitted.is_empty() {
            let names = names(&omitted);
            shown +=
                &format!("\nAlso changed, but too long to show ({}): {names}\n", omitted.len());
        }
        Some(shown)
    }
}

fn too_large(paths: &[BString]) -> String {
    format!(
        "too large to record, so undo leaves these alone (see the setting \
         record.maxFileMegabytes): {}",
        names(paths)
    )
}
