//! Which task starts, and which may land.

use std::time::Duration;

use super::event::{Event, Limit, Merge, Outline, Stop, Terms};
use super::ids::TaskName;
use super::state::{Plan, Stage};
use crate::limits::{MAX_PAUSE_REASON_CHARS, QUOTA_REST};
use crate::time::millis;
use crate::{Assurance, CommitId, Failure, GoalId, Timestamp, Usage, text};

/// What a plan's host reports. One that does not fit its task's stage changes nothing.
#[derive(Clone, Debug)]
#[allow(missing_docs, reason = "the fields are named by their types")]
pub enum Command {
    /// Begins a run with the tasks as the file now has them. They must have an [`order`](super::order()).
    Open { terms: Terms, tasks: Vec<Outline> },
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
    AskToLand { task: TaskName },
    /// The task, merged with the branch, has passed its own checks and [`Plan::checks`].
    Approve { task: TaskName, merge: Merge },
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
        let fact = match command {
            Command::Open { terms, tasks } => {
                let is_same = self.tasks.iter().map(|task| &task.outline).eq(&tasks);
                let outlined = (!is_same).then_some(Event::Outlined { tasks });
                return outlined.into_iter().chain([Event::Opened { terms }]).collect();
            }
            Command::Halt => self.is_open.then_some(Event::Halted),
            Command::Close => (self.is_open || self.busy() > 0).then_some(Event::Closed),
            Command::Tick(time) => {
                Some(millis(time)).filter(|it| *it > 0).map(|millis| Event::TimeCharged { millis })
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
                let (now, known) = (sizes(usage), sizes(known.copied().unwrap_or_default()));
                // Two threads may read one Goal, and the earlier reading arrive later.
                let is_news = now != known && now.0 >= known.0 && now.1 >= known.1;
                is_news.then_some(Event::Spent { task, goal, usage })
            }
            Command::AskToLand { task } => {
                is(&task, |stage| *stage == Stage::Running).then_some(Event::Queued { task })
            }
            Command::Approve { task, merge } => is(&task, |stage| *stage == Stage::Merging)
                .then_some(Event::Approved { task, merge }),
            Command::SendBack { task } => {
                is(&task, |stage| stage.is_busy() && *stage != Stage::Running)
                    .then_some(Event::SentBack { task })
            }
            Command::Land { task, commit, assurance } => is(&task, |stage| {
                matches!(stage, Stage::Approved(_))
            })
            .then_some(Event::Landed { task, commit, assurance }),
            // An approved task may be on the branch already, so only `SendBack` gives that up.
            Command::Stop { task, stop } => {
                is(&task, |stage| stage.is_busy() && !matches!(stage, Stage::Approved(_)))
                    .then_some(Event::Stopped { task, stop })
            }
            Command::FindVerified { task } => {
                is(&task, |stage| !stage.has_landed()).then_some(Event::FoundVerified { task })
            }
            Command::Release { task } => {
                is(&task, |stage| *stage == Stage::Stopped).then_some(Event::Released { task })
            }
        };
        fact.into_iter().collect()
    }

    /// What follows by itself. The first match wins.
    fn next(&self) -> Option<Event> {
        let is_landing = |stage: &Stage| matches!(stage, Stage::Merging | Stage::Approved(_));
        if let Some(task) = self.queue.front()
            && !self.tasks.iter().any(|task| is_landing(&task.stage))
        {
            return Some(Event::Merging { task: task.clone() });
        }
        if self.busy() >= self.terms()?.jobs.get() {
            return None;
        }
        self.startable().next().map(|task| Event::Started { task: task.outline.name.clone() })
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
