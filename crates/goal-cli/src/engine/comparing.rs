//! Sets the work beside the start: finds what it has done to the tests, and runs a check on a
//! mixture of the two.
//!
//! The mixture is made in place, since installed packages and build caches name the workspace's path.

use std::path::{Path, PathBuf};

use bstr::{BString, ByteSlice};
use goal_core::delivery::Candidate;
use goal_core::{
    Check, CheckRun, CommitId, Comparison, Goal, GoalId, Inquiry, TestChanges, TreeId,
};

use super::checker::Checker;
use super::config::Config;
use super::folders::aside_folder;
use super::journal::Journal;
use super::record::{RecordKeeper, limits};
use super::users_edits::UsersEdits;
use crate::error::{Error, OrLog, Result};
use crate::verify::suite::{Conventions, MAX_SOURCE_BYTES, Side, Survey, Version, digest_of_tests};
use crate::workspace::record::{
    Archive, Blob, Delay, Detour, FileChange, Omission, Placement, Route, Surroundings, put_back,
};

use crate::workspace::worktree::Worktree;

pub struct Comparer<'a, 'b> {
    pub config: &'a Config,
    pub checker: &'a mut Checker<'b>,
    pub record: &'a mut RecordKeeper,
    /// Where the user's own edits are told, if the work is in the user's folder.
    pub journal: Option<&'a Journal>,
}

/// The files in which the work differs from the start.
pub struct Work {
    goal: GoalId,
    /// By their paths from the worktree's top, or else from the workspace.
    files: Vec<FileChange>,
    survey: Survey,
    origin: Origin,
}

enum Origin {
    /// The work is in the user's own folder, which was as this state when it was listed.
    InPlace(TreeId),
    /// The work is what the worktree is showing, and began from this commit.
    Worktree(Box<Worktree>, CommitId),
}

impl Comparer<'_, '_> {
    /// Tells `inquiry` what the work has done to the tests. `candidate` is what a worktree is showing.
    pub fn list_for(
        &mut self,
        inquiry: &mut Inquiry,
        goal: &Goal,
        candidate: Option<&Candidate>,
    ) -> Option<Work> {
        let (work, changes) = match self.list(goal, inquiry.checks(), candidate) {
            Ok((work, changes)) => (Some(work), Ok(changes)),
            Err(_) if self.has_untouched_tests(goal, inquiry.checks()) => {
                (None, Ok(TestChanges::default()))
            }
            Err(error) => (None, Err(error.cause)),
        };
        inquiry.listed(changes);
        work
    }

    /// Takes the place of a record, where all that matters is that no test has changed.
    pub fn digest_tests(&mut self, checks: &[Check]) -> Option<u64> {
        let Config { folder, settings, .. } = self.config;
        let conventions = Conventions::new(folder, settings, checks);
        let paths = self.checker.fingerprinter.files().or_log("list the workspace")?;
        digest_of_tests(folder, &paths, &conventions).or_log("read the tests")
    }

    fn has_untouched_tests(&mut self, goal: &Goal, checks: &[Check]) -> bool {
        goal.tests_at_start().is_some_and(|then| self.digest_tests(checks) == Some(then))
    }

    fn list(
        &mut self,
        goal: &Goal,
        checks: &[Check],
        candidate: Option<&Candidate>,
    ) -> Result<(Work, TestChanges)> {
        let Config { folder, settings, .. } = self.config;
        if !settings.record() {
            return Err(Error::failure("the workspace is not recorded (--record=false)"));
        }
        let (start, latest, origin) = self.states(goal, candidate)?;
        let archive = &self.record.recorder()?.archive;
        let mut comparison = archive.compare(&start, &latest)?;
        let mut has_users_edits = false;
        if let (Origin::InPlace(_), Some(journal)) = (&origin, self.journal) {
            let edits = UsersEdits::find(journal, archive, &start)?;
            has_users_edits = !edits.is_empty();
            comparison.files = edits.subtract_from(comparison.files);
        }

        let mut survey = Survey::new(Conventions::new(folder, settings, checks));
        for change in &comparison.files {
            let texts = [read(archive, change.old)?, read(archive, change.new)?];
            let sides = [(change.old, &texts[0]), (change.new, &texts[1])];
            let sides = sides.map(|(blob, text)| match (blob, text) {
                (None, _) => Side::Absent,
                (_, Some(text)) => Side::Text(text),
                (_, None) => Side::Opaque,
            });
            survey.add(&self.config.name_in_project(&change.path), sides);
        }
        for change in &comparison.ignored {
            survey.add_unseen(&self.config.name_in_project(&change.path), true);
        }
        for gap in &comparison.gaps {
            let is_merely_ignored = matches!(gap.omission(), None | Some(Omission::Ignored));
            survey.add_unseen(&self.config.name_in_project(&gap.path), is_merely_ignored);
        }

        let is_test = |path: &BString| survey.is_test(&self.config.name_in_project(path));
        let had_tests = survey.adds_configuration()
            && match &origin {
                Origin::Worktree(worktree, base) => {
                    worktree.repository.files_of(base)?.iter().any(|(path, _)| is_test(path))
                }
                Origin::InPlace(_) => archive.files(&start)?.iter().any(is_test),
            };
        let changes = TestChanges { had_tests, has_users_edits, ..survey.changes(checks) };
        Ok((Work { goal: goal.id(), files: comparison.files, survey, origin }, changes))
    }

