//! Brings what has landed on the branch into a worktree, and follows the conflicts that this leaves.

use std::fs::{self, File};
use std::io::{BufRead, BufReader};
use std::path::PathBuf;

use bstr::{BString, ByteSlice};
use goal_core::CommitId;
use goal_core::delivery::{Candidate, Obstacle};

use super::checkout::{Pin, Worktree};
use super::state::{Conflict, Merged, Ready};
use super::submodule::Confined;
use crate::error::{Error, OrLog, Result};
use crate::workspace::classifier::Class;
use crate::workspace::files::way_to;
use crate::workspace::git::nul_ended;
use crate::workspace::ignores::{GIT, own_git_folder};
use crate::workspace::listing::Listing;
use crate::workspace::names::CONFLICT_NOTE;
use crate::workspace::writing::{move_entry, remove};

const NOTE_TEXT: &str = "\
Your work conflicts with a task that has landed, at the path that this note is named after, and no
marker can show how. Your prompt says what each side did. `git show HEAD:PATH` prints what has landed
at a path. Make the path what it should be. If it is right as it is, delete this note instead.
";

impl Worktree {
    /// Commits the worktree to `merged`, whose own side must be its present files.
    /// [`finish_merge`](Self::finish_merge) must follow, after a crash too. Returns the folder that
    /// took what lay in the way and is in no commit, if anything did.
    pub fn begin_merge(&self, merged: &Merged) -> Result<Option<PathBuf>> {
        let ready = self.ready()?;
        self.pin(Pin::Work, &Candidate { base: merged.from.clone(), tree: merged.own.clone() })?;
        self.pin(Pin::Merge, &Candidate { base: merged.onto.clone(), tree: merged.tree.clone() })?;

        let files = self.repository.files_in(&merged.tree)?;
        let is_in_the_way = |path: &BString| {
            files.reaches(path)
                || way_to(path).any(|it| files.get(it).is_some_and(|it| !it.is_submodule()))
        };
        let aside = self.new_aside_folder();
        for (path, class) in self.inventory(&ready)?.left_out {
            if class != Class::Setup && is_in_the_way(&path) {
                move_entry(&self.path(&path), &aside.join(path.to_path_lossy()))?;
            }
        }
        Ready { merging: Some(merged.clone()), ..ready }.write(&self.root)?;
        Ok(aside.exists().then_some(aside))
    }

    /// Puts a merge that has begun into the files, then calls `adopt` with the paths that it
    /// changed. Both may be done twice.
    pub fn finish_merge(
        &self,
        confined: Confined,
        adopt: impl FnOnce(&Merged, &[&BString]) -> Result,
    ) -> Result {
        let mut ready = self.ready()?;
        let Some(merged) = ready.merging.take() else { return Ok(()) };
        let before = self.repository.files_in(&merged.own)?;
        let after = self.repository.files_in(&merged.tree)?;
        let changed = before.differences(&after).map(|it| it.path);
        let changed: Vec<&BString> = changed.filter(|path| !ready.is_from_setup(path)).collect();

        self.reset_index(merged.tree.as_str())?;
        let (written, deleted): (Vec<&BString>, Vec<_>) =
            changed.iter().partition(|path| after.get(path).is_some());
        for path in
            deleted.into_iter().filter(|path| before.get(path).is_some_and(|it| !it.is_submodule()))
        {
            self.delete_merged_away(path)?;
        }
        let check_out = self.git(&["checkout-index", "--force", "--index", "-z", "--stdin"]);
        check_out.input(&nul_ended(written)).run()?;
        if self.root.join(GIT).exists() {
            self.copy_index(&own_git_folder(&self.root).join("index"))?;
            self.move_submodules(&after, confined)?;
        }
        self.move_own_repository(&merged.onto)?;

        if let Some(Conflict { files, messages, .. }) = &merged.conflict {
            let noted = self.note_conflicts(files, &merged.onto, &after)?;
            ready.conflict = Some(Conflict { messages: messages.clone(), ..noted });
        }
        adopt(&merged, &changed)?;
        Ready { base: merged.onto, ..ready }.write(&self.root)
    }

    /// Makes `base` the commit that its work is a change to, once an undo or a redo has taken the
    /// files across a merge.
    pub fn rest_on(&self, base: CommitId) -> Result {
        let ready = self.ready()?;
        if ready.base == base {
            return Ok(());
        }
        self.move_own_repository(&base)?;
        Ready { base, ..ready }.write(&self.root)
    }

