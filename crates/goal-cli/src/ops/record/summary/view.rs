//! Gathers a summary from the history and the record.

use std::path::Path;

use goal_core::Goal;
use goal_core::view::GoalView;
use goal_journal::Store;
use schemars::JsonSchema;
use serde::Serialize;

use super::attention::{self, Attention};
use super::lost_work::Work;
use super::story::Story;
use super::turns::TurnSummary;
use crate::error::Result;
use crate::home::Place;
use crate::ops::context::{Context, status_of};

use crate::ops::record::view::ChangedFile;
use crate::ops::record::{archive, history, whole_change};
use crate::ops::turns::Turns;
use crate::workspace::record::Archive;

/// What `goal summary --json` prints.
#[derive(Clone, Debug, Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub struct SummaryView {
    /// The objective, the outcome, the spend and the hand-off, as in the status.
    pub goal: GoalView,
    /// What deserves a look, the most pressing first.
    pub attention: Vec<Attention>,
    /// What the Goal has changed, as in `goal diff`.
    pub files: Vec<ChangedFile>,
    /// Every turn that finished or left changes.
    pub turns: Vec<TurnSummary>,
}

impl SummaryView {
    /// `goal` is the present one of `place`. A record that cannot be read is one more thing that
    /// deserves a look.
    pub fn of(context: &Context, place: &Place, store: &Store, goal: &Goal) -> Result<Self> {
        let mut turns = Turns::default();
        let mut story = Story::default();
        for entry in history(store, goal.id())? {
            let entry = entry?;
            turns.apply(&entry);
            story.apply(entry.record());
        }
        let mut summary = Self {
            goal: status_of(store).goal.unwrap_or_else(|| goal.into()),
            attention: Vec::new(),
            files: Vec::new(),
            turns: TurnSummary::all(&turns, &story.timeline),
        };
        let config = context.config_of(place, goal)?;
        let has_begun = !turns.attempts.is_empty() || goal.recorded().start().is_some();
        if has_begun && let Err(error) = summary.add_work(store, goal, &story, &config.folder) {
            summary.attention.push(Attention::not_recorded(&error));
        }
        summary.attention.extend(attention::of_outcome(goal, &story));
        summary.attention.extend(attention::of_checks(goal, &config, &summary.files));
        summary.attention.extend(attention::of_comparisons(store.path(), goal));
        summary.attention.sort_by_key(|attention| attention.kind);
        Ok(summary)
    }

    fn add_work(&mut self, store: &Store, goal: &Goal, story: &Story, folder: &Path) -> Result {
        let archive = archive(store, goal)?;
        let latest = goal.recorded().latest().ok_or_else(Archive::missing_state)?;
        let work = Work { whole: whole_change(&archive, goal)?, archive, folder };
        self.files = ChangedFile::all(&work.archive, &work.whole.files)?;
        for turn in &mut self.turns {
            // A turn that ran several times may have changed one file in each.
            if let Some([first, .., last]) =
                story.timeline.turns().get(&turn.turn).map(Vec::as_slice)
            {
                let files = work.archive.compare(&first.from, &last.to)?.files;
                turn.changes = Some(ChangedFile::total(&ChangedFile::all(&work.archive, &files)?));
            }
        }
        self.attention.extend(attention::of_work(&work, goal, latest, story)?);
        Ok(())
    }
}
