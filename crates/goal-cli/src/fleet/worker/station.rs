//! One attempt's link to the other workers: its checkpoints, its trials and the user's messages.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};
use std::{fs, thread};

use goal_core::delivery::Candidate;
use goal_core::facts::Fact;
use goal_core::plan::{Command, Definition, resumption_for_message};
use goal_core::{CommitId, Goal};
use goal_journal::{Position, Store};
use goal_settings::plan::differ_only_by_worker;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use super::checkpoint::{self, Checkpoint, Label};
use super::project::Project;
use super::reporter::Reporter;
use crate::engine::Config;
use crate::engine::folders::scratch_folder;
use crate::error::{Error, OrLog, Result};
use crate::fleet::names::PlanId;
use crate::fleet::remote::{Expected, Update};
use crate::home::Place;
use crate::ops::context::Context;
use crate::ops::say::Message;
use crate::ops::worktree;
use crate::plan::{Scribe, Station};
use crate::process::Cancel;
use crate::workspace::worktree::{Conflict, Worktree};
use crate::workspace::{remove, write_durably};

/// How long a fetch or a push is tried again before its task stops.
const PATIENCE: Duration = Duration::from_secs(10);
const RETRY: Duration = Duration::from_secs(1);

pub struct FleetStation {
    context: Context,
    project: Arc<Project>,
    reporter: Arc<Reporter>,
    place: Place,
    worktree: Worktree,
    /// Fires when the task is to end its work.
    pub cancel: Cancel,
    progress: Mutex<Progress>,
    /// What a new worktree is to be given.
    unpacked: Mutex<Option<(Candidate, Option<Conflict>)>>,
    /// How far the journal had come at the last checkpoint.
    saved: Mutex<Option<Position>>,
    has_begun: AtomicBool,
    has_had_turn: AtomicBool,
}

/// Kept in a file while this worker has work that it could not save.
#[derive(Clone, Default, Serialize, Deserialize)]
struct Progress {
    /// Where the task's reference is.
    checkpoint: Option<CommitId>,
    /// How many of the user's messages the journal has.
    messages: usize,
}

fn unsaved_file(place: &Place) -> PathBuf {
    scratch_folder(&place.journal).join("unsaved")
}

/// Removes a task's worktree, unless it has work that could not be saved.
pub fn clear_away(context: &Context, place: &Place, worktree: &Worktree) -> Result {
    if unsaved_file(place).exists() || !worktree.has_traces() {
        return Ok(());
    }
    worktree::tear_down(context, place, worktree).into_iter().for_each(context.warn);
    worktree.recover()?;
    let work = worktree.exists()?.then(|| worktree.offer(&*context.secrets(place))).transpose()?;
    worktree.remove(work.as_ref().map(|offer| &offer.candidate.tree)).map(drop)
}

impl FleetStation {
    pub fn new(context: &Context, project: Arc<Project>, reporter: Arc<Reporter>) -> Self {
        let plan = &reporter.replica.place;
        let place = context.home.place_within(plan, &reporter.attempt.task);
        Self {
            worktree: context.home.worktree(&place, &plan.branch()),
            context: context.clone(),
            project,
            reporter,
            place,
            cancel: Cancel::new(),
            progress: Mutex::default(),
            unpacked: Mutex::default(),
            saved: Mutex::default(),
            has_begun: AtomicBool::new(false),
            has_had_turn: AtomicBool::new(false),
        }
    }

    fn plan(&self) -> &PlanId {
        &self.reporter.attempt.run.plan
    }

    fn reference(&self) -> String {
        self.plan().checkpoint(&self.reporter.attempt.task)
    }

    /// Tries `step` again for a while, as long as the task is this attempt's.
    fn persist<T>(&self, step: impl Fn() -> Result<T>) -> Result<T> {
        let began = Instant::now();
        loop {
            self.reporter.require_hold()?;
            match step() {
                Err(_) if began.elapsed() < PATIENCE => thread::sleep(RETRY),
                outcome => return outcome,
            }
        }
    }

