//! Records the workspace around each turn. A failure to do so is said once, and stops nothing.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use bstr::BString;
use goal_core::{
    Changes, Command, Fingerprint, Goal, GoalId, Host, Recorded, Recording, TreeId, text,
};
use goal_settings::Settings;

use super::config::Config;
use super::environment::fingerprinter;
use super::job::Job;
use crate::error::{Error, Result};
use crate::workspace::Fingerprinter;
use crate::workspace::record::{Archive, Binaries, Limits, Patch, Recorder, Taken, display_path};

/// Why the last attempt to record failed.
pub const PROBLEM_NOTE: &str = "record problem";
/// The state of the workspace when the Goal was set. A released runner can read a note.
const START_NOTE: &str = "start";
/// After a failure that took longer than this, the next attempt waits many times as long.
const SLOW_FAILURE: Duration = Duration::from_secs(2);
const SPARE_DISK_BYTES: u64 = 16_000_000;
const NAMES_CHARS: usize = 600;

pub fn limits(settings: &Settings) -> Limits {
    Limits {
        file_bytes: settings.record_file_bytes(),
        store_bytes: settings.record_store_bytes(),
        spare_disk_bytes: SPARE_DISK_BYTES,
    }
}

/// Records the workspace for a Goal that may go to a Stop hook, whose agent is at work before the
/// first turn. A failure is left for that turn to tell of.
pub fn note_start(config: &Config, journal: &Path, goal: GoalId) -> Option<Command> {
    (config.settings.record() && config.branch.is_none()).then_some(())?;
    let workspace = (config, &mut fingerprinter(config, journal));
    let taken = RecordKeeper::new(journal).take((goal, &Recorded::default()), workspace).ok()?;
    Some(Command::note(goal, START_NOTE, Some(taken.recording.tree().as_str().to_owned())))
}

/// As many of `paths` as fit into a notice.
pub(super) fn names<'a>(paths: impl IntoIterator<Item = &'a BString>) -> String {
    let names: Vec<String> = paths.into_iter().map(|path| display_path(path)).collect();
    text::one_line(&names.join(", "), NAMES_CHARS)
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
        let noted_start = config.settings.record().then(|| self.noted_start(job)).flatten();
        if let Some(start) = noted_start {
            job.journal.report([start])?;
        }
        let (state, began) = (job.journal.state(), Instant::now());
        let is_due = config.settings.record() && self.retry_at.is_none_or(|at| at <= began);
        let Some(goal) = state.goal().filter(|goal| is_due && goal.id() == job.permit.goal().id())
        else {
            return Ok(None);
        };
        let note = |problem| Command::note(goal.id(), PROBLEM_NOTE, problem);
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
                job.journal.report([recorded, note(None)].into_iter().chain(then))?;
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
                    state.host() == Some(Host::Intermittent) && goal.note(PROBLEM_NOTE).is_some();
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

    /// What makes the state from when the Goal was set its first. A runner starts its own agent, so
    /// there all that has changed since is the user's.
    fn noted_start(&mut self, job: &Job) -> Option<Command> {
        let state = job.journal.state();
        let is_hooked = state.host() == Some(Host::Intermittent);
        let goal = state.goal().filter(|goal| is_hooked && goal.recorded().start().is_none())?;
        let (tree, none) = (TreeId::new(goal.note(START_NOTE)?), Changes::default());
        let archive = &self.recorder().ok()?.archive;
        if let Some(oversized) = Some(archive.oversized(&tree).ok()?).filter(|it| !it.is_empty()) {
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

    /// The Goal's changes so far, for a model to read. Files whose patch does not fit into
    /// `max_bytes` are only named. `None` without a record.
    pub fn patch(&mut self, goal: &Goal, max_bytes: usize) -> Option<String> {
        let (start, latest) = goal.recorded().start().zip(goal.recorded().latest())?;
        let archive = &self.recorder().ok()?.archive;
        let patch = Patch { archive, prefix: "", binaries: Binaries::Named };
        let (mut shown, mut omitted) = (Vec::new(), Vec::new());
        for change in archive.compare(start, latest).ok()?.files {
            let before = shown.len();
            patch.write(&change, &mut shown).ok()?;
            if shown.len() > max_bytes {
                shown.truncate(before);
                omitted.push(change.path);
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