    /// Deletes a file, and the folders that it leaves empty.
    pub(super) fn delete_merged_away(&self, path: &BString) -> Result {
        let file = self.path(path);
        let folders = file.ancestors().skip(1).take_while(|folder| *folder != self.root);
        // On a second try, a folder or a link of the merge's may have taken its place.
        let is_folder = file.symlink_metadata().is_ok_and(|it| it.is_dir());
        if is_folder || folders.clone().any(|folder| folder.is_symlink()) {
            return Ok(());
        }
        remove(&file)?;
        let project = self.folder();
        for folder in folders.take_while(|folder| *folder != project) {
            if fs::remove_dir(folder).is_err() {
                break;
            }
        }
        Ok(())
    }

    /// Leaves a note beside each file whose conflict has no markers, so that the agent has a way
    /// to say that it has looked.
    pub(super) fn note_conflicts(
        &self,
        files: &[String],
        onto: &CommitId,
        merged: &Listing,
    ) -> Result<Conflict> {
        let mut conflict =
            Conflict { files: files.to_vec(), onto: Some(onto.clone()), ..Conflict::default() };
        for file in files.iter().filter(|file| !self.has_markers(file)) {
            let note = self.root.join(note_for(file));
            let made = fs::create_dir_all(note.with_file_name(""));
            made.and_then(|()| fs::write(&note, NOTE_TEXT)).map_err(Error::io("write", &note))?;
            let left = merged.get(file.as_bytes()).map(|entry| entry.id.clone());
            conflict.unmarked.insert(file.clone(), left);
        }
        Ok(conflict)
    }

    /// The files that the last merge left in conflict and that still are, and what git said of them.
    pub fn standing_conflicts(&self) -> Result<(Vec<String>, Vec<String>)> {
        let Conflict { mut files, messages, unmarked, .. } =
            self.ready()?.conflict.unwrap_or_default();
        let is_untouched = |file: &String| {
            let hash = || self.git(&["hash-object", "--"]).arg(file).text();
            let now = self.root.join(file).is_file().then(hash);
            let now = now.transpose().or_log("read a file that was in conflict");
            self.root.join(note_for(file)).exists() && unmarked.get(file) == now.as_ref()
        };
        files.retain(|file| self.has_markers(file) || is_untouched(file));
        Ok((files, messages))
    }

    /// The conflicts of the last merge that `candidate` has not resolved.
    pub(super) fn conflicts(&self, ready: &Ready, candidate: &Candidate) -> Result<Vec<Obstacle>> {
        let Some(conflict) = &ready.conflict else { return Ok(Vec::new()) };
        // The agent may have moved or copied a file, markers and all.
        let files = self.repository.files_in(&candidate.tree)?;
        let base = self.repository.files_of(&ready.base)?;
        let changed = base.differences(&files).map(|it| it.path.to_string());
        let mut standing: Vec<Obstacle> =
            changed.filter(|file| self.has_markers(file)).map(Obstacle::Markers).collect();
        if conflict.onto.as_ref() != Some(&ready.base) {
            return Ok(standing);
        }
        for (path, as_merged) in &conflict.unmarked {
            let note = note_for(path);
            let is_untouched =
                files.get(path.as_bytes()).map(|entry| &entry.id) == as_merged.as_ref();
            if is_untouched && self.root.join(&note).exists() {
                standing.push(Obstacle::Conflict { path: path.clone(), note });
            }
        }
        Ok(standing)
    }

    /// Whether `file` still has a marker that a merge here left in it. Those name a commit, which
    /// tells them from a document's own examples.
    fn has_markers(&self, file: &str) -> bool {
        const COMMIT_DIGITS: usize = 40;
        let is_marker = |line: Vec<u8>| {
            let is_edge = line.starts_with(b"<<<<<<<") || line.starts_with(b">>>>>>>");
            let label = line.split_once_str(" ").and_then(|(_, label)| label.get(..COMMIT_DIGITS));
            is_edge && label.is_some_and(|id| id.iter().all(u8::is_ascii_hexdigit))
        };
        let file = self.root.join(file);
        let lines = |file| BufReader::new(file).split(b'\n').map_while(Result::ok);
        file.is_file() && File::open(file).is_ok_and(|file| lines(file).any(is_marker))
    }
}

fn note_for(file: &str) -> String {
    format!("{file}.{CONFLICT_NOTE}")
}
