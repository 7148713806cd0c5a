//! The state of a plan's workflow: the reducer, and the events on their way to readers and to the
//! record. It is pure, as Temporal's replays demand.

use std::time::Duration;

use goal_core::limits::HEARTBEAT;
use goal_core::plan::{Command, Event, Plan, Stage, Stop, StopCause, Task};
use goal_core::{Budget, CommitId, Timestamp};

use super::protocol::{
    Along, Attempt, Attempts, Ending, Load, News, PIECE_BYTES, Run, Save, Saved, Signal, Start,
};

/// How often a quiet plan is charged its time. A longer gap is an outage, and is not charged.
const QUIET_TICK: Duration = Duration::from_mins(1);

pub struct Host {
    run: Run,
    plan: Plan,
    record: CommitId,
    /// How many events came before `events`.
    first: usize,
    events: Vec<Event>,
    /// How many of `events` the record has.
    saved: usize,
    attempts: Attempts,
    ticked: Timestamp,
    is_swept: bool,
    /// The size of `events`, and so about what they have added to the workflow's history.
    pub bytes: usize,
    pub trouble: Option<String>,
}

fn size(event: &Event) -> usize {
    serde_json::to_vec(event).map_or(0, |json| json.len())
}

/// As many of `events` as fit into one payload, and at least one.
fn piece(events: &[Event]) -> &[Event] {
    let mut bytes = 0;
    let fits = |event: &&Event| {
        let has_room = bytes < PIECE_BYTES;
        bytes += size(event);
        has_room
    };
    &events[..events.iter().take_while(fits).count()]
}

impl Host {
    /// `plan` is what the `first` events of the record have made.
    pub fn new(start: Start, (mut plan, first): (Plan, usize), now: Timestamp) -> Self {
        let Start { load, unsaved, mut attempts } = start;
        unsaved.iter().for_each(|event| plan.apply(event));
        if let Some(approval) = plan.approval().filter(|_| load.opening.is_some()) {
            // An earlier run was cut short in this landing, and its attempt went with it.
            attempts.ended.push((attempt_of(&load.run, approval.task), Ending::HandedBack));
        }
        let mut host = Self {
            run: load.run,
            plan,
            record: load.record,
            first,
            events: unsaved,
            saved: 0,
            attempts,
            ticked: now,
            is_swept: false,
            bytes: 0,
            trouble: None,
        };
        host.settle(now);
        host
    }

    pub fn receive(&mut self, signal: Signal, now: Timestamp) {
        if self.since_tick(now) >= HEARTBEAT {
            self.tick(now);
        }
        match signal {
            Signal::Report { attempt, serial, commands } if self.holds(&attempt) => {
                let heard = self.attempts.heard.entry(attempt.number).or_default();
                if serial > *heard {
                    *heard = serial;
                    self.trouble = None;
                    commands.into_iter().for_each(|command| self.handle(command, now));
                }
            }
            Signal::Report { .. } => {}
            Signal::Ended(attempt, ending) => {
                if let Ending::Declined(why) = &ending
                    && self.holds(&attempt)
                {
                    self.trouble = Some(why.clone());
                }
                self.attempts.ended.push((attempt, ending));
            }
            Signal::User(command) => self.handle(command, now),
        }
        self.settle(now);
    }

    fn holds(&self, attempt: &Attempt) -> bool {
        attempt.run == self.run && self.plan.holds(&attempt.task, attempt.number)
    }

    fn handle(&mut self, command: Command, now: Timestamp) {
        for event in self.plan.handle(command, now) {
            self.bytes += size(&event);
            self.events.push(event);
            self.is_swept = false;
        }
    }

    /// Hands back the tasks that no worker is at, and closes a run that is over.
    fn settle(&mut self, now: Timestamp) {
        if !self.plan.is_open() {
            let untaken = self.busy().filter(|task| task.worker.is_none());
            let untaken: Vec<_> = untaken.map(|task| task.outline.name.clone()).collect();
            for task in untaken {
                self.handle(Command::HandBack { task, is_lost: false }, now);
            }
        }
        for (attempt, ending) in std::mem::take(&mut self.attempts.ended) {
            if self.holds(&attempt) {
                let is_lost = ending == Ending::Lost;
                self.handle(Command::HandBack { task: attempt.task.clone(), is_lost }, now);
            }
            if self.holds(&attempt) {
                self.attempts.ended.push((attempt, ending));
            }
        }
        if self.plan.is_over() {
            self.tick(now);
            self.handle(Command::Close, now);
        }
    }

    fn busy(&self) -> impl Iterator<Item = &Task> {
        self.plan.tasks().iter().filter(|task| task.stage.is_busy())
    }

    fn since_tick(&self, now: Timestamp) -> Duration {
        Duration::from_millis(now.as_millis().saturating_sub(self.ticked.as_millis()))
    }

