//! The display of a running plan: a line for each piece of news, above a table that is redrawn.
//! It is one more reader of the plan's log.

use std::collections::{BTreeMap, BTreeSet};
use std::io::Write;
use std::time::Duration;

use console::{Term, style};
use goal_core::plan::{Event, StopCause, TaskName};
use goal_core::view::StatusView;
use goal_core::{PauseKind, State, StopKind, text};
use parking_lot::Mutex;

use super::status::{progress, short, tasks, used};
use crate::engine::{Config, OnStop, Sink, UserCommand};
use crate::error::Result;
use crate::home::{Name, PlanPlace};
use crate::ops::context::Context;
use crate::ops::plan::{Follower, PlanView, TaskState, TaskView, Watcher};
use crate::process::Cancel;
use crate::process::clock::now;
use crate::ui::Format;
use crate::ui::live::Live;
use crate::ui::notify::{self, Notifying};
use crate::ui::summary::clock_time;
use crate::ui::words::Tone;

const FRAME: Duration = Duration::from_millis(200);
const REASON_CHARS: usize = 300;
/// The lines of the terminal that the table leaves to its own frame and to the news.
const OTHER_LINES: usize = 8;

pub struct PlanDisplay<'a> {
    context: &'a Context,
    live: Live,
    doing: Mutex<BTreeMap<String, String>>,
    /// The notices shown so far. Each is shown once, since every task would give the same warnings.
    noticed: Mutex<BTreeSet<String>>,
}

impl<'a> PlanDisplay<'a> {
    pub fn new(context: &'a Context) -> Self {
        Self { context, live: Live::default(), doing: Mutex::default(), noticed: Mutex::default() }
    }

    /// Tells what `follower` has yet to read, until `is_over` and all is told. `done` wakes it.
    pub fn follow(
        &self,
        (place, mut follower): (&PlanPlace, Follower),
        format: Format,
        done: &Cancel,
        is_over: impl Fn() -> bool,
    ) -> Result {
        loop {
            let is_last = is_over();
            let news = follower.catch_up()?;
            let tell = |out: &mut dyn Write| {
                if format.json {
                    return Ok(());
                }
                Ok(news.iter().filter_map(line).try_for_each(|line| writeln!(out, "{line}"))?)
            };
            let view = || PlanView::of(&self.context.home, place, follower.plan(), true);
            let footer = || view().map(|view| self.footer(&view)).unwrap_or_default();
            let footer = if !is_last && Live::has_footer(format) { Some(footer) } else { None };
            self.live.draw(tell, footer)?;
            if is_last {
                return Ok(());
            }
            done.wait_timeout(FRAME);
        }
    }

    /// A table that is taller than the terminal could not be erased, so tasks at work come first.
    fn footer(&self, plan: &PlanView) -> Vec<String> {
        let is_at_work =
            |task: &TaskView| matches!(task.state, TaskState::Running | TaskState::Landing);
        let mut shown: Vec<(usize, &TaskView)> = plan.tasks.iter().enumerate().collect();
        shown.sort_by_key(|(_, task)| {
            (!is_at_work(task), matches!(task.state, TaskState::Landed | TaskState::Rejected))
        });
        shown.truncate(usize::from(Term::stdout().size().0).saturating_sub(OTHER_LINES));
        shown.sort_by_key(|(position, _)| *position);
        let doing = self.doing.lock();
        let doing = |name: &str| {
            let is_shown = shown.iter().any(|(_, task)| task.name == name && is_at_work(task));
            if is_shown { doing.get(name).cloned() } else { None }
        };
        let table = tasks(shown.iter().map(|(_, task)| *task), doing);
        format!("\n{table}\n{} · {}", progress(plan), used(plan))
            .lines()
            .map(str::to_owned)
            .collect()
    }
}

fn line(event: &Event) -> Option<String> {
    let (name, words, tone) = match event {
        Event::Working { task, .. } => (task.as_str(), "started".to_owned(), Tone::Plain),
        Event::Taken { task, worker } => {
            (task.as_str(), format!("is with the worker {worker}"), Tone::Faint)
        }
        Event::HandedBack { task, is_lost: true } => {
            (task.as_str(), "has lost its worker".to_owned(), Tone::Warning)
        }
        Event::HandedBack { task, .. } => {
            (task.as_str(), "waits for another worker".to_owned(), Tone::Faint)
        }
        Event::SentBack { task } => (task.as_str(), "did not land yet".to_owned(), Tone::Warning),
        Event::Conflicted { task, conflict } => (
            task.as_str(),
            format!("resolves a conflict in {}", conflict.files.join(", ")),
            Tone::Warning,
        ),
        Event::Rejected { tasks, .. } => {
            let names: Vec<&str> = tasks.iter().map(TaskName::as_str).collect();
            return Some(news(&names.join(", "), "taken off the branch", Tone::Plain));
        }
        Event::Reinstated { task } => {
            (task.as_str(), "is back on the branch".to_owned(), Tone::Plain)
        }
        Event::Stopped { task, stop }
            if stop.cause == StopCause::Goal(StopKind::Paused(PauseKind::Interrupted)) =>
        {
            (task.as_str(), "paused".to_owned(), Tone::Plain)
        }
        Event::Landed { task, commit, .. } => {
            (task.as_str(), format!("landed as {}", short(commit.as_str())), Tone::Good)
        }
        Event::Stopped { task, stop } => {
            (task.as_str(), format!("stopped: {}", stop.reason), Tone::Warning)
        }
        Event::Limited { agent, limit } => {
            (agent.as_str(), format!("is limited for all tasks: {}", limit.reason), Tone::Warning)
        }
        _ => return None,
    };
    Some(news(name, &words, tone))
}

fn news(name: &str, words: &str, tone: Tone) -> String {
    let time = style(clock_time(now(), "%H:%M:%S")).dim();
    let words = tone.style().apply_to(text::one_line(words, REASON_CHARS));
    format!("{time} {} {words}", style(name).bold())
}

impl Watcher for PlanDisplay<'_> {
    fn notice(&self, message: String) {
        if self.noticed.lock().insert(message.clone()) {
            self.live.notice(message);
        }
    }

    fn sink(&self, task: &TaskName, config: &Config) -> Box<dyn Sink + '_> {
        let sink = Box::new(TaskSink { display: self, task: task.to_string() });
        Box::new(Notifying { sink, command: UserCommand::notify(config) })
    }

    fn stopped(&self, task: &Name, state: &State, on_stop: OnStop) {
        let context = self.context.named(Some(task.clone()));
        let status = StatusView::new(state, now(), false);
        notify::tell_stop(&context, &status, on_stop).into_iter().for_each(|it| self.notice(it));
    }
}

struct TaskSink<'a> {
    display: &'a PlanDisplay<'a>,
    task: String,
}

impl Sink for TaskSink<'_> {
    fn doing(&self, what: &str) {
        self.display.doing.lock().insert(self.task.clone(), text::one_line(what, REASON_CHARS));
    }

    fn notice(&self, message: String) {
        self.display.live.notice(format!("{}: {message}", self.task));
    }

    fn can_ask(&self) -> bool {
        self.display.live.can_ask()
    }

    fn allows(&self, request: &str, cancel: &Cancel) -> bool {
        self.display.live.allows(&format!("{request}, for the task {}", self.task), cancel)
    }
}
