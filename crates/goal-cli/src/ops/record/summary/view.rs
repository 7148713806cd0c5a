//! Gathers a summary from the history and the record.

use std::path::Path;

use bstr::ByteSlice;
use goal_core::delivery::{Note, without_triggers};
use goal_core::view::GoalView;
use goal_core::{Author, Goal, Provenance, Status};
use goal_journal::Store;
use schemars::JsonSchema;
use serde::Serialize;

use super::attention::{self, Attention, Which};
use super::lost_work::{self, Losses, Work};
use super::story::Story;
use super::turns::TurnSummary;
use crate::error::{OrLog, Result};
use crate::home::Place;
use crate::ops::context::{Context, status_of};
use crate::ops::record::view::ChangedFile;
use crate::ops::record::{archive, chain, history, note, previous_goal, provenance, whole_change};
use crate::ops::subject::{first_paragraph, subject};
use crate::ops::turns::Turns;
use crate::workspace::record::{Archive, is_on_disk};

/// What `goal summary --json` prints.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct SummaryView {
    /// One line, for a pull request.
    pub title: String,
    /// That of this Goal alone, where the summary is of a chain.
    #[serde(skip)]
    pub(super) own_title: String,
    /// What changed and why, in the agent's words, once the Goal is complete.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub note: Option<String>,
    /// With `--chain`: the Goals that this one follows up, oldest first. `title` and `files` then cover all.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub earlier: Vec<SummaryView>,
    /// The objective, the outcome, the spend and the hand-off, as in the status.
    pub goal: GoalView,
    /// What deserves a look, the most pressing first.
    pub attention: Vec<Attention>,
    /// What the Goal has changed, as in `goal diff`.
    pub files: Vec<ChangedFile>,
    /// Every turn that finished or left changes.
    pub turns: Vec<TurnSummary>,
    /// The Goal has been cleared or replaced.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub is_previous: bool,
}

impl SummaryView {
    /// `goal` is the present one of `place`, or the one before. A record that cannot be read is one more thing that
    /// deserves a look.
    pub fn of(context: &Context, place: &Place, store: &Store, goal: &Goal) -> Result<Self> {
        let mut turns = Turns::default();
        let mut story = Story::default();
        for entry in history(store, goal.id())? {
            let entry = entry?;
            turns.apply(&entry);
            story.apply(entry.record());
        }
        let is_present = store.state().goal().map(Goal::id) == Some(goal.id());
        let status = if is_present { status_of(store).goal } else { None };
        let view = status.unwrap_or_else(|| goal.into());
        let note =
            if goal.status() == Status::Complete { note::of(store, goal) } else { Note::default() };
        let title =
            without_triggers(&note.subject_or(&first_paragraph(subject(&view, &place.name))));
        let mut summary = Self {
            own_title: title.clone(),
            title,
            note: Some(note.body).filter(|body| !body.is_empty()),
            earlier: Vec::new(),
            goal: view,
            attention: Vec::new(),
            files: Vec::new(),
            is_previous: !is_present,
            turns: TurnSummary::all(&turns, &story.timeline),
        };
        let config = context.config_of(place, goal)?;
        let which = if is_present { Which::Present } else { Which::Previous };
        let has_begun = !turns.attempts.is_empty() || goal.recorded().start().is_some();
        if has_begun
            && let Err(error) = summary.add_work(store, (goal, which), &story, &config.folder)
        {
            summary.attention.push(Attention::not_recorded(&error));
        }
        // The work in a worktree has nothing to do with the user's folder.
        if is_present && goal.branch().is_none() {
            let earlier =
                still_lost(store, &config.folder).or_log("read the previous Goal's record");
            summary.attention.extend(earlier.flatten());
        }
        summary.attention.extend(attention::of_outcome(goal, &story));
        summary.attention.extend(attention::of_checks(goal, &config, &summary.files));
        summary.attention.extend(attention::of_comparisons(store.path(), goal));
        summary.attention.sort_by_key(|attention| attention.kind);
        Ok(summary)
    }

    /// Of `goal` and all that it follows up.
    pub fn of_chain(context: &Context, place: &Place, store: &Store, goal: &Goal) -> Result<Self> {
        let mut summary = Self::of(context, place, store, goal)?;
        let earlier = chain::before(store, goal)?;
        for goal in &earlier {
            summary.earlier.push(Self::of(context, place, store, goal)?);
        }
        if let Some(first) = summary.earlier.first() {
            summary.title = first.title.clone();
            summary.files = chain::diff(place, store, &earlier, goal)?.view()?.files;
        }
        Ok(summary)
    }

    fn add_work(
        &mut self,
        store: &Store,
        (goal, which): (&Goal, Which),
        story: &Story,
        folder: &Path,
    ) -> Result {
        let work = work_of(store, goal, folder)?;
        self.files = ChangedFile::all(&work.archive, &whole_change(&work.archive, goal)?.files)?;
        for turn in self.turns.iter_mut().filter(|turn| turn.attempt.is_none()) {
            // A turn that ran several times may have changed one file in each.
            if let Some([first, .., last]) =
                story.timeline.turns().get(&turn.turn).map(Vec::as_slice)
            {
                let files = work.archive.compare(&first.from, &last.to)?.files;
                turn.changes = Some(ChangedFile::total(&ChangedFile::all(&work.archive, &files)?));
            }
        }
        self.attention
            .extend(attention::of_losses(&losses(&work, goal, &story.provenance)?, which));
        self.attention.extend(attention::of_work(&work, goal)?);
        Ok(())
    }
}

fn work_of<'a>(store: &Store, goal: &Goal, folder: &'a Path) -> Result<Work<'a>> {
    let archive = archive(store, goal)?;
    let ends = goal.recorded().start().zip(goal.recorded().latest());
    let (start, latest) = ends.ok_or_else(Archive::missing_state)?;
    Ok(Work { whole: archive.compare(start, latest)?, archive, folder })
}

fn losses(work: &Work, goal: &Goal, provenance: &Provenance) -> Result<Losses> {
    let origin = work.archive.origin(goal.id())?;
    lost_work::find(work, goal.branch().is_none().then_some(&origin), provenance.transitions())
}

/// What the Goal before the present one took from the user, unless that is back.
fn still_lost(store: &Store, folder: &Path) -> Result<Option<Attention>> {
    let Some(goal) = previous_goal(store)?.filter(|goal| goal.branch().is_none()) else {
        return Ok(None);
    };
    let provenance = provenance(store, goal.id())?;
    let mut lost = losses(&work_of(store, &goal, folder)?, &goal, &provenance)?.recorded;
    lost.retain(|it| {
        matches!(it.by, Author::Agent(_))
            && !is_on_disk(&folder.join(it.path.to_path_lossy()), Some(it.version))
    });
    Ok(attention::of_earlier_losses(&lost))
}
