//! Which task starts, and which may land.

use std::time::Duration;

use super::event::{Chore, Event, Limit, Outline, Scope, Stop, Terms, Wish};
use super::ids::TaskName;
use super::landing::{Submission, TrialResult};
use super::state::Plan;
use super::task::Stage;
use crate::limits::{MAX_PAUSE_REASON_CHARS, QUOTA_REST};
use crate::time::millis;
use crate::{Assurance, Budget, CommitId, Failure, GoalId, Timestamp, Usage, text};

/// What a plan's host reports. One that does not fit its task's stage changes nothing.
#[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
#[allow(missing_docs, reason = "the fields are named by their types")]
pub enum Command {
    /// Takes the tasks as the file now has them. They must have an [`order`](super::order()).
    Outline(Vec<Outline>),
    /// Begins a run.
    Open { terms: Terms, scope: Scope },
    /// Starts no further task.
    Halt,
    /// Ends a run. A new host sends it first, for one that may have died.
    Close,
    /// The plan has run for this much longer.
    Tick(Duration),
    /// A turn of this agent's could not finish.
    Fail { agent: String, failure: Failure },
    /// The host is about to tell the user how the plan stands.
    Announce,
    /// The task's Goal is about to be driven.
    Work { task: TaskName, goal: GoalId },
    /// All that this Goal has spent so far, so that reporting it twice charges it once.
    Spend { task: TaskName, goal: GoalId, usage: Usage },
    /// The task is verified by itself.
    AskToLand { task: TaskName, submission: Submission },
    /// The trial of this number has made the commit that would land.
    Build { task: TaskName, trial: u64, commit: CommitId },
    /// The trial of this number has ended. A pass is one of [`Plan::guards_for`] the task.
    Report { task: TaskName, trial: u64, result: TrialResult },
    /// The branch is not where the approved task was checked on it, so it needs a new trial.
    Retry { task: TaskName },
    /// The task does not land now.
    SendBack { task: TaskName },
    /// The branch has moved.
    Land { task: TaskName, commit: CommitId, assurance: Option<Assurance> },
    /// The task has ended without landing.
    Stop { task: TaskName, stop: Stop },
    /// The user has resumed a task that had stopped.
    Release { task: TaskName },
    /// A new host has found the task's Goal verified, and its work not landed.
    FindVerified { task: TaskName },
    /// The user asks for this. One that [`Plan::task_for`] denies changes nothing.
    Ask(Wish),
    /// The user has cleared the Goal of a revision or a chore, which is then given up.
    Drop { task: TaskName },
    /// The user's own commits have taken these tasks' work off the branch.
    FindReverted { tasks: Vec<TaskName>, shared: Vec<String> },
    /// The user's own commits have put a rejected task's work back.
    FindReinstated { task: TaskName },
    /// A worker has taken the task's latest attempt.
    Take { task: TaskName, worker: String },
    /// That attempt has ended with the task still under way, or its worker `is_lost`.
    HandBack { task: TaskName, is_lost: bool },
    /// A worker goes on with the Goal from when it had spent `usage`.
    Rewind { task: TaskName, goal: GoalId, usage: Usage },
    /// The user has a message for a task that has not landed. One that has stopped starts again.
    Say { task: TaskName, message: String },
    /// This deserves a look in the task's work.
    Note { task: TaskName, note: String },
}

impl Plan {
    /// Takes `command` in at `now`. Store the events as one unit before acting on any of them.
    #[must_use]
    pub fn handle(&mut self, command: Command, now: Timestamp) -> Vec<Event> {
        let mut events = self.facts(command, now);
        events.iter().for_each(|event| self.apply(event));
        while let Some(event) = self.next() {
            self.apply(&event);
            events.push(event);
        }
        events
    }

    /// Whether `command` would change anything.
    pub fn is_changed_by(&self, command: Command, now: Timestamp) -> bool {
        !self.facts(command, now).is_empty()
    }

    /// What a turn of `agent` would meet, as another task has found out already.
    pub fn foreseen_failure(&self, agent: &str, now: Timestamp) -> Option<Failure> {
        let (_, limit) = self.limits(now).find(|(limited, _)| *limited == agent)?;
        let Limit { until, is_stated, reason } = limit.clone();
        Some(if is_stated {
            Failure::PassingUntil(reason, until)
        } else {
            Failure::OutOfQuota(reason)
        })
    }

