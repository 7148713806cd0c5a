//! Who led the workspace from each recorded state to the next.

use super::{RestoreKind, TreeId};
use crate::view::{EventDetail, EventView};
use crate::{Event, Host, Record, Timestamp};

/// Whose doing a change to the workspace is.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Author {
    /// Whoever works outside the Goal, while it neither has a turn nor runs a check.
    #[default]
    User,
    /// The turn with this number; or with 0, the agent of a Stop hook ahead of its first turn.
    Agent(u64),
    /// A check, or the command of a score.
    Check,
    /// A merge of the work that has landed on the Goal's branch.
    Merge,
    /// An undo, a redo, or the return to the best score.
    Restore(RestoreKind),
}

/// Two recorded states, of which the second came next.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Transition {
    /// The first.
    pub from: TreeId,
    /// The second.
    pub to: TreeId,
    /// Who made the difference.
    pub author: Author,
}

/// Start from the default, and [`apply`](Self::apply) the records of one Goal in order.
#[derive(Clone, Debug, Default)]
pub struct Provenance {
    transitions: Vec<Transition>,
    began_at: Option<Timestamp>,
    latest: Option<TreeId>,
    /// Of a change that is recorded now, and belongs to no turn.
    author: Author,
}

/// All that a record has to say here. A record can be large.
enum Mark {
    State { tree: TreeId, turn: Option<u64>, at: Timestamp },
    Restored(TreeId, Timestamp),
    Begins(Author),
    Hooked,
    Stopped,
}

impl Provenance {
    /// That since the workspace was last in the state `tree`, from a history that is read backwards.
    pub fn since<R: AsRef<Record>, E>(
        tree: &TreeId,
        newest_first: impl IntoIterator<Item = Result<R, E>>,
    ) -> Result<Self, E> {
        let mut marks = Vec::new();
        let mut is_found = false;
        for record in newest_first {
            let record = record?;
            if matches!(record.as_ref().event, Event::Created { .. }) {
                break;
            }
            let Some(mark) = Mark::of(record.as_ref()) else { continue };
            if let Mark::State { tree: other, .. } | Mark::Restored(other, _) = &mark {
                if is_found {
                    // A hook's head start follows only a Goal's first state.
                    marks.retain(|mark| !matches!(mark, Mark::Hooked));
                    break;
                }
                is_found = other == tree;
            }
            marks.push(mark);
        }
        let mut provenance = Self::default();
        marks.into_iter().rev().for_each(|mark| provenance.note(mark));
        Ok(provenance)
    }

    /// Folds one record in.
    pub fn apply(&mut self, record: &Record) {
        if let Some(mark) = Mark::of(record) {
            self.note(mark);
        }
    }

    /// Oldest first.
    pub fn transitions(&self) -> &[Transition] {
        &self.transitions
    }

    /// When the oldest state that it has seen was recorded.
    pub fn began_at(&self) -> Option<Timestamp> {
        self.began_at
    }

    /// Goes on to a state that the history does not name yet. `turn` is the one that has left it.
    pub fn reach(&mut self, tree: TreeId, turn: Option<u64>) {
        let author = turn.map_or(self.author, Author::Agent);
        if let Some(from) = self.latest.replace(tree.clone()) {
            if from != tree {
                self.transitions.push(Transition { from, to: tree, author });
            }
            if matches!(self.author, Author::Merge | Author::Agent(_)) {
                self.author = Author::User;
            }
        }
    }

    fn note(&mut self, mark: Mark) {
        match mark {
            Mark::State { tree, turn, at } => {
                self.began_at.get_or_insert(at);
                self.reach(tree, turn);
            }
            Mark::Restored(tree, at) => {
                self.began_at.get_or_insert(at);
                self.reach(tree, None);
                self.author = Author::User;
            }
            Mark::Begins(author) => self.author = author,
            Mark::Hooked if self.latest.is_none() => self.author = Author::Agent(0),
            Mark::Stopped if matches!(self.author, Author::Check | Author::Agent(_)) => {
                self.author = Author::User;
            }
            Mark::Hooked | Mark::Stopped => {}
        }
    }
}

impl Mark {
    fn of(record: &Record) -> Option<Self> {
        let at = record.at;
        Some(match &record.event {
            Event::WorkspaceRecorded { recording, turn } => {
                Self::State { tree: recording.tree.clone(), turn: *turn, at }
            }
            Event::RestoreFinished { recording, .. } => Self::Restored(recording.tree.clone(), at),
            Event::RestoreStarted { restore } => Self::Begins(Author::Restore(restore.kind)),
            Event::Merged { .. } => Self::Begins(Author::Merge),
            Event::Attached { host: Host::Intermittent } => Self::Hooked,
            Event::VerdictGiven { .. }
            | Event::WorkspaceHandedOver { .. }
            | Event::TurnFinished { .. }
            | Event::Cancelled { .. } => Self::Begins(Author::User),
            Event::Stopped { .. } => Self::Stopped,
            _ => match EventView::new(record)?.detail {
                EventDetail::Check { .. }
                | EventDetail::Baseline { .. }
                | EventDetail::HiddenCheck { .. }
                | EventDetail::Scored { .. } => Self::Begins(Author::Check),
                _ => return None,
            },
        })
    }
}
