//! The tasks that wait to land. Each is checked on top of those ahead of it, all at once.
//!
//! One such check is a *trial*. A trial counts only while what it rests on is still to become the
//! branch, and its result is acted on only once its task is first in the queue. So a task is never
//! blamed for one ahead of it, and every commit has passed exactly as it lands.
//!
//! A task that resolves a conflict *claims* those files. Others that change them wait until it has
//! landed, so that no task resolves the same conflict twice.

use std::collections::BTreeMap;

use super::event::Event;
use super::guards::Guards;
use super::ids::TaskName;
use super::landing::{Merge, Submission, TrialResult};
use crate::CommitId;
use crate::limits::CLAIM_TIME;
use crate::time::millis;

/// One check of a task's work on top of what is ahead of it.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Trial {
    /// No other trial of the plan has it.
    pub number: u64,
    /// The commit of the task ahead. `None` stands for the branch itself.
    pub onto: Option<CommitId>,
    /// The commit that would land.
    pub commit: Option<CommitId>,
    /// `None` until it has ended.
    pub result: Option<TrialResult>,
}

#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub(super) struct Place {
    pub task: TaskName,
    pub submission: Submission,
    pub trial: Option<Trial>,
    is_approved: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
struct Claim {
    files: Vec<String>,
    /// The plan's time when it began, in milliseconds.
    since: u64,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub(super) struct Queue {
    line: Vec<Place>,
    held: Vec<Place>,
    claims: BTreeMap<TaskName, Claim>,
    trials: u64,
}

/// What lies ahead of a place in the queue.
#[derive(Clone, Copy)]
enum Ahead<'a> {
    Branch,
    Commit(&'a CommitId),
    /// A task that has yet to make its commit.
    Unknown,
}

impl Place {
    fn has_failed(&self) -> bool {
        let result = self.trial.as_ref().and_then(|trial| trial.result.as_ref());
        matches!(result, Some(TrialResult::Conflict(_) | TrialResult::Failed))
    }

    pub fn commit(&self) -> Option<&CommitId> {
        self.trial.as_ref()?.commit.as_ref()
    }
}

impl Queue {
    pub fn place(&self, task: &TaskName) -> Option<&Place> {
        self.line.iter().find(|place| place.task == *task)
    }

    /// The places ahead of `task` that its trial rests on.
    pub fn ahead_of(&self, task: &TaskName) -> impl Iterator<Item = &Place> {
        let ahead = self.line.iter().take_while(move |place| place.task != *task);
        ahead.filter(|place| !place.has_failed())
    }

    /// The task whose claim keeps `task` out of the queue.
    pub fn holder_of(&self, task: &TaskName) -> Option<&TaskName> {
        self.claimant(self.held.iter().find(|place| place.task == *task)?)
    }

    fn claimant(&self, place: &Place) -> Option<&TaskName> {
        // Two tasks with claims could otherwise wait for each other.
        if place.is_approved || self.claims.contains_key(&place.task) {
            return None;
        }
        let is_touched = |file: &String| place.submission.files.contains(file);
        let claim = self.claims.iter().find(|(_, claim)| claim.files.iter().any(is_touched));
        claim.map(|(task, _)| task)
    }

    /// What follows by itself, given the plan's `time` and what has landed. The first match wins.
    pub fn next(
        &self,
        time: u64,
        last_commit: Option<&CommitId>,
        guards: &Guards,
    ) -> Option<Event> {
        let is_old = |claim: &Claim| time.saturating_sub(claim.since) >= millis(CLAIM_TIME);
        if let Some((task, _)) = self.claims.iter().find(|(_, claim)| is_old(claim)) {
            return Some(Event::ClaimLapsed { task: task.clone() });
        }
        if let Some(place) = self.line.iter().find(|place| self.claimant(place).is_some()) {
            return Some(Event::Held { task: place.task.clone() });
        }
        if let Some(place) = self.held.iter().find(|place| self.claimant(place).is_none()) {
            return Some(Event::Rejoined { task: place.task.clone() });
        }
        self.next_trial(last_commit).or_else(|| self.verdict_on_first(guards))
    }