    fn facts(&self, command: Command, now: Timestamp) -> Vec<Event> {
        let is = |task: &TaskName, fits: fn(&Stage) -> bool| {
            self.task(task).is_some_and(|task| fits(&task.stage))
        };
        let is_at_work = |task: &TaskName, number: u64| {
            self.trial(task).is_some_and(|trial| trial.number == number && trial.result.is_none())
        };
        let fact = match command {
            Command::Outline(tasks) => {
                let listed = self.tasks.iter().filter(|task| task.chore.is_none());
                let is_same = listed.map(|task| &task.outline).eq(&tasks);
                (!is_same).then_some(Event::Outlined { tasks })
            }
            Command::Open { terms, scope } => Some(Event::Opened { terms, scope }),
            Command::Halt => self.is_open.then_some(Event::Halted),
            Command::Close => (self.is_open || self.busy() > 0).then_some(Event::Closed),
            Command::Tick(time) => {
                let millis = millis(time);
                (millis > 0).then_some(Event::TimeCharged { millis })
            }
            Command::Fail { agent, failure } => limit_in(failure, now)
                .filter(|new| {
                    new.until > self.limits.get(&agent).map_or(now, |old| old.until.max(now))
                })
                .map(|limit| Event::Limited { agent, limit }),
            Command::Announce => self.has_news().then_some(Event::Announced),
            Command::Work { task, goal } => {
                is(&task, |stage| *stage == Stage::Running).then_some(Event::Working { task, goal })
            }
            Command::Spend { task, goal, usage } => {
                let known = self.spent.get(&task).and_then(|goals| goals.get(&goal));
                let sizes = |it: Usage| (it.tokens().map(|it| it.total()), it.cost_micros());
                let reported = sizes(usage);
                let known = sizes(known.copied().unwrap_or_default());
                // Two threads may read one Goal, and the earlier reading arrive later.
                let is_news = reported != known && reported.0 >= known.0 && reported.1 >= known.1;
                is_news.then_some(Event::Spent { task, goal, usage })
            }
            Command::AskToLand { task, submission } => is(&task, |stage| *stage == Stage::Running)
                .then_some(Event::Queued { task, submission }),
            Command::Build { task, trial, commit } => {
                is_at_work(&task, trial).then_some(Event::Built { task, commit })
            }
            Command::Report { task, trial, result } => {
                is_at_work(&task, trial).then_some(Event::Tried { task, result })
            }
            Command::Retry { task } => is(&task, |stage| matches!(stage, Stage::Approved(_)))
                .then_some(Event::Outdated { task }),
            Command::SendBack { task } => {
                is(&task, |stage| stage.is_busy() && *stage != Stage::Running)
                    .then_some(Event::SentBack { task })
            }
            Command::Land { task, commit, assurance } => {
                return self.landing(task, commit, assurance);
            }
            Command::Stop { task, stop } => return self.stopping(task, stop),
            Command::FindVerified { task } => {
                is(&task, |stage| !stage.is_settled()).then_some(Event::FoundVerified { task })
            }
            Command::Ask(wish) => self.task_for(&wish).ok().map(|task| Event::Asked { task, wish }),
            Command::Drop { task } => {
                let has_wish =
                    self.task(&task).is_some_and(|it| it.revision.is_some() || it.chore.is_some());
                let is_idle = is(&task, |stage| matches!(stage, Stage::Pending | Stage::Stopped));
                (has_wish && is_idle).then_some(Event::Dropped { task })
            }
            Command::FindReverted { mut tasks, shared } => {
                tasks.retain(|task| is(task, Stage::has_landed));
                (!tasks.is_empty()).then_some(Event::Rejected { tasks, shared })
            }
            Command::FindReinstated { task } => {
                is(&task, |stage| *stage == Stage::Rejected).then_some(Event::Reinstated { task })
            }
            Command::Take { task, worker } => {
                is(&task, Stage::is_busy).then_some(Event::Taken { task, worker })
            }
            Command::HandBack { task, is_lost } => return self.handing_back(task, is_lost),
            Command::Rewind { task, goal, usage } => {
                let has_lost = !self.spent_beyond(&task, goal, usage).is_unknown();
                has_lost.then_some(Event::Rewound { task, goal, usage })
            }
            Command::Say { task, message } => {
                let said = is(&task, |stage| !stage.is_settled())
                    .then(|| Event::Said { task: task.clone(), message });
                return said
                    .into_iter()
                    .chain(self.facts(Command::Release { task }, now))
                    .collect();
            }
            Command::Note { task, note } => {
                let is_new = self
                    .task(&task)
                    .is_some_and(|it| it.note.as_deref().unwrap_or_default() != note);
                is_new.then_some(Event::Noted { task, note })
            }
            Command::Release { task } => {
                is(&task, |stage| *stage == Stage::Stopped).then_some(Event::Released { task })
            }
        };
        fact.into_iter().collect()
    }

    fn landing(
        &self,
        name: TaskName,
        commit: CommitId,
        assurance: Option<Assurance>,
    ) -> Vec<Event> {
        let Some(task) = self.task(&name).filter(|it| matches!(it.stage, Stage::Approved(_)))
        else {
            return Vec::new();
        };
        let rejection = match task.chore.clone() {
            Some(Chore::Reject { tasks, shared }) => Some(Event::Rejected { tasks, shared }),
            _ => None,
        };
        rejection.into_iter().chain([Event::Landed { task: name, commit, assurance }]).collect()
    }

    pub(super) fn stopping(&self, name: TaskName, stop: Stop) -> Vec<Event> {
        // An approved task may be on the branch already, so only `SendBack` gives that up.
        let may_stop = |stage: &Stage| stage.is_busy() && !matches!(stage, Stage::Approved(_));
        let Some(task) = self.task(&name).filter(|task| may_stop(&task.stage)) else {
            return Vec::new();
        };
        // A chore that no agent has begun leaves nothing to go on with.
        let is_given_up = task.chore.is_some() && task.goal.is_none();
        let dropped = is_given_up.then(|| Event::Dropped { task: name.clone() });
        [Event::Stopped { task: name, stop }].into_iter().chain(dropped).collect()
    }

    /// What follows by itself. The first match wins.
    fn next(&self) -> Option<Event> {
        let in_queue = self.queue.next(self.used(Budget::Time), self.last_commit(), self.guards());
        if in_queue.is_some() || self.busy() >= self.terms()?.jobs.get() {
            return in_queue;
        }
        let task = self.startable().next()?.outline.name.clone();
        let is_free = |slot: &usize| self.slots.values().all(|taken| taken != slot);
        let slot = self.slot(&task).or_else(|| (1..).find(is_free))?;
        Some(Event::Started { task, slot })
    }
}

fn limit_in(failure: Failure, now: Timestamp) -> Option<Limit> {
    let (until, is_stated, reason) = match failure {
        Failure::PassingUntil(reason, until) => (until, true, reason),
        Failure::OutOfQuota(reason) => (now.after(QUOTA_REST), false, reason),
        _ => return None,
    };
    Some(Limit { until, is_stated, reason: text::one_line(&reason, MAX_PAUSE_REASON_CHARS) })
}