    /// Leaves the task's journal as its last checkpoint has it, or empty.
    pub fn take_over(&self) -> Result {
        let goal = self.reporter.task().and_then(|task| task.goal);
        let found = self.persist(|| self.project.records.find(&self.reference()))?;
        let unsaved = fs::read(unsaved_file(&self.place)).ok();
        let unsaved = unsaved.and_then(|json| {
            serde_json::from_slice::<Progress>(&json).or_log("read what was not saved")
        });
        let has_goal = || {
            self.place
                .open()
                .ok()
                .flatten()
                .is_some_and(|it| it.state().goal().map(Goal::id) == goal)
        };
        if let Some(unsaved) = unsaved {
            if unsaved.checkpoint == found && has_goal() {
                *self.progress.lock() = unsaved;
                return Ok(());
            }
            // Another worker has gone on meanwhile, so these files are set aside.
            worktree::tear_down(&self.context, &self.place, &self.worktree)
                .into_iter()
                .for_each(self.context.warn);
            self.worktree.remove(None)?;
            remove(&unsaved_file(&self.place))?;
        }
        clear_away(&self.context, &self.place, &self.worktree)?;
        remove(&self.place.journal)?;
        remove(&scratch_folder(&self.place.journal))?;
        self.progress.lock().checkpoint.clone_from(&found);
        if let Some(commit) = found {
            let checkpoint = self.persist(|| Checkpoint::fetch(&self.project, &commit))?;
            if Some(checkpoint.label.goal) == goal {
                self.push(&checkpoint.taken_over(self.reporter.attempt.number)?)?;
                *self.unpacked.lock() =
                    Some((checkpoint.unpack(&self.place)?, checkpoint.label.conflict));
                self.progress.lock().messages = checkpoint.label.messages;
            }
        }
        self.place.create().map(drop)
    }

    fn push(&self, checkpoint: &CommitId) -> Result {
        let expected = self.progress.lock().checkpoint.clone();
        let update = [Update::of(self.reference(), expected.as_ref(), checkpoint)];
        if !self.persist(|| self.project.records.push_or_fail(&update))? {
            // Another attempt has written there, and the next one goes on from that.
            self.reporter.abandoned.cancel();
            return self.reporter.require_hold();
        }
        self.progress.lock().checkpoint = Some(checkpoint.clone());
        Ok(())
    }

    /// Gives the Goal the messages that have come since the last call.
    pub fn pass_on_messages(&self) -> Result {
        let said = self.reporter.task().map_or(0, |task| task.messages.len());
        if !self.has_begun.load(Ordering::SeqCst) || said <= self.progress.lock().messages {
            return Ok(());
        }
        self.deliver(&mut self.place.create()?).map(drop)
    }

    /// Says whether there were any.
    fn deliver(&self, store: &mut Store) -> Result<bool> {
        let messages = self.reporter.task().map(|task| task.messages).unwrap_or_default();
        let mut progress = self.progress.lock();
        let before = progress.messages;
        for json in messages.iter().skip(before) {
            store.refresh()?;
            // A verified Goal takes none, but it may yet be sent back.
            let Some(goal) = store.state().goal().filter(|goal| goal.undelivered().is_none())
            else {
                break;
            };
            if let Some(Message { text, timing }) =
                serde_json::from_str(json).or_log("read a message")
            {
                store.dispatch(timing.command(goal.reference(), &text)).or_log("pass on a message");
            }
            progress.messages += 1;
        }
        Ok(progress.messages > before)
    }

    pub fn clear_away(&self) -> Result {
        clear_away(&self.context, &self.place, &self.worktree)
    }

