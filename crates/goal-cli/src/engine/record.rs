//! Records the workspace around each turn. A failure to do so is said once, and stops nothing.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use goal_core::{Command, Fingerprint, Goal, Host, text};
use goal_settings::Settings;

use super::config::Config;
use super::job::Job;
use crate::error::{Error, Result};
use crate::workspace::Fingerprinter;
use crate::workspace::record::{Archive, Binaries, Limits, Patch, Recorder, Taken, display_path};

/// Why the last attempt to record failed.
pub const PROBLEM_NOTE: &str = "record problem";
/// After a failure that took longer than this, the next attempt waits many times as long.
const SLOW_FAILURE: Duration = Duration::from_secs(2);
const NAMES_CHARS: usize = 600;

pub fn limits(settings: &Settings) -> Limits {
    Limits { file_bytes: settings.record_file_bytes(), store_bytes: settings.record_store_bytes() }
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
        let (state, began) = (job.journal.state(), Instant::now());
        let is_due = config.settings.record() && self.retry_at.is_none_or(|at| at <= began);
        let Some(goal) = state.goal().filter(|goal| is_due && goal.id() == job.permit.goal().id())
        else {
            return Ok(None);
        };
        let note = |problem| Command::note(goal.id(), PROBLEM_NOTE, problem);
        match self.take(job, goal, config, fingerprinter) {
            Ok(Taken { recording, fingerprint, oversized }) => {
                if !oversized.is_empty() {
                    let names: Vec<String> = oversized.iter().map(|it| display_path(it)).collect();
                    job.sink.notice(format!(
                        "too large to record, so undo leaves these alone (see the setting \
                         record.maxFileMegabytes): {}",
                        text::one_line(&names.join(", "), NAMES_CHARS)
                    ));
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

    fn take(
        &mut self,
        job: &Job,
        goal: &Goal,
        config: &Config,
        fingerprinter: &mut Fingerprinter,
    ) -> Result<Taken> {
        let root = fingerprinter.root();
        if root.parent().is_none() || config.user_home.iter().any(|home| home.starts_with(root)) {
            return Err(Error::usage(format!("{} is a home folder, or holds one", root.display()))
                .hint("run the Goal in a project's own folder"));
        }
        if goal.recorded().start().is_none() {
            job.sink.doing("recording the workspace");
        }
        let taken = self.recorder()?.take(
            fingerprinter,
            (goal.id(), goal.recorded()),
            limits(&config.settings),
        );
        job.sink.doing("");
        taken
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
                omitted.push(display_path(&change.path));
            }
        }
        let mut shown = text::plain(&String::from_utf8_lossy(&shown));
        if !omitted.is_empty() {
            let names = text::one_line(&omitted.join(", "), NAMES_CHARS);
            shown +=
                &format!("\nAlso changed, but too long to show ({}): {names}\n", omitted.len());
        }
        Some(shown)
    }
}