    /// Ends a trial that rests on the wrong commit, or begins one that has a commit to rest on.
    fn next_trial(&self, last_commit: Option<&CommitId>) -> Option<Event> {
        let mut ahead = Ahead::Branch;
        for place in &self.line {
            let task = place.task.clone();
            let onto = place.trial.as_ref().map(|trial| trial.onto.as_ref());
            match (onto, ahead) {
                _ if place.is_approved => {}
                (None, Ahead::Branch) => return Some(Event::Merging { task, onto: None }),
                (None, Ahead::Commit(commit)) => {
                    return Some(Event::Merging { task, onto: Some(commit.clone()) });
                }
                (None, Ahead::Unknown) => {}
                (Some(onto), Ahead::Branch) if onto.is_none() || onto == last_commit => {}
                (Some(onto), Ahead::Commit(commit)) if onto == Some(commit) => {}
                (Some(_), _) => return Some(Event::Outdated { task }),
            }
            if !place.has_failed() {
                ahead = place.commit().map_or(Ahead::Unknown, Ahead::Commit);
            }
        }
        None
    }

    fn verdict_on_first(&self, guards: &Guards) -> Option<Event> {
        let first = self.line.first().filter(|place| !place.is_approved)?;
        let task = first.task.clone();
        let trial = first.trial.as_ref()?;
        // A trial on another task's commit could not know how many tests that one would land with.
        let was_early = trial.onto.is_some();
        Some(match trial.result.as_ref()? {
            TrialResult::Passed(merge) if was_early && guards.exceed(&merge.checks) => {
                Event::Retried { task }
            }
            TrialResult::InDoubt if was_early => Event::Retried { task },
            TrialResult::Passed(merge) => {
                let checks =
                    merge.checks.iter().filter(|check| !guards.has(check)).cloned().collect();
                Event::Approved { task, merge: Merge { checks, ..merge.clone() } }
            }
            TrialResult::Conflict(conflict) => {
                Event::Conflicted { task, conflict: conflict.clone() }
            }
            TrialResult::InDoubt | TrialResult::Failed => Event::SentBack { task },
        })
    }

    /// Folds in an event that came at the plan's `time`.
    pub fn apply(&mut self, event: &Event, time: u64) {
        match event {
            Event::Queued { task, submission } => {
                self.take(task);
                self.join(task, submission.clone());
            }
            Event::Merging { task, onto } => self.begin_trial(task, onto.clone(), None),
            Event::Retried { task } => {
                let commit = self.place(task).and_then(Place::commit).cloned();
                self.begin_trial(task, None, commit);
            }
            Event::Built { task, commit } => {
                self.change_trial(task, |trial| trial.commit = Some(commit.clone()));
            }
            Event::Tried { task, result } => {
                self.change_trial(task, |trial| trial.result = Some(result.clone()));
            }
            Event::Approved { task, .. } => self.change(task, |place| place.is_approved = true),
            Event::Outdated { task } => self.change(task, |place| {
                place.trial = None;
                place.is_approved = false;
            }),
            Event::Held { task } => {
                let place = self.take(task);
                self.held.extend(place);
            }
            Event::Rejoined { task } => {
                if let Some(place) = self.take(task) {
                    self.join(task, place.submission);
                }
            }
            Event::Conflicted { task, conflict } => {
                self.take(task);
                self.claims
                    .insert(task.clone(), Claim { files: conflict.files.clone(), since: time });
            }
            Event::ClaimLapsed { task } => _ = self.claims.remove(task),
            Event::SentBack { task }
            | Event::HandedBack { task, .. }
            | Event::Landed { task, .. }
            | Event::Stopped { task, .. } => {
                self.take(task);
                self.claims.remove(task);
            }
            Event::Closed => {
                self.line.retain(|place| place.is_approved);
                self.held.clear();
                self.claims.clear();
            }
            _ => {}
        }
    }

    fn join(&mut self, task: &TaskName, submission: Submission) {
        self.line.push(Place { task: task.clone(), submission, trial: None, is_approved: false });
    }

    fn take(&mut self, task: &TaskName) -> Option<Place> {
        let is_its = |place: &mut Place| place.task == *task;
        let from_line = self.line.extract_if(.., is_its).next();
        from_line.or_else(|| self.held.extract_if(.., is_its).next())
    }

    fn begin_trial(&mut self, task: &TaskName, onto: Option<CommitId>, commit: Option<CommitId>) {
        self.trials += 1;
        let trial = Trial { number: self.trials, onto, commit, result: None };
        self.change(task, |place| place.trial = Some(trial));
    }

    fn change(&mut self, task: &TaskName, change: impl FnOnce(&mut Place)) {
        self.line.iter_mut().find(|place| place.task == *task).map(change);
    }

    fn change_trial(&mut self, task: &TaskName, change: impl FnOnce(&mut Trial)) {
        self.change(task, |place| _ = place.trial.as_mut().map(change));
    }
}