    /// The start and the work, as states of the record.
    fn states(
        &mut self,
        goal: &Goal,
        candidate: Option<&Candidate>,
    ) -> Result<(TreeId, TreeId, Origin)> {
        let unrecorded = || Error::failure("the start of the work was not recorded");
        if let Some((worktree, candidate)) = self.config.worktree.as_ref().zip(candidate) {
            let own = self.record.own_change(self.config, goal.id(), candidate);
            let own = own.ok_or_else(unrecorded)?;
            let origin = Origin::Worktree(worktree.clone().into(), candidate.base.clone());
            return Ok((own.from, own.to, origin));
        }
        if goal.was_recorded_late() {
            return Err(unrecorded());
        }
        let start = goal.recorded().start().ok_or_else(unrecorded)?;
        let present = self.glimpse(goal.id(), start)?;
        Ok((start.clone(), present.clone(), Origin::InPlace(present)))
    }

    fn glimpse(&mut self, goal: GoalId, like: &TreeId) -> Result<TreeId> {
        let limits = limits(&self.config.settings);
        self.record.recorder()?.glimpse(self.checker.fingerprinter, (goal, like), limits)
    }

    /// The inner error says why the comparison could not be made. After the outer one, the work's
    /// files are not yet back.
    pub fn run(
        &mut self,
        work: &Work,
        comparison: Comparison,
        check: &Check,
    ) -> Result<Result<CheckRun, String>> {
        self.checker.known = None;
        let notes = self.config.detour_notes(&self.checker.scratch);
        let _errand = self.checker.site.bounds.leave_errand(&notes);
        let detour = match self.begin(work, (comparison, check), &notes) {
            Ok(detour) => detour,
            Err(error) => {
                self.config.put_back(&self.checker.scratch)?;
                return Ok(Err(error.cause));
            }
        };
        let run = self.checker.compare(comparison, check);
        if let Some(notice) = detour.end()? {
            self.checker.sink.notice(notice);
        }
        Ok(Ok(run))
    }

    fn begin(
        &mut self,
        work: &Work,
        (comparison, check): (Comparison, &Check),
        notes: &Path,
    ) -> Result<Detour> {
        if self.config.is_shared() {
            return Err(Error::failure("another Goal is running in the same folder"));
        }
        let mut placements = Vec::new();
        for (file, version) in work.files.iter().zip(work.survey.mixture(comparison, check)) {
            let placement = match (version, file.old) {
                (None, _) => continue,
                (Some(Version::New), _) => Placement::Unchanged,
                (Some(Version::Mixed(text)), _) => Placement::Bytes(text.into_bytes()),
                (Some(Version::Old), None) => Placement::Nothing,
                (Some(Version::Old), Some(blob)) => self.as_checked_out(work, &file.path, blob)?,
            };
            placements.push((file.path.clone(), placement));
        }
        let route = self.route(work)?;
        let archive = &self.record.recorder()?.archive;
        Detour::begin(notes, route, placements, (archive, limits(&self.config.settings)))
    }

    /// A commit holds a file as the user's filters have left it.
    fn as_checked_out(&mut self, work: &Work, path: &BString, blob: Blob) -> Result<Placement> {
        let Origin::Worktree(worktree, base) = &work.origin else {
            return Ok(Placement::Stored(blob));
        };
        if blob.is_submodule() {
            return Err(Error::failure(format!("the submodule {path} has moved")));
        }
        let content = worktree.repository.checked_out(base, path)?;
        let archive = &self.record.recorder()?.archive;
        Ok(Placement::Stored(archive.with_content(blob, &content)?))
    }

    fn route(&mut self, work: &Work) -> Result<Route> {
        let scratch = self.checker.scratch.clone();
        let (root, surroundings) = match &work.origin {
            Origin::InPlace(listed) => {
                let state = self.glimpse(work.goal, listed)?;
                let fingerprinter = &self.checker.fingerprinter;
                let fingerprint_cache = scratch.join("detour.fingerprints");
                fingerprinter.save(&fingerprint_cache)?;
                let surroundings = Surroundings {
                    state,
                    max_file_bytes: self.config.settings.record_file_bytes(),
                    excluded: fingerprinter.excluded().to_vec(),
                    fingerprint_cache,
                };
                (fingerprinter.root().to_owned(), Some(surroundings))
            }
            // What a check makes in a worktree is never committed.
            Origin::Worktree(worktree, _) => (worktree.root.clone(), None),
        };
        let archive = self.record.folder().to_owned();
        let aside = aside_folder(&scratch, work.goal);
        Ok(Route { root, archive, goal: work.goal, aside, surroundings })
    }
}

/// `None` unless it is text of a moderate size.
fn read(archive: &Archive, blob: Option<Blob>) -> Result<Option<String>> {
    let Some(blob) = blob else { return Ok(None) };
    let content = archive.content(blob, MAX_SOURCE_BYTES)?;
    Ok(content.and_then(|bytes| String::from_utf8(bytes).ok()))
}

impl Config {
    /// A file of a worktree that lies outside the project keeps its path from the top.
    fn name_in_project(&self, path: &[u8]) -> String {
        let within = self.worktree.as_ref().and_then(|it| it.repository.in_project(path));
        within.unwrap_or(path).to_str_lossy().into_owned()
    }

    fn detour_notes(&self, scratch: &Path) -> PathBuf {
        self.worktree.as_ref().map_or_else(|| scratch.to_owned(), Worktree::private_folder)
    }

    /// Ends a comparison that was cut short. Returns what the user should know.
    pub(super) fn put_back(&self, scratch: &Path) -> Result<Option<String>> {
        put_back(&self.detour_notes(scratch), Delay::Unknown)
    }
}