    fn tick(&mut self, now: Timestamp) {
        let time = self.since_tick(now).min(2 * QUIET_TICK);
        self.ticked = now;
        if self.plan.is_open() {
            self.handle(Command::Tick(time), now);
        }
    }

    /// How long the clock may rest.
    pub fn rest(&self) -> Duration {
        match self.plan.left(Budget::Time) {
            Some(left @ 1..) => QUIET_TICK.min(Duration::from_millis(left)),
            _ => QUIET_TICK,
        }
    }

    pub fn wake(&mut self, now: Timestamp) {
        self.tick(now);
        self.settle(now);
    }

    fn unlaunched(&self) -> impl Iterator<Item = &Task> {
        self.busy().filter(|it| it.stage == Stage::Running && it.attempt > self.attempts.launched)
    }

    pub fn has_attempts_to_launch(&self) -> bool {
        self.unlaunched().next().is_some()
    }

    pub fn take_attempts_to_launch(&mut self) -> Vec<Attempt> {
        let new: Vec<Attempt> = self.unlaunched().map(|task| attempt_of(&self.run, task)).collect();
        let numbers = new.iter().map(|attempt| attempt.number);
        self.attempts.launched = numbers.fold(self.attempts.launched, u64::max);
        new
    }

    /// What follows the first `known` events of the plan.
    pub fn news(&self, known: usize) -> News {
        let unread =
            known.checked_sub(self.first).map(|read| self.events.get(read..).unwrap_or_default());
        let events = piece(unread.unwrap_or_default());
        News {
            start: self.run.start.clone(),
            read_first: unread.is_none().then(|| self.record.clone()),
            has_more: unread.is_none_or(|unread| events.len() < unread.len()),
            events: events.to_vec(),
            trouble: self.trouble.clone(),
        }
    }

    pub fn has_unsaved(&self) -> bool {
        self.saved < self.events.len()
    }

    /// Whether anything is waiting for the next save.
    pub fn must_save(&self) -> bool {
        self.plan.approval().is_some() || self.plan.is_over()
    }

    pub fn is_finished(&self) -> bool {
        self.plan.is_over() && self.is_swept && !self.has_unsaved()
    }

    /// Whether [`successor`](Self::successor) fits into a payload.
    pub fn can_be_passed_on(&self) -> bool {
        let unsaved = &self.events[self.saved..];
        piece(unsaved).len() == unsaved.len()
    }

    pub fn next_save(&self, now: Timestamp) -> Save {
        let events = piece(&self.events[self.saved..]).to_vec();
        let is_all = self.saved + events.len() == self.events.len();
        let along = if is_all { self.along() } else { None };
        Save { plan: self.run.plan.clone(), from: self.record.clone(), events, at: now, along }
    }

    fn along(&self) -> Option<Along> {
        if let Some(approval) = self.plan.approval() {
            return Some(Along::Land {
                task: approval.task.outline.name.clone(),
                attempt: approval.task.attempt,
                parent: approval.parent.clone(),
                commit: approval.commit.clone(),
            });
        }
        let begun =
            self.plan.tasks().iter().filter(|it| it.goal.is_some() && !it.stage.is_settled());
        let unfinished = begun.map(|task| task.outline.name.clone());
        self.plan.is_over().then(|| Along::Sweep { unfinished: unfinished.collect() })
    }

    /// Takes in what came of `save`, which must not be [`Saved::Superseded`].
    pub fn conclude(&mut self, save: Save, outcome: Saved, now: Timestamp) {
        if let Saved::As(record) = &outcome {
            self.record = record.clone();
            self.saved += save.events.len();
            self.is_swept = matches!(save.along, Some(Along::Sweep { .. }));
        }
        if let Some(Along::Land { task, commit, .. }) = save.along {
            match outcome {
                Saved::As(_) => {
                    let assurance = self.plan.approval().and_then(|approval| approval.assurance);
                    self.handle(Command::Land { task, commit, assurance }, now);
                }
                Saved::Refused(reason) => {
                    self.handle(Command::SendBack { task: task.clone() }, now);
                    let stop = Stop { cause: StopCause::Failed, reason };
                    self.handle(Command::Stop { task, stop }, now);
                }
                Saved::BranchMoved | Saved::Superseded => self.handle(Command::Retry { task }, now),
            }
        }
        self.settle(now);
    }

    /// The input of the workflow that takes over, once this one's history is long.
    pub fn successor(&self) -> Start {
        let mut attempts = self.attempts.clone();
        attempts.heard.retain(|number, _| self.busy().any(|task| task.attempt == *number));
        let load =
            Load { run: self.run.clone(), record: self.record.clone(), opening: None, offset: 0 };
        Start { load, unsaved: self.events[self.saved..].to_vec(), attempts }
    }
}

fn attempt_of(run: &Run, task: &Task) -> Attempt {
    Attempt { run: run.clone(), task: task.outline.name.clone(), number: task.attempt }
}