    fn write_checkpoint(&self) -> Result {
        // No message may come between the journal and its count of them.
        let progress = self.progress.lock();
        let store = self.place.create()?;
        let Some(goal) =
            store.state().goal().filter(|_| *self.saved.lock() != Some(store.position()))
        else {
            return Ok(());
        };
        let work = match goal.undelivered() {
            Some((verified, _)) => verified.clone(),
            None => self.worktree.offer(&*self.context.secrets(&self.place))?.candidate,
        };
        let label = Label {
            goal: goal.id(),
            attempt: self.reporter.attempt.number,
            messages: progress.messages,
            conflict: self.worktree.open_conflict()?,
        };
        let checkpoint = checkpoint::write(&self.project, (&store, &work), &label)?;
        drop(progress);
        self.push(&checkpoint)?;
        *self.saved.lock() = Some(store.position());
        Ok(())
    }
}

impl Station for FleetStation {
    fn restore(&self, config: &Config, definition: &Definition, store: &mut Store) -> Result {
        if self.reporter.task().is_some_and(|task| task.chore.is_some()) {
            self.persist(|| self.project.fetch_all())?;
        }
        let goal = store.state().goal().cloned();
        if let Some(id) = self.reporter.task().and_then(|task| task.goal).filter(|_| goal.is_some())
        {
            let usage = goal.as_ref().map(Goal::usage).unwrap_or_default();
            self.reporter.send(vec![Command::Rewind {
                task: self.reporter.attempt.task.clone(),
                goal: id,
                usage,
            }])?;
        }
        let Some(goal) = goal else { return Ok(()) };
        // The journal remembers the agent and the sandbox of the worker that wrote it.
        let mut facts = vec![Fact::Options(definition.options.clone())];
        if let Some(earlier) = goal.definition()
            && differ_only_by_worker(&earlier.options, &definition.options)?
        {
            facts.push(Fact::Definition(Definition {
                options: definition.options.clone(),
                ..earlier.clone()
            }));
        }
        store.dispatch_all(
            facts.into_iter().map(|fact| goal_core::Command::set_fact(goal.id(), fact)),
        )?;

        let (Some((work, conflict)), Some(worktree)) =
            (self.unpacked.lock().take(), &config.worktree)
        else {
            return Ok(());
        };
        worktree::create(config, worktree, &work.base, None, &self.cancel, &self.context.warn)?;
        worktree.take_up(&work, conflict.as_ref())
    }

    fn begin(&self, store: &mut Store) -> Result {
        if self.deliver(store)?
            && let Some(goal) = store.state().goal()
        {
            store.dispatch_all(resumption_for_message(goal))?;
        }
        self.has_begun.store(true, Ordering::SeqCst);
        Ok(())
    }

    fn before_turn(&self) -> Result {
        if self.has_had_turn.swap(true, Ordering::SeqCst) {
            self.save()?;
        }
        self.reporter.catch_up()?;
        self.reporter.require_hold()
    }

    fn save(&self) -> Result {
        // Until the task has begun here, its worktree may lack some of its work.
        if !self.has_begun.load(Ordering::SeqCst) || !self.reporter.holds() {
            return Ok(());
        }
        let file = unsaved_file(&self.place);
        match self.write_checkpoint() {
            Err(error) if self.reporter.holds() => {
                let progress = serde_json::to_vec(&*self.progress.lock())?;
                write_durably(&file, &progress).map_err(Error::io("write", &file))?;
                Err(Error::failure(format!(
                    "{error}. Its work stays on its worker, in {}",
                    self.worktree.root.display()
                )))
            }
            outcome => outcome.and_then(|()| remove(&file)),
        }
    }

    fn fetch_branch(&self) -> Result {
        self.persist(|| self.project.fetch_branch(self.plan()))
    }

    fn fetch(&self, commit: &CommitId) -> Result<bool> {
        if self.project.code.obtain(commit).or_log("fetch the commit ahead").is_some() {
            return Ok(true);
        }
        // Either it is gone or the remote is, and only the second is an error.
        self.persist(|| self.project.code.find(&self.plan().branch())).map(|_| false)
    }

    fn publish(&self, commit: &CommitId) -> Result {
        let reference = self.plan().trial(self.reporter.attempt.number);
        let update = [Update { reference, to: Some(commit.clone()), expected: Expected::Anywhere }];
        self.persist(|| self.project.code.push_or_fail(&update)).map(drop)
    }
}
